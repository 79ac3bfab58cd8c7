import { parsePeriodMs } from '../../common/duration.js';
import { estimateRemainingMs, MINUTE, SECOND } from '../../common/time.js';
import type { FetcherOptions } from '../../http/fetcher.js';
import { Runner } from '../../queue/runner.js';
import { estimateTimeLeft, SlowestSiteEstimator, type TimeLeft } from '../../queue/slowest-site.js';
import { pickFilter } from '../../search/filter.js';
import { detectLanguages } from '../../search/indexing.js';
import { buildFeedQuery } from '../../search/query-builder.js';
import { countOutbox } from '../../store/queue/outbox.js';
import { countTasks } from '../../store/queue/tasks.js';
import { type StoreOptions, withStore } from '../../store/store.js';
import { classifyRefreshResult, createRefreshHandler, type RefreshResult } from './refresh-handler.js';
import { type DueOptions, enqueueFeeds, findDueFeeds, REFRESH_QUEUE, scheduleRefreshes } from './scheduler.js';
import { openRefreshSink, TableOutbox } from './table-outbox.js';

export type RefreshSummary = {
  /** Feeds that were downloaded and parsed. */
  updated: number;
  /** Feeds that returned 304 Not Modified. */
  unchanged: number;
  failed: number;
  /** Feeds that robots.txt disallows. */
  forbidden: number;
  /** Feeds removed from the catalog because they opted out, redirect to a blocked URL, or are discontinued. */
  removed: number;
  /** Feeds that have a new URL, or were merged into a URL variant. */
  moved: number;
  /** Feeds not yet fetched. Nonzero after a run only if it was stopped. */
  left: number;
  /** Feeds scheduled for a retry. The next run fetches those that are due by then. */
  retries: number;
  /** Rows in the outbox for Postgres. */
  undelivered: number;
  requests: number;
};

/** `msLeft` is estimated from the rate of the last minute, unless the queue of `slowestSite` takes longer. */
export type RefreshProgress = RefreshSummary & TimeLeft;

export type RefreshOptions = StoreOptions &
  FetcherOptions &
  DueOptions & {
    /** Also merge the rows into `rss_feeds` in this database. */
    postgres?: string;
    onProgress?(progress: RefreshProgress): void;
  };

const PROGRESS_INTERVAL_MS = 2 * SECOND;
const MAX_PROGRESS_SAMPLES = 30;
const MISSED_CHANGES_INTERVAL_MS = 10 * MINUTE;

/**
 * Adds a refresh of the due feeds to `runner`. Returns a function to call for the summary after the run. With
 * `isContinuous`, every feed is fetched at its own interval, and filters only select the rows added to the table.
 */
export async function addRefresh(
  runner: Runner,
  options: RefreshOptions & { isContinuous?: boolean },
): Promise<() => Promise<RefreshSummary>> {
  const { store, fetcher, signal } = runner;
  const { postgres, isContinuous, onProgress } = options;
  await runner.holdLock(store.lock(REFRESH_QUEUE), `another refresh is running on the store at ${store.engine.label}`);
  const sink = postgres ? await openRefreshSink(postgres, options.onNotice) : undefined;
  const delivery = sink && runner.addSink(sink);
  const counts = { updated: 0, unchanged: 0, failed: 0, forbidden: 0, removed: 0, moved: 0 };
  const onCommitted = (results: readonly RefreshResult[]) => {
    for (const result of results) {
      counts[classifyRefreshResult(result)]++;
      counts.moved += result.moveCount ?? 0;
    }
    delivery?.notify();
  };
  const filter = pickFilter(options);
  const handler = createRefreshHandler({ store, fetcher, output: sink?.id, filter, onCommitted });
  const worker = runner.addWorker({ queue: REFRESH_QUEUE, handler });
  const addMissedChanges = async () => sink && new TableOutbox(sink.id, filter).addMissedChanges(store);
  let unqueuedCount = 0;

  if (isContinuous) {
    runner.addForegroundTask((stopSignal) => scheduleRefreshes(store, stopSignal, () => worker.notify()));
    runner.addPeriodicTask(MISSED_CHANGES_INTERVAL_MS, addMissedChanges);
  } else {
    const due = await findDueFeeds(store, { ...options, signal });
    unqueuedCount = due.ids.length;
    runner.addForegroundTask(async (stopSignal) => {
      await addMissedChanges();
      await enqueueFeeds(store, due, stopSignal, (count) => {
        unqueuedCount -= count;
        worker.notify();
      });
      worker.drain();
    });
  }

  const samples: { at: number; left: number }[] = [];
  const slowestSiteEstimator = isContinuous ? undefined : new SlowestSiteEstimator(store, REFRESH_QUEUE);
  async function reportProgress(): Promise<RefreshSummary> {
    const { ready, deferred } = await store.execute((db) => countTasks(db, REFRESH_QUEUE));
    const left = ready + unqueuedCount;
    const undelivered = sink ? await store.execute((db) => countOutbox(db, sink.id)) : 0;
    const summary = { ...counts, left, retries: deferred, undelivered, requests: fetcher.requestCount };
    if (samples.push({ at: Date.now(), left }) > MAX_PROGRESS_SAMPLES) samples.shift();
    onProgress?.({
      ...summary,
      ...estimateTimeLeft(estimateRemainingMs(samples), await slowestSiteEstimator?.getSlowestSite()),
    });
    return summary;
  }

  if (onProgress) runner.addPeriodicTask(PROGRESS_INTERVAL_MS, reportProgress);
  return async () => {
    if (!isContinuous) await detectLanguages(store, { signal });
    return reportProgress();
  };
}

/** Fetches the catalog's due feeds again and updates their rows. The next run resumes a stopped one. */
export async function refreshCatalog(options: RefreshOptions = {}): Promise<RefreshSummary> {
  if (options.olderThan !== undefined) parsePeriodMs(options.olderThan);
  buildFeedQuery(options, Date.now());
  return withStore({ ...options, mustExist: true }, (store) =>
    Runner.run(store, options, (runner) => addRefresh(runner, options)),
  );
}
