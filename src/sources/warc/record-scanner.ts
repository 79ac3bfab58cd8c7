import { releaseAllocation } from '../../http/response-body.js';
import type { RawLink } from '../link.js';
import { decompressBatch } from './gzip-members.js';
import { type ArchivedPage, parseArchivedPage } from './pages.js';
import { type WarcRecord, WarcRecordReader } from './record-reader.js';

/** Returns the link that represents `page`, if it advertises a feed. The result must not reference the page's body. */
export type PageScanner = (page: ArchivedPage) => RawLink | undefined;

export type ArchiveCounts = { records: number; pages: number; corrupt: number };

/** A segment that cannot be scanned on its own is returned as `bytes`. */
export type SegmentScan =
  | { kind: 'scanned'; links: RawLink[]; counts: ArchiveCounts; byteCount: number }
  | { kind: 'unscanned'; bytes: Uint8Array };

/** Returns the links of `records`, and increments `counts`. */
export function scanRecords(records: Iterable<WarcRecord>, scanPage: PageScanner, counts: ArchiveCounts): RawLink[] {
  const links: RawLink[] = [];
  for (const record of records) {
    counts.records++;
    const page = parseArchivedPage(record);
    if (page) counts[page === 'corrupt' ? 'corrupt' : 'pages']++;
    const link = typeof page === 'object' && scanPage(page);
    if (link) links.push(link);
  }
  return links;
}

/** Scans a segment of a gzipped archive if it consists of complete, valid members and records, and then frees it. */
export function scanSegment(bytes: Uint8Array, scanPage: PageScanner): SegmentScan {
  const compressed = Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length);
  const byteCount = compressed.length;
  const batch = decompressBatch(compressed);
  if (batch?.engine.bytesWritten !== byteCount) return { kind: 'unscanned', bytes };
  let isCorrupt = false;
  const reader = new WarcRecordReader(() => (isCorrupt = true));
  const records = [...reader.read(batch.buffer), ...reader.end()];
  if (isCorrupt) return { kind: 'unscanned', bytes };
  const counts = { records: 0, pages: 0, corrupt: 0 };
  const links = scanRecords(records, scanPage, counts);
  for (const buffer of [compressed, batch.buffer]) releaseAllocation(buffer);
  return { kind: 'scanned', links, counts, byteCount };
}
