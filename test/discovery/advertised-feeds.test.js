import { expect, test } from 'vitest';
import { getAdvertisedFeeds } from '../../src/discovery/advertised-feeds.js';
import { createFeedLinkTag, createHtmlResponse } from '../support/mock-web.js';

const SITE = 'https://site.example';
const scanHead = (head, href = `${SITE}/2026/story`, headers = {}) =>
  getAdvertisedFeeds({ url: new URL(href), headers, body: Buffer.from(createHtmlResponse(head).body) });

test.each([
  [
    'a feed, without its tracking parameters',
    createFeedLinkTag('/feed?utm_source=a', 'News'),
    [{ href: `${SITE}/feed`, title: 'News' }],
  ],
  ['no comments and no secrets', createFeedLinkTag('/comments/feed/') + createFeedLinkTag('/feed?token=abc'), []],
  [
    'no subfeed beside a site feed',
    createFeedLinkTag('/tag/a/feed') + createFeedLinkTag('/feed'),
    [{ href: `${SITE}/feed` }],
  ],
  ['a subfeed alone', createFeedLinkTag('/tag/a/feed'), [{ href: `${SITE}/tag/a/feed`, isSubfeed: true }]],
  [
    'a generic media type',
    createFeedLinkTag('/all.xml', '', 'text/xml'),
    [{ href: `${SITE}/all.xml`, isUnsure: true }],
  ],
  ['nothing in a script', `<script>"${createFeedLinkTag('/feed')}"</script>`, []],
])('%s', (_, head, feeds) => expect(scanHead(head).feeds).toEqual(feeds));

test("a platform's rule takes precedence over its page", () => {
  expect(scanHead(createFeedLinkTag('/other'), 'https://ann.blogspot.com/2026/01/a.html').feeds).toEqual([
    { href: 'https://ann.blogspot.com/feeds/posts/default' },
  ]);
});

test('only a home page sets isNoindex', () => {
  const isNoindex = (href) => scanHead('', href, { 'x-robots-tag': 'noindex' }).isNoindex;
  expect([SITE, `${SITE}/story`].map(isNoindex)).toEqual([true, undefined]);
});

test("an archive's list of tags is read like the page", () => {
  const tags = [
    ['base', { href: '/blog/' }],
    ['link', { rel: 'alternate', type: 'application/atom+xml', href: 'atom' }],
    ['link', { rel: 'blogroll', href: 'friends.opml' }],
    ['meta', { name: 'rating', content: 'adult' }],
  ].map(([name, attributes]) => [name, new Map(Object.entries(attributes))]);
  const headers = { link: '</news>; rel="alternate"; type="application/rss+xml"' };
  expect(getAdvertisedFeeds({ url: new URL(`${SITE}/story`), headers, tags })).toEqual({
    feeds: [{ href: `${SITE}/news` }, { href: `${SITE}/blog/atom` }],
    blogrolls: [`${SITE}/blog/friends.opml`],
    isRatedAdult: true,
  });
});
