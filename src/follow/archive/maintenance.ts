import { setImmediate } from 'node:timers/promises';
import { parsePeriodMs } from '../../common/duration.js';
import { UsageError } from '../../common/errors.js';
import { DAY, MINUTE, repeatUntilAborted, sleep } from '../../common/time.js';
import type { Runner } from '../../queue/runner.js';
import {
  type ArchiveFeedRow,
  deleteArchiveItems,
  findExpiredItemIds,
  listFeedItemsAfter,
  listFeedsToReindex,
  lockArchive,
  replaceIndexEntries,
  saveFeedIndexState,
} from '../../store/follow/archive.js';
import { readSetting, writeSetting } from '../../store/queue/settings.js';
import type { Store } from '../../store/store.js';
import { createTermGenerator } from './item-terms.js';

const RETENTION_SETTING = 'archive retention';
const DEFAULT_RETENTION_MS = 90 * DAY;
const MAINTENANCE_INTERVAL_MS = MINUTE;
/** These keep each transaction short, since it blocks the event loop and other writers. */
const BATCH_SIZES = { delete: 2000, reindex: 200 };

/** Deletes the items that were archived longer ago than the store's retention period. */
export async function deleteExpiredItems(store: Store, now: number, signal?: AbortSignal): Promise<void> {
  const retentionMs = (await store.execute((db) => readSetting<number>(db, RETENTION_SETTING))) ?? DEFAULT_RETENTION_MS;
  const foundBefore = Math.floor(now - retentionMs);
  // Reading first avoids the write lock when there is nothing to do.
  while (!signal?.aborted && (await store.execute((db) => findExpiredItemIds(db, foundBefore, 1))).length > 0) {
    await store.transaction(async (tx) => {
      await lockArchive(tx, store.engine.name);
      await deleteArchiveItems(tx, await findExpiredItemIds(tx, foundBefore, BATCH_SIZES.delete));
    });
    await setImmediate();
  }
}

async function reindexFeed(store: Store, feed: ArchiveFeedRow, signal?: AbortSignal): Promise<void> {
  const { id, category } = feed;
  const computeTerms = createTermGenerator(feed);
  const reindexBatch = (afterKey: string) =>
    store.transaction(async (tx) => {
      await lockArchive(tx, store.engine.name);
      const items = await listFeedItemsAfter(tx, id, afterKey, BATCH_SIZES.reindex);
      await replaceIndexEntries(
        tx,
        items.map((item) => ({ rowid: item.id, terms: computeTerms(item) })),
      );
      const lastKey = items[BATCH_SIZES.reindex - 1]?.key;
      await saveFeedIndexState(tx, id, { category, indexed_by: lastKey ? null : store.engine.name });
      return lastKey;
    });
  for (let afterKey: string | undefined = ''; afterKey !== undefined && !signal?.aborted; await setImmediate())
    afterKey = await reindexBatch(afterKey);
}

/** Reindexes the items of feeds whose category has changed, or all items after a move to Postgres. */
export async function updateItemIndex(store: Store, signal?: AbortSignal): Promise<void> {
  for (const feed of await store.execute((db) => listFeedsToReindex(db, store.engine.name)))
    await reindexFeed(store, feed, signal);
}

/**
 * Maintains the archive during a run, which does not end before the first pass. The store remembers `keep`, so that a
 * run without it never deletes what an earlier run was told to keep.
 */
export async function addArchiveMaintenance(runner: Runner, keep: string | undefined): Promise<void> {
  const { store } = runner;
  if (keep !== undefined) {
    const retentionMs = parsePeriodMs(keep);
    if (retentionMs === 0) throw new UsageError(`invalid --keep "${keep}": expected a period above 0, such as 90d`);
    await store.transaction((tx) => writeSetting(tx, RETENTION_SETTING, retentionMs));
  }
  const runPass = async (signal: AbortSignal) => {
    await deleteExpiredItems(store, Date.now(), signal);
    await updateItemIndex(store, signal);
  };
  runner.addForegroundTask(runPass);
  runner.addMaintenanceTask(async (signal) => {
    await sleep(MAINTENANCE_INTERVAL_MS, signal);
    await repeatUntilAborted(MAINTENANCE_INTERVAL_MS, signal, () => runPass(signal));
  });
}
