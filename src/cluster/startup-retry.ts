import { FountainError } from '../common/errors.js';
import { OutageMonitor, withRetries } from '../common/retry.js';
import { SECOND } from '../common/time.js';
import { classifyPostgresError } from '../store/postgres/errors.js';
import type { StoreOptions } from '../store/store.js';

const STARTUP_TIMEOUT_MS = 30 * SECOND;
const RETRY_BACKOFF = { initialDelayMs: SECOND, maxDelayMs: SECOND };

function isPostgresUnavailable(error: unknown): error is FountainError {
  return error instanceof FountainError && classifyPostgresError(error.cause) === 'unavailable';
}

/** Retries `operation` while Postgres is unavailable, since a worker may start during a Postgres restart. */
export function withPostgresRetries<Value>(
  operation: () => Promise<Value>,
  { signal, onNotice }: StoreOptions,
): Promise<Value> {
  const deadline = Date.now() + STARTUP_TIMEOUT_MS;
  const outageMonitor = new OutageMonitor('the store', onNotice);
  const onFailure = (error: unknown) => {
    if (!isPostgresUnavailable(error) || Date.now() > deadline) throw error;
    outageMonitor.recordFailure(`${error.message}; waiting for it`);
  };
  return withRetries(operation, { backoff: RETRY_BACKOFF, onFailure, signal });
}
