import type { FeedRow } from '../feed/model.js';

export type Rejection = { index: number; reason: string };

export type SendOutcome =
  /** The destination has stored the batch, except the permanently `rejected` records. */
  | { kind: 'accepted'; rejected?: Rejection[]; checkpoint?: string; delayMs?: number }
  /** The batch stays in the outbox and is retried later. */
  | { kind: 'unavailable'; reason: string };

/** A destination for records. A non-retryable error, such as a full disk, is thrown as a `FountainError`. */
export interface Sink<Record> {
  /** Identifies the destination across runs and in messages, so it contains no secret. */
  readonly id: string;
  /** The maximum record count for one `send`. */
  readonly batchSize: number;
  send(records: readonly Record[], signal?: AbortSignal): Promise<SendOutcome>;
  close(): Promise<void>;
}

/** The feeds that a destination has received since the stored `checkpoint`. */
export type ExistingRows = {
  /** True if the checkpoint no longer matches the destination, in which case `hrefs` lists all of its rows. */
  isComplete: boolean;
  hrefs: AsyncIterable<string[]> | Iterable<string[]>;
  /** Returns whether a row of the last yielded batch is a failure or was never fetched. */
  hasFailed?(href: string): boolean;
  /** Returns the checkpoint that covers `hrefs`; call it after reading them. */
  getCheckpoint(): string;
};

/** A destination that receives each feed once. */
export interface RowSink extends Sink<FeedRow> {
  getExistingRows(checkpoint: string | undefined): Promise<ExistingRows>;
}

/** Creates a sink with nothing to open or close. A batch is accepted when `onBatch` resolves. */
export function createCallbackSink<Record>(id: string, onBatch: (records: readonly Record[]) => unknown): Sink<Record> {
  return {
    id,
    batchSize: 500,
    async send(records) {
      await onBatch(records);
      return { kind: 'accepted' };
    },
    async close() {},
  };
}
