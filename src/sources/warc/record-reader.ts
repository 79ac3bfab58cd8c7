import { MAX_FEED_BYTES } from '../../http/response-body.js';

/** Names are lowercase; repeated fields are joined with commas. */
export type HeaderFields = Record<string, string | undefined>;
/** `head` is the text of its header lines. */
export type WarcRecord = { head: string; block: Buffer };

const MAX_HEADER_BYTES = 256 * 1024;
/** Matches the size limit for a page or feed that is fetched live. */
const MAX_BLOCK_BYTES = MAX_FEED_BYTES + MAX_HEADER_BYTES;
const RECORD_START = Buffer.from('WARC/1.');
const [CR, LF] = [13, 10];

export function hasWarcSignature(head: Buffer): boolean {
  return /^\s*WARC\/1\.\d/.test(head.toString('latin1', 0, 20));
}

/**
 * Reads the lines before the first empty line, as in a WARC record or HTTP response. Returns undefined if there is
 * none.
 */
export function readHeaderBlock(bytes: Buffer, start = 0): { text: string; end: number } | undefined {
  for (let size = 1024; ; size *= 8) {
    const prefix = bytes.toString('latin1', start, start + Math.min(size, MAX_HEADER_BYTES));
    const blankLine = /\n\r?\n/.exec(prefix);
    if (!blankLine && (size >= MAX_HEADER_BYTES || start + size >= bytes.length)) return undefined;
    if (!blankLine) continue;
    const raw = prefix.slice(0, blankLine.index);
    const text = /[\x80-\xff]/.test(raw) ? bytes.toString('utf8', start, start + raw.length) : raw;
    return { text, end: start + raw.length + blankLine[0].length };
  }
}

export function parseHeaderFields(head: string): HeaderFields {
  const fields: HeaderFields = Object.create(null);
  for (const line of head.split('\n')) {
    const colon = line.indexOf(':');
    const [name, value] = [line.slice(0, colon).toLowerCase(), line.slice(colon + 1).trim()];
    if (colon > 0) fields[name] = name in fields && fields[name] !== value ? `${fields[name]}, ${value}` : value;
  }
  return fields;
}

function skipLineBreaks(bytes: Buffer, from: number): number {
  let offset = from;
  while (bytes[offset] === CR || bytes[offset] === LF) offset++;
  return offset;
}

/** A record ends with two line breaks or, from non-conforming writers, directly at the next record. */
function isRecordEnd(bytes: Buffer, offset: number): boolean {
  const next = skipLineBreaks(bytes, offset);
  return next - offset >= 4 || RECORD_START.indexOf(bytes.subarray(next, next + RECORD_START.length)) === 0;
}

/** Splits a byte stream into WARC records. After a corrupt record, it resynchronizes at the next version line. */
export class WarcRecordReader {
  readonly #onCorrupt: () => void;
  #pending: Buffer[] = [];
  /** Bytes that were received but not yet consumed. */
  pendingBytes = 0;
  #requiredBytes = 0;
  /**
   * Set while resynchronizing: the remaining length of the skipped block. A record that starts inside it indicates
   * corruption.
   */
  #allowedGapBytes: number | undefined;

  constructor(onCorrupt: () => void) {
    this.#onCorrupt = onCorrupt;
  }

  /** Yields the records that `chunk` completes. Their blocks share its memory. */
  *read(chunk: Buffer): Iterable<WarcRecord> {
    this.#pending.push(chunk);
    this.pendingBytes += chunk.length;
    if (this.pendingBytes >= this.#requiredBytes) yield* this.#parseRecords(false);
  }

  /** Yields the remaining records at the end of the input. */
  *end(): Iterable<WarcRecord> {
    yield* this.#parseRecords(true);
  }

  /** Like `end`, at a gap in the input. Records truncated by the gap count as one corruption. */
  *skipCorruptData(): Iterable<WarcRecord> {
    this.#onCorrupt();
    yield* this.#parseRecords(true, () => {});
    this.#allowedGapBytes = 0;
  }

  *#parseRecords(isEnd: boolean, onCorrupt = this.#onCorrupt): Iterable<WarcRecord> {
    const bytes = this.#pending.length === 1 ? (this.#pending[0] as Buffer) : Buffer.concat(this.#pending);
    let offset = 0;
    this.#requiredBytes = 0;
    while (offset < bytes.length) {
      if (this.#allowedGapBytes !== undefined) {
        const recordStart = bytes.indexOf(RECORD_START, offset);
        const next =
          recordStart >= 0 ? recordStart : Math.max(bytes.length - (isEnd ? 0 : RECORD_START.length), offset);
        this.#allowedGapBytes -= next - offset;
        offset = next;
        if (recordStart < 0 && !isEnd) break;
        if (this.#allowedGapBytes > 0) onCorrupt();
        this.#allowedGapBytes = undefined;
      }
      offset = skipLineBreaks(bytes, offset);
      if (offset === bytes.length) break;
      const mayBeRecord = RECORD_START.indexOf(bytes.subarray(offset, offset + RECORD_START.length)) === 0;
      const head = mayBeRecord ? readHeaderBlock(bytes, offset) : undefined;
      if (mayBeRecord && !head && !isEnd && bytes.length - offset < MAX_HEADER_BYTES) break;
      const length = Number(/\ncontent-length:[ \t]*(\d+)[ \t\r]*(?:\n|$)/i.exec(head?.text ?? '')?.[1]);
      const end = (head?.end ?? 0) + length;
      if (head && length > MAX_BLOCK_BYTES) {
        [offset, this.#allowedGapBytes] = [head.end, length];
      } else if (end + 4 > bytes.length && !isEnd) {
        this.#requiredBytes = end + 4 - offset;
        break;
      } else if (head && end <= bytes.length && isRecordEnd(bytes, end)) {
        yield { head: head.text, block: bytes.subarray(head.end, end) };
        offset = end;
      } else {
        onCorrupt();
        // Only the last version line in a corrupt header is tried, since each attempt reads to the header's end.
        const headEnd = mayBeRecord ? (head?.end ?? offset + MAX_HEADER_BYTES) : offset;
        offset += Math.max(bytes.subarray(offset, headEnd).lastIndexOf(RECORD_START), 1);
        this.#allowedGapBytes = 0;
      }
    }
    this.#pending = offset < bytes.length ? [bytes.subarray(offset)] : [];
    this.pendingBytes = bytes.length - offset;
  }
}
