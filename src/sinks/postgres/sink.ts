import { FountainError, getErrorMessage } from '../../common/errors.js';
import { MINUTE, SECOND } from '../../common/time.js';
import type { FeedRow } from '../../feed/model.js';
import { PostgresConnector } from '../../store/postgres/connector.js';
import { classifyPostgresError } from '../../store/postgres/errors.js';
import type { ExistingRows, RowSink, SendOutcome, Sink } from '../sink.js';
import { collectHrefs } from '../tsv/reader.js';
import type { TableChange } from './changes.js';
import { mergeRows } from './merge.js';
import { createIndexIfNew, createPostgresError, type FeedTable, openTable, scanRows } from './table.js';
import { TOMBSTONE_PRIVILEGE_WARNING } from './tombstones.js';

const TIMEOUT_MS = { min: 30 * SECOND, max: 10 * MINUTE };
/** A delay of nine times the scan duration limits scans to 10% of one server process. */
const DELAY_TO_SCAN_RATIO = 9;
const MAX_DELAY_MS = MINUTE;

class PostgresRowSink implements RowSink {
  id = '';
  readonly batchSize = 20_000;
  readonly #server: PostgresConnector;
  readonly #minTimeoutMs: number;
  /** Cleared after the first call, because there is only one warning. */
  #onNotice: ((text: string) => void) | undefined;
  #table: FeedTable | undefined;
  /** Aborts the current connection, also while it is being established. */
  #connectionController = new AbortController();
  #lastDurationMs = 0;
  /** The table that `getExistingRows` reported, and its row count if there is no other writer. */
  #tableState: { oid: number; count: number } | undefined;

  constructor(url: string, timeoutMs: number, onNotice?: (text: string) => void) {
    this.#onNotice = onNotice;
    this.#server = new PostgresConnector(url);
    this.#minTimeoutMs = timeoutMs;
  }

  async open(): Promise<void> {
    this.id = await this.#runOrThrow(async (table) => table.id);
  }

  async getExistingRows(checkpoint: string | undefined): Promise<ExistingRows> {
    this.#tableState = await this.#runOrThrow(async ({ client, oid }) => {
      return { oid, count: Number((await client.query('SELECT count(*) FROM rss_feeds')).rows[0].count) };
    });
    const currentCheckpoint = this.#getCheckpoint() as string;
    const isComplete = checkpoint !== currentCheckpoint;
    const failed = new Set<string>();
    const hrefs = isComplete ? this.#readAllHrefs(failed) : [];
    return { isComplete, hrefs, hasFailed: (href) => failed.has(href), getCheckpoint: () => currentCheckpoint };
  }

  async send(changes: readonly TableChange[], signal?: AbortSignal): Promise<SendOutcome> {
    if (signal?.aborted) return { kind: 'unavailable', reason: 'stopped' };
    const numbers = changes.flatMap((change, number) => ('removedAt' in change ? [] : number));
    const batch = { rows: numbers.map((number) => changes[number] as FeedRow), numbers };
    try {
      const result = await this.#withTable((table) => mergeRows(table, [batch], changes), signal);
      const { added, rejected, scanMs } = result;
      if (!result.areTombstonesWritten) {
        this.#onNotice?.(TOMBSTONE_PRIVILEGE_WARNING);
        this.#onNotice = undefined;
      }
      // Deleted rows are not subtracted, so that the next run detects the mismatch and rescans the table.
      if (this.#tableState) this.#tableState.count += added;
      const delayMs = Math.min(Math.round(scanMs * DELAY_TO_SCAN_RATIO), MAX_DELAY_MS);
      return { kind: 'accepted', rejected, checkpoint: this.#getCheckpoint(), delayMs };
    } catch (error) {
      // Invalid rows are rejected individually, so a row error here comes from a removal or from too many rejections.
      const errorKind = classifyPostgresError(error);
      if (errorKind === 'setup' || errorKind === 'row' || error instanceof FountainError)
        throw createPostgresError(this.#server, error);
      return { kind: 'unavailable', reason: getErrorMessage(error) };
    }
  }

  async close(): Promise<void> {
    using _timer = setTimeout(() => this.#connectionController.abort(), SECOND);
    await this.#table?.client.end();
  }

  #getCheckpoint(): string | undefined {
    return this.#tableState && `${this.#tableState.oid}:${this.#tableState.count}`;
  }

  async *#readAllHrefs(failed: Set<string>): AsyncIterable<string[]> {
    const query = (text: string) => this.#runOrThrow(({ client }) => client.query(text));
    await query('BEGIN');
    try {
      for await (const rows of scanRows<FeedRow>('rss_feeds', 'exception_class, fetched::text', query))
        yield collectHrefs(failed, rows);
    } finally {
      if (this.#table) await query('COMMIT');
    }
  }

  /** For operations that cannot wait for an unavailable server. */
  #runOrThrow<Result>(operation: (table: FeedTable) => Promise<Result>): Promise<Result> {
    return this.#withTable(operation).catch((error) => {
      throw createPostgresError(this.#server, error);
    });
  }

  /** Connects if necessary, and discards the connection after any error, on abort or on timeout. */
  async #withTable<Result>(operation: (table: FeedTable) => Promise<Result>, signal?: AbortSignal): Promise<Result> {
    // The timeout grows with the previous attempt's duration, so that a slow server eventually succeeds.
    const timeoutMs = Math.max(Math.min(this.#lastDurationMs * 2, TIMEOUT_MS.max), this.#minTimeoutMs);
    const timer = setTimeout(
      () => this.#connectionController.abort(`timed out after ${Math.round(timeoutMs / SECOND)} s`),
      timeoutMs,
    );
    const onAbort = () => this.#connectionController.abort('stopped');
    const startedAt = performance.now();
    signal?.addEventListener('abort', onAbort);
    try {
      return await operation(this.#table ?? (await this.#connect()));
    } catch (error) {
      this.#table = undefined;
      this.#connectionController.abort();
      throw error;
    } finally {
      clearTimeout(timer);
      signal?.removeEventListener('abort', onAbort);
      this.#lastDurationMs = performance.now() - startedAt;
    }
  }

  async #connect(): Promise<FeedTable> {
    this.#connectionController = new AbortController();
    const client = await this.#server.connect(this.#connectionController.signal);
    // A connection that closed while idle must not fail the next batch.
    client.on('end', () => {
      if (this.#table?.client === client) this.#table = undefined;
    });
    const table = await openTable(this.#server, client);
    await createIndexIfNew(table);
    this.#table = table;
    return table;
  }
}

/** Opens a sink that merges rows into `rss_feeds`. A server that does not respond within `timeoutMs` is unavailable. */
export async function openPostgresRowSink(
  url: string,
  { timeoutMs = TIMEOUT_MS.min, onNotice }: { timeoutMs?: number; onNotice?: (text: string) => void } = {},
): Promise<RowSink & Sink<TableChange>> {
  const sink = new PostgresRowSink(url, timeoutMs, onNotice);
  await sink.open();
  return sink;
}
