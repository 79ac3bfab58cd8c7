import { getErrorMessage } from '../../common/errors.js';

/** https://sqlite.org/rescode.html. The low byte of an extended code is its primary code. */
const RESULT_CODES = {
  BUSY: 5,
  CORRUPT: 11,
  TOOBIG: 18,
  CONSTRAINT: 19,
  MISMATCH: 20,
  RANGE: 25,
  NOTADB: 26,
  IOERR_WRITE: 778,
  IOERR_SHMSIZE: 4874,
};

export function isSqliteError(error: unknown): error is Error & { errcode: number } {
  return (error as NodeJS.ErrnoException | undefined)?.code === 'ERR_SQLITE_ERROR';
}

export function hasResultCode(error: unknown, ...names: (keyof typeof RESULT_CODES)[]): boolean {
  if (!isSqliteError(error)) return false;
  return names.some((name) => [error.errcode, error.errcode & 0xff].includes(RESULT_CODES[name]));
}

/** The engine's message, with advice where that does not name the remedy. */
export function describeStoreError(error: unknown): string {
  const message = getErrorMessage(error);
  if (hasResultCode(error, 'CORRUPT', 'NOTADB')) return `${message}; it is corrupt: restore a backup, or move it away`;
  return hasResultCode(error, 'IOERR_WRITE', 'IOERR_SHMSIZE') ? `${message}; the disk may be full` : message;
}
