// Postgres reads every match from its index before it returns the newest. A common word is found sooner by a scan.
import { sql } from '../kysely.js';
import { readIds } from '../search/query.js';
import { buildTextCondition, type Clause, joinWithAnd } from '../search/term-matching.js';
import type { Db } from '../store.js';
import { buildRangeCondition, findItemIds, type ItemQuery } from './archive-search.js';

const FIRST_SCAN_LENGTH = 1500;
/** The scan continues if it should end within `length` more items, or if `matchFraction` of the items match. */
const SCAN_LIMITS = { length: 15_000, matchFraction: 0.02 };

/** Returns up to `limit` matches among the newest `length` items, and the id of the oldest unless fewer exist. */
async function scanNewestItems(db: Db, query: ItemQuery, length: number, limit: number) {
  const newest = sql`from archive_search where ${buildRangeCondition(query)} order by rowid desc`;
  const buildCondition = (clauses: Clause[]) => buildTextCondition('postgres', clauses, [], 'item');
  const isMatch = joinWithAnd([
    buildCondition(query.clauses),
    ...query.excluded.map((clauses) => sql<boolean>`not ${buildCondition(clauses)}`),
  ]);
  const items = sql`select rowid as id, terms as title, terms as about, '' as headlines ${newest} limit ${length}`;
  const ids = await readIds(db, sql`select id from (${items}) item where ${isMatch} limit ${limit}`);
  if (ids.length === limit) return { ids };
  const [oldestId] = await readIds(db, sql`select rowid as id ${newest} limit 1 offset ${length - 1}`);
  return { ids, oldestId };
}

/** Returns the ids of the newest `limit` matches on Postgres, newest first. */
export async function findItemIdsByScanOrIndex(db: Db, query: ItemQuery, limit: number): Promise<number[]> {
  let matchIds: number[] = [];
  let { endId } = query;
  for (let [length, scannedCount] = [FIRST_SCAN_LENGTH, 0]; ; length *= 2) {
    const { ids, oldestId } = await scanNewestItems(db, { ...query, endId }, length, limit - matchIds.length);
    matchIds = matchIds.concat(ids);
    if (oldestId === undefined) return matchIds;
    endId = oldestId;
    scannedCount += length;
    const matchFraction = matchIds.length / scannedCount;
    const remainingLength = (limit - matchIds.length) / matchFraction;
    if (query.clauses.length > 0 && remainingLength > SCAN_LIMITS.length && matchFraction < SCAN_LIMITS.matchFraction)
      break;
  }
  return matchIds.concat(await findItemIds(db, 'postgres', { ...query, endId }, limit - matchIds.length));
}
