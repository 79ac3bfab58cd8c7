import type { Command } from 'commander';
import type { ClusterWorkerOptions } from '../../cluster/index.js';
import { runWorker } from '../../cluster/index.js';
import { UsageError } from '../../common/errors.js';
import { createMetric, type Metric } from '../../server/metrics/prometheus.js';
import type { HttpFlags, QuietFlag, StoreFlags } from '../options/common.js';
import { addHttpFlags, addQuietFlag, addStoreFlags, createProcessHooks } from '../options/common.js';
import { addRowFlags, type RowFlags } from '../options/crawl.js';
import { addItemOutputFlags, getItemOutputOptions, type ItemOutputFlags } from '../options/item-outputs.js';
import { addQueueFlag, type QueueFlag } from '../options/kafka.js';
import { addMetricsFlag, type MetricsFlag, withMetrics } from '../options/metrics.js';
import { addScheduleFlags, isPeriod, parseInterval, parseSinceDate, type ScheduleFlags } from '../options/schedule.js';
import { printLine } from '../reporters/terminal.js';

type Flags = QueueFlag &
  StoreFlags &
  HttpFlags &
  RowFlags &
  ItemOutputFlags &
  ScheduleFlags &
  MetricsFlag &
  QuietFlag & { refreshPostgres?: string; sessionTimeout?: number };

async function runWorkerCommand(file: string | undefined, flags: Flags): Promise<void> {
  const { queue, quiet } = flags;
  if (queue === undefined) throw new UsageError('a worker needs --queue kafka://BROKER/TOPIC');
  if (file === '-')
    throw new UsageError('invalid file "-": workers share each output, so rows need a file or --postgres');
  const hooks = createProcessHooks();
  const { CrawlReporter } = await import('../reporters/crawl-reporter.js');
  const reporter = new CrawlReporter(flags);
  let shardCount = 0;
  const options: ClusterWorkerOptions = {
    ...flags,
    ...hooks,
    ...getItemOutputOptions(flags),
    // Unlike `process`, a worker without an item output does not poll.
    stream: flags.stdout ? process.stdout : undefined,
    queue,
    file,
    since: flags.since === undefined || isPeriod(flags.since) ? flags.since : await parseSinceDate(flags.since),
    intervalMs: flags.interval,
    sessionMs: flags.sessionTimeout,
    onProgress: reporter.onProgress,
    onLinkProblem: reporter.onLinkProblem,
    onShards(shards: readonly number[]) {
      shardCount = shards.length;
      if (shardCount > 0 && !quiet) printLine(`Assigned ${shardCount} of 256 shards`);
    },
  };
  const getMetrics = (): Metric[] => [
    ...reporter.getMetrics(),
    ...createMetric('worker_shards', 'Shards that this worker owns.', shardCount),
  ];
  reporter.printSummary(await withMetrics(flags, getMetrics, () => runWorker(options)));
}

export function registerCommand(program: Command): void {
  const command = program
    .command('worker')
    .description('crawl, refresh and poll the shards assigned to this worker in a cluster')
    .argument('[file]', 'a TSV to append the rows to, if all workers are on this machine')
    .addHelpText(
      'after',
      '\nExample:\n  fountain worker --queue kafka://broker:9092/links --store postgres://db/fountain',
    );
  addQueueFlag(command, 'the topic to consume links from');
  for (const addFlags of [addStoreFlags, addRowFlags]) addFlags(command);
  command.option('--refresh-postgres <url>', 'write refreshed rows to the table rss_feeds of this database');
  for (const addFlags of [addItemOutputFlags, addScheduleFlags, addHttpFlags, addMetricsFlag, addQuietFlag])
    addFlags(command);
  command.option(
    '--session-timeout <time>',
    "reassign an unresponsive worker's shards after this timeout (default: 15s)",
    parseInterval,
  );
  command.action(runWorkerCommand);
}
