// The write path of the catalog for crawls, archives and refreshes.
import type { RefetchResult } from '../discovery/refetch-feed.js';
import { type CatalogEntry, saveFeeds } from '../store/catalog/feeds.js';
import { markFeedsNotModified, moveFeed } from '../store/catalog/refresh.js';
import { addUnfetchedFeeds } from '../store/catalog/unfetched.js';
import { copyLinkCountsToFeeds, markFeedsAsAdult } from '../store/crawl/publishers.js';
import type { Db } from '../store/store.js';
import type { BlockList } from '../url/block-list.js';
import { getUrlSite } from '../url/site.js';
import { getUrlVariants } from '../url/variants.js';
import { applyOptOuts, type HomePageDirective } from './listing/apply-policy.js';
import { excludeEntries } from './listing/exclude-entries.js';
import { type FeedMove, findStoredDuplicates, selectDiscoveredVariants } from './merge-variants.js';

/** The catalog changes of one transaction. */
export type CatalogUpdate = {
  /** Fetch results of feeds that a link led to. */
  discovered: CatalogEntry[];
  /** Fetch results of known feeds. */
  refetched: RefetchResult[];
  /** Feeds that an archived page advertised, which are listed without a request. */
  unfetched: CatalogEntry[];
  /** Whether each publisher whose home page was read has `noindex`. The last entry for a publisher applies. */
  homePages: HomePageDirective[];
  /** Stored feeds that a page rates as adult. A rating applies only if `publisher` owns the feed. */
  adultRatings: { href: string; publisher: string }[];
};

export type CatalogUpdateResult = {
  /** Permanent redirects and merged URL variants, in the order applied. */
  moves: FeedMove[];
  /** Feeds of the update that were not saved because they are blocked. */
  blockedUrls: Set<string>;
  /** Stored feeds that were removed because they are blocked or opted out. */
  removedUrls: string[];
  /** Stored feeds that lost their text because robots.txt disallows them. */
  disallowedUrls: string[];
};

async function applyMoves(tx: Db, moves: readonly FeedMove[], now: number): Promise<void> {
  for (const { from, to } of moves) await moveFeed(tx, from, to, now, getUrlSite(from) === getUrlSite(to));
}

/** Applies `update`. Read `blockList` in `tx`, so that a concurrent `block` cannot miss a feed. */
export async function updateCatalog(
  tx: Db,
  update: Partial<CatalogUpdate>,
  blockList: BlockList,
  now: number,
): Promise<CatalogUpdateResult> {
  const { discovered = [], refetched = [], unfetched = [] } = update;
  const { homePages = [], adultRatings = [] } = update;
  const redirects = refetched.flatMap(({ href, movedFrom }) => (movedFrom ? { from: movedFrom, to: href } : []));
  await applyMoves(tx, redirects, now);

  const optedOutUrls = await applyOptOuts(tx, homePages, blockList, now);
  const refetchedEntries = refetched.flatMap(({ entry }) => entry ?? []);
  const candidates = [...refetchedEntries, ...discovered, ...unfetched];
  const { excludedUrls, blockedUrls, removedUrls } = await excludeEntries(tx, candidates, blockList, now);
  const isAllowed = ({ row }: CatalogEntry) => !excludedUrls.has(row.rss_href);

  const selected = await selectDiscoveredVariants(tx, discovered.filter(isAllowed));
  await applyMoves(tx, selected.moves, now);
  const disallowedUrls = await saveFeeds(tx, [...refetchedEntries.filter(isAllowed), ...selected.entries]);
  const notModifiedUrls = refetched.flatMap(({ href, entry }) => (entry ? [] : href));
  await markFeedsNotModified(tx, notModifiedUrls, now);
  await markFeedsAsAdult(tx, adultRatings);
  await addUnfetchedFeeds(tx, unfetched.filter(isAllowed), getUrlVariants, now);
  await copyLinkCountsToFeeds(tx, [...new Set(selected.entries.flatMap(({ publisher }) => publisher ?? []))].sort());

  const refetchedUrls = refetched.map(({ href }) => href);
  const merges = await findStoredDuplicates(tx, refetchedUrls, now);
  await applyMoves(tx, merges, now);
  return {
    moves: [...redirects, ...selected.moves, ...merges],
    blockedUrls,
    removedUrls: [...optedOutUrls, ...removedUrls],
    disallowedUrls,
  };
}
