// The public API, documented in docs/library.md.

export * from './alerts/index.js';
export * from './catalog/index.js';
export * from './cluster/index.js';
export { FountainError, UsageError } from './common/errors.js';
export * from './crawl/index.js';
export { type Discovery, type FoundFeed, findFeeds } from './discovery/find-feeds.js';
export type { LinkProblem } from './discovery/link-problem.js';
export { type ReadFeedOptions, readFeed } from './discovery/read-feed.js';
export type {
  Enclosure,
  Feed,
  FeedMetadata,
  FeedRow,
  Item,
  Link,
  Person,
  Text,
} from './feed/model.js';
export { createFeedRow as feedRow } from './feed/row.js';
export * from './follow/index.js';
export type { FetcherOptions as WebOptions } from './http/fetcher.js';
export * from './merge/index.js';
export * from './server/index.js';
export type { LoadOptions, LoadSummary } from './sinks/postgres/load.js';
export * from './store/index.js';
export type { CrawlProgress } from './store/queue/progress.js';
export type { StoreOptions } from './store/store.js';

/** Merges a 17-column file into `rss_feeds`. The Postgres client is loaded on first use. */
export const load: typeof import('./sinks/postgres/load.js').loadTsvIntoPostgres = async (file, options) =>
  (await import('./sinks/postgres/load.js')).loadTsvIntoPostgres(file, options);
