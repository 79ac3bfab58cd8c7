import { hash } from 'node:crypto';
import { once } from 'node:events';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { getHeapStatistics } from 'node:v8';
import { MINUTE } from '../../common/time.js';
import { createPermanentFailure } from '../../http/failure.js';
import {
  createDeferred,
  createRedirectState,
  type FetchResult,
  type FetchSuccess,
  pickRedirectState,
  type RedirectState,
  STOPPED,
} from '../../http/fetch-result.js';
import { Fetcher, type FetcherDependencies, type FetcherOptions, type FetchOptions } from '../../http/fetcher.js';
import { deleteCrashCount, incrementCrashCount, readCrashCounts } from '../../store/queue/crash-counts.js';
import type { Store } from '../../store/store.js';
import { CrashMarker } from './crash-marker.js';

/** One crash is inconclusive, since it may have been an unrelated `kill -9`. */
const MAX_CRASH_COUNT = 2;
const CRASH_FAILURE = createPermanentFailure('SetAside', 'reading it crashes Fountain');
/** A crash during a commit is attributed to the largest document in it, if that has at least this size. */
const MIN_SUSPECT_BYTES = 2 ** 20;
const SUBPROCESS = {
  file: fileURLToPath(new URL('../../../dist/queue/crash-isolation/parse-subprocess.js', import.meta.url)),
  timeoutMs: MINUTE,
};

/** `inconclusive`: the subprocess could not start, or was stopped. */
type ParseOutcome = 'passed' | 'crashed' | 'inconclusive';

/** URLs may be secret, so a document is identified by a hash of the requested URL. */
function getDocumentId({ url }: RedirectState): string {
  return hash('md5', url, 'base64url');
}

/**
 * Parses the document in a child process, with half of this process's heap limit, since a run needs the rest for other
 * data.
 */
async function parseInSubprocess({ url, body }: FetchSuccess, signal: AbortSignal): Promise<ParseOutcome> {
  const heapFlag = `--max-heap-size=${Math.ceil(getHeapStatistics().heap_size_limit / 2 / 2 ** 20)}`;
  const { spawn } = await import('node:child_process');
  const child = spawn(process.execPath, [heapFlag, SUBPROCESS.file], { stdio: ['pipe', 'ignore', 'ignore'], signal });
  const timer = setTimeout(() => child.kill('SIGKILL'), SUBPROCESS.timeoutMs);
  child.stdin?.on('error', () => {}).end(Buffer.concat([Buffer.from(`${url}\n`), body]));
  const [code, exitSignal] = await once(child, 'exit').catch(() => []);
  clearTimeout(timer);
  // Windows has no signals, and reports an abort as exit code 134.
  if (code === 134 || ['SIGABRT', 'SIGSEGV', 'SIGTRAP', 'SIGILL', 'SIGKILL'].includes(exitSignal)) return 'crashed';
  return code === 0 ? 'passed' : 'inconclusive';
}

/**
 * A fetcher that keeps one document from crashing successive runs. It marks the document that is being parsed. After a
 * crash, that document is first parsed in a child process; if that crashes too, or this process does again, it fails as
 * `SetAside` for 30 days.
 */
export class CrashIsolatingFetcher extends Fetcher {
  readonly #store: Store;
  readonly #closeController = new AbortController();
  #marker: CrashMarker | undefined;
  #crashCounts = new Map<string, number>();
  readonly #survivingDocumentIds = new Set<string>();
  #largestDocument: { documentId: string; bytes: number } | undefined;

  constructor(store: Store, options: FetcherOptions, dependencies: FetcherDependencies) {
    super(options, dependencies);
    this.#store = store;
  }

  /** Loads the crash markers of earlier runs. */
  async startCrashTracking(): Promise<void> {
    const store = this.#store;
    const directory = store.engine.localDirectory && join(store.engine.localDirectory, 'runs');
    // A worker on a read-only file system runs without a marker.
    const marker = directory ? await CrashMarker.open(directory).catch(() => undefined) : undefined;
    this.#marker = marker;
    if (directory && marker)
      await CrashMarker.collect(directory, (documentId) =>
        store.transaction((tx) => incrementCrashCount(tx, documentId, Date.now())),
      );
    this.#crashCounts = await store.execute((db) => readCrashCounts(db, Date.now()));
  }

  /** Resets the counts of the documents that passed `parseInSubprocess`. Call it after a successful run. */
  async resetCrashCounts(): Promise<void> {
    for (const documentId of this.#survivingDocumentIds)
      await this.#store.transaction((tx) => deleteCrashCount(tx, documentId));
  }

  async stopCrashTracking(): Promise<void> {
    await this.#marker?.close();
  }

  override async get(target: string | RedirectState, options: FetchOptions): Promise<FetchResult> {
    this.#marker?.clear();
    const route = typeof target === 'string' ? createRedirectState(target) : target;
    const crashCount = this.#crashCounts.size > 0 ? (this.#crashCounts.get(getDocumentId(route)) ?? 0) : 0;
    if (crashCount >= MAX_CRASH_COUNT) return { ...CRASH_FAILURE, ...pickRedirectState(route) };
    const outcome = await super.get(target, options);
    if (outcome.kind !== 'fetched' || outcome.body.length === 0) return outcome;
    const documentId = getDocumentId(route);
    const parseOutcome = crashCount > 0 ? await this.#testDocument(documentId, outcome) : 'passed';
    if (parseOutcome === 'crashed') return { ...CRASH_FAILURE, ...pickRedirectState(route) };
    if (parseOutcome === 'inconclusive') {
      if (this.#closeController.signal.aborted) return STOPPED;
      return createDeferred(Date.now() + 5 * MINUTE, 'the parser subprocess did not run', { isLocalFailure: true });
    }
    const bytes = outcome.body.length;
    if (bytes >= (this.#largestDocument?.bytes ?? MIN_SUSPECT_BYTES)) this.#largestDocument = { documentId, bytes };
    this.#marker?.write(documentId);
    return outcome;
  }

  /** Call it at the start of a commit. */
  markCommit(): void {
    if (this.#largestDocument) this.#marker?.write(this.#largestDocument.documentId);
    this.#largestDocument = undefined;
  }

  override close(): void {
    this.#closeController.abort();
    super.close();
  }

  async #testDocument(documentId: string, fetched: FetchSuccess): Promise<ParseOutcome> {
    // `spawn` throws some errors, such as ENOMEM, and emits the others.
    const outcome = await parseInSubprocess(fetched, this.#closeController.signal).catch(() => 'inconclusive' as const);
    if (outcome === 'crashed') {
      this.#crashCounts.set(documentId, MAX_CRASH_COUNT);
      await this.#store.transaction((tx) => incrementCrashCount(tx, documentId, Date.now()));
    } else if (outcome === 'passed') {
      this.#crashCounts.delete(documentId);
      this.#survivingDocumentIds.add(documentId);
    }
    return outcome;
  }
}
