import type { Task } from '../store/queue/tasks.js';
import { getRequestsPerSecond } from '../url/site.js';

/** The number of tasks per site that are loaded into memory. The rest stay in the store. */
const MAX_TASKS_PER_SITE = 64;

type SiteQueue<Payload> = {
  site: string;
  pendingTasks: Task<Payload>[];
  runningKeys: Set<string>;
  /** Just enough concurrent tasks to reach the site's rate limit. */
  maxConcurrency: number;
  /** Set while the store has more tasks for this site, whose ids are greater than this. */
  refillAfterId?: number;
};

/** The loaded tasks, in one queue per site. Sites are served round-robin, so a large backlog delays no other site. */
export class SiteQueues<Payload> {
  readonly #queues = new Map<string, SiteQueue<Payload>>();
  /** Queues that may be able to start a task, longest waiting first. */
  readonly #readyQueues = new Set<SiteQueue<Payload>>();
  /** Queues that are nearly empty while the store has more tasks for them. */
  readonly #queuesToRefill = new Set<SiteQueue<Payload>>();
  readonly #onSiteDone: (site: string) => void;

  constructor(onSiteDone: (site: string) => void) {
    this.#onSiteDone = onSiteDone;
  }

  get size(): number {
    return this.#queues.size;
  }

  get readyCount(): number {
    return this.#readyQueues.size;
  }

  get needsRefill(): boolean {
    return this.#queuesToRefill.size > 0;
  }

  getCapacity(site: string): number {
    return MAX_TASKS_PER_SITE - (this.#queues.get(site)?.pendingTasks.length ?? 0);
  }

  add(task: Task<Payload>): void {
    const queue = this.#getQueue(task.site);
    queue.pendingTasks.push(task);
    this.#readyQueues.add(queue);
  }

  /** Records that the store has more tasks for `site` after `id`, or none if `id` is undefined. */
  setRefillAfterId(site: string, id: number | undefined): void {
    const queue = this.#getQueue(site);
    queue.refillAfterId = id;
    this.#updateQueue(queue);
  }

  takeQueuesToRefill(): { site: string; refillAfterId?: number }[] {
    const queues = [...this.#queuesToRefill];
    this.#queuesToRefill.clear();
    return queues;
  }

  startNextTask(): Task<Payload> | undefined {
    for (const queue of this.#readyQueues) {
      this.#readyQueues.delete(queue);
      if (queue.runningKeys.size >= queue.maxConcurrency) continue;
      const index = queue.pendingTasks.findIndex(({ concurrencyKey }) => !queue.runningKeys.has(concurrencyKey));
      const [task] = index < 0 ? [] : queue.pendingTasks.splice(index, 1);
      if (!task) continue;
      queue.runningKeys.add(task.concurrencyKey);
      if (queue.pendingTasks.length > 0) this.#readyQueues.add(queue);
      this.#updateQueue(queue);
      return task;
    }
    return undefined;
  }

  finishTask(task: Task<Payload>): void {
    const queue = this.#getQueue(task.site);
    queue.runningKeys.delete(task.concurrencyKey);
    if (queue.pendingTasks.length > 0) this.#readyQueues.add(queue);
    this.#updateQueue(queue);
  }

  #updateQueue(queue: SiteQueue<Payload>): void {
    const hasMore = queue.refillAfterId !== undefined;
    if (hasMore && queue.pendingTasks.length < MAX_TASKS_PER_SITE / 4) this.#queuesToRefill.add(queue);
    else this.#queuesToRefill.delete(queue);
    if (hasMore || queue.pendingTasks.length > 0 || queue.runningKeys.size > 0) return;
    this.#queues.delete(queue.site);
    this.#onSiteDone(queue.site);
  }

  #getQueue(site: string): SiteQueue<Payload> {
    let queue = this.#queues.get(site);
    if (!queue) {
      queue = { site, pendingTasks: [], runningKeys: new Set(), maxConcurrency: 3 * getRequestsPerSecond(site) };
      this.#queues.set(site, queue);
    }
    return queue;
  }
}
