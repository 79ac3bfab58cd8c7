import {
  closeSync,
  existsSync,
  mkdirSync,
  mkdtempSync,
  openSync,
  readdirSync,
  readFileSync,
  rmSync,
  writeSync,
} from 'node:fs';
import { join } from 'node:path';
import { createFileLock } from '../../store/sqlite/file-lock.js';
import type { Lock } from '../../store/store.js';

const MARKER_FILE = 'reading';
const LOCK_NAME = 'alive';

/**
 * A file that identifies the document that this process is parsing, and is blank otherwise. It survives a crash, so the
 * next run can attribute the crash to that document and not to the others that were in flight.
 */
export class CrashMarker {
  readonly #directory: string;
  readonly #lock: Lock;
  #fileDescriptor: number | undefined;
  #isWritten = false;

  /** Creates a directory for this run in `parentDirectory`. */
  static async open(parentDirectory: string): Promise<CrashMarker> {
    mkdirSync(parentDirectory, { recursive: true, mode: 0o700 });
    const directory = mkdtempSync(join(parentDirectory, 'run-'));
    const lock = createFileLock(directory, LOCK_NAME);
    await lock.tryAcquire();
    return new CrashMarker(directory, lock);
  }

  /** Calls `onCrash` with the marked document of each crashed run, and deletes its marker. */
  static async collect(parentDirectory: string, onCrash: (documentId: string) => Promise<void>): Promise<void> {
    for (const name of readdirSync(parentDirectory)) {
      const [directory, markerPath] = [join(parentDirectory, name), join(parentDirectory, name, MARKER_FILE)];
      // A run acquires its lock before it creates its marker. Locking fails if the run is just removing its directory.
      const lock = createFileLock(directory, LOCK_NAME);
      if (!existsSync(markerPath) || !(await lock.tryAcquire().catch(() => false))) continue;
      try {
        const [documentId] = existsSync(markerPath) ? readFileSync(markerPath, 'latin1').split('\n') : [];
        if (documentId) await onCrash(documentId);
        rmSync(markerPath, { force: true });
      } finally {
        await lock.release();
      }
      rmSync(directory, { recursive: true, force: true });
    }
  }

  private constructor(directory: string, lock: Lock) {
    this.#directory = directory;
    this.#lock = lock;
    this.#fileDescriptor = openSync(join(directory, MARKER_FILE), 'w', 0o600);
  }

  /** The marker is cleared when the current call stack and its microtasks return to the event loop. */
  write(documentId: string): void {
    if (!this.#isWritten) process.nextTick(this.clear);
    this.#isWritten = true;
    this.#writeLine(`${documentId}\n`);
  }

  readonly clear = (): void => {
    if (this.#isWritten) this.#writeLine('\n');
    this.#isWritten = false;
  };

  async close(): Promise<void> {
    if (this.#fileDescriptor !== undefined) closeSync(this.#fileDescriptor);
    this.#fileDescriptor = undefined;
    await this.#lock.release();
    rmSync(this.#directory, { recursive: true, force: true });
  }

  #writeLine(line: string): void {
    try {
      if (this.#fileDescriptor !== undefined) writeSync(this.#fileDescriptor, line, 0, 'latin1');
    } catch {
      // A full disk is not the task's failure. The store reports it.
    }
  }
}
