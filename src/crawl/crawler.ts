import { LRUCache } from 'lru-cache';
import type { Destination } from '../catalog/output/output-candidates.js';
import { DAY } from '../common/time.js';
import { parseAndClassifyLink } from '../discovery/classify-link.js';
import type { Failure } from '../http/failure.js';
import type { Fetcher } from '../http/fetcher.js';
import type { TaskHandler } from '../queue/task-handler.js';
import type { RawLink } from '../sources/link.js';
import { resumeSuspendedTasksOfPublishers } from '../store/crawl/suspended-tasks.js';
import type { Task } from '../store/queue/tasks.js';
import type { Db, Store } from '../store/store.js';
import type { CrawlContext, CrawlEvents, TaskContext } from './context.js';
import { LoadShedder } from './frontier/load-shedder.js';
import { scheduleRequests } from './frontier/scheduler.js';
import { handleBlogrollTask } from './handlers/blogroll-handler.js';
import { getCoalescedRequests, handleLinkTask } from './handlers/link-handler.js';
import { handleRefetchTask } from './handlers/refetch-handler.js';
import { CrawlHistoryCache } from './history/history-cache.js';
import type { CrawlMode } from './mode.js';
import { type BatchWriter, createBatchWriter } from './output/batch-writer.js';
import { LinkCounter, type LinkCountWriter } from './output/link-counter.js';
import { createWriteBatch, type WriteBatch } from './output/write-batch.js';
import type { CrawlTask, SourceKind, TaskOutcome } from './tasks.js';

export type CrawlerOptions = CrawlEvents & {
  store: Store;
  destination: Destination;
  /** The default for links that have no mode. */
  mode?: CrawlMode;
  /** Whether earlier runs on this queue left suspended tasks. */
  hasSuspendedTasks?: boolean;
  /** Called after each commit. `hasTasks` is true if it added tasks; `feedCount` is the number of feeds it fetched. */
  onCommitted(hasTasks: boolean, feedCount?: number): void;
};

function handleTask(task: Task<CrawlTask>, context: TaskContext): Promise<TaskOutcome> {
  const { payload } = task;
  if (payload.kind === 'refetch') return handleRefetchTask({ ...task, payload }, context);
  return payload.kind === 'blogroll'
    ? handleBlogrollTask({ ...task, payload }, context)
    : handleLinkTask({ ...task, payload }, context);
}

/** Reports a dead-lettered task, and gives each of its coalesced URLs a task of its own. */
function recordDeadLetter(
  { site, concurrencyKey, payload }: Task<CrawlTask>,
  { cause, reason }: Failure,
  context: CrawlContext,
): WriteBatch {
  const batch = createWriteBatch();
  context.onProblem({ link: 'href' in payload ? payload.href : payload.request.url, cause, reason });
  if ('href' in payload) return batch;
  const { request } = payload;
  const link = parseAndClassifyLink(request.url);
  const linkHistory = { kind: 'empty' as const, failure: { cause, reason } };
  if (typeof link !== 'string')
    batch.historyRecords = context.historyCache.update({ request, link }, {}, { linkHistory }, Date.now());
  batch.tasks = getCoalescedRequests(payload).map((request) => ({
    site,
    concurrencyKey,
    payload: { kind: 'link', request },
  }));
  return batch;
}

/** Stores incoming links as tasks of one queue, and provides the handler that runs them. */
export class Crawler {
  readonly #options: CrawlerOptions;
  readonly #context: CrawlContext;
  readonly #writeBatches: BatchWriter;
  #fetcher: Fetcher | undefined;

  constructor(options: CrawlerOptions) {
    const { store, destination, hasSuspendedTasks, onProblem, onCount } = options;
    const { queue, filters } = destination;
    const startedAt = Date.now();
    this.#options = options;
    this.#writeBatches = createBatchWriter(destination);
    this.#context = {
      store,
      startedAt,
      // Suspended tasks do not run, so their claims must not cover this run's links.
      claimId: hasSuspendedTasks ? `${queue} ${startedAt}` : queue,
      historyCache: new CrawlHistoryCache(store, (site) => this.#fetcher?.connectivity.isUnverified(site) ?? false),
      linkCounter: new LinkCounter(),
      loadShedder: new LoadShedder(store, queue),
      startedKeys: new LRUCache({ max: 20_000, ttl: DAY, ttlResolution: 1000 }),
      skipsPlatforms: filters.platforms === false,
      skipsAdultLinks: filters.adult === false,
      getBlockList: () => this.#fetcher?.blocks,
      onProblem,
      onCount,
    };
  }

  /** Resolves once `links` are durable. `writeCheckpoints` runs in the same transaction. */
  async submit(
    links: readonly (RawLink & { mode?: CrawlMode })[],
    source: SourceKind,
    writeCheckpoints?: (tx: Db) => Promise<void>,
  ): Promise<void> {
    const { store, destination, mode, hasSuspendedTasks, onCommitted } = this.#options;
    const { linkCounter } = this.#context;
    const batch = createWriteBatch();
    // `Object.assign`, because a spread with extra keys is slow in V8: a third of the time for a long list.
    const requests = links.map((link) => Object.assign({ source }, link, { mode: link.mode ?? mode }));
    await scheduleRequests(requests, batch, this.#context);
    const now = Date.now();
    const hasWork = Object.values(batch).some((list) => list.length > 0);
    const writeLinkCounts = hasWork || linkCounter.isFlushDue(now) ? linkCounter.drain(now) : undefined;
    if (!writeLinkCounts && !writeCheckpoints) return;
    const hasTasks = await store.transaction(async (tx) => {
      await writeCheckpoints?.(tx);
      await writeLinkCounts?.(tx);
      if (hasSuspendedTasks) await resumeSuspendedTasksOfPublishers(tx, destination.queue, batch.tasks);
      return this.#writeBatches(tx, [batch], now);
    });
    onCommitted(hasTasks);
  }

  /** Writes the link counts that are still buffered. */
  async flush(): Promise<void> {
    const { linkCounter } = this.#context;
    if (!linkCounter.isEmpty) await this.#options.store.transaction(linkCounter.drain(Date.now()));
  }

  /** Returns the queue's task handler. From then on, the frontier applies the block list of `fetcher`. */
  createTaskHandler(fetcher: Fetcher): TaskHandler<CrawlTask, WriteBatch> {
    const context = this.#context;
    let writeLinkCounts: LinkCountWriter | undefined;
    this.#fetcher = fetcher;
    return {
      prepare: async (tasks) => {
        const subjects = tasks.map(({ concurrencyKey }) => concurrencyKey);
        await context.historyCache.load(subjects, Date.now());
      },
      run: async (task) => {
        const batch = createWriteBatch();
        const { next, followUpRequests } = await handleTask(task, { ...context, fetcher, batch });
        if (followUpRequests?.length) await scheduleRequests(followUpRequests, batch, context);
        return { next, result: batch };
      },
      onDeadLetter: (task, failure) => ({ result: recordDeadLetter(task, failure, context) }),
      commit: async (tx, results) => {
        // Retained until the commit succeeds, because the transaction may be retried.
        writeLinkCounts ??= context.linkCounter.drain(Date.now());
        await writeLinkCounts(tx);
        return this.#writeBatches(tx, results, Date.now());
      },
      onCommitted: (results) => {
        writeLinkCounts = undefined;
        this.#options.onCommitted(
          false,
          results.reduce((count, { discovered, refetched }) => count + discovered.length + refetched.length, 0),
        );
      },
    };
  }
}
