export type { FeedRecord } from '../../store/catalog/records.js';
export type { ExportOptions, ExportSummary } from './export-feeds.js';
export type { ExportFormat } from './format-types.js';
export type { TableOptions, TableSummary } from './postgres-table.js';
export type { ReleaseOptions, ReleaseSummary } from './release.js';

/** Writes the catalog to `output` without ending it. */
export const exportFeeds: typeof import('./export-feeds.js').exportFeeds = async (output, options) =>
  (await import('./export-feeds.js')).exportFeeds(output, options);

/** Synchronizes the Postgres table `rss_catalog` with the selected feeds, with every field. */
export const exportTable: typeof import('./postgres-table.js').exportTable = async (url, options) =>
  (await import('./postgres-table.js')).exportTable(url, options);

/** Writes the catalog to `directory` as a data set. */
export const release: typeof import('./release.js').createRelease = async (directory, options) =>
  (await import('./release.js')).createRelease(directory, options);
