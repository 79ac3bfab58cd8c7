import type { ClassifiedLink } from '../discovery/classify-link.js';
import type { DiscoveryState } from '../discovery/strategy/state.js';
import type { RedirectState } from '../http/fetch-result.js';
import type { RawLink } from '../sources/link.js';
import type { NewTask } from '../store/queue/tasks.js';
import type { CrawlMode } from './mode.js';

export type SourceKind = 'stdin' | 'firehose';

/** A link submitted to the frontier. */
export type CrawlRequest = RawLink & {
  source: SourceKind;
  mode?: CrawlMode;
  /** The number of cross-publisher redirects that led to `url`. */
  redirectCount?: number;
  /** A blogroll or a podroll listed the link. */
  isRecommended?: boolean;
  /** The link has passed through the frontier before, and was counted then. */
  isRequeued?: boolean;
};

/** A request with its normalized and classified link. */
export type ParsedRequest = { request: CrawlRequest; link: ClassifiedLink };

/**
 * Whether a third party chose the link. Such a link must not use up or alter the results of its publisher's own links.
 */
export const isIndirect = ({ redirectCount, isRecommended }: CrawlRequest): boolean =>
  Boolean(redirectCount || isRecommended);

/**
 * `coalescedUrls` are other links to the same publisher. They wait for this discovery, which usually covers them too.
 */
export type LinkTask = { kind: 'link'; request: CrawlRequest; isSchemeless?: boolean; coalescedUrls?: string[] };
/** A discovery that continues on another site or at a later time. */
export type VisitTask = { kind: 'visit'; request: CrawlRequest; state: DiscoveryState; coalescedUrls?: string[] };
/** A known feed that an output lacks and whose row is stale. */
export type RefetchTask = { kind: 'refetch'; href: string; publisher?: string; redirectState?: RedirectState };
/** A blogroll to fetch. A podroll was parsed with its feed, so its task already has `feedUrls`. */
export type BlogrollTask = Pick<CrawlRequest, 'source' | 'mode'> & {
  kind: 'blogroll';
  href: string;
  publisher?: string;
  feedUrls?: string[];
  redirectState?: RedirectState;
};

/** The payloads of the crawl's stored tasks. */
export type CrawlTask = LinkTask | VisitTask | RefetchTask | BlogrollTask;

/** The task's continuation, if any, and the requests that it passes to the frontier. */
export type TaskOutcome = { next?: NewTask<CrawlTask>; followUpRequests?: CrawlRequest[] };
