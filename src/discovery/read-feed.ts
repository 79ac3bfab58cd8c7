import { FountainError } from '../common/errors.js';
import type { Feed } from '../feed/model.js';
import { parseFeed } from '../feed/parse/parse-feed.js';
import { type FetcherOptions, withFetcher } from '../http/fetcher.js';
import { USER_FETCH_OPTIONS } from '../http/options.js';

export type ReadFeedOptions = FetcherOptions & { signal?: AbortSignal };

async function downloadFeed(url: string, options: ReadFeedOptions): Promise<Parameters<typeof parseFeed>> {
  const outcome = await withFetcher(options, (fetcher) =>
    fetcher.get(url, { resourceType: 'feed', ...USER_FETCH_OPTIONS }),
  );
  if (outcome.kind === 'fetched')
    return [outcome.body, { url: outcome.url, contentType: outcome.headers['content-type'] }];
  if (outcome.kind === 'failed')
    throw new FountainError(`cannot fetch the feed: ${outcome.reason}`, { cause: outcome.cause });
  throw new FountainError('cannot fetch the feed: the request was deferred', { cause: 'ConnectionError' });
}

/**
 * Parses a feed from its URL or its bytes, with the item bodies as published. Rejects with a `FountainError` whose
 * `cause` is one of the values of `exception_class`.
 */
export async function readFeed(source: string | URL | Uint8Array, options: ReadFeedOptions = {}): Promise<Feed> {
  const parsed =
    source instanceof Uint8Array ? parseFeed(source) : parseFeed(...(await downloadFeed(String(source), options)));
  if (parsed.kind === 'feed') return parsed.feed;
  throw new FountainError(`cannot parse the feed: ${parsed.reason}`, { cause: parsed.cause });
}
