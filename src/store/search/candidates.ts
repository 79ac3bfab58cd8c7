// Reads what the ranking scores. Neither engine ranks, so both order the same candidates alike.
import { formatIdList, orderByIds } from '../catalog/records.js';
import { sql } from '../kysely.js';
import type { Db } from '../store.js';
import { findWithinBudget } from './budgeted-search.js';
import { buildRowCondition, buildRowLookup, concatUnique, type FeedQuery } from './query.js';
import { type FoundIds, findByPosition, readFirstIds, type SearchContext } from './query-planner.js';
import type { RankSignals } from './static-rank.js';
import { type FeedTerms, restrictToTitle } from './term-matching.js';

export type Candidate = FeedTerms & RankSignals & { id: number };

/** If fewer matches are expected, all of them are read at once, without a search of the titles. */
const MIN_TITLE_SEARCH_MATCH_COUNT = 400;

async function findTitleMatches(context: SearchContext, query: FeedQuery, limit: number): Promise<number[]> {
  const clauses = query.clauses.map((clause) => restrictToTitle(context.sample?.dropRareStems(clause) ?? clause));
  return (await findWithinBudget(context, { ...query, clauses }, limit)).ids;
}

/** Returns the first `limit` matches by index position, the best title matches first. */
export async function findTopMatches(context: SearchContext, query: FeedQuery, limit: number): Promise<number[]> {
  const titleIds = await findTitleMatches(context, query, limit);
  return titleIds.length === limit
    ? titleIds
    : concatUnique(titleIds, await findByPosition(context, query, limit), limit);
}

/** Like `findTopMatches` at a bounded cost, so it may return fewer matches than there are. */
export async function findCandidateMatches(context: SearchContext, query: FeedQuery, limit: number): Promise<FoundIds> {
  const expectedCount = context.sample?.estimateMatchCount(query.clauses) ?? 0;
  let matches =
    expectedCount < MIN_TITLE_SEARCH_MATCH_COUNT ? await findWithinBudget(context, query, limit) : undefined;
  if (matches?.isComplete) return matches;
  const titleIds = await findTitleMatches(context, query, limit);
  if (titleIds.length === limit) return { ids: titleIds, isComplete: false };
  matches ??= await findWithinBudget(context, query, limit);
  return { ids: concatUnique(titleIds, matches.ids, limit), isComplete: matches.isComplete };
}

/** Returns the first `limit` of `ids` that pass the row conditions of `query`. */
export function filterByRow(
  { db, engine }: SearchContext,
  ids: readonly number[],
  query: FeedQuery,
  limit: number,
): Promise<number[]> {
  const elements = sql.raw(engine === 'sqlite' ? 'json_each' : 'json_array_elements_text');
  const selection = sql`select cast(value as bigint) as id from ${elements}(${JSON.stringify(ids)})`;
  return readFirstIds(db, selection, buildRowLookup(query, 'candidate.id'), limit);
}

/** Returns the indexed feeds among `ids` that pass the row conditions of `query`, in order. */
export async function getCandidates(db: Db, ids: readonly number[], query: FeedQuery): Promise<Candidate[]> {
  const rows = await db
    .selectFrom('feeds')
    .innerJoin('feed_terms', 'feed_terms.id', 'feeds.id')
    .select(['feeds.id', 'state', 'article_at', 'link_count', 'feed_terms.title', 'about', 'feed_terms.headlines'])
    .where('feeds.id', 'in', formatIdList(ids))
    // `coalesce` keeps the planner from scanning a language's index instead of looking up a few ids.
    .where(sql<boolean>`coalesce(${buildRowCondition(query)}, false)`)
    .execute();
  return orderByIds(rows, ids);
}

/** Returns what identifies the publisher of each of `ids`, and its static rank. */
export function getPublisherRows(db: Db, ids: readonly number[]) {
  const columns = ['id', 'state', 'article_at', 'link_count', 'publisher', 'rss_href', 'site_href'] as const;
  return db.selectFrom('feeds').select(columns).where('id', 'in', formatIdList(ids)).execute();
}
