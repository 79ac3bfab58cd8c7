import type { Rejection, SendOutcome } from './sink.js';

/** The outcome of one request. `rejected` is caused by its entries, not by the destination. */
export type RequestOutcome = { kind: 'accepted' } | { kind: 'rejected' | 'unavailable'; reason: string };

type Sized = { bytes: number };

/**
 * Sends `entries` in order, in requests of at most `maxBytes`; a larger entry is sent alone. The entries of a rejected
 * request are resent individually, so that only the invalid ones are rejected.
 */
export async function sendInRequests<Entry extends Sized>(
  entries: readonly Entry[],
  maxBytes: number,
  sendRequest: (entries: Entry[]) => Promise<RequestOutcome>,
): Promise<SendOutcome> {
  const rejected: Rejection[] = [];
  for (let start = 0, unbatchedEnd = 0; start < entries.length;) {
    const end = start < unbatchedEnd ? start + 1 : findRequestEnd(entries, start, maxBytes);
    const outcome = await sendRequest(entries.slice(start, end));
    if (outcome.kind === 'unavailable') return { kind: 'unavailable', reason: outcome.reason };
    if (outcome.kind === 'rejected' && end - start > 1) {
      unbatchedEnd = end;
      continue;
    }
    if (outcome.kind === 'rejected') rejected.push({ index: start, reason: outcome.reason });
    start = end;
  }
  return rejected.length > 0 ? { kind: 'accepted', rejected } : { kind: 'accepted' };
}

function findRequestEnd(entries: readonly Sized[], start: number, maxBytes: number): number {
  let bytes = 0;
  for (let end = start; end < entries.length; end++) {
    bytes += entries[end]?.bytes ?? 0;
    if (bytes > maxBytes && end > start) return end;
  }
  return entries.length;
}
