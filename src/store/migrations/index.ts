import { addMetadataColumns } from './feed-metadata.js';
import { createAlertTables, createCatalogTables, createFollowTables, createQueueTables } from './format-1.js';
import { upgradeCatalog, upgradeCrawl, upgradeFollow, upgradeQueue, upgradeSearch } from './format-2.js';
import { renameJsonFields } from './format-3.js';
import { createArchiveTables } from './item-archive.js';
import { createOptOuts } from './opt-outs.js';
import { removeRedditFeeds } from './reddit.js';
import { upgradeSearchIndex } from './search-index.js';
import type { Migration } from './statements.js';
import { addSuccessorColumns } from './successors.js';

/** The steps that lead to each format, from format 1 on. Those of a released format never change. */
export const MIGRATIONS: readonly (readonly Migration[])[] = [
  [createQueueTables, createCatalogTables, createFollowTables, createAlertTables],
  [upgradeQueue, upgradeCatalog, upgradeSearch, upgradeCrawl, upgradeFollow],
  [
    renameJsonFields,
    createOptOuts,
    removeRedditFeeds,
    upgradeSearchIndex,
    createArchiveTables,
    addSuccessorColumns,
    addMetadataColumns,
  ],
];
