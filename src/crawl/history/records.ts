import { type DiscoveryState, isParsed, type KnownFeed } from '../../discovery/strategy/state.js';

/** The result of one discovery. */
export type DiscoveryResult = Pick<DiscoveryState, 'blogrolls' | 'podrolls'> & {
  feeds: KnownFeed[];
  /** The claim ID of the run that has this discovery in progress. Other runs must not use the result yet. */
  claimedBy?: string;
  /** Quick mode was used, so a full discovery may find more. */
  isQuick?: boolean;
  /** The feeds belong to the link's path prefix, not to the whole host. */
  isPrefixScoped?: boolean;
  dropped?: DiscoveryState['dropped'];
  /** Why no page could be fetched. */
  failure?: DiscoveryState['failure'];
};

export type PathPrefixResult = DiscoveryResult & {
  name: string;
  /** The link came from the firehose or another site, so it does not count against a list's path prefix limit. */
  isIncidental?: boolean;
  /** Only the prefix's index page was fetched. The prefixes below it may be accounts. */
  isIndexOnly?: boolean;
};

export type PublisherHistory = {
  /** The result for the publisher as a whole. */
  main?: DiscoveryResult;
  /** The results of the first few path prefixes. */
  prefixResults?: PathPrefixResult[];
  /** The number of further path prefixes. Each of their results is stored under its own key. */
  overflowPrefixCount?: number;
  /** The number of path prefixes that advertised only their own feeds, as accounts do. */
  accountCount?: number;
  /** The number of path prefixes that advertised their own feed and the site feed, as newspaper sections do. */
  sectionCount?: number;
  /** Top-level prefixes, such as `podcasts`, whose second-level prefixes have their own feeds. */
  nestedPrefixes?: string[];
  /** Feeds that were linked directly, kept to detect their duplicates. */
  linkedFeeds?: KnownFeed[];
  requestCount?: number;
  /** Origins that did not respond. The publisher may be reachable on another origin. */
  deadOrigins?: string[];
  /** One of its links redirected to another publisher, or was dead on a site without any page. */
  mayBeShortener?: boolean;
  /** Extra links requested to test for a redirect or to replace a dead link. A redirect resets the count. */
  probeCount?: number;
};

export type LinkHistory =
  | { kind: 'moved'; movedTo: string }
  | ({ kind: 'feeds' } & DiscoveryResult)
  /** The link was requested and yielded no feed. */
  | ({ kind: 'empty' } & Pick<DiscoveryResult, 'failure' | 'dropped'>)
  /** The failure says nothing about the site, so the link is requested again next time. Only `why` reads this. */
  | ({ kind: 'inconclusive' } & Pick<DiscoveryResult, 'failure'>);

/** The history of a link's publisher, of the link itself, and of its path prefix if that is stored separately. */
export type CrawlHistory = {
  publisherHistory?: PublisherHistory;
  linkHistory?: LinkHistory;
  overflowResult?: PathPrefixResult;
};

const MAX_PROBE_COUNT = 3;

export const hasFeeds = ({ main }: PublisherHistory): boolean => main?.feeds.some(isParsed) ?? false;
export const hasProbesLeft = ({ probeCount = 0 }: PublisherHistory): boolean => probeCount < MAX_PROBE_COUNT;

export function getKnownFeeds({ main, prefixResults = [], linkedFeeds = [] }: PublisherHistory): KnownFeed[] {
  return [...(main?.feeds ?? []), ...prefixResults.flatMap(({ feeds }) => feeds), ...linkedFeeds];
}

/** Whether discovery completed for the publisher and found no feed. */
export function isFeedless(publisher: PublisherHistory): boolean {
  const { main } = publisher;
  return main !== undefined && !main.claimedBy && !main.failure && getKnownFeeds(publisher).length === 0;
}
