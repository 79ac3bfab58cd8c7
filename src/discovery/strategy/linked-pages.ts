// Processes the pages that a discovery reaches through an anchor.

import type { FetchSuccess } from '../../http/fetch-result.js';
import { resolveHref } from '../../url/resolve.js';
import { getSite } from '../../url/site.js';
import { stripWww } from '../../url/variants.js';
import { listAnchors } from '../html/anchors.js';
import { findFeedAnchors } from '../html/feed-anchors.js';
import { HtmlPage } from '../html/html-scanner.js';
import { scanPage } from '../html/scan-page.js';
import { matchPlatform } from '../platforms.js';
import { checkFeedUrl } from './candidates.js';
import { createAnchorRequests, createDeclaredRequests } from './page-requests.js';
import type { DiscoveryContext } from './record-feed.js';
import type { DiscoveryState } from './state.js';

/** The number of anchors from a feed list page that are requested before anchors and common paths alternate again. */
const PRIORITY_LISTED_FEED_COUNT = 2;

/** Queues the feeds that a further page of the link's site declares or links to. */
function queuePageFeeds(
  state: DiscoveryState,
  page: HtmlPage,
  { url: href, headers }: FetchSuccess,
  context: DiscoveryContext,
  isFeedList: boolean,
): void {
  const url = new URL(href);
  const scan = scanPage(page, url, headers);
  const declared = createDeclaredRequests(state, scan, url, context);
  const feedAnchors = findFeedAnchors(page, listAnchors(page), url, scan.base, { isFeedList });
  const anchors = createAnchorRequests(state, feedAnchors, url, context);
  const [tags = [], listed = []] = [declared, anchors].map((requests) =>
    requests.map((request) => ({ ...request, isFromFeedList: true })),
  );
  // A section's own feeds come before the remaining section pages.
  const index = isFeedList ? state.pending.length : 0;
  const anchorCount = isFeedList || tags.length === 0 ? PRIORITY_LISTED_FEED_COUNT : 0;
  state.pending.splice(index, 0, ...tags, ...listed.splice(0, anchorCount));
  if (listed.length > 0) state.anchors = [...listed, ...(state.anchors ?? [])];
}

/** Processes the index page of a section, such as a blog, which may be the only page that names the feed. */
export function processSectionPage(state: DiscoveryState, fetched: FetchSuccess, context: DiscoveryContext): void {
  const { hostname, pathname } = new URL(fetched.url);
  if (getSite(hostname) !== context.link.site) return;
  const isOnLinkHost = stripWww(hostname) === stripWww(context.link.url.hostname);
  if (isOnLinkHost) state.sectionPath ??= pathname.replace(/(?:\/index)?\.\w+$|\/?$/, '/');
  queuePageFeeds(state, new HtmlPage(fetched.body, fetched.headers['content-type']), fetched, context, false);
}

/** Processes the target of a feed anchor that is no feed: a page that lists feeds, or one of a podcast directory. */
export function processFeedListPage(state: DiscoveryState, fetched: FetchSuccess, context: DiscoveryContext): void {
  const url = new URL(fetched.url);
  const site = getSite(url.hostname);
  const page = new HtmlPage(fetched.body, fetched.headers['content-type']);
  if (site === context.link.site) {
    queuePageFeeds(state, page, fetched, context, true);
    return;
  }
  const platform = matchPlatform(url, site);
  const feedUrl =
    platform?.kind === 'in-page' && platform.publisher && resolveHref(platform.extract(page.getMarkup()), url);
  if (feedUrl && !checkFeedUrl(feedUrl, undefined, context))
    state.pending.unshift({ via: 'anchor', href: feedUrl.href, isFromFeedList: true, mustLinkBack: true });
}
