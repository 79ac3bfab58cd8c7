import { unescape as percentDecode } from 'node:querystring';
import { LRUCache } from 'lru-cache';
import type { Failure } from './failure.js';
import type { Deferred } from './fetch-result.js';
import type { FetchOptions } from './options.js';
import type { ResourceType } from './response-body.js';
import type { HttpResponse } from './transport/response-handler.js';

const FEED_TYPES = 'application/rss+xml,application/atom+xml,application/feed+json,application/xml;q=0.9,*/*;q=0.8';
const PAGE_TYPES = 'text/html,application/xhtml+xml,*/*;q=0.8';
const ANY_TYPE = '*/*';
export const ACCEPT_HEADERS: Record<ResourceType, string> = {
  feed: FEED_TYPES,
  page: PAGE_TYPES,
  link: PAGE_TYPES,
  robots: 'text/plain,*/*;q=0.8',
  certificate: ANY_TYPE,
};

/** Cookies that decline a host's optional cookies. Without one, it redirects clients in the EU to a consent page. */
const CONSENT_COOKIES = new Map([['www.youtube.com', 'SOCS=CAI']]);

type RequestHeaderOptions = {
  userAgent: string;
  accept: string;
  validators?: FetchOptions['validators'];
  cookie?: string;
};
type SendResult = HttpResponse | Failure | Deferred;

export function formatBasicAuthorization({ username, password }: URL): string {
  return `Basic ${Buffer.from(`${percentDecode(username)}:${percentDecode(password)}`).toString('base64')}`;
}

/** Returns a flat array of alternating header names and values. */
export function buildRequestHeaders(
  url: URL,
  { userAgent, accept, validators, cookie = CONSENT_COOKIES.get(url.hostname) }: RequestHeaderOptions,
): string[] {
  const headers = ['user-agent', userAgent, 'accept', accept, 'accept-encoding', 'gzip, deflate, br'];
  if (validators?.etag) headers.push('if-none-match', validators.etag);
  if (validators?.lastModified) headers.push('if-modified-since', validators.lastModified);
  if (cookie) headers.push('cookie', cookie);
  if (url.username || url.password) headers.push('authorization', formatBasicAuthorization(url));
  return headers;
}

function isNotAcceptable(result: SendResult): boolean {
  return result.kind === 'failed' && (result.status === 406 || result.status === 415);
}

/**
 * Retries with other `Accept` values after a 406 or 415. Some servers serve a feed only if `Accept` lists HTML or any
 * type; others serve HTML whenever it is listed.
 */
export class ContentNegotiator {
  /** Origins that rejected every `Accept` value, as firewalls do. Their other URLs are requested only once. */
  readonly #rejectingOrigins = new LRUCache<string, true>({ maxSize: 1000, sizeCalculation: () => 1 });

  async negotiate(
    url: URL,
    resourceType: ResourceType,
    send: (accept: string) => Promise<SendResult>,
  ): Promise<SendResult> {
    let result = await send(ACCEPT_HEADERS[resourceType]);
    if (!isNotAcceptable(result) || resourceType === 'robots' || this.#rejectingOrigins.has(url.origin)) return result;
    for (const accept of [resourceType === 'feed' ? PAGE_TYPES : FEED_TYPES, ANY_TYPE]) {
      result = await send(accept);
      if (!isNotAcceptable(result)) return result;
    }
    this.#rejectingOrigins.set(url.origin, true);
    return result;
  }
}
