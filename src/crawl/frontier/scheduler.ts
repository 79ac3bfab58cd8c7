import { createOutputCandidate } from '../../catalog/output/output-candidates.js';
import { createUnfetchedEntry } from '../../discovery/catalog-entry.js';
import { type ClassifiedLink, parseAndClassifyLink } from '../../discovery/classify-link.js';
import { isOwnFeed } from '../../discovery/feed-ownership.js';
import { createSkipProblem } from '../../discovery/link-problem.js';
import type { DiscoveryState } from '../../discovery/strategy/state.js';
import { MAX_REDIRECTS } from '../../http/redirects/redirect-rules.js';
import type { BlockList } from '../../url/block-list.js';
import { hasImpliedScheme } from '../../url/parse.js';
import { validateUrl } from '../../url/validate.js';
import { type CrawlContext, tryMarkStarted } from '../context.js';
import { enqueueBlogrolls } from '../handlers/blogroll-handler.js';
import { getLinkHistoryKey } from '../history/history-cache.js';
import { isSharedHost } from '../history/path-prefixes.js';
import type { DiscoveryResult } from '../history/records.js';
import type { WriteBatch } from '../output/write-batch.js';
import { type CrawlRequest, isIndirect, type LinkTask, type ParsedRequest } from '../tasks.js';
import { decideRequest, type RequestDecision } from './request-policy.js';

/** `coalescedUrlsByGroup` holds, for each publisher, the URLs that wait for its first task. */
type SchedulingPass = {
  context: CrawlContext;
  batch: WriteBatch;
  coalescedUrlsByGroup: Map<string, string[]>;
  now: number;
};

const MAX_COALESCED_URL_COUNT = 200;

/**
 * Of duplicate feeds the first fetched is kept. So pages sort first, as they compare all their feeds, then feeds by URL
 * length.
 */
function getSortKey({ request, link }: ParsedRequest): number {
  return link.isFeedLike || request.advertised ? link.url.href.length : 0;
}

export function createRedirectedRequest(request: CrawlRequest, url: string): CrawlRequest {
  return { ...request, url, redirectCount: (request.redirectCount ?? 0) + 1 };
}

export function isBlockedLink({ url, publisher }: ClassifiedLink, blocks: BlockList | undefined): boolean {
  return Boolean(blocks?.size && (blocks.has(url) || (publisher && blocks.hasPublisher(publisher))));
}

function parseRequest(
  request: CrawlRequest,
  { skipsPlatforms, getBlockList, onProblem }: CrawlContext,
): ParsedRequest | undefined {
  const link = parseAndClassifyLink(request.url);
  if (typeof link === 'string') onProblem(createSkipProblem(request.url, link));
  else if (isBlockedLink(link, getBlockList()))
    onProblem({ link: link.url.href, cause: 'Blocked', reason: 'on the block list' });
  else if ((request.redirectCount ?? 0) > MAX_REDIRECTS) {
    onProblem({ link: link.url.href, cause: 'BadRedirect', reason: `more than ${MAX_REDIRECTS} redirects` });
  } else if (!(link.platform && skipsPlatforms)) return { request, link };
  return undefined;
}

/** Records the `noindex` of an archived home page. Its absence withdraws nothing, because the archive may be old. */
async function recordArchivedOptOut(request: CrawlRequest, { context, batch, now }: SchedulingPass): Promise<void> {
  const link = parseAndClassifyLink(request.url);
  if (typeof link === 'string' || !link.publisher) return;
  const { publisherHistory = {} } = await context.historyCache.get({ request, link }, now);
  if (!isSharedHost(publisherHistory)) batch.homePages.push({ publisher: link.publisher, isNoindex: true });
}

/** Adds the feeds that an archived page advertises to the catalog and the outputs, without a request. */
function listArchivedFeeds({ request, link }: ParsedRequest, { context, batch }: SchedulingPass): void {
  const { advertised, isRatedAdult = false } = request;
  if (!advertised)
    context.onProblem({
      link: link.url.href,
      cause: 'NotArchived',
      reason: 'not from an archive, and --no-fetch is set',
    });
  const feeds: string[] = [];
  for (const { href, title, isUnsure } of advertised ?? []) {
    const url = !isUnsure && tryMarkStarted(context, `${link.publisher} ${href}`) && URL.parse(href);
    if (!url || validateUrl(url)) continue;
    const ownership = isOwnFeed(link, url) && { publisher: link.publisher, isRatedAdult };
    batch.unfetched.push({ ...createUnfetchedEntry(url.href, title), ...ownership, discoveredVia: 'tag' });
    feeds.push(url.href);
  }
  if (feeds.length > 0) batch.outputCandidates.push({ publisher: link.publisher, feeds, isListOnly: true });
}

/** Emits the feeds of earlier discovery results, and enqueues their blogrolls. */
export function emitKnownResults(
  parsedRequest: ParsedRequest,
  results: readonly DiscoveryResult[],
  batch: WriteBatch,
  context: CrawlContext,
): void {
  for (const result of results) {
    if (context.historyCache.tryMarkEmitted(result.feeds))
      batch.outputCandidates.push(createOutputCandidate(parsedRequest.link, result));
    enqueueBlogrolls(result, parsedRequest, batch, context);
  }
}

/** Creates a task for the link, or coalesces it into another. Returns false if the link is shed. */
function enqueue(
  parsedRequest: ParsedRequest,
  scope: DiscoveryState['scope'],
  { context, batch, coalescedUrlsByGroup, now }: SchedulingPass,
): boolean {
  const { request, link } = parsedRequest;
  const isNewPublisher = scope === 'publisher';
  const { href } = link.url;
  const isSchemeless = hasImpliedScheme(request.url.trim()) || undefined;
  // Links into path prefixes are coalesced, so that each discovery leaves budget for the next. Links to a new publisher
  // are coalesced only once: if the first discovery gave no result, each gets its own task.
  const canCoalesce =
    (scope === 'prefix' || (isNewPublisher && !request.isRequeued)) &&
    !link.isFeedLike &&
    !isSchemeless &&
    !request.isAdult;
  // A coalesced link keeps only its URL, and inherits the other fields from the task's request.
  const group = canCoalesce && `${link.publisher} ${isIndirect(request)} ${JSON.stringify(request.mode)}`;
  const groupUrls = group && coalescedUrlsByGroup.get(group);
  if (groupUrls && groupUrls.length < MAX_COALESCED_URL_COUNT) {
    groupUrls.push(href);
    return true;
  }
  const shedReason = request.source === 'firehose' && context.loadShedder.tryAdmit(link, isNewPublisher, now);
  if (shedReason) {
    context.onProblem({ link: href, cause: 'Shed', reason: shedReason });
    return false;
  }
  const coalescedUrls: string[] = [];
  if (group) coalescedUrlsByGroup.set(group, coalescedUrls);
  const key = request.advertised && `${getLinkHistoryKey(parsedRequest)} ${request.mode?.blogrolls ?? 0}`;
  const payload: LinkTask = {
    kind: 'link',
    request: { ...request, url: href, isRequeued: undefined },
    isSchemeless,
    coalescedUrls,
  };
  batch.tasks.push({ site: link.site, concurrencyKey: link.publisher ?? href, key, payload });
  return true;
}

function countLink({ request, link }: ParsedRequest, { linkCounter }: CrawlContext): void {
  // Nobody shared an archived page or a blogroll's entry, and a requeued link has been counted.
  const isUncounted = request.isUncounted || request.advertised || request.isRecommended || request.isRequeued;
  if (link.publisher && !isUncounted) linkCounter.countLink(link.publisher, request);
}

/** Applies `decision`. Returns the request for the redirect target, if the link is known to redirect. */
function applyDecision(parsedRequest: ParsedRequest, decision: RequestDecision, pass: SchedulingPass): CrawlRequest[] {
  const { request } = parsedRequest;
  const { context, batch } = pass;
  if (decision.kind === 'moved') return [createRedirectedRequest(request, decision.movedTo)];
  // The link still counts towards its publisher's adult flag. It gets no task, so it leaves no history for other links.
  if (request.isAdult && context.skipsAdultLinks) {
    countLink(parsedRequest, context);
    return [];
  }
  if (request.blogrolls) enqueueBlogrolls(request, parsedRequest, batch, context);
  if (decision.kind === 'known') emitKnownResults(parsedRequest, decision.results, batch, context);
  else if (!enqueue(parsedRequest, decision.scope, pass)) return [];
  if (decision.kind === 'known' && !request.isRequeued && !request.isRecommended) context.onCount?.('remembered', 1);
  countLink(parsedRequest, context);
  return [];
}

/** Turns `requests` into tasks, or into output candidates if their feeds are known, and adds those to `batch`. */
export async function scheduleRequests(
  requests: readonly CrawlRequest[],
  batch: WriteBatch,
  context: CrawlContext,
): Promise<void> {
  const now = Date.now();
  const pass: SchedulingPass = { context, batch, coalescedUrlsByGroup: new Map(), now };
  let parsedRequests: ParsedRequest[] = [];
  for (const request of requests) {
    if (request.isNoindex) await recordArchivedOptOut(request, pass);
    if (request.advertised?.length === 0) continue;
    const parsedRequest = parseRequest(request, context);
    if (parsedRequest && request.mode?.isListOnly) listArchivedFeeds(parsedRequest, pass);
    else if (parsedRequest) parsedRequests.push(parsedRequest);
  }
  if (requests[0]?.source === 'firehose') await context.loadShedder.recount(now);
  else parsedRequests.sort((a, b) => getSortKey(a) - getSortKey(b));
  while (parsedRequests.length > 0) {
    const histories = await context.historyCache.getMany(parsedRequests, now);
    const redirectedRequests = parsedRequests.flatMap((parsedRequest, index) =>
      applyDecision(parsedRequest, decideRequest(parsedRequest, histories[index] ?? {}, context.claimId), pass),
    );
    parsedRequests = redirectedRequests.flatMap((request) => parseRequest(request, context) ?? []);
  }
}
