import { expect, test } from 'vitest';
import { DAY } from '../../src/common/time.js';
import { describeOnBothEngines } from '../store/engines.js';
import { runFountain } from '../support/command.js';
import {
  createFeedLinkTag,
  createHtmlResponse,
  createRedirectResponse,
  createRssResponse,
} from '../support/mock-web.js';
import { createBlogUrls, readHrefs, startBlogs } from './blog-fixture.js';

const [BLOG] = createBlogUrls(1);
const FEED = `${BLOG}feed.xml`;
const THIRD_PARTY = 'http://third-party.example/';
const ADULT = '<meta name="rating" content="adult">';
const NOINDEX = '<meta name="robots" content="noindex">';
const readCatalog = (web) => web.query((db) => db.selectFrom('feeds').selectAll().orderBy('rss_href').execute());

describeOnBothEngines('a URL variant that fails', (place) => {
  const variant = 'http://www.blog0.example/feed.xml';
  const pages = {
    [THIRD_PARTY]: createHtmlResponse(createFeedLinkTag(variant)),
    [variant]: { status: 404 },
    [`${THIRD_PARTY}feed.xml`]: { status: 404 },
  };

  test('does not keep the live feed from a file, also one that is read back', async () => {
    for (const isReadBack of [false, true]) {
      const web = await startBlogs(pages);
      const options = { file: web.path('feeds.tsv'), onRow: undefined, ...(await place()) };
      await web.rows([THIRD_PARTY], options);
      if (isReadBack) Object.assign(options, await place());
      for (const link of [BLOG, THIRD_PARTY, BLOG]) await web.rows([link], options);
      expect(readHrefs(options.file)).toEqual([FEED, variant]);
    }
  });

  test("does not replace the publisher's own failing variant", async () => {
    const web = await startBlogs({ ...pages, [FEED]: { status: 410 } });
    const options = { file: web.path('feeds.tsv'), onRow: undefined, ...(await place()) };
    for (const link of [THIRD_PARTY, BLOG]) await web.rows([link], options);
    expect(readHrefs(options.file)).toEqual([FEED, variant]);
  });

  test('gets no row once the live feed has one', async () => {
    const [web, store] = [await startBlogs(pages), await place()];
    await web.rows([BLOG], store);
    expect((await web.rows([THIRD_PARTY], store)).hrefs).toEqual([FEED]);
  });
});

test("a page's rating and counts apply to its own feeds, and to no other that it links to", async () => {
  const [own, hosted] = [`${THIRD_PARTY}feed.xml`, 'http://host.example/show.rss'];
  const web = await startBlogs({
    [THIRD_PARTY]: createHtmlResponse(ADULT + [FEED, own, hosted].map((href) => createFeedLinkTag(href)).join('')),
    [hosted]: createRssResponse('Show', { link: THIRD_PARTY }),
  });
  await web.rows([THIRD_PARTY]);
  await web.rows([BLOG]);
  expect(await readCatalog(web)).toMatchObject([
    { rss_href: FEED, is_adult: 0, publisher: 'blog0.example' },
    { rss_href: hosted, is_adult: 1, publisher: 'third-party.example' },
    { rss_href: own, is_adult: 1, publisher: 'third-party.example' },
  ]);
});

test("a page's rating applies to its feed that was crawled earlier", async () => {
  const web = await startBlogs({ [BLOG]: createHtmlResponse(ADULT + createFeedLinkTag('/feed.xml')) });
  await web.rows([FEED]);
  expect(await web.rows([BLOG], { adult: false })).toMatchObject({ rows: [] });
  expect(await readCatalog(web)).toMatchObject([{ rss_href: FEED, is_adult: 1 }]);
});

test('a feed that redirects to a URL with a token keeps its old URL', async () => {
  const pages = {};
  const web = await startBlogs(pages);
  await web.rows([BLOG]);
  const checked_at = Date.now() - 2 * DAY;
  await web.query((db) => db.updateTable('feeds').set({ checked_at }).execute());
  const secret = `${BLOG}f?token=SECRETSECRETSECRET1234`;
  Object.assign(pages, { [FEED]: createRedirectResponse(secret), [secret]: createRssResponse('Moved') });
  expect((await web.rows([BLOG])).rows).toMatchObject([{ rss_href: FEED, title: 'Moved' }]);
});

test('noindex on a home page excludes only its own feeds, whoever links to them', async () => {
  const own = `${THIRD_PARTY}feed.xml`;
  const pages = {
    [THIRD_PARTY]: createHtmlResponse(NOINDEX + createFeedLinkTag(own) + createFeedLinkTag(FEED)),
    'http://fan.example/': createHtmlResponse(createFeedLinkTag(own)),
  };
  const web = await startBlogs(pages);
  expect((await web.rows([THIRD_PARTY])).hrefs).toEqual([FEED]);
  expect((await web.rows([own, 'http://fan.example/'])).hrefs).toEqual([]);
  expect(await web.rows([THIRD_PARTY])).toMatchObject({ hrefs: [FEED], requests: 0 });
  delete pages[THIRD_PARTY];
  expect((await web.rows([THIRD_PARTY], { again: true })).hrefs).toEqual([own]);
});

test('noindex removes a feed that was found before the home page was fetched', async () => {
  const web = await startBlogs({ [BLOG]: createHtmlResponse(NOINDEX) });
  await web.rows([FEED]);
  expect(await readCatalog(web)).toHaveLength(1);
  await web.rows([BLOG]);
  expect(await readCatalog(web)).toEqual([]);
});

test('a feed that has opted out of directories gives no row, and is not fetched for each link', async () => {
  const block = '<itunes:block xmlns:itunes="http://www.itunes.com/dtds/podcast-1.0.dtd">Yes</itunes:block>';
  const web = await startBlogs({ [FEED]: createRssResponse('Private', { extra: block }) });
  for (const requests of [3, 0]) expect(await web.rows([BLOG])).toMatchObject({ rows: [], requests });
});

test('a blocked site gets no request and no row, by link, redirect or feed link', async () => {
  const web = await startBlogs({
    [THIRD_PARTY]: createHtmlResponse(createFeedLinkTag(FEED)),
    'http://short.example/a1': createRedirectResponse(BLOG),
  });
  const block = { kind: 'site', key: 'blog0.example', added_at: 0, part_of: null };
  await web.query((db) => db.insertInto('blocks').values(block).execute());
  const { hrefs, failures } = await web.rows([
    BLOG,
    'http://sub.blog0.example/',
    'http://short.example/a1',
    THIRD_PARTY,
  ]);
  expect(hrefs).not.toContain(FEED);
  expect(failures).toEqual({ Blocked: 3 });
  expect(web.requests.filter(({ url }) => url.includes('blog0'))).toEqual([]);
  await web.query((db) => db.deleteFrom('blocks').execute());
  expect((await web.rows([BLOG])).hrefs).toEqual([FEED]);
});

test('a row in the outbox is dropped once its site is blocked', async () => {
  const web = await startBlogs();
  await expect(web.rows([BLOG], { onRow: () => Promise.reject(new Error('not now')) })).rejects.toThrow('not now');
  expect(await runFountain(['block', 'blog0.example', '--state-dir', web.stateDir])).toMatchObject({ code: 0 });
  expect((await web.rows([])).hrefs).toEqual([]);
  await runFountain(['unblock', 'blog0.example', '--state-dir', web.stateDir]);
  expect((await web.rows([BLOG])).hrefs).toEqual([FEED]);
});
