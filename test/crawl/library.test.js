import { execFile } from 'node:child_process';
import { promisify } from 'node:util';
import { describe, expect, test } from 'vitest';
import { DAY, HOUR } from '../../src/common/time.js';
import { describeOnBothEngines } from '../store/engines.js';
import { waitUntil } from '../support/http.js';
import {
  createFeedLinkTag,
  createHtmlResponse,
  createRedirectResponse,
  createRssResponse,
} from '../support/mock-web.js';
import { createBlogUrls, getFeedUrls, readHrefs, startBlogs } from './blog-fixture.js';

const [BLOG] = createBlogUrls(1);
const FEED = `${BLOG}feed.xml`;
const setRowAge = (web, ageMs) =>
  web.query((db) =>
    db
      .updateTable('feeds')
      .set({ checked_at: Date.now() - ageMs })
      .execute(),
  );
const readCatalog = (web) => web.query((db) => db.selectFrom('feeds').selectAll().orderBy('rss_href').execute());

describeOnBothEngines('a crawl', (place) => {
  test('visits a publisher once, and a second output costs no request', async () => {
    const [web, store] = [await startBlogs(), await place()];
    const links = createBlogUrls(30).flatMap((link) => [link, `${link}post-1.html`, link.replace('//', '//www.')]);
    expect(await web.rows(links, store)).toMatchObject({
      hrefs: getFeedUrls(createBlogUrls(30)),
      links: 90,
      requests: 90,
    });
    expect(await web.rows(createBlogUrls(10), store)).toMatchObject({
      hrefs: getFeedUrls(createBlogUrls(10)),
      requests: 0,
    });
  });
});

describe('the catalog', () => {
  test('serves a row for a day, after which the feed is refetched for an output that lacks it', async () => {
    const pages = {};
    const web = await startBlogs(pages);
    const file = web.path('feeds.tsv');
    await web.rows([BLOG], { file, onRow: undefined });
    pages[FEED] = createRssResponse('Renamed');
    await setRowAge(web, DAY - HOUR);
    expect(await web.rows([BLOG])).toMatchObject({ rows: [{ title: 'blog0.example' }], requests: 0 });
    await setRowAge(web, DAY + HOUR);
    expect(await web.rows([BLOG], { file, onRow: undefined })).toMatchObject({ feeds: 0, requests: 0 });
    expect(await web.rows([BLOG])).toMatchObject({ rows: [{ title: 'Renamed' }] });
    expect(web.getFetchedUrls()).toEqual([BLOG, FEED, FEED]);
  });

  test('follows a feed that has moved, once', async () => {
    const pages = {};
    const web = await startBlogs(pages);
    const [file, moved] = [web.path('feeds.tsv'), 'http://elsewhere.example/feed.xml'];
    await web.rows([BLOG]);
    await setRowAge(web, 2 * DAY);
    pages[FEED] = createRedirectResponse(moved);
    await web.rows([BLOG], { file, onRow: undefined });
    expect(await web.rows([BLOG], { file, onRow: undefined })).toMatchObject({ requests: 0 });
    expect(readHrefs(file)).toEqual([moved]);
    expect(await readCatalog(web)).toMatchObject([{ rss_href: moved }]);
  });

  test('counts the links to a publisher, with the first and the last time', async () => {
    const web = await startBlogs({ 'http://short.example/a1': createRedirectResponse(`${BLOG}post-2.html`) });
    const startedAt = Date.now();
    await web.rows([BLOG, `${BLOG}post-1.html`, 'http://short.example/a1']);
    const between = Date.now();
    await web.rows([BLOG]);
    const [feed] = await readCatalog(web);
    expect(feed).toMatchObject({ link_count: 3, publisher: 'blog0.example', format: expect.stringMatching(/rss/) });
    const times = [startedAt, feed.first_seen, between, feed.last_seen];
    expect(times).toEqual(times.toSorted());
  });
});

describe('a transient failure', () => {
  test('is reported, retried by the next run, and gives a row only after the third attempt', async () => {
    const [broken, recovered] = getFeedUrls(createBlogUrls(2));
    const pages = { [broken]: { status: 503 }, [recovered]: { status: 500 } };
    const web = await startBlogs(pages);
    expect(await web.rows(createBlogUrls(2))).toMatchObject({ rows: [], retries: 2 });
    delete pages[recovered];
    expect(await web.rows([])).toMatchObject({ hrefs: [recovered], retries: 1 });
    const failureRow = { rss_href: broken, exception_class: 'HttpError', status_code: '503' };
    expect(await web.rows([])).toMatchObject({ rows: [failureRow], retries: 0 });
    expect(web.getFetchedUrls().filter((url) => url === broken)).toHaveLength(3);
  });

  test('of robots.txt prevents every page request, and is counted after the third attempt', async () => {
    const web = await startBlogs({ [`${BLOG}robots.txt`]: { status: 503 } });
    for (const links of [[BLOG], []]) expect(await web.rows(links)).toMatchObject({ retries: 1, problems: [] });
    expect(await web.rows([])).toMatchObject({ retries: 0, failures: { RobotsUnreachable: 1 } });
    expect(web.getFetchedUrls()).toEqual([]);
  });

  test('with Retry-After also defers later runs, whatever their output', async () => {
    const web = await startBlogs({ [BLOG]: { status: 429, headers: { 'retry-after': '3600' } } });
    await web.rows([BLOG]);
    expect(await web.rows([])).toMatchObject({ requests: 0, retries: 1 });
    expect(await web.rows([BLOG], { file: web.path('other.tsv'), onRow: undefined })).toMatchObject({ requests: 0 });
  });
});

test('records nothing while the network is down, and resumes after it reconnects', async () => {
  let isDown = false;
  const web = await startBlogs(() => (isDown ? { reset: true } : undefined));
  const notices = [];
  async function* links() {
    yield BLOG;
    await waitUntil(() => expect(web.getFetchedUrls()).toContain(FEED));
    isDown = true;
    yield createBlogUrls(40, 1);
    await waitUntil(() => expect(notices).toEqual([expect.stringContaining('probable network outage')]));
    isDown = false;
  }
  const outcome = await web.rows(links(), { speed: 1, onNotice: (text) => notices.push(text) });
  expect(outcome).toMatchObject({ hrefs: getFeedUrls(createBlogUrls(41)), problems: [], retries: 0 });
});

test('endless subdomains of one site delay no other', async () => {
  const web = await startBlogs();
  const flood = Array.from({ length: 3000 }, (_, n) => `http://s${n}.flood.example/`);
  const abortController = new AbortController();
  const pendingFeeds = new Set(getFeedUrls(createBlogUrls(20)));
  const onRow = ({ rss_href }) =>
    void (pendingFeeds.delete(rss_href) && pendingFeeds.size === 0 && abortController.abort());
  const { backlog } = await web.rows([...flood, ...createBlogUrls(20)], {
    speed: 1,
    onRow,
    signal: abortController.signal,
  });
  expect(backlog).toBeGreaterThan(2950);
});

test('a feed that robots.txt disallows is listed as unfetched', async () => {
  const web = await startBlogs({ [`${BLOG}robots.txt`]: { body: 'User-agent: *\nDisallow: /feed' } });
  expect((await web.rows([BLOG])).rows).toMatchObject([{ exception_class: 'RobotsDisallowed', fetched: null }]);
  expect(web.getFetchedUrls()).not.toContain(FEED);
});

test('a site without a feed gets at most 12 requests, which cover five linked path prefixes', async () => {
  const links = ['shop', 'blog', 'news', 'docs', 'team'].map((prefix) => `${BLOG}${prefix}/page`);
  const web = await startBlogs(({ href }) =>
    href === BLOG || links.includes(href) ? createHtmlResponse() : { status: 404 },
  );
  await web.rows(links);
  expect(web.getFetchedUrls()).toEqual(expect.arrayContaining(links));
  expect(web.getFetchedUrls().length).toBeLessThanOrEqual(12);
});

test('of duplicate feeds in a list the shortest URL wins, in either order', async () => {
  const longer = `${BLOG}feed/atom.xml`;
  const web = await startBlogs({ [longer]: createRssResponse('blog0.example') });
  expect((await web.rows([longer, FEED])).hrefs).toEqual([FEED]);
  expect((await web.rows([FEED, longer], { stateDir: web.path('other') })).hrefs).toEqual([FEED]);
});

test('onePerSite applies across runs', async () => {
  const longer = `${BLOG}podcast/episodes.xml`;
  const web = await startBlogs({
    [BLOG]: createHtmlResponse(createFeedLinkTag('/feed.xml')),
    [longer]: createRssResponse('Episodes'),
  });
  const options = { file: web.path('feeds.tsv'), onRow: undefined, onePerSite: true };
  for (const link of [BLOG, longer]) await web.rows([link], options);
  expect(readHrefs(options.file)).toEqual([FEED]);
});

test('a row that the callback throws on is kept for the next crawl', async () => {
  const web = await startBlogs();
  await expect(web.rows([BLOG], { onRow: () => Promise.reject(new Error('not now')) })).rejects.toThrow('not now');
  expect(await web.rows([])).toMatchObject({ hrefs: [FEED], requests: 0 });
});

test('links that were read before the input failed are kept', async () => {
  const web = await startBlogs();
  function* links() {
    yield BLOG;
    throw new Error('unreadable');
  }
  await expect(web.rows(links())).rejects.toThrow('unreadable');
  expect((await web.rows([])).hrefs).toEqual([FEED]);
});

test('an aborted crawl resolves, closes its input, and leaves no handle open', async () => {
  const web = await startBlogs(({ host }) => (host === 'blog1.example' ? new Promise(() => {}) : undefined));
  const script = `
    import { setTimeout } from 'node:timers/promises';
    import { crawl } from '${new URL('../../dist/crawl/crawl.js', import.meta.url)}';
    const stopping = new AbortController();
    async function* links() {
      try {
        for (;;) yield setTimeout(20, ${JSON.stringify(createBlogUrls(2))});
      } finally {
        console.log('closed');
      }
    }
    const options = { stateDir: process.argv[1], allowPrivate: true, timeoutMs: 1e6, signal: stopping.signal };
    const { feeds } = await crawl({ ...options, links: links(), onRow: () => stopping.abort() });
    await setTimeout(100);
    console.error(feeds, process.getActiveResourcesInfo().filter((name) => /TCP|Timeout/.test(name)));`;
  const args = ['--input-type=module', '-e', script, web.stateDir];
  const outcome = await promisify(execFile)(process.execPath, args, { env: web.env, timeout: 50_000 });
  expect(outcome).toEqual({ stdout: 'closed\n', stderr: '1 []\n' });
});
