import { expect, test } from 'vitest';
import { block } from '../../src/catalog/index.js';
import { saveFeeds } from '../../src/store/catalog/feeds.js';
import { createBlogUrls, startBlogs } from '../crawl/blog-fixture.js';
import { createFeedLinkTag, createHtmlResponse, createRssResponse } from '../support/mock-web.js';
import { createEntry } from './helpers.js';

const [BLOG] = createBlogUrls(1);
const THIRD_PARTY_PAGE = 'http://fan.example/';

test("adding or removing a home page's noindex applies to every URL variant of its feed", async () => {
  const pages = {
    [BLOG]: createHtmlResponse(`<meta name="robots" content="noindex">${createFeedLinkTag('/feed.xml')}`),
    [THIRD_PARTY_PAGE]: createHtmlResponse(createFeedLinkTag('http://www.blog0.example/feed.xml')),
  };
  const web = await startBlogs(pages);
  for (const link of [BLOG, THIRD_PARTY_PAGE]) expect((await web.rows([link])).hrefs).toEqual([]);
  delete pages[BLOG];
  expect((await web.rows([BLOG], { again: true })).hrefs).toEqual([`${BLOG}feed.xml`]);
});

test('a crawl without outputs counts the feeds that it adds to the catalog', async () => {
  const web = await startBlogs();
  expect(await web.rows(createBlogUrls(3), { onRow: undefined })).toMatchObject({ links: 3, feeds: 3 });
});

test.each([{ jetstream: 'ws://127.0.0.1:1' }, { follows: 'ann.example', appview: 'http://127.0.0.1:1' }])(
  'a crawl with fetch: false rejects %o, because it would skip every link',
  async (source) => {
    const web = await startBlogs();
    await expect(web.rows(undefined, { ...source, fetch: false })).rejects.toThrow(
      '--no-fetch applies only to web archives',
    );
  },
);

async function setUpStaleFeed(pages) {
  const web = await startBlogs(pages);
  await web.rows([BLOG]);
  const expireRows = () => web.query((db) => db.updateTable('feeds').set({ checked_at: 1 }).execute());
  const listFeeds = () =>
    web.query((db) => db.selectFrom('feeds').select(['rss_href', 'title']).orderBy('id').execute());
  return { web, expireRows, listFeeds };
}

test('a crawl saves a refetched feed although a URL variant with other items is stored', async () => {
  const [feedUrl, variantUrl] = [`${BLOG}feed.xml`, 'https://blog0.example/feed.xml'];
  const pages = {};
  const { web, expireRows, listFeeds } = await setUpStaleFeed(pages);
  await web.query((db) => saveFeeds(db, [createEntry('variant', { rss_href: variantUrl, title: 'Variant' })]));
  await expireRows();
  pages[feedUrl] = createRssResponse('Renamed');
  expect((await web.rows([BLOG])).rows).toMatchObject([{ rss_href: feedUrl, title: 'Renamed' }]);
  expect(await listFeeds()).toEqual([
    { rss_href: feedUrl, title: 'Renamed' },
    { rss_href: variantUrl, title: 'Variant' },
  ]);
});

test('a crawl removes a stored feed whose site link now points to a blocked site', async () => {
  const pages = {};
  const { web, expireRows, listFeeds } = await setUpStaleFeed(pages);
  await block(['blocked.example'], { stateDir: web.stateDir });
  await expireRows();
  pages[`${BLOG}feed.xml`] = {
    body: '<rss><channel><title>A</title><link>https://blocked.example/</link></channel></rss>',
  };
  expect([(await web.rows([BLOG])).hrefs, await listFeeds()]).toEqual([[], []]);
});
