// Runs the server's queries in a separate process or thread, since SQLite blocks the calling thread.
import { type FeedSelection, resolveSelection } from '../catalog/export/selected-feeds.js';
import { readGrowth, readStats } from '../catalog/stats.js';
import { getErrorMessage, UsageError } from '../common/errors.js';
import { initializeWorker, serveRpcMethods } from '../common/worker-rpc.js';
import type { ItemFilter } from '../follow/archive/item-types.js';
import { countMatchesByDay, getItemPage } from '../follow/archive/search-items.js';
import type { CatalogFilter } from '../search/filter.js';
import { countUnindexedFeeds, runMaintenanceStep } from '../search/indexing.js';
import { parseOpmlSubscriptions } from '../search/opml-subscriptions.js';
import { getSearchPage } from '../search/search.js';
import { countFeeds, selectIds } from '../search/select-feeds.js';
import { findSiteFeeds } from '../search/site-feeds.js';
import { openStore, type StoreOptions } from '../store/store.js';
import { formatLikeValue } from './routes/parameters.js';

export type QueryWorkerOptions = Pick<StoreOptions, 'stateDir' | 'store' | 'statementTimeoutMs'> & {
  waitsForStore?: boolean;
};

const { waitsForStore, ...storeOptions } = initializeWorker() as QueryWorkerOptions;
const abortController = new AbortController();
const { signal } = abortController;
const store = await openStore({ ...storeOptions, signal: waitsForStore ? signal : AbortSignal.abort() });

/** Returns the feeds in an OPML file, as values of `like`. */
async function parseSubscriptions(opml: Uint8Array): Promise<string[]> {
  try {
    return [...new Set(parseOpmlSubscriptions(opml).map(formatLikeValue))];
  } catch (error) {
    throw new UsageError(getErrorMessage(error));
  }
}

const methods = {
  search: (filter: CatalogFilter, pagination: { offset?: number; cursor?: string }) =>
    getSearchPage(store, filter, pagination),
  findSiteFeeds: (url: string) => findSiteFeeds(store, url, { adult: true }),
  selectIds: (filter: CatalogFilter) => selectIds(store, filter),
  resolveSelection: (selection: FeedSelection) => store.execute((db) => resolveSelection(db, selection)),
  countFeeds: (filter: CatalogFilter) => countFeeds(store, filter),
  getItemPage: (filter: ItemFilter & { cursor?: string }) => getItemPage(store, filter),
  countItemsByDay: (filter: ItemFilter) => countMatchesByDay(store, filter),
  parseSubscriptions,
  readStats: async () => ({ ...(await readStats(store)), growth: await readGrowth(store) }),
  countUnindexedFeeds: () => countUnindexedFeeds(store),
  runMaintenanceStep: () => runMaintenanceStep(store, { signal }),
};

export type QueryWorkerMethods = typeof methods;

serveRpcMethods(methods, () => store.close(), abortController);
