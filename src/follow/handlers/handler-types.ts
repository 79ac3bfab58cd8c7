import type { Fetcher } from '../../http/fetcher.js';
import type { TaskResult } from '../../queue/task-handler.js';
import type { FollowedUpdate } from '../../store/follow/followed.js';
import type { FeedItems } from '../../store/follow/followed-items.js';
import type { Store } from '../../store/store.js';
import type { ItemOutput } from '../items/outputs.js';
import type { NewRecord } from '../items/record.js';
import type { FollowTask } from '../tasks.js';

export type FollowHandlerOptions = {
  store: Store;
  fetcher: Fetcher;
  outputs: readonly ItemOutput[];
  /** Items dated before this time, in epoch milliseconds, are not delivered. */
  since?: number;
  /** Fixed poll interval for every feed, overriding the adaptive schedule. */
  intervalMs?: number;
  /** Reports every failed poll, not only the first of consecutive failures. */
  once?: boolean;
  /** Set for `fountain run`, whose polls serve only the archive. */
  isBackground?: boolean;
  /** The counts to add to. */
  counts?: FollowCounts;
  onNotice?: (text: string) => void;
};

/** Counts of polls by outcome, of new items, and of articles fetched for them. */
export type FollowCounts = Record<
  'changed' | 'unchanged' | 'failed' | 'postponed' | 'items' | 'articles' | 'failedArticles',
  number
>;

export function createFollowCounts(): FollowCounts {
  return { changed: 0, unchanged: 0, failed: 0, postponed: 0, items: 0, articles: 0, failedArticles: 0 };
}

export type FollowResult = {
  counter: keyof FollowCounts;
  /** The key of the polled feed, and the updates to store for it. */
  feedKey?: string;
  change?: FollowedUpdate;
  items?: FeedItems;
  batches?: { outputs: string[]; records: NewRecord[] }[];
};

export type FollowTaskResult = TaskResult<FollowTask, FollowResult>;
