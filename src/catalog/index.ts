export type { CatalogFeed, FeedDetails } from '../search/catalog-feed.js';
export type { CatalogFilter, FeedFilter, Subscription } from '../search/filter.js';
export type { SearchOptions, SearchResult } from '../search/search.js';
export type { BlockOptions, BlockSummary, ListedBlock, UnblockSummary } from './block/block.js';
export * from './export/index.js';
export type { ImportOptions, ImportProblem, ImportSummary } from './import/import-feeds.js';
export type { RefreshOptions, RefreshProgress, RefreshSummary } from './refresh/refresh.js';
export type { CatalogStats, StatsOptions } from './stats.js';

// Each function imports its implementation lazily, so that importing the library stays fast.

/** Adds the feeds in `files` (tables, exports, OPML or URL lists) to the catalog without fetching them. */
export const importFeeds: typeof import('./import/import-feeds.js').importFeeds = async (files, options) =>
  (await import('./import/import-feeds.js')).importFeeds(files, options);

/** Fetches the catalog's due feeds again and updates their rows. */
export const refresh: typeof import('./refresh/refresh.js').refreshCatalog = async (options) =>
  (await import('./refresh/refresh.js')).refreshCatalog(options);

/** Blocks the sites, publishers and feeds in `targets` (domains or URLs), and removes their feeds from the catalog. */
export const block: typeof import('./block/block.js').block = async (targets, options) =>
  (await import('./block/block.js')).block(targets, options);

/** Deletes the blocks in `targets`. If one does not exist, rejects and deletes none. */
export const unblock: typeof import('./block/block.js').unblock = async (targets, options) =>
  (await import('./block/block.js')).unblock(targets, options);

export const listBlocks: typeof import('./block/block.js').listBlocks = async (options) =>
  (await import('./block/block.js')).listBlocks(options);

/** Returns the best-matching feeds, with their headlines. */
export const searchFeeds: typeof import('../search/search.js').searchFeeds = async (options) =>
  (await import('../search/search.js')).searchFeeds(options);

/** Counts the catalog's feeds by state, freshness, kind, language and failure. */
export const catalogStats: typeof import('./stats.js').getCatalogStats = async (options) =>
  (await import('./stats.js')).getCatalogStats(options);
