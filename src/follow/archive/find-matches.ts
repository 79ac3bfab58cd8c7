// The index reads every occurrence of a prefix such as `econom*` before it returns one. A common prefix is found sooner
// by testing the newest items that match the rest of the query.

import { findItemIdsByScanOrIndex } from '../../store/follow/archive-scan.js';
import {
  findItemIds,
  hasPrefix,
  type ItemQuery,
  isPrefixQuery,
  readArchiveItems,
} from '../../store/follow/archive-search.js';
import { createTextPredicate } from '../../store/search/term-matching.js';
import type { Db, EngineName } from '../../store/store.js';
import { createTermGenerator } from './item-terms.js';

const CANDIDATE_BATCH_SIZE = 64;
/** The index is faster for a prefix that fewer of the candidates have. */
const MIN_MATCH_FRACTION = 1 / 32;

/** Splits `query` into a query without prefixes, and a predicate that tests an item's terms for the rest. */
function splitAtPrefixes(query: ItemQuery) {
  const clauses = Map.groupBy(query.clauses, (clause) => hasPrefix([clause]));
  const excluded = Map.groupBy(query.excluded, hasPrefix);
  const isRequired = createTextPredicate(clauses.get(true) ?? [], []);
  const exclusions = excluded.get(true)?.map((other) => createTextPredicate(other, [])) ?? [];
  return {
    candidateQuery: { ...query, clauses: clauses.get(false) ?? [], excluded: excluded.get(false) ?? [] },
    isMatch(terms: string): boolean {
      const columns = { title: terms, about: terms, headlines: '' };
      return isRequired(columns) && !exclusions.some((isExcluded) => isExcluded(columns));
    },
  };
}

/** Returns the ids of the newest `limit` matches of `query`, newest first. */
export async function findMatchIds(db: Db, engine: EngineName, query: ItemQuery, limit: number): Promise<number[]> {
  if (engine === 'postgres') return findItemIdsByScanOrIndex(db, query, limit);
  if (!isPrefixQuery(query)) return findItemIds(db, engine, query, limit);
  const { candidateQuery, isMatch } = splitAtPrefixes(query);
  const matchIds: number[] = [];
  let { endId } = query;
  for (let testedCount = 0; matchIds.length >= testedCount * MIN_MATCH_FRACTION; testedCount += CANDIDATE_BATCH_SIZE) {
    const ids = await findItemIds(db, engine, { ...candidateQuery, endId }, CANDIDATE_BATCH_SIZE);
    for (const row of await readArchiveItems(db, ids)) {
      if (isMatch(createTermGenerator({ ...row, id: row.feed_id })(row))) matchIds.push(row.id);
      if (matchIds.length === limit) return matchIds;
    }
    if (ids.length < CANDIDATE_BATCH_SIZE) return matchIds;
    endId = ids.at(-1) as number;
  }
  return matchIds.concat(await findItemIds(db, engine, { ...query, endId }, limit - matchIds.length));
}
