// A host's path prefixes may have their own feeds: a few on a company site, hundreds on a host with accounts.

import { type ClassifiedLink, getFirstPathSegment } from '../../discovery/classify-link.js';
import { type DiscoveredFeed, type DiscoveryState, isParsed } from '../../discovery/strategy/state.js';
import { getFeedPathDepth } from '../../url/feed-url-patterns.js';
import { type CrawlRequest, isIndirect } from '../tasks.js';
import { type CrawlHistory, hasFeeds, type PathPrefixResult, type PublisherHistory } from './records.js';

/** The limit on visited path prefixes without a feed of their own. Each prefix that has one raises it by one. */
export const MAX_FEEDLESS_PREFIX_COUNT = { list: 5, firehose: 3, firehoseBesideSiteFeed: 1 };
/** The limit on path prefixes visited on one host until its history expires. */
export const MAX_PREFIX_COUNT = { accounts: 500, sections: 30 };
/** The number of prefix results stored inside the publisher's history record. */
export const MAX_INLINE_PREFIX_COUNT = 2 * MAX_FEEDLESS_PREFIX_COUNT.list;
const MIN_SHARED_HOST_ACCOUNT_COUNT = 3;
const MAX_PREFIX_LENGTH = 200;
const ROOT = '/';

export const isSharedHost = ({ accountCount = 0 }: PublisherHistory): boolean =>
  accountCount >= MIN_SHARED_HOST_ACCOUNT_COUNT;
export const isIncidentalRequest = (request: CrawlRequest): boolean =>
  request.source === 'firehose' || isIndirect(request);

export function getSecondPathSegment({ url }: ClassifiedLink): string | undefined {
  return /^\/[^/]+\/([^/]+)/.exec(url.pathname)?.[1]?.toLowerCase();
}

/** Returns the path prefix under which `link` is visited, such as `blog` or `podcasts/show`. */
export function getPathPrefix(link: ClassifiedLink, { main, nestedPrefixes }: PublisherHistory): string | undefined {
  const firstSegment = getFirstPathSegment(link);
  // The home page may advertise other feeds than the path prefix that was linked first.
  if (firstSegment === undefined) return main?.isPrefixScoped && link.url.pathname === ROOT ? ROOT : undefined;
  const secondSegment = nestedPrefixes?.includes(firstSegment) && getSecondPathSegment(link);
  return (secondSegment ? `${firstSegment}/${secondSegment}` : firstSegment).slice(0, MAX_PREFIX_LENGTH);
}

export function findPrefixResult(
  { publisherHistory, overflowResult }: CrawlHistory,
  name: string | undefined,
): PathPrefixResult | undefined {
  return publisherHistory?.prefixResults?.find((prefixResult) => prefixResult.name === name) ?? overflowResult;
}

/** Whether the limits allow one more path prefix of `publisher` to be visited for `request`. */
export function canVisitPrefix(name: string, request: CrawlRequest, publisher: PublisherHistory): boolean {
  const { main, prefixResults = [], overflowPrefixCount = 0, accountCount = 0, sectionCount = 0 } = publisher;
  const visitedCount = prefixResults.length + overflowPrefixCount;
  if (visitedCount >= (accountCount > sectionCount ? MAX_PREFIX_COUNT.accounts : MAX_PREFIX_COUNT.sections))
    return false;
  const feedlessCount =
    visitedCount - accountCount - sectionCount - prefixResults.filter((prefixResult) => prefixResult.claimedBy).length;
  const extraCount = Math.max(accountCount + sectionCount - 1, 0);
  if (request.source === 'stdin') {
    const incidentalCount = isIncidentalRequest(request)
      ? 0
      : prefixResults.filter((prefixResult) => prefixResult.isIncidental).length;
    return feedlessCount - incidentalCount < MAX_FEEDLESS_PREFIX_COUNT.list + extraCount;
  }
  const isYear = /^\d{4}$/.test(name);
  const hasSiteFeed = hasFeeds(publisher) && !main?.isPrefixScoped;
  return (
    !isYear &&
    feedlessCount < MAX_FEEDLESS_PREFIX_COUNT[hasSiteFeed ? 'firehoseBesideSiteFeed' : 'firehose'] + extraCount
  );
}

type FeedCandidate = Pick<DiscoveredFeed, 'href' | 'entry'>;

/** Whether the feed's URL or its site URL contains the path segment `name`. */
function containsSegment({ href, entry }: FeedCandidate, name: string): boolean {
  const parts = `${href} ${entry?.row.site_href ?? ''}`.toLowerCase().split(/[/?&= ]/);
  return parts.some((part) => part === name || part.replace(/\.(?:rss|atom|xml|json)$/, '') === name);
}

export type PrefixRole = { role: 'account' | 'section'; isNested: boolean };

/** Classifies the link's path prefix as an account or a section. Returns undefined if it has no feed of its own. */
export function classifyPrefix(state: DiscoveryState, link: ClassifiedLink): PrefixRole | undefined {
  const [firstSegment, secondSegment] = [getFirstPathSegment(link), getSecondPathSegment(link)];
  if (firstSegment === undefined) return undefined;
  // A discovery in progress already covers other links, so the feeds that it has yet to fetch count too.
  const pending = state.endReason
    ? []
    : [...state.pending, ...state.deferred].filter((pendingRequest) => pendingRequest.isAdvertised);
  const working = state.found.filter((feed) => isParsed(feed) || feed.isUnfetched);
  const feeds: FeedCandidate[] = [...working, ...pending].filter((feed) => !feed.isSubfeed);
  const isNew = ({ href }: FeedCandidate) => !state.known.some((knownFeed) => knownFeed.href === href);
  const isNested =
    secondSegment !== undefined && feeds.some((feed) => containsSegment(feed, secondSegment) && isNew(feed));
  const isSiteWide = ({ href }: FeedCandidate) =>
    href.startsWith(`${link.url.origin}/`) && getFeedPathDepth(new URL(href)) === 0;
  // After the first discovery the site feeds are known, so a new feed belongs to the prefix whatever its URL.
  const isOwn = (feed: FeedCandidate) =>
    isNew(feed) &&
    (containsSegment(feed, isNested && secondSegment ? secondSegment : firstSegment) ||
      (state.scope === 'prefix' && !isSiteWide(feed)));
  if (!feeds.some(isOwn)) return undefined;
  return { role: feeds.every(isOwn) ? 'account' : 'section', isNested };
}
