import { hostname } from 'node:os';
import type { RowFilters } from '../catalog/output/output-candidates.js';
import { lockSink, openRowSinks, syncSentKeys } from '../catalog/output/row-sinks.js';
import { openRefreshSink } from '../catalog/refresh/table-outbox.js';
import { FountainError } from '../common/errors.js';
import { SECOND, sleep } from '../common/time.js';
import type { FeedRow } from '../feed/model.js';
import type { ItemOutput, ItemOutputOptions } from '../follow/items/outputs.js';
import { OutboxRelay, type OutboxRelayOptions } from '../queue/outbox-relay.js';
import type { Runner } from '../queue/runner.js';
import { isFeedInsert, type TableChange } from '../sinks/postgres/changes.js';
import type { RowSink } from '../sinks/sink.js';
import type { Lock, Store } from '../store/store.js';

export type WorkerOutputOptions = ItemOutputOptions & {
  /** A TSV file to append the crawl's rows to. All workers must then be on this machine. */
  file?: string;
  /** A `postgres://` URL whose `rss_feeds` table receives the crawl's rows. */
  postgres?: string;
  /** A `postgres://` URL whose `rss_feeds` table receives the refreshed rows. */
  refreshPostgres?: string;
};

export type WorkerOutputs = {
  rows: { id: string; delivery: OutboxRelay<FeedRow> }[];
  refreshed?: { id: string; delivery: OutboxRelay<TableChange> };
  /** If empty, the worker does not poll. */
  items: ItemOutput[];
};

const LOCK_RETRY_MS = 3 * SECOND;

/**
 * A Postgres restart releases the store's lock, possibly in the middle of a batch. A file cannot deduplicate a repeated
 * batch, so one process holds a local lock on it until it exits.
 */
class FileOutboxRelay extends OutboxRelay<FeedRow> {
  readonly #store: Store;
  readonly #sink: RowSink;
  readonly #abortController = new AbortController();

  constructor(options: OutboxRelayOptions<FeedRow> & { sink: RowSink }) {
    super(options);
    this.#store = options.store;
    this.#sink = options.sink;
  }

  override drain(drainTimeoutMs?: number): void {
    this.#abortController.abort();
    super.drain(drainTimeoutMs);
  }

  override async run(): Promise<void> {
    for (const { signal } = this.#abortController; !signal.aborted; await sleep(LOCK_RETRY_MS, signal)) {
      const locks: Lock[] = [];
      try {
        const isClaimed = await lockSink(this.#store, this.#sink, locks).then(
          () => true,
          (error) => (error instanceof FountainError && !error.cause ? false : Promise.reject(error)),
        );
        if (isClaimed) return await super.run();
      } finally {
        for (const lock of locks) await lock.release();
      }
    }
  }
}

const isFileOutput = ({ id }: { id: string }) => id.startsWith('tsv:');

/** Opens a worker's outputs, and adds their deliveries to the run. */
export async function openWorkerOutputs(
  runner: Runner,
  options: WorkerOutputOptions & RowFilters,
): Promise<WorkerOutputs> {
  const { store } = runner;
  const { file, postgres, refreshPostgres, onNotice } = options;
  const sinks = await openRowSinks({ file, postgres, onNotice });
  for (const sink of sinks) runner.onClose(() => sink.close());
  const rows = sinks.map((sink) => {
    const deliveryOptions: OutboxRelayOptions<FeedRow> & { sink: RowSink } = {
      store,
      sink,
      onNotice,
      onLeadership: () => syncSentKeys(store, sink, options),
      isCounted: isFeedInsert,
    };
    return {
      id: sink.id,
      delivery: isFileOutput(sink) ? new FileOutboxRelay(deliveryOptions) : new OutboxRelay(deliveryOptions),
    };
  });
  const outputs: WorkerOutputs = { rows, items: [] };
  if (refreshPostgres) {
    const sink = await openRefreshSink(refreshPostgres, onNotice);
    outputs.refreshed = { id: sink.id, delivery: runner.addSink(sink) };
  }
  const { stream, onItems, archive, keep, fullText, kafka, hbase } = options;
  if (stream || onItems || archive || keep || fullText || kafka || hbase)
    outputs.items = await (await import('../follow/items/outputs.js')).addItemOutputs(runner, options);
  for (const { delivery } of rows) runner.addRelay(delivery);
  return outputs;
}

/** Returns a string that is equal for two workers only if they write to the same outputs. */
export function formatOutputIds(outputs: readonly { id: string }[]): string {
  return outputs.map((output) => (isFileOutput(output) ? `${output.id} on ${hostname()}` : output.id)).join(' and ');
}
