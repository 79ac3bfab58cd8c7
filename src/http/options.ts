import type { ResourceType } from './response-body.js';
import type { DnsLookup } from './transport/dns.js';
import type { UserAgentOptions } from './user-agent.js';

export type FetcherOptions = UserAgentOptions & {
  /** Permit private, loopback and link-local addresses. */
  allowPrivate?: boolean;
  /** The maximum number of requests in flight. */
  concurrency?: number;
  /** The timeout of one request. */
  timeoutMs?: number;
  /** Multiplies every site's request rate and divides internal delays. Only for servers of your own. */
  speed?: number;
  /** Replaces the hosts file and DNS. */
  lookup?: DnsLookup;
  /** Called right before each request. The first `false` closes the fetcher. */
  mayRequest?: () => boolean;
  onNotice?: (text: string) => void;
};

export type FetchOptions = {
  resourceType: ResourceType;
  /** Skips robots.txt, as for a followed feed. The block list still applies. */
  ignoresRobots?: boolean;
  /** Marks a URL that the user provided: it is exempt from the block list, and may be longer. */
  isUserProvided?: boolean;
  /**
   * Sends the `Accept` header of a feed for a `link`, since some URLs serve a page or a feed by content negotiation.
   */
  prefersFeed?: boolean;
  /** Sent back verbatim in a conditional request; the response may then be a 304. */
  validators?: { etag?: string | null; lastModified?: string | null };
  /** Whether to follow a redirect now; if not, the result is an `UnfollowedRedirect`. By default all are followed. */
  shouldFollowRedirect?: (target: URL, redirectCount: number) => boolean;
};

/** A feed that the user names is fetched as a feed reader would. */
export const USER_FETCH_OPTIONS = { ignoresRobots: true, isUserProvided: true };
