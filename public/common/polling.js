import { sleep } from './api-client.js';

const MIN_INTERVAL_MS = 2000;
const MAX_INTERVAL_MS = 15_000;

/**
 * Calls `poll` now, and then periodically while the page is visible, until `signal` aborts. The interval is `costFactor`
 * times the duration of the last call, so that a page left open does not keep the server busy with a slow query.
 * @param {() => Promise<void>} poll
 * @param {{ signal?: AbortSignal, costFactor?: number }} [options]
 */
export async function startPolling(poll, { signal, costFactor = 0 } = {}) {
  while (!signal?.aborted) {
    const startedAt = performance.now();
    await poll();
    await sleep(Math.min(Math.max((performance.now() - startedAt) * costFactor, MIN_INTERVAL_MS), MAX_INTERVAL_MS));
    while (document.hidden) await sleep(MIN_INTERVAL_MS);
  }
}
