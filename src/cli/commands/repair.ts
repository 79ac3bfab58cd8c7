import type { Command } from 'commander';
import type { RepairedFeed } from '../../follow/index.js';
import { createJsonLinesSink, writeText } from '../../sinks/stream.js';
import { addHttpFlags, addQuietFlag, createProcessHooks, type HttpFlags, type QuietFlag } from '../options/common.js';
import { formatCount, formatCounts, printLine, StatusLine } from '../reporters/terminal.js';

type Flags = { out?: string; dropDead?: boolean; json?: boolean } & HttpFlags & QuietFlag;

function formatFeedLine(feed: RepairedFeed): string {
  const notes = [
    feed.newUrl && `now ${feed.newUrl}${feed.newTitle ? ` ("${feed.newTitle}")` : ''}`,
    feed.duplicateOfLine && `same feed as line ${feed.duplicateOfLine}`,
    feed.silentSince && `silent since ${feed.silentSince.slice(0, 10)}`,
    feed.reason,
    feed.isDropped && 'removed',
  ];
  const subject = `line ${feed.line}: ${feed.name ? `${feed.name}, ` : ''}${feed.url}`;
  return `${feed.result.padEnd(9)} ${[subject, ...notes].filter(Boolean).join('; ')}`;
}

function formatSummary(feeds: readonly RepairedFeed[]): string {
  const counts = [...Map.groupBy(feeds, ({ result }) => result)].map(
    ([result, { length }]) => [result, length] as const,
  );
  return formatCounts([['feed(s)', feeds.length], ...counts]);
}

async function runRepairCommand(file: string, flags: Flags): Promise<void> {
  const { repairOpml } = await import('../../follow/repair/repair-opml.js');
  const status = new StatusLine(flags.quiet);
  const { opml, feeds } = await repairOpml(file, {
    ...flags,
    ...createProcessHooks(),
    onProgress: (checkedCount, totalCount) =>
      status.show(`${formatCount(checkedCount)} of ${formatCount(totalCount)} feeds`),
  });
  const isOpmlPrinted = flags.out === undefined;
  if (isOpmlPrinted) await writeText(process.stdout, opml);
  if (flags.json) {
    status.end();
    await createJsonLinesSink(isOpmlPrinted ? process.stderr : process.stdout, 'report', (feed) => feed).send(feeds);
    return;
  }
  if (!flags.quiet) for (const feed of feeds) printLine(formatFeedLine(feed));
  status.end(formatSummary(feeds));
}

export function registerCommand(program: Command): void {
  const command = program
    .command('repair')
    .description('print an OPML file with its moved and dead feeds updated')
    .argument('<file>', 'the OPML file, which is never changed, or - for stdin')
    .option('--out <file>', 'write the repaired OPML to this file instead')
    .option('--drop-dead', 'remove dead feeds that have no successor')
    .option('--json', 'report one JSON object per feed: on stdout with --out, else on stderr')
    .addHelpText('after', '\nExample:\n  fountain repair subscriptions.opml --out repaired.opml');
  addQuietFlag(addHttpFlags(command)).action(runRepairCommand);
}
