// `fountain run` polls only while no `process` or worker does. It hands the follow queue over when one requests it,
// and that one then fills the archive on its behalf, so that each feed has one poller and no output misses an item.
import { MINUTE, SECOND, sleep } from '../common/time.js';
import { deleteSetting, readSetting, writeSetting } from '../store/queue/settings.js';
import type { Lock, Store } from '../store/store.js';
import { FOLLOW_QUEUE } from './tasks.js';

/** What a running `fountain run` requires of the archive. */
export type BackgroundPolling = { fullText?: boolean };

const HEARTBEAT_SETTING = 'background polling';
const REQUEST_SETTING = 'follow queue requested';
export const HEARTBEAT_INTERVAL_MS = 10 * SECOND;
const HEARTBEAT_TTL_MS = MINUTE;
const REQUEST_TTL_MS = 5 * SECOND;
const HANDOVER_TIMEOUT_MS = 20 * SECOND;
const HANDOVER_RETRY_MS = 200;

export function writeHeartbeat(store: Store, { fullText }: BackgroundPolling): Promise<void> {
  return store.transaction((tx) => writeSetting(tx, HEARTBEAT_SETTING, { fullText, writtenAt: Date.now() }));
}

export function deleteHeartbeat(store: Store): Promise<void> {
  return store.transaction((tx) => deleteSetting(tx, HEARTBEAT_SETTING));
}

/** Returns undefined unless `fountain run` is running on `store`. */
export async function readBackgroundPolling(store: Store): Promise<BackgroundPolling | undefined> {
  const heartbeat = await store.execute((db) =>
    readSetting<BackgroundPolling & { writtenAt: number }>(db, HEARTBEAT_SETTING),
  );
  return heartbeat && Date.now() - heartbeat.writtenAt < HEARTBEAT_TTL_MS ? heartbeat : undefined;
}

export async function isQueueRequested(store: Store): Promise<boolean> {
  const requestedAt = await store.execute((db) => readSetting<number>(db, REQUEST_SETTING));
  return Math.abs(Date.now() - (requestedAt ?? 0)) < REQUEST_TTL_MS;
}

/** Requests the follow queue from `fountain run`. Returns false if that is not running. */
export async function requestQueue(store: Store): Promise<boolean> {
  if (!(await readBackgroundPolling(store))) return false;
  await store.transaction((tx) => writeSetting(tx, REQUEST_SETTING, Date.now()));
  return true;
}

/** Creates the follow queue's exclusive lock. Its `tryAcquire` waits for `fountain run` to release it. */
export function createHandoverLock(store: Store, signal: AbortSignal): Lock {
  const lock = store.lock(FOLLOW_QUEUE);
  return {
    ...lock,
    async tryAcquire() {
      const deadline = Date.now() + HANDOVER_TIMEOUT_MS;
      while (!(await lock.tryAcquire())) {
        if (signal.aborted || Date.now() > deadline || !(await requestQueue(store))) return lock.tryAcquire();
        await sleep(HANDOVER_RETRY_MS, signal);
      }
      return true;
    },
  };
}
