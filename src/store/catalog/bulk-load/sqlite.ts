import { dirname, join } from 'node:path';
import { WorkerRpcClient } from '../../../common/worker-rpc.js';
import type { LoadCalls } from './merge-worker.js';
import { mergeStagedFile, stageRows, withStagingDirectory } from './staging.js';
import type { FeedLoader } from './upsert.js';

const ROWS_PER_COMMIT = 80_000;

/** While this thread stages one file of rows, a worker merges the previous one. A small load starts no worker. */
export const loadIntoSqlite: FeedLoader = (store, batches, onCommit) =>
  withStagingDirectory(store, async (directory) => {
    const iterator = batches[Symbol.asyncIterator]();
    let thread: WorkerRpcClient<LoadCalls> | undefined;
    let merging: Promise<void> | undefined;

    async function merge(file: string, rowCount: number): Promise<void> {
      onCommit(rowCount, (await thread?.call('merge', file)) ?? (await mergeStagedFile(store, file)));
    }

    try {
      for (let fileIndex = 0, hasMore = true; hasMore; fileIndex++) {
        const file = join(directory, `${fileIndex}.db`);
        const rows = await stageRows(file, iterator, ROWS_PER_COMMIT);
        hasMore = rows >= ROWS_PER_COMMIT;
        if (hasMore)
          thread ??= new WorkerRpcClient(new URL('./merge-worker.js', import.meta.url), dirname(store.engine.label));
        await merging;
        merging = merge(file, rows);
        // The rejection is handled where `merging` is awaited.
        merging.catch(() => {});
      }
      await merging;
    } finally {
      await Promise.allSettled([merging, iterator.return?.()]);
      await thread?.close();
    }
  });
