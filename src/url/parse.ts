import { extractSubscribedUrl } from './subscribe-url.js';
import { isHttpUrl } from './validate.js';

/** DNS permits 127 labels. Millions of repetitions of a group would overflow the regular expression stack. */
const BARE_DOMAIN =
  /^(?:\/\/)?(?:(?:[^\s/:@.?#]+\.){1,127}[^\s/:@.?#]+\.?|localhost|\[[\da-f:]+\])(?::\d+)?(?:[/?#]|$)/i;
/** Schemes that hand a URL to a feed reader. Group 1 is set if the scheme only prefixes an http(s) URL. */
const FEED_SCHEME = /^(?:feed|itpc|pcast|podcast):(?:(?:\/\/)?(?=(https?:))|\/\/)/i;
const ACCOUNT_HANDLE = /^@(\w[\w.-]*)@((?:[^\s/:@.?#\\]+\.){1,127}[^\s/:@.?#\\]+)$/;

/** Returns whether `text` is a domain without a scheme, with or without a path. */
export function isBareDomain(text: string): boolean {
  return !/^https?:/i.test(text) && BARE_DOMAIN.test(text);
}

/** Returns whether `text` leaves open if it is on http or https: a bare domain, or `feed://host`. */
export function hasImpliedScheme(text: string): boolean {
  const match = FEED_SCHEME.exec(text);
  return match ? !match[1] : isBareDomain(text);
}

/** Returns `href` with https in place of http, or the reverse. */
export function toggleScheme(href: string): string {
  return href.startsWith('https:') ? href.replace('https:', 'http:') : href.replace('http:', 'https:');
}

/** Returns the profile URL for a fediverse handle, `@user@host`, or undefined if `text` is none. */
export function getProfileUrl(text: string): string | undefined {
  const match = ACCOUNT_HANDLE.exec(text);
  return match ? `https://${match[2]}/@${match[1]}` : undefined;
}

/** Rewrites `feed://host` to `http://host`, and `feed:https://host` to `https://host`. Likewise podcast schemes. */
export function replaceFeedScheme(text: string): string {
  return text.replace(FEED_SCHEME, (_, innerScheme) => (innerScheme ? '' : 'http://'));
}

/** Resolves `reference` against `base` as a browser does. Returns undefined unless the result is an http(s) URL. */
export function parseHttpUrl(reference: string, base?: string): URL | undefined {
  const url = URL.parse(reference, base);
  return url && isHttpUrl(url) ? url : undefined;
}

/** Parses a URL that was typed or posted. A bare domain gets `https`, and a subscribe URL gives its feed. */
export function parseTypedUrl(text: string): URL | undefined {
  const input = text.trim();
  const href = isBareDomain(input) ? `https://${input.replace(/^\/\//, '')}` : input;
  return parseHttpUrl(getProfileUrl(href) ?? replaceFeedScheme(extractSubscribedUrl(href) ?? href));
}

/** Removes the final dot of the hostname from `url`, in place. */
export function stripHostnameDot(url: URL): URL {
  if (url.hostname.endsWith('.')) url.hostname = url.hostname.slice(0, -1);
  return url;
}

/** Removes the fragment from `url`, in place. The check avoids the setter, which parses the URL again. */
export function stripFragment(url: URL): URL {
  if (url.href.includes('#')) url.hash = '';
  return url;
}
