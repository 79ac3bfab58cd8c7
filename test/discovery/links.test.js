import { describe, expect, test } from 'vitest';
import { findFeeds } from '../../src/discovery/find-feeds.js';
import { addFeeds } from '../../src/follow/subscriptions/add-remove.js';
import { createTempDirectory } from '../support/command.js';
import {
  createFeedLinkTag,
  createHtmlResponse,
  createRedirectResponse,
  createRssResponse,
  startMockWeb,
} from '../support/mock-web.js';
import { crawlRows, defineCrawlTests, SITE } from './crawl-case.js';

const FEED = createRssResponse('Moths');
/** A page at `href` that declares a feed of its own, at `href` plus `-f`. */
const createPageWithFeed = (href) => ({
  [href]: createHtmlResponse(createFeedLinkTag(`${href}-f`)),
  [`${href}-f`]: createRssResponse(href),
});
const createPagesWithFeeds = (hrefs) => Object.assign({}, ...hrefs.map(createPageWithFeed));
const createFeedPerLinkCase = (links) => ({
  links,
  pages: createPagesWithFeeds(links),
  feeds: links.map((href) => `${href}-f`),
});

describe('shorteners and redirectors', () => {
  const targets = Array.from({ length: 8 }, (_, n) => `http://target-${n}.example/story`);
  const createShortLinkCase = (codes, pages = {}, extraLinks = []) => ({
    links: [...extraLinks, ...codes],
    pages: {
      ...createPagesWithFeeds(targets),
      ...Object.fromEntries(codes.map((code, n) => [code, createRedirectResponse(targets[n])])),
      ...pages,
    },
    feeds: targets.slice(0, codes.length).map((href) => `${href}-f`),
  });
  const own = createShortLinkCase(
    ['/aB1', '/cD2'],
    { '/': createHtmlResponse(createFeedLinkTag('/blog.xml')), '/blog.xml': FEED },
    ['/'],
  );
  defineCrawlTests({
    listed: createShortLinkCase(['http://bit.ly/a', 'http://bit.ly/b']),
    'listed, with a dead code': {
      ...createShortLinkCase(['http://bit.ly/a'], {}, ['http://bit.ly/dead']),
      notRequested: ['http://bit.ly/'],
    },
    'unlisted, with many codes': createShortLinkCase([...'abcdefgh'].map((letter) => `/${letter}${letter}`)),
    'unlisted, with a dead code': createShortLinkCase(['/aB1', '/cD2'], {}, ['/gone']),
    'unlisted, with codes under a path prefix and a dead one': createShortLinkCase(['/r/abc', '/r/def'], {}, [
      '/r/xyz',
    ]),
    'unlisted, with codes in a query': createShortLinkCase(['/go?id=1', '/go?id=2']),
    'unlisted, with codes in a query and a dead one': createShortLinkCase(['/go?id=1', '/go?id=2'], {}, ['/go?id=3']),
    'unlisted, with a blog of its own': { ...own, feeds: [...own.feeds, '/blog.xml'] },
    'a chain': {
      links: ['http://t.co/a'],
      pages: {
        'http://t.co/a': createRedirectResponse(`${SITE}/b`),
        '/b': createRedirectResponse(targets[0], 302),
        ...createPageWithFeed(targets[0]),
      },
      feeds: [`${targets[0]}-f`],
    },
    'to a feed': {
      links: ['http://t.co/a'],
      pages: { 'http://t.co/a': createRedirectResponse(`${SITE}/x`, 302), '/x': FEED },
      feeds: ['/x'],
    },
    'to a dead page': {
      links: ['http://t.co/a'],
      pages: {
        'http://t.co/a': createRedirectResponse(`${SITE}/gone`),
        '/': createHtmlResponse(createFeedLinkTag('/x')),
        '/x': FEED,
      },
      feeds: ['/x'],
    },
    'in a loop': {
      links: ['/a'],
      pages: {
        '/a': createRedirectResponse('http://other.example/b'),
        'http://other.example/b': createRedirectResponse(`${SITE}/a`),
      },
      requests: 12,
    },
    'with the target in the URL': {
      links: [`https://go.bsky.app/redirect?u=${encodeURIComponent(targets[0])}`],
      pages: createPageWithFeed(targets[0]),
      feeds: [`${targets[0]}-f`],
      requests: 2,
    },
    'one outbound link does not complete discovery for a site': {
      links: ['/out/1', '/story'],
      pages: { '/out/1': createRedirectResponse(targets[0]), ...createPagesWithFeeds([targets[0], '/story']) },
      feeds: [`${targets[0]}-f`, '/story-f'],
    },
    "a login host's feed is not the link's": {
      pages: {
        '/': createRedirectResponse('http://accounts.big.example/start', 302),
        ...createPageWithFeed('http://accounts.big.example/start'),
      },
      notRequested: ['http://accounts.big.example/start'],
    },
  });
});

describe('client-side redirects', () => {
  const TARGET = 'http://target.example/story';
  const createRedirectCase = (page) => ({
    links: ['/a'],
    pages: { '/a': page, ...createPageWithFeed(TARGET) },
    feeds: [`${TARGET}-f`],
  });
  const createNoRedirectCase = (page) => ({ ...createRedirectCase(page), feeds: [], notRequested: [TARGET] });
  const createRefreshTag = (content) => `<meta http-equiv="Refresh" content="${content}">`;
  defineCrawlTests({
    'a refresh tag': createRedirectCase(createHtmlResponse(createRefreshTag(`0;URL='${TARGET}'`))),
    'a refresh tag with a delay': createRedirectCase(createHtmlResponse(createRefreshTag(`5; url=${TARGET}`))),
    'a refresh tag in noscript': createRedirectCase(`<noscript>${createRefreshTag(`0;url=${TARGET}`)}</noscript>`),
    'a Refresh header': createRedirectCase({ headers: { refresh: `0; url=${TARGET}` }, body: '' }),
    'location.replace': createRedirectCase(`<script>location.replace("${TARGET.replaceAll('/', '\\/')}")</script>`),
    'location.href': createRedirectCase(createHtmlResponse(`<script> window.location.href = '${TARGET}' </script>`)),
    'a timer': createRedirectCase(
      createHtmlResponse(`<script>setTimeout(function () { location = "${TARGET}"; }, 500)</script>`),
    ),
    'a frame': createRedirectCase(`<frameset rows="100%"><frame src="${TARGET}"></frameset>`),
    'within the site': {
      pages: { '/': createHtmlResponse(createRefreshTag('0;url=en/a')), ...createPageWithFeed('/en/a') },
      feeds: ['/en/a-f'],
    },
    'not a page that reloads': createNoRedirectCase(createHtmlResponse(createRefreshTag(`600;url=${TARGET}`))),
    'not an article': createNoRedirectCase(
      createHtmlResponse(createRefreshTag(`5;url=${TARGET}`), '<p>Much to read.</p>'.repeat(100)),
    ),
    'not a button': createNoRedirectCase(
      createHtmlResponse('', `<button onclick="location.href='${TARGET}';">Shop</button>`),
    ),
    'not a script with a condition': createNoRedirectCase(
      createHtmlResponse(`<script>if (isOldBrowser) location.href = '${TARGET}';</script>`),
    ),
    'not a variable': createNoRedirectCase(createHtmlResponse(`<script>var location = '${TARGET}';</script>`)),
  });
});

describe('publishers', () =>
  defineCrawlTests({
    'one page completes discovery for a site': {
      links: ['/2023/a', '/2023/b', 'http://www.site.example/2023/c'],
      pages: {
        ...Object.fromEntries(
          ['/2023/a', '/2023/b', 'http://www.site.example/2023/c'].map((href) => [
            href,
            createHtmlResponse(createFeedLinkTag(`${SITE}/x`)),
          ]),
        ),
        '/x': FEED,
      },
      feeds: ['/x'],
      requests: 2,
    },
    subdomains: createFeedPerLinkCase(['http://a.site.example/p', 'http://b.site.example/p', '/p']),
    ports: createFeedPerLinkCase(['http://site.example:8080/p', '/p']),
    'accounts with a tilde': createFeedPerLinkCase([...'abcdefg'].map((name) => `/~${name}/p`)),
    'accounts and their host': createFeedPerLinkCase(['/@ann/p', '/@bob/p', '/p']),
    'path prefixes': createFeedPerLinkCase(['/blog/p', '/podcast/p', '/news/p', '/shop/p', '/talks/p']),
    'a path prefix on a site whose home page has no feed': {
      links: ['/', '/podcast/p'],
      pages: { '/': createHtmlResponse(), ...createPageWithFeed('/podcast/p') },
      feeds: ['/podcast/p-f'],
    },
    "a path prefix's anchor": {
      links: ['/shop/p', '/blog/p'],
      pages: {
        '/': createHtmlResponse(),
        '/shop/p': createHtmlResponse(),
        '/blog/p': createHtmlResponse('', '<a href="/blog/x">RSS</a>'),
        '/blog/x': FEED,
      },
      feeds: ['/blog/x'],
    },
    "a path prefix's common path": {
      links: ['/about', '/blog/p'],
      pages: {
        '/': createHtmlResponse(),
        '/about': createHtmlResponse(),
        '/blog/p': createHtmlResponse(),
        '/blog/rss.xml': FEED,
      },
      feeds: ['/blog/rss.xml'],
    },
    'path prefixes share the budget': {
      links: ['/a/p', '/b/p', '/c/p', '/d/p', '/e/p'],
      pages: Object.fromEntries(
        ['/', '/a/p', '/b/p', '/c/p', '/d/p', '/e/p'].map((href) => [href, createHtmlResponse()]),
      ),
      requests: 12,
    },
    'a dead link does not complete its path prefix': {
      links: ['/blog/gone', '/blog/p'],
      pages: { '/': createHtmlResponse(), ...createPageWithFeed('/blog/p') },
      feeds: ['/blog/p-f'],
    },
    'a login page does not complete its path prefix': {
      links: ['/blog/paid', '/blog/p'],
      pages: {
        '/blog/paid': createRedirectResponse('/login', 302),
        '/': createHtmlResponse(),
        ...createPageWithFeed('/blog/p'),
      },
      feeds: ['/blog/p-f'],
    },
  }));

describe('links to feeds are fetched on a known site', () => {
  const paths = [
    '/a/feed/',
    '/a/news.rss',
    '/a/export.xml',
    '/a/feed.json',
    '/a/index.json',
    '/a/?feed=rss2',
    '/a/?service=rss',
    '/a/index.php?/feeds/index.rss2',
    '/a/spip.php?page=backend',
    '/a/sitemap.rss',
    '/a/index.xml/',
    '/a/atomfeed',
  ];
  for (const path of paths) {
    defineCrawlTests({
      [path]: {
        links: ['/a/p', path],
        pages: { ...createPageWithFeed('/a/p'), [path]: FEED },
        feeds: ['/a/p-f', path],
      },
    });
  }
  defineCrawlTests({
    'one that is a page': {
      links: ['/rss'],
      pages: { '/rss': createHtmlResponse('', '<a href="/a.xml">All</a>'), '/a.xml': FEED },
      feeds: ['/a.xml'],
    },
    'one that is dead': {
      links: ['/old.rss'],
      pages: { '/': createHtmlResponse(createFeedLinkTag('/x')), '/x': FEED },
      feeds: ['/x'],
    },
    'one that has moved': {
      links: ['/a.rss'],
      pages: { '/a.rss': createRedirectResponse('http://new.example/x'), 'http://new.example/x': FEED },
      feeds: ['http://new.example/x'],
    },
  });
});

describe('articles that only mention feeds are not fetched on a known site', () =>
  defineCrawlTests({
    'a tracking parameter': {
      links: ['/a/p?ref=rss', '/a/why-i-love-atom-and-more?source=feed'],
      pages: {
        '/a/p?ref=rss': createHtmlResponse(createFeedLinkTag('/x')),
        '/a/why-i-love-atom-and-more?source=feed': createHtmlResponse(createFeedLinkTag('/x')),
        '/x': FEED,
      },
      feeds: ['/x'],
      requests: 2,
    },
  }));

describe('links that cost no request', () => {
  const links = [
    'https://media.tenor.com/abc/cat',
    `${SITE}/photo.JPG?w=100`,
    'https://www.instagram.com/ann/',
    'http://ann:pw@site.example/',
    `${SITE}/feed?token=abc`,
    'mailto:ann@site.example',
    'not a link',
  ];
  test.each(links)('%s', async (link) => {
    const web = await startMockWeb(() => FEED);
    expect(await crawlRows(web, [link])).toEqual([]);
    expect(web.requests).toEqual([]);
  });
});

test('a bare domain is tried over http if https fails', async () => {
  const web = await startMockWeb(
    { [`${SITE}/`]: createHtmlResponse(createFeedLinkTag('/x')), [`${SITE}/x`]: FEED },
    { rejectsTls: () => true },
  );
  expect(await crawlRows(web, ['site.example'])).toMatchObject([{ rss_href: `${SITE}/x` }]);
});

test('path prefixes with their own feeds are all visited', async () => {
  const { links, pages } = createFeedPerLinkCase([...'abcdefgh'].map((name) => `${SITE}/${name}${name}${name}/p`));
  expect(await crawlRows(await startMockWeb(pages), links)).toHaveLength(8);
});

test('a feed:// link is tried over https if http fails', async () => {
  const href = 'https://site.example/x';
  const web = await startMockWeb((url) =>
    url.protocol === 'http:' ? { reset: true } : url.href === href ? FEED : undefined,
  );
  const link = 'feed://site.example/x';
  expect(await crawlRows(web, [link])).toMatchObject([{ rss_href: href }]);
  expect((await findFeeds(link, web.options)).feeds).toMatchObject([{ href }]);
  expect(await addFeeds([link], { ...web.options, stateDir: createTempDirectory() })).toMatchObject({ added: [href] });
});
