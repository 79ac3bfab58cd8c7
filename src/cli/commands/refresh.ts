import type { Command } from 'commander';
import { type RefreshOptions, type RefreshProgress, type RefreshSummary, refresh } from '../../catalog/index.js';
import { queueRefresh } from '../../cluster/index.js';
import { FountainError } from '../../common/errors.js';
import { getRefreshMetrics, REFRESH_OUTCOMES } from '../../server/metrics/collectors.js';
import { createMetric, type Metric } from '../../server/metrics/prometheus.js';
import { addHttpFlags, addQuietFlag, addStoreFlags, createProcessHooks, type QuietFlag } from '../options/common.js';
import { addSelectionFlags } from '../options/filters.js';
import { addQueueFlag, type QueueFlag, rejectFlagsWithQueue } from '../options/kafka.js';
import { addMetricsFlag, type MetricsFlag, withMetrics } from '../options/metrics.js';
import { formatCount, formatCounts, formatTimeLeft, StatusLine } from '../reporters/terminal.js';

/** A backlog of at least this size is printed immediately, even where progress is logged only periodically. */
const MIN_ANNOUNCED_BACKLOG = 1000;

function formatRefreshSummary(summary: RefreshSummary): string {
  const names = [...REFRESH_OUTCOMES, 'moved' as const].filter((name) => name !== 'removed' || summary.removed > 0);
  return formatCounts(names.map((name) => [name, summary[name]]));
}

function getMetrics(progress: RefreshProgress): Metric[] {
  return [
    ...getRefreshMetrics(progress, progress.left),
    ...createMetric('refresh_requests_total', 'HTTP requests made.', progress.requests),
    ...createMetric('refresh_undelivered', 'Rows not yet delivered to Postgres.', progress.undelivered),
  ];
}

export function registerCommand(program: Command): void {
  const command = program
    .command('refresh')
    .description("refetch the catalog's due feeds and update their rows")
    .option('--older-than <period>', 'a feed is due if its last fetch attempt is older than this; 0 for all', '24h')
    .option('--postgres <url>', 'also update the table rss_feeds in this database')
    .addHelpText('after', '\nExample:\n  fountain refresh --older-than 7d --kind podcast');
  const ownFlagCount = command.options.length;
  const filterFlags = addSelectionFlags(command).options.slice(ownFlagCount);
  addQueueFlag(command, 'queue the due feeds for the workers of this topic, and exit');
  addQuietFlag(addMetricsFlag(addHttpFlags(addStoreFlags(command))));
  command.action(async (flags: RefreshOptions & MetricsFlag & QuietFlag & QueueFlag) => {
    const status = new StatusLine(flags.quiet);
    if (flags.queue !== undefined) {
      rejectFlagsWithQueue(command, ['olderThan', ...filterFlags.map((flag) => flag.attributeName())]);
      const waiting = await queueRefresh({ ...flags, ...createProcessHooks(), queue: flags.queue });
      return status.end(`${formatCount(waiting)} feed(s) queued for the workers`);
    }
    let metrics: Metric[] = [];
    const onProgress = (progress: RefreshProgress) => {
      if (metrics.length === 0 && progress.left >= MIN_ANNOUNCED_BACKLOG)
        status.end(`${formatCount(progress.left)} feeds are due`);
      metrics = getMetrics(progress);
      const etaText = progress.msLeft === undefined ? '' : `, about ${formatTimeLeft(progress)}`;
      status.show(`${formatCount(progress.left)} to go${etaText}: ${formatRefreshSummary(progress)}`);
    };
    const runRefresh = () => refresh({ ...flags, ...createProcessHooks(), onProgress });
    const summary = await withMetrics(flags, () => metrics, runRefresh);
    status.end(formatRefreshSummary(summary));
    if (summary.left > 0) status.end(`${formatCount(summary.left)} are left for the next refresh`);
    if (summary.retries > 0) status.end(`${formatCount(summary.retries)} will be retried by a later refresh`);
    if (summary.undelivered > 0) {
      const waiting = `${formatCount(summary.undelivered)} rows wait for Postgres; the next refresh to it delivers them`;
      if (summary.left === 0) throw new FountainError(waiting);
      status.end(waiting);
    }
  });
}
