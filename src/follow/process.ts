import { SECOND } from '../common/time.js';
import type { FetcherOptions } from '../http/fetcher.js';
import { Runner } from '../queue/runner.js';
import { countFollowed, countPendingArticles, releaseUndeliveredPolls } from '../store/follow/followed.js';
import { countOutbox } from '../store/queue/outbox.js';
import { readSetting, writeSetting } from '../store/queue/settings.js';
import { releaseTasks } from '../store/queue/tasks.js';
import type { Store, StoreOptions } from '../store/store.js';
import { type FollowCounts, FollowHandler } from './handlers/follow-handler.js';
import { addItemOutputs, type ItemOutput, type ItemOutputOptions } from './items/outputs.js';
import { createHandoverLock } from './queue-handover.js';
import { subscribeGivenSources } from './subscriptions/given-sources.js';
import { readSourceSpecs, type SourceSpec } from './subscriptions/resolve-sources.js';
import { withFollowStore } from './subscriptions/rss-bridge.js';
import { replaceSubscriptions } from './subscriptions/subscriptions.js';
import { FOLLOW_QUEUE } from './tasks.js';

export type ProcessOptions = StoreOptions &
  FetcherOptions &
  ItemOutputOptions & {
    /** Feeds, pages and OPML files or URLs to poll in this run, in addition to the followed feeds. */
    sources?: readonly string[];
    /** The `mongodb://` URL of a database with further sources. */
    mongodb?: string;
    /** Polls every feed once, whether due or not, delivers the items, and returns. */
    once?: boolean;
    /** With `once`, skips the feeds that are not due. */
    due?: boolean;
    /** Skips items dated before this. Undated items are delivered. */
    since?: Date;
    /** Fixed poll interval for every feed, overriding the adaptive schedule. */
    intervalMs?: number;
    /** Called about once a second. */
    onProgress?: (progress: ProcessProgress) => void;
  };

export type OutputProgress = { id: string; delivered: number; rejected: number; lastError?: string };
export type ProcessProgress = FollowCounts & { outputs: OutputProgress[] };
/** `waiting` counts the items that remain in the outbox for the next run to that output. */
export type ProcessReport = FollowCounts & {
  /** Items whose article has not been fetched yet. The next run retries them. */
  awaitedArticles: number;
  outputs: (OutputProgress & { waiting: number })[];
};

const KNOWN_OUTPUTS_SETTING = 'item outputs';

/** Polls the followed feeds and delivers their new items, until `signal` aborts or, with `once`, all work is done. */
export async function processFeeds(options: ProcessOptions): Promise<ProcessReport> {
  const sources = await readSourceSpecs(options.sources ?? [], options.onNotice);
  return withFollowStore(options, (store) =>
    Runner.run(store, options, (runner) => setUpPolling(runner, sources, options)),
  );
}

async function setUpPolling(runner: Runner, sources: SourceSpec[], options: ProcessOptions) {
  const { store, fetcher, signal } = runner;
  const { once, intervalMs, onNotice } = options;
  await runner.holdLock(
    createHandoverLock(store, signal),
    `another \`fountain process\` is running on ${store.engine.label}`,
  );
  const outputs = await addItemOutputs(runner, options);
  const outputIds = outputs.map(({ id }) => id);
  const mongo = options.mongodb
    ? new (await import('./subscriptions/mongodb.js')).MongoSources(options.mongodb, store, onNotice)
    : undefined;
  if (mongo) {
    runner.onClose(() => mongo.close());
    runner.addMaintenanceTask((stopSignal) => mongo.syncPeriodically(outputIds, stopSignal));
  }
  await subscribeGivenSources(store, sources, options);
  await (mongo?.syncSources() ?? store.transaction((tx) => replaceSubscriptions(tx, [], 'mongodb')));
  await reportStartupNotices(store, outputs, options);
  // Polls may be scheduled further ahead than the new `intervalMs`.
  if (once ? !options.due : intervalMs)
    await store.execute((db) => releaseTasks(db, FOLLOW_QUEUE, Number.MAX_SAFE_INTEGER));
  else await store.execute((db) => releaseUndeliveredPolls(db, FOLLOW_QUEUE));
  const handler = new FollowHandler({
    store,
    fetcher,
    outputs,
    once,
    intervalMs,
    onNotice,
    since: options.since?.getTime(),
  });
  const worker = runner.addWorker({ handler, queue: FOLLOW_QUEUE, dueBy: once ? Date.now() : undefined });
  if (once) worker.drain();
  runner.addPeriodicTask(SECOND, () =>
    options.onProgress?.({ ...handler.counts, outputs: outputs.map((output) => getOutputProgress(output, handler)) }),
  );
  return async (): Promise<ProcessReport> => {
    await mongo
      ?.writeWatermarks(outputIds)
      .catch((error) => (signal.aborted ? onNotice?.(error.message) : Promise.reject(error)));
    const outputReports = outputs.map(async (output) => ({
      ...getOutputProgress(output, handler),
      waiting: await store.execute((db) => countOutbox(db, output.id)),
    }));
    const awaitedArticles = await store.execute((db) => countPendingArticles(db, FOLLOW_QUEUE));
    return { ...handler.counts, awaitedArticles, outputs: await Promise.all(outputReports) };
  };
}

function getOutputProgress({ id, delivery }: ItemOutput, handler: FollowHandler): OutputProgress {
  if (!delivery) return { id, delivered: handler.archivedCount, rejected: 0 };
  return { id, delivered: delivery.deliveredCount, rejected: delivery.rejectedCount, lastError: delivery.lastError };
}

/** Notifies if there is no feed to poll, or if items are pending for an output that this run does not have. */
async function reportStartupNotices(store: Store, outputs: ItemOutput[], { onNotice }: ProcessOptions): Promise<void> {
  if ((await store.execute(countFollowed)) === 0) onNotice?.('no feed is followed yet; `fountain add URL` follows one');
  const knownOutputIds = new Set(outputs.map(({ id }) => id));
  for (const id of (await store.execute((db) => readSetting<string[]>(db, KNOWN_OUTPUTS_SETTING))) ?? []) {
    const pendingCount = knownOutputIds.has(id) ? 0 : await store.execute((db) => countOutbox(db, id));
    if (pendingCount === 0) continue;
    onNotice?.(`${pendingCount} item(s) are pending for ${id}, which is not an output of this run`);
    knownOutputIds.add(id);
  }
  await store.transaction((tx) => writeSetting(tx, KNOWN_OUTPUTS_SETTING, [...knownOutputIds]));
}
