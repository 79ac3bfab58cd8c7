// A removal keeps the fact that robots.txt disallows its feed, so that restoring the feed does not undo that.
import { executeInBatches } from '../batches.js';
import type { Db } from '../store.js';

/** `disallowedAt` is when robots.txt last disallowed a request for the feed. */
type DisallowedFeed = { href: string; disallowedAt: number };

export function findDisallowedFeeds(db: Db, hrefs: readonly string[]): Promise<DisallowedFeed[]> {
  const query = db
    .selectFrom('feeds')
    .select(['rss_href as href', 'checked_at as disallowedAt'])
    .where('exception_class', '=', 'RobotsDisallowed');
  return executeInBatches(hrefs, (batch) => query.where('rss_href', 'in', batch));
}

export async function markRemovalsDisallowed(tx: Db, feeds: readonly DisallowedFeed[]): Promise<void> {
  for (const { href, disallowedAt } of feeds)
    await tx.updateTable('removals').set({ disallowed_at: disallowedAt }).where('rss_href', '=', href).execute();
}

export function findDisallowedRemovals(db: Db, hrefs: readonly string[]): Promise<DisallowedFeed[]> {
  const query = db
    .selectFrom('removals')
    .select(['rss_href as href', 'disallowed_at as disallowedAt'])
    .where('disallowed_at', 'is not', null)
    .$narrowType<{ disallowedAt: number }>();
  return executeInBatches(hrefs, (batch) => query.where('rss_href', 'in', batch));
}
