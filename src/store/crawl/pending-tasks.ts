import type { Db } from '../store.js';

/**
 * Returns the earliest due time of a crawl task with one of `concurrencyKeys`: 0 if one is ready, undefined if none
 * exists.
 */
export async function getNextTaskTime(db: Db, concurrencyKeys: readonly string[]): Promise<number | undefined> {
  const kinds = ['link', 'visit', 'refetch'];
  const task = await db
    .selectFrom('tasks')
    .select('due')
    .where('subject', 'in', concurrencyKeys)
    // Tasks of followed feeds also use hosts as concurrency keys.
    .where((eb) => eb.or(kinds.map((kind) => eb('payload', 'like', `{"kind":"${kind}"%`))))
    .orderBy('due')
    .limit(1)
    .executeTakeFirst();
  return task?.due;
}
