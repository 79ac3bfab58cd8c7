import { type Command, Option } from 'commander';
import { queuePolls } from '../../cluster/index.js';
import { FountainError, UsageError } from '../../common/errors.js';
import type { ProcessOptions, ProcessProgress } from '../../follow/process.js';
import { getPollMetrics } from '../../server/metrics/collectors.js';
import { createMetric, type Metric } from '../../server/metrics/prometheus.js';
import type { HttpFlags, QuietFlag, StoreFlags } from '../options/common.js';
import { addHttpFlags, addQuietFlag, addStoreFlags, createProcessHooks } from '../options/common.js';
import { addItemOutputFlags, getItemOutputOptions, type ItemOutputFlags } from '../options/item-outputs.js';
import { addQueueFlag, type QueueFlag, rejectFlagsWithQueue } from '../options/kafka.js';
import { addMetricsFlag, type MetricsFlag, withMetrics } from '../options/metrics.js';
import { addScheduleFlags, parseSinceDate, type ScheduleFlags } from '../options/schedule.js';
import { formatCount, formatCounts, StatusLine } from '../reporters/terminal.js';

type PollFlags = ScheduleFlags & QueueFlag & { once?: boolean; due?: boolean; mongodb?: string };
type Flags = PollFlags & ItemOutputFlags & StoreFlags & HttpFlags & MetricsFlag & QuietFlag;

function formatProcessSummary(progress: ProcessProgress): string {
  const { changed, unchanged, failed, postponed: deferred, items, failedArticles } = progress;
  const rejected = progress.outputs.reduce((sum, output) => sum + output.rejected, 0);
  const otherCounts = { unchanged, failed, deferred, 'without their article': failedArticles, rejected };
  const counts = Object.entries(otherCounts).filter(([, count]) => count > 0);
  return formatCounts([['polled', changed + unchanged + failed], ['new item(s)', items], ...counts]);
}

function getProcessMetrics(progress: ProcessProgress): Metric[] {
  return [
    ...getPollMetrics(progress),
    createMetric('articles_total', 'Article requests, by result.', progress.articles, { result: 'fetched' }),
    createMetric('articles_total', 'Article requests, by result.', progress.failedArticles, { result: 'failed' }),
    ...progress.outputs.flatMap(({ id: output, delivered, rejected, lastError }) => [
      createMetric('items_delivered_total', 'Items that an output accepted.', delivered, { output }),
      createMetric('items_rejected_total', 'Items that an output permanently rejected.', rejected, { output }),
      createMetric('output_up', '1 if the output is available, else 0.', +!lastError, { output }),
    ]),
  ].flat();
}

async function enqueuePollsForWorkers(
  sourceArguments: string[],
  flags: Flags & { queue: string },
  command: Command,
): Promise<void> {
  if (sourceArguments.length > 0)
    throw new UsageError('with --queue the workers poll only followed feeds; follow these sources with `fountain add`');
  rejectFlagsWithQueue(command, ['once']);
  const queuedCount = await queuePolls({ ...flags, ...createProcessHooks() });
  new StatusLine(flags.quiet).end(`${formatCount(queuedCount)} poll(s) queued for the workers`);
}

async function runProcessCommand(sourceArguments: string[], flags: Flags, command: Command): Promise<void> {
  if (flags.queue !== undefined)
    return enqueuePollsForWorkers(sourceArguments, { ...flags, queue: flags.queue }, command);
  if (flags.due && !flags.once) throw new UsageError('--due needs --once');
  const outputs = getItemOutputOptions(flags);
  const since = flags.since === undefined ? undefined : await parseSinceDate(flags.since);
  const hooks = createProcessHooks();
  const { processFeeds } = await import('../../follow/process.js');
  const { splitFeedUrls } = await import('../../follow/subscriptions/resolve-sources.js');
  const sources = sourceArguments.length > 0 ? sourceArguments : splitFeedUrls(process.env.FEED_URLS);
  const status = new StatusLine(flags.quiet);
  let latestProgress: ProcessProgress | undefined;
  const onProgress = (progress: ProcessProgress) => {
    // A status line would interleave with items on a terminal, and an idle service should not fill its log.
    const hasChanged = !latestProgress || formatProcessSummary(progress) !== formatProcessSummary(latestProgress);
    if (hasChanged && !(outputs.stream && process.stdout.isTTY)) status.show(formatProcessSummary(progress));
    latestProgress = progress;
  };
  const options: ProcessOptions = {
    ...flags,
    ...outputs,
    ...hooks,
    sources,
    since,
    intervalMs: flags.interval,
    onProgress,
  };
  const report = await withMetrics(
    flags,
    () => (latestProgress ? getProcessMetrics(latestProgress) : []),
    () => processFeeds(options),
  );
  status.end(formatProcessSummary(report));
  if (report.awaitedArticles > 0)
    hooks.onNotice(`${formatCount(report.awaitedArticles)} item(s) wait for their article, which the next run fetches`);
  const undeliveredMessages = report.outputs
    .filter(({ waiting }) => waiting > 0)
    .map(({ id, waiting, lastError }) => {
      return `${formatCount(waiting)} item(s) are kept for the next run to ${id}${lastError ? `: ${lastError}` : ''}`;
    });
  if (undeliveredMessages.length > 0 && !hooks.signal.aborted) throw new FountainError(undeliveredMessages.join('\n'));
  for (const message of undeliveredMessages) hooks.onNotice(message);
}

export function registerCommand(program: Command): void {
  const command = program
    .command('process')
    .description('poll the followed feeds and deliver their new items, as CloudEvents on stdout by default')
    .argument('[sources...]', 'additional feeds, sites or lists, for this run (env: FEED_URLS)')
    .option('--once', 'poll every feed once, deliver, and exit')
    .option('--due', 'with --once, poll only the feeds that are due')
    .option('--mongodb <url>', 'also poll the sources in this database (default name: MediapipeDB)')
    // Accepted and ignored, for compatibility with RSS Bridge command lines.
    .addOption(new Option('-l, --log-level <level>').hideHelp())
    .addHelpText('after', '\nExample:\n  fountain process --once --columns feedItemTitle:title,feedItemLink:link');
  addQueueFlag(addScheduleFlags(command), 'make the workers of this topic poll every feed now, and exit');
  addQuietFlag(addMetricsFlag(addHttpFlags(addStoreFlags(addItemOutputFlags(command))))).action(runProcessCommand);
}
