// Applies the block list to the catalog and to the table `rss_feeds`.
import { setImmediate } from 'node:timers/promises';
import { type FeedOwner, isBlockedFeed } from '../../discovery/feed-ownership.js';
import { splitIntoBatches } from '../../store/batches.js';
import { addBlocks, readBlocks, type StoredBlock } from '../../store/catalog/blocks.js';
import { findFeedsContainingHostname, getFeedOwners } from '../../store/catalog/owners.js';
import { iterateRemovals } from '../../store/catalog/removals.js';
import type { Store, StoreOptions } from '../../store/store.js';
import { type Block, BlockList } from '../../url/block-list.js';
import { getFeedKey } from '../../url/variants.js';
import { createRemoval, delistFeeds, restoreFeeds } from '../listing/apply-policy.js';

const FEEDS_PER_COMMIT = 5000;
/** For more hostnames, reading every feed is faster than an index scan for each. */
const MAX_SEARCHED_HOSTNAME_COUNT = 20;

/** Creates a `feed` block for each of `feeds` whose URL no stored block covers, so that it is never requested. */
function createDerivedBlocks(
  feeds: readonly FeedOwner[],
  storedBlocks: readonly StoredBlock[],
  now: number,
): StoredBlock[] {
  const blockList = new BlockList(storedBlocks);
  return feeds.flatMap((feed) => {
    if (isBlockedFeed(blockList, { rss_href: feed.rss_href })) return [];
    const part_of = storedBlocks.find((block) => isBlockedFeed(new BlockList([block]), feed))?.key ?? null;
    return { kind: 'feed', key: getFeedKey(feed.rss_href), added_at: now, part_of };
  });
}

/** Yields a superset of the feeds that `blocks` cover, or all feeds. */
async function* iterateCandidates(store: Store, blocks?: readonly Block[]): AsyncIterable<FeedOwner[]> {
  const hostnames = new Set(blocks?.map(({ key }) => key.toLowerCase().replace(/[:/].*/s, '')));
  if (blocks && hostnames.size <= MAX_SEARCHED_HOSTNAME_COUNT) {
    for (const hostname of hostnames)
      yield* splitIntoBatches(await store.execute((db) => findFeedsContainingHostname(db, hostname)), FEEDS_PER_COMMIT);
    return;
  }
  for (let afterId: number | undefined = 0; afterId !== undefined; await setImmediate()) {
    const start: number = afterId;
    const feeds = await store.execute((db) => getFeedOwners(db, start, FEEDS_PER_COMMIT));
    afterId = feeds.at(-1)?.id;
    yield feeds;
  }
}

/** Removes the feeds that `newBlocks` cover from the catalog, or every blocked feed. Returns the number removed. */
export async function removeBlockedFeeds(store: Store, newBlocks?: readonly Block[]): Promise<number> {
  const storedBlocks = await store.execute(readBlocks);
  const blocks = new BlockList(storedBlocks);
  let count = 0;
  for await (const feeds of iterateCandidates(store, newBlocks)) {
    const blocked = feeds.filter((feed) => isBlockedFeed(blocks, feed));
    if (blocked.length === 0) continue;
    const now = Date.now();
    const removals = blocked.map((feed) => createRemoval(feed, 'blocked'));
    await store.transaction(async (tx) => {
      await addBlocks(tx, store.engine.name, createDerivedBlocks(blocked, storedBlocks, now));
      await delistFeeds(tx, removals, now);
    });
    count += blocked.length;
  }
  return count;
}

/** Adds the feeds that are no longer blocked to the catalog as unfetched. Returns the number added. */
export async function restoreUnblockedFeeds(store: Store): Promise<number> {
  const blocks = new BlockList(await store.execute(readBlocks));
  let count = 0;
  for await (const removals of iterateRemovals(store)) {
    const blocked = removals.filter(({ reason }) => reason === 'blocked');
    count += await store.transaction((tx) => restoreFeeds(tx, blocked, blocks, Date.now()));
  }
  return count;
}

/** Deletes blocked feeds from `rss_feeds` at `url`, including those not in the catalog. Returns the row count. */
export async function removeBlockedRows(store: Store, url: string, options: StoreOptions): Promise<number> {
  const { deleteRows } = await import('../../sinks/postgres/delete-rows.js');
  const blocks = new BlockList(await store.execute(readBlocks));
  const hrefs = new Set<string>();
  for await (const removals of iterateRemovals(store)) {
    for (const { href, reason } of removals) if (reason === 'blocked') hrefs.add(href);
  }
  return deleteRows(url, hrefs, (row) => isBlockedFeed(blocks, row), options);
}
