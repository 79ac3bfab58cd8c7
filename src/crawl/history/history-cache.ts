import { hash } from 'node:crypto';
import { LRUCache } from 'lru-cache';
import { DAY, MINUTE } from '../../common/time.js';
import { isParsed, type KnownFeed } from '../../discovery/strategy/state.js';
import { type HistoryEntry, readHistory } from '../../store/crawl/history.js';
import type { Store } from '../../store/store.js';
import { mayHaveLinkHistory } from '../frontier/request-policy.js';
import type { ParsedRequest } from '../tasks.js';
import { getPathPrefix } from './path-prefixes.js';
import type { CrawlHistory, LinkHistory, PathPrefixResult, PublisherHistory } from './records.js';

export const HISTORY_TTL_MS = { publisher: 30 * DAY, link: DAY };
/** The longest time for which a concurrent crawl's visit to a publisher can go unnoticed. */
const CACHE_TTL_MS = 2 * MINUTE;
/** `maxSize` is in characters. A record takes about 300, but a hostile site's can take a thousand times that. */
const CACHE_LIMITS = { max: 10_000, maxSize: 16_000_000 };

/** An entry without `findings` caches a miss: the store has no record under the key. */
type CacheEntry = { findings?: unknown; expires: number; readAt: number; size?: number };
type CacheEntries = Map<string, CacheEntry | undefined>;
/** `expires` is the expiry time of the publisher's history. */
export type LoadedHistory = CrawlHistory & { expires?: number };

/**
 * A site's archived pages advertise the same few feeds, so their key is derived from the feeds, not from the page URL.
 */
export function getLinkHistoryKey({ request: { advertised, isRatedAdult, isNoindex }, link }: ParsedRequest): string {
  if (!advertised) return link.url.href;
  const hrefs = advertised.map(({ href }) => href);
  return `advertised ${hash('sha1', [link.publisher, !isRatedAdult, !isNoindex, ...hrefs].join(' '), 'base64url')}`;
}

const getPrefixHistoryKey = (publisher: string | undefined, name: string) => `folder ${publisher}/${name}`;
const getLinkTtlMs = ({ request }: ParsedRequest) =>
  request.advertised ? HISTORY_TTL_MS.publisher : HISTORY_TTL_MS.link;

/** Returns the entry at `key`, unless it is older than the request's `mode.visitedSince`. */
function getUsableEntry(
  { request }: ParsedRequest,
  entries: CacheEntries,
  key: string | undefined,
  ttlMs: number,
): CacheEntry | undefined {
  const entry = key === undefined ? undefined : entries.get(key);
  return entry?.findings && entry.expires - ttlMs >= (request.mode?.visitedSince ?? 0) ? entry : undefined;
}

/** A read-through cache of the crawl history. New records enter the cache before they are committed. */
export class CrawlHistoryCache {
  readonly #store: Store;
  readonly #isUnverified: (site: string) => boolean;
  readonly #cache = new LRUCache<string, CacheEntry>({ ...CACHE_LIMITS, sizeCalculation: ({ size = 1 }) => size });
  readonly #emittedFeedLists = new WeakSet<KnownFeed[]>();

  /** `isUnverified` returns whether the responses of `site` may have come from the local network. */
  constructor(store: Store, isUnverified: (site: string) => boolean = () => false) {
    this.#store = store;
    this.#isUnverified = isUnverified;
  }

  /** Returns the entries of `keys`, and reads the uncached ones in one query. */
  async load(keys: Iterable<string | undefined>, now: number): Promise<CacheEntries> {
    const entries: CacheEntries = new Map();
    for (const key of keys) if (key !== undefined && !entries.has(key)) entries.set(key, this.#getCached(key, now));
    const missing = [...entries.keys()].filter((key) => !entries.get(key));
    if (missing.length === 0) return entries;
    const rows = await this.#store.execute((db) => readHistory(db, missing, now));
    const stored = new Map(rows.map((row) => [row.key, row]));
    for (const key of missing) {
      // A discovery may have completed while the store was being read.
      const entry = this.#getCached(key, now) ?? { expires: Infinity, ...stored.get(key), readAt: now };
      this.#cache.set(key, entry);
      entries.set(key, entry);
    }
    return entries;
  }

  /** Returns the history of each of `parsedRequests`, in order. */
  async getMany(parsedRequests: readonly ParsedRequest[], now: number): Promise<LoadedHistory[]> {
    const publishers = await this.load(
      parsedRequests.map(({ link }) => link.publisher),
      now,
    );
    const lookups = parsedRequests.map((parsedRequest) => {
      const { request, link } = parsedRequest;
      const entry = getUsableEntry(parsedRequest, publishers, link.publisher, HISTORY_TTL_MS.publisher);
      const publisherHistory = entry?.findings as PublisherHistory | undefined;
      const linkKey =
        request.advertised || mayHaveLinkHistory(link, publisherHistory) ? getLinkHistoryKey(parsedRequest) : undefined;
      const name = publisherHistory?.overflowPrefixCount ? getPathPrefix(link, publisherHistory) : undefined;
      const prefixKey = name && getPrefixHistoryKey(link.publisher, name);
      return {
        parsedRequest,
        publisherHistory,
        expires: entry?.expires,
        linkKey,
        prefixKey,
      };
    });
    const others = await this.load(
      lookups.flatMap(({ linkKey, prefixKey }) => [linkKey, prefixKey]),
      now,
    );
    return lookups.map(({ parsedRequest, publisherHistory, expires, linkKey, prefixKey }) => ({
      publisherHistory,
      expires,
      linkHistory: getUsableEntry(parsedRequest, others, linkKey, getLinkTtlMs(parsedRequest))?.findings as
        | LinkHistory
        | undefined,
      overflowResult: getUsableEntry(parsedRequest, others, prefixKey, HISTORY_TTL_MS.publisher)?.findings as
        | PathPrefixResult
        | undefined,
    }));
  }

  async get(parsedRequest: ParsedRequest, now: number): Promise<LoadedHistory> {
    return (await this.getMany([parsedRequest], now))[0] ?? {};
  }

  /** Caches a link's new history, and returns the records to commit. An unverified result is only cached. */
  update(
    parsedRequest: ParsedRequest,
    before: LoadedHistory,
    { publisherHistory, linkHistory, overflowResult }: CrawlHistory,
    now: number,
  ): HistoryEntry<unknown>[] {
    const { publisher } = parsedRequest.link;
    const records: HistoryEntry<unknown>[] = [];
    const isRenewed = publisherHistory?.main !== before.publisherHistory?.main;
    const expires = (!isRenewed && before.expires) || now + HISTORY_TTL_MS.publisher;
    if (publisher && publisherHistory) records.push({ key: publisher, findings: publisherHistory, expires });
    if (overflowResult)
      records.push({ key: getPrefixHistoryKey(publisher, overflowResult.name), findings: overflowResult, expires });
    const createLinkRecord = (findings: LinkHistory) => ({
      key: getLinkHistoryKey(parsedRequest),
      findings,
      expires: now + getLinkTtlMs(parsedRequest),
    });
    if (linkHistory) records.push(createLinkRecord(linkHistory));
    for (const record of records)
      this.#cache.set(record.key, { ...record, readAt: now, size: JSON.stringify(record.findings).length });
    // The discovery emits its own feeds. If another link emitted them, the catalog might not have them yet.
    const prefixResults =
      publisherHistory?.prefixResults?.filter(
        (prefixResult) => !before.publisherHistory?.prefixResults?.includes(prefixResult),
      ) ?? [];
    const results = [
      isRenewed && publisherHistory?.main,
      overflowResult,
      linkHistory?.kind === 'feeds' && linkHistory,
      ...prefixResults,
    ].flatMap((result) => result || []);
    for (const { feeds } of results) this.#emittedFeedLists.add(feeds);
    // A captive portal serves no feed.
    if (!this.#isUnverified(parsedRequest.link.site) || results.some(({ feeds }) => feeds.some(isParsed)))
      return records;
    const [failure] = [linkHistory, ...results].flatMap(
      (result) => (result && 'failure' in result && result.failure) || [],
    );
    return failure ? [createLinkRecord({ kind: 'inconclusive', failure })] : [];
  }

  /** Returns true once for each cached list of feeds, so that further links to a popular publisher cost no write. */
  tryMarkEmitted(feeds: KnownFeed[]): boolean {
    if (feeds.length === 0 || this.#emittedFeedLists.has(feeds)) return false;
    this.#emittedFeedLists.add(feeds);
    return true;
  }

  #getCached(key: string, now: number): CacheEntry | undefined {
    const entry = this.#cache.get(key);
    return entry && now - entry.readAt < CACHE_TTL_MS && now < entry.expires ? entry : undefined;
  }
}
