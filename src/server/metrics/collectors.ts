import { SECOND } from '../../common/time.js';
import type { RunActivity } from '../../store/queue/activity.js';
import type { CrawlProgress } from '../../store/queue/progress.js';
import type { CatalogStatus, CrawlStatus } from '../backend.js';
import { getFirehoseMetric } from './health.js';
import { createMetric, type Metric } from './prometheus.js';

/** Imported rows can have any number of causes, and each would be a time series. */
const MAX_CAUSE_LABELS = 30;
const FEED_STATES = ['live', 'empty', 'failed', 'unfetched'] as const;
export const REFRESH_OUTCOMES = ['updated', 'unchanged', 'failed', 'forbidden', 'removed'] as const;
const POLL_RESULTS = ['changed', 'unchanged', 'failed', 'postponed'] as const;

export function getCrawlMetrics(crawl: Omit<CrawlProgress, 'isFinished'>, labels?: Metric['labels']): Metric[] {
  const lagSeconds = crawl.lagMs === undefined ? undefined : crawl.lagMs / SECOND;
  return [
    getFirehoseMetric(crawl.firehoseDownSince, labels),
    createMetric('crawl_links_total', 'Links received.', crawl.links, labels),
    createMetric('crawl_requests_total', 'HTTP requests made.', crawl.requests, labels),
    createMetric('crawl_feeds_total', 'Rows delivered.', crawl.feeds, labels),
    createMetric('crawl_backlog', 'Tasks that are ready or running.', crawl.backlog, labels),
    createMetric('crawl_retries', 'Tasks scheduled for a retry.', crawl.retries, labels),
    createMetric('crawl_undelivered', 'Rows not yet delivered to their output.', crawl.undelivered, labels),
    createMetric('crawl_lag_seconds', 'How far the crawl is behind the firehose.', lagSeconds, labels),
    createMetric('crawl_queue_lag', "Unconsumed links in a worker's partitions.", crawl.queueLag, labels),
    ...Object.entries(crawl.failures).map(([cause, count]) =>
      createMetric('crawl_failures_total', 'Links that failed or were skipped.', count, { ...labels, cause }),
    ),
  ].flat();
}

export function getRefreshMetrics(counts: Omit<RunActivity['refresh'], 'overdue'>, overdueCount: number): Metric[] {
  return [
    ...REFRESH_OUTCOMES.map((outcome) =>
      createMetric('refresh_feeds_total', 'Feeds refreshed.', counts[outcome], { outcome }),
    ),
    createMetric('refresh_backlog', 'Feeds that are due and not yet fetched.', overdueCount),
    createMetric('refresh_retries', 'Feeds scheduled for a retry.', counts.retries),
  ].flat();
}

export function getPollMetrics(counts: Omit<RunActivity['polls'], 'overdue'>): Metric[] {
  return [
    ...POLL_RESULTS.map((result) => createMetric('polls_total', 'Polls, by result.', counts[result], { result })),
    createMetric('items_total', 'New items found.', counts.items),
  ].flat();
}

export function getActivityMetrics(activity: RunActivity | null): Metric[] {
  if (!activity) return [];
  const { refresh, polls, storeBytes } = activity;
  return [
    getRefreshMetrics(refresh, refresh.overdue),
    getPollMetrics(polls),
    createMetric('polls_overdue', 'Followed feeds that are due and not yet polled.', polls.overdue),
    createMetric('store_bytes', 'The size of the store.', storeBytes),
  ].flat();
}

export function getCatalogMetrics(stats: CatalogStatus): Metric[] {
  return [
    ...FEED_STATES.map((state) =>
      createMetric('catalog_feeds', 'Feeds by the result of their last fetch.', stats[state], { state }),
    ),
    createMetric('catalog_active_feeds', 'Feeds with an article within six weeks.', stats.active),
    ...Object.entries(stats.failures)
      .slice(0, MAX_CAUSE_LABELS)
      .map(([cause, count]) =>
        createMetric('catalog_failures', 'Feeds by the cause of their failure.', count, { cause }),
      ),
  ].flat();
}

/** Returns the metrics of the crawls that are running on the store. */
export function getRunningCrawlMetrics(crawls: readonly CrawlStatus[]): Metric[] {
  const running = crawls.filter(({ state }) => state === 'running');
  return [
    createMetric('crawls_running', 'Crawls and cluster workers that are running.', running.length),
    // Cluster workers share their outputs, so only the `started` label distinguishes them.
    ...running.map((crawl) =>
      getCrawlMetrics(crawl, { output: crawl.outputs.join(', '), started: new Date(crawl.startedAt).toISOString() }),
    ),
  ].flat();
}
