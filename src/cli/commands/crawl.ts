import type { Command } from 'commander';
import type { PublishOptions } from '../../cluster/index.js';
import { UsageError } from '../../common/errors.js';
import type { CrawlOptions } from '../../crawl/crawl.js';
import type { SourceOptions } from '../../crawl/link-source.js';
import {
  addHttpFlags,
  addQuietFlag,
  addStoreFlags,
  collectValues,
  createProcessHooks,
  type HttpFlags,
  parsePositiveInteger,
  type QuietFlag,
  type StoreFlags,
} from '../options/common.js';
import { addModeFlags, addRowFlags, MODE_FLAGS, type RowFlags } from '../options/crawl.js';
import { addQueueFlag, type QueueFlag, rejectFlagsWithQueue } from '../options/kafka.js';
import { addMetricsFlag, type MetricsFlag, withMetrics } from '../options/metrics.js';
import { printLine } from '../reporters/terminal.js';

type Flags = StoreFlags &
  HttpFlags &
  QuietFlag &
  MetricsFlag &
  QueueFlag &
  RowFlags &
  Pick<SourceOptions, (typeof SOURCE_FLAGS)[number]> & { maxFeeds?: number };

const SOURCE_FLAGS = ['from', 'part', 'follows', 'appview', 'firehose', 'jetstream'] as const;
const EXAMPLES = `
Examples:
  fountain crawl feeds.tsv --from bookmarks.html
  fountain crawl feeds.tsv --follows alice.bsky.social
  fountain crawl feeds.tsv --firehose`;

type Options = Flags & ReturnType<typeof createProcessHooks>;

async function crawlLocally(file: string | undefined, flags: Options): Promise<void> {
  const { crawl } = await import('../../crawl/crawl.js');
  const { CrawlReporter } = await import('../reporters/crawl-reporter.js');
  const reporter = new CrawlReporter(flags);
  const { onProgress, onLinkProblem } = reporter;
  const path = file === '-' ? undefined : file;
  const stream = path || (flags.postgres && !file) ? undefined : process.stdout;
  const options: CrawlOptions = { ...flags, file: path, stream, onProgress, onLinkProblem };
  reporter.printSummary(await withMetrics(flags, reporter.getMetrics, () => crawl(options)));
}

async function publishToQueue(queue: string, flags: Options): Promise<void> {
  const { publishLinks } = await import('../../cluster/link-producer.js');
  const { PublishReporter } = await import('../reporters/publish-reporter.js');
  const reporter = new PublishReporter(flags);
  const { onProgress, onLinkProblem } = reporter;
  const options: PublishOptions = { ...flags, queue, onProgress, onLinkProblem };
  reporter.printSummary(await withMetrics(flags, reporter.getMetrics, () => publishLinks(options)));
}

async function runCrawlCommand(file: string | undefined, flags: Flags, command: Command): Promise<void> {
  const { queue } = flags;
  if (queue !== undefined) {
    if (file)
      throw new UsageError(`with --queue the workers write the rows; pass the file "${file}" to \`fountain worker\``);
    rejectFlagsWithQueue(command, [...SOURCE_FLAGS, ...MODE_FLAGS, 'errors', 'metricsPort']);
  }
  const from = flags.from ?? (flags.firehose || flags.jetstream || flags.follows ? undefined : ['-']);
  const readsStdin = [from].flat().includes('-');
  if (/^https?:\/\//i.test(file ?? '')) {
    throw new UsageError(
      'the file argument is the output TSV, not a URL; pass a list with --from, or one URL to `fountain find`',
    );
  }
  if (readsStdin && process.stdin.isTTY) {
    printLine('Type links, one per line, and end with Ctrl-D; or use --from, --follows or --firehose.');
  }
  const options = { ...flags, ...createProcessHooks(), from };
  try {
    await (queue === undefined ? crawlLocally(file, options) : publishToQueue(queue, options));
  } finally {
    if (readsStdin) process.stdin.destroy();
  }
}

export function registerCommand(program: Command): void {
  const command = program
    .command('crawl')
    .description('find the feeds behind links from lists, web archives or Bluesky')
    .argument('[file]', 'the TSV to append to (default: stdout, unless --postgres is given)')
    .option(
      '--from <file|url>',
      'read a list, bookmarks, WARC, WAT or paths file (default: stdin); repeatable',
      collectValues,
    )
    .option('--part <n/count>', "read only this part of a paths file's archives, such as 3/32")
    .option(
      '--follows <handle>',
      'read the links recently posted by the accounts that this Bluesky account follows',
      collectValues,
    )
    .option('--appview <url>', "query this AppView server instead of Bluesky's")
    .option('--firehose', 'read the links that people post on Bluesky')
    .option(
      '--jetstream <url>',
      'read the firehose from this Jetstream server; repeatable, for failover',
      collectValues,
    )
    .option('--max-feeds <n>', 'exit after this many rows', parsePositiveInteger);
  addQueueFlag(command, 'only publish the links to this topic, for `fountain worker`');
  addModeFlags(command).option(
    '--no-fetch',
    'list the feeds that archives advertise as unfetched, for a later refresh',
  );
  for (const addFlags of [addRowFlags, addStoreFlags, addHttpFlags, addMetricsFlag, addQuietFlag]) addFlags(command);
  command.addHelpText('after', EXAMPLES).action(runCrawlCommand);
}
