import type { Fetcher, FetcherOptions } from '../http/fetcher.js';
import { type ModelOptions, prepareLocalModel, prepareModelWithRetries } from '../search/embedding/model-selection.js';
import { openStore, type StoreOptions } from '../store/store.js';
import { addRoutes } from './app.js';
import { Backend, type IndexProgressCallback } from './backend.js';
import { type HttpServer, type ListenOptions, startHttpServer } from './listen.js';
import type { LiveLookups } from './live-lookups.js';
import { createHostCheckedApp } from './middleware/access-control.js';
import { formatOwnerPageUrl } from './owner-urls.js';

export type ServeOptions = StoreOptions &
  ListenOptions &
  ModelOptions &
  FetcherOptions & {
    /** Lets `/api/v1/search` fetch sites that are not in the catalog. */
    lookups?: boolean;
    /** Reports the progress of indexing a large backlog, which runs while the server handles requests. */
    onCatchUp?: IndexProgressCallback;
  };

export type RunningServer = HttpServer & {
  /** The page's URL with the owner's token, unless the store was unavailable for creating one. Do not log it. */
  ownerUrl?: string;
};

/** Lookups use `sharedFetcher`, if given, so that all tasks share one rate limit per site. */
export async function startServer(options: ServeOptions = {}, sharedFetcher?: Fetcher): Promise<RunningServer> {
  const { signal, onNotice, lookups } = options;
  const app = createHostCheckedApp(options);
  // With an aborted signal, a request fails within seconds instead of waiting for an unavailable store.
  const backend = new Backend(await openStore({ ...options, signal: AbortSignal.abort() }), options);
  if (backend.store.isNew) onNotice?.(`no store existed at ${backend.store.engine.label}, so the catalog is empty`);
  let liveLookups: LiveLookups | undefined;
  const downloadController = new AbortController();
  let modelDownload: Promise<void> | undefined;
  const releaseResources = async () => {
    downloadController.abort();
    await modelDownload;
    liveLookups?.close();
    return backend.close();
  };
  try {
    if (lookups)
      liveLookups = new (await import('./live-lookups.js')).LiveLookups(backend.store, options, sharedFetcher);
    const isModelPrepared = await prepareLocalModel(backend.store, options);
    await backend.start(options.onCatchUp, onNotice);
    const ownerToken = await backend.getOwnerToken();
    const server = await startHttpServer(addRoutes(app, { backend, liveLookups, onNotice }), options);
    if (!isModelPrepared)
      modelDownload = prepareModelWithRetries(backend.store, { ...options, signal: downloadController.signal });
    let closed: Promise<void> | undefined;
    const close = () => {
      signal?.removeEventListener('abort', close);
      closed ??= server.close().then(releaseResources);
      return closed;
    };
    signal?.addEventListener('abort', close);
    if (signal?.aborted) await close();
    return { url: server.url, ownerUrl: ownerToken && formatOwnerPageUrl(server.url, ownerToken), close };
  } catch (error) {
    await releaseResources();
    throw error;
  }
}
