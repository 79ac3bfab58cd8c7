// Removes and restores stored feeds when a block or an opt-out changes.
import { createFailureEntry, createUnfetchedEntry } from '../../discovery/catalog-entry.js';
import { type FeedOwner, getOwningPublishers } from '../../discovery/feed-ownership.js';
import { createPermanentFailure } from '../../http/failure.js';
import { findDisallowedFeeds, findDisallowedRemovals, markRemovalsDisallowed } from '../../store/catalog/disallowed.js';
import { saveFeeds } from '../../store/catalog/feeds.js';
import { addOptOuts, deleteOptOuts } from '../../store/catalog/opt-outs.js';
import { findFeedsOfPublisher } from '../../store/catalog/owners.js';
import {
  deleteRemovals,
  listRemovalsByReason,
  type NewRemoval,
  type Removal,
  removeFromCatalog,
} from '../../store/catalog/removals.js';
import type { ExclusionReason } from '../../store/catalog/tables.js';
import { addUnfetchedFeeds } from '../../store/catalog/unfetched.js';
import type { Db } from '../../store/store.js';
import type { BlockList } from '../../url/block-list.js';
import { withdrawFromOutputs } from '../output/output-candidates.js';
import { getRemovedFeed, loadListingPolicy } from './policy.js';

export type HomePageDirective = { publisher: string; isNoindex: boolean };

export function createRemoval({ rss_href, site_href, publisher }: FeedOwner, reason: ExclusionReason): NewRemoval {
  return { href: rss_href, reason, siteHref: site_href, publisher };
}

/** Removes feeds from the catalog and from every outbox. Returns the URLs that the catalog had. */
export async function delistFeeds(tx: Db, removals: readonly NewRemoval[], now: number): Promise<string[]> {
  const disallowedFeeds = await findDisallowedFeeds(
    tx,
    removals.map(({ href }) => href),
  );
  const removedUrls = await removeFromCatalog(tx, removals, now);
  await markRemovalsDisallowed(tx, disallowedFeeds);
  await withdrawFromOutputs(tx, removedUrls);
  return removedUrls;
}

/** Removes the feeds of `publishers`, which have opted out. Returns their URLs. */
export async function delistPublishers(tx: Db, publishers: readonly string[], now: number): Promise<string[]> {
  const removals: NewRemoval[] = [];
  for (const publisher of publishers) {
    for (const feed of await findFeedsOfPublisher(tx, publisher))
      if (getOwningPublishers(feed).includes(publisher)) removals.push(createRemoval(feed, 'noindex'));
  }
  return delistFeeds(tx, removals, now);
}

/** Adds the feeds of `removals` that nothing excludes any longer as unfetched. Returns the number added. */
export async function restoreFeeds(tx: Db, removals: readonly Removal[], blocks: BlockList, now: number) {
  const policy = await loadListingPolicy(tx, blocks, removals.map(getRemovedFeed));
  const restored: FeedOwner[] = [];
  const changedRemovals: NewRemoval[] = [];
  for (const removal of removals) {
    const feed = getRemovedFeed(removal);
    const reason = policy.getExclusionReason(feed);
    if (!reason) restored.push(feed);
    else if (reason !== removal.reason) changedRemovals.push(createRemoval(feed, reason));
  }
  await removeFromCatalog(tx, changedRemovals, now);
  const restoredUrls = restored.map(({ rss_href }) => rss_href);
  const disallowedFeeds = await findDisallowedRemovals(tx, restoredUrls);
  await deleteRemovals(tx, restoredUrls);
  const entries = restored.map(({ rss_href, site_href = null, publisher }) => {
    const entry = createUnfetchedEntry(rss_href);
    return { ...entry, row: { ...entry.row, site_href }, publisher: publisher ?? undefined };
  });
  const addedUrls = await addUnfetchedFeeds(tx, entries, () => [], now);
  const failure = createPermanentFailure('RobotsDisallowed', 'forbidden by robots.txt');
  await saveFeeds(
    tx,
    disallowedFeeds.map(({ href, disallowedAt }) => createFailureEntry(href, failure, new Date(disallowedAt))),
  );
  return addedUrls.length;
}

/** Records and withdraws opt-outs. Returns the URLs of the feeds that were removed. */
export async function applyOptOuts(tx: Db, homePages: readonly HomePageDirective[], blockList: BlockList, now: number) {
  const isNoindexByPublisher = new Map(homePages.map(({ publisher, isNoindex }) => [publisher, isNoindex]));
  const { noindex = [], indexable = [] } = Object.groupBy(isNoindexByPublisher.keys(), (publisher) =>
    isNoindexByPublisher.get(publisher) ? 'noindex' : 'indexable',
  );
  await addOptOuts(tx, noindex, now);
  const withdrawn = new Set(await deleteOptOuts(tx, indexable));
  if (withdrawn.size > 0) {
    const removals = (await listRemovalsByReason(tx, 'noindex')).filter((removal) =>
      getOwningPublishers(getRemovedFeed(removal)).some((publisher) => withdrawn.has(publisher)),
    );
    await restoreFeeds(tx, removals, blockList, now);
  }
  return delistPublishers(tx, noindex, now);
}
