import { getUrlSite } from '../../url/site.js';
import type { ClassifiedLink } from '../classify-link.js';
import { getCommonFeedUrls } from './common-paths.js';
import {
  type DiscoveryRequest,
  type DiscoveryState,
  getMaxFeedCount,
  hasDeadLink,
  hasSiteFeed,
  hasUnresponsiveLink,
  isParsed,
  MAX_FEEDS_PER_PAGE,
  REQUEST_BUDGET,
  recordDroppedFeed,
  STAGES,
  type Stage,
} from './state.js';

/** Anchors and common paths alternate, so that neither can use the whole budget. */
const STAGE_REQUEST_COUNTS = { anchors: 3, homeAnchors: 2, commonPaths: 4, moreSectionPages: 2 };

/** Allows for two pages, the feeds, and a duplicate of each. */
const getMaxRequestCountWithFeeds = (state: DiscoveryState) => 2 * (getMaxFeedCount(state) + 2);

/** Whether discovery goes beyond the link and the feeds that it declares. */
const allowsSpeculation = (state: DiscoveryState, link: ClassifiedLink) =>
  !state.isQuick && state.scope !== 'link' && isOwnSite(link);

/** Whether the publisher has its own site, as opposed to an account that only a platform rule covers. */
const isOwnSite = (link: ClassifiedLink) => !link.platform || link.isPlatformUncertain === true;

/** Whether the discovery may request the home page. */
export const canRequestHomePage = (state: DiscoveryState, link: ClassifiedLink) =>
  state.scope === 'publisher' && isOwnSite(link);

const isOnSite = ({ href }: DiscoveryRequest, link: ClassifiedLink) => getUrlSite(href) === link.site;

/**
 * Removes and returns up to `count` anchors. With `link`, only those on its site: others need a new connection, so they
 * come last.
 */
function takeAnchors(state: DiscoveryState, count: number, link?: ClassifiedLink): DiscoveryRequest[] {
  const taken = state.anchors?.filter((anchor) => !link || isOnSite(anchor, link)).slice(0, count) ?? [];
  state.anchors = state.anchors?.filter((anchor) => !taken.includes(anchor));
  return taken;
}

function takeSectionPages(state: DiscoveryState, count: number): DiscoveryRequest[] {
  const untried = state.sectionPages?.filter((href) => !state.tried.includes(href)) ?? [];
  state.sectionPages = untried.slice(count);
  return untried.slice(0, count).map((href) => ({ via: 'section', href }));
}

function createCommonPathRequests(state: DiscoveryState, link: ClassifiedLink): DiscoveryRequest[] {
  if (!allowsSpeculation(state, link)) return [];
  const page = new URL(state.page ?? link.url);
  // After a dead link, the home page gives the origin and the link gives the section.
  if (state.failure) page.pathname = link.url.pathname;
  return getCommonFeedUrls({
    page,
    homePath: link.homePath,
    generator: state.generator,
    basePath: state.basePath,
    sectionPath: state.sectionPath,
    hasNoHomePage: state.hasNoHomePage,
    failedUrls: state.found.filter((feed) => !isParsed(feed) && !feed.isUnfetched).map(({ href }) => href),
    isSectionOnly: state.scope === 'prefix',
    hasReducedBudget: state.budget < REQUEST_BUDGET,
  }).map((href) => ({ via: 'guess', href }));
}

const REQUESTS_BY_STAGE: Record<Stage, (state: DiscoveryState, link: ClassifiedLink) => DiscoveryRequest[]> = {
  link: (_, { url, platform, isFeedLike }) =>
    platform?.kind !== 'derived' || isFeedLike ? [{ via: 'link', href: url.href }] : [],
  platform: (_, { platform }) =>
    platform?.kind === 'derived' ? platform.feeds.map((href) => ({ via: 'platform', href })) : [],
  'fallback-link': (_, { url, platform }) =>
    platform?.kind === 'derived' && platform.fallsBack ? [{ via: 'link', href: url.href }] : [],
  // A page that declares feeds is not scanned for anchors, so it is fetched again if none of them worked.
  'page-refetch': (state, link) =>
    allowsSpeculation(state, link) && state.page && !state.anchors ? [{ via: 'page', href: state.page }] : [],
  'first-anchors': (state, link) => takeAnchors(state, STAGE_REQUEST_COUNTS.anchors, link),
  home: (state, link) => {
    const isRequested = canRequestHomePage(state, link) && (!state.isQuick || hasUnresponsiveLink(state));
    return isRequested ? [{ via: 'home', href: new URL(link.homePath, state.page ?? link.url).href }] : [];
  },
  'home-anchors': (state, link) => takeAnchors(state, STAGE_REQUEST_COUNTS.homeAnchors, link),
  // The first common paths are more likely than a section page, so they keep their part of the budget.
  'first-section-page': (state) =>
    takeSectionPages(state, Number(state.requestCount + STAGE_REQUEST_COUNTS.commonPaths < state.budget)),
  'first-common-paths': (state, link) =>
    createCommonPathRequests(state, link).slice(0, STAGE_REQUEST_COUNTS.commonPaths),
  // If the first section page failed, the others are unlikely to work.
  'more-section-pages': (state) =>
    takeSectionPages(state, state.sectionPath ? STAGE_REQUEST_COUNTS.moreSectionPages : 0),
  'more-anchors': (state, link) => takeAnchors(state, STAGE_REQUEST_COUNTS.homeAnchors, link),
  // A site that refuses page requests may still serve a feed, but only the first few common paths are tried.
  'last-common-paths': (state, link) =>
    state.page
      ? createCommonPathRequests(state, link).filter(
          ({ href }) => !state.deferred.some((request) => request.href === href),
        )
      : [],
  'last-anchors': (state, link) => takeAnchors(state, MAX_FEEDS_PER_PAGE, link),
  'foreign-anchors': (state) => takeAnchors(state, MAX_FEEDS_PER_PAGE),
  subfeeds: (state) => (state.known.some(isParsed) ? [] : state.subfeeds.splice(0, MAX_FEEDS_PER_PAGE)),
};

/** Whether a request is speculative, as opposed to one for the link or a feed that its page declares. */
export function isSpeculative({ via }: DiscoveryRequest): boolean {
  return via === 'guess' || via === 'anchor' || via === 'home' || via === 'section' || via === 'page';
}

/** Reserves one request for a subfeed, and one for another link under a dead link's path prefix. */
function getSpeculativeBudget(state: DiscoveryState): number {
  return state.budget - Number(state.subfeeds.length > 0) - Number(hasDeadLink(state));
}

function shouldSendRequest(request: DiscoveryRequest, state: DiscoveryState, link: ClassifiedLink): boolean {
  if (request.redirectState) return true;
  if (request.via !== 'page' && !request.isNegotiated && state.tried.includes(request.href)) return false;
  if (hasSiteFeed(state))
    return (
      !isSpeculative(request) || (request.via === 'anchor' && state.requestCount < getMaxRequestCountWithFeeds(state))
    );
  // A retry is always sent, even if later requests have used up the budget meanwhile.
  if (request.isAdvertised || request.attempts || (request.isSubfeed && state.found.some(isParsed))) return true;
  if (!isSpeculative(request)) return state.requestCount < REQUEST_BUDGET;
  return state.requestCount < getSpeculativeBudget(state) || !isOnSite(request, link);
}

/** Returns the next request, which stays first in `state.pending` until its outcome is recorded. */
export function getNextRequest(state: DiscoveryState, link: ClassifiedLink): DiscoveryRequest | undefined {
  while (!state.endReason) {
    const [request] = state.pending;
    if (request) {
      const shouldSend = shouldSendRequest(request, state, link);
      const maxFeedCount = hasSiteFeed(state) ? getMaxFeedCount(state) : MAX_FEEDS_PER_PAGE;
      if (shouldSend && state.found.length < maxFeedCount) return request;
      if (shouldSend) recordDroppedFeed(state, { href: request.href, reason: 'too many' });
      state.pending.shift();
    } else if (hasSiteFeed(state)) {
      // A page with one feed among its anchors often has more.
      if (!state.anchors?.length || !state.found.some(({ via }) => via === 'anchor')) return undefined;
      state.pending = takeAnchors(state, Infinity);
    } else {
      const stage = STAGES[state.stage ? STAGES.indexOf(state.stage) + 1 : 0];
      // A page or feed with a pending retry may still succeed, so no speculative request is sent meanwhile.
      if (!stage || state.deferred.some(({ via }) => via !== 'guess' && via !== 'anchor' && via !== 'section'))
        return undefined;
      state.stage = stage;
      state.pending = REQUESTS_BY_STAGE[stage](state, link);
    }
  }
  return undefined;
}

/** Moves the deferred requests that are still needed to `state.pending`. Returns true if there are any. */
export function resumeDeferredRequests(state: DiscoveryState): boolean {
  const deferred = state.endReason ? [] : state.deferred;
  state.pending = deferred.filter((request) => !(hasSiteFeed(state) && isSpeculative(request)));
  state.deferred = [];
  return state.pending.length > 0;
}
