import { createOutputCandidate } from '../../catalog/output/output-candidates.js';
import { parseAndClassifyLink } from '../../discovery/classify-link.js';
import { isOwnFeed } from '../../discovery/feed-ownership.js';
import { runDiscovery } from '../../discovery/strategy/run-discovery.js';
import { resumeDeferredRequests } from '../../discovery/strategy/stages.js';
import { createDiscoveryState, type DiscoveryState } from '../../discovery/strategy/state.js';
import type { Task } from '../../store/queue/tasks.js';
import type { TaskContext } from '../context.js';
import { computeRequestBudget, decideRequest, getApplicableResults } from '../frontier/request-policy.js';
import { createRedirectedRequest, emitKnownResults, isBlockedLink } from '../frontier/scheduler.js';
import { HISTORY_TTL_MS } from '../history/history-cache.js';
import { isSharedHost } from '../history/path-prefixes.js';
import { type CrawlHistory, getKnownFeeds, isFeedless, type PublisherHistory } from '../history/records.js';
import { computeHistoryUpdate } from '../history/update-history.js';
import type { CrawlRequest, LinkTask, ParsedRequest, TaskOutcome, VisitTask } from '../tasks.js';
import { enqueueBlogrolls } from './blogroll-handler.js';
import { getFeedProblem } from './feed-problem.js';

const hasStarted = ({ page, found, endReason }: DiscoveryState) =>
  page !== undefined || found.length > 0 || endReason !== undefined;

/**
 * Returns the discovery to start or resume, or undefined if another link's discovery has covered this one meanwhile.
 */
async function getDiscoveryState(
  { site, payload }: Task<LinkTask | VisitTask>,
  parsedRequest: ParsedRequest,
  context: TaskContext,
) {
  const { request, link } = parsedRequest;
  const storedState = payload.kind === 'visit' ? payload.state : undefined;
  if (storedState && (site !== link.site || hasStarted(storedState))) return storedState;
  const history = await context.historyCache.get(parsedRequest, Date.now());
  const decision = decideRequest(parsedRequest, history, context.claimId);
  if (decision.kind !== 'visit') return undefined;
  if (storedState?.scope === decision.scope) return storedState;
  const { publisherHistory = {} } = history;
  const coalescedUrls = request.source === 'stdin' ? payload.coalescedUrls : undefined;
  const state = createDiscoveryState({
    link: link.url.href,
    scope: decision.scope,
    isQuick: decision.isQuick,
    advertised: request.advertised,
    isSchemeless: payload.kind === 'link' ? payload.isSchemeless : payload.state.isSchemeless,
    budget: computeRequestBudget(link, publisherHistory, coalescedUrls ?? []),
    known: getKnownFeeds(publisherHistory),
  });
  // An archived page is not fetched, so its rating and `noindex` come with the request.
  state.isRatedAdult = request.isRatedAdult;
  state.isNoindex = request.isNoindex || undefined;
  return state;
}

/** Records the discovery's result in the history, and returns the link's updated history. */
async function updateHistory(
  state: DiscoveryState,
  parsedRequest: ParsedRequest,
  isComplete: boolean,
  context: TaskContext,
): Promise<CrawlHistory> {
  const now = Date.now();
  const before = await context.historyCache.get(parsedRequest, now);
  const after = computeHistoryUpdate(state, parsedRequest, before, isComplete ? undefined : context.claimId);
  context.batch.historyRecords.push(...context.historyCache.update(parsedRequest, before, after, now));
  if (after.publisherHistory) {
    const isFromThisRun = (before.expires ?? 0) - HISTORY_TTL_MS.publisher >= context.startedAt;
    const wasCounted = isFromThisRun && isFeedless(before.publisherHistory ?? {});
    const isCounted = (isFromThisRun || state.scope === 'publisher') && isFeedless(after.publisherHistory);
    context.onCount?.('feedless', Number(isCounted) - Number(wasCounted));
  }
  return {
    publisherHistory: after.publisherHistory ?? before.publisherHistory,
    overflowResult: after.overflowResult ?? before.overflowResult,
  };
}

/**
 * Moves the new catalog entries to `batch` and emits the feeds. A page's rating and `noindex` apply only to its own
 * feeds.
 */
function collectDiscoveredFeeds(
  state: DiscoveryState,
  { link }: ParsedRequest,
  history: PublisherHistory,
  { batch, onProblem }: TaskContext,
): void {
  const { publisher } = link;
  // The `noindex` of a shared host's home page does not apply to its accounts.
  const isNoindex = isSharedHost(history) ? false : state.isNoindex;
  if (publisher && isNoindex !== undefined) batch.homePages.push({ publisher, isNoindex });
  for (const feed of state.found) {
    const { entry } = feed;
    feed.entry = undefined;
    if (!entry && publisher && state.isRatedAdult) batch.adultRatings.push({ href: feed.href, publisher });
    if (!entry) continue;
    batch.discovered.push(entry);
    const problem = getFeedProblem(entry.row);
    // The failure of the link itself is reported when its discovery ends.
    if (problem && !(state.failure && feed.via === 'link')) onProblem(problem);
    if (!isOwnFeed(link, feed, entry.row.site_href)) continue;
    entry.publisher = publisher;
    entry.isRatedAdult ||= state.isRatedAdult ?? false;
  }
  if (state.found.length > 0) batch.outputCandidates.push(createOutputCandidate(link, { feeds: state.found }));
}

/**
 * Sends the requests for the task's site. A discovery ends on its link's site, whose worker alone writes the history.
 */
async function advanceDiscovery(
  { site, concurrencyKey, payload }: Task<VisitTask>,
  parsedRequest: ParsedRequest,
  context: TaskContext,
): Promise<TaskOutcome> {
  const { state } = payload;
  const { request, link } = parsedRequest;
  const nextSite = await runDiscovery(state, context.fetcher, { link }, site);
  if (site !== link.site) return { next: { site: nextSite ?? link.site, concurrencyKey, payload } };
  const isComplete = !nextSite && !resumeDeferredRequests(state);
  const history = await updateHistory(state, parsedRequest, isComplete, context);
  if (nextSite) return { next: { site: nextSite, concurrencyKey, payload } };
  collectDiscoveredFeeds(state, parsedRequest, history.publisherHistory ?? {}, context);
  enqueueBlogrolls(state, parsedRequest, context.batch, context);
  if (!isComplete) return { next: { site, concurrencyKey, payload, due: state.resumeAt } };
  if (state.failure) context.onProblem({ link: state.link, ...state.failure });
  if (state.movedTo) return { followUpRequests: [createRedirectedRequest(request, state.movedTo)] };
  // A link yields its publisher's feeds as well as those of its own path prefix.
  const isPage = !state.endReason && !request.advertised;
  if (isPage && state.scope !== 'publisher')
    emitKnownResults(parsedRequest, getApplicableResults(link, history), context.batch, context);
  return {};
}

/** Returns a request for each URL that was coalesced into the task. */
export function getCoalescedRequests(payload: LinkTask | VisitTask): CrawlRequest[] {
  const { source, mode, redirectCount, isRecommended } = payload.request;
  return (payload.coalescedUrls ?? []).map((url) => ({
    url,
    source,
    mode,
    redirectCount,
    isRecommended,
    isRequeued: true,
  }));
}

export async function handleLinkTask(task: Task<LinkTask | VisitTask>, context: TaskContext): Promise<TaskOutcome> {
  const { request } = task.payload;
  const coalescedRequests = getCoalescedRequests(task.payload);
  // The rules or the block list may have changed since the task was stored, so the link is checked again.
  const link = parseAndClassifyLink(request.url);
  const parsedRequest =
    typeof link === 'string' || isBlockedLink(link, context.getBlockList()) ? undefined : { request, link };
  const state = parsedRequest && (await getDiscoveryState(task, parsedRequest, context));
  if (!state) return { followUpRequests: [{ ...request, isRequeued: true }, ...coalescedRequests] };
  const payload: VisitTask = { kind: 'visit', request, state };
  const { next, followUpRequests = [] } = await advanceDiscovery({ ...task, payload }, parsedRequest, context);
  // Coalesced URLs wait through a request to another site, but not for a retry, which may be an hour away.
  if (next && next.due === undefined)
    return { next: { ...next, payload: { ...payload, coalescedUrls: task.payload.coalescedUrls } } };
  return { next, followUpRequests: [...followUpRequests, ...coalescedRequests] };
}
