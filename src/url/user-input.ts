import { hash } from 'node:crypto';
import { hasImpliedScheme, isBareDomain, parseTypedUrl, stripFragment, toggleScheme } from './parse.js';
import { validateUrl } from './validate.js';

/** Without a scheme, only the extension distinguishes a mistyped file name from a host. */
const FILE_EXTENSION = /\.(?:opml|xml|rss|atom|jsonl?|txt|text|list|lst|csv|tsv|md|html?|ya?ml|gz|bak|xlsx?)$/i;
const HOST = /\.(?:[a-z]{2,}|xn--[a-z\d-]+)\.?$|^\d+\.\d+\.\d+\.\d+$|^localhost$/;

/**
 * Parses user input as an http(s) URL; `example.com/feed` and `feed://…` are accepted. Returns undefined if invalid.
 */
export function parseUserUrl(input: string): string | undefined {
  const text = input.trim();
  const url = /^[./\\]/.test(text) ? undefined : parseTypedUrl(text);
  if (!url || validateUrl(url, { isUserProvided: true })) return undefined;
  return isBareDomain(text) && !isPlausibleHost(url, text) ? undefined : stripFragment(url).href;
}

function isPlausibleHost({ username, hostname, pathname }: URL, text: string): boolean {
  // The URL parser reads "2024" and "1.5" as IP addresses.
  if (username || !HOST.test(hostname) || (/^[\d.]+$/.test(hostname) && !text.startsWith(hostname))) return false;
  return pathname !== '/' || text.endsWith('/') || !FILE_EXTENSION.test(hostname);
}

/** Returns the URLs that `input` may denote, most likely first: https for a bare domain, http for `feed://`. */
export function getCandidateUrls(input: string): string[] {
  const url = parseUserUrl(input);
  if (!url) return [];
  return hasImpliedScheme(input.trim()) ? [url, toggleScheme(url)] : [url];
}

/** Returns the store key of each candidate URL of `input`. */
export function getCandidateUrlKeys(input = ''): string[] {
  return getCandidateUrls(input).map(computeUrlKey);
}

/** Returns the hash that identifies `href` in the store without revealing it. */
export function computeUrlKey(href: string): string {
  return hash('sha256', href, 'base64url').slice(0, 22);
}
