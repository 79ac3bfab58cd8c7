import { getErrorMessage } from '../common/errors.js';
import { decodeText } from '../feed/decode.js';
import { parseFeed } from '../feed/parse/parse-feed.js';
import type { FetchResult } from '../http/fetch-result.js';
import type { Fetcher } from '../http/fetcher.js';
import {
  discoverPageFeeds,
  fetchSource,
  requestWithHttpFallback,
  type SourceResponses,
} from '../polling/source-lookup.js';
import { getSafeBaseUrl, replaceUrlsWithHosts } from '../url/redact.js';
import { parseUserUrl } from '../url/user-input.js';
import type { Channel, ChannelContext, Download, SourceFeed } from './channels.js';
import { normalizeMinedFeed } from './mined-feed.js';
import type { Source } from './sources.js';

/** Why a source failed. `cause` is one of the crawl's failure classes, or `BadSource`, `Skipped` or `ChannelError`. */
export type SourceFailure = { cause: string; reason: string };

export class SourceError extends Error {
  constructor(readonly failure: SourceFailure) {
    super(failure.reason);
  }
}

export function getSourceFailure(error: unknown): SourceFailure {
  if (error instanceof SourceError) return error.failure;
  return { cause: 'ChannelError', reason: replaceUrlsWithHosts(getErrorMessage(error)) };
}

function readFeed({ url, headers, body }: Download): SourceFeed {
  if (!(body instanceof Uint8Array))
    throw new Error('a channel whose download does not return the result of context.fetch must define mine');
  // Only a reference to the feed itself inherits this query, which distinguishes it from a real link.
  const base = `${getSafeBaseUrl(url)}?fountain-self`;
  const outcome = parseFeed(body, { url: base, contentType: headers['content-type'] });
  if (outcome.kind === 'failed') throw new SourceError({ cause: outcome.cause, reason: outcome.reason });
  const { title, items } = outcome.feed;
  const root = new URL('/', base).href;
  for (const item of items) {
    // A link such as "#12" would reveal the feed's own path.
    for (const field of ['link', 'comments', 'image', 'thumbnail'] as const)
      if (item[field]?.startsWith(base)) item[field] = undefined;
    // Without an xml:base, relative URLs in a body resolve against the item's link.
    for (const text of [item.summary, ...item.content]) if (text?.base === base) text.base = item.link ?? root;
  }
  return { title, items };
}

/** Returns the URL that a channel sees: as configured, including the fragment, unless it lacks an http(s) scheme. */
export function getSourceUrl({ url }: Source): string {
  return /^https?:\/\//i.test(url) ? url : (parseUserUrl(url) ?? url);
}

function createDownload(outcome: FetchResult): Download {
  if (outcome.kind === 'failed') throw new SourceError({ cause: outcome.cause, reason: outcome.reason });
  if (outcome.kind !== 'fetched')
    throw new SourceError({ cause: 'Skipped', reason: outcome.kind === 'deferred' ? outcome.reason : 'redirected' });
  const { url, headers, body } = outcome;
  const text = () => decodeText(body, headers['content-type']);
  const html = async () => (await import('cheerio/slim')).load(text());
  return { url, headers, body, text, html, json: () => JSON.parse(text()) };
}

function createChannelContext(
  configuredSource: Source,
  channel: Channel<unknown>,
  fetcher: Fetcher,
  responses: SourceResponses,
): ChannelContext {
  const source = { ...configuredSource, url: getSourceUrl(configuredSource) };
  const options = { resourceType: channel.mine ? 'link' : 'feed', isUserProvided: true } as const;
  async function fetch(reference: string | URL = source.url): Promise<Download> {
    const { href } = new URL(reference, source.url);
    if (href !== new URL(source.url).href) return createDownload(await fetcher.get(href, options));
    // A stored response was requested as a feed, and a channel that mines needs the page.
    const storedResponse = channel.mine ? undefined : responses.get(configuredSource.url);
    responses.delete(configuredSource.url);
    const { url, outcome } =
      storedResponse ??
      (await requestWithHttpFallback(configuredSource.url, (url) =>
        fetcher.get(url, { ...options, ignoresRobots: true }),
      ));
    if (source.url !== configuredSource.url) source.url = url;
    return createDownload(outcome);
  }
  return { source, fetch, readFeed };
}

/** Parses `download` as a feed. If it is a page, reads the feeds that `add` would follow. */
async function readFeedOrPage(download: Download, fetcher: Fetcher): Promise<SourceFeed> {
  try {
    return readFeed(download);
  } catch (error) {
    if (getSourceFailure(error).cause !== 'NotAFeed') throw error;
  }
  const feedUrls = await discoverPageFeeds(fetcher, download.url);
  if (!Array.isArray(feedUrls)) throw new SourceError({ cause: feedUrls.cause, reason: feedUrls.reason });
  const feeds: SourceFeed[] = [];
  for (const url of feedUrls) feeds.push(readFeed(createDownload((await fetchSource(fetcher, url)).outcome)));
  return { title: feeds[0]?.title, items: feeds.flatMap(({ items }) => items) };
}

/** Downloads, mines and transforms one source. Throws if any step does. */
export async function runChannel(
  source: Source,
  channel: Channel<unknown>,
  fetcher: Fetcher,
  responses: SourceResponses,
): Promise<SourceFeed> {
  const context = createChannelContext(source, channel, fetcher, responses);
  const downloaded = await (channel.download ? channel.download(context) : context.fetch());
  const base = getSafeBaseUrl((!channel.download && (downloaded as Download).url) || getSourceUrl(source));
  let feed = channel.mine
    ? normalizeMinedFeed(await channel.mine(downloaded, context), base)
    : await readFeedOrPage(downloaded as Download, fetcher);
  for (const transform of channel.transforms ?? [])
    feed = normalizeMinedFeed((await transform(feed, context)) ?? feed, base);
  return feed;
}
