import { describe, expect, test } from 'vitest';
import { createCrawlMode, parseCrawlMode, serializeCrawlMode } from '../../src/crawl/mode.js';
import { startCluster, waitForAssignment, waitUntil } from '../cluster/helpers.js';
import { runFountain } from '../support/command.js';
import { createFeedLinkTag, createHtmlResponse, createRssResponse } from '../support/mock-web.js';
import { describeWith } from '../support/servers.js';
import { createBlogUrls, getFeedUrls, parseHrefs, startBlogs } from './blog-fixture.js';

const [BLOG, OTHER] = createBlogUrls(2);
const FEED = `${BLOG}feed.xml`;

const createBlogroll = (links) => ({
  body: `<opml><body>${links.map((link) => `<outline xmlUrl="${link}feed.xml" htmlUrl="${link}"/>`).join('')}</body></opml>`,
});
/** Blog n recommends blog n + 1 and blog 0, for every n. */
const serveBlogrollChain = ({ host, pathname }) => {
  if (pathname === '/roll.opml') return createBlogroll([...createBlogUrls(1, Number(/\d+/.exec(host)) + 1), BLOG]);
  return pathname === '/'
    ? createHtmlResponse(`${createFeedLinkTag('/feed.xml')}<link rel="blogroll" href="/roll.opml">`)
    : undefined;
};

const createWarcRecord = (url, page) => {
  const block = `HTTP/1.1 200 OK\r\nContent-Type: text/html\r\n\r\n${page.body}`;
  const head = `WARC-Type: response\r\nWARC-Target-URI: ${url}\r\nContent-Type: application/http; msgtype=response`;
  return `WARC/1.0\r\n${head}\r\nContent-Length: ${Buffer.byteLength(block)}\r\n\r\n${block}\r\n\r\n`;
};
const warc = Buffer.from(
  [1, 2, 3]
    .map((n) => createWarcRecord(`${BLOG}post-${n}.html`, createHtmlResponse(createFeedLinkTag('/feed.xml'))))
    .join('') + createWarcRecord(OTHER, createHtmlResponse(createFeedLinkTag('/old.xml'))),
);

test('a quick crawl tries no common paths, and a later full crawl visits only the feedless sites', async () => {
  const web = await startBlogs({ [BLOG]: createHtmlResponse() });
  expect(await web.rows([BLOG, OTHER], { quick: true })).toMatchObject({ hrefs: getFeedUrls([OTHER]), feedless: 1 });
  expect(web.getFetchedUrls().sort()).toEqual([BLOG, OTHER, `${OTHER}feed.xml`]);
  expect(await web.rows([BLOG, OTHER], { quick: true })).toMatchObject({ requests: 0, remembered: 2 });
  web.requests.length = 0;
  expect((await web.rows([BLOG, OTHER])).hrefs).toEqual(getFeedUrls([BLOG, OTHER]));
  expect(web.getFetchedUrls().filter((url) => url.startsWith(OTHER))).toEqual([]);
});

test('--again revisits each publisher once, and the summary counts the links resolved from history', async () => {
  let hasFeed = false;
  const web = await startBlogs(({ href }) =>
    hasFeed ? undefined : href === BLOG ? createHtmlResponse() : { status: 404 },
  );
  expect(await web.rows([BLOG])).toMatchObject({ feeds: 0, feedless: 1 });
  hasFeed = true;
  expect((await web.run([], [BLOG])).stderr).toContain(
    'Links resolved from the crawl history (--again recrawls them): 1',
  );
  web.requests.length = 0;
  expect(parseHrefs((await web.run(['--again'], [BLOG, BLOG, `${BLOG}post-1.html`])).stdout)).toEqual([FEED]);
  expect(web.getFetchedUrls()).toEqual([BLOG, FEED]);
});

test("a crawl takes export's filters", async () => {
  const createFeedInLanguage = (code) => createRssResponse(code, { extra: `<language>${code}</language>` });
  const feeds = getFeedUrls(createBlogUrls(3));
  const web = await startBlogs(
    Object.fromEntries(['de', 'fr', 'en'].map((code, n) => [feeds[n], createFeedInLanguage(code)])),
  );
  expect(parseHrefs((await web.run(['--language', 'de,en'], createBlogUrls(3))).stdout)).toEqual([feeds[0], feeds[2]]);
  await expect(web.rows([], { activeWithin: 'soon' })).rejects.toThrow('soon');
});

test('a mode round-trips through its serialization, and an invalid one is ignored', () => {
  const mode = createCrawlMode({ quick: true, again: true, blogrolls: true }, 5);
  expect(parseCrawlMode(serializeCrawlMode(mode))).toEqual({ isQuick: true, visitedSince: 5, blogrolls: 2 });
  expect(['', '{', 'null', '{"blogrolls":1e9}'].map(parseCrawlMode)).toEqual(Array(4).fill(undefined));
  expect(() => createCrawlMode({ blogrolls: true, fetch: false }, 0)).toThrow('--no-fetch');
});

describe('blogrolls', () => {
  test('are followed to the configured depth, also from a site in the history', async () => {
    const web = await startBlogs(serveBlogrollChain);
    expect((await web.rows([BLOG])).hrefs).toEqual([FEED]);
    expect((await web.rows([BLOG], { blogrolls: true })).hrefs).toEqual(getFeedUrls(createBlogUrls(3)));
    expect((await web.rows([BLOG], { blogrollDepth: 4 })).hrefs).toEqual(getFeedUrls(createBlogUrls(5)));
    expect(web.getFetchedUrls().filter((url) => url === `${OTHER}feed.xml`)).toHaveLength(1);
    const query = (db) => db.selectFrom('recommendations').select('feed').where('publisher', '=', 'blog1.example');
    const listed = await web.query((db) => query(db).orderBy('feed').execute());
    expect(listed.map(({ feed }) => feed)).toEqual([FEED, 'http://blog2.example/feed.xml']);
  });

  test('are requested once if they form a cycle', async () => {
    const web = await startBlogs((url) =>
      url.pathname === '/roll.opml'
        ? createBlogroll([url.href.startsWith(BLOG) ? OTHER : BLOG])
        : serveBlogrollChain(url),
    );
    await web.rows([BLOG], { blogrollDepth: 7 });
    expect(web.getFetchedUrls().filter((url) => url.endsWith('.opml'))).toEqual([
      `${BLOG}roll.opml`,
      `${OTHER}roll.opml`,
    ]);
  });

  test('a podroll yields its feeds, and a corrupt blogroll those before the error', async () => {
    const podcast = 'xmlns:podcast="https://podcastindex.org/namespace/1.0"';
    const extra = `<podcast:podroll ${podcast}><podcast:remoteItem feedUrl="http://show.example/x"/></podcast:podroll>`;
    const web = await startBlogs({
      [BLOG]: createHtmlResponse(`${createFeedLinkTag('/feed.xml')}<link rel="blogroll" href="/roll.opml">`),
      [FEED]: createRssResponse('Mine', { extra }),
      [`${BLOG}roll.opml`]: { body: createBlogroll([OTHER]).body.replace('</body></opml>', '<outline xmlUrl="') },
      'http://show.example/x': createRssResponse('Show'),
    });
    expect(await web.rows([BLOG], { blogrolls: true })).toMatchObject({
      hrefs: [...getFeedUrls([BLOG, OTHER]), 'http://show.example/x'],
      problems: [{ link: `${BLOG}roll.opml`, cause: 'BadFeed' }],
    });
  });
});

describe('archived pages', () => {
  test('cost requests only for their feeds, and do not suppress a live discovery', async () => {
    const web = await startBlogs();
    expect(parseHrefs((await web.run(['--live'], warc)).stdout)).toEqual([FEED]);
    expect(web.getFetchedUrls().sort()).toEqual([FEED, `${OTHER}old.xml`]);
    expect((await web.rows([OTHER])).hrefs).toEqual([`${OTHER}feed.xml`]);
  });

  test('with --no-fetch cost none, and a later crawl fetches what was listed', async () => {
    const web = await startBlogs();
    expect(parseHrefs((await web.run(['--no-fetch'], warc)).stdout)).toEqual([FEED, `${OTHER}old.xml`]);
    expect(await web.rows([BLOG], { fetch: false })).toMatchObject({ rows: [], failures: { NotArchived: 1 } });
    expect(web.requests).toEqual([]);
    const states = await web.query((db) => db.selectFrom('feeds').select('state').execute());
    expect(states).toEqual([{ state: 'unfetched' }, { state: 'unfetched' }]);
    expect((await web.rows([BLOG])).rows).toMatchObject([{ rss_href: FEED, status_code: '200' }]);
  });
});

describeWith(['postgres', 'kafka'], 'through a queue', () => {
  test('workers crawl each link in the mode that it was published with', { timeout: 150_000 }, async () => {
    const web = await startBlogs(serveBlogrollChain);
    const cluster = await startCluster(web);
    const workers = ['a', 'b'].map((name) => cluster.startWorker(name));
    await waitForAssignment(...workers);
    const publish = (flags, input) => runFountain(['crawl', ...cluster.queue, ...flags], { input });
    expect(await publish(['--no-fetch'], warc)).toMatchObject({ code: 0 });
    await waitUntil(() => cluster.readFeedUrls().length === 2);
    expect(web.requests).toEqual([]);
    expect(await publish(['--blogrolls', '--quick'], createBlogUrls(1, 10)[0])).toMatchObject({ code: 0 });
    // Blog 10 leads to blogs 11 and 0, and those to blogs 12 and 1.
    const expected = [...getFeedUrls([BLOG, OTHER, ...createBlogUrls(3, 10)]), `${OTHER}old.xml`].sort();
    await waitUntil(() => cluster.readFeedUrls().length >= expected.length);
    for (const worker of workers) expect((await worker.stop()).code).toBe(0);
    expect(cluster.readFeedUrls()).toEqual(expected);
  });
});
