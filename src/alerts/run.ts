import { hash } from 'node:crypto';
import { resolve } from 'node:path';
import { FountainError, UsageError } from '../common/errors.js';
import { DAY, MINUTE } from '../common/time.js';
import { selectCatalogFeeds } from '../follow/subscriptions/add-remove.js';
import { isFile } from '../follow/subscriptions/read-list.js';
import type { FetcherOptions } from '../http/fetcher.js';
import { Runner } from '../queue/runner.js';
import { type CatalogFilter, pickFilter, toArray } from '../search/filter.js';
import { createOutline } from '../sources/list/outline-entries.js';
import {
  deleteAlertPollTasks,
  readAlertPollingStates,
  registerAlertRules,
  releaseAlertEntryTasks,
} from '../store/follow/alerts.js';
import { countOutbox } from '../store/queue/outbox.js';
import { countTasks } from '../store/queue/tasks.js';
import { type Store, type StoreOptions, withStore } from '../store/store.js';
import { createAlertHandler } from './alert-handler.js';
import type { AlertContext, AlertCounts } from './context.js';
import { type AlertOutputs, openAlertSinks } from './outputs.js';
import { createPhrasePattern } from './phrases.js';
import { type AlertFeed, groupRulesByFeed, schedulePolls } from './poll-handler.js';
import { RuleFile, type RuleSource } from './rule-file.js';
import { parseRules, type RuleOptions } from './rules.js';

export type AlertProgress = AlertCounts & { outlines: number };
export type AlertsOptions = StoreOptions &
  FetcherOptions &
  AlertOutputs & {
    /** Polls each feed once and returns. Otherwise the run lasts until `signal` aborts. */
    once?: boolean;
    /** Default patterns for sources that have none. */
    pattern?: string | readonly string[];
    /** Plain words, which together form one more default pattern. */
    phrases?: readonly string[];
    /** If false, the pages that entries link to are not fetched. */
    pages?: boolean;
    /** Replaces the interval of every outline. */
    intervalMs?: number;
    /** Entries dated before this are not searched. */
    since?: Date;
    /** Watches the catalog feeds that match this filter at the start, instead of a file. */
    fromCatalog?: CatalogFilter;
    /** Called at the start, and then several times per second. */
    onProgress?: (progress: AlertProgress) => void;
    /** Called after a changed file has been reloaded. */
    onReload?: (outlines: number) => void;
  };
export type AlertsResult = AlertProgress & {
  /** Entries left for the next run, because their page failed, their pattern is in backoff, or this run was stopped. */
  waitingEntries: number;
  /** Reports that an output has not accepted yet. They remain in the store. */
  undelivered: number;
};

const RELOAD_CHECK_INTERVAL_MS = 300;
const CATALOG_INTERVAL_MS = 30 * MINUTE;

async function setUpAlerts(runner: Runner, queue: string, source: RuleSource, options: AlertsOptions) {
  const { store, fetcher } = runner;
  const { once: isOnce = false, onNotice = () => {}, onProgress, onReload } = options;
  const sinks = await openAlertSinks(options, queue);
  const deliveries = sinks.map((sink) => runner.addSink(sink));
  const outputs = sinks.map(({ id }) => id);
  await runner.holdLock(
    store.lock(queue),
    'another run of alerts is watching this file with the same store and patterns',
  );
  const counts: AlertCounts = { polls: 0, failedPolls: 0, entries: 0, failedPages: 0, timeouts: 0, reports: 0 };
  const getProgress = (): AlertProgress => ({ outlines: source.rules.size, ...counts });
  let feeds = new Map<string, AlertFeed>();
  let scheduledAt = 0;

  /** Synchronizes the poll tasks with the file. Also runs daily, to keep the stored rules from expiring. */
  async function syncPollTasks(): Promise<void> {
    const { rules } = source;
    const nextFeeds = groupRulesByFeed(rules.values());
    scheduledAt = Date.now();
    await store.transaction(async (tx) => {
      await registerAlertRules(tx, queue, [...rules.keys()], scheduledAt);
      await releaseAlertEntryTasks(tx, queue);
      await schedulePolls(tx, queue, feeds, nextFeeds);
    });
    feeds = nextFeeds;
  }

  await store.transaction((tx) => deleteAlertPollTasks(tx, queue));
  await syncPollTasks();
  const context: AlertContext = {
    queue,
    fetcher,
    isOnce,
    fetchesPages: options.pages ?? true,
    since: options.since?.getTime() ?? -Infinity,
    onNotice,
    counts,
    getRules: () => source.rules,
    isStopped: () => worker.isStopped,
  };
  const handler = createAlertHandler(context, outputs, () => {
    for (const delivery of deliveries) delivery.notify();
  });
  const worker = runner.addWorker({ queue, handler, dueBy: isOnce ? Date.now() : undefined });
  if (isOnce) worker.drain();
  runner.addPeriodicTask(RELOAD_CHECK_INTERVAL_MS, async () => {
    onProgress?.(getProgress());
    const isReloaded = !isOnce && (await source.reloadIfChanged?.());
    if (!isReloaded && Date.now() - scheduledAt < DAY) return;
    await syncPollTasks();
    worker.notify();
    if (isReloaded) onReload?.(source.rules.size);
  });
  return async (): Promise<AlertsResult> => {
    await store.transaction((tx) => deleteAlertPollTasks(tx, queue));
    const { ready, deferred } = await store.execute((db) => countTasks(db, queue));
    const outboxCounts = await store.execute((db) => Promise.all(outputs.map((output) => countOutbox(db, output))));
    return { ...getProgress(), waitingEntries: ready + deferred, undelivered: Math.max(...outboxCounts) };
  };
}

/** Returns the source and the label of each pattern for outlines that have none. */
function getDefaultPatterns({ pattern, phrases = [] }: AlertsOptions): Map<string, string> {
  const patterns = new Map(
    toArray(pattern)
      .filter(Boolean)
      .map((source) => [source, source]),
  );
  if (phrases.length > 0)
    patterns.set(createPhrasePattern(phrases), phrases.map((phrase) => `"${phrase}"`).join(' OR '));
  return patterns;
}

async function readCatalogRules(store: Store, filter: CatalogFilter, options: RuleOptions): Promise<RuleSource> {
  const outlines = (await selectCatalogFeeds(store, filter)).map(({ url }) => createOutline({ xmlUrl: url }, 0));
  if (outlines.length === 0) throw new FountainError('no feed in the catalog matches the filters');
  return parseRules(outlines, undefined, { ...options, intervalMs: options.intervalMs ?? CATALOG_INTERVAL_MS });
}

/** State is kept per list and default patterns, so that runs which differ in either are independent. */
async function selectQueue(store: Store, list: string, { rules }: RuleSource, patterns: string[]): Promise<string> {
  const formatQueue = (parts: string[]) => `alerts ${hash('sha256', parts.join('\n')).slice(0, 12)}`;
  const listQueue = formatQueue([list]);
  // Stores of formats 1 and 2 have the state of all patterns in the queue of the list.
  const storedStates = await store.execute((db) => readAlertPollingStates(db, listQueue));
  const isInListQueue = rules
    .values()
    .some(({ key, pattern }) => storedStates.has(key) && patterns.includes(pattern.source));
  return isInListQueue ? listQueue : formatQueue([list, ...patterns.toSorted()]);
}

export async function runAlerts(path: string | undefined, options: AlertsOptions): Promise<AlertsResult> {
  const { fromCatalog } = options;
  if (!options.printers?.length && !options.webhook && !options.kafka)
    throw new UsageError('alerts has no output: set printers, webhook or kafka');
  if (!path === !fromCatalog) throw new UsageError('alerts needs either a source or --from-catalog');
  const defaultPatterns = getDefaultPatterns(options);
  if (fromCatalog && defaultPatterns.size === 0) throw new UsageError('--from-catalog needs --pattern or --phrase');
  const ruleOptions = { ...options, defaultPatterns };
  const file = path ? new RuleFile(path, ruleOptions) : undefined;
  await file?.open();
  const filter = fromCatalog ?? {};
  const list = path && (await isFile(path)) ? resolve(path) : (path ?? formatCatalogListName(filter));
  return withStore({ mustExist: !file, ...options }, async (store) => {
    const source = file ?? (await readCatalogRules(store, filter, ruleOptions));
    const queue = await selectQueue(store, list, source, [...defaultPatterns.keys()]);
    return Runner.run(store, options, (runner) => setUpAlerts(runner, queue, source, options));
  });
}

function formatCatalogListName(filter: CatalogFilter): string {
  const { like, sample, seed, sort, limit } = filter;
  return `catalog ${JSON.stringify({ ...pickFilter(filter), like, sample, seed, sort, limit })}`;
}
