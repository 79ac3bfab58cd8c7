import pLimit from 'p-limit';
import { getErrorMessage, UsageError } from '../../common/errors.js';
import type { Outline } from '../../feed/opml/opml-parser.js';
import { parseFeed } from '../../feed/parse/parse-feed.js';
import { type Fetcher, type FetcherOptions, withFetcher } from '../../http/fetcher.js';
import { discoverPageFeeds, fetchSource } from '../../polling/source-lookup.js';
import { extractListEntries } from '../../sources/list/outline-entries.js';
import { isSourceList, parseOutlines } from '../../sources/list/outline-formats.js';
import { getDisplayHost } from '../../url/redact.js';
import { parseUserUrl } from '../../url/user-input.js';
import { isFile, readListFile } from './read-list.js';
import type { Subscription } from './subscriptions.js';

/** A source that the user specified: known feeds, or a URL that must be resolved. */
export type SourceSpec = {
  /** Identifies the source in messages, since its URL may contain secrets. */
  label: string;
  /** The list file that contains the source. */
  list?: string;
  feeds: Subscription[];
  /** The URL as the user entered it. */
  rawUrl?: string;
} & Pick<Subscription, 'name' | 'category'>;
export type ResolveError = {
  reason: string;
  /** Set if the URL may still be a feed that is unavailable or rejected the request. */
  possibleFeed?: Subscription;
  isTransient?: boolean;
};
export type ResolvedSource = SourceSpec & { error?: ResolveError };
type OnNotice = ((text: string) => void) | undefined;

const NON_FEED_URL = /^[^?]*\/\/[^/]+\/$|\.(?:opml|html?|txt)$/i;

/** Splits `FEED_URLS` into URLs and file paths. A comma inside a URL, as in `?tags=a,b`, is preserved. */
export function splitFeedUrls(text = ''): string[] {
  const sources: string[] = [];
  for (const line of text.replace(/^\s*(["'])(.*)\1\s*$/s, '$2').split(/[\r\n]+|,\s+|\s+(?=https?:\/\/)/i)) {
    const parts = line.split(',').map((part) => part.trim());
    for (const [index, part] of parts.filter(Boolean).entries()) {
      const isContinuation =
        index > 0 && sources.at(-1)?.includes('://') && !parseUserUrl(part) && !/\.opml$/i.test(part);
      sources.push(isContinuation ? `${sources.pop()},${part}` : part);
    }
  }
  return sources;
}

/** Returns one source for all known feeds in `outlines`, and one for each other URL. */
export function createListSources(outlines: readonly Outline[], list: string, onNotice: OnNotice): SourceSpec[] {
  const feeds: Subscription[] = [];
  const unresolvedSources: SourceSpec[] = [];
  for (const { rawUrl, isFeed, name, category, siteUrl, line } of extractListEntries(outlines)) {
    const url = parseUserUrl(rawUrl);
    if (!url) onNotice?.(`${list}:${line}: skipped: no http(s) URL`);
    else if (isFeed) feeds.push({ url, name, category, siteUrl });
    else
      unresolvedSources.push({
        label: `${list}:${line} (${getDisplayHost(url)})`,
        list,
        feeds: [],
        rawUrl,
        name,
        category,
      });
  }
  return feeds.length > 0 || unresolvedSources.length === 0
    ? [{ label: list, list, feeds }, ...unresolvedSources]
    : unresolvedSources;
}

/** Classifies each of `inputs` as a URL or a file, and reads the files. */
export async function readSourceSpecs(inputs: readonly string[], onNotice: OnNotice): Promise<SourceSpec[]> {
  const sources: SourceSpec[][] = [];
  for (const [index, text] of inputs.entries()) {
    const ordinal = `number ${index + 1}`;
    if (await isFile(text)) sources.push(createListSources(await readListFile(text), text, onNotice));
    else if (parseUserUrl(text))
      sources.push([
        { label: getDisplayHost(text) + (inputs.length > 1 ? ` (${ordinal})` : ''), feeds: [], rawUrl: text },
      ]);
    else
      throw new UsageError(`${/[:?@]/.test(text) ? `source ${ordinal}` : text} is neither a file nor an http(s) URL`);
  }
  return sources.flat();
}

/** Fetches each URL to determine whether it is a feed, a list or a page. Returns `[]` if `signal` aborts. */
export async function resolveSources(
  sources: readonly SourceSpec[],
  options: FetcherOptions & { signal?: AbortSignal },
): Promise<ResolvedSource[]> {
  try {
    return await withFetcher(options, (fetcher) => resolveSourcesWithFetcher(fetcher, sources, options.onNotice));
  } catch (error) {
    if (options.signal?.aborted) return [];
    throw error;
  }
}

/** `via` is the URL of the list that contains `sources`. Nested lists are not read. */
function resolveSourcesWithFetcher(
  fetcher: Fetcher,
  sources: readonly SourceSpec[],
  onNotice: OnNotice,
  via?: string,
): Promise<ResolvedSource[]> {
  return pLimit(fetcher.concurrency).map(sources, async (source): Promise<ResolvedSource> => {
    const lookupResult = source.rawUrl
      ? await resolveSourceUrl(fetcher, source.rawUrl, source, onNotice, via)
      : source.feeds;
    if (!Array.isArray(lookupResult)) return { ...source, error: lookupResult };
    return {
      ...source,
      feeds: lookupResult,
      error: lookupResult.length === 0 ? { reason: 'it lists no feed' } : undefined,
    };
  });
}

async function resolveSourceUrl(
  fetcher: Fetcher,
  rawUrl: string,
  { label, name, category }: SourceSpec,
  onNotice: OnNotice,
  via?: string,
): Promise<Subscription[] | ResolveError> {
  const { url, outcome } = await fetchSource(fetcher, rawUrl);
  const feed = { url, name, category };
  const possibleFeed = NON_FEED_URL.test(url) ? undefined : feed;
  if (outcome.kind === 'failed') {
    return { reason: `${outcome.cause}: ${outcome.reason}`, possibleFeed, isTransient: outcome.isTransient };
  }
  if (outcome.kind !== 'fetched') {
    return { reason: outcome.kind === 'deferred' ? outcome.reason : 'a redirect', possibleFeed, isTransient: true };
  }
  if (isSourceList(outcome.body)) {
    return via
      ? { reason: 'nested lists are not supported' }
      : resolveRemoteList(fetcher, outcome.body, url, label, onNotice);
  }
  const parsed = parseFeed(outcome.body, { contentType: outcome.headers['content-type'], bodies: false });
  if (parsed.kind === 'feed') return [feed];
  if (parsed.cause === 'BadFeed') return { reason: `BadFeed: ${parsed.reason}`, possibleFeed: feed };
  const lookupResult = await discoverPageFeeds(fetcher, url);
  return Array.isArray(lookupResult)
    ? lookupResult.map((href) => ({ url: href, via: url, name, category }))
    : { reason: lookupResult.reason };
}

async function resolveRemoteList(fetcher: Fetcher, body: Buffer, via: string, label: string, onNotice: OnNotice) {
  let sources: SourceSpec[];
  try {
    sources = createListSources(parseOutlines(body), label, onNotice);
  } catch (error) {
    return { reason: getErrorMessage(error) };
  }
  return (await resolveSourcesWithFetcher(fetcher, sources, onNotice, via)).flatMap(
    ({ label, rawUrl, feeds, error }) => {
      const unverifiedFeed = error?.isTransient && error.possibleFeed;
      if (rawUrl && error && !unverifiedFeed) onNotice?.(`${label} is skipped: ${error.reason}`);
      return (unverifiedFeed ? [unverifiedFeed] : feeds).map((feed) => ({ ...feed, via }));
    },
  );
}
