import { describe, expect, test } from 'vitest';
import { parseAndClassifyLink } from '../../src/discovery/classify-link.js';
import { runDiscovery } from '../../src/discovery/strategy/run-discovery.js';
import { createDiscoveryState } from '../../src/discovery/strategy/state.js';
import { BlockList } from '../../src/url/block-list.js';
import { createTestFetcher } from '../support/http.js';
import {
  createFeedLinkTag,
  createHtmlResponse,
  createItems,
  createRedirectResponse,
  createRssResponse,
} from '../support/mock-web.js';
import { resolveSiteUrl, SITE, startSite } from './crawl-case.js';

const getPath = (href) => href.replace(SITE, '');

async function discover(href, pages, { blocked = [], ...start } = {}) {
  const web = await startSite(pages);
  const link = parseAndClassifyLink(resolveSiteUrl(href));
  const state = createDiscoveryState({ link: link.url.href, scope: 'publisher', ...start });
  const blockList = new BlockList(blocked.map((key) => ({ kind: 'site', key })));
  await runDiscovery(state, createTestFetcher(web.options, { getBlockList: () => blockList }), {
    link,
    isFinalAttempt: true,
  });
  return {
    ...state,
    feeds: state.found.map(({ href }) => getPath(href)),
    requested: [...new Set(web.getFetchedUrls())].map(getPath),
  };
}

describe('a quick discovery', () => {
  const discoverQuickly = (href, pages) => discover(href, pages, { isQuick: true });

  test('takes what the page advertises', async () => {
    const pages = {
      '/post': createHtmlResponse(createFeedLinkTag('/a.xml') + createFeedLinkTag('/comments/feed/')),
      '/a.xml': createRssResponse('A'),
    };
    expect(await discoverQuickly('/post', pages)).toMatchObject({ feeds: ['/a.xml'], requested: ['/post', '/a.xml'] });
  });

  test('requests no anchor, home page or common path', async () => {
    const pages = {
      '/post': createHtmlResponse(createFeedLinkTag('/gone'), '<a href="/a.rss">RSS</a>'),
      '/a.rss': createRssResponse('A'),
      '/feed': createRssResponse('B'),
    };
    expect((await discoverQuickly('/post', pages)).requested).toEqual(['/post', '/gone']);
  });

  test("follows a platform's rule", async () => {
    const feed = 'https://dev.to/feed/ann';
    expect(await discoverQuickly('https://dev.to/ann/story', { [feed]: createRssResponse('Ann') })).toMatchObject({
      feeds: [feed],
      requested: [feed],
    });
  });
});

describe('a discovery for the feeds of an archived page', () => {
  const discoverArchived = (advertised, pages, start) =>
    discover('/post', pages, { scope: 'link', advertised, ...start });

  test('drops duplicates and comment feeds, and gives a row for a failed feed unless it has isUnsure', async () => {
    const comments = createItems('C').map(({ link }) => ({ title: 'By: Jo', link: `${link}#comment-1` }));
    const pages = {
      '/a': createRssResponse('A'),
      '/a.atom': createRssResponse('A'),
      '/c': createRssResponse('C', { items: comments }),
      '/list': createHtmlResponse(createFeedLinkTag('/x')),
    };
    const advertised = ['/a.atom', '/a', '/c', '/gone', '/list'].map((path) => ({
      href: resolveSiteUrl(path),
      isUnsure: path === '/list',
    }));
    expect(await discoverArchived(advertised, pages)).toMatchObject({
      feeds: ['/a', '/gone'],
      requested: ['/a.atom', '/a', '/c', '/gone', '/list'],
    });
  });

  test('requests no page when all feeds fail', async () => {
    expect((await discoverArchived([{ href: resolveSiteUrl('/gone') }], {}, { scope: 'publisher' })).requested).toEqual(
      ['/gone'],
    );
  });

  test('takes a subfeed only for a publisher that has no other feed', async () => {
    const [advertised, pages] = [
      [{ href: resolveSiteUrl('/tag/a/feed'), isSubfeed: true }],
      { '/tag/a/feed': createRssResponse('A') },
    ];
    expect((await discoverArchived(advertised, pages)).feeds).toEqual(['/tag/a/feed']);
    expect(
      (await discoverArchived(advertised, pages, { known: [{ href: resolveSiteUrl('/feed'), fingerprints: ['x'] }] }))
        .requested,
    ).toEqual([]);
  });
});

describe('noindex', () => {
  const createMetaPage = (content, name = 'robots') => createHtmlResponse(`<meta name="${name}" content="${content}">`);
  const addRobotsHeader = (value, reply = createHtmlResponse()) => ({
    ...reply,
    headers: { ...reply.headers, 'x-robots-tag': value },
  });
  test.each([
    ['in a tag of the home page', '/', { '/': createMetaPage('NoIndex, follow') }, true],
    ['as none', '/', { '/': createMetaPage('none') }, true],
    ['addressed to us', '/', { '/': createMetaPage('noindex', 'fountain') }, true],
    ['in its header', '/', { '/': addRobotsHeader('max-snippet: 0, noindex') }, true],
    ['behind its redirect', '/', { '/': createRedirectResponse('/en/'), '/en/': createMetaPage('noindex') }, true],
    [
      'on a home page that is read later',
      '/post',
      { '/post': createHtmlResponse(), '/': createMetaPage('noindex') },
      true,
    ],
    ["on an account's home page", '/~ann/', { '/~ann/': createMetaPage('noindex') }, true],
    [
      'addressed to another crawler',
      '/',
      { '/': addRobotsHeader('googlebot: nofollow, noindex', createMetaPage('noindex', 'bingbot')) },
      false,
    ],
    ['in a directive with a similar name', '/', { '/': createMetaPage('max-image-preview:none, noimageindex') }, false],
    ['on an article', '/post', { '/post': createMetaPage('noindex'), '/': createHtmlResponse() }, false],
    ['on a search', '/?s=a', { '/?s=a': createMetaPage('noindex'), '/': createHtmlResponse() }, false],
    ["on the feed's response", '/feed', { '/feed': addRobotsHeader('noindex', createRssResponse('A')) }, undefined],
  ])('%s', async (_, link, pages, isNoindex) => expect((await discover(link, pages)).isNoindex).toBe(isNoindex));
});

test('blogrolls and podrolls are recorded from headers, tags and feeds', async () => {
  const page = createHtmlResponse(
    `${createFeedLinkTag('/long.xml')}${createFeedLinkTag('/a')}<link rel="blogroll" type="text/xml" href="/tag.opml">
    <link rel="outline" type="text/x-opml" href="/outline"><link rel="blogroll" href="/mine.opml?token=secret">`,
  );
  const extra = `<source:blogroll>/feed.opml</source:blogroll>
    <podcast:podroll><podcast:remoteItem feedUrl="http://friend.example/show"/></podcast:podroll>`;
  const pages = {
    '/': { ...page, headers: { ...page.headers, link: '</header.opml>; rel="blogroll"' } },
    '/long.xml': createRssResponse('A', { extra }),
    '/a': createRssResponse('A', { extra }),
  };
  expect(await discover('/', pages)).toMatchObject({
    blogrolls: ['/header.opml', '/tag.opml', '/outline', '/feed.opml'].map(resolveSiteUrl),
    podrolls: [{ href: resolveSiteUrl('/a'), feeds: ['http://friend.example/show'] }],
  });
});

describe('a link whose connection is reset', () => {
  test('does not hide a healthy site', async () => {
    const pages = {
      '/post': { reset: true },
      '/': createHtmlResponse(createFeedLinkTag('/a')),
      '/a': createRssResponse('A'),
    };
    const { feeds, endReason } = await discover('/post', pages);
    expect({ feeds, endReason }).toEqual({ feeds: ['/a'] });
  });

  test('marks the host as dead if its home page is reset too', async () => {
    const pages = { '/post': { reset: true }, '/': { reset: true } };
    expect(await discover('/post', pages)).toMatchObject({ endReason: 'host-is-dead', requested: ['/post', '/'] });
  });
});

test('a blocked feed gives no row, and a blocked link ends its discovery', async () => {
  const pages = { '/': createHtmlResponse(createFeedLinkTag('http://other.example/feed')) };
  expect((await discover('/', pages, { blocked: ['other.example'] })).feeds).toEqual([]);
  expect(await discover('/', pages, { blocked: ['site.example'] })).toMatchObject({
    endReason: 'unreachable',
    requested: [],
  });
});

test('the state stays small however many long URLs the pages contain', async () => {
  const createFeedLinks = (start) =>
    Array.from({ length: 500 }, (_, n) => createFeedLinkTag(`${start}${n}/feed`)).join('');
  const page = (name) =>
    createHtmlResponse(
      `<base href="/${name}${'a'.repeat(1900)}/">${createFeedLinks(name === 'x' ? 'tag/' : 'comments/')}`,
    );
  const state = await discover('/post', { '/post': page('x'), '/': page('y') });
  expect(state.subfeeds.length + state.dropped.length).toBeLessThanOrEqual(120);
});
