import { type ClassifiedLink, getFirstPathSegment, isShortCode } from '../../discovery/classify-link.js';
import { type DiscoveryState, isParsed, REQUEST_BUDGET } from '../../discovery/strategy/state.js';
import {
  canVisitPrefix,
  findPrefixResult,
  getPathPrefix,
  getSecondPathSegment,
  isSharedHost,
  MAX_FEEDLESS_PREFIX_COUNT,
  MAX_INLINE_PREFIX_COUNT,
} from '../history/path-prefixes.js';
import {
  type CrawlHistory,
  type DiscoveryResult,
  getKnownFeeds,
  hasFeeds,
  hasProbesLeft,
  type PublisherHistory,
} from '../history/records.js';
import type { ParsedRequest } from '../tasks.js';

export type RequestDecision =
  | { kind: 'moved'; movedTo: string }
  | { kind: 'visit'; scope: DiscoveryState['scope']; isQuick?: boolean }
  | { kind: 'known'; results: DiscoveryResult[] };

const MAX_DEAD_ORIGINS = 4;

const createKnownDecision = (...results: DiscoveryResult[]): RequestDecision => ({ kind: 'known', results });

/**
 * A link may be a short link if two of these hold: its host has redirected, it has no feed, the path is a short code.
 */
function mayRedirect(link: ClassifiedLink, publisher: PublisherHistory): boolean {
  if (!publisher.main || !hasProbesLeft(publisher) || link.platform) return false;
  const isFeedless = !hasFeeds(publisher);
  return publisher.mayBeShortener ? isFeedless || isShortCode(link) : isFeedless && isShortCode(link);
}

/** Whether `link` proves that a platform feed dropped as `unverified` is in use, as a link to a release does. */
function confirmsUnverifiedFeed({ platform }: ClassifiedLink, { dropped }: DiscoveryResult): boolean {
  if (platform?.kind !== 'derived' || platform.isGuess) return false;
  return dropped?.some(({ reason }) => reason === 'unverified') ?? false;
}

/** Whether history stored under the link's own URL could change the decision. False saves a lookup for most links. */
export function mayHaveLinkHistory(link: ClassifiedLink, publisher: PublisherHistory = {}): boolean {
  if (!link.publisher || link.isFeedLike) return true;
  return Boolean(publisher.mayBeShortener || publisher.linkedFeeds) || mayRedirect(link, publisher);
}

/**
 * Returns the results that apply to a page: its publisher's and its path prefix's. One account's never apply to
 * another.
 */
export function getApplicableResults(link: ClassifiedLink, history: CrawlHistory): DiscoveryResult[] {
  const { publisherHistory = {} } = history;
  const { main } = publisherHistory;
  const prefixResult = link.isFeedLike ? undefined : findPrefixResult(history, getPathPrefix(link, publisherHistory));
  const prefixResults = prefixResult?.feeds.length ? [prefixResult] : [];
  return !main || (main.isPrefixScoped && isSharedHost(publisherHistory)) ? prefixResults : [main, ...prefixResults];
}

/**
 * Decides from `history` whether a link needs a request. `claimId` marks the discoveries that this run has in progress.
 */
export function decideRequest(
  { request, link }: ParsedRequest,
  history: CrawlHistory,
  claimId: string,
): RequestDecision {
  const { isFeedLike, url } = link;
  const { publisherHistory = {}, linkHistory } = history;
  const { main, prefixResults = [], deadOrigins } = publisherHistory;
  const isQuickCrawl = request.mode?.isQuick;
  const createVisitDecision = (scope: DiscoveryState['scope'], isQuick = isQuickCrawl): RequestDecision => ({
    kind: 'visit',
    scope,
    isQuick,
  });
  const isUsable = (result: DiscoveryResult, isQuick = isQuickCrawl) =>
    (result.claimedBy ?? claimId) === claimId && (isQuick || !result.isQuick);
  if (linkHistory?.kind === 'moved') return linkHistory;
  if (linkHistory?.kind === 'feeds') return createKnownDecision(linkHistory);
  const wasTried = linkHistory?.kind === 'empty';
  if (!link.publisher || request.advertised) return wasTried ? createKnownDecision() : createVisitDecision('link');
  if (!main || !isUsable(main) || confirmsUnverifiedFeed(link, main)) return createVisitDecision('publisher');

  const linkedFeed =
    isFeedLike && main.feeds.find((feed) => isParsed(feed) && [feed.href, feed.from].includes(url.href));
  if (linkedFeed) return createKnownDecision({ ...main, feeds: [linkedFeed] });
  if (deadOrigins) {
    return deadOrigins.includes(url.origin) || deadOrigins.length >= MAX_DEAD_ORIGINS
      ? createKnownDecision()
      : createVisitDecision('publisher');
  }
  if (isFeedLike)
    return wasTried ? createKnownDecision(...getApplicableResults(link, history)) : createVisitDecision('link');
  const name = getPathPrefix(link, publisherHistory);
  if (name !== undefined) {
    const prefixResult = findPrefixResult(history, name);
    // Common paths are tried only for the first few path prefixes of a list. Elsewhere only advertised feeds are
    // fetched.
    const isInlinePrefix = prefixResult
      ? prefixResults.includes(prefixResult)
      : prefixResults.length < MAX_INLINE_PREFIX_COUNT;
    const isQuick = isQuickCrawl || request.source === 'firehose' || !isInlinePrefix || undefined;
    if (prefixResult ? !isUsable(prefixResult, isQuick) : canVisitPrefix(name, request, publisherHistory))
      return createVisitDecision('prefix', isQuick);
    if (prefixResult?.feeds.some(isParsed) && isSharedHost(publisherHistory))
      return createKnownDecision(...getApplicableResults(link, history));
    if (prefixResult?.isIndexOnly && getSecondPathSegment(link)) return createVisitDecision('prefix', true);
  }
  return !wasTried && mayRedirect(link, publisherHistory)
    ? createVisitDecision('link')
    : createKnownDecision(...getApplicableResults(link, history));
}

/** Returns the request budget of a discovery, less one request for each other path prefix in `coalescedUrls`. */
export function computeRequestBudget(
  link: ClassifiedLink,
  publisher: PublisherHistory,
  coalescedUrls: readonly string[],
): number {
  const otherPrefixes = new Set(
    coalescedUrls.map((href) => /^[^/]*\/\/[^/]+\/([^/?]+)/.exec(href)?.[1]?.toLowerCase()),
  );
  for (const name of [
    undefined,
    getFirstPathSegment(link),
    ...(publisher.prefixResults ?? []).map((prefixResult) => prefixResult.name),
  ])
    otherPrefixes.delete(name);
  const spentRequestCount =
    publisher.deadOrigins || getKnownFeeds(publisher).some(isParsed) ? 0 : (publisher.requestCount ?? 0);
  return REQUEST_BUDGET - spentRequestCount - Math.min(otherPrefixes.size, MAX_FEEDLESS_PREFIX_COUNT.list - 1);
}
