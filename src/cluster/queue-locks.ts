import { requestQueue } from '../follow/queue-handover.js';
import { FOLLOW_QUEUE } from '../follow/tasks.js';
import type { Lock, Store } from '../store/store.js';

/**
 * The workers' shared locks on queues. A standalone `refresh` or `process` locks its queue exclusively, so it cannot
 * start while workers run, and workers skip a queue that it locked first.
 */
export class SharedQueueLocks {
  readonly #store: Store;
  readonly #onNotice: ((text: string) => void) | undefined;
  readonly #locks: Map<string, Lock>;
  #changeController = new AbortController();
  #lockedQueues: readonly string[];

  constructor(store: Store, queues: readonly string[], onNotice?: (text: string) => void) {
    this.#store = store;
    this.#onNotice = onNotice;
    this.#locks = new Map(queues.map((queue) => [queue, store.lock(queue, { isShared: true })]));
    this.#lockedQueues = queues;
  }

  /** The locked queues, and a signal that aborts when they change. */
  get current(): { queues: readonly string[]; changeSignal: AbortSignal } {
    return { queues: this.#lockedQueues, changeSignal: this.#changeController.signal };
  }

  async renew(): Promise<void> {
    for (const [queue, lock] of this.#locks) {
      const isAcquired = await lock.tryAcquire();
      if (!isAcquired && queue === FOLLOW_QUEUE) await requestQueue(this.#store);
      if (this.#lockedQueues.includes(queue) === isAcquired) continue;
      this.#onNotice?.(`the ${queue} queue is ${isAcquired ? 'available again' : 'locked by a standalone process'}`);
      this.#lockedQueues = isAcquired
        ? [...this.#lockedQueues, queue]
        : this.#lockedQueues.filter((other) => other !== queue);
      const changeController = this.#changeController;
      this.#changeController = new AbortController();
      changeController.abort();
    }
  }

  async release(): Promise<void> {
    for (const lock of this.#locks.values()) await lock.release();
  }
}
