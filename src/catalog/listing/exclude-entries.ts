import { isBlockedFeed } from '../../discovery/feed-ownership.js';
import { type CatalogEntry, getFeedsByUrl } from '../../store/catalog/feeds.js';
import { deleteRemovals, type NewRemoval } from '../../store/catalog/removals.js';
import type { Db } from '../../store/store.js';
import type { BlockList } from '../../url/block-list.js';
import { getUrlVariants } from '../../url/variants.js';
import { isParsedRow } from '../merge-variants.js';
import { createRemoval, delistFeeds } from './apply-policy.js';
import { type ListingCandidate, loadListingPolicy } from './policy.js';

function toListingCandidate({ row, publisher, optOut }: CatalogEntry): ListingCandidate {
  const isUnlisted = isParsedRow(row) ? optOut === 'unlisted' : undefined;
  return { rss_href: row.rss_href, site_href: row.site_href, publisher, isUnlisted };
}

/** Applies the listing policy to `entries`, and removes the excluded ones that are stored. */
export async function excludeEntries(tx: Db, entries: readonly CatalogEntry[], blockList: BlockList, now: number) {
  const policy = await loadListingPolicy(tx, blockList, entries.map(toListingCandidate));
  const [excludedUrls, blockedUrls] = [new Set<string>(), new Set<string>()];
  const liftedUrls: string[] = [];
  const removals: NewRemoval[] = [];
  const removalsIfStored: NewRemoval[] = [];
  for (const entry of entries) {
    const feed = toListingCandidate(entry);
    const href = feed.rss_href;
    const wasRequested = entry.checkedAt > 0;
    const reason = policy.getExclusionReason(feed);
    const previousRemovals = policy.getRemovals(href);
    if (!reason && entry.row.exception_class !== 'Blocked') {
      if (wasRequested && previousRemovals.length > 0) liftedUrls.push(...getUrlVariants(href));
      continue;
    }
    excludedUrls.add(href);
    if (reason === 'blocked') {
      blockedUrls.add(href);
      // Only a feed's own URL and site can remove its row, because a blocked publisher may link to any feed.
      if (isBlockedFeed(blockList, entry.row)) removalsIfStored.push(createRemoval(feed, reason));
    } else if (wasRequested || previousRemovals.length === 0) {
      // Without `reason`, the feed redirects to a blocked URL.
      removals.push(createRemoval(feed, reason ?? 'blocked'));
    }
    if (feed.isUnlisted)
      removalsIfStored.push(...getUrlVariants(href).map((rss_href) => createRemoval({ rss_href }, 'unlisted')));
  }
  await deleteRemovals(
    tx,
    liftedUrls.filter((href) => !excludedUrls.has(href)),
  );
  const storedFeeds = await getFeedsByUrl(
    tx,
    removalsIfStored.map(({ href }) => href),
  );
  const storedRemovals = removalsIfStored.filter(({ href }) => storedFeeds.has(href));
  return { excludedUrls, blockedUrls, removedUrls: await delistFeeds(tx, [...storedRemovals, ...removals], now) };
}
