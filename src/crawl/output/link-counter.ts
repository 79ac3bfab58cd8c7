import { SECOND } from '../../common/time.js';
import type { RawLink } from '../../sources/link.js';
import { computeAccountBucket } from '../../sources/link.js';
import type { LinkEvent } from '../../store/crawl/account-sketch.js';
import { ACCOUNT_BUCKET_COUNT } from '../../store/crawl/account-sketch.js';
import { addLinkCounts, toEpochDay } from '../../store/crawl/publishers.js';
import type { Db } from '../../store/store.js';

/** Counts are buffered up to this age or size, since popular publishers recur in every batch. */
const BUFFER_LIMITS = { maxAgeMs: 2 * SECOND, publishers: 50_000 };

/** Writes link counts. It may be called again if its transaction fails. */
export type LinkCountWriter = (tx: Db) => Promise<void>;

/** Counts links per publisher: once a day for each account, and once for each URL from a list. */
export class LinkCounter {
  #counts = new Map<string, Map<number, LinkEvent>>();
  #drainedAt = 0;

  get isEmpty(): boolean {
    return this.#counts.size === 0;
  }

  isFlushDue(now: number): boolean {
    return this.#counts.size >= BUFFER_LIMITS.publishers || now - this.#drainedAt >= BUFFER_LIMITS.maxAgeMs;
  }

  countLink(publisher: string, link: RawLink, now = Date.now()): void {
    const shares = this.#counts.get(publisher) ?? new Map<number, LinkEvent>();
    this.#counts.set(publisher, shares);
    const accountBucket = (link.accountBucket ?? computeAccountBucket(link.url)) % ACCOUNT_BUCKET_COUNT;
    const day = link.accountBucket === undefined ? undefined : toEpochDay(link.postedAt ?? now);
    const key = (day ?? 0) * ACCOUNT_BUCKET_COUNT + accountBucket;
    if (link.isAdult || !shares.has(key)) shares.set(key, { accountBucket, day, isAdult: link.isAdult });
  }

  /** Empties the buffer, and returns a function that writes its counts. */
  drain(now: number): LinkCountWriter {
    const counts = new Map(Array.from(this.#counts, ([publisher, shares]) => [publisher, [...shares.values()]]));
    this.#counts = new Map();
    this.#drainedAt = now;
    return (tx) => addLinkCounts(tx, counts, now);
  }
}
