import type { Item } from '../../feed/model.js';
import { dedupeByKey, executeInBatches, splitIntoBatches } from '../batches.js';
import { sql } from '../kysely.js';
import type { Db } from '../store.js';

const DATE_FIELDS = ['published', 'updated', 'created', 'expired'] as const;

/** An item after a JSON round trip. */
export type StoredItem = Omit<Item, (typeof DATE_FIELDS)[number]> & { [Name in (typeof DATE_FIELDS)[number]]?: string };
/** `timestamp` orders the items of a category. */
export type TimestampedItem<ItemType = Item> = { timestamp: number; item: ItemType };
export type CategoryItem = { source: { name: string; category: string }; item: Item };
/** `seen` and `newest` are JSON; `newest` is an array of `TimestampedItem`. */
export type FeedItems = { key: string; seen: string; newest: string };

const FEEDS_PER_READ = 50;

/** Converts the dates first, since an object with a `toJSON` method takes `JSON.stringify` off V8's fast path. */
export function serializeItem(item: Item): string {
  const stored: Record<string, unknown> = { ...item };
  for (const name of DATE_FIELDS) stored[name] = item[name]?.toJSON();
  return JSON.stringify(stored);
}

function reviveItem(stored: StoredItem): Item {
  const dates = DATE_FIELDS.flatMap((name) => (stored[name] ? [[name, new Date(stored[name])]] : []));
  return { ...stored, ...Object.fromEntries(dates) };
}

export async function readSeenItems<Seen>(db: Db, key: string): Promise<Seen | undefined> {
  const row = await db.selectFrom('followed_items').select('seen').where('key', '=', key).executeTakeFirst();
  return row && JSON.parse(row.seen);
}

export async function saveFeedItems(db: Db, feeds: readonly FeedItems[]): Promise<void> {
  const update = { seen: sql<string>`excluded.seen`, newest: sql<string>`excluded.newest` };
  const insert = db.insertInto('followed_items').onConflict((on) => on.column('key').doUpdateSet(update));
  const rows = dedupeByKey(feeds, ({ key }) => key);
  await executeInBatches(rows, (batch) => insert.values(batch));
}

function selectPolledFeeds(db: Db) {
  return db.selectFrom('followed').where('dropped_at', 'is', null);
}

export async function listCategories(db: Db): Promise<string[]> {
  const rows = await selectPolledFeeds(db).select('category').distinct().orderBy('category').execute();
  return rows.map(({ category }) => category);
}

/** Returns a string that changes when the items of `category` do, or undefined if it has no feed. */
export async function getCategoryVersion(db: Db, category: string): Promise<string | undefined> {
  const { count, sum } = await selectPolledFeeds(db)
    .select([db.fn.countAll<number>().as('count'), sql<string>`cast(sum(changed_at) as text)`.as('sum')])
    .where('category', '=', category)
    .executeTakeFirstOrThrow();
  return count > 0 ? `${count}-${sum}` : undefined;
}

/** Returns the newest `limit` items of `category`, newest first. They do not reveal any feed's URL. */
export async function listCategoryItems(db: Db, category: string, limit: number): Promise<CategoryItem[]> {
  // The newest `limit` items are all in the `limit` feeds with the latest `newest_at`.
  const feeds = await selectPolledFeeds(db)
    .select(['key', 'url', 'name', 'title', 'newest_at'])
    .where('category', '=', category)
    .orderBy('newest_at', 'desc')
    .orderBy('key')
    .limit(limit)
    .execute();
  let newestItems: (TimestampedItem<StoredItem> & { name: string })[] = [];
  for (const batch of splitIntoBatches(feeds, FEEDS_PER_READ)) {
    if ((newestItems[limit - 1]?.timestamp ?? -1) >= (batch[0]?.newest_at ?? 0)) break;
    const keys = batch.map(({ key }) => key);
    const rows = await db.selectFrom('followed_items').select(['key', 'newest']).where('key', 'in', keys).execute();
    const newestByKey = new Map(rows.map(({ key, newest }) => [key, newest]));
    for (const feed of batch) {
      const name = feed.name ?? feed.title ?? new URL(feed.url).hostname;
      for (const storedItem of JSON.parse(newestByKey.get(feed.key) ?? '[]')) newestItems.push({ ...storedItem, name });
    }
    newestItems = newestItems.sort((a, b) => b.timestamp - a.timestamp).slice(0, limit);
  }
  return newestItems.map(({ name, item }) => ({ source: { name, category }, item: reviveItem(item) }));
}
