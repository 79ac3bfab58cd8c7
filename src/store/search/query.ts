import { executeInBatches } from '../batches.js';
import { formatIdList, SEARCHABLE_COLUMNS } from '../catalog/records.js';
import type { FeedKind, FeedState } from '../catalog/tables.js';
import { type RawBuilder, sql } from '../kysely.js';
import type { Db } from '../store.js';
import { type Clause, type Condition, type FeedTerms, joinWithAnd, joinWithOr, type Match } from './term-matching.js';

/** A feed must match all of these. An empty array imposes no condition. */
export type FeedQuery = {
  isLive?: boolean;
  excludesFailed?: boolean;
  excludesAdult?: boolean;
  activeSince?: number;
  addedSince?: number;
  /** Null selects the feeds whose language is unknown. */
  languages: (string | null)[];
  kinds: FeedKind[];
  states: FeedState[];
  postsPerWeek: (readonly [least: number, below: number])[];
  /** Restricts the result to these feeds, best first. */
  candidateIds?: readonly number[];
  /** The results that rank first, in this order. */
  pinnedIds?: readonly number[];
  hasAllMatchesPinned?: boolean;
  /** Further results, which lack some of `clauses`. */
  relatedIds?: readonly number[];
  /** A statement tests at most `maxCount` index matches, and sets `isExceeded` if that may have lost a result. */
  scanLimit?: { maxCount: number; isExceeded: boolean };
  clauses: Clause[];
  excluded: Match[];
  /** `languages` and `kinds` as index terms, since the index filters by them faster than a row scan. */
  facets: Clause[];
  order: 'best' | 'popular' | 'recent' | 'trending' | 'added';
};

export const needsIndex = ({ clauses, excluded }: FeedQuery) => clauses.length + excluded.length > 0;
/** Stems depend on a feed's language too. */
export const needsLanguage = (query: FeedQuery) => query.languages.length > 0 || needsIndex(query);

/** Returns the first `limit` distinct ids of `first` and `second`. */
export function concatUnique(first: readonly number[], second: readonly number[], limit = Infinity): number[] {
  return [...new Set(first.concat(second))].slice(0, limit);
}

export function buildLanguageCondition(languages: FeedQuery['languages']): Condition {
  const isListed = sql<boolean>`language_code in (${sql.join(languages)})`;
  return languages.includes(null) ? joinWithOr([isListed, sql`language_code is null`]) : isListed;
}

/** Returns the conditions of `query` on a row of `feeds`. */
export function buildRowCondition(query: FeedQuery): Condition {
  const { activeSince, addedSince, languages, kinds, states, postsPerWeek, candidateIds } = query;
  const buildFrequencyCondition = ([min, max]: readonly [number, number]) =>
    joinWithAnd([sql`posts_per_week >= ${min}`, max < Infinity && sql`posts_per_week < ${max}`]);
  return joinWithAnd([
    query.isLive && sql`state = 'live'`,
    query.excludesFailed && sql`state <> 'failed'`,
    query.excludesAdult && sql`is_adult = 0`,
    activeSince !== undefined && sql`article_at >= ${activeSince}`,
    addedSince !== undefined && sql`added_at >= ${addedSince}`,
    languages.length > 0 && buildLanguageCondition(languages),
    kinds.length > 0 && sql`kind in (${sql.join(kinds)})`,
    states.length > 0 && sql`state in (${sql.join(states)})`,
    postsPerWeek.length > 0 && joinWithOr(postsPerWeek.map(buildFrequencyCondition)),
    candidateIds && sql`feeds.id in ${formatIdList(candidateIds)}`,
  ]);
}

/** Tests the feed whose id is in the column `idColumn`. Unlike a join, this keeps the order of the outer rows. */
export function buildRowLookup(query: FeedQuery, idColumn: string): Condition {
  return sql`(select ${buildRowCondition(query)} from feeds where feeds.id = ${sql.ref(idColumn)})`;
}

/**
 * Returns the `id` column of `selection`, in order. One aggregated string is much cheaper to transfer than one row per
 * id.
 */
export async function readIds(db: Db, selection: RawBuilder<unknown>): Promise<number[]> {
  type JoinedIds = { ids: string | null };
  const joined = sql<JoinedIds>`select string_agg(cast(id as text), ',') as ids from (${selection}) chosen`;
  return JSON.parse(`[${(await joined.execute(db)).rows[0]?.ids ?? ''}]`);
}

/** Returns the feeds at `hrefs` that match the row conditions of `query`. The caller must test its terms. */
export function findMatchingFeedsByUrl(db: Db, hrefs: readonly string[], query: FeedQuery) {
  const matching = db
    .selectFrom('feeds')
    .select(SEARCHABLE_COLUMNS)
    .select('needs_language')
    .where(buildRowCondition(query));
  return executeInBatches(hrefs, (batch) => matching.where('rss_href', 'in', batch));
}

export function getTermsByIds(db: Db, ids: readonly number[]): Promise<(FeedTerms & { id: number })[]> {
  const query = db.selectFrom('feed_terms').select(['id', 'title', 'about', 'headlines']);
  return query.where('id', 'in', formatIdList(ids)).execute();
}
