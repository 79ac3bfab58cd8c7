import type { Via } from '../../feed/model.js';
import type { FailureCause } from '../../http/failure.js';
import type { RedirectState } from '../../http/fetch-result.js';
import type { AdvertisedFeed } from '../../sources/link.js';
import type { CatalogEntry } from '../../store/catalog/feeds.js';
import type { FeedFingerprints } from './duplicate-feeds.js';

/** The maximum request count for a publisher without a feed, excluding robots.txt. */
export const REQUEST_BUDGET = 12;
export const MAX_FEEDS_PER_PAGE = 10;
/** Replaces `MAX_FEEDS_PER_PAGE` if all feeds are requested. */
const MAX_LISTED_FEED_COUNT = 1000;
/** The state is stored between requests, so it must stay small. */
const MAX_DROPPED_FEED_COUNT = 100;

/**
 * The stages of a discovery, in order. It ends with the first that yields a site feed. These names are stored in tasks.
 */
export const STAGES = [
  'link',
  'platform',
  'fallback-link',
  'page-refetch',
  'first-anchors',
  'home',
  'home-anchors',
  'first-section-page',
  'first-common-paths',
  'more-section-pages',
  'more-anchors',
  'last-common-paths',
  'last-anchors',
  'foreign-anchors',
  'subfeeds',
] as const;
export type Stage = (typeof STAGES)[number];

export type { Via };

/**
 * One URL to fetch. For `via`, `home` is the home page, `section` is the index page of a section, and `page` is the
 * linked page, fetched again for its anchors.
 */
export type DiscoveryRequest = {
  via: Via | 'home' | 'section' | 'page';
  href: string;
  /** The redirect chain so far, once it has left the site. */
  redirectState?: RedirectState;
  title?: string;
  language?: string;
  isAdvertised?: boolean;
  isSubfeed?: boolean;
  /** The path of a page that may be an article or a whole site. The subfeed is a site feed if its items are below it. */
  possibleBasePath?: string;
  /** The URL came from a podcast directory, so the feed counts only if it names the publisher's site. */
  mustLinkBack?: boolean;
  /** The URL came from a feed list page, so its response is not treated as another list. */
  isFromFeedList?: boolean;
  /** The page advertised its own URL as its feed, so the URL is requested again with a feed `Accept` header. */
  isNegotiated?: boolean;
  attempts?: number;
};

/** The stored summary of a publisher's feed. */
export type KnownFeed = {
  href: string;
  /** The URL that redirected to `href`, if any. */
  from?: string;
  /** Absent if the feed could not be fetched or parsed. */
  fingerprints?: FeedFingerprints;
};

/** `entry` is absent once the catalog has the feed. */
export type DiscoveredFeed = KnownFeed & {
  via: Via;
  /** The `hreflang` with which it was advertised. */
  language?: string;
  isSubfeed?: boolean;
  /** Some generators advertise a feed for every directory, so an empty one does not end the discovery. */
  isEmptySection?: boolean;
  isUnfetched?: boolean;
  entry?: CatalogEntry;
};
export type DropReason = 'comments' | 'twin' | 'narrow' | 'foreign' | 'secret' | 'too many' | 'unverified';
export type DroppedFeed = { href: string; reason: DropReason; twinOf?: string };

/** What the fetched pages show of a site's directories. Paths end with a slash. */
export type SiteLayout = {
  /** The directory that the linked page's menu treats as the root. */
  basePath?: string;
  /** The directory of the first section index page that was fetched. */
  sectionPath?: string;
  hasNoHomePage?: boolean;
};

/**
 * The state of feed discovery for one link. It is plain data, so that a task can resume it on another site or later.
 */
export type DiscoveryState = SiteLayout & {
  link: string;
  /** What is searched: a whole publisher, one more of its path prefixes, or only the link. */
  scope: 'publisher' | 'prefix' | 'link';
  /** The link was a bare domain or began with `feed://`, so the other of http and https is tried if it fails. */
  isSchemeless?: boolean;
  /** Only advertised feeds and those from platform rules are fetched: no anchors and no common paths. */
  isQuick?: boolean;
  /** A page that lists feeds gives all of them, instead of `MAX_FEEDS_PER_PAGE`. */
  listsAllFeeds?: boolean;
  budget: number;
  requestCount: number;
  /** The last stage that was started. */
  stage?: Stage;
  pending: DiscoveryRequest[];
  deferred: DiscoveryRequest[];
  /** When the deferred requests are due. */
  resumeAt: number;
  tried: string[];
  /** The publisher's feeds from earlier discoveries. */
  known: KnownFeed[];
  found: DiscoveredFeed[];
  dropped: DroppedFeed[];
  /** The final URL of the first page of the publisher that was fetched. */
  page?: string;
  generator?: string;
  /** The language of the first page that advertises several feeds. */
  language?: string;
  isRatedAdult?: boolean;
  /** Whether the publisher's home page has a `noindex` directive. Absent if that page was not fetched. */
  isNoindex?: boolean;
  /** The OPML files that the pages and feeds recommend. */
  blogrolls?: string[];
  /** The feeds that each found feed recommends. */
  podrolls?: { href: string; feeds: string[] }[];
  /** Anchors not yet requested. Absent until a page has been scanned for anchors. */
  anchors?: DiscoveryRequest[];
  /** The URLs of section index pages not yet requested. */
  sectionPages?: string[];
  /** Feeds of one article, tag or author, used if there is no site feed. */
  subfeeds: DiscoveryRequest[];
  /** Why the link itself returned no page. */
  failure?: { cause: FailureCause; reason: string; status?: number };
  /** Why the discovery ended early. */
  endReason?: 'link-is-feed' | 'moved' | 'host-is-dead' | 'unreachable';
  movedTo?: string;
};

export type DiscoveryOptions = Pick<DiscoveryState, 'link' | 'scope'> &
  Partial<Pick<DiscoveryState, 'isSchemeless' | 'isQuick' | 'listsAllFeeds' | 'budget' | 'known'>> & {
    /** The feeds that the page is known to advertise. Only these are fetched, not the page. */
    advertised?: readonly AdvertisedFeed[];
  };

export function createDiscoveryState({
  budget = REQUEST_BUDGET,
  known = [],
  advertised,
  ...start
}: DiscoveryOptions): DiscoveryState {
  const lists = { pending: [], deferred: [], tried: [], found: [], dropped: [], subfeeds: [] };
  const state: DiscoveryState = { ...start, budget, known, requestCount: 0, resumeAt: 0, ...lists };
  if (!advertised) return state;
  for (const { href, title, isUnsure, isSubfeed } of advertised) {
    const request: DiscoveryRequest = { via: 'tag', href, title, isAdvertised: !isUnsure, isSubfeed };
    if (URL.canParse(href)) (isSubfeed ? state.subfeeds : state.pending).push(request);
  }
  // Only subfeeds come after this stage.
  return { ...state, isQuick: true, stage: 'foreign-anchors' };
}

export function recordDroppedFeed(state: DiscoveryState, dropped: DroppedFeed): void {
  const isRecorded = state.dropped.some(({ href, reason }) => href === dropped.href && reason === dropped.reason);
  // Each duplicate cost a request, which bounds their number, and callers need all of them.
  if (!isRecorded && (state.dropped.length < MAX_DROPPED_FEED_COUNT || dropped.twinOf)) state.dropped.push(dropped);
}

export const getMaxFeedCount = ({ listsAllFeeds }: DiscoveryState): number =>
  listsAllFeeds ? MAX_LISTED_FEED_COUNT : MAX_FEEDS_PER_PAGE;

export const isParsed = ({ fingerprints }: KnownFeed): boolean => fingerprints !== undefined;

/** A feed that robots.txt disallows counts too, since common paths would only find its duplicates. */
export function hasSiteFeed({ found }: DiscoveryState): boolean {
  return found.some((feed) => (isParsed(feed) || feed.isUnfetched) && !feed.isSubfeed && !feed.isEmptySection);
}

/** Whether the link failed in a way that says nothing about the site's other links. */
export function hasDeadLink({ failure }: DiscoveryState): boolean {
  return failure?.status === 404 || failure?.status === 410 || failure?.cause === 'LoginRequired';
}

/** Whether the link's request timed out or was reset, which one broken page can cause on a healthy host. */
export function hasUnresponsiveLink({ failure }: DiscoveryState): boolean {
  return failure?.cause === 'Timeout' || failure?.cause === 'ConnectionError';
}
