import { fstatSync } from 'node:fs';
import { open, stat } from 'node:fs/promises';
import { addAbortSignal, pipeline, Readable } from 'node:stream';
import { createGunzip } from 'node:zlib';
import { FountainError, getErrorMessage } from './errors.js';

export type Input = AsyncIterable<Uint8Array | string>;
export type ByteStream = AsyncIterable<Buffer>;

/** An input that is being read. Read errors are `FountainError`s that name the cause; the caller adds the file name. */
export type OpenedInput = {
  bytes: ByteStream;
  /** In bytes, where it is known. */
  size?: number;
  /** Changes with the content. Only an input with a version can be opened at an offset. */
  version?: string;
  /** The offset of the first byte of `bytes`. */
  start: number;
};

/** The offset at which to resume reading, provided that the input still has this `version`. */
export type ResumePoint = { offset: number; version: string };

/** Each read is a round trip to the thread pool, and each chunk of an archive is one call to zlib. */
const CHUNK_BYTES = 2 ** 20;
const READ_ERROR_MESSAGES: Record<string, string> = {
  ENOENT: 'there is no such file',
  EISDIR: 'it is a directory',
  EACCES: 'permission denied',
  Z_BUF_ERROR: 'its gzip data is truncated',
  Z_DATA_ERROR: 'its gzip data is corrupt',
};

function toReadError(error: unknown): unknown {
  const { code, errno } = error as NodeJS.ErrnoException;
  return code && errno ? new FountainError(READ_ERROR_MESSAGES[code] ?? getErrorMessage(error)) : error;
}

async function* toByteStream(input: Input, signal?: AbortSignal): ByteStream {
  if (signal && input instanceof Readable) addAbortSignal(signal, input);
  try {
    for await (const chunk of input) yield Buffer.isBuffer(chunk) ? chunk : Buffer.from(chunk);
  } catch (error) {
    throw toReadError(error);
  }
}

/** Returns the name of `file` for use in messages. */
export function getInputName(file: string | Input): string {
  return file === '-' || file === process.stdin ? 'stdin' : typeof file === 'string' ? file : 'the input';
}

/** Returns the size of a regular file, including one redirected to stdin. Throws if the path does not exist. */
export async function getFileSize(file: string | Input): Promise<number | undefined> {
  if (typeof file !== 'string') return undefined;
  // After a plain `fstat` of a pipe, Node stops resolving symbolic links in imports, and loads packages twice.
  const stats =
    file === '-'
      ? fstatSync(0, { bigint: true })
      : await stat(file).catch((error) => Promise.reject(toReadError(error)));
  return stats.isFile() ? Number(stats.size) : undefined;
}

/** Opens a path, `-` for stdin, or a stream, without decompressing it. Ending the iteration closes the file. */
export async function openInput(
  file: string | Input,
  signal?: AbortSignal,
  position?: ResumePoint,
): Promise<OpenedInput> {
  if (file === '-') return { ...(await openInput(process.stdin, signal)), size: await getFileSize(file) };
  if (typeof file !== 'string') return { bytes: toByteStream(file, signal), start: 0 };
  try {
    const handle = await open(file);
    const stats = await handle.stat();
    const version = stats.isFile() ? `${stats.size} ${stats.mtimeMs}` : undefined;
    const start = position && position.version === version ? position.offset : 0;
    const stream = handle.createReadStream({ highWaterMark: CHUNK_BYTES, start: start || undefined });
    return { bytes: toByteStream(stream, signal), size: version ? stats.size : undefined, version, start };
  } catch (error) {
    throw toReadError(error);
  }
}

/** Reads until `isSufficient(head)` is true or the input ends. The returned `stream` starts with `head` again. */
export async function peekBytes(
  bytes: ByteStream,
  isSufficient: (head: Buffer) => boolean,
): Promise<{ head: Buffer; stream: ByteStream }> {
  const chunks = bytes[Symbol.asyncIterator]();
  let head: Buffer = Buffer.alloc(0);
  while (!isSufficient(head)) {
    const { done, value } = await chunks.next();
    if (done) break;
    head = head.length === 0 ? value : Buffer.concat([head, value]);
  }
  let pendingHead = head.length > 0 ? head : undefined;
  // Not a generator, which would leave the file open if it was closed before its first read.
  const stream: AsyncIterableIterator<Buffer> = {
    [Symbol.asyncIterator]: () => stream,
    next: async () => {
      const value = pendingHead;
      pendingHead = undefined;
      return value ? { value } : chunks.next();
    },
    return: async () => (await chunks.return?.()) ?? { done: true, value: undefined },
  };
  return { head, stream };
}

export function isGzip(head: Buffer): boolean {
  return head[0] === 0x1f && head[1] === 0x8b;
}

/** Decompresses `bytes` if they start with the gzip magic number, and otherwise passes them through. */
export async function* decompressIfGzip(bytes: ByteStream): ByteStream {
  const { head, stream } = await peekBytes(bytes, ({ length }) => length >= 2);
  yield* isGzip(head) ? toByteStream(pipeline(stream, createGunzip({ chunkSize: 64 * 1024 }), () => {})) : stream;
}

/** Streams the content of a path, `-` or a stream, decompressing gzip. */
export async function* readInput(file: string | Input, signal?: AbortSignal): ByteStream {
  yield* decompressIfGzip((await openInput(file, signal)).bytes);
}

/** Buffers all of `bytes`, for formats that cannot be streamed. Throws once the size exceeds `maxMib`. */
export async function readAllBytes(bytes: ByteStream, description: string, maxMib = 500): Promise<Buffer> {
  const chunks: Buffer[] = [];
  let size = 0;
  for await (const chunk of bytes) {
    size += chunk.length;
    if (size > maxMib * 2 ** 20) throw new FountainError(`${description} is larger than ${maxMib} MiB; split it`);
    chunks.push(chunk);
  }
  return Buffer.concat(chunks);
}
