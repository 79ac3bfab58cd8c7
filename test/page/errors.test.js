import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { writeFileSync } from 'node:fs';
import { createServer } from 'node:net';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { createCatalog, createEntry, getFeedUrl } from '../catalog/helpers.js';
import { saveCrawlProgress, startTestServer } from '../server/helpers.js';
import { createTempDirectory } from '../support/command.js';
import { describeWith, getProgramPath, startTcpProxy } from '../support/servers.js';
import { expectPolled, setUpBrowser } from './browser.js';

const PHONE = { viewport: { width: 360, height: 640 }, expectsFailedRequests: true };

async function createTwoTopicCatalog(engine) {
  const catalog = await createCatalog(engine);
  const gardens = Array.from({ length: 30 }, (_, index) => createEntry(`g${index}`, { title: 'A garden' }));
  await catalog.save(gardens, createEntry('lab', { title: 'Science' }));
  return catalog;
}

/** Searches for science between `disconnect` and `restore`, on a page that shows gardens. */
async function searchThroughOutage(
  { page, search, getTitles, createTextGetter, downloadFeedUrls, isInViewport },
  error,
  { disconnect, restore },
) {
  expect(await getTitles()).toHaveLength(25);
  await disconnect();
  await search('science');
  await expectPolled(createTextGetter('#errors [data-name=search]')).toMatch(error);
  expect(await isInViewport(page.locator('#errors'))).toBe(true);
  expect([await getTitles(), await page.locator('#more').isVisible()]).toEqual([[], false]);
  expect(await page.locator('.downloads [href]').count()).toBe(0);
  await restore();
  await expectPolled(getTitles).toEqual(['Science']);
  await expectPolled(createTextGetter('#errors')).toBe('');
  expect(await downloadFeedUrls('OPML')).toEqual([getFeedUrl('lab')]);
}

async function startNginx(target) {
  const probe = createServer().listen(0, '127.0.0.1');
  await once(probe, 'listening');
  const { port } = probe.address();
  await once(probe.close(), 'close');
  const directory = createTempDirectory();
  const tempPathDirectives = ['client_body', 'proxy', 'fastcgi', 'uwsgi', 'scgi'].map(
    (name) => `${name}_temp_path ${directory};`,
  );
  writeFileSync(
    join(directory, 'nginx.conf'),
    `daemon off; master_process off; pid nginx.pid; events {}
    http { access_log off; ${tempPathDirectives.join(' ')}
      server { listen 127.0.0.1:${port};
        location /find/feeds/ {
          proxy_pass ${target}/;
          proxy_set_header Host $http_host;
          proxy_set_header X-Forwarded-For $proxy_add_x_forwarded_for;
        } } }`,
  );
  const nginx = spawn(getProgramPath('nginx'), ['-p', directory, '-c', 'nginx.conf', '-e', 'error.log'], {
    stdio: 'ignore',
  });
  onTestFinished(() => nginx.kill());
  await expectPolled(() => fetch(`http://127.0.0.1:${port}/find/feeds/healthz`).then(({ ok }) => ok)).toBe(true);
  return `http://feeds.example:${port}/find/feeds/`;
}

describeWith('chromium', 'the page', () => {
  const openPage = setUpBrowser();

  test('completes a search that was typed while the server was down', async () => {
    const catalog = await createTwoTopicCatalog();
    const server = await startTestServer(catalog);
    const restore = () => startTestServer(catalog, { port: Number(new URL(server.url).port) });
    const tab = await openPage(`${server.url}/?search=garden`, PHONE);
    await searchThroughOutage(tab, /is unreachable/, { disconnect: server.close, restore });
  });

  test('completes Show more after an outage, in which a download fails without leaving the page', async () => {
    const catalog = await createTwoTopicCatalog();
    const server = await startTestServer(catalog);
    const { page, getTitles, createTextGetter, isInViewport } = await openPage(`${server.url}/?search=garden`, PHONE);
    await server.close();
    await page.getByRole('link', { name: 'CSV' }).click();
    await page.getByRole('button', { name: 'Show more' }).click();
    for (const name of ['download', 'search', 'stats'])
      await expectPolled(createTextGetter(`#errors [data-name=${name}]`)).toContain('is unreachable');
    expect([page.url(), await isInViewport(page.locator('#errors'))]).toEqual([`${server.url}/?search=garden`, true]);
    await startTestServer(catalog, { port: Number(new URL(server.url).port) });
    await expectPolled(getTitles).toHaveLength(30);
    await expectPolled(createTextGetter('#errors')).toBe('');
    // The new server does not have the cursor.
    expect(await isInViewport(page.getByRole('button', { name: 'The order has changed' }))).toBe(true);
  });

  test('reports a server that accepts connections but does not respond', async () => {
    const server = await startTestServer(await createTwoTopicCatalog());
    const proxy = await startTcpProxy(Number(new URL(server.url).port));
    onTestFinished(() => proxy.close());
    const { search, getTitles, createTextGetter } = await openPage(proxy.rewriteUrl(server.url), PHONE);
    proxy.stall();
    await search('science');
    await expectPolled(createTextGetter('#errors')).toContain('is not responding');
    proxy.restore();
    await expectPolled(getTitles).toEqual(['Science']);
    await expectPolled(createTextGetter('#errors')).toBe('');
  });

  test('clears the previous results after a rejected search, and shows a loading state', async () => {
    const { url } = await startTestServer(await createTwoTopicCatalog());
    const { page, search, getTitles, createTextGetter } = await openPage(`${url}/?search=garden`, PHONE);
    await search('???');
    await expectPolled(createTextGetter('#errors')).toContain('a letter or a digit');
    expect([await getTitles(), await page.locator('#more').isVisible()]).toEqual([[], false]);
    expect(await page.locator('.downloads [href]').count()).toBe(0);
    await page.route(/api\/feeds\?/, () => {});
    await search('science');
    await expectPolled(createTextGetter('#count')).toBe('Searching…');
    expect(await createTextGetter('#errors')()).toBe('');
  });

  describeWith('postgres', 'with a store outage', () => {
    test('shows an error, and recovers when the store reconnects', async () => {
      const url = new URL((await createTwoTopicCatalog('postgres')).storeOptions.store);
      const proxy = await startTcpProxy(Number(url.port));
      onTestFinished(() => proxy.close());
      url.port = proxy.port;
      const server = await startTestServer({ storeOptions: { store: url.href } });
      const tab = await openPage(`${server.url}/?search=garden#token=${server.token}`, PHONE);
      expect(tab.page.url()).toBe(`${server.url}/?search=garden`);
      await searchThroughOutage(tab, /The store .* failed/, proxy);
    });
  });

  describeWith('nginx', 'behind nginx', () => {
    test('works under a path prefix and a custom host name', async () => {
      const catalog = await createTwoTopicCatalog();
      await saveCrawlProgress(catalog, '/srv/private');
      const url = await startNginx((await startTestServer(catalog, { allowedHosts: ['feeds.example'] })).url);
      const { page, search, getTitles, createTextGetter, downloadFeedUrls } = await openPage(url);
      await search('science');
      await expectPolled(getTitles).toEqual(['Science']);
      expect(page.url()).toBe(`${url}?search=science`);
      await page.locator('summary').click();
      await expectPolled(createTextGetter('.facts')).toContain(getFeedUrl('lab'));
      expect(await downloadFeedUrls('OPML')).toEqual([getFeedUrl('lab')]);
      await expectPolled(createTextGetter('#crawls')).toMatch(/^running(?!.*private)/);
      // Without HTTPS there is no clipboard.
      await page.getByRole('button', { name: 'Copy URL' }).click();
      expect(await page.getByLabel('Feed URL').inputValue()).toBe(getFeedUrl('lab'));
    });
  });
});
