import { FountainError, UsageError } from '../../common/errors.js';
import { addBlocks, deleteBlocks, readBlocks, type StoredBlock } from '../../store/catalog/blocks.js';
import { getFeedsByUrl } from '../../store/catalog/feeds.js';
import { getFeedOwners } from '../../store/catalog/owners.js';
import { getRemovalsByUrl } from '../../store/catalog/removals.js';
import { type Db, type StoreOptions, withStore } from '../../store/store.js';
import { type Block, BlockList } from '../../url/block-list.js';
import { getFeedLikelihood } from '../../url/feed-url-patterns.js';
import { stripTracking } from '../../url/tracking.js';
import { getDuplicateKey, getDuplicateUrls, getFeedKey } from '../../url/variants.js';
import { removeBlockedFeeds, removeBlockedRows, restoreUnblockedFeeds } from './apply-blocks.js';
import { getBlockTarget, parseTargetUrl } from './block-target.js';

export type BlockOptions = StoreOptions & {
  /** Also delete the blocked feeds from `rss_feeds` in this database. */
  postgres?: string;
};
/** `removed` counts the feeds removed from the catalog, and `deletedRows` the rows deleted from `rss_feeds`. */
export type BlockSummary = { blocks: Block[]; removed: number; deletedRows: number };
/** `restored` counts the feeds added to the catalog again, as unfetched. */
export type UnblockSummary = { blocks: Block[]; restored: number };
/** `partOf` is the key of the site or publisher block from which this feed block was derived. */
export type ListedBlock = Block & { since: string; partOf?: string };

async function resolveBlockTarget(db: Db, typedUrl: URL) {
  const url = stripTracking(new URL(typedUrl));
  // An imported feed keeps its tracking parameters.
  for (const candidate of [typedUrl, url]) {
    const hrefs = [candidate.href, ...getDuplicateUrls(candidate.href)];
    if ((await getFeedsByUrl(db, hrefs)).size + (await getRemovalsByUrl(db, hrefs)).size > 0)
      return getBlockTarget(candidate, true);
  }
  const target = getBlockTarget(url, false);
  if (target.kind === 'feed' && getFeedLikelihood(url) === 'none') {
    throw new UsageError(
      `cannot block ${url.origin}${url.pathname} with a query: it is not a known feed; to block the site or path, omit the query`,
    );
  }
  return target;
}

const toBlock = ({ kind, key }: Block): Block => ({ kind, key });

/** Blocks the sites, publishers and feeds in `targets` (domains or URLs), and removes their feeds from the catalog. */
export async function block(targets: readonly string[], options: BlockOptions = {}): Promise<BlockSummary> {
  const urls = targets.map(parseTargetUrl);
  return withStore(options, async (store) => {
    // Blocking before the first crawl is valid, but an empty catalog may also mean a mistyped store.
    if ((await store.execute((db) => getFeedOwners(db, 0, 1))).length === 0) {
      options.onNotice?.('this catalog is empty; if you meant another, name it with --state-dir or --store');
    }
    const addedBlocks = await store.transaction(async (tx) => {
      const resolvedTargets = [];
      for (const url of urls) resolvedTargets.push(await resolveBlockTarget(tx, url));
      const added_at = Date.now();
      const rows = resolvedTargets.flatMap(({ kind, key, feeds = [] }): StoredBlock[] => [
        { kind, key, added_at, part_of: null },
        ...feeds
          .filter((href) => !new BlockList([{ kind, key }]).has(new URL(href)))
          .map((href) => ({ kind: 'feed' as const, key: getFeedKey(href), added_at, part_of: key })),
      ]);
      await addBlocks(tx, store.engine.name, rows);
      return rows;
    });
    const removed = await removeBlockedFeeds(store, addedBlocks);
    const deletedRows = options.postgres ? await removeBlockedRows(store, options.postgres, options) : 0;
    return { blocks: addedBlocks.filter(({ part_of }) => !part_of).map(toBlock), removed, deletedRows };
  });
}

/** Returns the stored blocks that `url` identifies. Throws if there is none. */
function findBlocksForUrl(url: URL, storedBlocks: readonly StoredBlock[]): StoredBlock[] {
  const keys = [url, stripTracking(new URL(url))].flatMap((candidate) =>
    [true, false].map((isKnownFeed) => getDuplicateKey(getBlockTarget(candidate, isKnownFeed).key)),
  );
  const exactMatches = storedBlocks.filter(({ key, part_of }) => !part_of && keys.includes(getDuplicateKey(key)));
  if (exactMatches.length > 0) return exactMatches;
  const coveringBlock = storedBlocks.find((candidate) => new BlockList([candidate]).has(url));
  const reason = coveringBlock
    ? `it is blocked as part of ${coveringBlock.part_of ?? coveringBlock.key}`
    : 'it is not blocked';
  throw new FountainError(`cannot unblock ${getDuplicateKey(url.href)}: ${reason}`);
}

/** Deletes the blocks in `targets`. If one does not exist, rejects and deletes none. */
export async function unblock(targets: readonly string[], options: StoreOptions = {}): Promise<UnblockSummary> {
  const urls = targets.map(parseTargetUrl);
  return withStore({ ...options, mustExist: true }, async (store) => {
    const storedBlocks = await store.execute(readBlocks);
    const blocks = [...new Set(urls.flatMap((url) => findBlocksForUrl(url, storedBlocks)))].map(toBlock);
    await store.transaction((tx) => deleteBlocks(tx, blocks));
    const restored = await restoreUnblockedFeeds(store);
    const remainingBlocks = new BlockList(await store.execute(readBlocks));
    for (const url of urls.filter((candidate) => remainingBlocks.has(candidate))) {
      options.onNotice?.(`${getDuplicateKey(url.href)} is still covered by a wider block`);
    }
    return { blocks, restored };
  });
}

export function listBlocks(options: StoreOptions = {}): Promise<ListedBlock[]> {
  return withStore({ ...options, mustExist: true }, async (store) =>
    (await store.execute(readBlocks)).map(({ kind, key, added_at, part_of }) => ({
      kind,
      key,
      since: new Date(added_at).toISOString(),
      partOf: part_of ?? undefined,
    })),
  );
}
