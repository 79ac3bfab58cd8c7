import { computeBackoffMs, OutageMonitor } from '../common/retry.js';
import { SECOND, sleep } from '../common/time.js';
import type { Sink } from '../sinks/sink.js';
import { acknowledgeEntries, addDeadLetters, type OutboxEntry, peekOutbox } from '../store/queue/outbox.js';
import { writeSetting } from '../store/queue/settings.js';
import type { Db, Lock, Store } from '../store/store.js';
import { WakeSignal } from './wake-signal.js';

export type OutboxRelayOptions<Record> = {
  store: Store;
  sink: Sink<Record>;
  onNotice?: (text: string) => void;
  /** Stops the relay after this many records. The rest stay in the outbox. */
  limit?: number;
  /** Whether `record` counts toward `deliveredCount` and `limit`. By default all do. */
  isCounted?: (record: Record) => boolean;
  /** Called each time this process acquires the sink's lock. */
  onLeadership?: () => Promise<void>;
  /** Called in the transaction that deletes delivered records from the outbox. */
  onAcknowledge?: (tx: Db, records: readonly Record[]) => Promise<void>;
  /** How long to retry an unavailable sink after `drain`. */
  drainTimeoutMs?: number;
};

const RETRY_BACKOFF = { initialDelayMs: 250, maxDelayMs: 10 * SECOND };
const POLL_INTERVAL_MS = SECOND;
/** When `drainTimeoutMs` is 0, a pending `sink.send` is aborted after this delay. */
const SHUTDOWN_GRACE_MS = 3 * SECOND;

export function getCheckpointKey(sinkId: string): string {
  return `checkpoint ${sinkId}`;
}

/** Relays one outbox to its sink. Of the processes that share a store, only the lock holder does so. */
export class OutboxRelay<Record> {
  readonly #options: OutboxRelayOptions<Record>;
  readonly #wakeSignal = new WakeSignal();
  readonly #drainController = new AbortController();
  readonly #lock: Lock;
  readonly #outageMonitor: OutageMonitor;
  readonly #sendController = new AbortController();
  #abortTimer: NodeJS.Timeout | undefined;
  #drainTimeoutMs = Infinity;
  /** The time of the `drain` call or of the last accepted batch, whichever is later. */
  #lastProgressAt = 0;
  deliveredCount = 0;
  rejectedCount = 0;
  /** The reason why the sink is unavailable, while it is. */
  lastError: string | undefined;

  constructor(options: OutboxRelayOptions<Record>) {
    this.#options = options;
    this.#lock = options.store.lock(`deliver ${options.sink.id}`);
    this.#outageMonitor = new OutageMonitor(options.sink.id, options.onNotice);
  }

  /** Signals that the outbox has new entries. */
  notify(): void {
    this.#wakeSignal.notify();
  }

  /** Makes `run` return once the outbox is empty, or the sink has been unavailable for `drainTimeoutMs`. */
  drain(drainTimeoutMs = this.#options.drainTimeoutMs ?? 30 * SECOND): void {
    this.#drainTimeoutMs = Math.min(this.#drainTimeoutMs, drainTimeoutMs);
    if (!this.#drainController.signal.aborted) this.#lastProgressAt = Date.now();
    if (drainTimeoutMs === 0)
      this.#abortTimer ??= setTimeout(() => this.#sendController.abort(), SHUTDOWN_GRACE_MS).unref();
    this.#drainController.abort();
    this.#wakeSignal.notify();
  }

  /** Rethrows the sink's errors. The caller closes the sink. */
  async run(): Promise<void> {
    const { store, sink, limit = Infinity } = this.#options;
    try {
      while (this.deliveredCount < limit) {
        const isDraining = this.#drainController.signal.aborted;
        const batchSize = Math.min(sink.batchSize, limit - this.deliveredCount);
        const entries = (await this.#acquireLeadership())
          ? await store.execute((db) => peekOutbox(db, sink.id, batchSize))
          : [];
        if (entries.length === 0) {
          if (isDraining) return;
          await this.#wakeSignal.wait(POLL_INTERVAL_MS);
        } else if (!(await this.#sendBatch(entries))) {
          if (Date.now() - this.#lastProgressAt >= this.#drainTimeoutMs) return;
          const retryMs = computeBackoffMs(this.#outageMonitor.failureCount, RETRY_BACKOFF);
          await (isDraining ? sleep(Math.min(retryMs, SECOND)) : sleep(retryMs, this.#drainController.signal));
        }
      }
    } finally {
      clearTimeout(this.#abortTimer);
      await this.#lock.release();
    }
  }

  async #acquireLeadership(): Promise<boolean> {
    if (this.#lock.isHeld()) return true;
    if (!(await this.#lock.tryAcquire())) return false;
    await this.#options.onLeadership?.();
    return true;
  }

  async #sendBatch(entries: OutboxEntry[]): Promise<boolean> {
    const { store, sink, onNotice, onAcknowledge, isCounted = () => true } = this.#options;
    const records: Record[] = entries.map(({ payload }) => JSON.parse(payload));
    const outcome = await sink.send(records, this.#sendController.signal);
    if (outcome.kind === 'unavailable') {
      this.#outageMonitor.recordFailure(`${sink.id} is unavailable, so its records wait: ${outcome.reason}`);
      this.lastError = outcome.reason;
      return false;
    }
    this.#outageMonitor.recordSuccess();
    this.lastError = undefined;
    this.#lastProgressAt = Date.now();
    const rejected = (outcome.rejected ?? []).map(({ index, reason }) => ({
      payload: entries[index]?.payload ?? '',
      reason,
    }));
    // Acknowledge last: a crash before this line redelivers the batch instead of losing it.
    await store.transaction(async (tx) => {
      await acknowledgeEntries(tx, entries);
      await addDeadLetters(tx, sink.id, rejected, Date.now());
      if (outcome.checkpoint !== undefined) await writeSetting(tx, getCheckpointKey(sink.id), outcome.checkpoint);
      await onAcknowledge?.(tx, records);
    });
    if (rejected[0])
      onNotice?.(`${sink.id} rejected ${rejected.length} record(s), now set aside: ${rejected[0].reason}`);
    const rejectedIndexes = new Set(outcome.rejected?.map(({ index }) => index));
    this.deliveredCount += records.filter((record, index) => !rejectedIndexes.has(index) && isCounted(record)).length;
    this.rejectedCount += rejected.length;
    await sleep(entries.length < sink.batchSize ? (outcome.delayMs ?? 0) : 0, this.#drainController.signal);
    return true;
  }
}
