import { dedupeByKey, executeInBatches } from '../batches.js';
import type { Db } from '../store.js';

/** A blogroll or podroll: its URL, the publisher that advertised it, and the feeds that it lists. */
export type Recommendations = { list: string; publisher?: string; feeds: string[] };

/** Replaces the stored contents of `lists`. */
export async function saveRecommendations(db: Db, lists: readonly Recommendations[]): Promise<void> {
  for (const { list, publisher = null, feeds } of dedupeByKey(lists, ({ list }) => list)) {
    await db.deleteFrom('recommendations').where('list', '=', list).execute();
    const rows = [...new Set(feeds)].map((feed) => ({ list, feed, publisher }));
    await executeInBatches(rows, (batch) => db.insertInto('recommendations').values(batch));
  }
}

/** Returns the publishers, or else the list URLs, that recommend a feed at one of `hrefs`. */
export async function getRecommenders(db: Db, hrefs: readonly string[], limit: number): Promise<string[]> {
  const query = db.selectFrom('recommendations').select(['list', 'publisher']).where('feed', 'in', hrefs);
  const rows = await query.orderBy('list').limit(limit).execute();
  return [...new Set(rows.map(({ list, publisher }) => publisher ?? list))];
}
