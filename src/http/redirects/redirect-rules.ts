import { createPermanentFailure, type Failure } from '../failure.js';
import type { RedirectState } from '../fetch-result.js';

export const MAX_REDIRECTS = 10;
const PERMANENT_REDIRECT_STATUSES = new Set([301, 308]);
const REDIRECT_STATUSES = new Set([...PERMANENT_REDIRECT_STATUSES, 302, 303, 307]);
const LOGIN_HOST = /^(?:accounts?|auth|consent|guce|login|myprivacy|signin|sso)\.[^.]+\./;
const LOGIN_PATH =
  /\/(?:log-?in|sign[-_]?in|wp-login|authwall|authorize|(?:cookie-?|collect)?consent|cookiewall|privacy-?gate|login_required)(?:\.\w+|\/)?$/i;
const RETURN_PARAMETER =
  /[?&][\w.-]{0,20}(?:redir|return|continue|callback|next|back|goto|service|state)[\w.-]{0,20}=/i;

export function isRedirect(status: number): boolean {
  return REDIRECT_STATUSES.has(status);
}

export function isPermanentRedirect(status: number): boolean {
  return PERMANENT_REDIRECT_STATUSES.has(status);
}

export function isLoginOrConsent(url: URL): boolean {
  return LOGIN_HOST.test(url.hostname) || LOGIN_PATH.test(url.pathname);
}

/** Whether the query of `target` carries a return URL or state for `from`, as requests to identity providers do. */
export function hasReturnParameter(target: URL, from: URL): boolean {
  return target.search.includes(from.hostname) || RETURN_PARAMETER.test(target.search);
}

/**
 * Header bytes are decoded as Latin-1. Browsers percent-encode each non-ASCII byte of `Location`, whatever its
 * encoding.
 */
export function parseLocationHeader(header: string | undefined, base: string): URL | null {
  const escaped = header?.replace(/[\x80-\xff]/g, (byte) => `%${byte.charCodeAt(0).toString(16).toUpperCase()}`);
  const target = escaped ? URL.parse(escaped, base) : null;
  if (target?.href.includes('#')) target.hash = '';
  return target;
}

/**
 * Copies the credentials of `from` to a `target` of the same origin, or of its https counterpart. A relative `Location`
 * inherits them when it is parsed.
 */
export function inheritCredentials(target: URL, from: URL): void {
  if (!(from.username || from.password) || target.username || target.password) return;
  if (target.host !== from.host || (target.protocol !== from.protocol && target.protocol !== 'https:')) return;
  target.username = from.username;
  target.password = from.password;
}

/** Returns the state after a redirect to `target`, or a failure if it exceeds `MAX_REDIRECTS`. */
export function applyRedirect(route: RedirectState, status: number, target: URL): RedirectState | Failure {
  if (route.redirectCount >= MAX_REDIRECTS)
    return createPermanentFailure('BadRedirect', `more than ${MAX_REDIRECTS} redirects`, status);
  const isPermanentMove = PERMANENT_REDIRECT_STATUSES.has(status) && route.permanentUrl === route.url;
  return {
    url: target.href,
    permanentUrl: isPermanentMove ? target.href : route.permanentUrl,
    redirectCount: route.redirectCount + 1,
  };
}
