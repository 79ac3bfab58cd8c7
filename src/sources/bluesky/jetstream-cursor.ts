import { UsageError } from '../../common/errors.js';
import { DAY } from '../../common/time.js';
import { COLLECTIONS, POST_COLLECTION } from './record-links.js';

/** A position in the firehose. A sequence number is valid only on the host that issued it. */
export type Cursor = {
  host: string;
  sequence?: number;
  timeUs: number;
  /** The time of the last heartbeat on a low-volume stream. */
  heartbeatAt?: number;
  /** Fingerprints of the latest events with links. */
  recent?: number[];
};

export const MAX_EVENT_BYTES = 32 * 1024 * 1024;
/** Hosts timestamp the same event slightly differently, and one host's timestamps are not monotonic. */
export const REWIND_US = 10_000_000;
/** The network is never idle this long, so a larger jump means that events were skipped. */
const GAP_THRESHOLD_US = 60_000_000;
/** The shortest default retention of the servers. */
const RETENTION_MS = DAY;

/** Returns the subscription URL for `server`, which may omit the scheme, path or query. */
export function createSubscriptionUrl(server: string): URL {
  const href = (server.includes('://') ? server.trim() : `wss://${server.trim()}`).replace(/^http/i, 'ws');
  const url = URL.parse(href);
  if (url?.protocol !== 'ws:' && url?.protocol !== 'wss:') {
    throw new UsageError('Invalid --jetstream: expected wss://HOST or ws://HOST:PORT/subscribe.');
  }
  if (url.pathname === '/' || url.pathname.startsWith('/xrpc/')) url.pathname = '/subscribe';
  url.hash = '';
  const query = url.searchParams;
  // With either parameter, the server would send no readable events.
  query.delete('compress');
  query.delete('requireHello');
  // A v2 URL names its filters differently, and has parameters that v1 lacks.
  for (const [v2Name, name] of Object.entries({ collections: 'wantedCollections', dids: 'wantedDids' }))
    for (const value of query.getAll(v2Name)) query.append(name, value);
  for (const name of ['collections', 'dids', 'kinds', 'zstdDictionary']) query.delete(name);
  if (!query.has('wantedCollections')) for (const name of COLLECTIONS) query.append('wantedCollections', name);
  if (!query.has('maxMessageSizeBytes')) query.set('maxMessageSizeBytes', String(MAX_EVENT_BYTES));
  return url;
}

/** Returns whether the subscription filter is so selective that hours may pass without an event. */
export function isLowVolume({ searchParams }: URL): boolean {
  const matchesPosts = (name: string) =>
    name === POST_COLLECTION || (name.endsWith('*') && POST_COLLECTION.startsWith(name.slice(0, -1)));
  return searchParams.has('wantedDids') || !searchParams.getAll('wantedCollections').some(matchesPosts);
}

export function getSequenceForHost(host: string, cursor: Cursor): number | undefined {
  return cursor.host === host ? cursor.sequence : undefined;
}

export function createResumeUrl(server: URL, cursor: Cursor): URL {
  const url = new URL(server);
  url.searchParams.set('cursor', String(getSequenceForHost(url.host, cursor) ?? cursor.timeUs - REWIND_US));
  return url;
}

/** Classifies a resumption from its first event. A server never reports that it started at another position. */
export function classifyResumption(
  cursor: Cursor,
  firstEvent: Cursor,
  { isLowVolume, connectedAt }: { isLowVolume: boolean; connectedAt: number },
): 'continuous' | 'wrong-sequence' | 'gap' {
  const jumpUs = firstEvent.timeUs - cursor.timeUs;
  const offlineMs = connectedAt - Math.max(cursor.timeUs / 1000, cursor.heartbeatAt ?? 0);
  const isGap = jumpUs > GAP_THRESHOLD_US && (!isLowVolume || offlineMs > RETENTION_MS);
  const sequence = getSequenceForHost(firstEvent.host, cursor);
  if (sequence === undefined) return isGap ? 'gap' : 'continuous';
  return (firstEvent.sequence ?? -1) < sequence || jumpUs < -GAP_THRESHOLD_US || isGap
    ? 'wrong-sequence'
    : 'continuous';
}

/** Returns whether `event` precedes the requested time. Servers resume by time up to an hour early. */
export function isReplayed(resumedAt: Cursor, event: Cursor, now: number): boolean {
  // A cursor in the future comes from clock skew, and would cause every event to be skipped.
  return event.timeUs < resumedAt.timeUs - REWIND_US && resumedAt.timeUs <= now * 1000 + GAP_THRESHOLD_US;
}

/**
 * Returns the cursor after `event`. Events in the rewind window keep `timeUs`, or each reconnection would move it
 * backwards.
 */
export function advanceCursor(cursor: Cursor, event: Cursor): Cursor {
  const isInRewindWindow = event.timeUs < cursor.timeUs && event.timeUs >= cursor.timeUs - REWIND_US;
  return isInRewindWindow ? { ...event, timeUs: cursor.timeUs } : event;
}
