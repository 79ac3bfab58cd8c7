import { WorkerRpcClient } from '../../common/worker-rpc.js';
import type { FeedRecord } from '../../store/catalog/records.js';
import type { ParquetWorkerMethods } from './parquet-worker.js';
import type { StagedFile } from './release-directory.js';

const WORKER_FILE = new URL('../../../dist/catalog/export/parquet-worker.js', import.meta.url);
/** Enough batches to keep the caller busy while the worker encodes a row group. */
const MAX_PENDING_BATCH_COUNT = 8;

/** Writes feeds to a Parquet file, and encodes them on another thread. */
export class ThreadedParquetWriter {
  readonly #worker = new WorkerRpcClient<ParquetWorkerMethods>(WORKER_FILE, undefined);
  readonly #pendingChunks: Promise<Uint8Array>[] = [];
  readonly #file: StagedFile;

  constructor(file: StagedFile) {
    this.#file = file;
  }

  async add(rows: readonly FeedRecord[]): Promise<void> {
    await this.#enqueue(this.#worker.call('add', JSON.stringify(rows)), MAX_PENDING_BATCH_COUNT);
  }

  async end(): Promise<void> {
    await this.#enqueue(this.#worker.call('end'), 0);
  }

  [Symbol.dispose](): void {
    this.#worker.kill(new Error('the Parquet writer is closed'));
  }

  async #enqueue(chunk: Promise<Uint8Array>, maxPendingCount: number): Promise<void> {
    // A rejection is handled when the chunk is awaited.
    chunk.catch(() => {});
    this.#pendingChunks.push(chunk);
    while (this.#pendingChunks.length > maxPendingCount) await this.#file.write(await this.#pendingChunks.shift());
  }
}
