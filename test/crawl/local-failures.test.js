import { expect, test } from 'vitest';
import { crawl } from '../../src/crawl/crawl.js';
import { explainLink } from '../../src/crawl/explain-link.js';
import { describeOnBothEngines } from '../store/engines.js';
import { startHttpServer, waitUntil } from '../support/http.js';
import { createBlogUrls, getFeedUrls, startBlogs } from './blog-fixture.js';

const LOGIN_PAGE = { body: '<html><title>Guest network</title>' };

test.each([
  ['a gateway error', () => ({ status: 401 }), createBlogUrls(8)],
  ['a login page', () => LOGIN_PAGE, createBlogUrls(1)],
  ['a login page in place of a feed', () => LOGIN_PAGE, getFeedUrls(createBlogUrls(2))],
  [
    'a redirect',
    ({ host }) =>
      host === 'portal.example' ? LOGIN_PAGE : { status: 302, headers: { location: 'http://portal.example/' } },
    createBlogUrls(2),
  ],
])('%s that no probe could verify is not remembered', async (_, intercept, links) => {
  let isIntercepted = true;
  const web = await startBlogs((url) => (isIntercepted ? intercept(url) : undefined));
  await web.rows(links);
  isIntercepted = false;
  const { rows } = await web.rows(links);
  expect(rows.map(({ title }) => title).sort()).toEqual(links.map((link) => new URL(link).host));
});

test('an unverified failure is reported once, and explained', async () => {
  const web = await startBlogs(() => ({ status: 403 }));
  const [link] = createBlogUrls(1);
  const { problems } = await web.rows([link, `${link}?page=2`]);
  expect(problems).toMatchObject([{ cause: 'HttpError' }]);
  expect(await explainLink(link, web.options)).toMatchObject({ state: 'failed', failure: { status: 403 } });
});

describeOnBothEngines('links that were deferred before any site responded', (createStoreOptions) => {
  test('get their result in the same run once one does, even with HTTP 429', async () => {
    const site = await startHttpServer((_, response) => response.writeHead(429, { 'retry-after': '600' }).end());
    const lookup = async (host) =>
      host === 'busy.example' ? ['127.0.0.1'] : { kind: 'failed', cause: 'DnsError', reason: 'no such host' };
    const [notices, problems] = [[], []];
    async function* links() {
      yield createBlogUrls(40);
      await waitUntil(() => expect(notices).toEqual([expect.stringContaining('unverified')]));
      yield site.url('busy.example');
    }
    const { retries } = await crawl({
      ...(await createStoreOptions()),
      links: links(),
      allowPrivate: true,
      lookup,
      onNotice: (text) => notices.push(text),
      onLinkProblem: (problem) => problems.push(problem),
    });
    expect([problems.length, retries]).toEqual([40, 1]);
  });
});
