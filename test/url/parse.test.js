import { expect, test } from 'vitest';
import { normalizeLink } from '../../src/url/normalize-link.js';
import { resolveHref } from '../../src/url/resolve.js';
import { getFingerprintLinkKey, getMergeLinkKey } from '../../src/url/tracking.js';
import { parseUserUrl } from '../../src/url/user-input.js';

test.each([
  ['feed://site.example/a', 'http://site.example/a'],
  [' FEED://site.example/a#top', 'http://site.example/a'],
  ['itpc://site.example/a', 'http://site.example/a'],
  ['pcast://site.example/a', 'http://site.example/a'],
  ['feed:https://site.example/a', 'https://site.example/a'],
  ['feed://https://site.example/a', 'https://site.example/a'],
])('%s means %s in a crawl, in a subscription and in a page', (text, expected) => {
  const pageUrl = new URL('https://other.example/');
  expect([normalizeLink(text).href, parseUserUrl(text), resolveHref(text, pageUrl).href]).toEqual(
    Array(3).fill(expected),
  );
});

test.each([
  ['https://www.site.example/a/', 'site.example/a', 'site.example/a'],
  ['http://site.example/a/?utm_source=x', 'site.example/a', 'site.example/a'],
  ['http://site.example/a?ref=x&id=1', 'site.example/a&id=1', 'site.example/a?ref=x&id=1'],
  ['http://site.example/a?fbclid=x#top', 'site.example/a?fbclid=x#top', 'site.example/a#top'],
])('the link keys of %s are stable', (link, fingerprintKey, mergeKey) => {
  expect([getFingerprintLinkKey(link), getMergeLinkKey(link)]).toEqual([fingerprintKey, mergeKey]);
});

test.each([
  ['https://feedly.com/i/subscription/feed%2Fhttps%3A%2F%2Fsite.example%2Fa%3Fb%3D1', 'https://site.example/a?b=1'],
  ['feedly.com/i/subscription/feed/https://site.example/a%20b?c=1&d=2', 'https://site.example/a%20b?c=1&d=2'],
  ['https://www.inoreader.com/?add_feed=http%3A%2F%2Fsite.example%2Fa&utm_source=x', 'http://site.example/a'],
  ['https://newsblur.com/?url=feed://site.example/a', 'http://site.example/a'],
  ['https://reader.example/?url=http://site.example/a', 'https://reader.example/?url=http://site.example/a'],
  ['@ann@social.example', 'https://social.example/@ann'],
])('%s means %s in a crawl and in a subscription', (text, expected) => {
  expect([normalizeLink(text).href, parseUserUrl(text)]).toEqual([expected, expected]);
});

test("a page's feed:// link to its own host has the page's scheme", () => {
  expect(resolveHref('feed://site.example/a', new URL('https://site.example/')).href).toBe('https://site.example/a');
});
