import { hostname } from 'node:os';
import { createRowFilter } from '../catalog/output/row-filter.js';
import { REFRESH_QUEUE } from '../catalog/refresh/scheduler.js';
import { parseTimeBound } from '../common/duration.js';
import { UsageError } from '../common/errors.js';
import { SECOND } from '../common/time.js';
import type { CrawlReporting } from '../crawl/crawl.js';
import { ProgressMonitor } from '../crawl/progress-monitor.js';
import { FOLLOW_QUEUE } from '../follow/tasks.js';
import { Runner } from '../queue/runner.js';
import { formatFilterFlags, pickFilter } from '../search/filter.js';
import { type KafkaSettings, resolveKafkaUrlSettings } from '../sinks/kafka/settings.js';
import type { CrawlProgress } from '../store/queue/progress.js';
import { type StoreOptions, withStore } from '../store/store.js';
import { type ClusterConfig, ClusterConfigLock } from './cluster-config.js';
import { type Assignment, runConsumerGroup } from './consumer-group.js';
import { SharedQueueLocks } from './queue-locks.js';
import { CRAWL_QUEUE, runShards, type ShardOptions, WorkerCounters } from './shard-runner.js';
import { withPostgresRetries } from './startup-retry.js';
import { formatOutputIds, openWorkerOutputs, type WorkerOutputOptions, type WorkerOutputs } from './worker-outputs.js';

export type ClusterWorkerOptions = StoreOptions &
  ShardOptions &
  WorkerOutputOptions &
  CrawlReporting & {
    /** `kafka://BROKER/TOPIC` */
    queue: string;
    /** The time after which the group evicts an unresponsive worker. Default: 15 seconds. */
    sessionMs?: number;
    /** Called with each new assignment, out of 256 shards, and with an empty array when it is revoked. */
    onShards?(shards: readonly number[]): void;
  };

const DEFAULT_SESSION_TIMEOUT_MS = 15 * SECOND;

function createClusterConfig(
  settings: KafkaSettings,
  { rows, refreshed, items }: WorkerOutputs,
  options: ClusterWorkerOptions,
): ClusterConfig {
  const { platforms, onePerSite, columns, fullText, since, intervalMs } = options;
  const pollFlags = [
    columns && `--columns ${columns}`,
    fullText && '--full-text',
    since && `--since ${typeof since === 'string' ? since : since.toISOString()}`,
    intervalMs && `--interval ${intervalMs / SECOND}s`,
  ];
  return {
    topic: settings.topic,
    'row outputs': formatOutputIds(refreshed ? [...rows, refreshed] : rows),
    'row filters': formatFilterFlags({ ...pickFilter(options), platforms, onePerSite }).join(' '),
    'item outputs': formatOutputIds(items),
    'poll settings': pollFlags.filter(Boolean).join(' '),
  };
}

async function addConsumerGroup(runner: Runner, settings: KafkaSettings, options: ClusterWorkerOptions) {
  const { store } = runner;
  const { sessionMs: sessionTimeoutMs = DEFAULT_SESSION_TIMEOUT_MS, onNotice } = options;
  const outputs = await openWorkerOutputs(runner, options);
  const configLock = new ClusterConfigLock(store, createClusterConfig(settings, outputs, options));
  const queueLocks = new SharedQueueLocks(
    store,
    [REFRESH_QUEUE, ...(outputs.items.length > 0 ? [FOLLOW_QUEUE] : [])],
    onNotice,
  );
  runner.onClose(() => Promise.all([configLock.release(), queueLocks.release()]));
  const storeId = await configLock.acquire();
  await queueLocks.renew();
  runner.addPeriodicTask(SECOND, () => configLock.renew());
  runner.addPeriodicTask(SECOND, () => queueLocks.renew());
  const counters = new WorkerCounters();
  const monitor = new ProgressMonitor(runner, {
    ...options,
    name: `worker ${hostname()} ${process.pid}`,
    queue: CRAWL_QUEUE,
    outputs: outputs.rows.map(({ id }) => id),
    sampleProgress: () => counters.getSnapshot(),
  });
  const baseContext = {
    store,
    settings,
    outputs,
    counters,
    events: { onProblem: monitor.onProblem, onCount: monitor.onCount },
  };

  async function runAssignment(assignment: Assignment): Promise<void> {
    options.onShards?.(assignment.shards);
    assignment.signal.addEventListener('abort', () => options.onShards?.([]));
    for (let isReassigned = !assignment.isFirst; !assignment.signal.aborted; isReassigned = true) {
      const { queues, changeSignal } = queueLocks.current;
      const signal = AbortSignal.any([assignment.signal, changeSignal]);
      await runShards({ ...baseContext, assignment, queues, isReassigned }, { ...options, signal });
      if (!assignment.isOwned()) return;
    }
  }

  runner.addForegroundTask((stopSignal) =>
    runConsumerGroup({ settings, storeId, sessionTimeoutMs, onNotice, runAssignment }, stopSignal),
  );
  return () => monitor.finish();
}

/**
 * Joins the topic's consumer group, and runs the crawl, refresh and poll tasks of the assigned shards until `signal`
 * aborts. Resolves with this worker's counters.
 */
export async function runWorker(options: ClusterWorkerOptions): Promise<CrawlProgress> {
  const settings = resolveKafkaUrlSettings(options.queue, process.env);
  if (!options.store) throw new UsageError('workers share their state in Postgres: pass --store postgres://…');
  // Rejects an invalid filter at startup rather than at the first row.
  await createRowFilter(options);
  if (options.since) parseTimeBound(options.since, Date.now());
  // A worker that is paused in a transaction must not block the next owner with its row locks.
  const idleTransactionTimeoutMs = options.sessionMs ?? DEFAULT_SESSION_TIMEOUT_MS;
  const setUp = (runner: Runner) => addConsumerGroup(runner, settings, options);
  return withPostgresRetries(
    () => withStore({ ...options, idleTransactionTimeoutMs }, (store) => Runner.run(store, options, setUp)),
    options,
  );
}
