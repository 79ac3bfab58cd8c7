import { UsageError } from '../../common/errors.js';
import { DAY } from '../../common/time.js';
import { countItemsByDay } from '../../store/follow/archive-days.js';
import { type ArchiveItemWithFeed, readArchiveItems } from '../../store/follow/archive-search.js';
import { withSearchContext } from '../../store/search/select.js';
import { type Store, type StoreOptions, withStore } from '../../store/store.js';
import { findMatchIds } from './find-matches.js';
import { buildItemSearch, type ItemSearch } from './item-query.js';
import type { ArchivedItem, ItemFilter, ItemPage } from './item-types.js';
import { updateItemIndex } from './maintenance.js';
import { createPassageExtractor } from './passage.js';

export type ItemSearchOptions = StoreOptions & ItemFilter & { cursor?: string };

const DEFAULT_LIMIT = 20;
/** The index of a tier, and the id of the last item that was returned from it. */
const CURSOR = /^(\d)-(\d{1,15})$/;

function createArchivedItem(row: ArchiveItemWithFeed): ArchivedItem {
  return {
    id: row.key,
    title: row.title,
    link: row.link,
    published: row.published_at === null ? null : new Date(row.published_at).toISOString(),
    author: row.author,
    text: row.text,
    enclosure: row.enclosure,
    feed: row.url,
    feed_title: row.feed_title,
    category: row.category,
    language: row.language_code,
    found: new Date(row.found_at).toISOString(),
  };
}

/** Validates `filter`, and brings the index up to date for it. */
export async function prepareItemSearch(store: Store, filter: ItemFilter, signal?: AbortSignal): Promise<ItemSearch> {
  const search = await buildItemSearch(store, filter, Date.now());
  await updateItemIndex(store, signal);
  signal?.throwIfAborted();
  return search;
}

/** Returns up to `limit` matches after `cursor`, and the cursor of the matches after those. */
export async function readMatches(
  store: Store,
  { tiers }: ItemSearch,
  limit: number,
  cursor = '',
): Promise<{ items: ArchivedItem[]; next: string | null }> {
  const [isValid, firstTier = 0, lastId = Infinity] = CURSOR.exec(cursor) ?? [];
  if (cursor && !isValid)
    throw new UsageError(`invalid cursor "${cursor.slice(0, 40)}": expected the \`next\` value of the previous page`);
  const matches: { tier: number; id: number }[] = [];
  for (const [tier, query] of tiers.entries()) {
    if (tier < Number(firstTier) || matches.length > limit) continue;
    const endId = Math.min(query.endId, tier === Number(firstTier) ? Number(lastId) : Infinity);
    const ids = await withSearchContext(store, ({ db, engine }) =>
      findMatchIds(db, engine, { ...query, endId }, limit + 1 - matches.length),
    );
    for (const id of ids) matches.push({ tier, id });
  }
  const ids = matches.slice(0, limit).map(({ id }) => id);
  const rows = await store.execute((db) => readArchiveItems(db, ids));
  const last = matches.length > limit ? matches[limit - 1] : undefined;
  return { items: rows.map(createArchivedItem), next: last ? `${last.tier}-${last.id}` : null };
}

export async function getItemPage(store: Store, options: ItemSearchOptions): Promise<ItemPage> {
  const search = await prepareItemSearch(store, options, options.signal);
  const { items, next } = await readMatches(store, search, options.limit ?? DEFAULT_LIMIT, options.cursor);
  const extractPassage = createPassageExtractor(search.searchClauses);
  return { items: items.map((item) => ({ ...item, passage: extractPassage(item.text, item.language) })), next };
}

/** Returns the match count of each UTC day that has any, oldest first. */
export async function countMatchesByDay(store: Store, filter: ItemFilter): Promise<{ day: string; count: number }[]> {
  const { all } = await prepareItemSearch(store, filter);
  const days = await withSearchContext(store, ({ db, engine }) => countItemsByDay(db, engine, all));
  return days.map(({ day, count }) => ({ day: new Date(day * DAY).toISOString().slice(0, 10), count }));
}

/** Returns one page of the archived items that match `options`: 20 unless `limit` is set. */
export function searchItems(options: ItemSearchOptions = {}): Promise<ItemPage> {
  return withStore({ ...options, mustExist: true }, (store) => getItemPage(store, options));
}
