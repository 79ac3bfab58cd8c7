import { resolveCatalogRows } from '../catalog/merge-variants.js';
import { type ClassifiedLink, parseAndClassifyLink } from '../discovery/classify-link.js';
import { createSkipProblem, type LinkProblem } from '../discovery/link-problem.js';
import type { DroppedFeed } from '../discovery/strategy/state.js';
import { MAX_REDIRECTS } from '../http/redirects/redirect-rules.js';
import { readBlocks } from '../store/catalog/blocks.js';
import { getFeedState } from '../store/catalog/feeds.js';
import { getRemovalsByUrl } from '../store/catalog/removals.js';
import type { FeedState } from '../store/catalog/tables.js';
import { getNextTaskTime } from '../store/crawl/pending-tasks.js';
import { getFeedsByPublisher } from '../store/crawl/publishers.js';
import { getRecommenders } from '../store/crawl/recommendations.js';
import { readHostBackoffs } from '../store/queue/host-backoffs.js';
import { type Db, type Store, type StoreOptions, withStore } from '../store/store.js';
import { BlockList } from '../url/block-list.js';
import { getUrlVariants } from '../url/variants.js';
import { decideRequest, getApplicableResults } from './frontier/request-policy.js';
import { isBlockedLink } from './frontier/scheduler.js';
import { CrawlHistoryCache, HISTORY_TTL_MS } from './history/history-cache.js';
import { findPrefixResult, getPathPrefix, isSharedHost } from './history/path-prefixes.js';
import type { CrawlHistory, DiscoveryResult, LinkHistory } from './history/records.js';

export type ExplainedFeed = {
  href: string;
  title?: string;
  /** The feed's catalog state, or why it is absent. `missing` means not yet saved, or deleted. */
  state: FeedState | 'unlisted' | 'noindex' | 'blocked' | 'missing';
  /** The cause and message of its failure. */
  reason?: string;
};

/** The crawl result of a link. Times are epoch milliseconds. */
export type Explanation = {
  /** The normalized link after `redirects`. It contains no secret. */
  link: string;
  /** The URLs that redirected to `link`, starting with the requested one. */
  redirects: string[];
  publisher?: string;
  state: 'skipped' | 'blocked' | 'waiting' | 'found' | 'failed' | 'feedless' | 'unknown';
  /** Why the link was skipped or returned no page. Its site may still have feeds. */
  failure?: Omit<LinkProblem, 'link'>;
  feeds: ExplainedFeed[];
  dropped: DroppedFeed[];
  /** Quick mode was used, so a full crawl will search further. */
  isQuick?: boolean;
  visitedAt?: number;
  /** When the result expires; for a queued link, the earliest time of its next attempt. */
  until?: number;
  /** The publishers whose blogrolls list its feeds. */
  recommendedBy: string[];
};

const MAX_LISTED_COUNT = 50;

async function explainFeeds(
  db: Db,
  hrefs: string[],
  link: ClassifiedLink,
  blocks: BlockList,
): Promise<ExplainedFeed[]> {
  const uniqueHrefs = [...new Set([...hrefs, link.url.href])];
  const [rows, removals] = [await resolveCatalogRows(db, uniqueHrefs), await getRemovalsByUrl(db, uniqueHrefs)];
  const feeds = uniqueHrefs.flatMap((href): ExplainedFeed | [] => {
    const feed = rows.get(href);
    if (typeof feed === 'object') {
      const { rss_href, title, exception_class, exception_text } = feed.row;
      const reason = exception_class ? `${exception_class}: ${exception_text}` : undefined;
      return { href: rss_href, title: title ?? undefined, state: getFeedState(feed.row), reason };
    }
    const reason = blocks.has(new URL(href)) ? 'blocked' : removals.get(href)?.reason;
    if (reason && reason !== 'moved' && reason !== 'discontinued') return { href, state: reason };
    return hrefs.includes(href) ? { href, state: 'missing' } : [];
  });
  return [...new Map(feeds.map((feed) => [feed.href, feed])).values()];
}

/** Returns the link's feeds, its dropped feeds, its failure and its recommenders. */
async function loadLinkDetails(db: Db, link: ClassifiedLink, history: CrawlHistory, blocks: BlockList) {
  const { publisher, url } = link;
  const { publisherHistory = {}, linkHistory } = history;
  const prefixResult = findPrefixResult(history, getPathPrefix(link, publisherHistory));
  const results: Partial<DiscoveryResult>[] =
    linkHistory?.kind === 'feeds'
      ? [linkHistory]
      : [
          ...getApplicableResults(link, history),
          prefixResult ?? {},
          linkHistory?.kind === 'moved' ? {} : (linkHistory ?? {}),
        ];
  const isAboutPublisher = publisher && linkHistory?.kind !== 'feeds' && !isSharedHost(publisherHistory);
  const owned = isAboutPublisher ? await getFeedsByPublisher(db, [publisher]) : [];
  const hrefs = [...results.flatMap(({ feeds = [] }) => feeds), ...owned.slice(0, MAX_LISTED_COUNT)].map(
    (feed) => feed.href,
  );
  const feeds = await explainFeeds(db, hrefs, link, blocks);
  const variants = [url.href, ...feeds.map((feed) => feed.href)].flatMap((item) => [item, ...getUrlVariants(item)]);
  const failure = results.findLast((result) => result.failure)?.failure;
  return {
    feeds,
    failure,
    dropped: [...new Map(results.flatMap(({ dropped = [] }) => dropped).map((item) => [item.href, item])).values()],
    recommendedBy: await getRecommenders(db, variants, MAX_LISTED_COUNT),
  };
}

async function buildExplanation(store: Store, url: string, redirects: string[], now: number): Promise<Explanation> {
  const emptyFields = { redirects, feeds: [], dropped: [], recommendedBy: [] };
  const link = parseAndClassifyLink(url);
  if (typeof link === 'string') {
    const { link: redactedLink, ...failure } = createSkipProblem(url, link);
    return { ...emptyFields, link: redactedLink, state: 'skipped', failure };
  }
  const { href, hostname } = link.url;
  const { publisher } = link;
  const base = { ...emptyFields, link: href, publisher };
  const blocks = new BlockList(await store.execute(readBlocks));
  if (isBlockedLink(link, blocks)) return { ...base, state: 'blocked' };

  const historyCache = new CrawlHistoryCache(store);
  const parsedRequest = { link, request: { url: href, source: 'stdin' as const } };
  const history = await historyCache.get(parsedRequest, now);
  const { publisherHistory = {} } = history;
  const variantEntries = await historyCache.load([href, ...getUrlVariants(href)], now);
  const linkEntry =
    variantEntries.get(href)?.findings || publisherHistory.main
      ? variantEntries.get(href)
      : [...variantEntries.values()].find((item) => item?.findings);
  const linkHistory = linkEntry?.findings as LinkHistory | undefined;
  if (linkHistory?.kind === 'moved') {
    if (redirects.length < MAX_REDIRECTS)
      return buildExplanation(store, linkHistory.movedTo, [...redirects, href], now);
    return {
      ...base,
      state: 'failed',
      failure: { cause: 'BadRedirect', reason: `more than ${MAX_REDIRECTS} redirects` },
    };
  }
  const detailed = {
    ...base,
    ...(await store.execute((db) => loadLinkDetails(db, link, { ...history, linkHistory }, blocks))),
  };
  const isKnown = decideRequest(parsedRequest, history, '').kind === 'known';
  const due = isKnown ? undefined : await store.execute((db) => getNextTaskTime(db, [publisher ?? href, href]));
  if (due !== undefined) {
    const backoff = (await store.execute((db) => readHostBackoffs(db, now))).find((item) => item.host === hostname);
    return { ...detailed, state: 'waiting', until: Math.max(due, backoff?.until ?? 0) || undefined };
  }
  const usesPublisherHistory = publisherHistory.main && linkHistory?.kind !== 'feeds';
  const until = usesPublisherHistory ? history.expires : linkHistory && linkEntry?.expires;
  const visitedAt = until && until - HISTORY_TTL_MS[usesPublisherHistory ? 'publisher' : 'link'];
  const visited = {
    ...detailed,
    until,
    visitedAt,
    isQuick: (usesPublisherHistory && publisherHistory.main?.isQuick) || undefined,
  };
  if (detailed.feeds.length > 0) return { ...visited, state: 'found' };
  if (linkHistory?.kind === 'inconclusive' && !usesPublisherHistory) return { ...detailed, state: 'failed' };
  if (!until) return { ...visited, state: 'unknown' };
  return {
    ...visited,
    state: (usesPublisherHistory ? publisherHistory.main?.failure : detailed.failure) ? 'failed' : 'feedless',
  };
}

/** Explains the crawl result of a link from the store, without any request. */
export function explainLink(url: string, options: StoreOptions = {}): Promise<Explanation> {
  return withStore({ ...options, mustExist: true }, (store) => buildExplanation(store, url, [], Date.now()));
}
