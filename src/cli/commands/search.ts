import type { Command } from 'commander';
import type { FeedDetails } from '../../search/catalog-feed.js';
import type { SearchOptions } from '../../search/search.js';
import { isPipeClosed, writeText } from '../../sinks/stream.js';
import {
  addQuietFlag,
  addStoreFlags,
  allowExcludedWords,
  createProcessHooks,
  type QuietFlag,
} from '../options/common.js';
import { addSelectionFlags } from '../options/filters.js';
import { addModelFlag, createDownloadReporter } from '../options/model.js';
import { formatCount, formatIndexingProgress, StatusLine, sanitizeForTerminal } from '../reporters/terminal.js';

const EXAMPLES = `
Example:
  fountain search astronomy --language de --frequency weekly
  fountain search '"night sky" OR telescope -astrology'
  fountain search --like subscriptions.opml`;
const MAX_LINE_LENGTH = 100;
const FEED_STATE_LABELS = { live: '', empty: 'no entries', failed: 'last fetch failed', unfetched: 'not fetched yet' };

function truncateLine(text: string | null | undefined): string {
  const characters = [...(text ?? '')];
  return characters.length > MAX_LINE_LENGTH
    ? `${characters.slice(0, MAX_LINE_LENGTH - 1).join('')}…`
    : characters.join('');
}

function formatFeed(feed: FeedDetails): string {
  const attributes = [
    feed.kind !== 'site' && feed.kind,
    feed.language_code,
    feed.frequency && `posts ${feed.frequency}`,
    feed.latest_article_published && `last on ${feed.latest_article_published.slice(0, 10)}`,
    feed.weekly_accounts > 0 && `shared by ${formatCount(feed.weekly_accounts)} this week`,
    feed.is_adult && 'adult',
    FEED_STATE_LABELS[feed.state],
  ];
  const headline = feed.matchedHeadline ?? feed.headlines[0];
  const details = [
    feed.rss_href,
    truncateLine(feed.subtitle),
    headline ? truncateLine(`${feed.matchedHeadline ? 'Matched' : 'Latest'}: ${headline.title}`) : '',
    attributes.filter(Boolean).join(', '),
  ];
  const lines = [truncateLine(feed.title) || '(no title)', ...details.filter(Boolean).map((line) => `  ${line}`)];
  return `${lines.map(sanitizeForTerminal).join('\n')}\n`;
}

export function registerCommand(program: Command): void {
  const command = program
    .command('search')
    .description('search the catalog by words and meaning, by site or by similarity to a feed')
    .argument('[words...]', 'the query, as with --search')
    .option('--exact', 'only feeds with all the words: no related results or spelling correction')
    .addHelpText('after', EXAMPLES);
  allowExcludedWords(command);
  addQuietFlag(addStoreFlags(addModelFlag(addSelectionFlags(command)))).action(
    async (words: string[], flags: SearchOptions & QuietFlag & { exact?: boolean }) => {
      const { searchFeeds } = await import('../../search/search.js');
      const hooks = createProcessHooks();
      const status = new StatusLine(flags.quiet);
      const onCatchUp = (indexedCount: number, total: number) =>
        status.show(formatIndexingProgress(indexedCount, total));
      const search = [...words, flags.search ?? ''].join(' ').trim();
      const onDownloadProgress = createDownloadReporter(flags.quiet);
      const options = { ...flags, ...hooks, search, related: !flags.exact, onCatchUp, onDownloadProgress };
      const result = await searchFeeds(options).catch((error) => {
        if (!hooks.signal.aborted) throw error;
      });
      if (!result) return status.end('Stopped');
      const { feeds, total, unfetched, correction } = result;
      if (correction) hooks.onNotice(`showing results for "${correction}"; --exact searches for "${search}"`);
      await writeText(process.stdout, feeds.map(formatFeed).join('\n')).catch((error) => {
        if (!isPipeClosed(error)) throw error;
      });
      const shownCount = formatCount(feeds.length);
      const truncationMessage = `The first ${shownCount} of ${total === null ? 'many' : formatCount(total)}; --limit shows more`;
      status.end(total === feeds.length ? `${shownCount} found` : truncationMessage);
      if (unfetched > 0) {
        hooks.onNotice(`omitted ${formatCount(unfetched)} feed(s) that were never fetched; run \`fountain refresh\``);
      }
    },
  );
}
