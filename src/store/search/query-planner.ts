// Chooses how to find the first matches in a sort order. Sorting all matches of a common word takes seconds, but they
// are dense enough for a short ordered scan to find enough. For a rare word, the full-text index is faster.
import { type RawBuilder, sql } from '../kysely.js';
import type { Db, EngineName } from '../store.js';
import { buildRowCondition, buildRowLookup, type FeedQuery, needsIndex, readIds } from './query.js';
import { ID_RANGE } from './static-rank.js';
import {
  buildIndexCondition,
  buildTextCondition,
  type Clause,
  type Condition,
  getClauseTerms,
  isMultiTermPhrase,
  joinWithAnd,
} from './term-matching.js';
import type { TermSample } from './term-sample.js';

/** A small catalog has no `sample`, since every query plan is fast. */
export type SearchContext = { db: Db; engine: EngineName; sample?: TermSample };
/** `isComplete` is true if there is no other match. */
export type FoundIds = { ids: number[]; isComplete: boolean };

const SORT_ORDERS = {
  popular: { by: sql`link_count desc, feeds.id`, index: 'feeds_by_links' },
  recent: { by: sql`article_at desc, feeds.id`, index: 'feeds_by_article' },
  added: { by: sql`added_at desc, feeds.id desc`, index: 'feeds_by_age' },
  trending: { by: sql`trend desc, feeds.id`, index: 'feeds_by_trend' },
};
/** Testing one feed's text costs as much as reading this many postings for a prefix. */
const POSTINGS_PER_TEST = 24;
/** Selected in place of the first match beyond a scan limit. No feed has this id. */
const EXCESS_ID = 0;
/** Up to this many recently added feeds are faster to sort than to find by scanning in another order. */
const MAX_SORTED_ADDED_COUNT = 10_000;

/**
 * Chooses the clauses to evaluate with the index. It reads all postings of a prefix before it returns a row, so it can
 * be cheaper to test a common prefix on the other clauses' matches until `limit` of them pass.
 */
export function chooseIndexedClauses(
  { engine, sample }: SearchContext,
  { clauses }: FeedQuery,
  limit = Infinity,
  maxTestCount = Infinity,
): Clause[] {
  if (!sample) return clauses;
  const estimatePostingCount = (clause: Clause) =>
    getClauseTerms([clause]).reduce(
      (sum, term) => sum + (term.isPrefix ? sample.estimateTermFraction(term) * sample.feedCount : 0),
      0,
    );
  const estimateCost = (indexed: Clause[]) => {
    const selectivity = sample.estimateSelectivity(clauses.filter((clause) => !indexed.includes(clause)));
    const matchCount = sample.estimateMatchCount(indexed);
    // Postgres tests every match, in order to sort them.
    const testCount = Math.min(matchCount, maxTestCount, engine === 'sqlite' ? limit / selectivity : Infinity);
    const testCost = indexed === clauses ? 0 : testCount * POSTINGS_PER_TEST;
    return indexed.reduce((sum, clause) => sum + estimatePostingCount(clause), testCost);
  };
  let best = clauses;
  for (const clause of clauses
    .filter(estimatePostingCount)
    .sort((a, b) => estimatePostingCount(b) - estimatePostingCount(a))) {
    const candidate = best.filter((other) => other !== clause);
    if (estimateCost(candidate) < estimateCost(best)) best = candidate;
  }
  return best;
}

/** Returns the number of rows to scan for `limit` matches, or undefined if reading all matches should be cheaper. */
function chooseScanLength(
  { sample }: SearchContext,
  { clauses, scanLimit }: FeedQuery,
  limit: number,
): number | undefined {
  if (!sample) return undefined;
  // Measured, because words correlate with each other and with the language.
  const selectivity = sample.measureSelectivity(clauses);
  const matchCount = Math.ceil(selectivity * sample.feedCount);
  return limit / selectivity < matchCount ? Math.min(2 * matchCount, scanLimit?.maxCount ?? Infinity) : undefined;
}

/** Selects the `position` of up to `maxCount` feeds that the index lists for `clauses`: on SQLite, the first. */
function selectPostings(engine: EngineName, clauses: Clause[], maxCount?: number): RawBuilder<unknown> {
  const limit = maxCount === undefined ? getOptimizationFence(engine) : sql`limit ${maxCount}`;
  if (clauses.length === 0) return sql`select * from feed_terms order by position ${limit}`;
  const byIndex = buildIndexCondition(engine, clauses);
  return engine === 'sqlite'
    ? sql`select rowid as position from feed_search where ${byIndex} order by rowid ${limit}`
    : sql`select * from feed_terms where ${byIndex} ${limit}`;
}

/**
 * Selects the ids of feeds whose terms match, by position, and then `EXCESS_ID` if `maxTestCount` left some untested.
 * SQLite reads only as many as are consumed.
 */
function selectIndexMatches(
  context: SearchContext,
  query: FeedQuery,
  indexed: Clause[],
  maxTestCount?: number,
): RawBuilder<unknown> {
  const { engine } = context;
  const { clauses, excluded } = query;
  const tested = clauses.filter((clause) => !indexed.includes(clause) || clause.some(isMultiTermPhrase));
  const byText = buildTextCondition(engine, tested, excluded);
  const isExcess = maxTestCount ? sql`row_number() over () > ${maxTestCount}` : sql`false`;
  const postings = sql`select *, ${isExcess} as is_excess
    from (${selectPostings(engine, indexed, maxTestCount && maxTestCount + 1)}) postings`;
  const selectMatches = (id: string, table: string, isMatch: RawBuilder<unknown>) =>
    sql`select case when is_excess then ${sql.lit(EXCESS_ID)} else ${sql.raw(id)} end as id
      from (${postings}) ${sql.raw(table)} where is_excess or ${isMatch}`;
  if (indexed.length === 0) return selectMatches('id', 'feed_terms', byText);
  if (engine === 'postgres') return sql`${selectMatches('id', 'feed_terms', byText)} order by is_excess, position`;
  const hasText = sql`(select ${byText} from feed_terms where position = posting.position)`;
  return selectMatches(`position % ${ID_RANGE}`, 'posting', tested.length + excluded.length > 0 ? hasText : sql`true`);
}

/** Sets `scanLimit.isExceeded` if the index has more matches for `query` than are tested. */
async function checkScanLimit(context: SearchContext, query: FeedQuery): Promise<void> {
  const { db, engine, sample } = context;
  const { scanLimit } = query;
  if (!scanLimit || !sample) return;
  const indexed = chooseIndexedClauses(context, query);
  // Each clause bounds the count, and the factor allows for sampling error.
  if (indexed.some((clause) => 2 * sample.estimateMatchCount([clause]) < scanLimit.maxCount)) return;
  const overflow = sql`select position as id from (${selectPostings(engine, indexed, scanLimit.maxCount + 1)}) posting
    limit 1 offset ${scanLimit.maxCount}`;
  scanLimit.isExceeded ||= (await readIds(db, overflow)).length > 0;
}

/** Keeps the order of `selection`. Sorting again would make the engine evaluate the whole selection first. */
export function readFirstIds(
  db: Db,
  selection: RawBuilder<unknown>,
  condition: Condition,
  limit: number,
): Promise<number[]> {
  return readIds(db, sql`select id from (${selection}) candidate where ${condition} limit ${limit}`);
}

function buildTermsCondition({ engine }: SearchContext, { clauses, excluded }: FeedQuery, id: string): Condition {
  return sql`(select ${buildTextCondition(engine, clauses, excluded)} from feed_terms where feed_terms.id = ${sql.ref(id)})`;
}

/** Returns all of `query` as a condition on a row of `feeds`. */
export function buildFeedCondition(context: SearchContext, query: FeedQuery): Condition {
  if (!needsIndex(query)) return buildRowCondition(query);
  const matches = query.candidateIds
    ? buildTermsCondition(context, query, 'feeds.id')
    : sql<boolean>`feeds.id in (${selectIndexMatches(context, query, chooseIndexedClauses(context, query), query.scanLimit?.maxCount)})`;
  return joinWithAnd([buildRowCondition(query), matches]);
}

/**
 * Returns the first `limit` matches by position among the first `maxTestCount` postings of `indexed`, a subset of
 * `query.clauses`. If `indexed` is empty, it scans the feeds by position.
 */
export async function findInPostings(
  context: SearchContext,
  query: FeedQuery,
  indexed: Clause[],
  maxTestCount: number | undefined,
  limit: number,
): Promise<FoundIds> {
  const selection = sql`${selectIndexMatches(context, query, indexed, maxTestCount)} ${getOptimizationFence(context.engine)}`;
  const matchesRow = sql<boolean>`candidate.id = ${sql.lit(EXCESS_ID)} or ${buildRowLookup(query, 'candidate.id')}`;
  const ids = await readFirstIds(context.db, selection, matchesRow, limit);
  return { ids: ids.filter((id) => id !== EXCESS_ID), isComplete: ids.length < limit && !ids.includes(EXCESS_ID) };
}

/** Returns the first `limit` matches by index position. */
export async function findByPosition(context: SearchContext, query: FeedQuery, limit: number): Promise<number[]> {
  const { scanLimit } = query;
  // SQLite's index is in this order already.
  const scanLength = context.engine === 'postgres' && chooseScanLength(context, query, limit);
  if (scanLength) {
    const { ids, isComplete } = await findInPostings(context, query, [], scanLength, limit);
    if (isComplete || ids.length === limit) return ids;
  }
  const indexed = chooseIndexedClauses(context, query, limit);
  const { ids, isComplete } = await findInPostings(context, query, indexed, scanLimit?.maxCount, limit);
  if (scanLimit && !isComplete && ids.length < limit) scanLimit.isExceeded = true;
  return ids;
}

/** Returns a subquery suffix that prevents flattening, so that the subquery's order and conditions apply first. */
function getOptimizationFence(engine: EngineName): RawBuilder<unknown> {
  return sql.raw(engine === 'sqlite' ? 'limit -1 offset 0' : 'offset 0');
}

async function hasFewAdded(db: Db, { addedSince }: FeedQuery): Promise<boolean> {
  if (addedSince === undefined) return false;
  const overflowQuery = sql`select id from feeds where added_at >= ${addedSince} limit 1 offset ${MAX_SORTED_ADDED_COUNT}`;
  return (await readIds(db, overflowQuery)).length === 0;
}

/** Returns the first `limit` matches by a column of `feeds`. Only recently shared feeds have a trend. */
export async function findInOrder(
  context: SearchContext,
  query: FeedQuery,
  order: keyof typeof SORT_ORDERS,
  limit: number,
): Promise<number[]> {
  const { db, engine } = context;
  const { by, index } = SORT_ORDERS[order];
  const selectFirst = (hint: string, condition: Condition, count: number) =>
    sql`select id from feeds ${sql.raw(engine === 'sqlite' ? hint : '')}
      where ${joinWithAnd([order === 'trending' && sql`trend > 0`, condition])} order by ${by} limit ${count}`;
  const findBySorting = async () => {
    if (!query.candidateIds) await checkScanLimit(context, query);
    return readIds(db, selectFirst('not indexed', buildFeedCondition(context, query), limit));
  };
  if (query.candidateIds) return findBySorting();
  const indexHint = `indexed by ${(await hasFewAdded(db, query)) ? SORT_ORDERS.added.index : index}`;
  if (!needsIndex(query)) return readIds(db, selectFirst(indexHint, buildRowCondition(query), limit));
  const scanLength = chooseScanLength(context, query, limit);
  if (!scanLength) return findBySorting();
  const scan = (condition: Condition) =>
    readFirstIds(db, selectFirst(indexHint, buildRowCondition(query), scanLength), condition, limit);
  const ids = await scan(buildTermsCondition(context, query, 'candidate.id'));
  if (ids.length === limit) return ids;
  // A scan that reached the end of the table has found every match.
  const idsAfterScan = await readIds(
    db,
    sql`${selectFirst(indexHint, buildRowCondition(query), 1)} offset ${scanLength}`,
  );
  return idsAfterScan.length === 0 ? ids : findBySorting();
}
