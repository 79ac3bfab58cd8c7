import type { RawLink } from './link.js';

/** Values to store by key, such as a position to resume from. `undefined` deletes the key. */
export type Checkpoints = Record<string, unknown>;

/** Links, and the checkpoints to store in the same transaction. */
export type LinkBatch = { links: RawLink[]; checkpoints?: Checkpoints };

export type SourceProgress = {
  /** The fraction of the input that has been read, from 0 to 1, if its size is known. */
  shareRead?: number;
  archivedPages?: number;
  damagedRecords?: number;
  /** The delay behind the live firehose. */
  lagMs?: number;
  /** Set while no Jetstream server is reachable. */
  firehoseDownSince?: number;
};

/** The services that a crawl or a Kafka producer provides to its sources. */
export type SourceContext = {
  /** Distinguishes this run's output from others in the store, for checkpoint keys. */
  name: string;
  signal: AbortSignal;
  /** When this resolves, `batch` is durable. */
  submit(batch: LinkBatch): Promise<void>;
  /** Returns the checkpoints whose keys start with `prefix`, keyed by the rest of the key. */
  loadCheckpoints<Value>(prefix: string): Promise<Map<string, Value>>;
  /** Resolves when the backlog has capacity. Backpressure for a source that could fill the disk. */
  waitForBacklogCapacity(): Promise<void>;
  onNotice(text: string): void;
  /** Reports that part of the input is unreadable. The rest is still crawled, and the run then fails. */
  onError(text: string): void;
};

/** A source of links. */
export interface Source {
  readonly progress: SourceProgress;
  /** Submits links until the input ends or `context.signal` aborts. */
  read(context: SourceContext): Promise<void>;
  /**
   * Returns the key prefix of its checkpoints. They are deleted when a crawl completes, so that the next one starts
   * from the beginning.
   */
  getCheckpointPrefix?(name: string): string;
}
