import type { Context } from 'hono';
import { MINUTE, SECOND } from '../../common/time.js';
import type { Metric } from './prometheus.js';

const FIREHOSE_DOWN_METRIC = 'fountain_crawl_firehose_down_seconds';
/** Reconnection and failover take seconds, and must not trigger a restart. */
const MAX_FIREHOSE_DOWNTIME_MS = 2 * MINUTE;

/** Returns a sample only while the firehose is unreachable. */
export function getFirehoseMetric(downSince: number | undefined, labels?: Metric['labels']): Metric[] {
  const help = 'How long the firehose has been unreachable.';
  return downSince
    ? [{ name: FIREHOSE_DOWN_METRIC, help, type: 'gauge', value: (Date.now() - downSince) / SECOND, labels }]
    : [];
}

/** Creates the `/healthz` response from the `metrics` of the running tasks. */
export function createHealthResponse(context: Context, metrics: readonly Metric[]): Response {
  const downMetric = metrics.find(
    ({ name, value }) => name === FIREHOSE_DOWN_METRIC && value * SECOND >= MAX_FIREHOSE_DOWNTIME_MS,
  );
  if (!downMetric) return context.json({ status: 'ok' });
  return context.json(
    { error: `the firehose has been unreachable for ${Math.floor(downMetric.value / 60)} minutes` },
    503,
  );
}
