import { type Command, Option } from 'commander';
import type { FollowedFeed } from '../../follow/subscriptions/list-feeds.js';
import { writeText } from '../../sinks/stream.js';
import { addStoreFlags, type StoreFlags } from '../options/common.js';
import { printError, printLine, sanitizeForTerminal } from '../reporters/terminal.js';

const ORIGIN_LABELS = { added: undefined, given: 'given to process', mongodb: 'from MongoDB' };

function formatFeedLine(feed: FollowedFeed, redact: (url: string) => string): string {
  const nextPoll = feed.nextPoll?.replace(/\.\d+Z/, 'Z') ?? 'never';
  const notes = [
    feed.failure && `${feed.failure}${feed.failures > 1 ? ` (${feed.failures} times)` : ''}`,
    feed.movedTo && `moved to ${redact(feed.movedTo)}`,
    feed.successor && `successor: ${feed.successor}`,
    ORIGIN_LABELS[feed.origin],
  ];
  const fields = [
    redact(feed.url),
    feed.state,
    nextPoll,
    feed.category,
    feed.name ?? '',
    notes.filter(Boolean).join('; '),
  ];
  return `${fields.map(sanitizeForTerminal).join('\t').trimEnd()}\n`;
}

export function registerCommand(program: Command): void {
  const command = program
    .command('show')
    .description('list the followed feeds: URL, state, next poll, category and name')
    .addOption(new Option('--opml', 'print OPML, which `add` reads').conflicts('json'))
    .option('--json', 'print one JSON object per feed')
    .addHelpText('after', '\nExample:\n  fountain show --opml > subscriptions.opml');
  addStoreFlags(command).action(async (flags: StoreFlags & { opml?: boolean; json?: boolean }) => {
    const { formatFollowedOpml, listFeeds } = await import('../../follow/subscriptions/list-feeds.js');
    const { stripCredentials } = await import('../../url/redact.js');
    const feeds = await listFeeds({ ...flags, onNotice: printError });
    if (feeds.length === 0) printLine('No feed is followed yet; `fountain add URL` follows one.');
    const formatFeed = (feed: FollowedFeed) =>
      flags.json ? `${JSON.stringify(feed)}\n` : formatFeedLine(feed, stripCredentials);
    await writeText(process.stdout, flags.opml ? formatFollowedOpml(feeds) : feeds.map(formatFeed).join(''));
  });
}
