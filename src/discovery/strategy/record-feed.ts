import type { Feed } from '../../feed/model.js';
import type { Failure } from '../../http/failure.js';
import type { FetchSuccess } from '../../http/fetch-result.js';
import { getFeedLikelihood, getFeedPathDepth } from '../../url/feed-url-patterns.js';
import { getHostRole } from '../../url/normalize-link.js';
import { getSite } from '../../url/site.js';
import { validateUrl } from '../../url/validate.js';
import { getFeedKey } from '../../url/variants.js';
import { createFailureEntry, createFeedEntry } from '../catalog-entry.js';
import type { ClassifiedLink } from '../classify-link.js';
import { isOwnFeed } from '../feed-ownership.js';
import { getCommentsLikelihood, isCommentsFeed } from './comment-feeds.js';
import { areDuplicateFeeds, computeFeedFingerprints } from './duplicate-feeds.js';
import { recordRecommendations } from './recommendations.js';
import {
  type DiscoveredFeed,
  type DiscoveryRequest,
  type DiscoveryState,
  type DropReason,
  hasSiteFeed,
  isParsed,
  type KnownFeed,
  recordDroppedFeed,
  type Via,
} from './state.js';

export type DiscoveryContext = {
  link: ClassifiedLink;
  /** The user named this link, so robots.txt and the filters for secrets and comment feeds do not apply to it. */
  isUserProvided?: boolean;
  /** There will be no retry, so every failure is final. */
  isFinalAttempt?: boolean;
};

function getVia({ via }: DiscoveryRequest): Via {
  if (via === 'section') return 'anchor';
  return via === 'home' || via === 'page' ? 'link' : via;
}

/** Every repository has a releases feed, but few have releases. A user may subscribe before the first. */
function isUnverifiedPlatformFeed(
  { via }: DiscoveryRequest,
  { link: { platform }, isUserProvided }: DiscoveryContext,
): boolean {
  return via === 'platform' && platform?.kind === 'derived' && platform.isGuess === true && !isUserProvided;
}

/** Whether the feed belongs to another site, as one in a blogroll does. */
function isForeign(feed: Feed, url: URL, { site }: ClassifiedLink): boolean {
  const isSameSite = (href = '') => getSite(URL.parse(href)?.hostname ?? '') === site;
  if (isSameSite(url.href) || isSameSite(feed.link) || feed.items.some((item) => isSameSite(item.link))) return false;
  const feedSiteHost = URL.parse(feed.link ?? '')?.hostname;
  // A feed on a podcast host often links only to the host itself.
  return (
    getHostRole(url.hostname) !== 'feed-host' ||
    (feedSiteHost !== undefined && getSite(feedSiteHost) !== getSite(url.hostname))
  );
}

/** Whether an item of `feed` is a page below `path`. The items of an article's feed link to the article itself. */
function hasItemsBelow({ items }: Feed, path: string): boolean {
  return items.some(({ link = '' }) => {
    const url = URL.parse(link);
    return url !== null && !url.hash && url.pathname.startsWith(path) && url.pathname.length > path.length;
  });
}

/** Drops the subfeeds that were fetched before a site feed was found, unless the catalog has them already. */
function dropFetchedSubfeeds(state: DiscoveryState): void {
  const subfeeds = state.found.filter(({ isSubfeed, entry }) => isSubfeed && entry);
  if (subfeeds.length === 0 || !hasSiteFeed(state)) return;
  for (const { href } of subfeeds) recordDroppedFeed(state, { href, reason: 'narrow' });
  state.found = state.found.filter((feed) => !subfeeds.includes(feed));
}

/** Of two duplicates, prefers one that parsed, then one already in the catalog, then the shorter URL. */
function isPreferredTo(feed: DiscoveredFeed, duplicate: DiscoveredFeed): boolean {
  if (!isParsed(feed) || !isParsed(duplicate)) return isParsed(feed);
  return duplicate.entry !== undefined && feed.href.length < duplicate.href.length;
}

/** Adds `feed` unless a duplicate is preferred. Returns the URL that is kept. */
function addFeed(state: DiscoveryState, feed: DiscoveredFeed): string {
  if (feed.entry) feed.entry.discoveredVia = feed.via;
  const isSame = (other: KnownFeed) =>
    getFeedKey(other.href) === getFeedKey(feed.href) || areDuplicateFeeds(other.fingerprints, feed.fingerprints);
  const index = state.found.findIndex(isSame);
  const known = state.known.find(
    (knownFeed) => isParsed(knownFeed) && knownFeed.href !== feed.href && isSame(knownFeed),
  );
  const duplicate: DiscoveredFeed | undefined = state.found[index] ?? (known && { ...known, via: feed.via });
  if (!duplicate) {
    state.found.push(feed);
    return feed.href;
  }
  const [winner, loser] = isPreferredTo(feed, duplicate) ? [feed, duplicate] : [duplicate, feed];
  state.found[index < 0 ? state.found.length : index] = { ...winner, isSubfeed: winner.isSubfeed && loser.isSubfeed };
  const alias = loser.from ?? loser.href;
  if (alias !== winner.href) recordDroppedFeed(state, { href: alias, reason: 'twin', twinOf: winner.href });
  return winner.href;
}

export function recordFeed(
  state: DiscoveryState,
  request: DiscoveryRequest,
  feed: Feed,
  fetched: FetchSuccess,
  context: DiscoveryContext,
): void {
  const { link } = context;
  const adoptsRedirects = link.platform?.kind === 'derived' && link.platform.adoptsRedirects;
  const redirectTarget = new URL(adoptsRedirects ? fetched.url : fetched.permanentUrl);
  // A redirect may add a token that the advertised URL lacks.
  const url = validateUrl(redirectTarget, context) ? new URL(request.href) : redirectTarget;
  const { href } = url;
  const isExempt = request.via === 'link' && context.isUserProvided;
  let reason: DropReason | undefined;
  if (!isExempt && isCommentsFeed(feed, url, getCommentsLikelihood(url, request.title))) reason = 'comments';
  else if (request.mustLinkBack && !isOwnFeed(link, { href }, feed.link)) reason = 'foreign';
  else if (request.via === 'anchor' && isForeign(feed, new URL(request.href), link)) reason = 'foreign';
  else if (feed.items.length === 0 && isUnverifiedPlatformFeed(request, context)) reason = 'unverified';
  if (reason) {
    recordDroppedFeed(state, { href, reason });
    return;
  }
  const entry = createFeedEntry(href, feed, fetched, new Date());
  const from = href === request.href ? undefined : request.href;
  const { possibleBasePath } = request;
  const isEmptySection = feed.items.length === 0 && request.isAdvertised && !link.platform && getFeedPathDepth(url) > 0;
  const keptHref = addFeed(state, {
    href,
    from,
    via: getVia(request),
    fingerprints: computeFeedFingerprints(feed, fetched.url),
    language: request.language,
    isSubfeed: possibleBasePath && hasItemsBelow(feed, possibleBasePath) ? undefined : request.isSubfeed,
    isEmptySection: isEmptySection || undefined,
    entry,
  });
  dropFetchedSubfeeds(state);
  recordRecommendations(state, keptHref, feed);
  if (request.via === 'link') state.endReason = 'link-is-feed';
}

/** An advertised feed that fails gets a row; a common path that fails does not. */
function shouldRecordFailure(
  { via, isAdvertised }: DiscoveryRequest,
  url: URL,
  { cause, isTransient }: Failure,
  link: ClassifiedLink,
): boolean {
  if (cause === 'Blocked') return false;
  if (isAdvertised) return true;
  // A platform's 404 means that the account is gone or has no feed, and its 403 is an opt-out.
  if (via === 'platform') return !link.isPlatformUncertain && (cause === 'RobotsDisallowed' || isTransient);
  return via === 'link' && link.isFeedLike && cause === 'RobotsDisallowed' && getFeedLikelihood(url) === 'likely';
}

export function recordFeedFailure(
  state: DiscoveryState,
  request: DiscoveryRequest,
  failure: Failure,
  context: DiscoveryContext,
): void {
  const url = new URL(request.href);
  if (validateUrl(url, context) || !shouldRecordFailure(request, url, failure, context.link)) return;
  if (isUnverifiedPlatformFeed(request, context)) {
    recordDroppedFeed(state, { href: request.href, reason: 'unverified' });
    return;
  }
  const commentsLikelihood = getCommentsLikelihood(url, request.title);
  if (commentsLikelihood === 'certain' || commentsLikelihood === 'likely') return;
  const entry = createFailureEntry(request.href, failure, new Date());
  const isUnfetched = failure.cause === 'RobotsDisallowed';
  addFeed(state, { href: request.href, via: getVia(request), isSubfeed: request.isSubfeed, isUnfetched, entry });
  if (request.via === 'link') state.endReason = 'link-is-feed';
}

/** Resolves `request` from the feeds of earlier discoveries. Returns false if none matches. */
export function reuseKnownFeed(state: DiscoveryState, request: DiscoveryRequest): boolean {
  const known =
    request.via === 'link'
      ? undefined
      : state.known.find(({ href, from }) => request.href === href || request.href === from);
  if (known) addFeed(state, { ...known, via: getVia(request) });
  return known !== undefined;
}
