import { expect, test } from 'vitest';
import { getOwnerUrls } from '../../src/index.js';
import { createCatalog, describeOnBothEngines } from '../catalog/helpers.js';
import { runFountain, startFountain } from '../support/command.js';
import { createRssResponse, startMockWeb } from '../support/mock-web.js';
import { saveCrawlProgress, startTestServer } from './helpers.js';

async function followFeed(catalog, category) {
  const web = await startMockWeb({ 'http://127.0.0.1/secret-feed': createRssResponse('Mine') });
  const args = ['add', 'http://127.0.0.1/secret-feed', '--category', category, ...catalog.flags, ...web.flags];
  expect((await runFountain(args, { env: web.env })).code).toBe(0);
}

describeOnBothEngines("the owner's token", (open) => {
  test('is required for paths and followed feeds, also from loopback', async () => {
    const catalog = await open();
    await followFeed(catalog, 'news');
    await saveCrawlProgress(catalog, 'run', { outputs: ['tsv:/srv/private/feeds.tsv'] });
    const server = await startTestServer(catalog);
    for (const path of ['/api/crawls', '/metrics']) {
      expect(await (await server.getPublic(path)).text()).not.toContain('private');
      expect(await (await server.get(path)).text()).toContain('/srv/private/');
    }
    const getStatus = async (path, headers) => (await server.getPublic(path, { headers })).status;
    for (const path of ['/feeds', '/feeds/', '/feeds/news.xml', '/feeds/absent.xml'])
      for (const query of ['', '?token=', '?token=wrong', `?token=${server.token.slice(1)}`])
        expect(await getStatus(path + query), path + query).toBe(401);
    expect(await getStatus(`/feeds/news.xml?token=${server.token}`)).toBe(200);
    expect(await getStatus('/feeds/news.xml', { 'x-owner-token': server.token, authorization: 'Basic eDp5' })).toBe(
      200,
    );
  });

  test('is in the URLs of `getOwnerUrls`, and a running server follows its rotation', async () => {
    const catalog = await open();
    await followFeed(catalog, 'Café & co');
    const server = await startTestServer(catalog);
    const options = { ...catalog.storeOptions, baseUrl: server.url };
    const getFeedStatus = async ({ feeds }) => (await fetch(feeds[0].url)).status;
    const urls = await getOwnerUrls(options);
    expect([urls.page, await getFeedStatus(urls)]).toEqual([server.ownerUrl, 200]);
    const rotatedUrls = await getOwnerUrls({ ...options, rotate: true });
    await expect.poll(() => getFeedStatus(urls), { timeout: 20_000 }).toBe(401);
    expect(await getFeedStatus(rotatedUrls)).toBe(200);
  });
});

test('the token is in no feed, metric or Referer header', async () => {
  const catalog = await createCatalog();
  await followFeed(catalog, 'news');
  const server = await startTestServer(catalog);
  for (const path of ['/feeds/news.atom', '/feeds/news.json', '/api/new.xml', '/api/new.json', '/metrics', '/']) {
    const response = await server.getPublic(`${path}?token=${server.token}`);
    expect([response.status, response.headers.get('referrer-policy')], path).toEqual([200, 'no-referrer']);
    expect(response.headers.get('cache-control')).toContain('private');
    expect(await response.text()).not.toContain(server.token);
  }
});

test('other origins may read public routes, but no owner-only route and no response to the owner', async () => {
  const server = await startTestServer(await createCatalog());
  const getAllowedOrigin = async (response) => (await response).headers.get('access-control-allow-origin');
  for (const path of ['/api/feeds', '/api/feeds?kind=blog', '/api/export', '/api/new.json', '/openapi.json']) {
    expect(await getAllowedOrigin(server.getPublic(path)), path).toBe('*');
    expect(await getAllowedOrigin(server.get(path)), path).toBeNull();
  }
  for (const get of [server.get, server.getPublic]) expect(await getAllowedOrigin(get('/feeds'))).toBeNull();
});

test("another origin cannot read the user's OPML folders", async () => {
  const catalog = await createCatalog();
  await catalog.importContent(
    '<opml><body><outline text="Diary"><outline xmlUrl="https://a.example/feed"/></outline></body></opml>',
  );
  const server = await startTestServer(catalog);
  for (const path of ['/api/feeds', '/api/feeds/1', '/api/export?format=opml', '/api/export?format=jsonl']) {
    const readText = async (headers) => (await server.getPublic(path, { headers })).text();
    expect(await readText({}), path).toContain('Diary');
    expect(await readText({ origin: new URL(server.url).origin }), path).toContain('Diary');
    for (const origin of ['https://other.example', 'null']) {
      const text = await readText({ origin });
      expect([text.includes('a.example'), text.includes('Diary')], path).toEqual([true, false]);
    }
  }
});

test('`serve` logs no token, and `urls` prints it', async () => {
  const { flags } = await createCatalog();
  const run = startFountain(['serve', '--port', '0', ...flags]);
  await expect.poll(() => run.stderr, { timeout: 20_000 }).toContain('fountain urls');
  const { stdout } = await runFountain(['urls', '--base-url', 'https://a.example/find', ...flags]);
  const [, token] = /^Page: https:\/\/a\.example\/find\/#token=(\w{48})$/m.exec(stdout);
  expect((await run.stop()).stderr).not.toContain(token);
  expect((await runFountain(['urls', '--base-url', 'a.example', ...flags])).code).toBe(2);
});
