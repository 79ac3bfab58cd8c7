// Decides which feeds are due for a refresh, and enqueues them.

import { setImmediate } from 'node:timers/promises';
import { parsePeriodMs } from '../../common/duration.js';
import { DAY, HOUR, repeatUntilAborted, SECOND, WEEK } from '../../common/time.js';
import { getNextHost, type RefetchPayload } from '../../discovery/refetch-feed.js';
import { type CatalogFilter, isRestrictiveFilter, pickFilter } from '../../search/filter.js';
import { prepareFilter, selectIds } from '../../search/select-feeds.js';
import { splitIntoBatches } from '../../store/batches.js';
import {
  type FeedTiming,
  listFeedsCheckedBefore,
  listFeedTimings,
  listIdsCheckedBefore,
} from '../../store/catalog/refresh.js';
import { iterateRemovals } from '../../store/catalog/removals.js';
import { addTasks, type NewTask } from '../../store/queue/tasks.js';
import type { Store } from '../../store/store.js';
import { getSite } from '../../url/site.js';

const MIN_INTERVAL_MS = DAY;
/** 30 days keeps `--active-within 6w` accurate for every working feed. */
const MAX_INTERVAL_MS = { working: 30 * DAY, failed: 90 * DAY };

/**
 * Returns the delay from `checked_at` to the next fetch in a continuous refresh: the mean time between posts, or a
 * quarter of the time since the last post if that is longer.
 */
export function computeRefreshIntervalMs({
  state,
  checked_at,
  article_at,
  added_at,
  posts_per_week,
}: FeedTiming): number {
  if (checked_at === 0) return 0;
  const inactiveMs = checked_at - (article_at || added_at);
  const postIntervalMs = posts_per_week ? WEEK / posts_per_week : 0;
  // Without entry dates, an inactive feed cannot be distinguished from an active one.
  const maxIntervalMs =
    state === 'live' && !article_at ? WEEK : MAX_INTERVAL_MS[state === 'failed' ? 'failed' : 'working'];
  return Math.min(Math.max(postIntervalMs, inactiveMs / 4, MIN_INTERVAL_MS), maxIntervalMs);
}

export const REFRESH_QUEUE = 'refresh';

export type DueOptions = CatalogFilter & {
  /** Feeds last checked at least this long ago are due, such as `7d`. Default: `24h`. */
  olderThan?: string;
  signal?: AbortSignal;
};

/** The feeds last checked at or before `checkedBefore`. If `isFiltered`, opted-out feeds are not fetched. */
export type DueFeeds = { ids: number[]; checkedBefore: number; isFiltered: boolean };

const TASKS_PER_COMMIT = 2000;
/** How often a continuous refresh scans new feeds, and all feeds. */
const SCAN_INTERVAL_MS = { new: 5 * SECOND, all: HOUR };

export function createRefreshTask(payload: RefetchPayload, key?: string): NewTask<RefetchPayload> {
  const host = getNextHost(payload);
  return { site: getSite(host), concurrencyKey: host, payload, key };
}

async function enqueueTasks(store: Store, feeds: readonly { id: number | string; rss_href: string }[]): Promise<void> {
  const tasks = feeds.map(({ id, rss_href }) => createRefreshTask({ href: rss_href }, String(id)));
  if (tasks.length > 0) await store.transaction((tx) => addTasks(tx, REFRESH_QUEUE, tasks));
  // SQLite queries are synchronous, so yield to the event loop for requests and signals.
  await setImmediate();
}

/** Enqueues the feeds removed as `unlisted`, because a publisher may withdraw the opt-out. */
async function enqueueUnlisted(store: Store, checkedBefore: number): Promise<void> {
  for await (const removals of iterateRemovals(store)) {
    const due = removals.filter(({ reason, checkedAt }) => reason === 'unlisted' && checkedAt <= checkedBefore);
    await enqueueTasks(
      store,
      due.map(({ href }) => ({ id: href, rss_href: href })),
    );
  }
}

export async function findDueFeeds(store: Store, options: DueOptions = {}): Promise<DueFeeds> {
  const { olderThan = '24h', like, related, sample, seed, sort, limit } = options;
  const checkedBefore = Date.now() - parsePeriodMs(olderThan);
  const filter = pickFilter(options);
  const isFiltered = isRestrictiveFilter(filter) || (like ?? sample ?? seed ?? sort ?? limit) !== undefined;
  const ids = await store.execute((db) => listIdsCheckedBefore(db, checkedBefore));
  if (!isFiltered) return { ids, checkedBefore, isFiltered };
  const due = new Set(ids);
  const selected = await selectIds(
    store,
    await prepareFilter(store, { ...filter, like, related, sample, seed, sort }, options),
  );
  return { ids: selected.filter((id) => due.has(id)).slice(0, limit), checkedBefore, isFiltered };
}

/** Adds a task for each feed that is still due and has none. `onBatch` receives the size of each processed batch. */
export async function enqueueFeeds(
  store: Store,
  { ids, checkedBefore, isFiltered }: DueFeeds,
  signal?: AbortSignal,
  onBatch?: (count: number) => void,
): Promise<void> {
  for (const batch of splitIntoBatches(ids, TASKS_PER_COMMIT)) {
    if (signal?.aborted) return;
    await enqueueTasks(store, await store.execute((db) => listFeedsCheckedBefore(db, checkedBefore, batch)));
    onBatch?.(batch.length);
  }
  if (!isFiltered) await enqueueUnlisted(store, checkedBefore);
}

export async function enqueueDueFeeds(store: Store, options: DueOptions = {}): Promise<void> {
  await enqueueFeeds(store, await findDueFeeds(store, options), options.signal);
}

/**
 * Enqueues each feed when its refresh interval has elapsed, until `signal` aborts. Safe to run in several processes.
 */
export function scheduleRefreshes(store: Store, signal: AbortSignal, onEnqueued?: () => void): Promise<void> {
  let [afterId, lastFullScanAt] = [0, 0];
  return repeatUntilAborted(SCAN_INTERVAL_MS.new, signal, async () => {
    const now = Date.now();
    if (now - lastFullScanAt >= SCAN_INTERVAL_MS.all) {
      [afterId, lastFullScanAt] = [0, now];
      await enqueueUnlisted(store, now - WEEK);
    }
    while (!signal.aborted) {
      const feeds = await store.execute((db) => listFeedTimings(db, afterId, TASKS_PER_COMMIT));
      if (feeds.length === 0) return;
      afterId = feeds.at(-1)?.id ?? afterId;
      const due = feeds.filter((feed) => feed.checked_at + computeRefreshIntervalMs(feed) <= now);
      await enqueueTasks(store, due);
      if (due.length > 0) onEnqueued?.();
    }
  });
}
