import {
  createPermanentFailure,
  createTransientFailure,
  type Failure,
  isNoResponseFailure,
} from '../../http/failure.js';
import {
  createRedirectState,
  type FetchFailure,
  type FetchResult,
  type FetchSuccess,
  pickRedirectState,
  type UnfollowedRedirect,
} from '../../http/fetch-result.js';
import type { Fetcher, FetchOptions } from '../../http/fetcher.js';
import { isLoginOrConsent } from '../../http/redirects/redirect-rules.js';
import { releaseBuffer } from '../../http/response-body.js';
import { getRetryTime } from '../../queue/reschedule.js';
import { getFeedLikelihood } from '../../url/feed-url-patterns.js';
import { toggleScheme } from '../../url/parse.js';
import { getSite, getUrlSite } from '../../url/site.js';
import { stripWww } from '../../url/variants.js';
import { type ClassifiedLink, classifyLink, isHomePage } from '../classify-link.js';
import { parseFeedResponse } from '../parse-response.js';
import { processFeedListPage, processSectionPage } from './linked-pages.js';
import { processPage } from './process-page.js';
import { type DiscoveryContext, recordFeed, recordFeedFailure, reuseKnownFeed } from './record-feed.js';
import { canRequestHomePage, getNextRequest, isSpeculative } from './stages.js';
import { type DiscoveryRequest, type DiscoveryState, hasSiteFeed, hasUnresponsiveLink } from './state.js';

const isPageRequest = ({ via }: DiscoveryRequest) => via === 'link' || via === 'home' || via === 'page';
const mayListFeeds = ({ via, isFromFeedList, isSubfeed }: DiscoveryRequest) =>
  (via === 'anchor' || via === 'tag') && !isFromFeedList && !isSubfeed;

const MAX_CLIENT_REDIRECT_COUNT = 5;
const LOGIN_REDIRECT_FAILURE = createPermanentFailure(
  'LoginRequired',
  'client-side redirect to a login or consent page',
);
const CLIENT_REDIRECT_LOOP_FAILURE = createPermanentFailure('BadRedirect', 'too many client-side redirects');

function isOwnPage(url: URL, link: ClassifiedLink): boolean {
  if (!link.publisher) return link.platform ? getSite(url.hostname) === link.site : url.hostname === link.url.hostname;
  const target = classifyLink(url);
  return typeof target !== 'string' && target.publisher === link.publisher;
}

/** A page's redirect to another publisher moves the link. A feed keeps its URL unless the redirect is permanent. */
function redirectsToOtherPublisher(request: DiscoveryRequest, target: URL, link: ClassifiedLink): boolean {
  return isPageRequest(request) && !(request.via === 'link' && link.isFeedLike) && !isOwnPage(target, link);
}

function recordMove(state: DiscoveryState, request: DiscoveryRequest, target: string): void {
  // A redirect of the home page does not invalidate a page that was already fetched.
  if (request.via !== 'link' && state.page) return;
  state.endReason = 'moved';
  state.movedTo = target;
}

/** Whether a speculative request redirects to the home page or to a tried URL, or exceeds the budget. */
function shouldAbandonRedirect(
  state: DiscoveryState,
  request: DiscoveryRequest,
  target: URL,
  requestCount: number,
): boolean {
  if (!isSpeculative(request)) return false;
  const isPastBudget = requestCount >= state.budget && !hasSiteFeed(state);
  const isSameSite = getSite(target.hostname) === getUrlSite(request.href);
  if (isPastBudget && isSameSite) return true;
  if (request.via === 'page') return false;
  // A section may have moved to the root of a subdomain. On another site it has another publisher.
  if (request.via === 'section' && stripWww(target.hostname) !== stripWww(new URL(request.href).hostname))
    return !isSameSite || state.tried.includes(target.href);
  const isRoot = target.pathname === '/' && !target.search && getFeedLikelihood(target) === 'none';
  return state.tried.includes(target.href) || (isRoot && request.via !== 'home');
}

function deferRequest(state: DiscoveryState, request: DiscoveryRequest, resumeAt: number): void {
  state.deferred.push({ ...request, redirectState: undefined });
  state.resumeAt = Math.max(state.resumeAt, resumeAt);
}

/** Anyone can post a link that times out, so the home page is requested once before the host counts as dead. */
const isLivenessProbe = (state: DiscoveryState, request: DiscoveryRequest) =>
  request.via === 'home' && hasUnresponsiveLink(state);

function recordPageFailure(
  state: DiscoveryState,
  request: DiscoveryRequest,
  failure: Failure,
  { link }: DiscoveryContext,
): void {
  const isHostFailure =
    isNoResponseFailure(failure) || failure.cause === 'TlsError' || failure.cause === 'RobotsUnreachable';
  if (isLivenessProbe(state, request) && isHostFailure) state.endReason = 'host-is-dead';
  if (request.via === 'home' && failure.status === 404) state.hasNoHomePage = true;
  if (request.via !== 'link') return;
  state.failure = { cause: failure.cause, reason: failure.reason, status: failure.status };
  const probesHomePage = hasUnresponsiveLink(state) && canRequestHomePage(state, link) && !isHomePage(link.url, link);
  if (failure.cause === 'PrivateAddress' || failure.cause === 'Blocked') state.endReason = 'unreachable';
  else if (isHostFailure && !probesHomePage) state.endReason = 'host-is-dead';
}

function recordFailure(
  state: DiscoveryState,
  request: DiscoveryRequest,
  failure: Failure,
  context: DiscoveryContext,
): void {
  const mayNeedOtherScheme =
    failure.cause === 'TlsError' || (isNoResponseFailure(failure) && failure.cause !== 'DnsError');
  const hasLinkScheme = request.href.startsWith(context.link.url.protocol);
  if (state.isSchemeless && request.via === 'link' && mayNeedOtherScheme && hasLinkScheme) {
    state.pending.unshift({ ...request, href: toggleScheme(request.href), redirectState: undefined });
    return;
  }
  const attempts = (request.attempts ?? 0) + 1;
  const retryAt =
    context.isFinalAttempt || isLivenessProbe(state, request) ? undefined : getRetryTime(failure, attempts, Date.now());
  if (retryAt) {
    deferRequest(state, { ...request, href: request.via === 'link' ? state.link : request.href, attempts }, retryAt);
    return;
  }
  state.tried.push(request.href);
  recordFeedFailure(state, request, failure, context);
  if (!state.endReason) recordPageFailure(state, request, failure, context);
}

function recordPage(
  state: DiscoveryState,
  request: DiscoveryRequest,
  fetched: FetchSuccess,
  context: DiscoveryContext,
): void {
  const { link } = context;
  if (fetched.redirectCount > 0 && !isOwnPage(new URL(fetched.url), link)) {
    recordMove(state, request, fetched.url);
    return;
  }
  const target = processPage(state, request, fetched, context);
  if (!target) return;
  if (isLoginOrConsent(target)) recordFailure(state, request, LOGIN_REDIRECT_FAILURE, context);
  else if (link.platform || !isOwnPage(target, link)) recordMove(state, request, target.href);
  else if (state.requestCount < MAX_CLIENT_REDIRECT_COUNT)
    state.pending.unshift({ via: request.via, href: target.href });
  else recordFailure(state, request, CLIENT_REDIRECT_LOOP_FAILURE, context);
}

function recordFetched(
  state: DiscoveryState,
  request: DiscoveryRequest,
  fetched: FetchSuccess,
  context: DiscoveryContext,
): void {
  const parsed = parseFeedResponse(fetched);
  // The target of a temporary redirect may also be advertised, and be the duplicate with the shorter URL.
  state.tried.push(request.href, parsed.kind === 'feed' ? fetched.permanentUrl : fetched.url);
  if (parsed.kind === 'feed') recordFeed(state, request, parsed.feed, fetched, context);
  else if (isPageRequest(request) && parsed.cause === 'NotAFeed') recordPage(state, request, fetched, context);
  else if (request.via === 'section') processSectionPage(state, fetched, context);
  else {
    recordFailure(state, request, createPermanentFailure(parsed.cause, parsed.reason, fetched.status), context);
    if (!state.isQuick && mayListFeeds(request)) processFeedListPage(state, fetched, context);
  }
}

function recordRedirect(
  state: DiscoveryState,
  request: DiscoveryRequest,
  outcome: UnfollowedRedirect,
  { link }: DiscoveryContext,
): void {
  const target = new URL(outcome.url);
  if (redirectsToOtherPublisher(request, target, link)) {
    state.tried.push(request.href);
    recordMove(state, request, outcome.url);
  } else if (shouldAbandonRedirect(state, request, target, state.requestCount)) state.tried.push(request.href);
  else state.pending.unshift({ ...request, redirectState: pickRedirectState(outcome) });
}

function countRequests(outcome: FetchSuccess | FetchFailure | UnfollowedRedirect, redirectsBefore: number): number {
  const isSent =
    outcome.kind === 'fetched' || (outcome.kind === 'failed' && outcome.status !== undefined && !outcome.isTransient);
  return outcome.redirectCount - redirectsBefore + Number(isSent);
}

function recordOutcome(
  state: DiscoveryState,
  request: DiscoveryRequest,
  outcome: FetchResult,
  context: DiscoveryContext,
): void {
  if (outcome.kind === 'fetched') recordFetched(state, request, outcome, context);
  else if (outcome.kind === 'redirected') recordRedirect(state, request, outcome, context);
  else if (outcome.kind === 'failed') recordFailure(state, request, outcome, context);
  else if (context.isFinalAttempt)
    recordFailure(state, request, createTransientFailure('ConnectionError', outcome.reason), context);
  else deferRequest(state, request, outcome.retryAt);
}

/**
 * Sends the discovery's requests until none is left, or until the next is for a site other than `site`, which it then
 * returns. Without `site`, it sends requests to any site.
 */
export async function runDiscovery(
  state: DiscoveryState,
  fetcher: Fetcher,
  context: DiscoveryContext,
  site?: string,
): Promise<string | undefined> {
  const { link } = context;
  for (let request = getNextRequest(state, link); request; request = getNextRequest(state, link)) {
    if (reuseKnownFeed(state, request)) {
      state.pending.shift();
      continue;
    }
    const redirectState = request.redirectState ?? createRedirectState(request.href);
    const requestSite = redirectState.url.startsWith(`${link.url.origin}/`) ? link.site : getUrlSite(redirectState.url);
    if (site !== undefined && requestSite !== site) return requestSite;
    const currentRequest = request;
    const options: FetchOptions = {
      resourceType: isPageRequest(request) || request.via === 'anchor' || request.via === 'section' ? 'link' : 'feed',
      prefersFeed: request.via === 'anchor' || (request.via === 'link' && (link.isFeedLike || context.isUserProvided)),
      ignoresRobots: context.isUserProvided && !isSpeculative(request),
      isUserProvided: context.isUserProvided,
      shouldFollowRedirect: (target, redirects) =>
        getSite(target.hostname) === requestSite &&
        !redirectsToOtherPublisher(currentRequest, target, link) &&
        !shouldAbandonRedirect(
          state,
          currentRequest,
          target,
          state.requestCount + redirects - redirectState.redirectCount,
        ),
    };
    const outcome = await fetcher.get(redirectState, options);
    if (requestSite === link.site && outcome.kind !== 'deferred')
      state.requestCount += countRequests(outcome, redirectState.redirectCount);
    state.pending.shift();
    recordOutcome(state, request, outcome, context);
    if (outcome.kind === 'fetched') releaseBuffer(outcome.body);
  }
  return undefined;
}
