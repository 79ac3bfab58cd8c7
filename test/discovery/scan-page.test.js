import { load } from 'cheerio';
import * as fc from 'fast-check';
import { expect, test } from 'vitest';
import { parseAndClassifyLink } from '../../src/discovery/classify-link.js';
import { listAnchors } from '../../src/discovery/html/anchors.js';
import { findClientRedirect } from '../../src/discovery/html/client-redirect.js';
import { findFeedAnchors } from '../../src/discovery/html/feed-anchors.js';
import { HtmlPage } from '../../src/discovery/html/html-scanner.js';
import { scanPage } from '../../src/discovery/html/scan-page.js';
import { createFeedLinkTag } from '../support/mock-web.js';

const PAGE_URL = new URL('https://site.example/a/b');
const SEEDED = { seed: 3, numRuns: 2000 };

function extractAllUrls(markup, headers) {
  const page = new HtmlPage(Buffer.from(markup));
  const scan = scanPage(page, PAGE_URL, headers);
  const redirects = [false, true].flatMap((isShortener) => findClientRedirect(page, scan, isShortener) ?? []);
  const anchors = findFeedAnchors(page, listAnchors(page), PAGE_URL, scan.base, { isFeedList: true });
  return [...scan.feedLinks, ...anchors].map(({ url }) => url).concat(redirects);
}

const oneOf = fc.constantFrom;
const generateAttribute = (name, values) =>
  fc
    .tuple(oneOf(' ', '\n', '\t '), oneOf(name, name.toUpperCase()), oneOf('=', ' = '), oneOf('"', "'", ''), values)
    .map(([space, key, equals, quote, value]) => `${space}${key}${equals}${quote}${value}${quote}`);
const linkTag = fc
  .tuple(
    generateAttribute('rel', oneOf('alternate', 'ALTERNATE')),
    generateAttribute(
      'type',
      oneOf('application/rss+xml', 'application/atom&#43;xml', 'application/feed+json', 'text/css'),
    ),
    generateAttribute('href', oneOf('/f', 'g?a=1&amp;b=2', '?a&copy=1', '../é', '//cdn.example/&#x66;')),
    oneOf('', ' title="a > b"', ` title='<link href="/no">'`, ' hidden', ' href="/second"'),
  )
  .chain((attributes) => fc.shuffledSubarray(attributes, { minLength: 4 }))
  .chain((attributes) => oneOf('>', ' />').map((end) => `<link${attributes.join('')}${end}`));
const CONTEXTS = [
  ['', ''],
  ['<!-- ', ' -->'],
  ['<!-->', ''],
  ['<!-- a --!>', ''],
  ['<script>', '</script >'],
  ['<SCRIPT src="a"/>', '</SCRIPT>'],
  ['<style>', '</style>'],
  ['<textarea>', '</textarea>'],
  ['<title>', '</title>'],
  ['<noscript>', '</noscript>'],
  ['<div>', '</div>'],
  ['<p>1 < 2 & "it\'s"', ''],
  ['<img alt="<!--">', '<img alt="-->">'],
  ["<img alt='<script>' data-a=b'c>", ''],
  ['<base href="/base/">', ''],
  ['</head><body>', '</body></html>'],
];

test('the scan finds the feed links that cheerio finds, and no others', async () => {
  const fragment = fc.tuple(oneOf(...CONTEXTS), linkTag).map(([[before, after], tag]) => before + tag + after);
  const assertMatchesCheerio = (fragments) => {
    const markup = fragments.join('');
    const $ = load(markup, { scriptingEnabled: false });
    const base = new URL($('base').attr('href') ?? '', PAGE_URL);
    const expected = $('link[type^=application]')
      .toArray()
      .map(({ attribs }) => new URL(attribs.href, base).href);
    expect(scanPage(new HtmlPage(Buffer.from(markup)), PAGE_URL).feedLinks.map(({ url }) => url.href)).toEqual(
      expected,
    );
  };
  await fc.assert(fc.property(fc.array(fragment, { maxLength: 6 }), assertMatchesCheerio), SEEDED);
});

const MALFORMED_FRAGMENTS = [
  ...'< > " \' = / & ; , - ? # % \0 é <!-- --> </a> <script> </script> <title> rss feed.xml &#x110000; %2F%E0'.split(
    ' ',
  ),
  ' ',
  '<a ',
  '<a href=',
  '<a href="https://feedly.com/i/subscription/feed/http',
  '<link ',
  '<link type=application/rss+xml href=',
  '<base href=',
  '<meta http-equiv=refresh content=',
  '<frame src=',
  'location=',
  'http://[',
  'javascript:',
];

test('malformed markup and headers give only http(s) URLs', async () => {
  const texts = fc
    .array(oneOf(...MALFORMED_FRAGMENTS), { maxLength: 40, size: 'max' })
    .map((fragments) => fragments.join(''));
  const assertHttpUrls = (markup, header) => {
    for (const url of extractAllUrls(markup, { link: header, refresh: header }))
      expect(url.protocol).toMatch(/^https?:$/);
  };
  await fc.assert(fc.property(texts, texts, assertHttpUrls), SEEDED);
});

// Quadratic work at these sizes would take hours, so the test timeout is the assertion.
const PAGE_BYTES = 5 * 2 ** 20;
const repeatToSize = (start, unit, size) => start + unit.repeat(size / unit.length);

test.each([
  ['', '<'],
  ['', '<a '],
  ['', '<a rss'],
  ['', '<link '],
  ['', '<link xml="'],
  ['', '<meta '],
  ['', '<script>'],
  ['', '<title><link xml>'],
  ['', '<!--'],
  ['', '<!-- <a rss> -->'],
  ['', '<a href=/rss>RSS</a>'],
  ['', '<link type=application/rss+xml href=/a>'],
  ['', 'location="a'],
  ['<link xml ', 'a=b '],
  ['<link xml a', '= '],
  ['<link xml a=', ' '],
  ['<a href="/', 'rss-'],
  ['<a href="/', 'rss/'],
  ['<a href=/rss>', '<b'],
  ['<link rel=alternate href="/', 'feed/'],
  ['<link rel=alternate href=/rss type="', ' '],
  ['<link type=application/rss+xml href=/a title="', 'comments '],
  ['<meta http-equiv=refresh content="', '0'],
  ['<meta http-equiv=refresh content="0;url', ' '],
  ['<script>location', ' '],
])('a hostile page of %j and then %j is read', (start, unit) => {
  const urls = extractAllUrls(`${createFeedLinkTag('/first')}${repeatToSize(start, unit, PAGE_BYTES)}">`);
  expect(urls[0].pathname).toBe('/first');
  expect(urls.length).toBeLessThan(1500);
});

test.each([' ', ';', '; a', '; a=', '; a="', '<', 'a', ' ;'])('a hostile Link header of %j is read', (unit) => {
  const link = `</first>; type=application/rss+xml, ${repeatToSize('</a>; xml', unit, 60_000)}`;
  expect(extractAllUrls('', { link })[0].pathname).toBe('/first');
});

test('long, repetitive links are classified on every kind of host', () => {
  const hosts = ['site.example', 'gitlab.com', 'github.com', 'youtube.com', 'pinterest.com', 'podcasts.apple.com'];
  const units = ['a', 'a/', 'a.', 'a-', '/', '?', '&', '&a', 'rss/', '@a', '@a.', '1/', '%', ';', 'feed/-'];
  for (const start of [...hosts.map((host) => `https://${host}/`), 'https://site.example/@a@', '']) {
    for (const unit of units) {
      for (const size of [2000, 8000]) {
        const link = parseAndClassifyLink(`${repeatToSize(start, unit, size)}/!`);
        if (typeof link !== 'string') expect(link.url.href.length).toBeLessThanOrEqual(2048);
      }
    }
  }
});
