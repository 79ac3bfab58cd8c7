import { readDataFile } from '../common/package-files.js';
import { parseTypedUrl, stripHostnameDot } from './parse.js';
import { stripTracking } from './tracking.js';
import { MAX_URL_LENGTH, type UrlRejection, validateUrl } from './validate.js';

type LinkRules = {
  shorteners: string[];
  redirectors: Record<string, string[]>;
  feedless: string[];
  feedHosts: string[];
  mediaExtensions: string[];
};

export type SkipCause = Exclude<UrlRejection, 'Blocked'> | 'MediaLink';
export type HostRole = 'shortener' | 'feedless' | 'feed-host';

const rules = readDataFile<LinkRules>('links');
const REDIRECTOR_PARAMETERS = new Map(Object.entries(rules.redirectors));
const HOST_ROLES = new Map<string, HostRole>([
  ...rules.shorteners.map((host) => [host, 'shortener'] as const),
  ...rules.feedless.map((host) => [host, 'feedless'] as const),
  ...rules.feedHosts.map((host) => [host, 'feed-host'] as const),
]);
const MEDIA_EXTENSION = new RegExp(`\\.(?:${rules.mediaExtensions.join('|')})$`, 'i');

export function getHostRole(hostname: string): HostRole | undefined {
  for (let start = 0; start >= 0; start = hostname.indexOf('.', start) + 1 || -1) {
    const role = HOST_ROLES.get(start === 0 ? hostname : hostname.slice(start));
    if (role) return role;
  }
  return undefined;
}

/** Returns the target of a redirector URL that carries it in a query parameter. */
function unwrapRedirector(url: URL): URL | undefined {
  const names = url.search ? REDIRECTOR_PARAMETERS.get(url.hostname.replace(/^www\./, '') + url.pathname) : undefined;
  const target = names?.map((name) => url.searchParams.get(name)).find(Boolean);
  return target ? parseTypedUrl(target) : undefined;
}

/** Returns the URL to fetch for a posted or typed link, or the reason to skip it without a request. */
export function normalizeLink(text: string, { keepsSecrets = false } = {}): URL | SkipCause {
  if (text.length > 4 * MAX_URL_LENGTH) return 'LinkTooLong';
  let url = parseTypedUrl(text);
  if (!url) return 'NotALink';
  for (let inner = unwrapRedirector(url); inner; inner = unwrapRedirector(url)) url = inner;
  stripTracking(stripHostnameDot(url));
  const rejection = validateUrl(url);
  if (rejection === 'LinkTooLong' || (rejection === 'SecretInLink' && !keepsSecrets)) return rejection;
  if (rejection === 'FeedlessHost' || getHostRole(url.hostname) === 'feedless') return 'FeedlessHost';
  return MEDIA_EXTENSION.test(url.pathname) ? 'MediaLink' : url;
}
