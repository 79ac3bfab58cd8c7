// Follows `itunes:new-feed-url`, with which a feed announces its new URL without a redirect.

import type { Feed } from '../feed/model.js';
import type { FetchSuccess, RedirectState } from '../http/fetch-result.js';
import type { Fetcher, FetchOptions } from '../http/fetcher.js';
import { containsSecret } from '../url/validate.js';
import { getFeedKey } from '../url/variants.js';
import { parseFeedResponse } from './parse-response.js';

type FeedLocation = Pick<RedirectState, 'url' | 'permanentUrl'>;
export type MovedFeed = { feed: Feed; response: FetchSuccess };

const MAX_MOVE_COUNT = 5;

/** Returns the `newFeedUrl` of a feed that was fetched from `location`, if it is a move. */
export function getAnnouncedUrl({ newFeedUrl }: Feed, { url, permanentUrl }: FeedLocation): string | undefined {
  if (!newFeedUrl || newFeedUrl === url || newFeedUrl === permanentUrl) return undefined;
  const isDowngrade = newFeedUrl.startsWith('http:') && getFeedKey(newFeedUrl) === getFeedKey(permanentUrl);
  // A paid feed is often a copy of the free one, tags included.
  const losesSecret = containsSecret(new URL(permanentUrl)) && !containsSecret(new URL(newFeedUrl));
  return isDowngrade || losesSecret ? undefined : newFeedUrl;
}

/**
 * Fetches `newFeedUrl`, to which the feed at `location` has moved, and the moves announced there. Returns the last feed
 * that parses, `unavailable` if none does, and `cycle` if the moves lead back to `location`.
 */
export async function fetchMovedFeed(
  fetcher: Fetcher,
  location: FeedLocation,
  newFeedUrl: string,
  options: Pick<FetchOptions, 'ignoresRobots' | 'isUserProvided'> = {},
): Promise<MovedFeed | 'unavailable' | 'cycle'> {
  const isOrigin = (href: string) => href === location.url || href === location.permanentUrl;
  let moved: MovedFeed | undefined;
  let target: string | undefined = newFeedUrl;
  for (let moveCount = 0; target && moveCount < MAX_MOVE_COUNT; moveCount++) {
    if (isOrigin(target)) return 'cycle';
    const response = await fetcher.get(target, { ...options, resourceType: 'feed' });
    if (response.kind !== 'fetched') break;
    if (isOrigin(response.permanentUrl)) return 'cycle';
    const parsed = parseFeedResponse(response);
    if (parsed.kind === 'failed') break;
    moved = { feed: parsed.feed, response };
    const announcedUrl = getAnnouncedUrl(parsed.feed, response);
    target = announcedUrl === target ? undefined : announcedUrl;
  }
  return moved ?? 'unavailable';
}
