import { executeInBatches } from '../batches.js';
import type { Db } from '../store.js';

/** Returns the feed at `href` if its successor has not been searched for. One that never had a title has none. */
export function getUnsearchedFeed(db: Db, href: string) {
  return db
    .selectFrom('feeds')
    .select(['title', 'site_href', 'kind'])
    .where('rss_href', '=', href)
    .where('is_successor_searched', '=', 0)
    .where((where) => where.or([where('state', '!=', 'failed'), where('title', 'is not', null)]))
    .executeTakeFirst();
}

export async function setSuccessorSearched(db: Db, hrefs: readonly string[], isSearched: boolean): Promise<void> {
  const flag = Number(isSearched);
  const update = db
    .updateTable('feeds')
    .set({ is_successor_searched: flag })
    .where('is_successor_searched', '!=', flag);
  await executeInBatches(hrefs, (batch) => update.where('rss_href', 'in', batch));
}
