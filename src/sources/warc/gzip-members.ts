import { crc32, createInflateRaw, gunzipSync, type InflateRaw, type Zlib } from 'node:zlib';
import { GZIP_MAGIC, getGzipHeaderLength } from '../../common/gzip.js';
import type { ByteStream } from '../../common/input.js';

/** Decompressed bytes, or a marker for a corrupt member. `offset` is set where the next member begins. */
export type DecompressedChunk = { kind: 'bytes'; bytes: Buffer; offset?: number } | { kind: 'corrupt' };

const MAX_HEADER_BYTES = 128 * 1024;
const TRAILER_BYTES = 8;
const MIB = 2 ** 20;
/** Members are decompressed in batches within these sizes. Larger members are streamed. */
const BATCH_LIMITS = { compressedBytes: 2 * MIB, decompressedBytes: 32 * MIB, typicalRatio: 10 };
const STREAM_SLICE_BYTES = 32 * 1024;
/** The minimum exceeds deflate's largest stored block, so a gzip file inside a record cannot form a valid segment. */
const SEGMENT_LIMITS = { minBytes: MIB / 2, maxBytes: BATCH_LIMITS.compressedBytes };

/** The input bytes that have been received but not yet consumed. */
class InputBuffer {
  readonly #chunks: AsyncIterator<Buffer>;
  /** Reused, because allocating a buffer per chunk increases garbage collection. */
  #storage = Buffer.alloc(0);
  bytes: Buffer = this.#storage;
  offset: number;

  constructor(chunks: AsyncIterator<Buffer>, offset: number) {
    this.#chunks = chunks;
    this.offset = offset;
  }

  /** Buffers at least `length` bytes. Returns false if the input ends first. */
  async fill(length: number): Promise<boolean> {
    while (this.bytes.length < length) {
      const { done, value } = await this.#chunks.next();
      if (done) return false;
      this.#append(value);
    }
    return true;
  }

  consume(length: number): void {
    this.bytes = this.bytes.subarray(length);
    this.offset += length;
  }

  #append(chunk: Buffer): void {
    const length = this.bytes.length + chunk.length;
    if (length > this.#storage.length) this.#storage = Buffer.allocUnsafeSlow(2 * length);
    if (this.bytes.buffer !== this.#storage.buffer || this.bytes.byteOffset > 0) this.bytes.copy(this.#storage);
    chunk.copy(this.#storage, this.bytes.length);
    this.bytes = this.#storage.subarray(0, length);
  }
}

/** Returns undefined unless `compressed` consists of complete, valid members. */
export function decompressBatch(compressed: Buffer): { buffer: Buffer; engine: Zlib } | undefined {
  const chunkSize = Math.max(compressed.length * BATCH_LIMITS.typicalRatio, 16 * 1024);
  try {
    return gunzipSync(compressed, { info: true, chunkSize, maxOutputLength: BATCH_LIMITS.decompressedBytes }) as never;
  } catch {
    return undefined;
  }
}

/** Resolves to whether `bytes` were valid. A failed write never invokes its callback. */
function writeToInflater(inflater: InflateRaw, bytes: Buffer): Promise<boolean> {
  return new Promise((resolve) => {
    inflater.removeAllListeners('error').on('error', () => resolve(false));
    inflater.write(bytes, (error) => resolve(!error));
  });
}

/**
 * Streams the next member and returns whether it was valid. A small member is yielded only after its CRC is verified.
 */
async function* decompressMember(input: InputBuffer): AsyncGenerator<DecompressedChunk, boolean> {
  await input.fill(MAX_HEADER_BYTES);
  let position = getGzipHeaderLength(input.bytes);
  if (position === 0) return false;
  const unverifiedChunks: Buffer[] = [];
  let [unverifiedBytes, crc] = [0, 0];
  const inflater = createInflateRaw({ chunkSize: 256 * 1024 }).on('data', (bytes: Buffer) => {
    unverifiedChunks.push(bytes);
    unverifiedBytes += bytes.length;
    crc = crc32(bytes, crc);
  });
  try {
    for (let isEnded = false; !isEnded;) {
      if (!(await input.fill(position + 1))) {
        // The file is truncated. If it is a single gzip member, the output so far contains complete records.
        if (!input.bytes.includes(GZIP_MAGIC, 1)) yield { kind: 'bytes', bytes: Buffer.concat(unverifiedChunks) };
        return false;
      }
      if (unverifiedBytes > BATCH_LIMITS.compressedBytes) {
        unverifiedBytes = 0;
        yield { kind: 'bytes', bytes: Buffer.concat(unverifiedChunks.splice(0)) };
        input.consume(position);
        position = 0;
      }
      const slice = input.bytes.subarray(position, position + STREAM_SLICE_BYTES);
      const previousBytesWritten = inflater.bytesWritten;
      if (!(await writeToInflater(inflater, slice))) return false;
      position += inflater.bytesWritten - previousBytesWritten;
      isEnded = inflater.bytesWritten - previousBytesWritten < slice.length;
    }
  } finally {
    inflater.destroy();
  }
  if (!(await input.fill(position + TRAILER_BYTES)) || input.bytes.readUInt32LE(position) !== crc) return false;
  input.consume(position + TRAILER_BYTES);
  yield { kind: 'bytes', bytes: Buffer.concat(unverifiedChunks), offset: input.offset };
  return true;
}

async function skipToNextMember(input: InputBuffer): Promise<void> {
  for (let from = 1; ; from = 0) {
    const next = input.bytes.indexOf(GZIP_MAGIC, from);
    if (next >= 0) return input.consume(next);
    input.consume(Math.max(input.bytes.length - GZIP_MAGIC.length + 1, 0));
    if (!(await input.fill(input.bytes.length + 1))) return input.consume(input.bytes.length);
  }
}

/**
 * Decompresses multi-member gzip, such as a WARC with one member per record. Unlike zlib's stream, this continues after
 * a corrupt member and reports the offsets at which reading can resume. `start` is the offset of the first byte.
 */
export async function* decompressMembers(compressed: ByteStream, start: number): AsyncIterable<DecompressedChunk> {
  const chunks = compressed[Symbol.asyncIterator]();
  const input = new InputBuffer(chunks, start);
  let unbatchedEndOffset = 0;
  try {
    while (await input.fill(1)) {
      if (input.offset >= unbatchedEndOffset) {
        // The magic number can also occur inside compressed data, in which case decompression fails.
        const end = input.bytes.lastIndexOf(GZIP_MAGIC, BATCH_LIMITS.compressedBytes);
        const isShort = end <= 0 && input.bytes.length < BATCH_LIMITS.compressedBytes;
        if (isShort && (await input.fill(input.bytes.length + 1))) continue;
        const batch = end > 0 ? decompressBatch(input.bytes.subarray(0, end)) : undefined;
        if (batch?.engine.bytesWritten) {
          input.consume(batch.engine.bytesWritten);
          yield { kind: 'bytes', bytes: batch.buffer, offset: input.offset };
          continue;
        }
        unbatchedEndOffset = input.offset + end;
      }
      if (yield* decompressMember(input)) continue;
      yield { kind: 'corrupt' };
      await skipToNextMember(input);
    }
  } finally {
    await chunks.return?.();
  }
}

/**
 * Splits multi-member gzip at its magic numbers, without decompressing it. Each segment owns its memory, and consists of
 * complete members unless one is very large or corrupt, or contains the magic number.
 */
export async function* splitIntoSegments(compressed: ByteStream): AsyncIterable<Uint8Array> {
  const chunks = compressed[Symbol.asyncIterator]();
  const input = new InputBuffer(chunks, 0);
  try {
    while (await input.fill(1)) {
      let end = input.bytes.indexOf(GZIP_MAGIC, SEGMENT_LIMITS.minBytes);
      while (end < 0 && input.bytes.length < SEGMENT_LIMITS.maxBytes && (await input.fill(input.bytes.length + 1)))
        end = input.bytes.indexOf(GZIP_MAGIC, SEGMENT_LIMITS.minBytes);
      const segment = new Uint8Array(end < 0 ? input.bytes : input.bytes.subarray(0, end));
      input.consume(segment.length);
      yield segment;
    }
  } finally {
    await chunks.return?.();
  }
}
