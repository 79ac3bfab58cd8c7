import { getErrorMessage } from '../common/errors.js';
import { OutageMonitor } from '../common/retry.js';
import { SECOND, sleep } from '../common/time.js';
import { WorkerRpcClient } from '../common/worker-rpc.js';
import { getOwnerToken } from '../store/owner-token.js';
import { type RunActivity, readActivity } from '../store/queue/activity.js';
import { type CrawlProgress, listProgress } from '../store/queue/progress.js';
import type { Store, StoreOptions } from '../store/store.js';
import type { Client } from './middleware/rate-limit.js';
import { QueryPool } from './query-pool.js';
import type { QueryWorkerMethods, QueryWorkerOptions } from './query-worker.js';

/** The TTL of the statistics is this multiple of their query time, so that a page left open costs little. */
const STATS_TTL_FACTOR = 10;
/** A crawl saves its progress every two seconds, so one without an update for this long was killed. */
const PROGRESS_TIMEOUT_MS = 20 * SECOND;
/** Up to this many new feeds are indexed before the server listens, so that its first search finds them. */
const MAX_STARTUP_INDEX_COUNT = 1000;
const QUERY_TIMEOUT_MS = { search: 15 * SECOND, scan: 40 * SECOND };
const INTERNAL_CLIENT: Client = { key: 'server', isPublic: false };
/** A rotated token is revoked within this time. */
const OWNER_TOKEN_TTL_MS = SECOND;

export type IndexProgressCallback = (done: number, total: number) => void;
export type CatalogStatus = Awaited<ReturnType<Backend['getStats']>>;
export type CrawlStatus = Awaited<ReturnType<Backend['listCrawls']>>[number];

type Pool = QueryPool<QueryWorkerMethods>;

const createQueryWorker = (options: QueryWorkerOptions, isProcess = false) =>
  new WorkerRpcClient<QueryWorkerMethods>(new URL('./query-worker.js', import.meta.url), options, { isProcess });
const createQueryPool = (options: QueryWorkerOptions, timeoutMs: number): Pool =>
  new QueryPool({
    timeoutMs,
    createWorker: () => createQueryWorker({ ...options, statementTimeoutMs: timeoutMs }, true),
  });
const readStats = (pool: Pool) => pool.call(INTERNAL_CLIENT, 'readStats');

function getCrawlState({ isFinished, isStopped, isFailed, updatedAt }: CrawlProgress, now: number) {
  if (isFailed) return 'failed';
  if (isStopped) return 'stopped';
  if (isFinished) return 'finished';
  return now - updatedAt > PROGRESS_TIMEOUT_MS ? 'interrupted' : 'running';
}

/** The data source of the routes. Only key lookups run on the main thread. */
export class Backend {
  readonly store: Store;
  readonly searchPool: Pool;
  /** For full scans of the catalog, which must not block a search. */
  readonly scanPool: Pool;
  readonly #indexThread: WorkerRpcClient<QueryWorkerMethods>;
  readonly #abortController = new AbortController();
  #cachedStats: { value: ReturnType<typeof readStats>; expiresAt: number } | undefined;
  #cachedOwnerToken: { value: Promise<string | undefined>; expiresAt: number } | undefined;
  /** Set while more feeds are unindexed than one step handles. */
  #indexing: { done: number; total: number } | null = null;

  constructor(store: Store, options: StoreOptions) {
    const storeOptions = { stateDir: options.stateDir, store: options.store };
    this.store = store;
    this.searchPool = createQueryPool(storeOptions, QUERY_TIMEOUT_MS.search);
    this.scanPool = createQueryPool(storeOptions, QUERY_TIMEOUT_MS.scan);
    this.#indexThread = createQueryWorker({ ...storeOptions, waitsForStore: true });
  }

  /** While the store is unavailable, returns the last known token, if any. */
  getOwnerToken(): Promise<string | undefined> {
    const previous = this.#cachedOwnerToken;
    if (previous && performance.now() < previous.expiresAt) return previous.value;
    const cached = { value: getOwnerToken(this.store.db).catch(() => previous?.value), expiresAt: Infinity };
    void cached.value.then(() => {
      cached.expiresAt = performance.now() + OWNER_TOKEN_TTL_MS;
    });
    this.#cachedOwnerToken = cached;
    return cached.value;
  }

  async getStats() {
    const startedAt = performance.now();
    if (!this.#cachedStats || startedAt >= this.#cachedStats.expiresAt) {
      const stats = { value: readStats(this.scanPool), expiresAt: Infinity };
      const setExpiry = () => {
        stats.expiresAt = performance.now() + Math.min((performance.now() - startedAt) * STATS_TTL_FACTOR, 10 * SECOND);
      };
      stats.value.then(setExpiry, setExpiry);
      this.#cachedStats = stats;
    }
    return { ...(await this.#cachedStats.value), indexing: this.#indexing };
  }

  async listCrawls() {
    return (await this.store.execute(listProgress)).map((progress) => {
      const { isFinished: _, isStopped: __, isFailed: ___, ...crawl } = progress;
      return { ...crawl, state: getCrawlState(progress, Date.now()) };
    });
  }

  /** Returns null unless a `run` is running on the store. */
  async getActivity(): Promise<RunActivity | null> {
    const activity = await this.store.execute(readActivity);
    return activity && Date.now() - activity.updatedAt <= PROGRESS_TIMEOUT_MS ? activity : null;
  }

  /** Starts the workers, and indexes the feeds that other processes write until the backend is closed. */
  async start(onCatchUp?: IndexProgressCallback, onNotice?: (text: string) => void): Promise<void> {
    const unindexedCount = await this.searchPool.call(INTERNAL_CLIENT, 'countUnindexedFeeds');
    if (unindexedCount > MAX_STARTUP_INDEX_COUNT) this.#indexing = { done: 0, total: unindexedCount };
    else if (unindexedCount > 0) await this.#indexThread.call('runMaintenanceStep');
    void this.#runIndexLoop(onCatchUp, onNotice);
  }

  async close(): Promise<void> {
    this.#abortController.abort();
    await Promise.all([this.searchPool, this.scanPool, this.#indexThread].map((workers) => workers.close()));
    await this.store.close();
  }

  async #runIndexLoop(onCatchUp?: IndexProgressCallback, onNotice?: (text: string) => void): Promise<void> {
    const { signal } = this.#abortController;
    const outageMonitor = new OutageMonitor('indexing', onNotice);
    while (!signal.aborted) {
      try {
        const step = await this.#indexThread.call('runMaintenanceStep');
        const done = (this.#indexing?.done ?? 0) + step.done;
        const total = done + step.waiting;
        const isBehind = step.waiting > (this.#indexing ? 0 : MAX_STARTUP_INDEX_COUNT);
        if (this.#indexing || isBehind) onCatchUp?.(done, total);
        this.#indexing = isBehind ? { done, total } : null;
        outageMonitor.recordSuccess();
        if (isBehind || step.isEmbedding) continue;
      } catch (error) {
        if (!signal.aborted) outageMonitor.recordFailure(`indexing new feeds failed: ${getErrorMessage(error)}`);
      }
      await sleep(SECOND, signal);
    }
  }
}
