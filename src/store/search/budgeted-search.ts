// Finds matches at a bounded cost, for a ranking that needs good candidates rather than all matches.
import { concatUnique, type FeedQuery } from './query.js';
import { chooseIndexedClauses, type FoundIds, findInPostings, type SearchContext } from './query-planner.js';
import type { Clause } from './term-matching.js';
import type { TermSample } from './term-sample.js';

/** For one statement. Postgres reads all postings of a term before it returns a row. */
const BUDGET = { testCount: 700, postgresPostingCount: 25_000 };
/** The plan is made for this limit, so that it is the same for every page. */
const PLANNED_LIMIT = 60;
/** With fewer matches, most are tested anyway, and a scan would find hardly any. */
const MIN_SCANNED_MATCH_COUNT = 3 * BUDGET.testCount;

/** Returns the rarest of `clauses`, while their postings fit the budget and leave too many matches to test. */
function chooseRarestClauses(sample: TermSample, clauses: Clause[]): Clause[] {
  const countPostings = (clause: Clause) => sample.estimateMatchCount([clause]);
  const chosen: Clause[] = [];
  let postingCount = 0;
  for (const clause of clauses.toSorted((a, b) => countPostings(a) - countPostings(b))) {
    postingCount += countPostings(clause);
    if (postingCount > BUDGET.postgresPostingCount || sample.estimateMatchCount(chosen) < PLANNED_LIMIT) break;
    chosen.push(clause);
  }
  return chosen;
}

/**
 * Returns up to `limit` matches by index position. In a large catalog, it tests only the feeds that `BUDGET` allows.
 * The result for a higher `limit` starts with that for a lower one.
 */
export async function findWithinBudget(context: SearchContext, query: FeedQuery, limit: number): Promise<FoundIds> {
  const { engine, sample } = context;
  const find = (indexed: Clause[]) => findInPostings(context, query, indexed, sample && BUDGET.testCount, limit);
  if (engine === 'sqlite' || !sample)
    return find(chooseIndexedClauses(context, query, PLANNED_LIMIT, BUDGET.testCount));
  const indexed = chooseRarestClauses(sample, query.clauses);
  if (indexed.length > 0 && sample.estimateMatchCount(indexed) < MIN_SCANNED_MATCH_COUNT) return find(indexed);
  // Postgres lists matches in no useful order, so the best feeds could be missing from those that are tested.
  const scanQuery = { ...query, clauses: query.clauses.map((clause) => sample.dropRareStems(clause)) };
  const scanned = await findInPostings(context, scanQuery, [], BUDGET.testCount, limit);
  if (scanned.ids.length === limit || indexed.length === 0) return { ids: scanned.ids, isComplete: false };
  const { ids, isComplete } = await find(indexed);
  return { ids: concatUnique(scanned.ids, ids, limit), isComplete };
}
