import { availableParallelism } from 'node:os';
import { Readable } from 'node:stream';
import type { Piscina } from 'piscina';
import type { ByteStream } from '../../common/input.js';
import { splitIntoSegments } from './gzip-members.js';
import type { SegmentScan } from './record-scanner.js';

/** The main thread cannot store the links of more threads, which would only take memory. */
const MAX_THREAD_COUNT = 16;
/** Keeps the threads busy while the main thread is in a commit. */
const QUEUED_SEGMENTS_PER_THREAD = 8;

/** Decompresses and scans the segments of gzipped archives in worker threads, which start on first use. */
export class ScanPool {
  readonly #workerFile: URL;
  readonly #threadCount: number;
  #piscina: Piscina<Uint8Array, SegmentScan> | undefined;

  /** The default export of `workerFile` calls `scanSegment`. */
  constructor(workerFile: URL, threadCount: number) {
    this.#workerFile = workerFile;
    this.#threadCount = threadCount;
  }

  /** Yields the scans in input order, and reads ahead by a bounded number of segments. */
  async *scanSegments(compressed: ByteStream): AsyncIterable<SegmentScan> {
    this.#piscina ??= await this.#startThreads();
    const piscina = this.#piscina;
    yield* Readable.from(splitIntoSegments(compressed)).map(
      // Piscina derives the type of `transferList` from the wrong overload of `postMessage`.
      (segment: Uint8Array) => piscina.run(segment, { transferList: [segment.buffer] as never }),
      { concurrency: this.#threadCount * QUEUED_SEGMENTS_PER_THREAD },
    );
  }

  async [Symbol.asyncDispose](): Promise<void> {
    await this.#piscina?.destroy();
  }

  async #startThreads(): Promise<Piscina<Uint8Array, SegmentScan>> {
    const { Piscina } = await import('piscina');
    const piscina = new Piscina<Uint8Array, SegmentScan>({
      filename: this.#workerFile.href,
      minThreads: this.#threadCount,
      maxThreads: this.#threadCount,
      concurrentTasksPerWorker: QUEUED_SEGMENTS_PER_THREAD,
      recordTiming: false,
      // The parent's `execArgv`, such as `--input-type`, does not apply to the worker's module.
      execArgv: [],
    });
    // Only an idle thread's failure is emitted, and it loses nothing. Any other rejects the thread's tasks.
    return piscina.on('error', () => {});
  }
}

/** Returns undefined on a single core, where a thread would only add work. */
export function createScanPool(workerFile: URL): ScanPool | undefined {
  const threadCount = Math.min(availableParallelism(), MAX_THREAD_COUNT);
  return threadCount > 1 ? new ScanPool(workerFile, threadCount) : undefined;
}
