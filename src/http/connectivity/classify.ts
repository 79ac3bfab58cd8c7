import { looksLikeFeed } from '../../feed/parse/parse-feed.js';
import { getSite } from '../../url/site.js';
import { type Failure, isNoResponseFailure } from '../failure.js';
import { isLoginOrConsent, isPermanentRedirect, isRedirect, parseLocationHeader } from '../redirects/redirect-rules.js';
import type { ResourceType } from '../response-body.js';
import type { HttpResponse } from '../transport/response-handler.js';

/** An outcome that a local network outage or a captive portal could have caused. */
export type SuspectFailure = {
  /** Equal for all sites that are affected by the same outage or portal. */
  symptom: string;
  /** Real sites often share this symptom, so it indicates an outage only if the probe URLs show it too. */
  isCommon?: boolean;
  /** Nothing is recorded from this outcome, so the request need not wait for `attributeFailure`. */
  isHarmless?: boolean;
  /** The target of a temporary redirect to another site. A portal may serve its own page there over https. */
  redirectHost?: string;
};

/** `online` is an outcome that requires a working internet connection. `undefined` is inconclusive. */
export type ConnectivitySignal = 'online' | SuspectFailure | undefined;

export const NO_RESPONSE: SuspectFailure = { symptom: 'no response' };
/** Proxy Authentication Required and Network Authentication Required. */
const NETWORK_AUTH_STATUSES = new Set([407, 511]);
const GATEWAY_STATUSES = new Set([401, 403, 502, 503, 504]);
const MAX_PORTAL_PAGE_BYTES = 2 ** 20;
const NON_PORTAL_CONTENT = /application\/(?:rss\+xml|atom\+xml|feed\+json)|^user-agent\s*:/im;

function classifyFailure(url: URL, failure: Failure): ConnectivitySignal {
  const { cause, status, isTransient, interceptor, retryAt } = failure;
  if (cause === 'PrivateAddress') {
    // Link lists do contain hostnames that resolve to loopback, but captive portals do not use that range.
    return interceptor
      ? { symptom: `address ${interceptor}`, isCommon: /^(?:127\.|0\.|::)/.test(interceptor) }
      : undefined;
  }
  if (interceptor) return { symptom: `certificate by ${interceptor}` };
  if (cause === 'TlsError' || isNoResponseFailure(failure)) return NO_RESPONSE;
  if (status === undefined) return undefined;
  if (cause !== 'HttpError') return isTransient ? { symptom: 'truncated response', isCommon: true } : 'online';
  if (url.protocol === 'https:') return 'online';
  if (NETWORK_AUTH_STATUSES.has(status)) return { symptom: `HTTP ${status}` };
  return GATEWAY_STATUSES.has(status) && !retryAt ? { symptom: `HTTP ${status}`, isCommon: true } : 'online';
}

function classifyRedirect(url: URL, resourceType: ResourceType, { status, headers }: HttpResponse): ConnectivitySignal {
  const target = parseLocationHeader(headers.location, url.href);
  if (!target) return undefined;
  const staysOnSite = getSite(target.hostname) === getSite(url.hostname);
  if (staysOnSite && !isLoginOrConsent(target)) return undefined;
  return {
    symptom: `redirect to ${staysOnSite ? target.pathname : target.hostname}`,
    // Browsers cache permanent redirects, so portals avoid them.
    isCommon: isPermanentRedirect(status),
    isHarmless: resourceType === 'robots' && target.pathname === url.pathname,
    redirectHost: staysOnSite || isPermanentRedirect(status) ? undefined : target.hostname,
  };
}

function classifyBody(url: URL, resourceType: ResourceType, body: Buffer): ConnectivitySignal {
  if (body.length === 0 || body.length > MAX_PORTAL_PAGE_BYTES || looksLikeFeed(body.subarray(0, 4096)))
    return 'online';
  const bodyPrefix = body.toString('latin1', 0, 65_536);
  if (NON_PORTAL_CONTENT.test(bodyPrefix)) return 'online';
  // A portal's page may contain a session number or the requested hostname.
  const title = /<title>([^<]{1,200})/i.exec(bodyPrefix)?.[1] ?? bodyPrefix.slice(0, 60);
  const symptom = `page ${title.replaceAll(url.hostname, '').replace(/\d+/g, '')}`;
  return { symptom, isHarmless: resourceType === 'robots' || resourceType === 'certificate' };
}

/**
 * Classifies `outcome` as online, suspect or inconclusive. A captive portal can forge a response only if `url` is http.
 */
export function classifyConnectivity(
  url: URL,
  resourceType: ResourceType,
  outcome: HttpResponse | Failure,
): ConnectivitySignal {
  if (outcome.kind === 'failed') return classifyFailure(url, outcome);
  if (url.protocol === 'https:') return 'online';
  return isRedirect(outcome.status)
    ? classifyRedirect(url, resourceType, outcome)
    : classifyBody(url, resourceType, outcome.body);
}

/** Whether an outage or a portal can cause the final `failure` of a request for `url`, including a parse failure. */
export function mayBeLocalFailure(url: URL, failure: Failure): boolean {
  const signal = classifyFailure(url, failure);
  if (failure.cause === 'HttpError') return signal !== 'online';
  if (failure.cause === 'PrivateAddress') return typeof signal === 'object' && !signal.isCommon;
  return failure.cause !== 'RobotsDisallowed';
}
