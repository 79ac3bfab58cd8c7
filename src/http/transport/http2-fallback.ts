import type { Failure } from '../failure.js';
import { detectBotChallenge } from '../response-headers.js';
import type { HttpResponse, Retry } from './response-handler.js';

/** Forbidden, Misdirected Request, Upgrade Required and HTTP Version Not Supported. */
const REFUSAL_STATUSES = new Set([403, 421, 426, 505]);

/**
 * Whether the `outcome` of an HTTP/1.1 request over TLS may mean that the server accepts only HTTP/2. That is not
 * offered at first, since its session costs more CPU time than a few requests save.
 */
export function mayRequireHttp2(outcome: HttpResponse | Failure | Retry, isHandshakeComplete: boolean): boolean {
  if (outcome.kind === 'retry') return outcome.needsLenientParser === true;
  if (outcome.kind === 'response') return REFUSAL_STATUSES.has(outcome.status) && !detectBotChallenge(outcome.headers);
  if (outcome.cause === 'TlsError') return outcome.reason.includes('NO_APPLICATION_PROTOCOL');
  return outcome.cause === 'ConnectionError' && outcome.status === undefined && isHandshakeComplete;
}
