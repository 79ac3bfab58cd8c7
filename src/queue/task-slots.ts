import type { Fetcher } from '../http/fetcher.js';
import type { HostBackoff } from '../store/queue/host-backoffs.js';
import type { BackpressureLimit } from './backpressure.js';

/** Tasks that wait in the throttle hold no slot, but they do hold memory and a socket. */
const TASK_LIMIT = { perSlot: 4, min: 1536 };

/** The concurrency limit of the tasks on one fetcher, shared by all its workers. */
export class TaskSlots {
  readonly #fetcher: Fetcher;
  readonly #startCallbacks: (() => void)[] = [];
  #roundRobinOffset = 0;
  readonly maxTaskCount: number;
  readonly backpressure: BackpressureLimit;
  runningCount = 0;
  /** Backoffs that hosts have requested. The next commit stores them. */
  readonly unsavedBackoffs: HostBackoff[] = [];

  constructor(fetcher: Fetcher, backpressure: BackpressureLimit) {
    this.#fetcher = fetcher;
    this.maxTaskCount = Math.max(fetcher.concurrency * TASK_LIMIT.perSlot, TASK_LIMIT.min);
    this.backpressure = backpressure;
    fetcher.on('idle', () => queueMicrotask(this.notifyWorkers));
    fetcher.on('pause', (host, until) => this.unsavedBackoffs.push({ host, until }));
  }

  /** `startTasks` is called whenever a slot may have become free. */
  registerWorker(startTasks: () => void): void {
    this.#startCallbacks.push(startTasks);
  }

  /** Workers are notified round-robin, so that a long backlog starves no other queue. */
  readonly notifyWorkers = (): void => {
    const count = this.#startCallbacks.length;
    this.#roundRobinOffset += 1;
    for (let index = 0; index < count; index += 1) this.#startCallbacks[(this.#roundRobinOffset + index) % count]?.();
  };

  hasFreeSlot(): boolean {
    const { concurrency, throttle, connectivity } = this.#fetcher;
    return (
      this.runningCount - throttle.idleCount < concurrency &&
      this.runningCount < this.maxTaskCount &&
      connectivity.tryAdmitTask(Date.now())
    );
  }
}
