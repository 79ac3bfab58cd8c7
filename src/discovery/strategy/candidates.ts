import { getFeedPathDepth, isSubfeedUrl, isTemplateUrl } from '../../url/feed-url-patterns.js';
import { stripTracking } from '../../url/tracking.js';
import { type UrlFilterOptions, validateUrl } from '../../url/validate.js';
import type { FeedLink } from '../html/scan-page.js';
import { getCommentsLikelihood } from './comment-feeds.js';
import { type DiscoveryRequest, type DroppedFeed, MAX_FEEDS_PER_PAGE } from './state.js';

/** `subfeeds` cover one article, tag or author, and are used only if there is no site feed. */
export type FeedCandidates = { siteFeeds: DiscoveryRequest[]; subfeeds: DiscoveryRequest[]; dropped: DroppedFeed[] };

/** Each candidate may be a duplicate of another. */
const CANDIDATES_PER_FEED = 2;
const FEED_LINKS_PER_FEED = 10;
export const MAX_CANDIDATE_COUNT = CANDIDATES_PER_FEED * MAX_FEEDS_PER_PAGE;
const MAX_TITLE_LENGTH = 200;

/** If not all links can be kept, the feeds of the whole site take priority. */
function sortSiteFeedsFirst(feedLinks: FeedLink[]): FeedLink[] {
  if (feedLinks.length <= MAX_FEEDS_PER_PAGE || feedLinks[0]?.via === 'anchor') return feedLinks;
  return feedLinks.toSorted((a, b) => Math.min(getFeedPathDepth(a.url), 1) - Math.min(getFeedPathDepth(b.url), 1));
}

/** Returns why a feed URL on a page is dropped without a request, or undefined if it is not. */
export function checkFeedUrl(
  url: URL,
  title: string | undefined,
  filterOptions: UrlFilterOptions,
): DroppedFeed | undefined {
  if (validateUrl(url, filterOptions)) return { href: url.origin, reason: 'secret' };
  return getCommentsLikelihood(url, title) === 'certain' ? { href: url.href, reason: 'comments' } : undefined;
}

/** Partitions `feedLinks` by URL and title alone. URLs in `seen` are skipped. */
export function selectCandidates(
  feedLinks: FeedLink[],
  page: URL,
  seen = new Set<string>(),
  filterOptions: UrlFilterOptions = {},
  maxFeedCount = MAX_FEEDS_PER_PAGE,
): FeedCandidates {
  const candidates: FeedCandidates = { siteFeeds: [], subfeeds: [], dropped: [] };
  const { siteFeeds, subfeeds, dropped } = candidates;
  const selectedLinks = sortSiteFeedsFirst(feedLinks).slice(0, FEED_LINKS_PER_FEED * maxFeedCount);
  for (const { url, via, title, language, isAdvertised } of selectedLinks) {
    const { href } = stripTracking(url);
    if (seen.has(href) || isTemplateUrl(url) || validateUrl(url, filterOptions) === 'FeedlessHost') continue;
    seen.add(href);
    // The end of a title identifies the kind of feed.
    const request = { via, href, title: title?.slice(-MAX_TITLE_LENGTH), language, isAdvertised };
    const rejection = checkFeedUrl(url, request.title, filterOptions);
    if (rejection) dropped.push(rejection);
    else if (isSubfeedUrl(url, page)) subfeeds.push({ ...request, isSubfeed: true });
    else if (siteFeeds.length < CANDIDATES_PER_FEED * maxFeedCount) siteFeeds.push(request);
    else dropped.push({ href, reason: 'too many' });
  }
  return candidates;
}
