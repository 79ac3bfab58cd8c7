import { readRecords } from '../../store/catalog/records.js';
import { getFeedIdsByUrl } from '../../store/search/lookups.js';
import type { Db } from '../../store/store.js';
import { resolveCatalogRows } from '../merge-variants.js';

/** Feeds that a user has chosen one by one. `adult` includes adult feeds. */
export type FeedSelection = { ids: number[]; urls: string[]; adult?: boolean };

/** Returns the ids of the selected feeds that the catalog has, in order and once each. A URL follows its feed's move. */
export async function resolveSelection(db: Db, { ids, urls, adult }: FeedSelection): Promise<number[]> {
  const rows = await resolveCatalogRows(db, urls);
  const currentUrls = urls.flatMap((url) => {
    const feed = rows.get(url);
    return typeof feed === 'object' ? feed.row.rss_href : [];
  });
  const idsByUrl = await getFeedIdsByUrl(db, currentUrls);
  const selectedIds = new Set([...ids, ...currentUrls.flatMap((url) => idsByUrl.get(url) ?? [])]);
  const feeds = await readRecords(db, [...selectedIds], ['is_adult']);
  return feeds.filter((feed) => adult || !feed.is_adult).map(({ id }) => id);
}
