import { closeSync, openSync, readFileSync } from 'node:fs';
import { devNull } from 'node:os';
import { isLocalResourceError } from '../failure.js';

/** For the store, sinks, DNS, the server's clients and Node itself. */
const RESERVED_FILE_DESCRIPTORS = 96;

function readOpenFileLimit(): number {
  try {
    return Number(/^Max open files\s+(\d+)/m.exec(readFileSync('/proc/self/limits', 'latin1'))?.[1] ?? Infinity);
  } catch {
    // On other systems Node raises the limit sufficiently, and a request that fails with EMFILE is retried.
    return Infinity;
  }
}

/** Returns how many outgoing sockets fit within the file descriptor `limit`. */
export function getMaxSocketCount(limit = readOpenFileLimit()): number {
  return Math.max(limit - Math.max(RESERVED_FILE_DESCRIPTORS, Math.floor(Math.min(limit, 4096) / 4)), 8);
}

export function isOutOfFileDescriptors(): boolean {
  try {
    closeSync(openSync(devNull, 'r'));
    return false;
  } catch (error) {
    return isLocalResourceError(error as Error);
  }
}
