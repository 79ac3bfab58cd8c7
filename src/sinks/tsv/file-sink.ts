import { hash } from 'node:crypto';
import { createWriteStream, fstatSync, type Stats } from 'node:fs';
import { type FileHandle, open, realpath, stat } from 'node:fs/promises';
import { dirname, resolve } from 'node:path';
import type { FeedRow } from '../../feed/model.js';
import type { ExistingRows, RowSink, SendOutcome } from '../sink.js';
import { createWriteError } from '../stream.js';
import { formatTsv } from './fields.js';
import { readHrefs } from './reader.js';
import { planTailRepair, readBytes, validateTsvFile } from './repair.js';
import { createStreamRowSink } from './stream-sink.js';

const FINGERPRINT_BYTES = 4096;
const CHUNK_BYTES = 256 * 1024;
/** Matches no file, which makes the next run rescan the file. */
const NO_CHECKPOINT = 'unknown';

const statIfExists = (path: string) => stat(path).catch(() => undefined);
const isSameFile = (a: Stats | undefined, b: Stats) => a?.ino === b.ino && a.dev === b.dev;

async function openForAppend(path: string): Promise<FileHandle> {
  const file = await open(path, 'a+');
  // A new file survives a power failure only after its directory is synced. Some systems do not support that.
  await using directory = await open(dirname(path)).catch(() => undefined);
  await directory?.sync().catch(() => {});
  return file;
}

class TsvFileSink implements RowSink {
  readonly id: string;
  readonly batchSize = 5000;
  readonly #path: string;
  #file: FileHandle;
  /** The file size after the last write, set once the file has been validated and repaired. */
  #size: number | undefined;
  #newline = '\n';
  /** Whether `getExistingRows` and `send` have covered every row in the file. */
  #areAllRowsReported = false;

  constructor(path: string, file: FileHandle) {
    this.id = `tsv:${path}`;
    this.#path = path;
    this.#file = file;
  }

  async getExistingRows(checkpoint: string | undefined): Promise<ExistingRows> {
    const offset = Number.parseInt(checkpoint ?? '', 10);
    const { size } = await this.#file.stat();
    const isCheckpointValid = offset >= 0 && offset <= size && checkpoint === (await this.#computeCheckpoint(offset));
    const end = await this.#repair(isCheckpointValid && offset === 0).catch((error) => {
      throw createWriteError(this.#path, error);
    });
    const currentCheckpoint = await this.#computeCheckpoint(end);
    this.#areAllRowsReported = true;
    const failed = new Set<string>();
    const hrefs = readHrefs(this.#readChunks(isCheckpointValid ? offset : 0, end), failed);
    return {
      isComplete: !isCheckpointValid,
      hrefs,
      hasFailed: (href) => failed.has(href),
      getCheckpoint: () => currentCheckpoint,
    };
  }

  async send(rows: readonly FeedRow[]): Promise<SendOutcome> {
    try {
      const text = formatTsv(rows);
      let size: number;
      do {
        const end = await this.#reopenIfChanged();
        size = await this.#append(this.#newline === '\n' ? text : text.replaceAll('\n', this.#newline), end);
      } while (!(await this.#isStillLinked()));
      return {
        kind: 'accepted',
        checkpoint: this.#areAllRowsReported ? await this.#computeCheckpoint(size) : NO_CHECKPOINT,
      };
    } catch (error) {
      throw createWriteError(this.#path, error);
    }
  }

  close(): Promise<void> {
    return this.#file.close();
  }

  async #append(text: string, size: number): Promise<number> {
    const bytes = Buffer.from(text);
    try {
      await this.#file.appendFile(bytes);
      await this.#file.datasync();
    } catch (error) {
      // If this also fails, the next run repairs the file.
      await this.#truncate(size).catch(() => {});
      throw error;
    }
    this.#size = size + bytes.length;
    return this.#size;
  }

  /** Reopens the path if the file was moved, deleted or modified. Returns the offset to append at. */
  async #reopenIfChanged(): Promise<number> {
    const [pathStats, handleStats] = await Promise.all([statIfExists(this.#path), this.#file.stat()]);
    if (isSameFile(pathStats, handleStats) && handleStats.size === this.#size) return handleStats.size;
    const previous = this.#file;
    this.#file = await openForAppend(this.#path);
    await previous.close();
    this.#areAllRowsReported = false;
    return this.#repair(false);
  }

  async #isStillLinked(): Promise<boolean> {
    const handleStats = await this.#file.stat();
    return handleStats.nlink > 0 || isSameFile(await statIfExists(this.#path), handleStats);
  }

  async #repair(wasEmpty: boolean): Promise<number> {
    const { size } = await this.#file.stat();
    this.#newline = await validateTsvFile(this.#file, size, { path: this.#path, wasEmpty });
    const repair = await planTailRepair(this.#file, size, this.#newline);
    if (repair?.append) await this.#append(repair.append, size);
    else if (repair) await this.#truncate(repair.size);
    this.#size = (await this.#file.stat()).size;
    return this.#size;
  }

  /** Windows cannot truncate through a handle that was opened for appending. */
  async #truncate(size: number): Promise<void> {
    await using file = await open(this.#path, 'r+');
    if (!isSameFile(await file.stat(), await this.#file.stat()))
      throw new Error('the file was replaced during the write');
    await file.truncate(size);
    await file.datasync();
  }

  async #computeCheckpoint(offset: number): Promise<string> {
    const first = await readBytes(this.#file, 0, Math.min(offset, FINGERPRINT_BYTES));
    const last = await readBytes(this.#file, offset - FINGERPRINT_BYTES, offset);
    return `${offset}:${hash('sha256', Buffer.concat([first, last])).slice(0, 16)}`;
  }

  async *#readChunks(start: number, end: number): AsyncIterable<Buffer> {
    for (let offset = start; offset < end; offset += CHUNK_BYTES)
      yield readBytes(this.#file, offset, Math.min(offset + CHUNK_BYTES, end));
  }
}

function openDevice(path: string, stats: Stats): RowSink {
  // Standard output may be a socket, which cannot be opened by path.
  if (isSameFile(stats, fstatSync(1))) return createStreamRowSink(process.stdout);
  const stream = createWriteStream(path, { flags: 'a' }).on('error', () => {});
  return {
    ...createStreamRowSink(stream, path),
    id: `tsv:${path}`,
    close: () => new Promise((done) => stream.end(() => done())),
  };
}

/**
 * Opens a sink that appends rows to the file `name`, creating it if necessary. An existing file is not modified before
 * `getExistingRows` or `send`.
 */
export async function openTsvFile(name: string): Promise<RowSink> {
  const path = resolve(name);
  try {
    const stats = await statIfExists(path);
    if (stats && !stats.isFile() && !stats.isDirectory()) return openDevice(path, stats);
    const file = await openForAppend(path);
    return new TsvFileSink(await realpath(path), file);
  } catch (error) {
    throw createWriteError(name, error);
  }
}
