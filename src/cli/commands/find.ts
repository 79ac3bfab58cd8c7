import type { Command } from 'commander';
import type { Discovery, FoundFeed } from '../../discovery/find-feeds.js';
import type { DroppedFeed } from '../../discovery/strategy/state.js';
import { addHttpFlags, addQuietFlag, createProcessHooks, type HttpFlags } from '../options/common.js';
import { sanitizeForTerminal } from '../reporters/terminal.js';

const DISCOVERY_METHOD_LABELS = {
  link: 'the link itself',
  platform: 'platform rule',
  header: 'Link header',
  tag: '<link> tag',
  anchor: 'anchor',
  guess: 'common path',
};
const DROP_REASON_LABELS = {
  comments: 'a comments feed',
  twin: 'a duplicate of',
  narrow: 'the feed of one article, tag or author',
  foreign: "another site's feed",
  secret: 'its URL contains a token',
  'too many': 'too many on the page',
  unverified: 'derived from a platform rule, and empty or unreadable',
};

function formatFeedLine({ href, title, via, format, row, optOut }: FoundFeed): string {
  const state = row.exception_class
    ? `${row.exception_class}: ${row.exception_text}`
    : `${format}, ${row.entry_count} ${row.entry_count === 1 ? 'entry' : 'entries'}`;
  return `  ${href}  ${title ? `${title}  ` : ''}(${DISCOVERY_METHOD_LABELS[via]}; ${state}${optOut ? '; opted out of listing' : ''})`;
}

function formatDroppedLine({ href, reason, twinOf }: DroppedFeed): string {
  return `  dropped ${href}: ${DROP_REASON_LABELS[reason]}${twinOf ? ` ${twinOf}` : ''}`;
}

function formatDiscovery(url: string, { feeds, dropped, failure }: Discovery): string {
  const lines = [url, ...feeds.map(formatFeedLine), ...dropped.map(formatDroppedLine)];
  if (failure) lines.push(`  the link failed: ${failure.cause}: ${failure.reason}`);
  else if (feeds.length === 0) lines.push('  no feed found');
  return lines.map(sanitizeForTerminal).join('\n');
}

async function runFindCommand(urls: string[], flags: HttpFlags & { json?: boolean }): Promise<void> {
  const hooks = createProcessHooks();
  const [{ discoverFeeds }, { withFetcher }, { writeText }, { default: pLimit }] = await Promise.all([
    import('../../discovery/find-feeds.js'),
    import('../../http/fetcher.js'),
    import('../../sinks/stream.js'),
    import('p-limit'),
  ]);
  await withFetcher({ ...flags, ...hooks }, async (fetcher) => {
    const limit = pLimit(fetcher.concurrency);
    const discoveries = urls.map((url) => ({
      url,
      found: limit(() => discoverFeeds(fetcher, url, { listsAllFeeds: true })),
    }));
    for (const { url, found } of discoveries) {
      const discovery = await found;
      if (hooks.signal.aborted) return;
      await writeText(
        process.stdout,
        `${flags.json ? JSON.stringify({ url, ...discovery }) : formatDiscovery(url, discovery)}\n`,
      );
    }
  });
}

export function registerCommand(program: Command): void {
  const command = program
    .command('find')
    .description("list pages' feeds, best first, with how each was found")
    .argument('<url...>', 'pages, feeds or bare domains')
    .option('--json', 'print one JSON object per URL')
    .addHelpText('after', '\nExample:\n  fountain find blog.example');
  addQuietFlag(addHttpFlags(command)).action(runFindCommand);
}
