// Every commit rewrites most pages of SQLite's URL and date indexes, so a bulk load must commit rarely. Its rows are
// staged in a temporary database, which needs neither memory nor the store's write lock.
import { mkdir, readdir, rm } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { DatabaseSync, type SQLInputValue } from 'node:sqlite';
import { FountainError, getErrorMessage } from '../../../common/errors.js';
import { isSqliteError } from '../../sqlite/errors.js';
import type { Store } from '../../store.js';
import { type CatalogEntry, toFeedColumns } from '../feeds.js';
import { buildOnConflictClause, COLUMN_NAMES, type LoadCounts } from './upsert.js';

const BULK_LOAD_PRAGMAS = 'pragma main.cache_size = -65536; pragma wal_autocheckpoint = 60000';

const createStagingError = (cause: unknown) =>
  new FountainError(`cannot write a temporary file: ${getErrorMessage(cause)}`, { cause });

/**
 * Calls `callback` with a temporary directory on the store's disk. Each running import holds the lock of its directory,
 * so an unlocked directory was left by a killed import.
 */
export async function withStagingDirectory(
  store: Store,
  callback: (directory: string) => Promise<void>,
): Promise<void> {
  const parent = dirname(store.engine.label);
  const remove = (name: string) => rm(join(parent, name), { recursive: true, force: true });
  for (const name of (await readdir(parent)).filter((name) => /^import-\d+$/.test(name))) {
    const lock = store.lock(name);
    if (await lock.tryAcquire()) await remove(name).finally(lock.release);
  }
  for (let directoryIndex = 1; ; directoryIndex++) {
    const name = `import-${directoryIndex}`;
    const lock = store.lock(name);
    if (!(await lock.tryAcquire())) continue;
    try {
      await remove(name);
      await mkdir(join(parent, name)).catch((error) => Promise.reject(createStagingError(error)));
      return await callback(join(parent, name));
    } finally {
      await remove(name).finally(lock.release);
    }
  }
}

const isSafeSqlLiteral = (value: unknown) => typeof value !== 'string' || /^\w*$/.test(value);

/** Binding parameters is most of the cost, so a value that all `rows` share is inlined in the statement. */
function insertRows(stagingDb: DatabaseSync, rows: readonly unknown[][]): void {
  const [first] = rows;
  if (!first) return;
  const boundColumnIndexes: number[] = [];
  const values = first.map((value, columnIndex) => {
    if (isSafeSqlLiteral(value) && rows.every((row) => row[columnIndex] === value))
      return typeof value === 'string' ? `'${value}'` : String(value);
    boundColumnIndexes.push(columnIndex);
    return '?';
  });
  const insert = stagingDb.prepare(`insert into incoming values (${values})`);
  for (const row of rows) insert.run(...boundColumnIndexes.map((columnIndex) => row[columnIndex] as SQLInputValue));
}

/** Writes `batches` to a new `file` until it has `minRowCount` rows or they end. Returns the row count. */
export async function stageRows(
  file: string,
  batches: AsyncIterator<readonly CatalogEntry[]>,
  minRowCount: number,
): Promise<number> {
  try {
    using stagingDb = new DatabaseSync(file);
    stagingDb.exec(`pragma page_size = 65536; pragma journal_mode = memory; pragma synchronous = off;
      begin; create table incoming (${COLUMN_NAMES})`);
    let count = 0;
    while (count < minRowCount) {
      const { done, value: entries } = await batches.next();
      if (done) break;
      const now = Date.now();
      insertRows(
        stagingDb,
        entries.map((entry) => Object.values(toFeedColumns(entry, now))),
      );
      count += entries.length;
    }
    stagingDb.exec('commit');
    return count;
  } catch (error) {
    if (!isSqliteError(error)) throw error;
    throw createStagingError(error);
  }
}

/** Merges the rows of a staged `file` into the catalog, and deletes the file. Tunes the connection for bulk loading. */
export async function mergeStagedFile(store: Store, file: string): Promise<LoadCounts> {
  const sqlite = store.engine.sqlite as DatabaseSync;
  // `or fail` avoids a statement journal; an error rolls back the whole transaction anyway.
  const upsert = `insert or fail into feeds (${COLUMN_NAMES}) select * from staged.incoming where true ${buildOnConflictClause('sqlite')}`;
  await store.execute(async () => {
    sqlite.exec(BULK_LOAD_PRAGMAS);
    sqlite.prepare('attach ? as staged').run(file);
  });
  let counts: LoadCounts;
  try {
    counts = await store.transaction(async () => {
      const lastId = Number(sqlite.prepare('select max(id) as id from feeds').get()?.id ?? 0);
      const { changes } = sqlite.prepare(upsert).run();
      const added = Number(sqlite.prepare('select count(*) as count from feeds where id > ?').get(lastId)?.count);
      return { added, updated: Number(changes) - added };
    });
  } finally {
    sqlite.exec('detach staged');
  }
  await rm(file);
  return counts;
}
