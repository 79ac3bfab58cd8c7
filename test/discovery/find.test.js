import { expect, test } from 'vitest';
import { discoverFeeds, findFeeds } from '../../src/discovery/find-feeds.js';
import { BlockList } from '../../src/url/block-list.js';
import { runFountain } from '../support/command.js';
import { createTestFetcher } from '../support/http.js';
import {
  createAtomResponse,
  createFeedLinkTag,
  createHtmlResponse,
  createRedirectResponse,
  createRssResponse,
  startMockWeb,
} from '../support/mock-web.js';
import { resolveSiteUrl, SITE, startSite } from './crawl-case.js';

const episode = { title: 'One', link: `${SITE}/one`, extra: '<enclosure url="/1.mp3" type="audio/mpeg"/>' };
const FEEDS = {
  '/gone': undefined,
  '/show.rss': createRssResponse('Show', { items: [episode] }),
  '/sport/feed/': createRssResponse('Sport'),
  '/comments/feed/': createRssResponse('Talk'),
  '/tag/moths/feed/': createRssResponse('Moths'),
  '/feed/atom/': createAtomResponse('News'),
  '/feed/': createRssResponse('News'),
  '/members?token=abc': createRssResponse('Members'),
};
const BUSY_SITE = {
  '/': createHtmlResponse(
    Object.keys(FEEDS)
      .map((href) => createFeedLinkTag(href))
      .join(''),
  ),
  ...FEEDS,
};

test('the command lists the main feed first and says why others were dropped', async () => {
  const web = await startSite(BUSY_SITE);
  const { code, stdout } = await runFountain(['find', SITE, ...web.flags], { env: web.env });
  expect(code).toBe(0);
  expect(stdout.replaceAll(SITE, 'SITE').split('\n')).toEqual([
    'SITE',
    '  SITE/feed/  News  (<link> tag; rss, 2 entries)',
    '  SITE/sport/feed/  Sport  (<link> tag; rss, 2 entries)',
    '  SITE/show.rss  Show  (<link> tag; rss, 1 entry)',
    '  SITE/gone  (<link> tag; HttpError: HTTP 404)',
    '  dropped SITE/comments/feed/: a comments feed',
    '  dropped SITE: its URL contains a token',
    '  dropped SITE/feed/atom/: a duplicate of SITE/feed/',
    '  dropped SITE/tag/moths/feed/: the feed of one article, tag or author',
    '',
  ]);
});

test('--json prints a line for each URL, in order, including failures', async () => {
  const web = await startSite({
    'https://a.example/': createHtmlResponse(),
    'https://a.example/feed': createRssResponse('Moths'),
  });
  const { code, stdout } = await runFountain(['find', '--json', 'a.example', 'word', SITE, ...web.flags], {
    env: web.env,
  });
  expect(code).toBe(0);
  expect(stdout.trim().split('\n').map(JSON.parse)).toMatchObject([
    { url: 'a.example', feeds: [{ href: 'https://a.example/feed', via: 'guess', format: 'rss', kind: 'site' }] },
    { url: 'word', feeds: [], failure: { cause: 'NotALink' } },
    { url: SITE, feeds: [], failure: { cause: 'HttpError', status: 404 } },
  ]);
});

test('it follows a shortener, and reports kind and rating', async () => {
  const web = await startSite({
    'https://bit.ly/a': createRedirectResponse(`${SITE}/`),
    '/': createHtmlResponse(`<meta name="rating" content="adult">${createFeedLinkTag('/show.rss')}`),
    ...FEEDS,
  });
  const { feeds } = await findFeeds('bit.ly/a', web.options);
  expect(feeds).toMatchObject([{ href: resolveSiteUrl('/show.rss'), kind: 'podcast', isAdult: true }]);
});

test('it keeps the token of a feed that it is given', async () => {
  const href = resolveSiteUrl('/members?token=abc');
  expect((await findFeeds(href, (await startSite(FEEDS)).options)).feeds).toMatchObject([{ href, via: 'link' }]);
});

test('it fails on endless redirects', async () => {
  const web = await startMockWeb(({ pathname, hostname }) =>
    pathname === '/' ? createRedirectResponse(`http://a${hostname}/`) : undefined,
  );
  expect(await findFeeds(SITE, web.options)).toMatchObject({ feeds: [], failure: { cause: 'BadRedirect' } });
});

test('concurrent calls use little memory', async () => {
  const getUsedBytes = () => process.memoryUsage().heapUsed + process.memoryUsage().arrayBuffers;
  const lookup = async () => ['127.0.0.1'];
  const before = getUsedBytes();
  const calls = Array.from({ length: 300 }, (_, index) => findFeeds(`https://site${index}.example/`, { lookup }));
  expect((getUsedBytes() - before) / calls.length).toBeLessThan(200_000);
  expect(new Set((await Promise.all(calls)).map(({ failure }) => failure.cause))).toEqual(new Set(['PrivateAddress']));
});

test("feeds that opt out are still shown, and a page's rating and noindex apply only to its own feeds", async () => {
  const [other, show] = ['http://other.example/feed', 'http://other.example/show'];
  const metaTags = '<meta name="robots" content="noindex"><meta name="rating" content="adult">';
  const web = await startSite({
    '/': createHtmlResponse(metaTags + ['/feed', other, show].map((href) => createFeedLinkTag(href)).join('')),
    '/feed': createRssResponse('Own'),
    [other]: createRssResponse('Other'),
    [show]: createRssResponse('Show', { extra: '<itunes:block>yes</itunes:block>' }),
  });
  const { feeds } = await findFeeds(SITE, web.options);
  expect(feeds.map(({ title, isAdult, optOut }) => ({ title, isAdult, optOut }))).toEqual([
    { title: 'Own', isAdult: true, optOut: 'noindex' },
    { title: 'Other', isAdult: false },
    { title: 'Show', isAdult: false, optOut: 'unlisted' },
  ]);
});

test('the block list does not apply to discovery for a site that the user follows', async () => {
  const web = await startMockWeb({
    [`${SITE}/`]: createHtmlResponse(),
    [`${SITE}/feed`]: createRssResponse('Guessed'),
  });
  const blockList = new BlockList([{ kind: 'site', key: new URL(SITE).hostname }]);
  const fetcher = createTestFetcher(web.options, { getBlockList: () => blockList });
  const { feeds } = await discoverFeeds(fetcher, SITE, { isUserProvided: true });
  expect(feeds).toMatchObject([{ title: 'Guessed', via: 'guess' }]);
});

test.each([
  ['anchors', (paths) => createHtmlResponse('', paths.map((path) => `<a href="${path}">Topic</a>`).join(''))],
  ['tags', (paths) => createHtmlResponse(paths.map((path) => createFeedLinkTag(path)).join(''))],
  [
    'anchors beside one tag',
    ([first, ...paths]) =>
      createHtmlResponse(createFeedLinkTag(first), paths.map((path) => `<a href="${path}">Topic</a>`).join('')),
  ],
])('it gives all feeds of a page that lists them in %s', async (_, createPage) => {
  const paths = Array.from({ length: 35 }, (_, index) => `/topic${index}.rss`);
  const feeds = Object.fromEntries(paths.map((path) => [path, createRssResponse(path)]));
  const web = await startSite({ '/subscribe': createPage(paths), ...feeds });
  const discovery = await findFeeds(`${SITE}/subscribe`, web.options);
  expect(discovery.feeds.map(({ href }) => href)).toEqual(paths.map(resolveSiteUrl));
});

test.each([
  ['its hreflang', 'fr-CA', ' hreflang="FR"', '', 'Nouvelles'],
  ['its language element', 'fr', '', '<language>fr-FR</language>', 'Nouvelles'],
  ['nothing if no feed has that language', 'fr', '', '', 'News'],
])("the feed in the page's language comes first, by %s", async (_, pageLanguage, attribute, extra, expectedTitle) => {
  const tags = `${createFeedLinkTag('/feed')}<link type="application/rss+xml"${attribute} href="/fr/feed">`;
  const web = await startSite({
    '/': { ...createHtmlResponse(), body: `<!doctype html><html class="x" lang=${pageLanguage}>${tags}` },
    '/feed': createRssResponse('News', { extra: '<language>en</language>' }),
    '/fr/feed': createRssResponse('Nouvelles', { extra }),
  });
  expect((await findFeeds(SITE, web.options)).feeds[0].title).toBe(expectedTitle);
});
