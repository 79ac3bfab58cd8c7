import { setImmediate } from 'node:timers/promises';
import { splitIntoBatches } from '../store/batches.js';

import { needsIndex, needsLanguage } from '../store/search/query.js';
import { countMatches, countStale, countUnfetched, findMatchingIds, type StoreReader } from '../store/search/select.js';
import type { Store } from '../store/store.js';
import { type CatalogFeed, getCatalogFeedsByIds } from './catalog-feed.js';
import { type ModelOptions, prepareModel } from './embedding/model-selection.js';
import { type CatalogFilter, toArray } from './filter.js';
import { decayTrends, detectLanguages, embedUnlessServed, indexFeeds } from './indexing.js';
import { expandOpmlFiles } from './opml-subscriptions.js';
import { buildFeedQuery } from './query-builder.js';
import { resolveFeedQuery } from './resolve-query.js';

export type FeedCounts = {
  total: number;
  /** The number of matching feeds whose last fetch failed. */
  failed: number;
  /** The number of feeds excluded only because they have not been fetched yet. */
  unfetched: number;
  /** The highest id of a match, or 0. A feed that is added later has a higher one. */
  maxId: number;
};

export type PreparationOptions = ModelOptions & {
  /** Reports the progress of language detection, indexing and embedding, which run first, once per feed. */
  onCatchUp?(done: number, total: number): void;
};

/**
 * Runs the language detection, indexing, model download and embedding that `filter` needs, and returns it with the OPML
 * files in `like` expanded. No other search function opens a file that the filter names, so it may be untrusted there.
 */
export async function prepareFilter<Filter extends CatalogFilter>(
  store: Store,
  filter: Filter,
  { model, signal, onNotice, onDownloadProgress, onCatchUp }: PreparationOptions = {},
): Promise<Filter> {
  const options = { model, signal, onNotice, onDownloadProgress, onProgress: onCatchUp };
  const query = buildFeedQuery(filter, Date.now());
  const like = await expandOpmlFiles(toArray(filter.like));
  const needsVectors = like.length > 0 || (filter.related && query.clauses.length > 0);
  if (needsVectors || model !== undefined) await prepareModel(store, options);
  if (needsLanguage(query) || like.length > 0) await detectLanguages(store, options);
  if (needsIndex(query) || like.length > 0) await indexFeeds(store, options);
  if (needsVectors) await embedUnlessServed(store, options);
  await decayTrends(store, options);
  return { ...filter, like };
}

export async function selectIds(store: StoreReader, filter: CatalogFilter): Promise<number[]> {
  return findMatchingIds(store, (await resolveFeedQuery(store, filter)).query, filter.limit);
}

/** Counts all matches, ignoring `filter.limit`. May scan the whole catalog. */
export async function countFeeds(store: StoreReader, filter: CatalogFilter): Promise<FeedCounts> {
  const { query } = await resolveFeedQuery(store, { ...filter, sort: 'popular' });
  return { ...(await countMatches(store, query)), unfetched: await countUnfetched(store, query) };
}

/** Counts the feeds that fail `activeWithin` only because they have not been fetched in that period. */
export async function countStaleFeeds(store: StoreReader, filter: CatalogFilter): Promise<number> {
  return filter.activeWithin === undefined
    ? 0
    : countStale(store, (await resolveFeedQuery(store, { ...filter, sample: undefined, seed: undefined })).query);
}

/** Yields the feeds that match `filter`, in order and in batches. The store may be written to between batches. */
export async function* selectFeeds(store: Store, filter: CatalogFilter = {}): AsyncIterable<CatalogFeed[]> {
  const ids = await selectIds(store, await prepareFilter(store, filter));
  for (const batch of splitIntoBatches(ids)) {
    yield await getCatalogFeedsByIds(store, batch);
    // SQLite queries are synchronous, so yield to the event loop for signals and other requests.
    await setImmediate();
  }
}
