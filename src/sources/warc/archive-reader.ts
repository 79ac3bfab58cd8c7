import { FountainError } from '../../common/errors.js';
import { type ByteStream, isGzip, type OpenedInput, peekBytes } from '../../common/input.js';
import { releaseAllocation } from '../../http/response-body.js';
import type { RawLink } from '../link.js';
import { type DecompressedChunk, decompressMembers } from './gzip-members.js';
import { WarcRecordReader } from './record-reader.js';
import { type ArchiveCounts, type PageScanner, type SegmentScan, scanRecords } from './record-scanner.js';
import type { ScanPool } from './scan-pool.js';

/** All bytes before `offset` have been processed, and reading can resume there. */
export type ArchiveBatch = { links: RawLink[]; offset?: number };

type SequentialReader = (bytes: ByteStream, start: number) => AsyncIterable<ArchiveBatch>;

/** A smaller archive has too few segments to share among threads. */
const MIN_POOLED_BYTES = 2 ** 20;

async function* readUncompressedChunks(bytes: ByteStream, start: number): AsyncIterable<DecompressedChunk> {
  let offset = start;
  for await (const chunk of bytes) {
    offset += chunk.length;
    yield { kind: 'bytes', bytes: chunk, offset };
  }
}

function createSequentialReader(isCompressed: boolean, scanPage: PageScanner, counts: ArchiveCounts): SequentialReader {
  return async function* (bytes, start) {
    const reader = new WarcRecordReader(() => counts.corrupt++);
    for await (const chunk of (isCompressed ? decompressMembers : readUncompressedChunks)(bytes, start)) {
      if (chunk.kind === 'corrupt') {
        yield { links: scanRecords(reader.skipCorruptData(), scanPage, counts) };
        continue;
      }
      const links = scanRecords(reader.read(chunk.bytes), scanPage, counts);
      const { pendingBytes } = reader;
      if (isCompressed && pendingBytes === 0) releaseAllocation(chunk.bytes);
      const isResumable = chunk.offset !== undefined && (pendingBytes === 0 || !isCompressed);
      yield { links, offset: isResumable ? (chunk.offset as number) - pendingBytes : undefined };
    }
    yield { links: scanRecords(reader.end(), scanPage, counts) };
  };
}

/** Yields the links of `scans`. Each run of unscanned segments goes to `readSequentially` as one stream. */
async function* readSegmentScans(
  scans: AsyncIterable<SegmentScan>,
  start: number,
  readSequentially: SequentialReader,
  counts: ArchiveCounts,
): AsyncIterable<ArchiveBatch> {
  const iterator = scans[Symbol.asyncIterator]();
  const readNextScan = async (): Promise<SegmentScan | undefined> => (await iterator.next()).value;
  let offset = start;
  let scan: SegmentScan | undefined;
  async function* readUnscannedBytes(): ByteStream {
    for (; scan?.kind === 'unscanned'; scan = await readNextScan()) {
      offset += scan.bytes.length;
      yield Buffer.from(scan.bytes);
    }
  }
  try {
    for (scan = await readNextScan(); scan;) {
      if (scan.kind === 'unscanned') {
        yield* readSequentially(readUnscannedBytes(), offset);
        continue;
      }
      for (const name of ['records', 'pages', 'corrupt'] as const) counts[name] += scan.counts[name];
      offset += scan.byteCount;
      yield { links: scan.links, offset };
      scan = await readNextScan();
    }
  } finally {
    await iterator.return?.();
  }
}

/**
 * Yields the links of one WARC or WAT file, gzipped or not, and increments `counts`. With or without `pool`, the file is
 * one stream and its links are in file order, so one offset is a complete checkpoint.
 */
export async function* readArchive(
  { bytes, start, size = Infinity }: OpenedInput,
  scanPage: PageScanner,
  counts: ArchiveCounts,
  pool?: ScanPool,
): AsyncIterable<ArchiveBatch> {
  const { head, stream } = await peekBytes(bytes, ({ length }) => length >= 2);
  // The first gzip header may itself be corrupt.
  const isCompressed = isGzip(head) || (!head.includes('WARC/') && head.includes('\x1f\x8b\x08', 'latin1'));
  const initialRecordCount = counts.records;
  const readSequentially = createSequentialReader(isCompressed, scanPage, counts);
  yield* pool && isCompressed && size >= MIN_POOLED_BYTES
    ? readSegmentScans(pool.scanSegments(stream), start, readSequentially, counts)
    : readSequentially(stream, start);
  if (counts.records === initialRecordCount && start === 0) throw new FountainError('no readable WARC record found');
}
