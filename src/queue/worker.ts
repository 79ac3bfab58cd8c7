import { FountainError } from '../common/errors.js';
import { SECOND, sleep } from '../common/time.js';
import type { Fetcher } from '../http/fetcher.js';
import { readHostBackoffs } from '../store/queue/host-backoffs.js';
import {
  listReadySiteTasks,
  listReadyTasksAfter,
  type QueuePosition,
  readTasks,
  releaseTasks,
  releaseTasksDueAt,
  type Task,
  type TaskIndexEntry,
} from '../store/queue/tasks.js';
import type { Store } from '../store/store.js';
import { SiteQueues } from './site-queues.js';
import type { TaskHandler } from './task-handler.js';
import { type CompletedTask, TaskResultWriter } from './task-result-writer.js';
import type { TaskSlots } from './task-slots.js';
import { WakeSignal } from './wake-signal.js';

export type QueueWorkerOptions<Payload, Result> = {
  store: Store;
  /** The worker closes it on `stop`, which aborts its requests. */
  fetcher: Fetcher;
  /** Shared with the fetcher's other workers, if it has any. */
  slots: TaskSlots;
  /** The caller must hold a lock or a cluster assignment for it: tasks are not leased. */
  queue: string;
  handler: TaskHandler<Payload, Result>;
  /** All by default. */
  shards?: readonly number[];
  /** Tasks that become due after this time are left for another run. */
  dueBy?: number;
  /** The delay before the first task. */
  delayMs?: number;
  beforeCommit?(): void;
  onNotice?: (text: string) => void;
};

const PAGE_SIZE = 256;
const COMMIT_THRESHOLDS = { intervalMs: 500, resultCount: 1000 };
/** The interval between scans of the queue. It is shorter after this process has added tasks. */
const RESCAN_INTERVAL_MS = { afterAdding: 200, otherwise: SECOND };
/** The limit on the total size of large payloads in memory. It may be exceeded by one payload. */
const MAX_LOADED_BYTES = 16 * 2 ** 20;
const START_POSITION: QueuePosition = { shard: -1, site: '' };

/** Processes a stored queue: loads its tasks site by site, runs them, and commits their results in batches. */
export class QueueWorker<Payload, Result> {
  readonly #options: QueueWorkerOptions<Payload, Result>;
  readonly #siteQueues: SiteQueues<Payload>;
  readonly #wakeSignal = new WakeSignal();
  readonly #slots: TaskSlots;
  /** The ids of loaded tasks whose results are not yet committed. */
  readonly #claimedIds = new Set<number>();
  /** The due times of the stored tasks that a network outage has deferred. */
  readonly #outageDueTimes = new Set<number>();
  #loadedBytes = 0;
  #hasSkippedLargeTasks = false;
  readonly #resultWriter: TaskResultWriter<Payload, Result>;
  readonly #completedTasks: CompletedTask<Payload, Result>[] = [];
  #runningCount = 0;
  /** The position of the current scan of the queue; undefined between scans. */
  #position: QueuePosition | undefined;
  #mayHaveNewTasks = true;
  #scannedAt = 0;
  #releasedAt = 0;
  #committedAt = Date.now();
  #isDraining = false;
  #isStopped = false;
  #fatalError: unknown;

  constructor(options: QueueWorkerOptions<Payload, Result>) {
    this.#options = options;
    const { fetcher } = options;
    this.#siteQueues = new SiteQueues((site) => fetcher.closeIdleConnections(site));
    this.#resultWriter = new TaskResultWriter(options);
    this.#slots = options.slots;
    this.#slots.registerWorker(() => this.#startTasks());
  }

  get isStopped(): boolean {
    return this.#isStopped;
  }

  /** Signals that this process has added tasks. Those of other processes are detected within a second. */
  notify(): void {
    this.#mayHaveNewTasks = true;
    this.#wakeSignal.notify();
  }

  /** Makes `run` return once no task is ready. Tasks that are due later stay in the store. */
  drain(): void {
    this.#isDraining = true;
    this.notify();
  }

  /** Makes `run` return as soon as the completed tasks are committed. */
  readonly stop = (): void => {
    this.#isStopped = true;
    this.#options.fetcher.close();
    this.#wakeSignal.notify();
  };

  async run(signal?: AbortSignal): Promise<void> {
    const { store, fetcher, delayMs } = this.#options;
    signal?.addEventListener('abort', this.stop);
    if (signal?.aborted) this.stop();
    try {
      if (delayMs) await sleep(delayMs, signal);
      for (const { host, until } of await store.execute((db) => readHostBackoffs(db, Date.now())))
        fetcher.politeness.setBackoff(host, until);
      // Loading and committing alternate, so a task is never reloaded between its commit and its release.
      while (!this.#isStopped || this.#runningCount > 0 || this.#completedTasks.length > 0) {
        await this.#commitIfDue();
        if (!this.#isStopped) await this.#loadTasks();
        this.#startTasks();
        if (this.#isDraining && this.#claimedIds.size === 0 && !this.#hasMoreToLoad()) break;
        if (this.#shouldLoad()) this.#wakeSignal.notify();
        if (!this.#isStopped || this.#runningCount > 0) {
          await this.#wakeSignal.wait(
            this.#mayHaveNewTasks ? RESCAN_INTERVAL_MS.afterAdding : COMMIT_THRESHOLDS.intervalMs,
          );
        }
      }
      if (this.#fatalError) throw this.#fatalError;
    } catch (error) {
      this.stop();
      this.#slots.backpressure.markCommitted(this.#wakeSignal.notify, Infinity);
      // The caller is about to close the store that the tasks use.
      while (this.#runningCount > 0) await this.#wakeSignal.wait(COMMIT_THRESHOLDS.intervalMs);
      throw error;
    } finally {
      this.#slots.backpressure.markCommitted(this.#wakeSignal.notify, Infinity);
      signal?.removeEventListener('abort', this.stop);
    }
  }

  async #commitIfDue(): Promise<void> {
    const { backpressure, unsavedBackoffs } = this.#slots;
    const [count, readBytes] = [this.#completedTasks.length, backpressure.totalBytes];
    if (count > 0) {
      const isUrgent = this.#runningCount === 0 || count >= COMMIT_THRESHOLDS.resultCount || backpressure.isFull;
      if (!isUrgent && Date.now() - this.#committedAt < COMMIT_THRESHOLDS.intervalMs) return;
      const batch = this.#completedTasks.splice(0);
      this.#options.beforeCommit?.();
      const hasReadyTasks = await this.#resultWriter.commit(batch, unsavedBackoffs.splice(0));
      this.#committedAt = Date.now();
      for (const { task, next } of batch) {
        if (next?.due && this.#options.fetcher.connectivity.isOutageRetryTime(next.due))
          this.#outageDueTimes.add(next.due);
        this.#claimedIds.delete(task.id);
        this.#loadedBytes -= task.largeBytes;
      }
      this.#mayHaveNewTasks ||= hasReadyTasks || this.#hasSkippedLargeTasks;
      this.#hasSkippedLargeTasks = false;
    }
    backpressure.markCommitted(this.#wakeSignal.notify, readBytes);
  }

  #hasMoreToLoad(): boolean {
    return this.#mayHaveNewTasks || this.#position !== undefined || this.#siteQueues.size > 0;
  }

  #hasCapacity(): boolean {
    return this.#siteQueues.readyCount < PAGE_SIZE / 2 && this.#siteQueues.size < this.#slots.maxTaskCount + PAGE_SIZE;
  }

  #shouldLoadPage(): boolean {
    if (!this.#hasCapacity()) return false;
    if (this.#position || (this.#mayHaveNewTasks && this.#runningCount === 0)) return true;
    return (
      Date.now() - this.#scannedAt >=
      (this.#mayHaveNewTasks ? RESCAN_INTERVAL_MS.afterAdding : RESCAN_INTERVAL_MS.otherwise)
    );
  }

  #shouldLoad(): boolean {
    return !this.#isStopped && (this.#siteQueues.needsRefill || this.#shouldLoadPage());
  }

  async #loadTasks(): Promise<void> {
    await this.#refillSiteQueues();
    await this.#releaseDueTasks();
    await this.#releaseTasksAfterOutage();
    if (this.#shouldLoadPage()) await this.#loadPage();
  }

  async #refillSiteQueues(): Promise<void> {
    const { store, queue } = this.#options;
    for (const { site, refillAfterId = 0 } of this.#siteQueues.takeQueuesToRefill()) {
      const limit = Math.max(this.#siteQueues.getCapacity(site), 1);
      const entries = await store.execute((db) => listReadySiteTasks(db, queue, site, refillAfterId, limit));
      const refillAfterIds = await this.#claimTasks(entries);
      this.#siteQueues.setRefillAfterId(site, refillAfterIds.get(site) ?? entries[limit - 1]?.id);
    }
  }

  async #releaseDueTasks(): Promise<void> {
    const { store, queue, shards, dueBy = Infinity } = this.#options;
    const now = Date.now();
    if (now - this.#releasedAt < RESCAN_INTERVAL_MS.otherwise) return;
    this.#releasedAt = now;
    if (await store.execute((db) => releaseTasks(db, queue, Math.min(now, dueBy), shards)))
      this.#mayHaveNewTasks = true;
  }

  /** A finite run does not wait for retries, so it would otherwise end without these tasks. */
  async #releaseTasksAfterOutage(): Promise<void> {
    const { store, queue, fetcher } = this.#options;
    if (this.#outageDueTimes.size === 0 || fetcher.connectivity.isPossiblyOffline) return;
    await store.execute((db) => releaseTasksDueAt(db, queue, [...this.#outageDueTimes]));
    this.#outageDueTimes.clear();
    this.#mayHaveNewTasks = true;
  }

  async #loadPage(): Promise<void> {
    const { store, queue, shards } = this.#options;
    if (!this.#position) this.#mayHaveNewTasks = false;
    const position = this.#position ?? START_POSITION;
    const entries = await store.execute((db) => listReadyTasksAfter(db, queue, position, PAGE_SIZE, shards));
    const refillAfterIds = await this.#claimTasks(entries);
    const last = entries[PAGE_SIZE - 1];
    if (last && !refillAfterIds.has(last.site)) refillAfterIds.set(last.site, last.id);
    for (const [site, id] of refillAfterIds) this.#siteQueues.setRefillAfterId(site, id);
    this.#position = last;
    this.#scannedAt = Date.now();
  }

  /**
   * Loads the unclaimed `entries` into their site queues. Returns, for each full queue, the id after which to refill
   * it.
   */
  async #claimTasks(entries: readonly TaskIndexEntry[]): Promise<Map<string, number>> {
    const { store, handler } = this.#options;
    const capacities = new Map<string, number>();
    const refillAfterIds = new Map<string, number>();
    const ids: number[] = [];
    for (const { id, site } of entries) {
      if (this.#claimedIds.has(id)) continue;
      const capacity = capacities.get(site) ?? this.#siteQueues.getCapacity(site);
      capacities.set(site, capacity - 1);
      if (capacity > 0) ids.push(id);
      else if (!refillAfterIds.has(site)) refillAfterIds.set(site, id - 1);
    }
    if (ids.length === 0) return refillAfterIds;
    const tasks = await store.execute((db) => readTasks<Payload>(db, ids, MAX_LOADED_BYTES - this.#loadedBytes));
    this.#hasSkippedLargeTasks ||= tasks.length < ids.length;
    await handler.prepare?.(tasks);
    for (const task of tasks) {
      this.#claimedIds.add(task.id);
      this.#loadedBytes += task.largeBytes;
      this.#siteQueues.add(task);
    }
    return refillAfterIds;
  }

  #startTasks(): void {
    while (!this.#isStopped && this.#siteQueues.readyCount > 0 && this.#slots.hasFreeSlot()) {
      const task = this.#siteQueues.startNextTask();
      if (task) void this.#runTask(task);
    }
    if (this.#shouldLoad()) this.#wakeSignal.notify();
  }

  async #runTask(task: Task<Payload>): Promise<void> {
    this.#runningCount += 1;
    this.#slots.runningCount += 1;
    try {
      const { next, result } = await this.#options.handler.run(task);
      this.#completedTasks.push({ task, next, result });
    } catch (error) {
      this.#completedTasks.push(this.#handleTaskError(task, error));
    }
    this.#runningCount -= 1;
    this.#slots.runningCount -= 1;
    this.#siteQueues.finishTask(task);
    this.#slots.notifyWorkers();
    if (this.#runningCount === 0 || this.#completedTasks.length >= COMMIT_THRESHOLDS.resultCount)
      this.#wakeSignal.notify();
  }

  /** A configuration or store error ends the run. A bug that one site triggers only defers its task. */
  #handleTaskError(task: Task<Payload>, error: unknown): CompletedTask<Payload, Result> {
    const isFatal = error instanceof FountainError && !this.#options.store.engine.isDataError(error.cause);
    if (!isFatal) return this.#resultWriter.handleError(task, error);
    this.#fatalError ??= error;
    this.stop();
    return { task, next: task };
  }
}
