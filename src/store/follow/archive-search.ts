import { executeInBatches } from '../batches.js';
import { orderByIds } from '../catalog/records.js';
import { sql } from '../kysely.js';
import {
  buildTsvector,
  type Clause,
  type Condition,
  formatIndexQuery,
  getClauseTerms,
  isMultiTermPhrase,
  joinWithAnd,
  joinWithOr,
  type Match,
} from '../search/term-matching.js';
import type { Db, EngineName } from '../store.js';
import type { ArchiveFeedRow, ArchiveItemRow } from './archive.js';

/** Selects the items with `minId <= id < endId` that match all of `clauses` and no clause list of `excluded`. */
export type ItemQuery = { clauses: Clause[]; excluded: Clause[][]; minId: number; endId: number };
export type ArchiveItemWithFeed = ArchiveItemRow &
  Pick<ArchiveFeedRow, 'url' | 'category' | 'language_code'> & { feed_title: string | null };

/** Every item has this term, since FTS5 can exclude only from a set of matches. */
export const ANY_ITEM_TERM = ':item';

export const hasPrefix = (clauses: readonly Clause[]) => getClauseTerms(clauses).some(({ isPrefix }) => isPrefix);
export const isPrefixQuery = ({ clauses, excluded }: ItemQuery) => [clauses, ...excluded].some(hasPrefix);

const joinPhraseTerms = ({ terms }: Match) => terms.map(({ text }) => text).join(' ');

function formatFts5Query(clauses: readonly Clause[]): string {
  const formatMatch = (match: Match) =>
    isMultiTermPhrase(match)
      ? `"${joinPhraseTerms(match)}"${match.terms.at(-1)?.isPrefix ? '*' : ''}`
      : formatIndexQuery('sqlite', [[match]]);
  return `(${clauses.map((clause) => `(${clause.map(formatMatch).join(' OR ')})`).join(' AND ') || `"${ANY_ITEM_TERM}"`})`;
}

/** The index is queried once for all `clauses`. If one has a phrase, the stored terms decide. */
function buildPostgresCondition(clauses: readonly Clause[]): Condition {
  const buildIndexCondition = (indexClauses: readonly Clause[]): Condition =>
    sql`${buildTsvector('terms')} @@ ${formatIndexQuery('postgres', indexClauses)}::tsquery`;
  const buildMatchCondition = (match: Match): Condition =>
    isMultiTermPhrase(match)
      ? sql`strpos(terms, ${` ${joinPhraseTerms(match)}${match.terms.at(-1)?.isPrefix ? '' : ' '}`}) > 0`
      : buildIndexCondition([[match]]);
  return joinWithAnd([
    clauses.length > 0 && buildIndexCondition(clauses),
    ...clauses.map((clause) => clause.some(isMultiTermPhrase) && joinWithOr(clause.map(buildMatchCondition))),
  ]);
}

/** The driver binds a number as a float, with which FTS5 does not narrow its scan. */
export const buildRangeCondition = ({ minId, endId }: ItemQuery): Condition =>
  sql`rowid >= cast(${minId} as bigint) and rowid < cast(${endId} as bigint)`;

export function selectMatches(db: Db, engine: EngineName, query: ItemQuery) {
  const { clauses, excluded } = query;
  const fts5Query = [clauses, ...excluded].map(formatFts5Query).join(' NOT ');
  const condition =
    engine === 'sqlite'
      ? sql<boolean>`archive_search match ${fts5Query}`
      : joinWithAnd([
          buildPostgresCondition(clauses),
          ...excluded.map((other) => sql<boolean>`not ${buildPostgresCondition(other)}`),
        ]);
  const matches = db.selectFrom('archive_search').where(condition);
  if (engine === 'sqlite' || clauses.length === 0) return matches.where(buildRangeCondition(query));
  // Without `offset 0`, Postgres may scan the range instead of the index, and compute each item's tsvector.
  const allMatches = matches.selectAll().offset(0).as('archive_search');
  return db.selectFrom(allMatches).where(buildRangeCondition(query)) as unknown as typeof matches;
}

/** Returns the ids of the newest `limit` matches, newest first. */
export async function findItemIds(db: Db, engine: EngineName, query: ItemQuery, limit: number): Promise<number[]> {
  const rows = await selectMatches(db, engine, query).select('rowid').orderBy('rowid', 'desc').limit(limit).execute();
  return rows.map(({ rowid }) => rowid);
}

/** Returns the items with `ids`, in that order. */
export async function readArchiveItems(db: Db, ids: readonly number[]): Promise<ArchiveItemWithFeed[]> {
  const query = db
    .selectFrom('archive_items')
    .innerJoin('archive_feeds', 'archive_feeds.id', 'feed_id')
    .leftJoin('followed', 'followed.key', 'archive_feeds.key')
    .selectAll('archive_items')
    .select(['archive_feeds.url', 'archive_feeds.category', 'language_code'])
    .select(sql<string | null>`coalesce(followed.name, archive_feeds.title)`.as('feed_title'));
  const rows = await executeInBatches(ids, (batch) => query.where('archive_items.id', 'in', batch));
  return orderByIds(rows, ids);
}

/** Returns each feed of the archive with the URLs and names by which a user may refer to it. */
export function listArchiveFeeds(db: Db) {
  return db
    .selectFrom('archive_feeds')
    .leftJoin('followed', 'followed.key', 'archive_feeds.key')
    .select(['id', 'archive_feeds.url', 'moved_to', 'name', 'archive_feeds.title'])
    .execute();
}
