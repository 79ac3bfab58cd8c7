import { DAY, SECOND } from '../common/time.js';
import type { ResponseHeaders } from './transport/response-handler.js';

/** The headers with which bot protection services mark a challenge page. Some send them with a 2xx status. */
const BOT_CHALLENGE_HEADERS = [
  { header: 'cf-mitigated', value: /challenge/i, service: 'Cloudflare' },
  { header: 'x-amzn-waf-action', value: /challenge|captcha/i, service: 'AWS WAF' },
  { header: 'x-vercel-mitigated', value: /challenge/i, service: 'Vercel' },
  { header: 'sg-captcha', value: /challenge/i, service: 'SiteGround' },
  { header: 'cdn-challenge', value: /true/i, service: 'Bunny' },
  { header: 'x-dd-b', value: /./, service: 'DataDome' },
];

/** Returns the name of the service if `headers` belong to a bot challenge. */
export function detectBotChallenge(headers: ResponseHeaders): string | undefined {
  for (const { header, value, service } of BOT_CHALLENGE_HEADERS) {
    const headerValue = headers[header];
    if (headerValue && value.test(headerValue)) return service;
  }
  return undefined;
}

const MAX_RETRY_AFTER_MS = 30 * DAY;

/** Parses a `Retry-After` header, in seconds or as an HTTP date, into a future timestamp. */
export function parseRetryAfter(header: string | undefined, now: number): number | undefined {
  if (!header) return undefined;
  // An HTTP date in asctime format has no time zone and is in GMT.
  const dateText = /:\d\d \d{4}\s*$/.test(header) ? `${header} GMT` : header;
  const retryAt = /^\s*\d+(?:\.\d+)?\s*$/.test(header) ? now + Number(header) * SECOND : Date.parse(dateText);
  return retryAt > now ? Math.min(Math.ceil(retryAt), now + MAX_RETRY_AFTER_MS) : undefined;
}

const LINK_HEADER_ENTRY = /<([^<>]*)>((?:\s*;\s*[\w*-]+(?:\s*=\s*(?:"[^"]*"|[^\s,;]*))?)*)/g;
const LINK_HEADER_PARAMETER = /;\s*([\w*-]+)\s*=\s*(?:"([^"]*)"|([^\s,;]*))/g;
const MAX_HEADER_LINK_COUNT = 1000;

/** Returns the parameters of each link in a `Link` header, with its target as `href`. */
export function parseLinkHeader(header: string): Map<string, string>[] {
  return [...header.matchAll(LINK_HEADER_ENTRY)]
    .slice(0, MAX_HEADER_LINK_COUNT)
    .map(([, href = '', parameters = '']) => {
      const attributes = new Map<string, string>();
      for (const [, name = '', quoted, unquoted = ''] of parameters.matchAll(LINK_HEADER_PARAMETER)) {
        attributes.set(name.toLowerCase(), quoted ?? unquoted);
      }
      return attributes.set('href', href);
    });
}
