import { expect, test } from 'vitest';
import { Crawler } from '../../src/crawl/crawler.js';
import { canVisitPrefix, MAX_PREFIX_COUNT } from '../../src/crawl/history/path-prefixes.js';
import { withStore } from '../../src/store/store.js';
import { createFeedLinkTag, createHtmlResponse, createRssResponse } from '../support/mock-web.js';
import { startBlogs } from './blog-fixture.js';

const HOST = 'http://host.example';
const createNames = (count) => Array.from({ length: count }, (_, n) => `name${n}`);

/** Starts a host whose pages below `/NAME` or `/shows/NAME` advertise the feeds from `getFeeds(NAME)`. */
function startHost(getFeeds) {
  return startBlogs(({ pathname, href }) => {
    if (/\.rss$/.test(pathname) && pathname !== '/feed.rss') return createRssResponse(href);
    const name = /name\d+/.exec(pathname)?.[0];
    if (name)
      return createHtmlResponse(
        getFeeds(name)
          .map((feed) => createFeedLinkTag(feed))
          .join(''),
      );
    return ['/', '/shows/'].includes(pathname) ? createHtmlResponse() : { status: 404 };
  });
}

async function crawlAsFirehose(web, links) {
  await withStore(web.options, async (store) => {
    const file = web.path('feeds.tsv');
    await web.rows([], { file, onRow: undefined });
    const [{ key }] = await store.db.selectFrom('settings').select('key').where('key', 'like', 'progress %').execute();
    const destination = { queue: key.slice('progress '.length), outputs: [], filters: {} };
    for (const url of links) {
      await new Crawler({ store, destination, onProblem() {}, onCommitted() {} }).submit([{ url }], 'firehose');
      await web.rows([], { file, onRow: undefined });
    }
  });
  return (await web.query((db) => db.selectFrom('feeds').select('rss_href').execute())).length;
}

test.each([
  ['in top-level path prefixes', (name) => `/${name}/story`, (name) => `/${name}/feed.rss`],
  ['one level down', (name) => `/shows/${name}/1`, (name) => `/shows/${name}.rss`],
  ['with feeds on another host', (name) => `/${name}`, (name) => `http://cdn.example/${name.slice(4)}.rss`],
  [
    'one level down, with feeds on another host',
    (name) => `/shows/${name}/1`,
    (name) => `http://cdn.example/${name}.rss`,
  ],
])('accounts %s each give their feed, once', async (_, page, feed) => {
  const web = await startHost((name) => [feed(name)]);
  const links = createNames(14).map((name) => HOST + page(name));
  const feeds = createNames(14).map((name) => new URL(feed(name), HOST).href);
  expect((await web.rows([`${HOST}/`, `${HOST}/shows/`, ...links])).hrefs).toEqual(feeds.toSorted());
  expect(await web.rows(links.slice(-1))).toMatchObject({ hrefs: feeds.slice(-1), requests: 0 });
});

test('the firehose finds the accounts too', async () => {
  const web = await startHost((name) => [`/${name}/feed.rss`]);
  expect(await crawlAsFirehose(web, [`${HOST}/`, ...createNames(7).map((name) => `${HOST}/${name}/story`)])).toBe(7);
});

test('path prefixes that only repeat the site feed soon get no more requests', async () => {
  const links = createNames(100).map((name) => `${HOST}/${name}/story`);
  const web = await startHost(() => ['/all.rss']);
  expect((await web.rows(links)).hrefs).toEqual([`${HOST}/all.rss`]);
  expect(web.getFetchedUrls()).toHaveLength(6);
  const posted = await startHost(() => ['/all.rss']);
  await crawlAsFirehose(posted, links.slice(0, 4));
  expect(posted.getFetchedUrls()).toHaveLength(2);
});

test("a news site's sections are visited up to the limit", async () => {
  const web = await startHost((name) => ['/all.rss', `/${name}/section.rss`]);
  expect((await web.rows(createNames(100).map((name) => `${HOST}/${name}/story`))).feeds).toBe(
    MAX_PREFIX_COUNT.sections + 1,
  );
});

test.each([
  [MAX_PREFIX_COUNT.accounts - 1, true],
  [MAX_PREFIX_COUNT.accounts, false],
])('after %i accounts, one more is visited: %s', (accountCount, expected) => {
  expect(canVisitPrefix('next', { source: 'stdin' }, { accountCount, overflowPrefixCount: accountCount })).toBe(
    expected,
  );
});
