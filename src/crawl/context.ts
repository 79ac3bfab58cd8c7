import type { LRUCache } from 'lru-cache';
import type { LinkProblem } from '../discovery/link-problem.js';
import type { Fetcher } from '../http/fetcher.js';
import type { Store } from '../store/store.js';
import type { BlockList } from '../url/block-list.js';
import type { LoadShedder } from './frontier/load-shedder.js';
import type { CrawlHistoryCache } from './history/history-cache.js';
import type { LinkCounter } from './output/link-counter.js';
import type { WriteBatch } from './output/write-batch.js';

/** Callbacks through which a crawl reports problems and counts. */
export type CrawlEvents = {
  onProblem(problem: LinkProblem): void;
  onCount?(name: 'remembered' | 'feedless', delta: number): void;
};

/** State shared by the frontier and the task handlers of one crawl. */
export type CrawlContext = CrawlEvents & {
  store: Store;
  startedAt: number;
  /** The ID with which this run claims the discoveries that it has in progress. */
  claimId: string;
  historyCache: CrawlHistoryCache;
  linkCounter: LinkCounter;
  loadShedder: LoadShedder;
  /** Keys of recently started work, so that each further link to it does not start it again. */
  startedKeys: LRUCache<string, true>;
  skipsPlatforms: boolean;
  skipsAdultLinks: boolean;
  getBlockList(): BlockList | undefined;
};

/** The context of one running task, which collects its writes in `batch`. */
export type TaskContext = CrawlContext & { fetcher: Fetcher; batch: WriteBatch };

/** Marks `key` as started. Returns false if it was started recently. */
export function tryMarkStarted({ startedKeys }: CrawlContext, key: string): boolean {
  if (startedKeys.get(key)) return false;
  startedKeys.set(key, true);
  return true;
}
