import { setImmediate } from 'node:timers/promises';
import { SECOND } from '../../common/time.js';
import { dedupeByKey, executeInBatches, splitIntoBatches } from '../batches.js';
import { formatIdList } from '../catalog/records.js';
import { type Selectable, sql } from '../kysely.js';
import type { Db, EngineName } from '../store.js';
import type { ArchiveTables } from './tables.js';

export type ArchiveFeedRow = Selectable<ArchiveTables['archive_feeds']>;
export type ArchiveItemRow = ArchiveTables['archive_items'];
export type NewArchiveFeed = Omit<ArchiveFeedRow, 'id' | 'indexed_by'>;
export type NewArchiveItem = Omit<ArchiveItemRow, 'id'>;
export type ItemIndexEntry = ArchiveTables['archive_search'];

const INDEX_BATCH_SIZE = 100;

/** Returns the lowest id of the items dated `time`, in epoch milliseconds. */
export const getFirstItemId = (time: number) => Math.max(Math.floor(time / SECOND) * SECOND, 0);

/** Serializes the transactions that write the archive, so that no two assign the same id. SQLite's always are. */
export async function lockArchive(tx: Db, engine: EngineName): Promise<void> {
  if (engine === 'postgres') await sql`select pg_advisory_xact_lock(hashtext('fountain archive'))`.execute(tx);
}

/** Inserts or updates `feeds`, and returns their rows by key. An existing row keeps the category of its index terms. */
export async function saveArchiveFeeds(
  tx: Db,
  engine: EngineName,
  feeds: readonly NewArchiveFeed[],
): Promise<Map<string, ArchiveFeedRow>> {
  const update = { title: sql<string>`excluded.title`, language_code: sql<string>`excluded.language_code` };
  const insert = tx.insertInto('archive_feeds').onConflict((on) => on.column('key').doUpdateSet(update));
  const values = dedupeByKey(feeds, ({ key }) => key).map((feed) => ({ ...feed, indexed_by: engine }));
  const rows = await executeInBatches(values, (batch) => insert.values(batch).returningAll());
  return new Map(rows.map((row) => [row.key, row]));
}

/** Returns the next free id of each of the seconds that start at `firstIds`. */
async function findFreeIds(tx: Db, engine: EngineName, firstIds: readonly number[]): Promise<Map<number, number>> {
  const json = JSON.stringify(firstIds);
  const seconds =
    engine === 'sqlite'
      ? sql`json_each(${json})`
      : sql`(select cast(value as bigint) as value from json_array_elements_text(${json}))`;
  const { rows } = await sql<{ first_id: number; last_id: number | null }>`select seconds.value as first_id,
      (select max(id) from archive_items where id >= seconds.value and id < seconds.value + ${sql.lit(SECOND)}) as last_id
    from ${seconds} as seconds`.execute(tx);
  return new Map(rows.map(({ first_id, last_id }) => [first_id, last_id === null ? first_id : last_id + 1]));
}

/** Assigns each item an id in the second of its date, which is never after `found_at`, or in the next with a free id. */
async function assignIds<Item extends NewArchiveItem>(tx: Db, engine: EngineName, items: readonly Item[]) {
  const getFirstId = ({ published_at, found_at }: Item) => getFirstItemId(Math.min(published_at ?? found_at, found_at));
  const freeIds = await findFreeIds(tx, engine, [...new Set(items.map(getFirstId))]);
  const entries: { id: number; item: Item }[] = [];
  for (const item of items) {
    let firstId = getFirstId(item);
    while (freeIds.get(firstId) === firstId + SECOND) {
      firstId += SECOND;
      if (!freeIds.has(firstId)) for (const entry of await findFreeIds(tx, engine, [firstId])) freeIds.set(...entry);
    }
    const id = freeIds.get(firstId) as number;
    freeIds.set(firstId, id + 1);
    entries.push({ id, item });
  }
  // FTS5 starts a new segment whenever a row is inserted out of order.
  return entries.sort((a, b) => a.id - b.id);
}

/** Inserts and indexes those of `items` that the archive lacks, and returns their count. Call `lockArchive` first. */
export async function insertArchiveItems(
  tx: Db,
  engine: EngineName,
  items: readonly NewArchiveItem[],
  computeTerms: (item: NewArchiveItem) => string,
): Promise<number> {
  const entries = await assignIds(tx, engine, items);
  const insert = tx.insertInto('archive_items').onConflict((on) => on.columns(['feed_id', 'key']).doNothing());
  const inserted = await executeInBatches(entries, (batch) =>
    insert.values(batch.map(({ id, item }) => ({ id, ...item }))).returning('id'),
  );
  const insertedIds = new Set(inserted.map(({ id }) => id));
  for (const batch of splitIntoBatches(
    entries.filter(({ id }) => insertedIds.has(id)),
    INDEX_BATCH_SIZE,
  )) {
    await tx
      .insertInto('archive_search')
      .values(batch.map(({ id, item }) => ({ rowid: id, terms: computeTerms(item) })))
      .execute();
    // A commit may index thousands of articles, so yield to the event loop for requests and signals.
    await setImmediate();
  }
  return insertedIds.size;
}

async function deleteIndexEntries(tx: Db, ids: readonly number[]): Promise<void> {
  // FTS5 looks up only an integer, and the driver binds a number as a float.
  await tx.deleteFrom('archive_search').where('rowid', 'in', formatIdList(ids)).execute();
}

export async function findExpiredItemIds(db: Db, foundBefore: number, limit: number): Promise<number[]> {
  const query = db.selectFrom('archive_items').select('id').where('found_at', '<', foundBefore);
  return (await query.orderBy('found_at').limit(limit).execute()).map(({ id }) => id);
}

/** Deletes the items with `ids`, and the feeds that then have none. Call `lockArchive` first. */
export async function deleteArchiveItems(tx: Db, ids: readonly number[]): Promise<void> {
  const sortedIds = ids.toSorted((a, b) => a - b);
  const deleted = await executeInBatches(sortedIds, (batch) =>
    tx.deleteFrom('archive_items').where('id', 'in', batch).returning('feed_id'),
  );
  await deleteIndexEntries(tx, sortedIds);
  const hasNoItems = sql<boolean>`not exists (select 1 from archive_items where feed_id = archive_feeds.id)`;
  await executeInBatches([...new Set(deleted.map(({ feed_id }) => feed_id))], (batch) =>
    tx.deleteFrom('archive_feeds').where('id', 'in', batch).where(hasNoItems),
  );
}

/** Returns the feeds whose category has changed or whose store has moved to Postgres, with their current category. */
export async function listFeedsToReindex(db: Db, engine: EngineName): Promise<ArchiveFeedRow[]> {
  const rows = await db
    .selectFrom('archive_feeds')
    .leftJoin('followed', 'followed.key', 'archive_feeds.key')
    .selectAll('archive_feeds')
    .select('followed.category as current_category')
    .where(sql<boolean>`coalesce(indexed_by, '') <> ${engine} or followed.category <> archive_feeds.category`)
    .execute();
  return rows.map(({ current_category, ...feed }) => ({ ...feed, category: current_category ?? feed.category }));
}

export async function saveFeedIndexState(
  tx: Db,
  id: number,
  state: Pick<ArchiveFeedRow, 'category' | 'indexed_by'>,
): Promise<void> {
  await tx.updateTable('archive_feeds').set(state).where('id', '=', id).execute();
}

/** Returns the items of one feed in key order. */
export function listFeedItemsAfter(db: Db, feedId: number, afterKey: string, limit: number): Promise<ArchiveItemRow[]> {
  const query = db.selectFrom('archive_items').selectAll().where('feed_id', '=', feedId).where('key', '>', afterKey);
  return query.orderBy('key').limit(limit).execute();
}

export async function replaceIndexEntries(tx: Db, entries: readonly ItemIndexEntry[]): Promise<void> {
  const sortedEntries = entries.toSorted((a, b) => a.rowid - b.rowid);
  await deleteIndexEntries(
    tx,
    sortedEntries.map(({ rowid }) => rowid),
  );
  await executeInBatches(sortedEntries, (batch) => tx.insertInto('archive_search').values(batch));
}
