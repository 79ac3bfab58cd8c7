import { createPermanentFailure, createTransientFailure, type Failure, isNoResponseFailure } from '../http/failure.js';
import type { FetchResult } from '../http/fetch-result.js';
import type { Fetcher } from '../http/fetcher.js';
import { USER_FETCH_OPTIONS } from '../http/options.js';
import { getCandidateUrls } from '../url/user-input.js';

/** Results of `fetchSource` by `rawUrl`, kept so that a source is not requested twice. */
export type SourceResponses = Map<string, { url: string; outcome: FetchResult }>;

/**
 * Requests `rawUrl`. As in a browser, a URL without a scheme uses https, and falls back to http if that cannot connect.
 */
export async function requestWithHttpFallback<Outcome extends { kind: string }>(
  rawUrl: string,
  request: (url: string) => Promise<Outcome>,
): Promise<{ url: string; outcome: Outcome }> {
  const [url = rawUrl, fallbackUrl] = getCandidateUrls(rawUrl);
  const outcome = await request(url);
  if (!fallbackUrl || !isConnectionFailure(outcome)) return { url, outcome };
  const fallbackOutcome = await request(fallbackUrl);
  return isConnectionFailure(fallbackOutcome) ? { url, outcome } : { url: fallbackUrl, outcome: fallbackOutcome };
}

function isConnectionFailure(outcome: { kind: string }): boolean {
  const failure = outcome as Failure;
  return outcome.kind === 'failed' && (isNoResponseFailure(failure) || failure.cause === 'TlsError');
}

export function fetchSource(fetcher: Fetcher, rawUrl: string): Promise<{ url: string; outcome: FetchResult }> {
  return requestWithHttpFallback(rawUrl, (url) => fetcher.get(url, { resourceType: 'feed', ...USER_FETCH_OPTIONS }));
}

/** Returns the URLs of the page's working feeds, best first. */
export async function discoverPageFeeds(fetcher: Fetcher, url: string): Promise<[string, ...string[]] | Failure> {
  const { discoverFeeds } = await import('../discovery/find-feeds.js');
  const { feeds, failure } = await discoverFeeds(fetcher, url, { isUserProvided: true });
  const [best, ...others] = feeds.filter(({ row }) => row.exception_class === null).map(({ href }) => href);
  if (best) return [best, ...others];
  const row = feeds[0]?.row;
  if (row) return createTransientFailure('NotAFeed', `its feed failed (${row.exception_class}: ${row.exception_text})`);
  return failure
    ? createTransientFailure('NotAFeed', failure.reason)
    : createPermanentFailure('NotAFeed', 'it is not a feed, and links to none');
}
