import { FountainError } from '../common/errors.js';
import { OutageMonitor, withRetries } from '../common/retry.js';
import { SECOND } from '../common/time.js';
import type { Db, Engine, Lock } from './engine.js';
import { migrate } from './migrations/migrate.js';
import { describeStoreError } from './sqlite/errors.js';

export type { Db, EngineName, Lock } from './engine.js';

export type StoreOptions = {
  /** The directory of the embedded store. Default: `STATE_DIR`, else the user's data directory. */
  stateDir?: string;
  /** A `postgres://` URL to keep the state in instead. */
  store?: string;
  /** Fail instead of creating the store. For a read-only command, an empty result would hide a wrong location. */
  mustExist?: boolean;
  /** Postgres terminates a transaction that has been idle for this long. */
  idleTransactionTimeoutMs?: number;
  /** Postgres cancels a statement that runs for this long, or whose connection has closed. */
  statementTimeoutMs?: number;
  onNotice?: (text: string) => void;
  /** Once this aborts, queries to an unavailable store are no longer retried. */
  signal?: AbortSignal;
};

const RETRY_BACKOFF = { initialDelayMs: 50, maxDelayMs: 5 * SECOND };
/** Failures with a shorter retry delay are routine lock contention, and are not reported. */
const MIN_REPORTED_DELAY_MS = 200;

export class Store {
  readonly engine: Engine;
  readonly db: Db;
  readonly #options: StoreOptions;
  readonly #outageMonitor: OutageMonitor;
  /** Whether opening the store has just created it. */
  isNew = false;

  constructor(engine: Engine, options: StoreOptions) {
    this.engine = engine;
    this.db = engine.db;
    this.#options = options;
    this.#outageMonitor = new OutageMonitor('the store', options.onNotice);
  }

  /** Runs `callback` in a transaction. It is retried after a transient error, so it must have no other side effects. */
  transaction<Value>(callback: (tx: Db) => Promise<Value>): Promise<Value> {
    return this.execute((db) => db.transaction().execute(callback));
  }

  /** Runs `callback`, retrying with backoff while the store is restarting or busy. */
  async execute<Value>(callback: (db: Db) => Promise<Value>): Promise<Value> {
    const onFailure = (error: unknown, delayMs: number) => {
      const isTransient = this.engine.isTransient(error);
      if (!isTransient && !this.engine.isEngineError(error)) throw error;
      const message = `the store at ${this.engine.label} failed: ${describeStoreError(error)}`;
      if (!isTransient || (this.#options.signal?.aborted && delayMs > SECOND))
        throw new FountainError(message, { cause: error });
      if (delayMs > MIN_REPORTED_DELAY_MS) this.#outageMonitor.recordFailure(`${message}; waiting for it`);
    };
    const value = await withRetries(() => callback(this.db), { backoff: RETRY_BACKOFF, onFailure });
    this.#outageMonitor.recordSuccess();
    return value;
  }

  /**
   * Creates a lock without acquiring it. Shared holders exclude an exclusive one, but not each other. Only Postgres
   * supports `isShared`.
   */
  lock(name: string, { isShared = false } = {}): Lock {
    const lock = this.engine.createLock(name, isShared);
    return { ...lock, tryAcquire: async () => lock.isHeld() || this.execute(lock.tryAcquire) };
  }

  async tryLock(name: string): Promise<Lock | undefined> {
    const lock = this.lock(name);
    return (await lock.tryAcquire()) ? lock : undefined;
  }

  close(): Promise<void> {
    return this.db.destroy();
  }
}

/** Opens the store, creating it or migrating it to the current format. */
export async function openStore(options: StoreOptions = {}): Promise<Store> {
  const engine = options.store
    ? await (await import('./postgres/engine.js')).openPostgres(options.store, options)
    : (await import('./sqlite/engine.js')).openSqlite(options.stateDir, options.mustExist);
  const store = new Store(engine, options);
  try {
    store.isNew = (await migrate(store, options)) === 0;
  } catch (error) {
    await store.close();
    throw error;
  }
  return store;
}

/** Opens the store, runs `callback`, and closes the store. */
export async function withStore<Value>(
  options: StoreOptions,
  callback: (store: Store) => Promise<Value>,
): Promise<Value> {
  const store = await openStore(options);
  try {
    return await callback(store);
  } finally {
    await store.close();
  }
}
