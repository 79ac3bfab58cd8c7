import { DAY } from '../../common/time.js';
import { sql } from '../kysely.js';
import { type Clause, getClauseTerms, mapClauseTerms } from '../search/term-matching.js';
import type { Db, EngineName } from '../store.js';
import { findItemIds, type ItemQuery, isPrefixQuery, selectMatches } from './archive-search.js';

/** `day` counts UTC days from the epoch. */
type DayCount = { day: number; count: number };

const GROUPED_MATCH_COUNT = 1000;

/** Groups `matches` by day, newest first. */
function groupByDay(db: Db, matches: ReturnType<typeof selectMatches>): Promise<DayCount[]> {
  return db
    .selectFrom(matches.select(sql<number>`rowid / ${sql.lit(DAY)}`.as('day')).as('matches'))
    .select(['day', db.fn.countAll<number>().as('count')])
    .groupBy('day')
    .orderBy('day', 'desc')
    .execute();
}

/** A word has a stem in each language, and FTS5 compares all of them at each match, even those that no item has. */
async function removeUnusedStems(db: Db, query: ItemQuery): Promise<ItemQuery> {
  const usedStems = new Set<string>();
  for (const text of new Set(getClauseTerms(query.clauses).flatMap(({ stems = [] }) => stems))) {
    const ids = await findItemIds(db, 'sqlite', { ...query, clauses: [[{ terms: [{ text }] }]], excluded: [] }, 1);
    if (ids.length > 0) usedStems.add(text);
  }
  const filterStems = (clause: Clause): Clause =>
    mapClauseTerms(clause, (term) => ({ ...term, stems: term.stems?.filter((stem) => usedStems.has(stem)) }));
  return { ...query, clauses: query.clauses.map(filterStems) };
}

/** SQLite groups by sorting, so only a few matches are grouped at a time, and the rest of their last day is counted. */
async function countByIdRanges(db: Db, query: ItemQuery): Promise<DayCount[]> {
  const days: DayCount[] = [];
  for (let { endId } = query; ;) {
    const remaining = selectMatches(db, 'sqlite', { ...query, endId });
    const groups = await groupByDay(db, remaining.orderBy('rowid', 'desc').limit(GROUPED_MATCH_COUNT));
    days.push(...groups);
    const last = groups.at(-1);
    if (!last || groups.reduce((sum, { count }) => sum + count, 0) < GROUPED_MATCH_COUNT) return days;
    const range = { minId: Math.max(last.day * DAY, query.minId), endId: Math.min((last.day + 1) * DAY, endId) };
    const countQuery = selectMatches(db, 'sqlite', { ...query, ...range }).select(db.fn.countAll<number>().as('count'));
    last.count = (await countQuery.executeTakeFirstOrThrow()).count;
    endId = range.minId;
  }
}

/** Returns the match count of each day that has any, oldest first. */
export async function countItemsByDay(db: Db, engine: EngineName, query: ItemQuery): Promise<DayCount[]> {
  // Each statement would read all occurrences of a prefix again.
  const days =
    engine === 'sqlite' && !isPrefixQuery(query)
      ? await countByIdRanges(db, await removeUnusedStems(db, query))
      : await groupByDay(db, selectMatches(db, engine, query));
  return days.reverse();
}
