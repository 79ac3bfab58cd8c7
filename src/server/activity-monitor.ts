import type { RefreshSummary } from '../catalog/refresh/refresh.js';
import { SECOND } from '../common/time.js';
import type { FollowCounts } from '../follow/handlers/handler-types.js';
import { FOLLOW_QUEUE } from '../follow/tasks.js';
import type { Runner } from '../queue/runner.js';
import {
  countOverduePolls,
  deleteActivity,
  measureStoreBytes,
  type RunActivity,
  saveActivity,
} from '../store/queue/activity.js';

const REPORT_INTERVAL_MS = 2 * SECOND;

/** Reports the counts of `getCounts` to `onActivity`, and through the store to every server on it. */
export function addActivityMonitor(
  runner: Runner,
  getCounts: () => { refresh?: RefreshSummary; polls: FollowCounts },
  onActivity?: (activity: RunActivity) => void,
): void {
  const { store } = runner;
  runner.addPeriodicTask(REPORT_INTERVAL_MS, async () => {
    const { refresh, polls } = getCounts();
    if (!refresh) return;
    const { updated, unchanged, failed, forbidden, removed, retries, left } = refresh;
    const { articles: _, failedArticles: __, ...pollCounts } = polls;
    const updatedAt = Date.now();
    const activity = await store.execute(async (db) => ({
      updatedAt,
      refresh: { updated, unchanged, failed, forbidden, removed, retries, overdue: left },
      polls: { ...pollCounts, overdue: await countOverduePolls(db, FOLLOW_QUEUE, updatedAt) },
      storeBytes: await measureStoreBytes(db, store.engine.name),
    }));
    await store.execute((db) => saveActivity(db, activity));
    onActivity?.(activity);
  });
  // If the store is unavailable, the record expires instead.
  runner.onClose(() => deleteActivity(store.db).catch(() => {}));
}
