import { sql } from '../kysely.js';
import type { Store } from '../store.js';
import { findTopMatches } from './candidates.js';
import { buildLanguageCondition, concatUnique, type FeedQuery, needsIndex } from './query.js';
import { buildFeedCondition, type FoundIds, findInOrder, type SearchContext } from './query-planner.js';
import { type Condition, joinWithAnd } from './term-matching.js';
import { getLastIndexedId, getTermSample } from './term-sample.js';

/** A store, or a snapshot of one. */
export type StoreReader = Pick<Store, 'execute' | 'engine'>;

const MAX_SMALL_CATALOG_SIZE = 10_000;
/** Up to this many matches are fast to list, and therefore to count. */
const MAX_COUNTED_MATCHES = 500;
const NO_LIMIT = Number.MAX_SAFE_INTEGER;
/** Postgres misestimates the cost of a search: it would JIT-compile it, or compute the tsvector of every row. */
const SEARCH_SETTINGS_SQL = sql`select set_config('jit', 'off', true), set_config('enable_seqscan', 'off', true),
  set_config('work_mem', '32MB', true)`;

/** Runs `callback` with a connection configured for full-text queries. */
export function withSearchContext<Value>(
  store: StoreReader,
  callback: (context: SearchContext) => Promise<Value>,
): Promise<Value> {
  const engine = store.engine.name;
  return store.execute((db) => {
    if (engine === 'sqlite' || db.isTransaction) return callback({ db, engine });
    return db.transaction().execute(async (tx) => {
      await SEARCH_SETTINGS_SQL.execute(tx);
      return callback({ db: tx, engine });
    });
  });
}

/** Like `withSearchContext`, plus a term sample for query planning unless the catalog is small. */
export function withSampledSearchContext<Value>(
  store: StoreReader,
  callback: (context: SearchContext) => Promise<Value>,
): Promise<Value> {
  return withSearchContext(store, async (context) => {
    const lastId = await getLastIndexedId(context.db);
    const sample = lastId > MAX_SMALL_CATALOG_SIZE ? await getTermSample(context.db, store.engine, lastId) : undefined;
    return callback(sample && sample.feedCount > MAX_SMALL_CATALOG_SIZE ? { ...context, sample } : context);
  });
}

export const addFacetClauses = (query: FeedQuery): FeedQuery => ({
  ...query,
  clauses: [...query.clauses, ...query.facets],
});

/** Uses the index only if `query` has terms, so that other queries also match feeds that are not indexed yet. */
function runQuery<Value>(
  store: StoreReader,
  query: FeedQuery,
  callback: (context: SearchContext, query: FeedQuery) => Promise<Value>,
) {
  if (needsIndex(query)) return withSampledSearchContext(store, (context) => callback(context, addFacetClauses(query)));
  return store.execute((db) => callback({ db, engine: store.engine.name }, query));
}

/** Returns a query for `candidateIds`, which are known to match the terms of `query`. */
export function restrictToIds(query: FeedQuery, candidateIds: readonly number[]): FeedQuery {
  return { ...query, clauses: [], excluded: [], relatedIds: undefined, hasAllMatchesPinned: false, candidateIds };
}

async function findIds(context: SearchContext, query: FeedQuery, limit: number): Promise<number[]> {
  const { order, candidateIds, pinnedIds = [], relatedIds = [], hasAllMatchesPinned } = query;
  if (order === 'best' && candidateIds) {
    const matches = new Set(await findInOrder(context, query, 'popular', NO_LIMIT));
    return candidateIds.filter((id) => matches.has(id)).slice(0, limit);
  }
  if (order === 'best') {
    const isSufficient = hasAllMatchesPinned || pinnedIds.length >= limit;
    return concatUnique(pinnedIds, isSufficient ? [] : await findTopMatches(context, query, limit), limit);
  }
  if (hasAllMatchesPinned) return findIds(context, restrictToIds(query, pinnedIds), limit);
  if (relatedIds.length > 0) {
    const exactIds = await findIds(context, { ...query, relatedIds: undefined }, limit);
    return findIds(context, restrictToIds(query, exactIds.concat(relatedIds)), limit);
  }
  const ids = await findInOrder(context, query, order, limit);
  if (order !== 'trending' || ids.length === limit) return ids;
  return concatUnique(ids, await findInOrder(context, query, 'popular', limit), limit);
}

/** Returns the ids of the current matches. Their rows can be read later, without holding a snapshot open. */
export function findMatchingIds(store: StoreReader, query: FeedQuery, limit = NO_LIMIT): Promise<number[]> {
  return runQuery(store, query, (context, effectiveQuery) => findIds(context, effectiveQuery, limit));
}

/** Returns at least the first `count` of `findMatchingIds`, and all of them if they are few. */
export async function findFirstMatchingIds(store: StoreReader, query: FeedQuery, count: number): Promise<FoundIds> {
  const { order, candidateIds, pinnedIds = [], hasAllMatchesPinned } = query;
  if (order === 'best' && !candidateIds && hasAllMatchesPinned) return { ids: [...pinnedIds], isComplete: true };
  return withSampledSearchContext(store, async (context) => {
    const { sample } = context;
    const narrowed = addFacetClauses(query);
    const expectedCount = sample?.estimateMatchCount(narrowed.clauses) ?? 0;
    // A ranking has found all matches already, unless that is slow.
    const isCountable = hasAllMatchesPinned ?? expectedCount <= MAX_COUNTED_MATCHES;
    const limit = Math.max(count, sample ? (isCountable ? MAX_COUNTED_MATCHES + 1 : 0) : MAX_SMALL_CATALOG_SIZE);
    // Without terms, the index is only faster for a rare language or kind.
    const isRare = sample && expectedCount < Math.sqrt(limit * sample.feedCount);
    const ids = await findIds(context, needsIndex(query) || isRare ? narrowed : query, limit);
    return { ids, isComplete: ids.length < limit };
  });
}

export function countMatches(store: StoreReader, query: FeedQuery, condition?: Condition) {
  return runQuery(store, query, async (context, effectiveQuery) => {
    const selectCounts = (part: FeedQuery) => sql`select count(*) as total, coalesce(max(feeds.id), 0) as "maxId",
      count(*) filter (where state = 'failed') as failed
      from feeds where ${joinWithAnd([buildFeedCondition(context, part), condition])}`;
    const parts = [effectiveQuery, restrictToIds(query, query.relatedIds ?? [])].map(selectCounts);
    const { rows } = await sql<{
      total: number;
      failed: number;
      maxId: number;
    }>`${sql.join(parts, sql` union all `)}`.execute(context.db);
    return rows.reduce((sum, row) => ({
      total: sum.total + row.total,
      failed: sum.failed + row.failed,
      maxId: Math.max(sum.maxId, row.maxId),
    }));
  });
}

/** Counts the feeds that might match but were never fetched, so that their state, dates and language are unknown. */
export async function countUnfetched(store: StoreReader, query: FeedQuery): Promise<number> {
  const { isLive, states, activeSince, postsPerWeek, languages } = query;
  const requiresFetch = isLive || (states.length > 0 && !states.includes('unfetched'));
  const excludesAllUnfetched = requiresFetch || activeSince !== undefined || postsPerWeek.length > 0;
  if (!excludesAllUnfetched && (languages.length === 0 || languages.includes(null))) return 0;
  const relaxedQuery = {
    ...query,
    isLive: false,
    states: [],
    activeSince: undefined,
    postsPerWeek: [],
    languages: [],
    facets: [],
  };
  const isInLanguage = languages.length > 0 ? buildLanguageCondition(languages) : sql`true`;
  // A feed that robots.txt disallows is also unfetched, but a refresh would not change that.
  const isUnknown = sql<boolean>`state = 'unfetched' and exception_class is null
    and (language_code is null or ${excludesAllUnfetched ? isInLanguage : sql`false`})`;
  return (await countMatches(store, relaxedQuery, isUnknown)).total;
}

/** Counts the feeds that fail `activeSince` only because they have not been fetched since then. */
export async function countStale(store: StoreReader, query: FeedQuery): Promise<number> {
  const { activeSince } = query;
  if (activeSince === undefined) return 0;
  const isStale = sql<boolean>`article_at < ${activeSince} and checked_at < ${activeSince}`;
  return (await countMatches(store, { ...query, activeSince: undefined, isLive: false }, isStale)).total;
}
