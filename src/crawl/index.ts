export type { RowFilters } from '../catalog/output/output-candidates.js';
export type { SourceProgress } from '../sources/source.js';
export { type CrawlOptions, crawl } from './crawl.js';
export type { ExplainedFeed, Explanation } from './explain-link.js';
export type { SourceOptions } from './link-source.js';

/** Explains the crawl result of a link from the store, without any request. */
export const why: typeof import('./explain-link.js').explainLink = async (url, options) =>
  (await import('./explain-link.js')).explainLink(url, options);
