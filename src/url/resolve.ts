import { hasImpliedScheme, parseHttpUrl, replaceFeedScheme, stripFragment } from './parse.js';
import { MAX_URL_LENGTH } from './validate.js';

// Matches a URL that the parser would return unchanged. Most do, and the test costs far less than parsing.
const NORMALIZED_URL = /^https?:\/\/(?:[a-z\d-]{1,44}\.){1,5}[a-z]{2,24}\/[\w.~!$&()*+,;=:@%/?#-]*$/;
const DOT_SEGMENT = /\/(?:\.|%2e)/i;
const SCHEMELESS = /^www\.[\w-]+\.[a-z]/i;
const MAX_REFERENCE_LENGTH = 8192;
/** The DNS limit. */
const MAX_HOST_LENGTH = 253;
/** Twice the link length limit, since white space and tracking parameters are stripped later. */
const MAX_HREF_LENGTH = 2 * MAX_URL_LENGTH;

/** Resolves a `reference` in a feed against `base`. Returns undefined unless the result is an http(s) URL. */
export function resolveReference(reference: string | undefined, base: string | undefined): string | undefined {
  const trimmed = reference?.trim();
  if (!trimmed || trimmed.length > MAX_REFERENCE_LENGTH) return undefined;
  if (NORMALIZED_URL.test(trimmed) && !DOT_SEGMENT.test(trimmed)) return trimmed;
  const url = parseHttpUrl(SCHEMELESS.test(trimmed) ? `http://${trimmed}` : trimmed, base);
  return url && url.href.length <= MAX_REFERENCE_LENGTH && url.hostname.length <= MAX_HOST_LENGTH
    ? url.href
    : undefined;
}

/** Resolves an `href` in a page against `base`, without its fragment. Returns undefined unless it is an http(s) URL. */
export function resolveHref(href: string | undefined, base: URL): URL | undefined {
  if (!href || href.length > MAX_HREF_LENGTH) return undefined;
  const trimmed = href.trim();
  const reference = replaceFeedScheme(trimmed);
  const url = reference ? parseHttpUrl(reference, base.href) : undefined;
  // `feed://` does not say whether the host has http, and the page's own scheme is known to work.
  if (reference !== trimmed && url?.host === base.host && hasImpliedScheme(trimmed)) url.protocol = base.protocol;
  return url && url.href.length <= MAX_HREF_LENGTH ? stripFragment(url) : undefined;
}
