import { LRUCache } from 'lru-cache';

export type TokenBucketOptions = {
  /** The number of tokens in a full bucket. */
  capacity: number;
  /** Returns the time in which the bucket of `key` gains one token. */
  getRefillIntervalMs: (key: string) => number;
  /** Beyond this count, the least recently used bucket is reset to full. */
  maxKeyCount: number;
};

/** One token bucket per key. Each is stored as the time at which it is full again, so no timer is needed. */
export class KeyedTokenBucket {
  readonly #options: TokenBucketOptions;
  readonly #fullAt: LRUCache<string, number>;

  constructor(options: TokenBucketOptions) {
    this.#options = options;
    // `maxSize` rather than `max`, which would preallocate every entry.
    this.#fullAt = new LRUCache({ maxSize: options.maxKeyCount, sizeCalculation: () => 1 });
  }

  /** Returns the earliest time at which `key` has a token. It may be in the past. */
  getNextTokenTime(key: string): number {
    const { capacity, getRefillIntervalMs } = this.#options;
    return (this.#fullAt.get(key) ?? 0) - (capacity - 1) * getRefillIntervalMs(key);
  }

  consumeToken(key: string, now: number, tokenCount = 1): void {
    const refillMs = tokenCount * this.#options.getRefillIntervalMs(key);
    this.#fullAt.set(key, Math.max(this.#fullAt.get(key) ?? 0, now) + refillMs);
  }

  /** Empties the bucket of `key`, which starts to refill at `refillAt`. */
  emptyUntil(key: string, refillAt: number): void {
    const { capacity, getRefillIntervalMs } = this.#options;
    this.#fullAt.set(key, refillAt + capacity * getRefillIntervalMs(key));
  }
}
