import type { Db } from '../store.js';

/** Returns the `limit` sites with the most ready tasks in `queue`. */
export function listLargestSiteBacklogs(db: Db, queue: string, limit: number) {
  return db
    .selectFrom('tasks')
    .select(['site', db.fn.countAll<number>().as('taskCount')])
    .where('queue', '=', queue)
    .where('due', '=', 0)
    .groupBy(['shard', 'site'])
    .orderBy('taskCount', 'desc')
    .limit(limit)
    .execute();
}
