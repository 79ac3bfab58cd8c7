import type { FeedRecord } from '../../store/catalog/records.js';

export type Chunk = string | Uint8Array;
export type FeedRecordWithId = FeedRecord & { id: number };

/** Encodes batches of rows as one file: the concatenation of `start` and the chunks that `add` and `end` return. */
export type Encoder<Row = FeedRecordWithId> = {
  start?: Chunk;
  add(rows: readonly Row[]): Chunk;
  /** `read` loads feeds by id again, so that an encoder need not hold deferred feeds in memory. */
  end?(read: (ids: number[]) => Promise<Row[]>): Iterable<Chunk> | AsyncIterable<Chunk>;
};

// Separate from the encoders, so that `--help` loads none of them.
export const EXPORT_FORMATS = ['tsv', 'csv', 'jsonl', 'parquet', 'opml', 'urls'] as const;

export type ExportFormat = (typeof EXPORT_FORMATS)[number];
