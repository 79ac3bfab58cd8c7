import type { BackoffOptions } from '../common/retry.js';
import { decodeText } from '../feed/decode.js';
import { createPermanentFailure, type Failure } from '../http/failure.js';
import type { Deferred } from '../http/fetch-result.js';
import type { Fetcher } from '../http/fetcher.js';
import {
  computeBackoffTime,
  createSameSiteFilter,
  type RedirectablePayload,
  rescheduleTask,
  type UnfetchedResult,
} from '../queue/reschedule.js';
import type { NewTask, Task } from '../store/queue/tasks.js';

/** Retry policy for article requests. */
export type ArticleRetryPolicy = BackoffOptions & {
  /** Retries stop this long after the item was found. */
  maxAgeMs: number;
  /** An item often appears shortly before its page, so even a 404 is attempted this many times. */
  minAttempts: number;
};

/** If `unfetched` is set and `next` is not, the article is abandoned. */
export type ArticleOutcome<Payload> = { html?: string; unfetched?: UnfetchedResult; next?: NewTask<Payload> };

const TEXT_CONTENT_TYPE = /^\s*(?:text\/|application\/(?:xhtml\+)?xml|$)/i;

/** Returns when to retry an article that is deferred or has failed `attempts` times, or undefined to stop retrying. */
export function getArticleRetryTime(
  unfetched: Failure | Deferred,
  attempts: number,
  ageMs: number,
  retryPolicy: ArticleRetryPolicy,
  now: number,
) {
  const isOverdue = ageMs >= retryPolicy.maxAgeMs;
  if (unfetched.kind === 'deferred') return isOverdue && !unfetched.isLocalFailure ? undefined : unfetched.retryAt;
  const isRetryable = unfetched.isTransient || unfetched.cause === 'HttpError' || unfetched.cause === 'DnsError';
  const hasAttemptsLeft = attempts < retryPolicy.minAttempts || (unfetched.isTransient && !isOverdue);
  const due = computeBackoffTime(unfetched, attempts, retryPolicy, now);
  return isRetryable && hasAttemptsLeft && due <= now + retryPolicy.maxAgeMs ? due : undefined;
}

/**
 * Fetches an item's page. robots.txt applies, but the catalog's block list does not. If no page is received, `next` is
 * the rescheduled task.
 */
export async function fetchArticle<Payload extends RedirectablePayload>(
  fetcher: Fetcher,
  task: Task<Payload>,
  { link, foundAt }: { link: string; foundAt: number },
  retryPolicy: ArticleRetryPolicy,
): Promise<ArticleOutcome<Payload>> {
  const outcome = await fetcher.get(task.payload.redirectState ?? link, {
    resourceType: 'page',
    isUserProvided: true,
    shouldFollowRedirect: createSameSiteFilter(task.site),
  });
  const contentType = (outcome.kind === 'fetched' && outcome.headers['content-type']) || '';
  if (outcome.kind === 'fetched' && TEXT_CONTENT_TYPE.test(contentType))
    return { html: decodeText(outcome.body, contentType) };
  const unfetched =
    outcome.kind === 'fetched' ? createPermanentFailure('BadResponse', 'not a page', outcome.status) : outcome;
  const now = Date.now();
  const due =
    unfetched.kind !== 'redirected' &&
    getArticleRetryTime(unfetched, task.attempts + 1, now - foundAt, retryPolicy, now);
  return due === undefined
    ? { unfetched }
    : { unfetched, next: rescheduleTask(task, link, unfetched, retryPolicy, now) };
}

/** Extracts a page's main text with Readability, one line per paragraph. Returns undefined if there is none. */
export async function extractMainText(html: string): Promise<string | undefined> {
  return (await import('./readability.js')).readMainText(html);
}
