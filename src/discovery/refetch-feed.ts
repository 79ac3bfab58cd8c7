import { getPlausibleValidators } from '../common/cache-validators.js';
import { createPermanentFailure, type Failure } from '../http/failure.js';
import { type FetchFailure, type FetchSuccess, pickRedirectState } from '../http/fetch-result.js';
import type { Fetcher } from '../http/fetcher.js';
import {
  CRAWL_BACKOFF,
  createSameSiteFilter,
  createTaskForUrl,
  getRetryTime,
  getUnverifiedRetryTime,
  type RedirectablePayload,
  rescheduleTask,
} from '../queue/reschedule.js';
import type { TaskResult } from '../queue/task-handler.js';
import type { CatalogEntry } from '../store/catalog/feeds.js';
import type { StoredValidators } from '../store/catalog/refresh.js';
import type { NewTask, Task } from '../store/queue/tasks.js';
import { validateUrl } from '../url/validate.js';
import { getAnnouncedUrl } from './announced-move.js';
import { createFailureEntry, createFeedEntry } from './catalog-entry.js';
import { isDeadFeedFailure } from './find-successor.js';
import { parseFeedResponse } from './parse-response.js';

/** `unverifiedSince` is the time of the first failure that the local network may have caused. */
export type RefetchPayload = RedirectablePayload & { href: string; unverifiedSince?: number };
/** `href` is the feed's current URL. Without `entry`, the feed is unchanged. `newFeedUrl` is an unverified move. */
export type RefetchResult = {
  href: string;
  movedFrom?: string;
  entry?: CatalogEntry;
  newFeedUrl?: string;
  isDead?: boolean;
};

/** Returns the host of the next request for this feed. */
export function getNextHost({ href, redirectState }: RefetchPayload): string {
  return URL.parse(redirectState?.url ?? href)?.hostname ?? '';
}

/** Sends a task's request. A cross-site redirect, a deferral or a retry gives `next`; a returned failure is final. */
export async function fetchForTask<Payload extends RefetchPayload>(
  task: Task<Payload>,
  fetcher: Fetcher,
  stored?: StoredValidators,
): Promise<{ kind: 'next'; next: NewTask<Payload> } | FetchSuccess | FetchFailure> {
  const { href, redirectState } = task.payload;
  const isSameSite = createSameSiteFilter(task.site);
  const plausible = stored && !redirectState ? getPlausibleValidators(stored, stored) : undefined;
  const validators = plausible?.etag || plausible?.lastModified ? plausible : undefined;
  let outcome = await fetcher.get(redirectState ?? href, {
    resourceType: 'feed',
    shouldFollowRedirect: isSameSite,
    validators,
  });
  // A 304 from another URL says nothing about the stored copy.
  if (outcome.kind === 'fetched' && outcome.status === 304 && outcome.url !== href) {
    outcome = await fetcher.get(pickRedirectState(outcome), { resourceType: 'feed', shouldFollowRedirect: isSameSite });
  }
  if (outcome.kind === 'fetched') return outcome;
  if (outcome.kind === 'deferred') return { kind: 'next', next: { ...task, due: outcome.retryAt } };
  const now = Date.now();
  if (outcome.kind === 'failed' && !getRetryTime(outcome, task.attempts + 1, now)) return outcome;
  return {
    kind: 'next',
    next: { ...rescheduleTask(task, href, outcome, CRAWL_BACKOFF, now), concurrencyKey: task.concurrencyKey },
  };
}

export function createFailedRefetch(href: string, failure: Failure): RefetchResult {
  return { href, entry: createFailureEntry(href, failure, new Date()), isDead: isDeadFeedFailure(failure) };
}

/** Returns `failure` as the task's result, or a retry if the local network may have caused it. */
function handleFailure<Payload extends RefetchPayload>(
  task: Task<Payload>,
  fetcher: Fetcher,
  failure: Failure,
): TaskResult<Payload, RefetchResult> {
  const now = Date.now();
  const { href, unverifiedSince = now } = task.payload;
  const due = fetcher.connectivity.isUnverifiedFailure(href, failure) && getUnverifiedRetryTime(unverifiedSince, now);
  if (!due) return { result: createFailedRefetch(href, failure) };
  const retry = createTaskForUrl(href, { ...task.payload, redirectState: undefined, unverifiedSince }, due);
  return { next: { ...retry, attempts: task.attempts, concurrencyKey: task.concurrencyKey } };
}

/** Fetches a known feed again. Returns either the task's continuation or its result. */
export async function refetchFeed<Payload extends RefetchPayload>(
  task: Task<Payload>,
  fetcher: Fetcher,
  validators?: StoredValidators,
): Promise<TaskResult<Payload, RefetchResult>> {
  const { href } = task.payload;
  const outcome = await fetchForTask(task, fetcher, validators);
  if (outcome.kind === 'next') return { next: outcome.next };
  if (outcome.kind === 'failed') return handleFailure(task, fetcher, outcome);
  const { status, permanentUrl } = outcome;
  if (status === 304) return { result: { href } };
  const parsed = parseFeedResponse(outcome);
  if (parsed.kind === 'failed')
    return handleFailure(task, fetcher, createPermanentFailure(parsed.cause, parsed.reason, status));
  // A feed moves only to a URL that parsed as a feed and passes the URL filter.
  const keepsUrl = permanentUrl === href || validateUrl(new URL(permanentUrl));
  const location = keepsUrl ? { href } : { href: permanentUrl, movedFrom: href };
  const entry = createFeedEntry(location.href, parsed.feed, outcome, new Date());
  return { result: { ...location, entry, newFeedUrl: getAnnouncedUrl(parsed.feed, outcome) } };
}
