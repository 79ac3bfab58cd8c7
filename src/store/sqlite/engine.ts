import { closeSync, existsSync, mkdirSync, openSync } from 'node:fs';
import { join } from 'node:path';
import { DatabaseSync } from 'node:sqlite';
import { FountainError } from '../../common/errors.js';
import type { Engine } from '../engine.js';
import { kysely } from '../kysely.js';
import { resolveStateDirectory } from '../state-directory.js';
import type { Tables } from '../tables.js';
import { createSqliteDialect } from './dialect.js';
import { describeStoreError, hasResultCode, isSqliteError } from './errors.js';
import { createFileLock } from './file-lock.js';

const FILE_NAME = 'fountain.db';
/** Short, because SQLite blocks the event loop while it waits; `Store.execute` retries afterwards. */
const BUSY_TIMEOUT_MS = 250;
const CACHE_KIB = 16_000;

function openDatabaseFile(file: string): DatabaseSync {
  // Followed feeds may have secret URLs. An existing file is not opened here: closing it would drop this process's
  // locks.
  try {
    closeSync(openSync(file, 'wx', 0o600));
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code !== 'EEXIST') throw error;
  }
  const database = new DatabaseSync(file, { timeout: 10_000 });
  try {
    database.exec('pragma journal_mode = wal; pragma synchronous = normal; pragma journal_size_limit = 67108864');
    database.exec(`pragma busy_timeout = ${BUSY_TIMEOUT_MS}; pragma cache_size = -${CACHE_KIB}`);
  } catch (error) {
    database.close();
    throw error;
  }
  return database;
}

export function openSqlite(stateDir: string | undefined, mustExist = false): Engine {
  const directory = resolveStateDirectory(stateDir);
  const file = join(directory, FILE_NAME);
  if (mustExist && !existsSync(file)) {
    throw new FountainError(`there is no store in ${directory}; name yours with --state-dir or --store`);
  }
  let database: DatabaseSync;
  try {
    mkdirSync(directory, { recursive: true, mode: 0o700 });
    database = openDatabaseFile(file);
  } catch (error) {
    throw new FountainError(`cannot open the store at ${file}: ${describeStoreError(error)}`, { cause: error });
  }
  return {
    name: 'sqlite',
    db: new kysely.Kysely<Tables>({ dialect: createSqliteDialect(database) }),
    label: file,
    sqlite: database,
    localDirectory: directory,
    createLock: (name) => createFileLock(join(directory, 'locks'), name),
    isTransient: (error) => hasResultCode(error, 'BUSY'),
    isEngineError: isSqliteError,
    isDataError: (error) => hasResultCode(error, 'TOOBIG', 'CONSTRAINT', 'MISMATCH', 'RANGE'),
  };
}
