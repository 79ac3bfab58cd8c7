import { combineSignals } from '../common/timeout.js';
import type { OutboxRelay } from './outbox-relay.js';

/** An asynchronous function that must return soon after its `signal` aborts. */
export type AbortableTask = (signal: AbortSignal) => Promise<void>;
export type Relay = Pick<OutboxRelay<unknown>, 'run' | 'drain'>;

/**
 * Runs `produce` concurrently with `relays`, then drains them. The signal passed to `produce` aborts when `signal`
 * does, when a sink fails permanently, or when all relays have reached their `limit`.
 */
export async function runWithRelays(
  relays: readonly Relay[],
  signal: AbortSignal | undefined,
  produce: AbortableTask,
): Promise<void> {
  const controller = new AbortController();
  const abort = () => controller.abort();
  let hasProducerEnded = false;
  const onAbort = () => {
    abort();
    if (hasProducerEnded) for (const relay of relays) relay.drain(0);
  };
  signal?.addEventListener('abort', onAbort);
  if (signal?.aborted) abort();
  const running = relays.map((relay) => relay.run());
  if (running.length > 0) Promise.all(running).then(abort, abort);
  const [producerResult] = await Promise.allSettled([produce(controller.signal)]);
  hasProducerEnded = true;
  for (const relay of relays)
    relay.drain(controller.signal.aborted || producerResult.status === 'rejected' ? 0 : undefined);
  const outcomes = await Promise.allSettled(running);
  signal?.removeEventListener('abort', onAbort);
  for (const outcome of [...outcomes, producerResult]) if (outcome.status === 'rejected') throw outcome.reason;
}

/** Runs `tasks` concurrently. If one rejects, the others are aborted, and its error is thrown once all have settled. */
export async function runTaskGroup(signal: AbortSignal | undefined, tasks: readonly AbortableTask[]): Promise<void> {
  const controller = new AbortController();
  const groupSignal = combineSignals(controller.signal, signal);
  const running = tasks.map((task) => task(groupSignal));
  Promise.all(running).catch(() => controller.abort());
  const outcomes = await Promise.allSettled(running);
  for (const outcome of outcomes) if (outcome.status === 'rejected') throw outcome.reason;
}
