import { DAY } from '../../common/time.js';
import type { Db } from '../store.js';
import { deleteSetting, readSettings, writeSetting } from './settings.js';

/** A crawl's counts since it started. */
export type CrawlProgress = {
  /** The outputs' names, which contain no secrets. */
  outputs: string[];
  startedAt: number;
  /** A running crawl stores its progress every few seconds. */
  updatedAt: number;
  /** The crawl reached the end of its links, or `maxFeeds`. */
  isFinished: boolean;
  /** A signal stopped the crawl. */
  isStopped?: boolean;
  /** The crawl ended with an error. */
  isFailed?: boolean;
  links: number;
  /** Links that needed no request, because the crawl history had their result. */
  remembered?: number;
  /** Publishers whose pages were fetched and had no feed. */
  feedless?: number;
  requests: number;
  /** Rows delivered to the first output. */
  feeds: number;
  /** Tasks that are ready or running. */
  backlog: number;
  /** Tasks scheduled for a retry. */
  retries: number;
  /** Rows in the outbox. */
  undelivered: number;
  /** Suspended tasks and rows of earlier runs to this stream that this run has not resumed. */
  leftovers?: number;
  /** Links that failed or were skipped, and feeds whose row is a failure, by cause. */
  failures: Record<string, number>;
  /** How far behind the firehose the crawl is. */
  lagMs?: number;
  /** Since when the firehose has been unreachable. */
  firehoseDownSince?: number;
  /** The fraction of the input that has been read, from 0 to 1, if its size is known. */
  shareRead?: number;
  archivedPages?: number;
  /** Archive records that could not be parsed. */
  damagedRecords?: number;
  /** In a cluster, the links in this worker's partitions that it has not yet stored. */
  queueLag?: number;
};

const PREFIX = 'progress ';

export function saveProgress(db: Db, run: string, progress: CrawlProgress): Promise<void> {
  return writeSetting(db, PREFIX + run, progress);
}

/** Returns the latest progress of each recent crawl, newest first. */
export async function listProgress(db: Db): Promise<CrawlProgress[]> {
  const runs = await readSettings<CrawlProgress>(db, PREFIX);
  return [...runs.values()].sort((a, b) => b.updatedAt - a.updatedAt);
}

export async function pruneProgress(db: Db, now: number): Promise<void> {
  for (const [run, { updatedAt }] of await readSettings<CrawlProgress>(db, PREFIX)) {
    if (updatedAt < now - 7 * DAY) await deleteSetting(db, PREFIX + run);
  }
}
