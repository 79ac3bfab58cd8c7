import { DAY, MINUTE } from '../common/time.js';
import { detectLanguages } from '../search/indexing.js';
import { countFeedGroups, countFeedsAdded, getFirstAddedAt } from '../store/catalog/stats.js';
import type { FeedKind } from '../store/catalog/tables.js';
import { countPendingFeeds } from '../store/search/indexing.js';
import { type Store, type StoreOptions, withStore } from '../store/store.js';

export type CatalogStats = {
  feeds: number;
  /** The last fetch parsed and had an entry. */
  live: number;
  /** Had an article within six weeks. */
  active: number;
  empty: number;
  failed: number;
  unfetched: number;
  /** Feeds by the age of their latest article. Each is counted once. */
  freshness: Record<'day' | 'week' | 'sixWeeks' | 'year' | 'older' | 'undated', number>;
  kinds: Record<FeedKind, number>;
  /** Sorted by count in descending order, like `failures`. */
  languages: Record<string, number>;
  /** The failed feeds, by `exception_class`. */
  failures: Record<string, number>;
  /** Feeds that await language detection. They are counted under their declared language. */
  undetected: number;
};

export type StatsOptions = StoreOptions & {
  /** Wait for language detection, regardless of how many feeds need it. */
  detect?: boolean;
  onCatchUp?(done: number): void;
};

const FRESHNESS_AGES_MS = [DAY, 7 * DAY, 42 * DAY, 365 * DAY];
/** Detecting the language of more feeds than this takes seconds, so it requires `detect`. */
const MAX_AUTO_DETECT_COUNT = 50_000;
const GROWTH_STEPS = 60;

function sortByCountDescending(counts: Map<string, number>): Record<string, number> {
  return Object.fromEntries([...counts].sort(([a, m], [b, n]) => n - m || (a < b ? -1 : 1)));
}

export async function readStats(store: Store, now = Date.now()): Promise<CatalogStats> {
  const times = [...FRESHNESS_AGES_MS.map((age) => now - age), 1];
  const groups = await store.execute((db) => countFeedGroups(db, times));
  const states = { live: 0, empty: 0, failed: 0, unfetched: 0 };
  const kinds = { site: 0, podcast: 0, social: 0, video: 0 };
  const [languages, failures] = [new Map<string, number>(), new Map<string, number>()];
  for (const { state, kind, language_code, exception_class, count } of groups) {
    states[state] += count;
    kinds[kind] += count;
    const language = language_code ?? 'unknown';
    // A feed that robots.txt disallows has an `exception_class`, but has not failed.
    const cause = state === 'failed' && (exception_class ?? 'HttpError');
    languages.set(language, (languages.get(language) ?? 0) + count);
    if (cause) failures.set(cause, (failures.get(cause) ?? 0) + count);
  }
  const countWithinAge = (index: number) => groups.reduce((sum, group) => sum + (group[`since${index}`] ?? 0), 0);
  const { live, ...others } = states;
  const feeds = live + others.empty + others.failed + others.unfetched;
  return {
    feeds,
    live,
    active: countWithinAge(2),
    ...others,
    freshness: {
      day: countWithinAge(0),
      week: countWithinAge(1) - countWithinAge(0),
      sixWeeks: countWithinAge(2) - countWithinAge(1),
      year: countWithinAge(3) - countWithinAge(2),
      older: countWithinAge(4) - countWithinAge(3),
      undated: feeds - countWithinAge(4),
    },
    kinds,
    languages: sortByCountDescending(languages),
    failures: sortByCountDescending(failures),
    undetected: await store.execute((db) => countPendingFeeds(db, 'needs_language')),
  };
}

/** Returns the catalog size at equal intervals from its first feed to `now`. Removed feeds are not counted. */
export async function readGrowth(store: Store, now = Date.now()): Promise<{ at: string; feeds: number }[]> {
  const start = Math.min(((await store.execute(getFirstAddedAt)) ?? now) - 1, now - MINUTE);
  const getStepTime = (step: number) => Math.round(start + ((now - start) * step) / GROWTH_STEPS);
  const points = [];
  for (let step = 0, feeds = 0; step <= GROWTH_STEPS; step++) {
    feeds += await store.execute((db) => countFeedsAdded(db, getStepTime(step - 1), getStepTime(step)));
    points.push({ at: new Date(getStepTime(step)).toISOString(), feeds });
  }
  return points;
}

export function getCatalogStats(options: StatsOptions = {}): Promise<CatalogStats> {
  return withStore({ ...options, mustExist: true }, async (store) => {
    if (
      options.detect ||
      (await store.execute((db) => countPendingFeeds(db, 'needs_language'))) <= MAX_AUTO_DETECT_COUNT
    ) {
      await detectLanguages(store, { signal: options.signal, onProgress: options.onCatchUp });
    }
    return readStats(store);
  });
}
