import type { Context } from 'hono';
import { HTTPException } from 'hono/http-exception';
import { LRUCache } from 'lru-cache';
import { loadListingPolicy } from '../catalog/listing/policy.js';
import { HOUR, SECOND, sleep } from '../common/time.js';
import { discoverFeeds } from '../discovery/find-feeds.js';
import type { FeedMetadata, FeedRow } from '../feed/model.js';
import { Fetcher, type FetcherOptions } from '../http/fetcher.js';
import { createBlockListLoader } from '../queue/block-list-cache.js';
import type { FeedRecord } from '../store/catalog/records.js';
import type { Store } from '../store/store.js';
import { BlockList } from '../url/block-list.js';
import type { AppEnv } from './middleware/access-control.js';
import { getClient, RateLimiter } from './middleware/rate-limit.js';

export type LookedUpFeed = FeedRow &
  Partial<FeedMetadata> &
  Pick<FeedRecord, 'kind' | 'format' | 'posts_per_week' | 'is_adult'>;

const CLIENT_RATE_LIMIT = { burst: 10, intervalMs: 6 * SECOND };
const MAX_CONCURRENT_LOOKUPS = 32;
/**
 * Below the 60-second timeout of common proxies. The discovery continues, and the next request gets its cached result.
 */
const LOOKUP_TIMEOUT_MS = 45 * SECOND;
const RESULT_CACHE_OPTIONS = { max: 1000, ttl: HOUR };
const UNREACHABLE_CAUSES = new Set(['DnsError', 'ConnectionError', 'TlsError', 'Timeout', 'PrivateAddress']);

/** Discovers the feeds of sites that are not in the catalog. Nothing is stored, so no client can add to the catalog. */
export class LiveLookups {
  readonly #store: Store;
  readonly #fetcher: Fetcher;
  readonly #ownsFetcher: boolean;
  readonly #rateLimiter = new RateLimiter(CLIENT_RATE_LIMIT);
  readonly #resultCache = new LRUCache<string, Promise<LookedUpFeed[]>>(RESULT_CACHE_OPTIONS);
  readonly #readBlocks = createBlockListLoader();
  #blockList = new BlockList();
  #activeCount = 0;

  /** Without `sharedFetcher`, a fetcher is created from `options`, ignoring `allowPrivate`. */
  constructor(store: Store, options: FetcherOptions, sharedFetcher?: Fetcher) {
    this.#store = store;
    this.#fetcher =
      sharedFetcher ?? new Fetcher({ ...options, allowPrivate: false }, { getBlockList: () => this.#blockList });
    this.#ownsFetcher = !sharedFetcher;
  }

  close(): void {
    if (this.#ownsFetcher) this.#fetcher.close();
  }

  async lookUpFeeds(url: string, context: Context<AppEnv>): Promise<LookedUpFeed[]> {
    const blocks = await this.#store.execute(this.#readBlocks);
    this.#blockList = blocks;
    const timeoutController = new AbortController();
    const feeds = await Promise.race([
      this.#resultCache.get(url) ?? this.#startLookup(url, context),
      sleep(LOOKUP_TIMEOUT_MS, timeoutController.signal),
    ]).finally(() => timeoutController.abort());
    if (!feeds)
      throw new HTTPException(504, {
        message: `the lookup timed out after ${LOOKUP_TIMEOUT_MS / SECOND} s; retry in a minute`,
      });
    // A lookup of an article or a feed does not fetch the home page, so its noindex opt-out comes from the store.
    const policy = await this.#store.execute((db) => loadListingPolicy(db, blocks, feeds));
    return feeds.filter((feed) => !policy.getExclusionReason(feed));
  }

  #startLookup(url: string, context: Context<AppEnv>): Promise<LookedUpFeed[]> {
    if (this.#activeCount >= MAX_CONCURRENT_LOOKUPS)
      throw new HTTPException(503, { message: `too many concurrent lookups (limit: ${MAX_CONCURRENT_LOOKUPS})` });
    this.#rateLimiter.enforce(getClient(context).key);
    const result = this.#runDiscovery(url);
    this.#resultCache.set(url, result);
    result.catch(() => this.#resultCache.delete(url));
    return result;
  }

  async #runDiscovery(url: string): Promise<LookedUpFeed[]> {
    this.#activeCount += 1;
    const { feeds, failure } = await discoverFeeds(this.#fetcher, url).finally(() => {
      this.#activeCount -= 1;
    });
    // The cause is omitted, since it would reveal which of the operator's internal hosts exist.
    const isUnreachable = failure && failure.status === undefined && UNREACHABLE_CAUSES.has(failure.cause);
    if (feeds.length === 0 && isUnreachable) throw new HTTPException(404, { message: 'the site is unreachable' });
    return feeds
      .filter(({ row, optOut }) => !optOut && (!row.exception_class || row.exception_class === 'RobotsDisallowed'))
      .map(({ row, format = null, kind, isAdult, postsPerWeek = null, metadata }) => ({
        ...row,
        ...metadata,
        format,
        kind,
        is_adult: isAdult,
        posts_per_week: postsPerWeek,
      }));
  }
}
