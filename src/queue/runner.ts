import { FountainError } from '../common/errors.js';
import { repeatUntilAborted, SECOND } from '../common/time.js';
import { combineSignals } from '../common/timeout.js';
import type { FetcherOptions } from '../http/fetcher.js';
import type { Sink } from '../sinks/sink.js';
import { readProbeUrls, saveProbeUrls } from '../store/queue/probe-urls.js';
import type { Lock, Store } from '../store/store.js';
import { BlockList } from '../url/block-list.js';
import { BackpressureLimit } from './backpressure.js';
import { createBlockListLoader } from './block-list-cache.js';
import { CrashIsolatingFetcher } from './crash-isolation/fetcher.js';
import { OutboxRelay, type OutboxRelayOptions } from './outbox-relay.js';
import { type AbortableTask, type Relay, runTaskGroup, runWithRelays } from './task-group.js';
import { TaskSlots } from './task-slots.js';
import { QueueWorker, type QueueWorkerOptions } from './worker.js';

export type RunOptions = FetcherOptions & { signal?: AbortSignal };
/** Registers the tasks of a run, and returns the function that builds the result after the run has ended. */
export type RunSetup<Result> = (runner: Runner) => Promise<() => Result | Promise<Result>>;

const LOCK_CHECK_INTERVAL_MS = 200;
const BLOCK_LIST_RELOAD_INTERVAL_MS = 2 * SECOND;

/**
 * One run: its locks, its workers on a shared fetcher, their outbox relays, and maintenance tasks. It ends when its
 * workers and foreground tasks are done or `signal` aborts. An error in any of them stops all and is rethrown.
 */
export class Runner {
  readonly store: Store;
  readonly fetcher: CrashIsolatingFetcher;
  /** Aborts when the caller stops the run or a maintenance task fails. */
  readonly signal: AbortSignal;
  readonly #options: RunOptions;
  readonly #slots: TaskSlots;
  readonly #stopController = new AbortController();
  readonly #closeController = new AbortController();
  readonly #foregroundTasks: AbortableTask[] = [];
  readonly #maintenanceTasks: AbortableTask[] = [];
  readonly #relays: Relay[] = [];
  readonly #closeCallbacks: (() => unknown)[] = [];
  readonly #failureCallbacks: (() => unknown)[] = [];
  readonly #locks: { lock: Lock; renewal: Promise<void> }[] = [];
  #blockList = new BlockList();
  #firstError: { error: unknown } | undefined;

  /** Calls `setUp`, executes the run, and releases its resources. */
  static async run<Result>(store: Store, options: RunOptions, setUp: RunSetup<Result>): Promise<Result> {
    const runner = new Runner(store, options);
    try {
      await runner.#initializeFetcher();
      const getResult = await setUp(runner);
      await runner.#run();
      return await getResult();
    } catch (error) {
      await Promise.allSettled(runner.#failureCallbacks.map(async (callback) => callback()));
      throw error;
    } finally {
      await runner.#close();
    }
  }

  private constructor(store: Store, options: RunOptions) {
    this.store = store;
    const backpressure = new BackpressureLimit();
    this.fetcher = new CrashIsolatingFetcher(store, options, {
      getBlockList: () => this.#blockList,
      backpressure,
      loadProbeUrls: () => store.execute(readProbeUrls),
    });
    this.signal = combineSignals(this.#stopController.signal, options.signal);
    this.#options = options;
    this.#slots = new TaskSlots(this.fetcher, backpressure);
  }

  /** Holds `lock` until the run is closed, and reacquires it if Postgres drops the connection. */
  async holdLock(lock: Lock, conflictMessage: string): Promise<void> {
    const acquire = async () => {
      if (!(await lock.tryAcquire())) throw new FountainError(conflictMessage);
    };
    await acquire();
    this.#locks.push({
      lock,
      renewal: repeatUntilAborted(LOCK_CHECK_INTERVAL_MS, this.#closeController.signal, acquire).catch(this.#fail),
    });
  }

  /** Adds a worker for a queue. Call the worker's `drain` to make it return once no task is ready. */
  addWorker<Payload, Result>(
    options: Omit<QueueWorkerOptions<Payload, Result>, 'store' | 'fetcher' | 'slots'>,
  ): QueueWorker<Payload, Result> {
    const { store, fetcher } = this;
    const sharedOptions = { store, fetcher, slots: this.#slots, beforeCommit: () => fetcher.markCommit() };
    const worker = new QueueWorker({ ...sharedOptions, onNotice: this.#options.onNotice, ...options });
    this.addForegroundTask((signal) => worker.run(signal));
    return worker;
  }

  /** Adds a task that the run waits for, such as a producer of queue tasks. */
  addForegroundTask(task: AbortableTask): void {
    this.#foregroundTasks.push(task);
  }

  /** Relays the outbox of `sink`, and closes the sink at the end. */
  addSink<Record>(sink: Sink<Record>, options?: Partial<OutboxRelayOptions<Record>>): OutboxRelay<Record> {
    this.onClose(() => sink.close());
    const relay = new OutboxRelay({ store: this.store, sink, onNotice: this.#options.onNotice, ...options });
    this.addRelay(relay);
    return relay;
  }

  /** For a relay whose sink the caller closes. */
  addRelay(relay: Relay): void {
    this.#relays.push(relay);
  }

  /** Adds a task that the run does not wait for: its signal aborts when the workers and relays have ended. */
  addMaintenanceTask(task: AbortableTask): void {
    this.#maintenanceTasks.push(task);
  }

  /** Runs `callback` at the start and then every `intervalMs`, for example to report progress. */
  addPeriodicTask(intervalMs: number, callback: () => unknown): void {
    this.addMaintenanceTask((signal) => repeatUntilAborted(intervalMs, signal, callback));
  }

  /** Callbacks run in reverse order of registration, while the locks are still held. */
  onClose(close: () => unknown): void {
    this.#closeCallbacks.unshift(close);
  }

  /** Runs `callback` if the run ends with an error. An error of the callback itself is ignored. */
  onFailure(callback: () => unknown): void {
    this.#failureCallbacks.push(callback);
  }

  readonly #fail = (error: unknown): void => {
    this.#firstError ??= { error };
    this.#stopController.abort();
  };

  /** Loads the block list and the crash markers of earlier runs from the store. */
  async #initializeFetcher(): Promise<void> {
    const { store, fetcher } = this;
    const readList = createBlockListLoader();
    const loadBlocks = async () => {
      this.#blockList = await store.execute(readList);
    };
    await loadBlocks();
    this.addPeriodicTask(BLOCK_LIST_RELOAD_INTERVAL_MS, loadBlocks);
    this.onClose(() => fetcher.stopCrashTracking());
    await fetcher.startCrashTracking();
  }

  async #run(): Promise<void> {
    const maintenanceController = new AbortController();
    const maintenance = this.#maintenanceTasks.map((task) => task(maintenanceController.signal).catch(this.#fail));
    await runWithRelays(this.#relays, this.signal, (signal) => runTaskGroup(signal, this.#foregroundTasks)).catch(
      this.#fail,
    );
    maintenanceController.abort();
    await Promise.all(maintenance);
    if (this.#firstError) throw this.#firstError.error;
    await this.fetcher.resetCrashCounts();
    const { probeUrls } = this.fetcher.connectivity;
    if (probeUrls.length > 0) await this.store.transaction((tx) => saveProbeUrls(tx, probeUrls));
  }

  async #close(): Promise<void> {
    this.fetcher.close();
    try {
      for (const close of this.#closeCallbacks) await close();
    } finally {
      this.#closeController.abort();
      await Promise.all(this.#locks.map(({ lock, renewal }) => renewal.then(lock.release)));
    }
  }
}
