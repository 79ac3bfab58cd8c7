import { randomBytes } from 'node:crypto';
import { FountainError } from '../common/errors.js';
import { sleep } from '../common/time.js';
import { readSetting, writeSetting } from '../store/queue/settings.js';
import type { Lock, Store } from '../store/store.js';

/** The settings that all workers of a store must share, since any worker may complete any task. */
export type ClusterConfig = Record<'topic' | 'row outputs' | 'row filters' | 'item outputs' | 'poll settings', string>;
type StoredClusterConfig = { storeId: string; setup: ClusterConfig };

const SETTING_KEY = 'cluster';

export function readClusterConfig(store: Store): Promise<StoredClusterConfig | undefined> {
  return store.execute((db) => readSetting<StoredClusterConfig>(db, SETTING_KEY));
}

/**
 * Enforces one `ClusterConfig` per store. The first worker writes it, and it is fixed while any worker holds the lock.
 */
export class ClusterConfigLock {
  readonly #store: Store;
  readonly #config: ClusterConfig;
  readonly #lock: Lock;

  constructor(store: Store, config: ClusterConfig) {
    this.#store = store;
    this.#config = config;
    this.#lock = store.lock(SETTING_KEY, { isShared: true });
  }

  /** Returns the store ID. Throws if the running workers have a different config. */
  async acquire(): Promise<string> {
    for (await this.#writeConfigIfUnlocked(); !(await this.#lock.tryAcquire()); await this.#writeConfigIfUnlocked())
      await sleep(100);
    const stored = await readClusterConfig(this.#store);
    if (!stored)
      throw new FountainError(
        `the store has no "${SETTING_KEY}" setting although workers are running; stop all workers and restart them`,
      );
    for (const [name, storedValue] of Object.entries(stored.setup)) {
      const localValue = this.#config[name as keyof ClusterConfig];
      if (localValue === storedValue) continue;
      throw new FountainError(
        `this worker differs from the running workers in its ${name}: expected ${storedValue || 'none'}, got ${localValue || 'none'}. ` +
          'Pass the same flags to all workers; to change them, stop all workers first',
      );
    }
    return stored.storeId;
  }

  /** A Postgres restart releases the lock, and the config may change before it is reacquired. */
  async renew(): Promise<void> {
    if (!this.#lock.isHeld()) await this.acquire();
  }

  async release(): Promise<void> {
    await this.#lock.release();
  }

  async #writeConfigIfUnlocked(): Promise<void> {
    const lock = await this.#store.tryLock(SETTING_KEY);
    if (!lock) return;
    try {
      const storeId = (await readClusterConfig(this.#store))?.storeId ?? randomBytes(8).toString('hex');
      await this.#store.transaction((tx) =>
        writeSetting(tx, SETTING_KEY, { storeId, setup: this.#config } satisfies StoredClusterConfig),
      );
    } finally {
      await lock.release();
    }
  }
}
