import { LRUCache } from 'lru-cache';
import { computeBackoffMs } from '../../common/retry.js';
import { DAY, HOUR, MINUTE, SECOND } from '../../common/time.js';
import { KeyedTokenBucket } from '../../common/token-bucket.js';
import { getRequestsPerSecond } from '../../url/site.js';
import type { Failure } from '../failure.js';

const BURST_SIZE = 5;
/** For a longer wait, the task is returned to the store. */
const MAX_IN_MEMORY_WAIT_MS = { crawlDelay: MINUTE, backoff: 5 * SECOND };
/** `Retry-After` may defer its own URL for longer, but not the other URLs of the host. */
const MAX_HOST_BACKOFF_MS = DAY;
/** A shorter step back of the wall clock is not compensated, and only delays requests by as much. */
const MIN_CLOCK_SETBACK_MS = MINUTE;
const FAILURES_BEFORE_BACKOFF = 3;
const HOST_BACKOFF = { initialDelayMs: 2 * MINUTE, maxDelayMs: HOUR };
/** `maxSize` rather than `max`, which would preallocate every entry, even for one call of `findFeeds`. */
const CACHE_OPTIONS = { maxSize: 20_000, sizeCalculation: () => 1 };

type HostState = {
  lastRequestAt: number;
  crawlDelayMs: number;
  backoffSince: number;
  backoffUntil: number;
  failureCount: number;
};
/** Receives each backoff that a server requested, which must be persisted. */
type BackoffListener = (host: string, backoffUntil: number) => void;
export type RequestSchedule = { allowedAt: number; canWaitInMemory: boolean };

/** Computes when a site and a host may get their next request. `RequestThrottle` does the waiting. */
export class PolitenessPolicy {
  readonly #speed: number;
  readonly #siteBuckets: KeyedTokenBucket;
  /** Only the hosts that have a crawl delay, a backoff or recent failures. */
  readonly #hosts = new LRUCache<string, HostState>(CACHE_OPTIONS);
  readonly #onBackoff: BackoffListener;
  /** The last wall-clock time seen, and the sum of the clock's steps back. */
  readonly #clock = { lastTime: 0, setbackMs: 0 };

  constructor(speed = 1, onBackoff: BackoffListener = () => {}) {
    this.#speed = speed;
    this.#onBackoff = onBackoff;
    this.#siteBuckets = new KeyedTokenBucket({
      capacity: BURST_SIZE,
      getRefillIntervalMs: (site) => SECOND / (getRequestsPerSecond(site) * speed),
      maxKeyCount: CACHE_OPTIONS.maxSize,
    });
  }

  scheduleRequest(site: string, host: string, now: number, isUserProvided = false): RequestSchedule {
    const setbackMs = this.#getMonotonicTime(now) - now;
    const siteAllowedAt = this.#siteBuckets.getNextTokenTime(site) - setbackMs;
    const state = this.#hosts.get(host);
    if (!state) return { allowedAt: siteAllowedAt, canWaitInMemory: true };
    const crawlDelayEndsAt = state.lastRequestAt + state.crawlDelayMs - setbackMs;
    // A third party on a shared host could renew the backoff indefinitely, so a followed feed waits a day at most.
    const backoffUntil = Math.min(
      state.backoffUntil,
      isUserProvided ? state.backoffSince + MAX_HOST_BACKOFF_MS : Infinity,
    );
    const canWaitInMemory =
      crawlDelayEndsAt - now <= MAX_IN_MEMORY_WAIT_MS.crawlDelay && backoffUntil - now <= MAX_IN_MEMORY_WAIT_MS.backoff;
    return { allowedAt: Math.max(siteAllowedAt, crawlDelayEndsAt, backoffUntil), canWaitInMemory };
  }

  recordRequestStart(site: string, now: number): void {
    this.#siteBuckets.consumeToken(site, this.#getMonotonicTime(now));
  }

  /**
   * Starts the host's crawl delay. A transient `failure` adds a short delay, and repeated ones an exponential backoff.
   */
  recordRequestEnd(
    site: string,
    host: string,
    failure: Failure | undefined,
    now: number,
    { isRobots = false, isUserProvided = false } = {},
  ): void {
    const state = failure?.isTransient ? this.#getHostState(host) : this.#hosts.get(host);
    if (!state) return;
    if (isUserProvided) state.backoffSince = now;
    const isLongDelay = state.crawlDelayMs > MAX_IN_MEMORY_WAIT_MS.crawlDelay;
    // robots.txt does not restart a long delay: it may expire during each one, and then no page would ever be fetched.
    if (!isRobots || (state.crawlDelayMs > 0 && !isLongDelay)) {
      state.lastRequestAt = this.#getMonotonicTime(now);
      if (isLongDelay) this.#onBackoff(host, now + state.crawlDelayMs);
    }
    if (!failure?.isTransient) {
      state.failureCount = 0;
      return;
    }
    state.failureCount += 1;
    const isThrottled = failure.status === 429;
    // A platform's rate limit covers the hosts of all its customers.
    if (isThrottled) this.#siteBuckets.emptyUntil(site, this.#getMonotonicTime(now) + SECOND / this.#speed);
    if (failure.retryAt) {
      this.setBackoff(host, failure.retryAt, now);
      this.#onBackoff(host, state.backoffUntil);
    }
    const excessFailureCount = state.failureCount - FAILURES_BEFORE_BACKOFF;
    if (excessFailureCount >= 0 || (isThrottled && !failure.retryAt)) {
      this.setBackoff(host, now + computeBackoffMs(excessFailureCount + 1, HOST_BACKOFF), now);
    } else this.setBackoff(host, now + (state.failureCount * SECOND) / this.#speed, now);
  }

  setBackoff(host: string, until: number, now = Date.now()): void {
    const state = this.#getHostState(host);
    if (state.backoffUntil < now - HOUR) state.backoffSince = now;
    state.backoffUntil = Math.max(state.backoffUntil, Math.min(until, now + MAX_HOST_BACKOFF_MS));
  }

  setCrawlDelay(host: string, delayMs: number, now: number): void {
    const state = this.#getHostState(host);
    state.crawlDelayMs = Math.min(delayMs, DAY);
    // The request for robots.txt has just ended, and starts the delay unless the delay is long.
    if (delayMs <= MAX_IN_MEMORY_WAIT_MS.crawlDelay) state.lastRequestAt ||= this.#getMonotonicTime(now);
  }

  /** Rate limits and crawl delays use this, so that setting the clock back stalls no site. Backoffs are stored as dates. */
  #getMonotonicTime(now: number): number {
    const clock = this.#clock;
    if (clock.lastTime - now > MIN_CLOCK_SETBACK_MS) clock.setbackMs += clock.lastTime - now;
    clock.lastTime = now;
    return now + clock.setbackMs;
  }

  #getHostState(host: string): HostState {
    let state = this.#hosts.get(host);
    if (!state) {
      state = { lastRequestAt: 0, crawlDelayMs: 0, backoffSince: 0, backoffUntil: 0, failureCount: 0 };
      this.#hosts.set(host, state);
    }
    return state;
  }
}
