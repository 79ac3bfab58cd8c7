import { onTestFinished } from 'vitest';
// Uses the built server, since its worker threads load JavaScript files.
import { startServer } from '../../dist/server/serve.js';
import { saveProgress } from '../../src/store/queue/progress.js';

/** Serves `catalog` until the test finishes. `get` and `json` send the owner's token, and `getPublic` does not. */
export async function startTestServer(catalog, options, lookupFetcher) {
  const server = await startServer({ ...catalog.storeOptions, ...options }, lookupFetcher);
  onTestFinished(server.close);
  const token = server.ownerUrl.split('#token=')[1];
  const getPublic = (path, options) => fetch(server.url + path, options);
  const get = (path, options) =>
    getPublic(path, { ...options, headers: { authorization: `Bearer ${token}`, ...options?.headers } });
  return { ...server, token, get, getPublic, json: async (path) => (await get(path)).json() };
}

/** Saves progress as a running crawl does. */
export function saveCrawlProgress(catalog, run, overrides) {
  const counts = {
    links: 120,
    requests: 300,
    feeds: 40,
    backlog: 7,
    retries: 2,
    undelivered: 0,
    failures: { Timeout: 3 },
  };
  const progress = {
    outputs: [`${run}.tsv`],
    startedAt: 0,
    updatedAt: Date.now(),
    isFinished: false,
    ...counts,
    ...overrides,
  };
  return catalog.store.transaction((tx) => saveProgress(tx, run, progress));
}
