import { randomUUID } from 'node:crypto';
import { LRUCache } from 'lru-cache';
import { HOUR } from '../common/time.js';
import { readRecords } from '../store/catalog/records.js';
import { concatUnique, type FeedQuery } from '../store/search/query.js';
import { countUnfetched, findFirstMatchingIds, type StoreReader } from '../store/search/select.js';
import { type StoreOptions, withStore } from '../store/store.js';
import { type CatalogFeed, type FeedDetails, getCatalogFeedsByIds, getFeedDetailsByIds } from './catalog-feed.js';
import type { CatalogFilter } from './filter.js';
import { createHeadlineMatcher } from './ranking/matched-headline.js';
import { type ResolvedQuery, resolveFeedQuery, type SearchNotes } from './resolve-query.js';
import { type PreparationOptions, prepareFilter } from './select-feeds.js';

export type FeedPage = SearchNotes & {
  feeds: CatalogFeed[];
  /** The total match count, or null if counting would be slow. */
  total: number | null;
  /** The offset of the next page, if there is one. */
  next: number | null;
  /** Pass it with `next` to keep the order of the first page, even if ranks have changed. */
  cursor: string;
  /** The results are truncated, by `MAX_RESULTS` or `MAX_SCAN_COUNT`, and more feeds may match. */
  isCut: boolean;
  /** The cursor had expired, so this page uses a new order, and may repeat or skip feeds. */
  isRestarted: boolean;
};

export type SearchOptions = StoreOptions & PreparationOptions & CatalogFilter;

export type SearchResult = Pick<FeedPage, 'total'> &
  SearchNotes & {
    feeds: FeedDetails[];
    /** The number of feeds excluded only because they have not been fetched yet. */
    unfetched: number;
  };

export const PAGE_SIZE = 25;
export const MAX_RESULTS = 10_000;
/** Bounds the cost of a page: a phrase of common words, or a narrow filter, can reject most matches of the index. */
const MAX_SCAN_COUNT = 15_000;
/** `maxSize` is measured in feed ids. */
const SNAPSHOT_CACHE_OPTIONS = { maxSize: 4_000_000, ttl: HOUR, updateAgeOnGet: true };
const QUERY_SIZE_IN_IDS = 1000;

/** The matches of one search, in the order in which they were first found. */
type ResultSnapshot = ResolvedQuery & { cursor: string; filterKey: string; ids: number[]; isComplete: boolean };

/** Each store's snapshots, by cursor. The latest snapshot of a filter is also cached under `filterKey`. */
const snapshotsByStore = new WeakMap<StoreReader, LRUCache<string, ResultSnapshot>>();

function getSnapshotCache(store: StoreReader): LRUCache<string, ResultSnapshot> {
  const sizeCalculation = ({ ids, filterKey }: ResultSnapshot) => ids.length + filterKey.length + QUERY_SIZE_IN_IDS;
  return snapshotsByStore.getOrInsertComputed(
    store,
    () => new LRUCache({ ...SNAPSHOT_CACHE_OPTIONS, sizeCalculation }),
  );
}

/** Only appends, so a feed whose rank changes between pages is neither repeated nor skipped. */
async function extendSnapshot(store: StoreReader, snapshot: ResultSnapshot, count: number): Promise<ResultSnapshot> {
  if (snapshot.isComplete || snapshot.ids.length >= count) return snapshot;
  const prefetchCount = Math.min(2 * snapshot.ids.length, MAX_RESULTS + 1);
  const { ids, isComplete } = await findFirstMatchingIds(store, snapshot.query, Math.max(count, prefetchCount));
  return { ...snapshot, ids: concatUnique(snapshot.ids, ids), isComplete };
}

async function addMatchedHeadlines<Feed extends CatalogFeed>(
  store: StoreReader,
  { clauses }: FeedQuery,
  feeds: Feed[],
) {
  if (clauses.length === 0) return feeds;
  const findHeadline = createHeadlineMatcher(clauses);
  const rows = await store.execute((db) =>
    readRecords(
      db,
      feeds.map(({ id }) => id),
      ['headlines', 'language_code'],
    ),
  );
  const headlinesById = new Map(rows.map((row) => [row.id, findHeadline(row)]));
  return feeds.map((feed): Feed => {
    const matchedHeadline = headlinesById.get(feed.id);
    return matchedHeadline ? { ...feed, matchedHeadline } : feed;
  });
}

/** Returns one page of the indexed feeds that match the filter. `limit` is the page size. */
export async function getSearchPage(
  store: StoreReader,
  { limit = PAGE_SIZE, ...filter }: CatalogFilter,
  { offset = 0, cursor }: { offset?: number; cursor?: string } = {},
): Promise<FeedPage> {
  const snapshots = getSnapshotCache(store);
  const filterKey = JSON.stringify(Object.entries(filter).sort());
  const cached = cursor || offset > 0 ? snapshots.get(cursor ?? filterKey) : undefined;
  const previous = cached?.filterKey === filterKey ? cached : undefined;
  const end = Math.min(offset + limit, MAX_RESULTS);
  const snapshot = await extendSnapshot(
    store,
    previous ?? {
      cursor: randomUUID(),
      filterKey,
      ...(await resolveFeedQuery(store, filter, MAX_SCAN_COUNT)),
      ids: [],
      isComplete: false,
    },
    end + 1,
  );
  snapshots.set(snapshot.cursor, snapshot).set(filterKey, snapshot);
  const { ids, isComplete, query, searchMode, correction } = snapshot;
  const isScanCut = isComplete && query.scanLimit?.isExceeded === true;
  const feeds = await addMatchedHeadlines(store, query, await getCatalogFeedsByIds(store, ids.slice(offset, end)));
  const hasMore = ids.length > end;
  return {
    // A feed may have been flagged as adult since the first page.
    feeds: feeds.filter((feed) => !(query.excludesAdult && feed.is_adult)),
    total: isComplete && !isScanCut ? ids.length : null,
    next: hasMore && end < MAX_RESULTS ? end : null,
    cursor: snapshot.cursor,
    isCut: hasMore ? end === MAX_RESULTS : isScanCut,
    isRestarted: cursor !== undefined && !previous,
    searchMode,
    correction,
  };
}

/** Returns the first `limit` (default 25) feeds that match the filter, with their headlines. */
export function searchFeeds(options: SearchOptions = {}): Promise<SearchResult> {
  const { limit = PAGE_SIZE, signal } = options;
  return withStore({ ...options, mustExist: true }, async (store) => {
    const filter = await prepareFilter(store, options, options);
    const { query, ...notes } = await resolveFeedQuery(store, filter);
    signal?.throwIfAborted();
    const { ids, isComplete } = await findFirstMatchingIds(store, query, limit);
    const feeds = await addMatchedHeadlines(store, query, await getFeedDetailsByIds(store, ids.slice(0, limit)));
    return { ...notes, feeds, total: isComplete ? ids.length : null, unfetched: await countUnfetched(store, query) };
  });
}
