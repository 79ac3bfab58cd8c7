// Turns a page's feed links into requests.

import { isSubfeedUrl } from '../../url/feed-url-patterns.js';
import { getHostRole } from '../../url/normalize-link.js';
import { getSite } from '../../url/site.js';
import type { FeedLink, PageScan } from '../html/scan-page.js';
import { MAX_CANDIDATE_COUNT, selectCandidates } from './candidates.js';
import type { DiscoveryContext } from './record-feed.js';
import { type DiscoveryRequest, type DiscoveryState, getMaxFeedCount, recordDroppedFeed } from './state.js';

const MAX_CROSS_SITE_ANCHOR_COUNT = 2;
/** A path without a date or a file name, which may be an article's or a whole site's. */
const POSSIBLE_BASE_PATH = /^(?:\/(?!\d+(?:\/|$))[^/.]+){1,2}(?=\/?$)/;

/**
 * Returns requests for the site feeds in `feedLinks` that are not in `queuedRequests`. Subfeeds are saved for the last
 * stage.
 */
function createRequests(
  state: DiscoveryState,
  feedLinks: FeedLink[],
  queuedRequests: DiscoveryRequest[],
  page: URL,
  context: DiscoveryContext,
): DiscoveryRequest[] {
  const seen = new Set([
    ...state.tried,
    ...[...queuedRequests, ...state.subfeeds, ...state.dropped].map(({ href }) => href),
  ]);
  const { siteFeeds, subfeeds, dropped } = selectCandidates(feedLinks, page, seen, context, getMaxFeedCount(state));
  state.subfeeds = [...state.subfeeds, ...subfeeds].slice(0, MAX_CANDIDATE_COUNT);
  for (const droppedFeed of dropped) recordDroppedFeed(state, droppedFeed);
  return siteFeeds;
}

export function createDeclaredRequests(
  state: DiscoveryState,
  { feedLinks }: PageScan,
  page: URL,
  context: DiscoveryContext,
): DiscoveryRequest[] {
  const queuedRequests = state.pending.filter(({ via }) => via !== 'anchor');
  return createRequests(state, feedLinks, queuedRequests, page, context);
}

/** Takes the feed below `page` from the subfeeds, since only its items show whether `page` is an article or a site. */
export function takePossibleSiteFeed(state: DiscoveryState, page: URL): DiscoveryRequest[] {
  const path = POSSIBLE_BASE_PATH.exec(page.pathname)?.[0];
  const index = path ? state.subfeeds.findIndex(({ href }) => href.startsWith(`${page.origin}${path}/`)) : -1;
  if (index < 0 || isSubfeedUrl(page, new URL(page.origin))) return [];
  return state.subfeeds.splice(index, 1).map((request) => ({ ...request, possibleBasePath: `${path}/` }));
}

export function createAnchorRequests(
  state: DiscoveryState,
  anchors: FeedLink[],
  page: URL,
  context: DiscoveryContext,
): DiscoveryRequest[] {
  let crossSiteCount = 0;
  const allowed = anchors.filter(
    ({ url }) =>
      getSite(url.hostname) === context.link.site ||
      (state.listsAllFeeds && getHostRole(url.hostname) === 'feed-host') ||
      ++crossSiteCount <= MAX_CROSS_SITE_ANCHOR_COUNT,
  );
  return createRequests(state, allowed, [...state.pending, ...(state.anchors ?? [])], page, context);
}
