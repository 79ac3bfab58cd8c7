import { expect, onTestFinished, test } from 'vitest';
import { Fetcher } from '../../dist/http/fetcher.js';
import { parseFeed } from '../../src/feed/parse/parse-feed.js';
import { block } from '../../src/index.js';
import { addOptOuts } from '../../src/store/catalog/opt-outs.js';
import { createCatalog, createEntry, describeOnBothEngines, FAILED_COLUMNS, getFeedUrl } from '../catalog/helpers.js';
import { createFeedLinkTag, createHtmlResponse, createRssResponse, startMockWeb } from '../support/mock-web.js';
import { startTestServer } from './helpers.js';

const site = { publisher: 'stars.example', site_href: 'https://stars.example/' };
const dates = { latest_article_published: '2026-07-05T16:00:30.000Z', fetched: '2026-07-06T00:00:00.000Z' };
const FEEDS = [
  {
    ...createEntry('stars', { ...site, ...dates, title: 'Night sky', subtitle: 'Up' }),
    format: 'atom',
    postsPerWeek: 3.5,
  },
  createEntry('stars', { ...site, ...FAILED_COLUMNS, rss_href: 'https://stars.example/old' }),
  createEntry('adult', { publisher: 'adult.example', isRatedAdult: true }),
];
const getLookupPath = (url, extraQuery = '') => `/api/v1/search?url=${encodeURIComponent(url)}${extraQuery}`;

describeOnBothEngines('the lookup API', (open) => {
  test('responds from the catalog in the format of feedsearch.dev', async () => {
    const catalog = await open();
    await catalog.save(FEEDS);
    const server = await startTestServer(catalog);
    for (const url of ['stars.example', 'http://WWW.stars.example/2026/a-post', getFeedUrl('stars')]) {
      expect(await server.json(getLookupPath(url, '&checkall=true')), url).toMatchObject([
        {
          ...{
            url: getFeedUrl('stars'),
            site_url: site.site_href,
            title: 'Night sky',
            description: 'Up',
            version: 'atom10',
          },
          ...{ last_updated: '2026-07-05T16:00:30+00:00', item_count: 3, velocity: 0.5, is_podcast: false, hubs: [] },
        },
      ]);
    }
    expect(await server.json(getLookupPath('stars.example', '&info=False'))).toEqual([{ url: getFeedUrl('stars') }]);
    expect(await (await server.get(getLookupPath('stars.example', '&opml=true'))).text()).toContain(
      `xmlUrl="${getFeedUrl('stars')}"`,
    );
    for (const url of ['unknown.example', 'adult.example']) expect(await server.json(getLookupPath(url))).toEqual([]);
    for (const url of ['', 'two words', 'https://me:secret@stars.example/']) {
      const response = await server.get(getLookupPath(url));
      expect([response.status, await response.json()]).toMatchObject([
        400,
        { message: expect.stringMatching(/^url /) },
      ]);
    }
  });

  test("has a feed's hub, icon, size and exact version", async () => {
    const catalog = await open();
    const [hub_url, image_url] = ['https://hub.example/', 'https://stars.example/icon.png'];
    await catalog.save({ ...FEEDS[0], metadata: { hub_url, image_url, content_length: 812, format_version: '0.3' } });
    expect(await (await startTestServer(catalog)).json(getLookupPath('stars.example'))).toMatchObject([
      { hubs: [hub_url], is_push: true, favicon: image_url, content_length: 812, version: 'atom03' },
    ]);
  });

  test('a search is a feed of its newest matches', async () => {
    const catalog = await open();
    const createAgedEntry = (name, title, days) => ({
      ...createEntry(name, { title }),
      checkedAt: Date.now() - days * 86_400_000,
    });
    await catalog.save(
      createAgedEntry('a', 'Old <garden>', 3),
      createAgedEntry('b', 'New garden', 1),
      createAgedEntry('c', 'Kitchen', 0),
    );
    const server = await startTestServer(catalog);
    for (const extension of ['xml', 'atom', 'json']) {
      const path = `/api/new.${extension}?search=garden`;
      const response = await server.get(path, {
        headers: { 'x-forwarded-prefix': '/find', 'x-forwarded-host': 'a.example' },
      });
      const { feed } = parseFeed(Buffer.from(await response.arrayBuffer()));
      expect(feed).toMatchObject({
        title: 'New feeds: garden',
        link: 'http://a.example/find/?search=garden&related=false',
      });
      expect(feed.items.map(({ title }) => title)).toEqual(['New garden', 'Old <garden>']);
      expect(feed.items.map(({ link }) => link)).toEqual([getFeedUrl('b'), getFeedUrl('a')]);
      const headers = { 'if-none-match': (await server.get(path)).headers.get('etag') };
      expect((await server.get(path, { headers })).status).toBe(304);
    }
  });
});

async function startLookupServer({ usesOwnFetcher = false } = {}) {
  const catalog = await createCatalog();
  await catalog.save(FEEDS);
  const web = await startMockWeb(({ hostname, pathname }) => {
    const extra = hostname === 'shy.example' ? '<itunes:block>yes</itunes:block>' : '';
    return { '/': createHtmlResponse(createFeedLinkTag('/rss')), '/rss': createRssResponse(hostname, { extra }) }[
      pathname
    ];
  });
  // The server's own fetcher refuses the mock web, which is on loopback.
  const fetcher = usesOwnFetcher ? undefined : new Fetcher(web.options);
  onTestFinished(() => fetcher?.close());
  return { catalog, web, server: await startTestServer(catalog, { ...web.options, lookups: true }, fetcher) };
}

test('--lookups fetches an unknown site once, and stores nothing', async () => {
  const { catalog, web, server } = await startLookupServer();
  expect(await server.json(getLookupPath('http://new.example/', '&skip_crawl=true'))).toEqual([]);
  await Promise.all(['stars.example', 'adult.example'].map((url) => server.json(getLookupPath(url))));
  expect(web.requests).toEqual([]);
  const results = await Promise.all([1, 2, 3].map(() => server.json(getLookupPath('http://new.example/'))));
  for (const result of results) expect(result).toMatchObject([{ url: 'http://new.example/rss', version: 'rss20' }]);
  expect(web.getFetchedUrls()).toEqual(['http://new.example/', 'http://new.example/rss']);
  expect(await catalog.listFeeds()).toHaveLength(FEEDS.length);
});

test('a live lookup applies blocks', async () => {
  const { catalog, web, server } = await startLookupServer({ usesOwnFetcher: true });
  await block(['banned.example'], catalog.storeOptions);
  expect(await server.json(getLookupPath('http://www.banned.example/'))).toEqual([]);
  expect(web.requests).toEqual([]);
});

test('a live lookup applies opt-outs, and is rate-limited per client', async () => {
  const { server } = await startLookupServer();
  expect(await server.json(getLookupPath('http://shy.example/'))).toEqual([]);
  const responses = await Promise.all(
    Array.from({ length: 20 }, (_, index) => server.get(getLookupPath(`http://n${index}.example/`))),
  );
  expect(new Set(responses.map(({ status }) => status))).toEqual(new Set([200, 429]));
});

test('a live lookup of a feed applies the stored opt-out of its home page', async () => {
  const { catalog, server } = await startLookupServer();
  await catalog.store.transaction((tx) => addOptOuts(tx, ['quiet.example'], Date.now()));
  expect(await server.json(getLookupPath('http://www.quiet.example/rss'))).toEqual([]);
  expect(await server.json(getLookupPath('http://loud.example/rss'))).toHaveLength(1);
});

test('a live lookup does not connect to private IP addresses even with allowPrivate, and without --lookups nothing is fetched', async () => {
  const { web, server } = await startLookupServer({ usesOwnFetcher: true });
  expect((await server.get(getLookupPath('http://inner.example/'))).status).toBe(404);
  const plain = await startTestServer(await createCatalog(), web.options);
  expect(await plain.json(getLookupPath('http://new.example/'))).toEqual([]);
  expect(web.requests).toEqual([]);
});
