import { getFirstPathSegment } from '../../discovery/classify-link.js';
import { type DiscoveryState, hasDeadLink, hasSiteFeed, REQUEST_BUDGET } from '../../discovery/strategy/state.js';
import { isIndirect, type ParsedRequest } from '../tasks.js';
import {
  classifyPrefix,
  findPrefixResult,
  getPathPrefix,
  getSecondPathSegment,
  isIncidentalRequest,
  MAX_INLINE_PREFIX_COUNT,
} from './path-prefixes.js';
import {
  type CrawlHistory,
  type DiscoveryResult,
  hasFeeds,
  hasProbesLeft,
  type PathPrefixResult,
  type PublisherHistory,
} from './records.js';

const MAX_LINKED_FEED_COUNT = 10;
const MAX_DROPPED_FEED_COUNT = 10;
const MAX_NESTED_PREFIX_COUNT = 10;
/** History is read for every link, so the length and count of dropped and recommended URLs are capped. */
const STORED_URL_LIMITS = { length: 300, recommended: 100 };

const omitIfEmpty = <Value>(list?: Value[]) => (list?.length ? list : undefined);

function createDiscoveryResult(state: DiscoveryState, claimedBy?: string): DiscoveryResult {
  const { found, dropped, subfeeds, blogrolls, podrolls = [], page, failure } = state;
  const rejectedFeeds = [...dropped, ...subfeeds.map(({ href }) => ({ href, reason: 'narrow' as const }))];
  const storedPodrolls = podrolls.map(({ href, feeds }) => {
    const shortUrls = feeds.filter((feed) => feed.length <= STORED_URL_LIMITS.length);
    return { href, feeds: shortUrls.slice(0, STORED_URL_LIMITS.recommended / podrolls.length) };
  });
  return {
    feeds: found.map(({ href, from, fingerprints }) => ({ href, from, fingerprints })),
    claimedBy,
    // A full discovery also stops once an advertised site feed works.
    isQuick: (state.isQuick && !hasSiteFeed(state)) || undefined,
    dropped: omitIfEmpty(
      rejectedFeeds
        .slice(0, MAX_DROPPED_FEED_COUNT)
        .map((droppedFeed) => ({ ...droppedFeed, href: droppedFeed.href.slice(0, STORED_URL_LIMITS.length) })),
    ),
    failure: page ? undefined : failure,
    blogrolls: omitIfEmpty(blogrolls),
    podrolls: omitIfEmpty(storedPodrolls),
  };
}

/** Returns the history after a discovery for the publisher, or for one more of its path prefixes. */
function applyDiscoveryResult(
  state: DiscoveryState,
  { request, link }: ParsedRequest,
  before: CrawlHistory,
  result: DiscoveryResult,
): CrawlHistory {
  const previousHistory = before.publisherHistory ?? {};
  const isMain = state.scope === 'publisher';
  const isComplete = !result.claimedBy;
  const requestCount = (previousHistory.requestCount ?? 0) + (isComplete && !state.isQuick ? state.requestCount : 0);
  const after: PublisherHistory = { ...previousHistory, requestCount };
  const firstSegment = getFirstPathSegment(link);
  const { role, isNested } = classifyPrefix(state, link) ?? {};
  if (isMain) {
    after.main = role === 'account' ? { ...result, isPrefixScoped: true } : result;
    after.deadOrigins =
      state.endReason === 'host-is-dead' ? [...(previousHistory.deadOrigins ?? []), link.url.origin] : undefined;
    if (hasDeadLink(state) && !state.page && !hasFeeds(after)) after.mayBeShortener = true;
  }
  if (isComplete && role === 'account') after.accountCount = (after.accountCount ?? 0) + 1;
  if (isComplete && role === 'section') after.sectionCount = (after.sectionCount ?? 0) + 1;
  if (firstSegment && isNested && !after.nestedPrefixes?.includes(firstSegment))
    after.nestedPrefixes = [...(after.nestedPrefixes ?? []), firstSegment].slice(0, MAX_NESTED_PREFIX_COUNT);
  const name = isMain && firstSegment === undefined ? undefined : getPathPrefix(link, after);
  if (name === undefined) return { publisherHistory: after };
  after.prefixResults = (previousHistory.prefixResults ?? []).filter((prefixResult) => prefixResult.name !== name);
  // A dead link says nothing about its path prefix, so another link is tried, unless the prefix's feed was found.
  const canProbeAgain = hasProbesLeft(after) && (hasFeeds(after) || requestCount < REQUEST_BUDGET);
  if (hasDeadLink(state) && canProbeAgain && (isMain || result.feeds.length === 0)) {
    if (isComplete) after.probeCount = (after.probeCount ?? 0) + 1;
    return { publisherHistory: after };
  }
  const previousResult = findPrefixResult(before, name);
  const prefixResult: PathPrefixResult = {
    ...(isMain && !role ? { feeds: [], isQuick: result.isQuick } : result),
    name,
    // A quick visit below an index page follows a full discovery of the prefix.
    ...(previousResult?.isIndexOnly && !previousResult.isQuick && { isQuick: undefined }),
    isIncidental: isIncidentalRequest(request) || undefined,
    isIndexOnly:
      (firstSegment !== undefined && result.feeds.length === 0 && !result.failure && !getSecondPathSegment(link)) ||
      undefined,
  };
  if (after.prefixResults.length < MAX_INLINE_PREFIX_COUNT)
    return { publisherHistory: { ...after, prefixResults: [...after.prefixResults, prefixResult] } };
  if (!before.overflowResult) after.overflowPrefixCount = (after.overflowPrefixCount ?? 0) + 1;
  return { publisherHistory: after, overflowResult: prefixResult };
}

/**
 * Returns the history records that a discovery changes; absent ones are unchanged. `claimedBy` is set while it is in
 * progress.
 */
export function computeHistoryUpdate(
  state: DiscoveryState,
  parsedRequest: ParsedRequest,
  before: CrawlHistory,
  claimedBy?: string,
): CrawlHistory {
  const { request, link } = parsedRequest;
  const previousHistory = before.publisherHistory ?? {};
  const result = createDiscoveryResult(state, claimedBy);
  const { feeds, dropped } = result;
  const { failure } = state;
  const inconclusive: CrawlHistory = failure && !claimedBy ? { linkHistory: { kind: 'inconclusive', failure } } : {};
  // A request that we refused says nothing about the site, and the next crawl may have other settings.
  if (state.endReason === 'unreachable' || failure?.cause === 'Blocked') return inconclusive;
  if (state.movedTo) {
    const publisherHistory = { ...previousHistory, mayBeShortener: true, probeCount: 0 };
    return { publisherHistory, linkHistory: { kind: 'moved', movedTo: state.movedTo } };
  }
  const linkHistory: CrawlHistory['linkHistory'] =
    feeds.length > 0 ? { kind: 'feeds', ...result } : { kind: 'empty', failure, dropped };
  if (state.endReason === 'link-is-feed' || request.advertised) {
    if (claimedBy) return {};
    // A known duplicate is preferred to the advertised URL, so a third party must not be able to inject one.
    if (isIndirect(request) || feeds.length === 0) return { linkHistory };
    const others = (previousHistory.linkedFeeds ?? []).filter(({ href }) => !feeds.some((feed) => feed.href === href));
    return {
      publisherHistory: { ...previousHistory, linkedFeeds: [...feeds, ...others].slice(0, MAX_LINKED_FEED_COUNT) },
      linkHistory,
    };
  }
  if (state.scope === 'link') {
    if (claimedBy) return {};
    return {
      publisherHistory: link.isFeedLike
        ? undefined
        : { ...previousHistory, probeCount: (previousHistory.probeCount ?? 0) + 1 },
      linkHistory,
    };
  }
  // Without a page or a feed it is too early to claim the publisher. On a platform that names feeds only in its pages,
  // there is no result at all.
  if (!state.page && feeds.length === 0 && (claimedBy || link.platform?.kind === 'in-page')) return inconclusive;
  const after = applyDiscoveryResult(state, parsedRequest, before, result);
  const hasLinkResult = !claimedBy && (link.isFeedLike || (failure && state.page));
  return hasLinkResult ? { ...after, linkHistory: { kind: 'empty', failure, dropped } } : after;
}
