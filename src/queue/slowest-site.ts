import { estimateRemainingMs, MINUTE, SECOND } from '../common/time.js';
import { listLargestSiteBacklogs } from '../store/queue/site-backlogs.js';
import type { Store } from '../store/store.js';
import { getRequestsPerSecond } from '../url/site.js';

/** The site whose rate limit keeps a run going the longest, with the estimated time for its tasks. */
export type SlowestSite = { site: string; taskCount: number; msLeft: number };
/** `slowestSite` is set if its queue determines `msLeft`. */
export type TimeLeft = { msLeft?: number; slowestSite?: SlowestSite };

const MAX_TRACKED_SITES = 50;
/** A site with fewer tasks is within its burst, or just has slow responses. */
const MIN_TASK_COUNT = 6;
/** A site's task rate is averaged over at most `max`, and used once samples span `min`. */
const RATE_WINDOW_MS = { min: 5 * SECOND, max: 2 * MINUTE };
/** The fraction of the run time that counting a long backlog may take. */
const MAX_COUNTING_TIME_FRACTION = 0.01;

type Sample = { at: number; left: number };

/** Returns the longer of `overallMs`, which extrapolates the rate of all sites, and the time of `slowestSite`. */
export function estimateTimeLeft(overallMs: number | undefined, slowestSite: SlowestSite | undefined): TimeLeft {
  // If one site has all the tasks, the two estimates are equal but for sampling.
  const isSiteLimiting = slowestSite && slowestSite.msLeft >= 0.8 * (overallMs ?? 0);
  return isSiteLimiting ? { msLeft: Math.max(slowestSite.msLeft, overallMs ?? 0), slowestSite } : { msLeft: overallMs };
}

/** The overall task rate says nothing about the end of a run, when only the largest sites' queues remain. */
export class SlowestSiteEstimator {
  readonly #store: Store;
  readonly #queue: string;
  #samplesBySite = new Map<string, Sample[]>();
  #slowestSite: SlowestSite | undefined;
  #nextCountAt = 0;

  constructor(store: Store, queue: string) {
    this.#store = store;
    this.#queue = queue;
  }

  async getSlowestSite(): Promise<SlowestSite | undefined> {
    const startedAt = performance.now();
    if (startedAt < this.#nextCountAt) return this.#slowestSite;
    const backlogs = await this.#store.execute((db) => listLargestSiteBacklogs(db, this.#queue, MAX_TRACKED_SITES));
    const now = performance.now();
    this.#nextCountAt = now + Math.min((now - startedAt) / MAX_COUNTING_TIME_FRACTION, MINUTE);
    this.#samplesBySite = new Map(
      backlogs
        .filter(({ taskCount }) => taskCount >= MIN_TASK_COUNT)
        .map(({ site, taskCount }) => {
          // A sample from before the site's queue grew would understate its rate.
          const samples = (this.#samplesBySite.get(site) ?? []).filter(
            ({ at, left }) => now - at <= RATE_WINDOW_MS.max && left >= taskCount,
          );
          return [site, [...samples, { at: now, left: taskCount }]];
        }),
    );
    const estimates = [...this.#samplesBySite].map(([site, samples]) => estimateSiteTime(site, samples));
    [this.#slowestSite] = estimates.sort((a, b) => b.msLeft - a.msLeft);
    return this.#slowestSite;
  }
}

/** Each task needs at least one request. The measured rate adds further requests and crawl delays. */
function estimateSiteTime(site: string, samples: readonly Sample[]): SlowestSite {
  const [first, last] = [samples[0] as Sample, samples.at(-1) as Sample];
  const measuredMs = last.at - first.at >= RATE_WINDOW_MS.min ? estimateRemainingMs(samples) : undefined;
  const minimumMs = (last.left / getRequestsPerSecond(site)) * SECOND;
  return { site, taskCount: last.left, msLeft: Math.max(minimumMs, measuredMs ?? 0) };
}
