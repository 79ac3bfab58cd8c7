import { getArchivedPageLink } from '../../src/crawl/archived-pages.js';
import { InputSource } from '../../src/sources/input-source.js';

export const SCAN_WORKER_FILE = new URL('../../dist/crawl/archive-worker.js', import.meta.url);

/** Runs `source` with its checkpoints in a map. `onBatch` may abort it. */
export async function readSource(source, { checkpoints = new Map(), onBatch } = {}) {
  const controller = new AbortController();
  const [links, errors, notices] = [[], [], []];
  await source.read({
    name: 'test',
    signal: controller.signal,
    async submit(batch) {
      links.push(...batch.links);
      for (const [key, value] of Object.entries(batch.checkpoints ?? {})) checkpoints.set(key, structuredClone(value));
      onBatch?.(links, () => controller.abort());
    },
    loadCheckpoints: async (prefix) => new Map(checkpoints.has(prefix) ? [['', checkpoints.get(prefix)]] : []),
    waitForBacklogCapacity: async () => {},
    onNotice: (text) => notices.push(text),
    onError: (text) => errors.push(text),
  });
  return { links, urls: links.map(({ url }) => url), errors, notices, progress: source.progress };
}

export function readInputs(from, { part, web = {}, ...options } = {}) {
  return readSource(
    new InputSource({ from, part, scanPage: getArchivedPageLink, scanWorkerFile: SCAN_WORKER_FILE, web }),
    options,
  );
}
