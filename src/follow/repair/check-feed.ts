import { fetchMovedFeed, getAnnouncedUrl, type MovedFeed } from '../../discovery/announced-move.js';
import { type DeadFeed, findSuccessor, isDeadFeedFailure } from '../../discovery/find-successor.js';
import { parseFeedResponse } from '../../discovery/parse-response.js';
import { createFeedRow } from '../../feed/row.js';
import { createPermanentFailure, createTransientFailure, type Failure } from '../../http/failure.js';
import type { FetchResult } from '../../http/fetch-result.js';
import type { Fetcher } from '../../http/fetcher.js';
import { USER_FETCH_OPTIONS } from '../../http/options.js';
import { fetchSource } from '../../polling/source-lookup.js';
import { parseUserUrl } from '../../url/user-input.js';
import { containsSecret, validateUrl } from '../../url/validate.js';

/** `url` is as the file has it. */
export type ListedSubscription = Omit<DeadFeed, 'href'> & { url: string };
/** `currentUrl` is where the feed, or its successor, is served now. */
export type WorkingFeed = {
  state: 'fine' | 'moved' | 'replaced';
  currentUrl: string;
  title: string | null;
  latestItem: string | null;
  isUnlisted: boolean;
};
export type FeedCheck = WorkingFeed | { state: 'dead' | 'failing'; failure: Failure };

function parseResponse(response: FetchResult): MovedFeed | Failure {
  if (response.kind === 'failed') return response;
  if (response.kind !== 'fetched')
    return createTransientFailure('ConnectionError', response.kind === 'deferred' ? response.reason : 'a redirect');
  const { body, status } = response;
  if (body.length === 0) return createTransientFailure('NotAFeed', 'the response is empty', status);
  const parsed = parseFeedResponse(response);
  return parsed.kind === 'feed'
    ? { feed: parsed.feed, response }
    : createPermanentFailure(parsed.cause, parsed.reason, status);
}

async function checkWorkingFeed(fetcher: Fetcher, href: string, fetched: MovedFeed): Promise<WorkingFeed> {
  const isPrivate = containsSecret(new URL(href));
  const newFeedUrl = isPrivate ? undefined : getAnnouncedUrl(fetched.feed, fetched.response);
  const moved = newFeedUrl && (await fetchMovedFeed(fetcher, fetched.response, newFeedUrl, USER_FETCH_OPTIONS));
  const { feed, response } = typeof moved === 'object' ? moved : fetched;
  // A signed URL expires, even if the redirect to it is permanent.
  const currentUrl = isPrivate || validateUrl(new URL(response.permanentUrl)) ? href : response.permanentUrl;
  const row = createFeedRow(currentUrl, feed, { status: response.status, at: new Date() });
  return {
    state: currentUrl === href ? 'fine' : 'moved',
    currentUrl,
    title: row.title,
    latestItem: row.latest_article_published,
    isUnlisted: feed.isUnlisted ?? false,
  };
}

/** Fetches a subscription, and searches for its successor if it is dead. */
export async function checkFeed(fetcher: Fetcher, subscription: ListedSubscription): Promise<FeedCheck> {
  if (!parseUserUrl(subscription.url))
    return { state: 'failing', failure: createPermanentFailure('NotAFeed', 'the outline has no http(s) URL') };
  const { url: href, outcome } = await fetchSource(fetcher, subscription.url);
  const fetched = parseResponse(outcome);
  if ('feed' in fetched) return checkWorkingFeed(fetcher, href, fetched);
  if (!isDeadFeedFailure(fetched) || fetcher.connectivity.isUnverifiedFailure(href, fetched))
    return { state: 'failing', failure: fetched };
  const { successor } = await findSuccessor(fetcher, { ...subscription, href }, USER_FETCH_OPTIONS);
  if (!successor) return { state: 'dead', failure: fetched };
  const { title, latest_article_published: latestItem } = successor.row;
  const isUnlisted = successor.optOut === 'unlisted';
  return { state: 'replaced', currentUrl: successor.href, title, latestItem, isUnlisted };
}
