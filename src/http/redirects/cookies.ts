import { LRUCache } from 'lru-cache';
import { MINUTE } from '../../common/time.js';

/** A raw `Set-Cookie` header. It is parsed only if a later request of the same redirect chain may need it. */
export type SetCookie = { header: string; url: string };

/** The per-domain minimums that RFC 6265 requires of a browser. */
const COOKIE_LIMITS = { maxCount: 50, maxBytes: 4096 };

export function appendCookies(cookies: readonly SetCookie[], headers: readonly string[], url: string): SetCookie[] {
  const validHeaders = headers.filter(
    (header) => header.length <= COOKIE_LIMITS.maxBytes && !/[^\t -~\x80-\xff]/.test(header),
  );
  return [...cookies, ...validHeaders.map((header) => ({ header, url }))].slice(-COOKIE_LIMITS.maxCount);
}

/** Returns the `Cookie` header that a browser would send to `target`. */
export async function buildCookieHeader(cookies: readonly SetCookie[], target: string): Promise<string> {
  const { CookieJar } = await import('tough-cookie');
  const jar = new CookieJar(undefined, { looseMode: true });
  for (const { header, url } of cookies) await jar.setCookie(header, url, { ignoreError: true }).catch(() => {});
  return jar.getCookieString(target).catch(() => '');
}

/**
 * Creates the in-memory cache for the cookies of redirect chains that are queued as tasks of another site, keyed by
 * `permanentUrl`. In a cluster, each worker thus holds the cookies of its own sites, and needs no others.
 */
export function createRedirectCookieCache(): LRUCache<string, SetCookie[]> {
  return new LRUCache({
    ttl: 10 * MINUTE,
    maxSize: 2 * 2 ** 20,
    sizeCalculation: (cookies) => cookies.reduce((size, { header, url }) => size + header.length + url.length, 100),
  });
}
