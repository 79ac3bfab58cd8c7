import type { Writable } from 'node:stream';
import { FountainError } from '../../common/errors.js';
import { DAY } from '../../common/time.js';
import { getUserTempDirectory } from '../../common/user-directory.js';
import type { FeedRow } from '../../feed/model.js';
import { getCheckpointKey } from '../../queue/outbox-relay.js';
import { pickFilter } from '../../search/filter.js';
import type { RowSink } from '../../sinks/sink.js';
import { createCallbackSink } from '../../sinks/sink.js';
import { openTsvFile } from '../../sinks/tsv/file-sink.js';
import { createStreamRowSink, getNoExistingRows } from '../../sinks/tsv/stream-sink.js';
import { deleteDeliveredEntries, markSent, resetSent, SYNCED_SETTING_PREFIX } from '../../store/crawl/sent-keys.js';
import { countOutbox } from '../../store/queue/outbox.js';
import { listProgress } from '../../store/queue/progress.js';
import { deleteSetting, readSetting, readSettings, writeSetting } from '../../store/queue/settings.js';
import { tryFileLock } from '../../store/sqlite/file-lock.js';
import type { Db, Lock, Store, StoreOptions } from '../../store/store.js';
import { getSentKey, type RowFilters } from './output-candidates.js';

export type RowOutputOptions = {
  /** A TSV file to append to. */
  file?: string;
  /** A `postgres://` URL whose `rss_feeds` table receives the rows. */
  postgres?: string;
  /** Receives the rows as TSV. Like `onRow`, it starts empty in each run. */
  stream?: Writable;
  /** Called with each row. If it throws, the crawl ends and the row is kept for the next one. */
  onRow?: (row: FeedRow) => void | Promise<void>;
};

export const FILTERS_KEY_PREFIX = 'filters ';
const SENT_KEYS_TTL_MS = 30 * DAY;

function createOnRowSink(onRow: NonNullable<RowOutputOptions['onRow']>): RowSink {
  const sink = createCallbackSink<FeedRow>('callback', async (rows) => {
    for (const row of rows) await onRow(row);
  });
  return { ...sink, batchSize: 100, getExistingRows: getNoExistingRows };
}

/** Opens the sinks without changing their contents. The queue is named after the first. */
export async function openRowSinks(options: RowOutputOptions & Pick<StoreOptions, 'onNotice'>): Promise<RowSink[]> {
  const { file, postgres, stream, onRow, onNotice } = options;
  const sinks: RowSink[] = [];
  try {
    if (file) sinks.push(await openTsvFile(file));
    if (postgres)
      sinks.push(await (await import('../../sinks/postgres/sink.js')).openPostgresRowSink(postgres, { onNotice }));
  } catch (error) {
    await Promise.all(sinks.map((sink) => sink.close()));
    throw error;
  }
  if (stream) sinks.push(createStreamRowSink(stream));
  if (onRow) sinks.push(createOnRowSink(onRow));
  return sinks;
}

async function tryLockOutput(store: Store, id: string, locks: Lock[]): Promise<boolean> {
  const lock = await store.tryLock(`crawl ${id}`);
  if (lock) locks.push(lock);
  // A file must also be locked against crawls that use another store.
  const lockDirectory = lock && id.startsWith('tsv:') ? getUserTempDirectory() : undefined;
  if (!lockDirectory) return lock !== undefined;
  const fileLock = tryFileLock(lockDirectory, id);
  if (fileLock) locks.push(fileLock);
  return fileLock !== undefined;
}

/** A stream starts empty in each run. */
export const isStreamSink = ({ id }: RowSink): boolean => /^(?:stdout|callback)\b/.test(id);

/** Locks `sink` for this crawl. The streams of two crawls are different outputs, so each gets an unused ID. */
export async function lockSink(store: Store, sink: RowSink, locks: Lock[]): Promise<void> {
  let { id } = sink;
  for (let suffix = 2; !(await tryLockOutput(store, id, locks)); suffix += 1) {
    if (!isStreamSink(sink))
      throw new FountainError(`another crawl is writing to ${id}; stop it, or choose another output`);
    id = `${sink.id} ${suffix}`;
  }
  Object.assign(sink, { id });
}

/** Reconciles the sent keys in the store with the rows in `sink`, after a crash or an external change. */
export async function syncSentKeys(store: Store, sink: RowSink, filters?: RowFilters): Promise<void> {
  const key = getCheckpointKey(sink.id);
  await store.transaction(async (tx) => {
    await writeSetting(tx, SYNCED_SETTING_PREFIX + sink.id, Date.now());
    if (!filters || isStreamSink(sink)) return;
    // Stored so that a refresh adds no row that these filters excluded from the table.
    const { platforms, onePerSite } = filters;
    await writeSetting(tx, FILTERS_KEY_PREFIX + sink.id, { ...pickFilter(filters), platforms, onePerSite });
  });
  const existingRows = await sink.getExistingRows(await store.execute((db) => readSetting<string>(db, key)));
  // In Postgres, other workers may be filling the outbox concurrently.
  const hasPendingRows =
    store.engine.name === 'postgres' || (await store.execute((db) => countOutbox(db, sink.id))) > 0;
  if (existingRows.isComplete) {
    await store.transaction(async (tx) => {
      await deleteSetting(tx, key);
      await resetSent(tx, sink.id);
    });
  }
  for await (const hrefs of existingRows.hrefs) {
    const keys = hrefs.map((href) => getSentKey(href, !existingRows.hasFailed?.(href)));
    await store.transaction(async (tx) => {
      await markSent(tx, sink.id, keys);
      if (hasPendingRows) await deleteDeliveredEntries(tx, sink.id, keys);
    });
  }
  await store.transaction((tx) => writeSetting(tx, key, existingRows.getCheckpoint()));
}

/** Deletes the sent keys of unused outputs. A later crawl to one rebuilds them from the output. */
export async function pruneSentKeys(tx: Db, now: number): Promise<void> {
  const activeOutputs = new Set((await listProgress(tx)).flatMap(({ outputs }) => outputs));
  for (const [output, syncedAt] of await readSettings<number>(tx, SYNCED_SETTING_PREFIX)) {
    if (activeOutputs.has(output) || now - syncedAt < SENT_KEYS_TTL_MS) continue;
    await resetSent(tx, output);
    for (const key of [getCheckpointKey(output), SYNCED_SETTING_PREFIX + output]) await deleteSetting(tx, key);
  }
}
