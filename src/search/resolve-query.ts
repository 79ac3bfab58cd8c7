// Turns a filter into a store query, doing the steps that depend on the catalog: spelling, ranking and similar feeds.
import type { FeedQuery } from '../store/search/query.js';
import { findMatchingIds, restrictToIds, type StoreReader, withSampledSearchContext } from '../store/search/select.js';
import { getTermSample } from '../store/search/term-sample.js';
import { getSearchModel } from './embedding/model-selection.js';
import { type CatalogFilter, toArray } from './filter.js';
import { buildFeedQuery } from './query-builder.js';
import { extractUrl } from './query-parser.js';
import { rankFeeds } from './ranking/rank-feeds.js';
import { correctSpelling } from './ranking/spelling.js';
import { sampleFeedIds } from './sample-feeds.js';
import { findSimilarFeedIds } from './similar/similar-feeds.js';
import { findParentSiteFeeds, findSiteFeeds } from './site-feeds.js';

export type SearchNotes = {
  /** `meaning` if the embedding model ranked the results. */
  searchMode: 'meaning' | 'words';
  /** The search that ran instead of a misspelled one. */
  correction?: string;
};

export type ResolvedQuery = SearchNotes & { query: FeedQuery };

/**
 * Pins the feeds that `url` points to. If nothing matches, those of the parent domain do instead. Returns undefined if
 * only other feeds match, as for a name such as `node.js`.
 */
async function resolveUrlQuery(store: StoreReader, query: FeedQuery, url: string): Promise<FeedQuery | undefined> {
  const siteIds = (await findSiteFeeds(store, url)).map(({ id }) => id);
  if (siteIds.length > 0)
    return { ...query, pinnedIds: await findMatchingIds(store, { ...query, candidateIds: siteIds, order: 'best' }) };
  if ((await findMatchingIds(store, { ...query, order: 'popular' }, 1)).length > 0) return undefined;
  const candidateIds = (await findParentSiteFeeds(store, url)).map(({ id }) => id);
  return { ...query, clauses: query.clauses.slice(1), candidateIds };
}

/**
 * Similar feeds are selected before other conditions apply, so an extra condition can only narrow the result.
 * `maxScanCount` bounds the index matches that each statement reads.
 */
async function resolveMatches(
  store: StoreReader,
  filter: CatalogFilter,
  maxScanCount?: number,
): Promise<ResolvedQuery> {
  const { search = '', related = false } = filter;
  const buildQuery = (text: string) => ({
    ...buildFeedQuery({ ...filter, search: text }, Date.now()),
    scanLimit: maxScanCount === undefined ? undefined : { maxCount: maxScanCount, isExceeded: false },
  });
  const query = buildQuery(search);
  const like = toArray(filter.like);
  const model = related || like.length > 0 ? await getSearchModel(store) : undefined;
  const searchMode = model ? 'meaning' : 'words';
  if (like.length > 0)
    return { searchMode, query: { ...query, candidateIds: await findSimilarFeedIds(store, like, model) } };
  const url = extractUrl(search);
  const urlQuery = url && (await resolveUrlQuery(store, query, url));
  if (urlQuery) return { searchMode, query: urlQuery };
  if (!search.trim() || query.clauses.length === 0 || (query.order !== 'best' && !related))
    return { searchMode, query };
  return withSampledSearchContext(store, async (context) => {
    const sample = context.sample ?? (await getTermSample(context.db, store.engine));
    const correction = related ? await correctSpelling(context, sample, search, model) : undefined;
    const ranking = { context, engine: store.engine, sample, model };
    const ranked = await rankFeeds(ranking, correction ? buildQuery(correction) : query, correction ?? search, related);
    return { searchMode, correction, query: ranked };
  });
}

/** Like `resolveMatches`, but restricts the query to `filter.sample` of its matches, which keep their order. */
export async function resolveFeedQuery(
  store: StoreReader,
  filter: CatalogFilter,
  maxScanCount?: number,
): Promise<ResolvedQuery> {
  const resolved = await resolveMatches(store, filter, maxScanCount);
  if (filter.sample === undefined) return resolved;
  const ids = await sampleFeedIds(store, await findMatchingIds(store, resolved.query), filter.sample, filter.seed);
  return { ...resolved, query: { ...restrictToIds(resolved.query, ids), facets: [], order: 'best' } };
}
