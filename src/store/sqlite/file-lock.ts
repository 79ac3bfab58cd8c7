import { createHash } from 'node:crypto';
import { mkdirSync } from 'node:fs';
import { join } from 'node:path';
import { DatabaseSync } from 'node:sqlite';
import { FountainError, getErrorMessage } from '../../common/errors.js';
import type { Lock } from '../engine.js';
import { hasResultCode } from './errors.js';

/** Node has no file locks. SQLite uses those of the operating system, so `kill -9` leaves no stale lock. */
function lockFile(directory: string, name: string): DatabaseSync | undefined {
  const file = join(directory, `${createHash('sha256').update(name).digest('hex').slice(0, 24)}.lock`);
  let connection: DatabaseSync | undefined;
  try {
    mkdirSync(directory, { recursive: true, mode: 0o700 });
    connection = new DatabaseSync(file, { timeout: 0 });
    connection.exec('pragma journal_mode = memory; begin exclusive');
  } catch (error) {
    connection?.close();
    if (hasResultCode(error, 'BUSY')) return undefined;
    throw new FountainError(`cannot acquire a lock in ${directory}: ${getErrorMessage(error)}`, { cause: error });
  }
  return connection;
}

export function createFileLock(directory: string, name: string): Lock {
  let connection: DatabaseSync | undefined;
  return {
    async tryAcquire() {
      if (!connection?.isOpen) connection = lockFile(directory, name);
      return connection !== undefined;
    },
    isHeld: () => connection?.isOpen ?? false,
    release: async () => connection?.[Symbol.dispose](),
  };
}

export function tryFileLock(directory: string, name: string): Lock | undefined {
  const lock = createFileLock(directory, name);
  void lock.tryAcquire();
  return lock.isHeld() ? lock : undefined;
}
