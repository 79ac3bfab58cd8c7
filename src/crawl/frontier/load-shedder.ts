import { LRUCache } from 'lru-cache';
import { DAY, SECOND } from '../../common/time.js';
import type { ClassifiedLink } from '../../discovery/classify-link.js';
import { countTasksBySite } from '../../store/queue/tasks.js';
import type { Store } from '../../store/store.js';
import { isLargeSite } from '../../url/site.js';

export const LOAD_SHEDDING_LIMITS = { tasksPerSite: 10_000, newPublishersPerDay: 100 };
const RECOUNT_INTERVAL_MS = 10 * SECOND;

/** Limits the backlog that the firehose can create for one site. */
export class LoadShedder {
  readonly #store: Store;
  readonly #queue: string;
  /** An upper bound, since completed tasks are noticed only at a recount. */
  readonly #taskCountBySite = new LRUCache<string, number>({ max: 10_000 });
  readonly #newPublishersBySite = new LRUCache<string, Set<string>>({ max: 20_000 });
  #day = 0;
  #countedAt = 0;
  #isAtLimit = true;

  constructor(store: Store, queue: string) {
    this.#store = store;
    this.#queue = queue;
  }

  async recount(now: number): Promise<void> {
    if (!this.#isAtLimit || now - this.#countedAt < RECOUNT_INTERVAL_MS) return;
    this.#countedAt = now;
    this.#isAtLimit = false;
    const taskCounts = await this.#store.execute((db) => countTasksBySite(db, this.#queue, 10));
    this.#taskCountBySite.clear();
    for (const [site, count] of taskCounts) this.#taskCountBySite.set(site, count);
  }

  /** Counts a link that needs a task and returns undefined, or returns the reason why it is shed. */
  tryAdmit({ site, publisher }: ClassifiedLink, isNewPublisher: boolean, now: number): string | undefined {
    const taskCount = this.#taskCountBySite.get(site) ?? 0;
    if (taskCount >= LOAD_SHEDDING_LIMITS.tasksPerSite * 0.9) this.#isAtLimit = true;
    if (taskCount >= LOAD_SHEDDING_LIMITS.tasksPerSite)
      return `${LOAD_SHEDDING_LIMITS.tasksPerSite} links are queued for ${site}`;
    if (isNewPublisher && publisher && publisher !== site && !isLargeSite(site)) {
      if (this.#day !== Math.floor(now / DAY)) this.#newPublishersBySite.clear();
      this.#day = Math.floor(now / DAY);
      const publishers = this.#newPublishersBySite.get(site) ?? new Set();
      const isFull = publishers.size >= LOAD_SHEDDING_LIMITS.newPublishersPerDay && !publishers.has(publisher);
      if (isFull) return `${LOAD_SHEDDING_LIMITS.newPublishersPerDay} new publishers today on ${site}`;
      this.#newPublishersBySite.set(site, publishers.add(publisher));
    }
    this.#taskCountBySite.set(site, taskCount + 1);
    return undefined;
  }
}
