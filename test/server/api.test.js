import { once } from 'node:events';
import { get } from 'node:http';
import { expect, onTestFinished, test } from 'vitest';
import {
  createCatalog,
  createEntry,
  describeOnBothEngines,
  FAILED_COLUMNS,
  getFeedUrl,
  getIsoDaysAgo,
} from '../catalog/helpers.js';
import { runFountain, startFountain } from '../support/command.js';
import { createRssResponse, startMockWeb } from '../support/mock-web.js';
import { describeWith, startTcpProxy } from '../support/servers.js';
import { saveCrawlProgress, startTestServer } from './helpers.js';

const headlines = [{ title: 'First light', link: 'https://stars.example/1', published: getIsoDaysAgo(1) }];
const FEEDS = [
  createEntry('stars', { title: 'Night sky', language: 'en', headlines, latest_article_published: getIsoDaysAgo(1) }),
  createEntry('adult', { title: 'Night life', isRatedAdult: true }),
  createEntry('dead', { ...FAILED_COLUMNS }),
];
const getTitles = ({ feeds }) => feeds.map(({ title }) => title);

async function startServerWithFeeds(catalog) {
  await catalog.save(FEEDS);
  return startTestServer(catalog);
}

describeOnBothEngines('the API', (open) => {
  test('searches, and hides adult feeds on every route unless adult=true', async () => {
    const server = await startServerWithFeeds(await open());
    const page = await server.json('/api/feeds?search=night&language=&kind=site');
    expect(page).toMatchObject({ feeds: [{ title: 'Night sky' }], total: 1, next: null });
    expect(await server.json(`/api/feeds/${page.feeds[0].id}`)).toMatchObject({ headlines, state: 'live' });
    const all = await server.json('/api/feeds?search=night&adult=true&limit=1&sort=popular');
    expect(all).toMatchObject({ feeds: [{ title: 'Night life' }], total: 2, next: 1 });
    expect((await server.get(`/api/feeds/${all.feeds[0].id}`)).status).toBe(404);
    expect((await server.get(`/api/feeds/${all.feeds[0].id}?adult=true`)).status).toBe(200);
    expect(await (await server.get('/api/export?format=urls&search=night')).text()).toBe(`${getFeedUrl('stars')}\n`);
  });

  test('a download is the same as the export', async () => {
    const catalog = await open();
    const server = await startServerWithFeeds(catalog);
    for (const format of ['opml', 'csv']) {
      const response = await server.get(`/api/export?format=${format}&adult=true`);
      expect(response.headers.get('content-disposition')).toBe(`attachment; filename="feeds.${format}"`);
      expect(Buffer.from(await response.arrayBuffer()).toString()).toBe((await catalog.exportText({ format })).text);
    }
  });

  test('a feed that is written later can be found, by its detected language too', async () => {
    const catalog = await open();
    const server = await startTestServer(catalog);
    await catalog.save(createEntry('late', { title: 'Nouvelles de notre jardin et de la cuisine familiale' }));
    await expect
      .poll(async () => (await server.json('/api/feeds?search=jardin&language=fr')).total, { timeout: 20_000 })
      .toBe(1);
  });

  test('statistics, crawls and metrics', async () => {
    const catalog = await open();
    await saveCrawlProgress(catalog, 'busy', { lagMs: 1500, queueLag: 9, outputs: ['a "b".tsv'] });
    await saveCrawlProgress(catalog, 'killed', { updatedAt: Date.now() - 60_000 });
    const server = await startServerWithFeeds(catalog);
    expect(await server.json('/api/stats')).toMatchObject({ feeds: 3, live: 2, active: 1 });
    expect((await server.json('/api/crawls')).crawls.map(({ state }) => state)).toEqual(['running', 'interrupted']);
    const labels = '{output="a \\"b\\".tsv",started="1970-01-01T00:00:00.000Z"}';
    expect((await (await server.get('/metrics')).text()).split('\n')).toEqual(
      expect.arrayContaining([
        'fountain_catalog_feeds{state="live"} 2',
        'fountain_catalog_failures{cause="HttpError"} 1',
        'fountain_crawls_running 1',
        '# TYPE fountain_crawl_links_total counter',
        `fountain_crawl_lag_seconds${labels} 1.5`,
        `fountain_crawl_queue_lag${labels} 9`,
      ]),
    );
  });
});

test('/healthz fails once a running crawl has been disconnected from the firehose for minutes', async () => {
  const catalog = await createCatalog();
  const server = await startTestServer(catalog);
  for (const [changes, status] of [
    [{ firehoseDownSince: Date.now() - 20_000 }, 200],
    [{ firehoseDownSince: Date.now() - 300_000 }, 503],
    [{ firehoseDownSince: Date.now() - 300_000, isFinished: true }, 200],
  ]) {
    await saveCrawlProgress(catalog, 'run', changes);
    expect((await server.get('/healthz')).status).toBe(status);
  }
});

test('a large backlog is indexed while the server handles requests, with progress', async () => {
  const catalog = await createCatalog();
  await catalog.importContent(Array.from({ length: 30_000 }, (_, index) => getFeedUrl(`n${index}`)).join('\n'));
  const progress = [];
  const server = await startTestServer(catalog, { onCatchUp: (done, total) => progress.push(done / total) });
  expect(progress).toEqual([]);
  await expect.poll(() => progress.at(-1), { timeout: 40_000 }).toBe(1);
  expect(progress.length).toBeGreaterThan(1);
  expect([(await server.json('/api/stats')).indexing, (await server.json('/api/feeds?search=n29999')).total]).toEqual([
    null,
    1,
  ]);
});

test('a parameter may have several values, in the URL or in a form', async () => {
  const catalog = await createCatalog();
  await catalog.save(['de', 'fr', 'sv'].map((language) => createEntry(language, { title: language, language })));
  const server = await startTestServer(catalog);
  for (const query of ['language=de&language=fr', 'language=de,fr']) {
    expect(getTitles(await server.json(`/api/feeds?${query}`))).toEqual(['de', 'fr']);
    expect(getTitles(await (await server.get('/api/feeds', { method: 'POST', body: query })).json())).toEqual([
      'de',
      'fr',
    ]);
  }
  expect((await server.get('/api/feeds', { method: 'POST', body: `tag=${'a'.repeat(2 ** 21)}` })).status).toBe(413);
});

test('a chunked form body has the same size limit', async () => {
  const catalog = await createCatalog();
  await catalog.save(['de', 'fr'].map((language) => createEntry(language, { title: language, language })));
  const server = await startTestServer(catalog);
  const post = (text) => server.get('/api/feeds', { method: 'POST', body: new Blob([text]).stream(), duplex: 'half' });
  expect(getTitles(await (await post('language=de')).json())).toEqual(['de']);
  expect((await post(`tag=${'a'.repeat(2 ** 21)}`)).status).toBe(413);
});

test('the error for an invalid parameter names it', async () => {
  const server = await startTestServer(await createCatalog());
  for (const [query, cause] of [
    ['kind=blog', 'kind'],
    ['limit=9999', 'limit'],
    ['offset=-1', 'offset'],
    ['activeWithin=soon', 'not a period'],
    ['langauge=de', 'langauge'],
    ['search=a&search=b', 'only once'],
    ['live=perhaps', 'true or false'],
    [`search=${'a'.repeat(501)}`, '500 characters'],
  ]) {
    const response = await server.get(`/api/feeds?${query}`);
    expect([response.status, (await response.json()).error]).toEqual([400, expect.stringContaining(cause)]);
  }
});

test('is read-only, accepts only its own host names, and serves only its own files', async () => {
  const server = await startTestServer(await createCatalog());
  const getStatus = async (path, host) => {
    const [response] = await once(get(server.url, { path, headers: { host } }), 'response');
    return response.resume().statusCode;
  };
  expect(server.url).toMatch(/^http:\/\/127\.0\.0\.1:/);
  for (const path of ['/', '/api/stats', `/feeds?token=${server.token}`, '/metrics', '/healthz']) {
    expect(await getStatus(path, 'localhost:9000')).toBe(200);
    for (const host of ['other.example', 'localhost.other.example']) expect(await getStatus(path, host)).toBe(403);
    expect((await server.get(path, { method: 'POST' })).status).toBe(405);
  }
  expect(await getStatus('/../package.json', 'localhost')).toBe(404);
  expect((await server.get('/')).headers.get('content-security-policy')).toContain("default-src 'none'");
});

test('a stalled download blocks neither a search nor a writer', async () => {
  const catalog = await createCatalog();
  await catalog.importContent(Array.from({ length: 50_000 }, (_, index) => getFeedUrl(`n${index}`)).join('\n'));
  const server = await startServerWithFeeds(catalog);
  const [download] = await once(get(`${server.url}/api/export?format=jsonl`), 'response');
  const searchTitles = async () => getTitles(await server.json('/api/feeds?search=sky'));
  await expect.poll(searchTitles, { timeout: 40_000 }).toEqual(['Night sky']);
  await catalog.save(createEntry('more'));
  await expect.poll(() => catalog.store.engine.sqlite.prepare('pragma wal_checkpoint(truncate)').get().busy).toBe(0);
  download.destroy();
  expect(await server.json('/healthz')).toEqual({ status: 'ok' });
});

test('followed feeds are merged under /feeds, and appear nowhere else', async () => {
  const [catalog, web] = [
    await createCatalog(),
    await startMockWeb({ 'http://127.0.0.1/secret-feed': createRssResponse('Mine') }),
  ];
  const args = ['add', 'http://127.0.0.1/secret-feed', '--category', 'news', ...catalog.flags, ...web.flags];
  expect((await runFountain(args, { env: web.env })).code).toBe(0);
  const server = await startTestServer(catalog);
  expect((await server.json('/feeds')).categories).toMatchObject([{ name: 'news' }]);
  for (const path of ['/api/feeds?adult=true', '/api/export?adult=true', '/api/stats', '/api/crawls', '/metrics']) {
    expect(await (await server.get(path)).text()).not.toMatch(/secret-feed|Mine/);
  }
});

test('the command prints its URL, reports a port in use, and exits cleanly', async () => {
  const { flags } = await createCatalog();
  const run = startFountain(['serve', '--port', '0', ...flags]);
  await expect.poll(() => run.stderr, { timeout: 20_000 }).toMatch(/^\d{4}-\S+Z Serving http:.*\n/);
  const url = new URL(/http:\S+/.exec(run.stderr)[0]);
  expect((await fetch(url)).headers.get('content-type')).toContain('text/html');
  const second = await runFountain(['serve', '--port', url.port, ...flags]);
  expect(second).toMatchObject({ code: 1, stderr: expect.stringContaining('the port is in use') });
  expect((await run.stop()).code).toBe(0);
});

describeWith('postgres', 'an unavailable store', () => {
  test('makes the server unhealthy until it reconnects', async () => {
    const url = new URL((await createCatalog('postgres')).storeOptions.store);
    const proxy = await startTcpProxy(Number(url.port));
    onTestFinished(() => proxy.close());
    url.port = proxy.port;
    const server = await startTestServer({ storeOptions: { store: url.href } });
    const statuses = () => Promise.all(['/healthz', '/api/feeds'].map(async (path) => (await server.get(path)).status));
    await proxy.disconnect();
    expect(await statuses()).toEqual([503, 503]);
    await proxy.restore();
    expect(await statuses()).toEqual([200, 200]);
  });
});
