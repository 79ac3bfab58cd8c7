import type { CatalogTables } from './catalog/tables.js';
import type { CrawlTables } from './crawl/tables.js';
import type { AlertTables, ArchiveTables, FollowTables } from './follow/tables.js';
import type { QueueTables } from './queue/tables.js';
import type { SearchTables } from './search/tables.js';

export type Tables = { store_version: { version: number } } & QueueTables &
  CrawlTables &
  CatalogTables &
  SearchTables &
  FollowTables &
  ArchiveTables &
  AlertTables;
