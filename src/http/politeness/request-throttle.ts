import { setMaxListeners } from 'node:events';
import { sleep } from '../../common/time.js';
import { createDeferred, type Deferred, STOPPED } from '../fetch-result.js';
import type { PolitenessPolicy } from './policy.js';

/** One counting semaphore per key. A key without holders uses no memory. */
class KeyedSemaphore {
  readonly #limit: number;
  readonly #entries = new Map<string, { count: number; waiters: (() => void)[] }>();

  constructor(limit: number) {
    this.#limit = limit;
  }

  /** Returns a promise only if the caller must wait, so that it can count itself as idle. */
  acquire(key: string): Promise<void> | undefined {
    const entry = this.#entries.get(key);
    if (!entry) this.#entries.set(key, { count: 1, waiters: [] });
    else if (entry.count < this.#limit) entry.count += 1;
    else return new Promise((resolve) => entry.waiters.push(resolve));
    return undefined;
  }

  release(key: string): void {
    const entry = this.#entries.get(key);
    if (!entry) return;
    const next = entry.waiters.shift();
    if (next) next();
    else if (--entry.count === 0) this.#entries.delete(key);
  }
}

const MAX_REQUESTS_PER_IP_ADDRESS = 8;
/** Waits are rounded up to this granularity, so that many share one timer. */
const TICK_MS = 50;

/**
 * Makes a request wait for its host, its site's rate limit, its IP address and a concurrency slot. It holds no slot
 * while it waits.
 */
export class RequestThrottle {
  readonly #politeness: PolitenessPolicy;
  readonly #onIdle: () => void;
  readonly #hosts = new KeyedSemaphore(1);
  readonly #ipAddresses = new KeyedSemaphore(MAX_REQUESTS_PER_IP_ADDRESS);
  readonly #slots: KeyedSemaphore;
  readonly #timers = new Map<number, Promise<unknown>>();
  readonly #closeController = new AbortController();
  /** The number of requests currently in `waitIdle`. */
  idleCount = 0;

  constructor(politeness: PolitenessPolicy, concurrency: number, onIdle: () => void) {
    this.#onIdle = onIdle;
    this.#politeness = politeness;
    this.#slots = new KeyedSemaphore(concurrency);
    setMaxListeners(0, this.#closeController.signal);
  }

  acquireHost(host: string): Promise<void> | undefined {
    const pending = this.#hosts.acquire(host);
    return pending && this.waitIdle(pending);
  }

  releaseHost(host: string): void {
    this.#hosts.release(host);
  }

  /** Returns a `Deferred` if the wait for `host` is too long to spend in memory. */
  getDeferral(site: string, host: string, isUserProvided: boolean): Deferred | undefined {
    if (this.#closeController.signal.aborted) return STOPPED;
    const { allowedAt, canWaitInMemory } = this.#politeness.scheduleRequest(site, host, Date.now(), isUserProvided);
    return canWaitInMemory ? undefined : createDeferred(allowedAt, 'the host is in backoff');
  }

  /**
   * Resolves to undefined when the request may start, after which `release` must be called, or else to a `Deferred`.
   */
  async acquire(site: string, host: string, ipAddress: string, isUserProvided: boolean): Promise<Deferred | undefined> {
    for (;;) {
      const deferral = this.getDeferral(site, host, isUserProvided);
      if (deferral) return deferral;
      const { allowedAt } = this.#politeness.scheduleRequest(site, host, Date.now(), isUserProvided);
      if (allowedAt > Date.now()) {
        await this.waitIdle(this.#sleepUntil(allowedAt));
        continue;
      }
      const ipAddressPermit = this.#ipAddresses.acquire(ipAddress);
      if (ipAddressPermit) await this.waitIdle(ipAddressPermit);
      const slotPermit = this.#slots.acquire('');
      if (slotPermit) await slotPermit;
      // Another host of the site may have taken the token in the meantime.
      const now = Date.now();
      if (
        !this.#closeController.signal.aborted &&
        this.#politeness.scheduleRequest(site, host, now, isUserProvided).allowedAt <= now
      ) {
        this.#politeness.recordRequestStart(site, now);
        return undefined;
      }
      this.release(ipAddress);
    }
  }

  release(ipAddress: string): void {
    this.#slots.release('');
    this.#ipAddresses.release(ipAddress);
  }

  async waitIdle<Value>(pending: Promise<Value>): Promise<Value> {
    this.idleCount += 1;
    this.#onIdle();
    try {
      return await pending;
    } finally {
      this.idleCount -= 1;
    }
  }

  close(): void {
    this.#closeController.abort();
  }

  #sleepUntil(time: number): Promise<unknown> {
    const tickTime = Math.ceil(time / TICK_MS) * TICK_MS;
    return this.#timers.getOrInsertComputed(tickTime, () =>
      sleep(tickTime - Date.now(), this.#closeController.signal).then(() => this.#timers.delete(tickTime)),
    );
  }
}
