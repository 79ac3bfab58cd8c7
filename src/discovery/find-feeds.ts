import type { FeedFormat, FeedMetadata, FeedRow } from '../feed/model.js';
import { isLive } from '../feed/row.js';
import type { FailureCause } from '../http/failure.js';
import { type Fetcher, type FetcherOptions, withFetcher } from '../http/fetcher.js';
import { MAX_REDIRECTS } from '../http/redirects/redirect-rules.js';
import type { CatalogEntry } from '../store/catalog/feeds.js';
import type { FeedKind } from '../store/catalog/tables.js';
import { getFeedPathDepth } from '../url/feed-url-patterns.js';
import type { SkipCause } from '../url/normalize-link.js';
import { hasImpliedScheme } from '../url/parse.js';
import { type ClassifiedLink, parseAndClassifyLink } from './classify-link.js';
import { isOwnFeed } from './feed-ownership.js';
import { SKIP_REASONS } from './link-problem.js';
import { runDiscovery } from './strategy/run-discovery.js';
import {
  createDiscoveryState,
  type DiscoveredFeed,
  type DiscoveryState,
  type DroppedFeed,
  type Via,
} from './strategy/state.js';

export type FoundFeed = {
  href: string;
  title?: string;
  via: Via;
  format?: FeedFormat;
  kind: FeedKind;
  isAdult: boolean;
  /** Why the feed is excluded from catalogs: its `itunes:block` or `podcast:block`, or its home page's `noindex`. */
  optOut?: CatalogEntry['optOut'];
  postsPerWeek?: number;
  /** Absent if the feed was not parsed. */
  metadata?: FeedMetadata;
  /** The feed's 17 columns. `exception_class` is set if it failed or robots.txt disallows it. */
  row: FeedRow;
};

export type Discovery = {
  /** Best first. */
  feeds: FoundFeed[];
  dropped: DroppedFeed[];
  /** Why the link itself returned no page. Feeds may still have been found. */
  failure?: { cause: FailureCause | SkipCause; reason: string; status?: number };
};

function getHealthRank({ entry, isUnfetched }: DiscoveredFeed): number {
  if (entry?.format) return isLive(entry.row) ? 0 : 1;
  return isUnfetched ? 2 : 3;
}

const getPrimarySubtag = (language?: string | null) => /^[a-z]{2,3}\b/.exec(language?.toLowerCase() ?? '')?.[0];

/** Orders working feeds first, then articles before podcasts, then the page's language, then the site before sections. */
function sortFeeds({ found, language }: DiscoveryState): DiscoveredFeed[] {
  const pageLanguage = getPrimarySubtag(language);
  const getLanguage = (feed: DiscoveredFeed) => getPrimarySubtag(feed.language ?? feed.entry?.row.language);
  // Many feeds state their software's default language, so it counts only beside a feed in the page's language.
  const hasLanguageMatch = pageLanguage !== undefined && found.some((feed) => getLanguage(feed) === pageLanguage);
  const isOtherLanguage = (feed: DiscoveredFeed) =>
    Number(hasLanguageMatch && (getLanguage(feed) ?? pageLanguage) !== pageLanguage);
  const isPodcast = ({ entry }: DiscoveredFeed) => Number(entry?.kind === 'podcast');
  const getDepth = ({ href }: DiscoveredFeed) => getFeedPathDepth(new URL(href));
  return found.toSorted(
    (a, b) =>
      getHealthRank(a) - getHealthRank(b) ||
      isPodcast(a) - isPodcast(b) ||
      isOtherLanguage(a) - isOtherLanguage(b) ||
      getDepth(a) - getDepth(b),
  );
}

function createDiscovery(state: DiscoveryState, link: ClassifiedLink): Discovery {
  const { dropped, subfeeds, failure, isRatedAdult = false, isNoindex } = state;
  const feeds = sortFeeds(state).flatMap(({ href, via, entry }) => {
    if (!entry) return [];
    const { row, format, kind, postsPerWeek, metadata } = entry;
    const isOwn = isOwnFeed(link, { href, via }, row.site_href);
    return {
      href,
      title: row.title ?? undefined,
      via,
      format,
      kind,
      isAdult: (isOwn && isRatedAdult) || entry.isRatedAdult,
      optOut: isOwn && isNoindex ? 'noindex' : entry.optOut,
      postsPerWeek,
      metadata,
      row,
    };
  });
  return {
    feeds,
    dropped: [...dropped, ...subfeeds.map(({ href }) => ({ href, reason: 'narrow' as const }))],
    failure,
  };
}

/** Discovers the feeds of `url` with `fetcher`. It keeps no state and retries nothing. */
export async function discoverFeeds(
  fetcher: Fetcher,
  url: string,
  { isUserProvided = false, listsAllFeeds = false } = {},
): Promise<Discovery> {
  let target = url.trim();
  for (let redirectCount = 0; redirectCount <= MAX_REDIRECTS; redirectCount += 1) {
    const link = parseAndClassifyLink(target, { keepsSecrets: true });
    if (typeof link === 'string')
      return { feeds: [], dropped: [], failure: { cause: link, reason: SKIP_REASONS[link] } };
    const state = createDiscoveryState({
      link: link.url.href,
      scope: link.publisher ? 'publisher' : 'link',
      isSchemeless: hasImpliedScheme(target),
      listsAllFeeds,
    });
    await runDiscovery(state, fetcher, { link, isUserProvided, isFinalAttempt: true });
    if (!state.movedTo) return createDiscovery(state, link);
    target = state.movedTo;
  }
  return { feeds: [], dropped: [], failure: { cause: 'BadRedirect', reason: `more than ${MAX_REDIRECTS} redirects` } };
}

/** Returns the feeds of a page, best first, with how each was found and why others were dropped. */
export function findFeeds(url: string, options: FetcherOptions & { signal?: AbortSignal } = {}): Promise<Discovery> {
  return withFetcher(options, (fetcher) => discoverFeeds(fetcher, url, { listsAllFeeds: true }));
}
