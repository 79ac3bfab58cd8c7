// Tombstones of removed feeds, so that an old file or link does not add them again.

import { dedupeByKey, executeInBatches } from '../batches.js';
import { sql } from '../kysely.js';
import { deleteVectors } from '../search/vectors.js';
import type { Db, Store } from '../store.js';
import type { RemovalReason } from './tables.js';

export type NewRemoval = {
  href: string;
  reason: RemovalReason;
  movedTo?: string | null;
  siteHref?: string | null;
  publisher?: string | null;
};
export type Removal = NewRemoval & { checkedAt: number };

const REMOVAL_COLUMNS = [
  'rss_href as href',
  'reason',
  'moved_to as movedTo',
  'site_href as siteHref',
  'publisher',
  'checked_at as checkedAt',
] as const;

export async function getRemovalsByUrl(db: Db, hrefs: readonly string[]): Promise<Map<string, Removal>> {
  const query = db.selectFrom('removals').select(REMOVAL_COLUMNS);
  const removals = await executeInBatches(hrefs, (batch) => query.where('rss_href', 'in', batch));
  return new Map(removals.map((removal) => [removal.href, removal]));
}

export function listRemovalsByReason(db: Db, reason: RemovalReason): Promise<Removal[]> {
  return db.selectFrom('removals').select(REMOVAL_COLUMNS).where('reason', '=', reason).execute();
}

/** Yields all removals in pages, ordered by URL. */
export async function* iterateRemovals(store: Store): AsyncIterable<Removal[]> {
  for (let after: string | undefined = ''; after !== undefined;) {
    const start: string = after;
    const page: Removal[] = await store.execute((db) =>
      db
        .selectFrom('removals')
        .select(REMOVAL_COLUMNS)
        .where('rss_href', '>', start)
        .orderBy('rss_href')
        .limit(5000)
        .execute(),
    );
    after = page.at(-1)?.href;
    if (after) yield page;
  }
}

export async function deleteFeedTerms(db: Db, feeds: readonly { id: number }[]): Promise<void> {
  const ids = feeds.map(({ id }) => id);
  await executeInBatches(ids, (batch) => db.deleteFrom('feed_terms').where('id', 'in', batch));
  await deleteVectors(db, ids);
}

/** Deletes feeds without recording a removal. Returns the URLs that were in the catalog. */
export async function deleteFeeds(db: Db, hrefs: readonly string[]): Promise<string[]> {
  const query = db.deleteFrom('feeds').returning(['id', 'rss_href']);
  const deleted = await executeInBatches(hrefs, (batch) => query.where('rss_href', 'in', batch));
  await deleteFeedTerms(db, deleted);
  return deleted.map(({ rss_href }) => rss_href);
}

/** Deletes feeds and records the reason. Returns the URLs that were in the catalog. */
export async function removeFromCatalog(db: Db, removals: readonly NewRemoval[], now: number): Promise<string[]> {
  const rows = dedupeByKey(removals, ({ href }) => href).map(
    ({ href, reason, movedTo = null, siteHref = null, publisher = null }) => ({
      rss_href: href,
      reason,
      checked_at: now,
      moved_to: movedTo,
      site_href: siteHref,
      publisher,
    }),
  );
  const insert = db.insertInto('removals').onConflict((on) =>
    on.column('rss_href').doUpdateSet({
      reason: sql`excluded.reason`,
      checked_at: now,
      moved_to: sql`excluded.moved_to`,
      site_href: sql`coalesce(excluded.site_href, removals.site_href)`,
      publisher: sql`coalesce(excluded.publisher, removals.publisher)`,
    }),
  );
  await executeInBatches(rows, (batch) => insert.values(batch));
  const hrefs = rows.map(({ rss_href }) => rss_href);
  return deleteFeeds(db, hrefs);
}

/** Deletes the removals of `hrefs`, so that they can be added again. */
export async function deleteRemovals(db: Db, hrefs: readonly string[]): Promise<void> {
  await executeInBatches(hrefs, (batch) => db.deleteFrom('removals').where('rss_href', 'in', batch));
}
