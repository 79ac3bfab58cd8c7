import { addAbortListener } from 'node:events';
import { setImmediate } from 'node:timers/promises';
import { sleep } from '../common/time.js';
import type { LinkBatch, Source, SourceContext } from './source.js';

export type LinkInput = Iterable<string> | AsyncIterable<string | readonly string[]>;

export const BATCH_SIZE = 4000;
/** Slowly arriving links are buffered long enough that commits take a small fraction of the time. */
const LINGER = { minMs: 20, maxMs: 500, commitTimeMultiplier: 20 };

export function createLinkBatch(urls: readonly string[]): LinkBatch {
  return { links: urls.map((url) => ({ url })) };
}

/**
 * Coalesces the batches of `input` and submits them, reading at most one batch ahead. Every link that was read is
 * submitted.
 */
export async function submitInBatches(
  input: AsyncIterable<LinkBatch>,
  { signal, submit }: SourceContext,
): Promise<void> {
  const iterator = input[Symbol.asyncIterator]();
  let wake = () => {};
  let batch: LinkBatch = { links: [] };
  let isEnded = false;
  let pendingRead: Promise<void> | undefined;
  let failure: { error: unknown } | undefined;
  const isOpen = () => !isEnded && !signal.aborted;
  const hasCapacity = () => batch.links.length < BATCH_SIZE;
  const isEmpty = () => batch.links.length === 0 && !batch.checkpoints;
  const readBatch = async () => {
    try {
      while (hasCapacity() && isOpen()) {
        const next = await iterator.next();
        if (next.done) isEnded = true;
        else {
          for (const link of next.value.links) batch.links.push(link);
          if (next.value.checkpoints) batch.checkpoints = { ...batch.checkpoints, ...next.value.checkpoints };
        }
        if (!isEmpty()) wake();
      }
    } catch (error) {
      if (!signal.aborted) failure = { error };
      isEnded = true;
    }
    pendingRead = undefined;
    wake();
  };
  using _abortListener = addAbortListener(signal, () => wake());
  try {
    for (let lingerMs = LINGER.minMs; isOpen() || !isEmpty();) {
      if (isOpen() && hasCapacity()) pendingRead ??= readBatch();
      if (isEmpty() && pendingRead) await new Promise<void>((resolve) => (wake = resolve));
      const lingerController = new AbortController();
      await Promise.race([pendingRead, sleep(lingerMs, AbortSignal.any([signal, lingerController.signal]))]);
      lingerController.abort();
      // SQLite is synchronous and never yields to the event loop.
      await setImmediate();
      if (isEmpty()) continue;
      const [readyBatch, startedAt] = [batch, Date.now()];
      batch = { links: [] };
      await submit(readyBatch);
      const { minMs, maxMs, commitTimeMultiplier } = LINGER;
      lingerMs = Math.min(Math.max((Date.now() - startedAt) * commitTimeMultiplier, minMs), maxMs);
    }
  } finally {
    isEnded = true;
    // Lets the input close its file. Not awaited: it queues behind a read that may never complete.
    iterator.return?.().catch(() => {});
  }
  if (failure) throw failure.error;
}

/** Creates a source from an iterable of URLs or arrays of URLs. */
export function createIterableSource(input: LinkInput): Source {
  async function* readBatches(): AsyncIterable<LinkBatch> {
    for await (const urls of typeof input === 'string' ? [input] : input) {
      yield createLinkBatch(typeof urls === 'string' ? [urls] : urls);
    }
  }
  return { progress: {}, read: (context) => submitInBatches(readBatches(), context) };
}
