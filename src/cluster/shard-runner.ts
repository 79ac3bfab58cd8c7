import type { RowFilters } from '../catalog/output/output-candidates.js';
import { createRefreshHandler } from '../catalog/refresh/refresh-handler.js';
import { REFRESH_QUEUE } from '../catalog/refresh/scheduler.js';
import { TableOutbox } from '../catalog/refresh/table-outbox.js';
import { parseTimeBound } from '../common/duration.js';
import { FountainError } from '../common/errors.js';
import { MINUTE, SECOND } from '../common/time.js';
import type { CrawlEvents } from '../crawl/context.js';
import { Crawler } from '../crawl/crawler.js';
import { FOLLOW_QUEUE } from '../follow/tasks.js';
import type { Fetcher, FetcherOptions } from '../http/fetcher.js';
import { Runner } from '../queue/runner.js';
import type { KafkaSettings } from '../sinks/kafka/settings.js';
import { type Db, Store } from '../store/store.js';
import type { Assignment } from './consumer-group.js';
import { LinkConsumer } from './link-consumer.js';
import type { WorkerOutputs } from './worker-outputs.js';

export const CRAWL_QUEUE = 'cluster';

/** The options for running the tasks of a worker's shards. */
export type ShardOptions = FetcherOptions &
  RowFilters & {
    /** Skip items dated before this date, or before a period such as `7d`, which every worker can be given alike. */
    since?: Date | string;
    /** Poll every feed at this interval, instead of its adaptive schedule. */
    intervalMs?: number;
  };

type ShardRunContext = {
  store: Store;
  settings: KafkaSettings;
  assignment: Assignment;
  /** Another worker may have just sent requests to these sites. */
  isReassigned: boolean;
  /** The queues to run in addition to the crawl queue. */
  queues: readonly string[];
  outputs: WorkerOutputs;
  counters: WorkerCounters;
  events: CrawlEvents;
};

/** A site's burst allowance refills in this time, so the next owner may use all of it. */
const REASSIGNMENT_DELAY_MS = 5 * SECOND;

/**
 * Rejects queries once the lease on the shards has expired, so that no late commit overwrites the new owner's results.
 */
class FencedStore extends Store {
  readonly #isOwned: () => boolean;

  constructor(store: Store, { isOwned }: Assignment) {
    super(store.engine, {});
    this.#isOwned = isOwned;
  }

  override execute<Value>(work: (db: Db) => Promise<Value>): Promise<Value> {
    return super.execute(async (db) => {
      if (!this.#isOwned()) throw new FountainError("this worker's lease on its shards has expired");
      return work(db);
    });
  }
}

/** A worker's counters across all of its assignments. */
export class WorkerCounters {
  links = 0;
  feeds = 0;
  previousRequestCount = 0;
  current: { fetcher: Fetcher; linkConsumer: LinkConsumer } | undefined;

  getSnapshot() {
    const requests = this.previousRequestCount + (this.current?.fetcher.requestCount ?? 0);
    return { links: this.links, feeds: this.feeds, requests, queueLag: this.current?.linkConsumer.lag ?? 0 };
  }
}

async function addTaskHandlers(
  runner: Runner,
  context: ShardRunContext,
  options: ShardOptions,
): Promise<() => Promise<void>> {
  const { store, fetcher } = runner;
  const { settings, assignment, queues, outputs, counters, events } = context;
  const { onNotice, since, intervalMs } = options;
  const crawler: Crawler = new Crawler({
    store,
    destination: { queue: CRAWL_QUEUE, outputs: outputs.rows.map(({ id }) => id), filters: options },
    ...events,
    onCommitted: (hasTasks, feedCount = 0) => {
      counters.feeds += feedCount;
      if (hasTasks) worker.notify();
      for (const { delivery } of outputs.rows) delivery.notify();
    },
  });
  const linkConsumer = new LinkConsumer({
    settings,
    assignment,
    onNotice,
    saveLinks: async (links, source) => {
      await crawler.submit(links, source);
      counters.links += links.length;
    },
  });
  runner.addForegroundTask((stopSignal) => linkConsumer.run(stopSignal));
  runner.addPeriodicTask(2 * SECOND, () => crawler.flush());
  counters.current = { fetcher, linkConsumer };
  runner.onClose(() => {
    counters.previousRequestCount += fetcher.requestCount;
    if (counters.current?.fetcher === fetcher) counters.current = undefined;
  });

  const shardOptions = { shards: assignment.shards, delayMs: context.isReassigned ? REASSIGNMENT_DELAY_MS : 0 };
  const worker = runner.addWorker({ ...shardOptions, queue: CRAWL_QUEUE, handler: crawler.createTaskHandler(fetcher) });
  if (queues.includes(REFRESH_QUEUE)) {
    const { id: output, delivery } = outputs.refreshed ?? {};
    const handler = createRefreshHandler({ store, fetcher, output, onCommitted: () => delivery?.notify() });
    runner.addWorker({ ...shardOptions, queue: REFRESH_QUEUE, handler });
    // The table also receives the removals that other commands have recorded. Only the owner of shard 0 sends them.
    if (output && assignment.shards.includes(0))
      runner.addPeriodicTask(10 * MINUTE, () => new TableOutbox(output).addMissedChanges(store));
  }
  if (queues.includes(FOLLOW_QUEUE)) {
    const { FollowHandler } = await import('../follow/handlers/follow-handler.js');
    const handler = new FollowHandler({
      store,
      fetcher,
      onNotice,
      intervalMs,
      since: since ? parseTimeBound(since, Date.now()) : undefined,
      outputs: outputs.items,
    });
    runner.addWorker({ ...shardOptions, queue: FOLLOW_QUEUE, handler });
  }
  return () => crawler.flush();
}

/** Runs an assignment until `signal` aborts. Caches start empty, since other workers may have crawled these sites. */
export function runShards(context: ShardRunContext, options: ShardOptions & { signal: AbortSignal }): Promise<void> {
  const store = new FencedStore(context.store, context.assignment);
  const fencedOptions: typeof options = { ...options, mayRequest: context.assignment.isOwned };
  return Runner.run(store, fencedOptions, (runner) => addTaskHandlers(runner, context, options));
}
