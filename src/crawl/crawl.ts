import { hash } from 'node:crypto';
import type { RowFilters } from '../catalog/output/output-candidates.js';
import { createRowFilter } from '../catalog/output/row-filter.js';
import {
  isStreamSink,
  lockSink,
  openRowSinks,
  type RowOutputOptions,
  syncSentKeys,
} from '../catalog/output/row-sinks.js';
import { FountainError } from '../common/errors.js';
import type { FetcherOptions } from '../http/fetcher.js';
import { Runner } from '../queue/runner.js';
import { isFeedInsert } from '../sinks/postgres/changes.js';
import { countSuspendedTasks, resumeSuspendedTasks, suspendTasks } from '../store/crawl/suspended-tasks.js';
import type { CrawlProgress } from '../store/queue/progress.js';
import { moveTasks, releaseTasks } from '../store/queue/tasks.js';
import { type Lock, type StoreOptions, withStore } from '../store/store.js';
import { Crawler } from './crawler.js';
import { LinkSource, type LinkSubmitter, type SourceOptions } from './link-source.js';
import { createCrawlMode, type ModeOptions } from './mode.js';
import { type CrawlReporting, ProgressMonitor } from './progress-monitor.js';

export type { CrawlReporting };

export type CrawlOptions = SourceOptions &
  RowOutputOptions &
  RowFilters &
  ModeOptions &
  StoreOptions &
  FetcherOptions &
  CrawlReporting & {
    /** Ends the crawl once each output has received this many rows. */
    maxFeeds?: number;
  };

/** The name is short because every task row stores it. */
function computeQueueName(output: string): string {
  return hash('sha256', output, 'base64url').slice(0, 8);
}

/** Adds a crawl to `runner`. Returns a function that gives the final counts after the run has ended. */
export async function addCrawl(runner: Runner, options: CrawlOptions): Promise<() => Promise<CrawlProgress>> {
  const { store, fetcher } = runner;
  const source = new LinkSource(options);
  const mode = createCrawlMode(options, Date.now());
  // Rejects an invalid filter before any output is opened.
  await createRowFilter(options);
  const sinks = await openRowSinks(options);
  const locks: Lock[] = [];
  try {
    for (const sink of sinks) await lockSink(store, sink, locks);
  } catch (error) {
    await Promise.all([...sinks.map((sink) => sink.close()), ...locks.map((lock) => lock.release())]);
    throw error;
  }
  const relays = sinks.map((sink) => runner.addSink(sink, { limit: options.maxFeeds, isCounted: isFeedInsert }));
  for (const lock of locks)
    await runner.holdLock(lock, 'another crawl locked an output while the store was unavailable');
  const outputs = sinks.map(({ id }) => id);
  const [queue = '', ...otherQueues] = (outputs.length > 0 ? outputs : ['catalog']).map(computeQueueName);
  const work = { queue, outputs };
  const writesOnlyToStreams = sinks.length > 0 && sinks.every(isStreamSink);
  const suspendsEarlierTasks =
    writesOnlyToStreams && !source.isFirehose && !(await source.hasCheckpoints(store, queue));
  if (suspendsEarlierTasks) await store.transaction((tx) => suspendTasks(tx, work));
  for (const sink of sinks) await syncSentKeys(store, sink, options);
  const hasSuspendedTasks = await store.transaction(async (tx) => {
    for (const other of otherQueues) await moveTasks(tx, queue, other);
    if (writesOnlyToStreams && !suspendsEarlierTasks) await resumeSuspendedTasks(tx, work);
    // A finite run does not wait for retries, so those left by the previous run are made due now.
    if (!source.isFirehose) await releaseTasks(tx, queue, Number.MAX_SAFE_INTEGER);
    return suspendsEarlierTasks && (await countSuspendedTasks(tx, work)) > 0;
  });

  let fetchedFeedCount = 0;
  const sampleProgress = () => ({
    ...source.progress,
    feeds: relays[0]?.deliveredCount ?? fetchedFeedCount,
    requests: fetcher.requestCount,
  });
  const monitor = new ProgressMonitor(runner, { ...options, name: queue, queue, outputs, sampleProgress });
  const onCommitted = (hasTasks: boolean, feedCount = 0) => {
    fetchedFeedCount += feedCount;
    if (hasTasks) worker?.notify();
    for (const relay of relays) relay.notify();
  };
  const { onProblem, onCount } = monitor;
  const destination = { ...work, filters: options };
  const crawler = new Crawler({ store, destination, mode, hasSuspendedTasks, onProblem, onCount, onCommitted });
  const handler = crawler.createTaskHandler(fetcher);
  const worker = mode?.isListOnly ? undefined : runner.addWorker({ queue, handler });
  runner.addForegroundTask(async (stopSignal) => {
    const submit: LinkSubmitter = (links, from, saveCheckpoints) => {
      monitor.progress.links += links.length;
      return crawler.submit(links, from, saveCheckpoints);
    };
    // Without a worker the backlog never shrinks, so the source gets no backpressure.
    await source.drain(store, queue, stopSignal, submit, worker ? queue : '');
    if (hasSuspendedTasks && monitor.progress.links === 0 && !stopSignal.aborted) {
      await store.transaction((tx) => resumeSuspendedTasks(tx, work));
      onCommitted(true);
    }
    worker?.drain();
  });
  return async () => {
    await crawler.flush();
    if (hasSuspendedTasks) monitor.progress.leftovers = await store.transaction((tx) => countSuspendedTasks(tx, work));
    const progress = await monitor.finish();
    const unavailableIndex = relays.findIndex(({ lastError }) => lastError);
    if (runner.signal.aborted) return progress;
    if (unavailableIndex < 0) {
      if (progress.feeds !== options.maxFeeds) await source.finish(store);
      return progress;
    }
    throw new FountainError(
      `${outputs[unavailableIndex]} is unavailable; ${progress.undelivered} rows are kept for the next run to it`,
    );
  };
}

/**
 * Discovers the feeds of links and writes their rows. Resolves with the counts when all links are processed, `maxFeeds`
 * is reached or `signal` aborts. Unfinished work stays in the store for the next crawl to the same output.
 */
export function crawl(options: CrawlOptions): Promise<CrawlProgress> {
  return withStore(options, (store) => Runner.run(store, options, (runner) => addCrawl(runner, options)));
}
