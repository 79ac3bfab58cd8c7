import { hash } from 'node:crypto';
import { parseRetryAfter } from '../http/response-headers.js';
import { HttpEndpoint } from './http-endpoint.js';
import { type RequestOutcome, sendInRequests } from './request-batching.js';
import type { Sink } from './sink.js';

/** Other statuses, such as 401 or 404, would apply to every record, so the records stay in the outbox. */
const RECORD_ERROR_STATUSES = new Set([400, 409, 413, 422]);

/** Creates a sink that posts each record as JSON. */
export function createWebhookSink<Record>(url: string, { timeoutMs }: { timeoutMs?: number } = {}): Sink<Record> {
  const endpoint = new HttpEndpoint(url, 'The webhook', timeoutMs);
  const { origin, pathname, search, href } = endpoint.url;
  let backoffUntil = 0;

  async function postRecord(body: string | undefined, signal?: AbortSignal): Promise<RequestOutcome> {
    if (Date.now() < backoffUntil) {
      return { kind: 'unavailable', reason: `in backoff until ${new Date(backoffUntil).toISOString()} (Retry-After)` };
    }
    const response = await endpoint.request('POST', pathname + search, body, signal);
    if (response.kind === 'unavailable') return response;
    if (response.status < 300) return { kind: 'accepted' };
    backoffUntil = parseRetryAfter(response.headers['retry-after']?.toString(), Date.now()) ?? 0;
    // The response body is omitted from the reason, because error pages repeat the secret path.
    return {
      kind: RECORD_ERROR_STATUSES.has(response.status) ? 'rejected' : 'unavailable',
      reason: response.statusLine,
    };
  }

  return {
    // The path and query are often the secret. Their hash distinguishes webhooks on one host.
    id: `webhook ${origin} ${hash('sha256', href).slice(0, 8)}`,
    // Each record is acknowledged individually, so that a failure resends no other.
    batchSize: 1,
    send(records, signal) {
      const entries = records.map((record) => ({ body: JSON.stringify(record), bytes: Number.POSITIVE_INFINITY }));
      return sendInRequests(entries, 0, ([entry]) => postRecord(entry?.body, signal));
    },
    close: () => endpoint.close(),
  };
}
