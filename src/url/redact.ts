import { parseUserUrl } from './user-input.js';
import { containsSecret } from './validate.js';

const MAX_REDACTED_LENGTH = 200;

/**
 * Returns `text` for a message: truncated, without credentials and query, and without path and fragment unless
 * `keepsPath` is set. `text` need not be a valid URL.
 */
export function redactUrl(text: string, { keepsPath = false } = {}): string {
  const [, scheme = '', rest = ''] = /^([^/]{0,20}\/\/)?(.*)$/s.exec(text) ?? [];
  // A colon that starts no port starts a password, which may contain an unescaped slash.
  const hasPassword = /^[^/?#:[]*:(?!\d*(?:[/?#]|$))/.test(rest);
  const redacted = scheme + rest.replace(hasPassword ? /^(?:[^/]*@|.*@)/s : /^[^/]*@/, '');
  return redacted.slice(0, MAX_REDACTED_LENGTH).replace(keepsPath ? /\?.*/s : /(?<=[^:/])[/?#].*/s, '/…');
}

/**
 * Replaces the possible secrets in `url` with `***`. It keeps the path of a database URL, but not that of an http(s)
 * URL, which may be a token.
 */
export function maskUrlSecrets(url: string): string {
  const [, scheme = '', rest = ''] = /^(.*?:\/\/)?(.*)$/s.exec(url) ?? [];
  const withoutPassword = /password=/i.test(rest) ? rest.replace(/\?.*/s, '?***') : rest;
  // A password that is not percent-encoded may contain any character, so everything up to the last `@` is masked.
  const masked = withoutPassword.replace(/^.*@/s, '***@');
  return scheme + masked.replace(/^https?:/i.test(scheme) ? /([/?]).+/s : /(\?).+/s, '$1***');
}

/** Returns `href` without its `user:password@`. */
export function stripCredentials(href: string): string {
  if (!href.includes('@')) return href;
  const url = new URL(href);
  url.username = '';
  url.password = '';
  return url.href;
}

/** Returns the host of a private feed's URL, which is the only part that may be shown. */
export function getDisplayHost(url: string): string {
  return URL.parse(url.includes('://') ? url : (parseUserUrl(url) ?? ''))?.host ?? '';
}

/** Returns `text` with each URL replaced by its host. */
export function replaceUrlsWithHosts(text: string): string {
  return text.includes('://') ? text.replace(/\b(?:https?|feed):\/\/\S+/gi, getDisplayHost) : text;
}

/** Returns the base for resolving a source's relative links, so that they inherit no credentials, query or token. */
export function getSafeBaseUrl(url: string): string {
  const { origin, pathname } = new URL(url);
  return containsSecret(new URL(origin + pathname)) ? `${origin}/` : origin + pathname;
}
