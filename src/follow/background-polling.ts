import { repeatUntilAborted, SECOND } from '../common/time.js';
import type { FetcherOptions } from '../http/fetcher.js';
import { Runner } from '../queue/runner.js';
import { countFollowed } from '../store/follow/followed.js';
import type { Lock, Store } from '../store/store.js';
import { addArchiveMaintenance } from './archive/maintenance.js';
import { type FollowCounts, FollowHandler } from './handlers/follow-handler.js';
import { createFollowCounts } from './handlers/handler-types.js';
import { type ArchiveOptions, createArchiveOutput } from './items/outputs.js';
import { deleteHeartbeat, HEARTBEAT_INTERVAL_MS, isQueueRequested, writeHeartbeat } from './queue-handover.js';
import { FOLLOW_QUEUE } from './tasks.js';

export type BackgroundPollingOptions = FetcherOptions & ArchiveOptions;

const REQUEST_CHECK_INTERVAL_MS = 250;

/** Polls until `signal` aborts, the queue is requested or `lock` is lost. */
async function pollUntilRequested(
  store: Store,
  lock: Lock,
  counts: FollowCounts,
  options: BackgroundPollingOptions & { signal: AbortSignal },
): Promise<void> {
  const handoverController = new AbortController();
  const signal = AbortSignal.any([options.signal, handoverController.signal]);
  // A run of its own, because stopping a worker closes its fetcher.
  await Runner.run(store, { ...options, signal }, async (runner) => {
    // Without `onNotice`, so that the server's log names no followed feed.
    const outputs = [createArchiveOutput(options)];
    const handler = new FollowHandler({ store, fetcher: runner.fetcher, outputs, counts, isBackground: true });
    runner.addWorker({ handler, queue: FOLLOW_QUEUE });
    runner.addPeriodicTask(REQUEST_CHECK_INTERVAL_MS, async () => {
      if (!lock.isHeld() || (await isQueueRequested(store))) handoverController.abort();
    });
    return () => {};
  });
}

/** Polls the followed feeds into the archive whenever no `process` or worker polls them. Returns the live counts. */
export async function addBackgroundPolling(runner: Runner, options: BackgroundPollingOptions): Promise<FollowCounts> {
  const { store } = runner;
  const counts = createFollowCounts();
  const lock = store.lock(FOLLOW_QUEUE);
  await addArchiveMaintenance(runner, options.keep);
  // Written before the lock is acquired, so that whoever finds it held knows to request it.
  await writeHeartbeat(store, options);
  runner.onClose(() => deleteHeartbeat(store));
  runner.addPeriodicTask(HEARTBEAT_INTERVAL_MS, () => writeHeartbeat(store, options));
  runner.addForegroundTask((signal) =>
    repeatUntilAborted(SECOND, signal, async () => {
      if ((await store.execute(countFollowed)) === 0 || (await isQueueRequested(store))) return;
      if (!(await lock.tryAcquire())) return;
      await pollUntilRequested(store, lock, counts, { ...options, signal }).finally(lock.release);
    }),
  );
  return counts;
}
