import { existsSync } from 'node:fs';
import { stat, writeFile } from 'node:fs/promises';
import { resolve } from 'node:path';
import { backup as backupDatabase, type DatabaseSync } from 'node:sqlite';
import { FountainError, UsageError } from '../../common/errors.js';
import { assertReplaceable, replaceFile } from '../../common/replace-file.js';
import type { StoreOptions } from '../store.js';
import { openSqlite } from './engine.js';
import { describeStoreError } from './errors.js';

export type BackupOptions = StoreOptions & { onProgress?(fraction: number): void };

const PAGES_PER_STEP = 2000;

async function copyDatabase(source: DatabaseSync, file: string, { signal, onProgress }: BackupOptions): Promise<void> {
  signal?.throwIfAborted();
  // A read transaction pins a snapshot. Without it, each commit of a running crawl would restart the copy.
  source.exec('begin; select count(*) from sqlite_schema');
  // The URLs of followed feeds may be secret.
  await writeFile(file, '', { flag: 'wx', mode: 0o600 });
  await backupDatabase(source, file, {
    rate: PAGES_PER_STEP,
    progress({ totalPages, remainingPages }) {
      signal?.throwIfAborted();
      onProgress?.(1 - remainingPages / totalPages);
    },
  });
}

/**
 * Copies a snapshot of the embedded store to `path`, and returns its size in bytes. Other commands may keep running. To
 * restore it, put it in an empty state directory as `fountain.db`.
 */
export async function backup(path: string, options: BackupOptions = {}): Promise<number> {
  if (options.store) {
    throw new UsageError('backup copies the embedded store; for one in Postgres, run: pg_dump -Fc -f FILE STORE_URL');
  }
  if (path === '-') throw new UsageError('a backup cannot go to stdout; name a file');
  const file = resolve(path);
  // No migration runs, so that a backup can be taken before an upgrade.
  const engine = openSqlite(options.stateDir, true);
  const lock = engine.createLock(`backup ${file}`, false);
  try {
    if (!(await lock.tryAcquire())) throw new Error('another backup is writing it');
    if (existsSync(`${file}-wal`)) throw new Error('it is a database that is in use');
    await assertReplaceable(file);
    await replaceFile(file, (tempPath) => copyDatabase(engine.sqlite as DatabaseSync, tempPath, options), 'backup');
    return (await stat(file)).size;
  } catch (error) {
    const reason = options.signal?.aborted ? 'it was stopped' : describeStoreError(error);
    throw new FountainError(`no backup was written to ${path}: ${reason}`, { cause: error });
  } finally {
    await lock.release();
    engine.sqlite?.close();
  }
}
