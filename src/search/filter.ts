import type { FeedKind, FeedState } from '../store/catalog/tables.js';

/** The [min, max) posts per week of each frequency. Each bound is about the geometric mean of two adjacent rates. */
export const POSTS_PER_WEEK = {
  daily: [2.6, Infinity],
  weekly: [0.48, 2.6],
  monthly: [0.1, 0.48],
  rarely: [0, 0.1],
} as const;

export type Frequency = keyof typeof POSTS_PER_WEEK;

export const FREQUENCIES = Object.keys(POSTS_PER_WEEK) as Frequency[];

const SEVERAL_A_DAY_POSTS_PER_WEEK = 14;

/** Formats `postsPerWeek` as text such as "about weekly". */
export function formatFrequency(postsPerWeek: number | null): string | null {
  if (postsPerWeek === null) return null;
  if (postsPerWeek >= SEVERAL_A_DAY_POSTS_PER_WEEK) return 'several times a day';
  const frequency = FREQUENCIES.find((name) => postsPerWeek >= POSTS_PER_WEEK[name][0]);
  return frequency === 'rarely' ? frequency : `about ${frequency}`;
}

export const FEED_KINDS = ['site', 'podcast', 'social', 'video'] as const satisfies FeedKind[];
export const FEED_STATES = ['live', 'empty', 'failed', 'unfetched'] as const satisfies FeedState[];
export const FEED_ORDERS = ['best', 'popular', 'recent', 'trending', 'added'] as const;

export type OneOrMore<Value> = Value | readonly Value[];

/** Selects feeds. A feed must match every given condition, and any one of a condition's values. */
export type FeedFilter = {
  /** Only feeds whose last fetch parsed and had an entry. */
  live?: boolean;
  /** Only feeds with an article this recent, such as `36h`, `10d`, `6w`, `3mo` or `1y`. */
  activeWithin?: string;
  /** Only feeds added to the catalog within this period, or since a date such as `2026-03-01`. */
  addedSince?: string;
  /** Codes such as `de`. Letter case and region do not matter. */
  language?: OneOrMore<string>;
  /** The result of the last fetch. */
  state?: OneOrMore<FeedState>;
  kind?: OneOrMore<FeedKind>;
  /** Whole tags, in any letter case. */
  tag?: OneOrMore<string>;
  frequency?: OneOrMore<Frequency>;
  /** Words that must all occur, with `"a phrase"`, `-word`, `this OR that` and `astro*`; or a site's URL. */
  search?: string;
  /** `false` excludes feeds whose last fetch failed. */
  failed?: boolean;
  /** `false` excludes adult feeds. */
  adult?: boolean;
};

/** A feed as a subscription list describes it. It need not be in the catalog. */
export type Subscription = { href: string; title?: string; description?: string };

/** Selects and orders the catalog's feeds. */
export type CatalogFilter = FeedFilter & {
  /** Only feeds similar to these, each given as a feed URL, a site URL, a feed id or an OPML file path. */
  like?: OneOrMore<string | Subscription>;
  /** Adds feeds that are close in meaning to `search` or match most of its words, and corrects its spelling. */
  related?: boolean;
  /** Only a uniform random sample of this many matches. */
  sample?: number;
  /** The same seed and matches give the same `sample`. Default: 0. */
  seed?: number | string;
  /** Default: `best` with `search` or `like`, and otherwise `popular`. */
  sort?: (typeof FEED_ORDERS)[number];
  limit?: number;
};

export function toArray<Value>(values: OneOrMore<Value> | undefined): readonly Value[] {
  return values === undefined ? [] : Array.isArray(values) ? values : [values as Value];
}

/** Extracts the filter properties from `options`. */
export function pickFilter(options: FeedFilter): FeedFilter {
  const { live, state, activeWithin, addedSince, language, kind, tag, frequency, search, failed, adult } = options;
  const filter = { live, state, activeWithin, addedSince, language, kind, tag, frequency, search, failed, adult };
  return Object.fromEntries(Object.entries(filter).filter(([, value]) => value !== undefined));
}

/** The filters that are on unless a `--no-` flag turns them off. */
const DEFAULT_ON_FILTERS = ['adult', 'failed', 'platforms'];

/** Formats `filters` as command-line flags, omitting those at their default. */
export function formatFilterFlags(filters: Record<string, OneOrMore<string | number | boolean> | undefined>): string[] {
  return Object.entries(filters).flatMap(([name, value]) => {
    const flag = name.replace(/[A-Z]/g, (capital) => `-${capital.toLowerCase()}`);
    if (DEFAULT_ON_FILTERS.includes(name)) return value === false ? `--no-${flag}` : [];
    if (typeof value === 'boolean') return value ? `--${flag}` : [];
    const quoteValue = (item: unknown) => (/^[\w,.-]+$/.test(`${item}`) ? item : JSON.stringify(item));
    return toArray(value).map((item) => `--${flag} ${quoteValue(item)}`);
  });
}

/** Whether `filter` can exclude any feed. */
export function isRestrictiveFilter(filter: FeedFilter): boolean {
  return formatFilterFlags(pickFilter(filter)).length > 0;
}
