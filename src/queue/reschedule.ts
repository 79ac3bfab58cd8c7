import { type BackoffOptions, computeBackoffMs } from '../common/retry.js';
import { DAY, HOUR, MINUTE } from '../common/time.js';
import type { Failure } from '../http/failure.js';
import { type Deferred, pickRedirectState, type RedirectState, type UnfollowedRedirect } from '../http/fetch-result.js';
import type { NewTask, Task } from '../store/queue/tasks.js';
import { getSite } from '../url/site.js';

/** The result of a request that returned no document. */
export type UnfetchedResult = Failure | UnfollowedRedirect | Deferred;
/** `redirectState` is set after a redirect to another site. */
export type RedirectablePayload = { redirectState?: RedirectState };

/** Crawl and refresh tasks are retried after 5 minutes, and then after an hour. */
export const CRAWL_BACKOFF: BackoffOptions = { initialDelayMs: 5 * MINUTE, maxDelayMs: HOUR, factor: 12 };
const MAX_CRAWL_RETRY_COUNT = 2;
/** No outage or captive portal is assumed to last longer. */
const MAX_UNVERIFIED_MS = 3 * DAY;

/** Creates a task whose next request goes to `url`. */
export function createTaskForUrl<Payload>(url: string, payload: Payload, due?: number): NewTask<Payload> {
  const { hostname } = new URL(url);
  return { site: getSite(hostname), concurrencyKey: hostname, payload, due };
}

/** Returns a redirect filter that accepts only targets on `site`, or all targets if `site` is undefined. */
export function createSameSiteFilter(site: string | undefined): (target: URL) => boolean {
  return (target) => site === undefined || getSite(target.hostname) === site;
}

/** Returns the retry time after `failureCount` consecutive failures. It is never before the server's `Retry-After`. */
export function computeBackoffTime(
  { retryAt = 0 }: Pick<Failure, 'retryAt'>,
  failureCount: number,
  backoff: BackoffOptions,
  now: number,
) {
  return Math.max(now + computeBackoffMs(failureCount, backoff), retryAt);
}

/** Returns when to retry after `attemptCount` failed attempts, or undefined if `failure` is final. */
export function getRetryTime(failure: Failure, attemptCount: number, now: number): number | undefined {
  const isRetryable = failure.isTransient && attemptCount <= MAX_CRAWL_RETRY_COUNT;
  return isRetryable ? computeBackoffTime(failure, attemptCount, CRAWL_BACKOFF, now) : undefined;
}

/**
 * Returns when to retry a request whose failures have been unverified since `unverifiedSince`, or undefined if they have
 * lasted long enough to be recorded.
 */
export function getUnverifiedRetryTime(unverifiedSince: number, now: number): number | undefined {
  const elapsedMs = now - unverifiedSince;
  if (elapsedMs >= MAX_UNVERIFIED_MS) return undefined;
  return now + Math.min(Math.max(elapsedMs, CRAWL_BACKOFF.initialDelayMs), CRAWL_BACKOFF.maxDelayMs);
}

/**
 * Returns the task's continuation: immediately on the redirect target's site, or else later and from its original
 * `url`. Only a failure counts as an attempt.
 */
export function rescheduleTask<Payload extends RedirectablePayload>(
  { payload, attempts }: Pick<Task<Payload>, 'payload' | 'attempts'>,
  url: string,
  unfetched: UnfetchedResult,
  backoff: BackoffOptions,
  now: number,
): NewTask<Payload> {
  if (unfetched.kind === 'redirected')
    return {
      ...createTaskForUrl(unfetched.url, { ...payload, redirectState: pickRedirectState(unfetched) }),
      attempts,
    };
  const restartedTask = createTaskForUrl(url, { ...payload, redirectState: undefined });
  if (unfetched.kind === 'deferred') return { ...restartedTask, attempts, due: unfetched.retryAt };
  return { ...restartedTask, attempts: attempts + 1, due: computeBackoffTime(unfetched, attempts + 1, backoff, now) };
}
