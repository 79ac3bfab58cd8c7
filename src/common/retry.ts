import { sleep } from './time.js';

/** The delay after the first failure, and its upper bound. */
export type BackoffOptions = {
  initialDelayMs: number;
  maxDelayMs: number;
  /** Multiplies the delay after each further failure. Default: 2. */
  factor?: number;
};

/** Returns the exponential backoff delay after `failureCount` consecutive failures. */
export function computeBackoffMs(
  failureCount: number,
  { initialDelayMs, maxDelayMs, factor = 2 }: BackoffOptions,
): number {
  return Math.min(initialDelayMs * factor ** Math.max(failureCount - 1, 0), maxDelayMs);
}

export type RetryOptions = {
  backoff: BackoffOptions;
  /** Called after each failure, with the delay before the next attempt. Throw from it to stop retrying. */
  onFailure(error: unknown, delayMs: number): void;
  /** Aborting it ends the delay, and rejects with its reason. */
  signal?: AbortSignal;
};

/** Calls `operation` until it resolves, with exponential backoff between attempts. */
export async function withRetries<Value>(
  operation: () => Promise<Value>,
  { backoff, onFailure, signal }: RetryOptions,
): Promise<Value> {
  for (let failureCount = 1; ; failureCount += 1) {
    try {
      return await operation();
    } catch (error) {
      const delayMs = computeBackoffMs(failureCount, backoff);
      onFailure(error, delayMs);
      await sleep(delayMs, signal);
      signal?.throwIfAborted();
    }
  }
}

/** Counts the consecutive failures of a service, and emits one notice per outage and one on recovery. */
export class OutageMonitor {
  readonly #serviceName: string;
  readonly #onNotice: ((text: string) => void) | undefined;
  readonly #noticeDelayMs: number;
  #startedAt = 0;
  #isReported = false;
  failureCount = 0;

  /** An outage shorter than `noticeDelayMs` is not reported. */
  constructor(serviceName: string, onNotice?: (text: string) => void, noticeDelayMs = 0) {
    this.#serviceName = serviceName;
    this.#onNotice = onNotice;
    this.#noticeDelayMs = noticeDelayMs;
  }

  /** Emits `notice`, unless the current outage has been reported already. */
  recordFailure(notice: string): void {
    const now = Date.now();
    if (this.failureCount++ === 0) this.#startedAt = now;
    if (this.#isReported || now - this.#startedAt < this.#noticeDelayMs) return;
    this.#isReported = true;
    this.#onNotice?.(notice);
  }

  recordSuccess(): void {
    if (this.#isReported) this.#onNotice?.(`${this.#serviceName} is available again`);
    this.#isReported = false;
    this.failureCount = 0;
  }
}
