import {
  brotliDecompressSync,
  constants,
  gunzipSync,
  inflateRawSync,
  inflateSync,
  type ZlibOptions,
  zstdDecompressSync,
} from 'node:zlib';
import { getGzipHeaderLength } from '../common/gzip.js';
import { isGzip } from '../common/input.js';
import { looksLikeFeed } from '../feed/parse/parse-feed.js';
import { createPermanentFailure, type Failure } from './failure.js';

const MIB = 2 ** 20;
export const MAX_PAGE_BYTES = 5 * MIB;
export const MAX_FEED_BYTES = 32 * MIB;
const MAX_ROBOTS_BYTES = 512 * 1024;
/** zstd yields no output before the end of its first block, which has at most 128 KiB. */
const SNIFF_BYTES = { default: 4096, zstd: 132 * 1024 };
const MAX_ENCODINGS = 3;
const GZIP_TRAILER_BYTES = 8;

/** The type of resource that a request expects. A `link` is treated as a page unless its body is a feed. */
export type ResourceType = 'page' | 'feed' | 'link' | 'robots' | 'certificate';

const MAX_BYTES_BY_RESOURCE_TYPE = {
  page: MAX_PAGE_BYTES,
  link: MAX_PAGE_BYTES,
  feed: MAX_FEED_BYTES,
  robots: MAX_ROBOTS_BYTES,
  certificate: 65_536,
};

type Decompress = (
  bytes: Buffer,
  options: Pick<ZlibOptions, 'maxOutputLength' | 'chunkSize' | 'finishFlush'>,
) => Buffer;
/** What zlib returns with the option `info`. `bytesWritten` is the length of the input that it consumed. */
type InflateInfo = { buffer: Buffer; engine: { bytesWritten: number } };
// Servers send "deflate" both with and without the zlib wrapper that RFC 9110 requires.
const inflateZlibOrRaw: Decompress = (bytes, options) =>
  (((bytes[0] ?? 0) & 0x0f) === 8 ? inflateSync : inflateRawSync)(bytes, options);

/**
 * Browsers ignore whatever follows the compressed data, such as a wrong checksum or a cache's comment. So a body of one
 * gzip member is inflated without computing its checksum, which saves a sixth of the time.
 */
const gunzipLeniently: Decompress = (bytes, options) => {
  const headerLength = getGzipHeaderLength(bytes);
  if (headerLength === 0) return gunzipSync(bytes, options);
  const firstMember = inflateRawSync(bytes.subarray(headerLength), {
    ...options,
    info: true,
  }) as unknown as InflateInfo;
  const rest = bytes.subarray(headerLength + firstMember.engine.bytesWritten + GZIP_TRAILER_BYTES);
  try {
    return isGzip(rest) ? gunzipSync(bytes, options) : firstMember.buffer;
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code !== 'Z_DATA_ERROR') throw error;
    return firstMember.buffer;
  }
};

/** A frame declares its window, which the decoder allocates. This limit is 32 MiB; RFC 9659 permits 8. */
const ZSTD_PARAMETERS = { [constants.ZSTD_d_windowLogMax]: 25 };
const decompressZstd: Decompress = (bytes, options) =>
  zstdDecompressSync(bytes, { ...options, params: ZSTD_PARAMETERS, finishFlush: constants.ZSTD_e_flush });

const DECOMPRESSORS = new Map<string, Decompress>([
  ['gzip', gunzipLeniently],
  ['x-gzip', gunzipLeniently],
  ['deflate', inflateZlibOrRaw],
  ['br', brotliDecompressSync],
  ['zstd', decompressZstd],
]);

function decompressOnce(bytes: Buffer, encoding: string, maxOutputLength: number): Buffer {
  const decompressor = DECOMPRESSORS.get(encoding);
  if (!decompressor || bytes.length === 0) return bytes;
  // The gzip trailer holds the uncompressed size: one buffer of that size avoids concatenating many small ones.
  const declaredSize =
    decompressor === gunzipLeniently && bytes.length > 18 ? bytes.readUInt32LE(bytes.length - 4) + 1 : 0;
  const chunkSize =
    declaredSize > 64 && declaredSize <= bytes.length * 40 ? Math.min(declaredSize, MAX_PAGE_BYTES) : 65_536;
  // Like a browser, accept the available part of a truncated stream.
  const finishFlush = encoding === 'br' ? constants.BROTLI_OPERATION_FLUSH : constants.Z_SYNC_FLUSH;
  return decompressor(bytes, { maxOutputLength, chunkSize, finishFlush });
}

function decompress(bytes: Buffer, encodings: string, maxOutputLength: number): Buffer {
  let body = bytes;
  for (const listedEncoding of encodings.split(',', MAX_ENCODINGS).reverse()) {
    const encoding = listedEncoding.trim();
    // A server and its proxy may both list gzip, even if only one has applied it.
    if (body === bytes || !encoding.endsWith('gzip') || isGzip(body))
      body = decompressOnce(body, encoding, maxOutputLength);
  }
  return body;
}

function createTooLargeFailure(maxBytes: number, status: number): Failure {
  return createPermanentFailure('TooLarge', `larger than ${maxBytes / MIB} MiB`, status);
}

/** Buffers a response body up to the size limit of its `resourceType`. It stays compressed until `finish`. */
export class ResponseBody {
  readonly #chunks: Buffer[] = [];
  readonly #resourceType: ResourceType;
  readonly #encoding: string;
  readonly #status: number;
  #maxBytes: number;
  size = 0;

  constructor(resourceType: ResourceType, status: number, contentEncoding = '') {
    this.#resourceType = resourceType;
    this.#status = status;
    this.#encoding = contentEncoding.slice(0, 100).trim().toLowerCase();
    this.#maxBytes = MAX_BYTES_BY_RESOURCE_TYPE[resourceType];
  }

  /** Returns false once the size limit is exceeded. */
  append(chunk: Buffer): boolean {
    this.#chunks.push(chunk);
    this.size += chunk.length;
    return this.size <= this.#maxBytes || this.#raiseLimitIfFeed();
  }

  finish(): Buffer | Failure {
    // RFC 9309 lets a crawler ignore the rest of a long robots.txt, but not its start.
    const isRobots = this.#resourceType === 'robots';
    if (this.size > this.#maxBytes && !isRobots) return createTooLargeFailure(this.#maxBytes, this.#status);
    const bytes = this.#chunks.length === 1 ? (this.#chunks[0] as Buffer) : Buffer.concat(this.#chunks, this.size);
    try {
      const body = decompress(bytes, this.#encoding, isRobots ? MAX_FEED_BYTES : this.#maxBytes);
      return isRobots ? body.subarray(0, MAX_ROBOTS_BYTES) : body;
    } catch (error) {
      if ((error as NodeJS.ErrnoException).code !== 'ERR_BUFFER_TOO_LARGE') {
        return createPermanentFailure('BadResponse', `corrupt ${this.#encoding} data`, this.#status);
      }
      return this.#raiseLimitIfFeed() ? this.finish() : createTooLargeFailure(this.#maxBytes, this.#status);
    }
  }

  #raiseLimitIfFeed(): boolean {
    if (this.#resourceType !== 'link' || this.#maxBytes === MAX_FEED_BYTES) return false;
    try {
      const head = decompress(
        Buffer.concat(
          this.#chunks,
          Math.min(this.size, SNIFF_BYTES[this.#encoding.includes('zstd') ? 'zstd' : 'default']),
        ),
        this.#encoding,
        MAX_FEED_BYTES,
      );
      if (looksLikeFeed(head)) this.#maxBytes = MAX_FEED_BYTES;
    } catch {
      return false;
    }
    return this.#maxBytes === MAX_FEED_BYTES;
  }
}

/**
 * Frees the entire allocation behind `view`, which the caller must own. Left to the garbage collector, large buffers
 * accumulate and force full collections. A small view may belong to Node's shared pool, so it is skipped.
 */
export function releaseAllocation(view: Buffer): void {
  if (view.length > Buffer.poolSize) (view.buffer as ArrayBuffer).transfer(0);
}

/** Frees a body at once, unless it shares its memory. It is empty afterwards. */
export function releaseBuffer(body: Buffer): void {
  if (body.buffer.byteLength <= body.length + 1) releaseAllocation(body);
}
