import * as fc from 'fast-check';
import { expect, test } from 'vitest';
import { createSkipProblem } from '../../src/discovery/link-problem.js';
import { getHostRole, normalizeLink } from '../../src/url/normalize-link.js';
import { containsSecret } from '../../src/url/validate.js';

const normalizeToString = (text) => String(normalizeLink(text));

test.each([
  ['  HTTP://Site.Example./a#top ', 'http://site.example/a'],
  ['site.example', 'https://site.example/'],
  ['site.example:8080/a', 'https://site.example:8080/a'],
  ['//site.example/a', 'https://site.example/a'],
  ['bücher.example', 'https://xn--bcher-kva.example/'],
  ['feed://site.example/a', 'http://site.example/a'],
  ['feed:http://site.example/a', 'http://site.example/a'],
  ['http://site.example/?utm_source=a&fbclid=b&mc_cid=c&gclid=d&igshid=e', 'http://site.example/'],
  ['http://site.example/?a=1%202+3&UTM_medium=x&amp;utm_term=y&b', 'http://site.example/?a=1%202+3&b'],
  ['http://site.example/a;jsessionid=0A1B.node1?PHPSESSID=0a1b&id=2', 'http://site.example/a?id=2'],
  ['https://www.google.com/url?q=http://site.example/%3Futm_source%3Da&sig=1', 'http://site.example/'],
  ['https://l.facebook.com/l.php?u=https://go.bsky.app/redirect%3Fu%3Dhttp://site.example', 'http://site.example/'],
  ['https://go.bsky.app/redirect?u=http://ann:pw@site.example/', 'SecretInLink'],
  ['', 'NotALink'],
  ['word', 'NotALink'],
  ['ann@site.example', 'NotALink'],
  ['javascript:alert(1)', 'NotALink'],
  ['file:///etc/hosts', 'NotALink'],
  ['ftp://site.example/', 'NotALink'],
  ['https://media1.giphy.com/a', 'FeedlessHost'],
  ['http://site.example/a.MP4?t=1', 'MediaLink'],
  ['http://site.example/?file=a.pdf', 'http://site.example/?file=a.pdf'],
])('normalizes %s to %s', (text, expected) => expect(normalizeToString(text)).toBe(expected));

test('accepts 2,048 characters, excluding tracking parameters', () => {
  const maxLengthUrl = 'http://site.example/'.padEnd(2048, 'a');
  expect(normalizeToString(`${maxLengthUrl}?utm_source=a`)).toBe(maxLengthUrl);
  expect(normalizeToString(`${maxLengthUrl}a`)).toBe('LinkTooLong');
});

test('a host role matches subdomains but not other suffixes', () => {
  expect(['bit.ly', 'www.bit.ly', 'orbit.ly', 'bit.ly.example'].map(getHostRole)).toEqual([
    'shortener',
    'shortener',
    undefined,
    undefined,
  ]);
});

const HEX = '0a1b2c3d'.repeat(5);

test.each([
  'https://ann@site.example/feed',
  `https://www.patreon.com/rss/ann?auth=${HEX}`,
  `https://github.com/ann.private.atom?token=${HEX}`,
  `https://gitlab.com/ann.atom?feed_token=glft-${HEX}`,
  `https://www.reddit.com/.rss?feed=${HEX}&user=ann`,
  `https://api.substack.com/feed/podcast/1/private/${HEX}.rss`,
  `https://show.supercast.com/feeds/${HEX}`,
  `https://show.supportingcast.fm/content/eyJ${HEX}.rss`,
  `https://letter.passport.online/feed/rss/${HEX}`,
  `https://subscribers.transistor.fm/${HEX}`,
  `https://kill-the-newsletter.com/feeds/${HEX}.xml`,
  `https://forum.example/latest.rss?user_api_key=${HEX}`,
  `https://tracker.example/issues.atom?key=${HEX}`,
  `https://bucket.example/feed.xml?X-Amz-Signature=${HEX}`,
])('%s is private', (href) => {
  expect(normalizeLink(href)).toBe('SecretInLink');
  expect(createSkipProblem(href, 'SecretInLink').link).toBe(`https://${new URL(href).host}/…`);
  expect(normalizeLink(href, { keepsSecrets: true }).href).toBe(href);
});

test.each([
  'https://site.example/?feed=rss2',
  'https://site.example/rss?author=ann&key=news&code=de&token=',
  'https://site.example/rss?passage=john3&design=2',
  'https://site.example/private/thoughts/feed',
  'https://site.example/token/secret-of-passwords',
  'https://shop.example/?SID=partner-gb-5590006219292612000',
  `https://feeds.acast.com/public/shows/${HEX}`,
])('%s is public', (href) => expect(containsSecret(new URL(href))).toBe(false));

test.each([
  [`http://ann:${'p'.repeat(300)}@site.example/a`, 'SecretInLink', 'http://site.example/…'],
  ['http://ann:p/w@site.example/a', 'NotALink', 'http://site.example/a'],
  ['ann:pw@site.example/a?token=1', 'NotALink', 'site.example/a/…'],
])('reports a skipped link without its credentials', (text, cause, link) => {
  expect(createSkipProblem(text, cause).link).toBe(link);
});

test('returns a skip cause or an idempotently normalized http(s) URL for any text', async () => {
  const parts = [
    'http://',
    'feed:',
    '//',
    'a.example',
    '.',
    '/',
    '?',
    '&',
    '#',
    '%',
    '@',
    ':',
    ' ',
    'utm_a=1',
    'é',
    '[',
  ];
  const fragmentArrays = fc.array(fc.constantFrom(...parts, 'google.com/url?q=', ';jsessionid=1'), { maxLength: 12 });
  const texts = fc.oneof(
    fragmentArrays.map((fragments) => fragments.join('')),
    fc.webUrl({ withQueryParameters: true, withFragments: true }),
    fc.string({ unit: 'binary' }),
  );
  const assertIdempotent = (text) => {
    const url = normalizeLink(text);
    if (typeof url === 'string') return;
    expect(url.protocol).toMatch(/^https?:$/);
    expect(normalizeToString(url.href)).toBe(url.href);
  };
  await fc.assert(fc.property(texts, assertIdempotent), { seed: 3, numRuns: 20_000 });
});
