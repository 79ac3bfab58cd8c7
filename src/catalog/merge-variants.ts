// Keeps one catalog row for the URL variants of a feed: `http` or `https`, with or without `www.` or a trailing slash.
// URLs on different sites are never variants, so a copy cannot replace the original.
import { DAY } from '../common/time.js';
import type { FeedRow } from '../feed/model.js';
import type { Headline } from '../feed/row.js';
import { type CatalogEntry, getFeedsByUrl, type StoredFeed } from '../store/catalog/feeds.js';
import { findQueuedKeys, getLiveFeedsByUrl } from '../store/catalog/refresh.js';
import { getRemovalsByUrl } from '../store/catalog/removals.js';
import type { Db } from '../store/store.js';
import { getDuplicateKey, getDuplicateUrls, getFeedKey, getUrlVariants } from '../url/variants.js';
import { REFRESH_QUEUE } from './refresh/scheduler.js';

export type FeedMove = { from: string; to: string };
/** `isConfirmed` is true if `href` is known to work now. */
export type UrlVariant = { href: string; headlines: Headline[]; isConfirmed: boolean };

export const isParsedRow = (row: FeedRow): boolean => row.exception_class === null && row.fetched !== null;

const findVariants = <Value>(found: Map<string, Value>, href: string) =>
  getUrlVariants(href).flatMap((other) => found.get(other) ?? []);

/**
 * Selects the `discovered` entries to save, one for each feed, and the stored variants that they replace.
 * A working URL is replaced only by a working variant that the feed's own publisher advertises.
 */
export async function selectDiscoveredVariants(db: Db, discovered: readonly CatalogEntry[]) {
  const getRank = ({ row, publisher }: CatalogEntry) => Number(isParsedRow(row)) * 2 + Number(publisher !== undefined);
  const ascending = discovered.toSorted((a, b) => getRank(a) - getRank(b));
  const bestEntries = [...new Map(ascending.map((entry) => [getFeedKey(entry.row.rss_href), entry])).values()];
  const storedFeeds = await getFeedsByUrl(
    db,
    bestEntries.flatMap(({ row }) => getUrlVariants(row.rss_href)),
  );
  const entries: CatalogEntry[] = [];
  const moves: FeedMove[] = [];
  for (const entry of bestEntries) {
    const { row, publisher } = entry;
    const variants = findVariants(storedFeeds, row.rss_href);
    if (variants.some((variant) => isParsedRow(variant.row)) && !(isParsedRow(row) && publisher)) continue;
    entries.push(entry);
    if (isParsedRow(row)) moves.push(...variants.map((variant) => ({ from: variant.row.rss_href, to: row.rss_href })));
  }
  return { entries, moves };
}

/** Item links are compared by key, because a feed often repeats the requested scheme and host in them. */
const getContentKey = ({ href, headlines }: UrlVariant) =>
  JSON.stringify([
    getDuplicateKey(href),
    headlines.map(({ title, link, published }) => [title, link ? getDuplicateKey(link) : published]),
  ]);

/** Orders `https` first, then by length. */
function compareByPreference(a: UrlVariant, b: UrlVariant): number {
  const getSchemeRank = ({ href }: UrlVariant) => Number(!href.startsWith('https:'));
  return getSchemeRank(a) - getSchemeRank(b) || a.href.length - b.href.length || (a.href < b.href ? -1 : 1);
}

/** Moves each of `variants` to the preferred one with the same headlines, if that one is confirmed. */
export function planVariantMerges(variants: readonly UrlVariant[]): FeedMove[] {
  const ordered = variants.filter(({ headlines }) => headlines.length > 0).sort(compareByPreference);
  return [...Map.groupBy(ordered, getContentKey).values()].flatMap(([preferred, ...duplicates]) =>
    preferred?.isConfirmed ? duplicates.map(({ href }) => ({ from: href, to: preferred.href })) : [],
  );
}

/** Returns the moves that merge the feeds at `fetchedUrls` with their stored variants that have the same headlines. */
export async function findStoredDuplicates(db: Db, fetchedUrls: readonly string[], now: number): Promise<FeedMove[]> {
  const variants = await getLiveFeedsByUrl(db, [...new Set(fetchedUrls.flatMap(getDuplicateUrls))]);
  if (variants.length === 0) return [];
  const variantKeys = new Set(variants.map(({ href }) => getDuplicateKey(href)));
  const fetchedFeeds = await getLiveFeedsByUrl(
    db,
    fetchedUrls.filter((href) => variantKeys.has(getDuplicateKey(href))),
  );
  const feeds = [...new Map([...variants, ...fetchedFeeds].map((feed) => [feed.href, feed])).values()];
  const queuedIds = await findQueuedKeys(
    db,
    REFRESH_QUEUE,
    feeds.map(({ id }) => String(id)),
  );
  const fetchedUrlSet = new Set(fetchedUrls);
  return planVariantMerges(
    feeds.map(({ id, href, headlines, checkedAt }) => ({
      href,
      headlines: JSON.parse(headlines ?? '[]'),
      isConfirmed: fetchedUrlSet.has(href) || (now - checkedAt < DAY && !queuedIds.has(String(id))),
    })),
  );
}

/**
 * Returns the catalog row for each of `hrefs`: its own, a working variant's, or its redirect target's. A feed that was
 * removed from the catalog maps to `removed`.
 */
export async function resolveCatalogRows(
  db: Db,
  hrefs: readonly string[],
): Promise<Map<string, StoredFeed | 'removed'>> {
  const exact = await getFeedsByUrl(db, hrefs);
  const unresolvedHrefs = hrefs.filter((href) => !exact.has(href) || !isParsedRow((exact.get(href) as StoredFeed).row));
  const removals = await getRemovalsByUrl(db, unresolvedHrefs);
  const targets = [...removals.values()].flatMap(({ movedTo }) => movedTo ?? []);
  const others = await getFeedsByUrl(db, [...unresolvedHrefs.flatMap(getUrlVariants), ...targets]);
  const targetRemovals = await getRemovalsByUrl(
    db,
    targets.filter((href) => !others.has(href)),
  );
  const rows = new Map<string, StoredFeed | 'removed'>(exact);
  for (const href of unresolvedHrefs) {
    const { reason = 'moved', movedTo } = removals.get(href) ?? {};
    const variants = findVariants(others, href);
    const row =
      variants.find((variant) => isParsedRow(variant.row)) ??
      exact.get(href) ??
      others.get(movedTo ?? '') ??
      variants[0];
    if (reason !== 'moved' || (targetRemovals.get(movedTo ?? '')?.reason ?? 'moved') !== 'moved')
      rows.set(href, 'removed');
    else if (row) rows.set(href, row);
  }
  return rows;
}
