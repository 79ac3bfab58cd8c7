// Records which accounts linked to a publisher on which day, too coarsely to identify one: accounts hash into 1,024
// buckets. The account count is estimated from the non-empty buckets (linear counting, Whang et al. 1990).

export const ACCOUNT_BUCKET_COUNT = 1024;

/** One link. `day` is an epoch day. A link from a list has no `day`, and its URL is hashed in place of the account. */
export type LinkEvent = { accountBucket: number; day?: number; isAdult?: boolean };

const WEEK_COUNT = 4;
/** Each bucket has one bit for each of the last 28 days, today's the lowest, and above them one for undated links. */
const DAY_COUNT = 7 * WEEK_COUNT;
const UNDATED_BIT = 1 << DAY_COUNT;
const WEEK_MASK = 0x7f;
/** Added to the baseline, so that the first few accounts of an unknown site do not rank it first. */
const SMOOTHING = 3;

function estimateAccountCount(bucketCount: number): number {
  return Math.round(
    -ACCOUNT_BUCKET_COUNT * Math.log1p(-Math.min(bucketCount, ACCOUNT_BUCKET_COUNT - 0.5) / ACCOUNT_BUCKET_COUNT),
  );
}

export class AccountSketch {
  readonly #bitsByBucket = new Map<number, number>();
  readonly #day: number;

  /** Parses `stored` and shifts it to `today`. A `today` before the stored day is ignored. */
  constructor(stored: string | null, today: number) {
    const [day = today, ...entries]: number[] = stored ? JSON.parse(stored) : [];
    this.#day = Math.max(day, today);
    const age = Math.min(this.#day - day, DAY_COUNT);
    for (const entry of entries) {
      const bits = Math.floor(entry / ACCOUNT_BUCKET_COUNT);
      const aged = (bits & UNDATED_BIT) | ((bits << age) & (UNDATED_BIT - 1));
      if (aged) this.#bitsByBucket.set(entry % ACCOUNT_BUCKET_COUNT, aged);
    }
  }

  /** Returns whether the event is new. */
  add({ accountBucket, day = -Infinity }: LinkEvent): boolean {
    const bit = 1 << Math.min(Math.max(this.#day - day, 0), DAY_COUNT);
    const bits = this.#bitsByBucket.get(accountBucket) ?? 0;
    this.#bitsByBucket.set(accountBucket, bits | bit);
    return (bits & bit) === 0;
  }

  /** Returns the sum of the daily account counts and the undated links. */
  countLinks(): number {
    const bucketCountsByBit: number[] = [];
    for (const bits of this.#bitsByBucket.values()) {
      for (let rest = bits; rest; rest &= rest - 1) {
        const bit = Math.clz32(rest & -rest);
        bucketCountsByBit[bit] = (bucketCountsByBit[bit] ?? 0) + 1;
      }
    }
    return bucketCountsByBit.reduce((links, bucketCount) => links + estimateAccountCount(bucketCount), 0);
  }

  /** Returns the account count of the last seven days, and its ratio to the mean of the three previous weeks. */
  trend(): { accounts: number; trend: number } {
    const [accounts = 0, ...previousWeeks] = Array.from({ length: WEEK_COUNT }, (_, week) => {
      let bucketCount = 0;
      for (const bits of this.#bitsByBucket.values()) if (bits & (WEEK_MASK << (7 * week))) bucketCount += 1;
      return estimateAccountCount(bucketCount);
    });
    // A week without links is more likely one in which no crawl ran.
    const activeWeeks = previousWeeks.filter(Boolean);
    const baseline = activeWeeks.reduce((sum, count) => sum + count, 0) / (activeWeeks.length || 1);
    return { accounts, trend: accounts / (baseline + SMOOTHING) };
  }

  toString(): string {
    return JSON.stringify([
      this.#day,
      ...Array.from(this.#bitsByBucket, ([accountBucket, bits]) => bits * ACCOUNT_BUCKET_COUNT + accountBucket),
    ]);
  }
}
