import { expect, test } from 'vitest';
import { DAY, MINUTE } from '../../src/common/time.js';
import { explainLink } from '../../src/crawl/explain-link.js';
import { saveHostBackoffs } from '../../src/store/queue/host-backoffs.js';
import { describeOnBothEngines } from '../store/engines.js';
import { runFountain } from '../support/command.js';
import { createFeedLinkTag, createHtmlResponse, createRedirectResponse } from '../support/mock-web.js';
import { createBlogUrls, startBlogs } from './blog-fixture.js';

const [BLOG, FEEDLESS, REFUSING, BUSY, NEW] = createBlogUrls(5);
const SHORT = 'http://short.example/a1';
const expectTimeFromNow = (ms) => expect.closeTo(Date.now() + ms, -5.3);

function createResponse({ href }) {
  if (href === BLOG)
    return createHtmlResponse(
      createFeedLinkTag('/feed.xml') +
        createFeedLinkTag('/comments/feed/', 'Comments Feed') +
        createFeedLinkTag('/gone.xml'),
    );
  if (href === SHORT) return createRedirectResponse(BLOG);
  if (href.endsWith('/robots.txt')) return undefined;
  if (href.startsWith(FEEDLESS)) return href === FEEDLESS ? createHtmlResponse() : { status: 404 };
  if (href.startsWith(REFUSING)) return { status: 403 };
  return href === BUSY ? { status: 503 } : undefined;
}

describeOnBothEngines('why', (place) => {
  test('explains each link without a request', async () => {
    const web = await startBlogs(createResponse);
    const store = { stateDir: web.stateDir, ...(await place()) };
    await web.rows([SHORT, FEEDLESS, REFUSING, BUSY], store);
    web.requests.length = 0;
    expect(await explainLink(SHORT, store)).toMatchObject({
      state: 'found',
      redirects: [SHORT],
      link: BLOG,
      feeds: [
        { href: `${BLOG}feed.xml`, state: 'live' },
        { href: `${BLOG}gone.xml`, state: 'failed', reason: 'HttpError: HTTP 404' },
      ],
      dropped: [{ href: `${BLOG}comments/feed/`, reason: 'comments' }],
      until: expectTimeFromNow(30 * DAY),
    });
    expect(await explainLink('blog1.example', store)).toMatchObject({
      state: 'feedless',
      visitedAt: expectTimeFromNow(0),
    });
    expect(await explainLink(REFUSING, store)).toMatchObject({
      state: 'failed',
      failure: { cause: 'HttpError', status: 403 },
    });
    expect(await explainLink(BUSY, store)).toMatchObject({ state: 'waiting', until: expectTimeFromNow(5 * MINUTE) });
    expect(await explainLink(NEW, store)).toMatchObject({ state: 'unknown' });
    expect(await explainLink('http://me:hunter2@a.example/', store)).toMatchObject({
      state: 'skipped',
      link: 'http://a.example/…',
    });
    expect(web.requests).toEqual([]);
  });
});

test('a link that SSRF protection refused is explained, and retried with allowPrivate', async () => {
  const web = await startBlogs();
  const feed = `${BLOG}feed.xml`;
  await web.rows([feed], { allowPrivate: false });
  expect(await explainLink(feed, web.options)).toMatchObject({ state: 'failed', failure: { cause: 'PrivateAddress' } });
  expect((await web.rows([feed])).hrefs).toEqual([feed]);
});

test('the command reports a block, and a missing store', async () => {
  const web = await startBlogs();
  const runWhy = () => runFountain(['why', BLOG, '--state-dir', web.stateDir]);
  expect(await runWhy()).toMatchObject({ code: 1, stderr: expect.stringContaining('no store') });
  await web.rows([BLOG]);
  expect((await runWhy()).stdout).toMatch(/feed\.xml {2}blog0\.example {2}\(live\)\nVisited .* This result expires /);
  const block = { kind: 'site', key: 'blog0.example', added_at: 0, part_of: null };
  await web.query((db) => db.insertInto('blocks').values(block).execute());
  expect((await runWhy()).stdout).toContain('It is blocked');
});

test('a link with a port waits for the backoff of its host', async () => {
  const [link, until] = ['http://busy.example:8080/', Date.now() + DAY / 2];
  const web = await startBlogs(({ href }) => (href === link ? { status: 503 } : undefined));
  await web.rows([link]);
  await web.query((db) => saveHostBackoffs(db, [{ host: 'busy.example', until }], Date.now()));
  expect(await explainLink(link, web.options)).toMatchObject({ state: 'waiting', until });
});
