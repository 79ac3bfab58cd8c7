import { sql } from '../kysely.js';
import type { Db } from '../store.js';

/**
 * Counts feeds by language, kind, state and failure. `since0`, `since1`… count those with an article at or after each
 * of `times`. Reads only one covering index.
 */
export function countFeedGroups(db: Db, times: readonly number[]) {
  const group = ['language_code', 'kind', 'state', 'exception_class'] as const;
  const countSince = (time: number, index: number) =>
    sql<number>`count(*) filter (where article_at >= ${Math.floor(time)})`.as(`since${index}` as const);
  return db
    .selectFrom('feeds')
    .select([...group, db.fn.countAll<number>().as('count')])
    .select(times.map(countSince))
    .groupBy(group)
    .execute();
}

export async function getFirstAddedAt(db: Db): Promise<number | undefined> {
  return (await db.selectFrom('feeds').select('added_at').orderBy('added_at').limit(1).executeTakeFirst())?.added_at;
}

/** Counts the feeds added after `start`, up to and including `end`. */
export async function countFeedsAdded(db: Db, start: number, end: number): Promise<number> {
  const query = db.selectFrom('feeds').select(db.fn.countAll<number>().as('count'));
  return (await query.where('added_at', '>', start).where('added_at', '<=', end).executeTakeFirstOrThrow()).count;
}
