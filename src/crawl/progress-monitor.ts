import { pruneSentKeys } from '../catalog/output/row-sinks.js';
import { DAY, SECOND } from '../common/time.js';
import type { LinkProblem } from '../discovery/link-problem.js';
import type { Runner } from '../queue/runner.js';
import { type SlowestSite, SlowestSiteEstimator } from '../queue/slowest-site.js';
import { pruneHistory } from '../store/crawl/history.js';
import { prunePublishers } from '../store/crawl/publishers.js';
import { countOutbox } from '../store/queue/outbox.js';
import { type CrawlProgress, pruneProgress, saveProgress } from '../store/queue/progress.js';
import { readSetting, writeSetting } from '../store/queue/settings.js';
import { countTasks } from '../store/queue/tasks.js';
import type { Store } from '../store/store.js';

export type CrawlReporting = {
  /** Called every second. `slowestSite` is given only if the input's size is known. */
  onProgress?(progress: CrawlProgress, slowestSite?: SlowestSite): void;
  /** Called for each link that failed or was skipped. */
  onLinkProblem?(problem: LinkProblem): void;
};

export type ProgressMonitorOptions = CrawlReporting & {
  /** Distinguishes this run's progress record from others in the store. */
  name: string;
  queue: string;
  outputs: readonly string[];
  /** Returns the counts that only the caller has. */
  sampleProgress(): Partial<CrawlProgress>;
};

const REPORT_INTERVAL_MS = SECOND;
const SAVE_INTERVAL_MS = 2 * SECOND;
/** The fraction of the run time that counting a long backlog may take. */
const MAX_COUNTING_TIME_FRACTION = 0.01;

/** Tracks a crawl's counts, reports them to the caller and to `serve`, and prunes expired records. */
export class ProgressMonitor {
  readonly #store: Store;
  readonly #signal: AbortSignal;
  readonly #options: ProgressMonitorOptions;
  readonly #slowestSiteEstimator: SlowestSiteEstimator;
  readonly progress: CrawlProgress;
  #nextSaveAt = 0;
  #nextCountAt = 0;
  #nextPruneAt = 0;

  constructor(runner: Runner, options: ProgressMonitorOptions) {
    this.#store = runner.store;
    this.#signal = runner.signal;
    this.#options = options;
    this.#slowestSiteEstimator = new SlowestSiteEstimator(runner.store, options.queue);
    const now = Date.now();
    const counts = { links: 0, requests: 0, feeds: 0, backlog: 0, retries: 0, undelivered: 0, failures: {} };
    this.progress = { outputs: [...options.outputs], startedAt: now, updatedAt: now, isFinished: false, ...counts };
    runner.addPeriodicTask(REPORT_INTERVAL_MS, () => this.#report());
    // Not retried, since the error may be that of the store.
    runner.onFailure(() =>
      saveProgress(this.#store.db, options.name, { ...this.progress, isFinished: false, isFailed: true }),
    );
  }

  readonly onProblem = (problem: LinkProblem): void => {
    const { failures } = this.progress;
    failures[problem.cause] = (failures[problem.cause] ?? 0) + 1;
    this.#options.onLinkProblem?.(problem);
  };

  readonly onCount = (name: 'remembered' | 'feedless', delta: number): void => {
    this.progress[name] = (this.progress[name] ?? 0) + delta;
  };

  /** Stores and returns the final counts. */
  async finish(): Promise<CrawlProgress> {
    this.progress.isStopped = this.#signal.aborted;
    this.progress.isFinished = !this.#signal.aborted;
    this.#nextCountAt = 0;
    await this.#save();
    return this.progress;
  }

  async #report(): Promise<void> {
    const now = Date.now();
    if (now >= this.#nextSaveAt) {
      this.#nextSaveAt = now + SAVE_INTERVAL_MS;
      await this.#save();
      await this.#prune(now);
    }
    Object.assign(this.progress, this.#options.sampleProgress(), { updatedAt: Date.now() });
    const hasKnownSize = this.progress.shareRead !== undefined;
    this.#options.onProgress?.(
      structuredClone(this.progress),
      hasKnownSize ? await this.#slowestSiteEstimator.getSlowestSite() : undefined,
    );
  }

  async #save(): Promise<void> {
    const store = this.#store;
    const { name, queue, outputs, sampleProgress } = this.#options;
    const startedAt = Date.now();
    if (startedAt >= this.#nextCountAt) {
      const { ready, deferred } = await store.execute((db) => countTasks(db, queue));
      const outboxCounts = await store.execute((db) => Promise.all(outputs.map((output) => countOutbox(db, output))));
      Object.assign(this.progress, { backlog: ready, retries: deferred, undelivered: Math.max(0, ...outboxCounts) });
      this.#nextCountAt = Date.now() + Math.min((Date.now() - startedAt) / MAX_COUNTING_TIME_FRACTION, 60 * SECOND);
    }
    Object.assign(this.progress, sampleProgress(), { updatedAt: Date.now() });
    await store.transaction((tx) => saveProgress(tx, name, this.progress));
  }

  async #prune(now: number): Promise<void> {
    const store = this.#store;
    if (now < this.#nextPruneAt) return;
    this.#nextPruneAt = ((await store.execute((db) => readSetting<number>(db, 'pruned'))) ?? 0) + DAY;
    if (now < this.#nextPruneAt) return;
    for (const prune of [pruneHistory, prunePublishers, pruneProgress, pruneSentKeys])
      await store.transaction((tx) => prune(tx, now));
    await store.transaction((tx) => writeSetting(tx, 'pruned', now));
  }
}
