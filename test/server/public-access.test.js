import { once } from 'node:events';
import { get } from 'node:http';
import { expect, onTestFinished, test, vi } from 'vitest';
import { RateLimiter, resolveClientKey } from '../../src/server/middleware/rate-limit.js';
import { createCatalog, createEntry, getFeedUrl } from '../catalog/helpers.js';
import { createTempDirectory, startFountain } from '../support/command.js';
import { describeWith, startTcpProxy } from '../support/servers.js';
import { startTestServer } from './helpers.js';

const PUBLIC_OPTIONS = { allowedHosts: ['Feeds.Example.org'] };
const createForwardedRequest = (client) => ({ headers: { 'x-forwarded-for': client } });

async function getStatus(url, host) {
  const [response] = await once(get(url, { headers: { host } }), 'response');
  return response.resume().statusCode;
}

test('accepts the allowed host names and IP addresses, and no other name', async () => {
  const server = await startTestServer(await createCatalog(), PUBLIC_OPTIONS);
  for (const [host, status] of [
    ['feeds.example.org', 200],
    ['FEEDS.example.org.:8443', 200],
    ['localhost', 200],
    ['192.0.2.1:8080', 200],
    ['[2001:db8::1]', 200],
    ['example.org', 403],
    ['feeds.example.org.other.example', 403],
  ]) {
    expect(await getStatus(server.url, host), host).toBe(status);
  }
  expect(await getStatus((await startTestServer(await createCatalog())).url, '192.0.2.1')).toBe(403);
  await expect(startTestServer(await createCatalog(), { allowedHosts: ['https://a.example/'] })).rejects.toThrow(
    'invalid --allowed-host',
  );
});

describeWith('postgres', 'a public server', () => {
  test('does not name the unavailable database', async () => {
    const url = new URL((await createCatalog('postgres')).storeOptions.store);
    const proxy = await startTcpProxy(Number(url.port));
    onTestFinished(() => proxy.close());
    url.port = proxy.port;
    const server = await startTestServer({ storeOptions: { store: url.href } }, PUBLIC_OPTIONS);
    await proxy.disconnect();
    for (const path of ['/healthz', '/api/feeds']) {
      expect(await (await server.getPublic(path)).json()).toEqual({ error: 'the catalog is temporarily unavailable' });
    }
  });
});

test('a client over the rate limit is rejected, and others are not', async () => {
  const server = await startTestServer(await createCatalog(), PUBLIC_OPTIONS);
  const responses = await Promise.all(
    Array.from({ length: 400 }, () => server.getPublic('/api/crawls', createForwardedRequest('1.2.3.4'))),
  );
  const rejected = responses.filter(({ status }) => status === 429);
  expect(rejected.length).toBeGreaterThan(0);
  expect(rejected[0].headers.get('retry-after')).toBe('1');
  expect((await server.getPublic('/api/crawls', createForwardedRequest('1.2.3.5'))).status).toBe(200);
});

test('a client gets two concurrent downloads, and another when one ends', async () => {
  const catalog = await createCatalog();
  await catalog.save(
    Array.from({ length: 4000 }, (_, index) => createEntry(`n${index}`, { subtitle: 'long '.repeat(1000) })),
  );
  const server = await startTestServer(catalog, PUBLIC_OPTIONS);
  const startDownload = async (client) =>
    (await once(get(`${server.url}/api/export`, createForwardedRequest(client)), 'response'))[0];
  const downloads = [
    await startDownload('1.2.3.4'),
    await startDownload('1.2.3.4'),
    await startDownload('1.2.3.4'),
    await startDownload('1.2.3.5'),
  ];
  expect(downloads.map(({ statusCode }) => statusCode)).toEqual([200, 200, 429, 200]);
  downloads[0].destroy();
  const downloadFirstUrl = () =>
    server
      .getPublic(`/api/export?format=urls&limit=1`, createForwardedRequest('1.2.3.4'))
      .then((response) => response.text());
  await expect.poll(downloadFirstUrl, { timeout: 20_000 }).toBe(`${getFeedUrl('n0')}\n`);
});

test.each([
  ['a direct client', '8.8.8.8', undefined, '8.8.8.8'],
  ["a public peer's X-Forwarded-For is ignored", '8.8.8.8', '1.1.1.1', '8.8.8.8'],
  ["a private proxy's X-Forwarded-For is trusted", '127.0.0.1', '9.9.9.9, 8.8.8.8', '8.8.8.8'],
  ['two private proxies', '::ffff:172.17.0.1', '9.9.9.9, 8.8.8.8, 10.0.0.2', '8.8.8.8'],
  ['an invalid entry is ignored', '127.0.0.1', 'unknown', '127.0.0.1'],
  ['an IPv6 network is one client', '2606:4700:1:2:3:4:5:6', undefined, resolveClientKey('2606:4700:1:2::9')],
])('client key: %s', (_, peer, forwardedFor, client) => {
  expect(resolveClientKey(peer, forwardedFor)).toBe(client);
});

test('after its burst a client gets one request in each interval, whatever the wall clock does', () => {
  vi.useFakeTimers({ toFake: ['Date', 'performance'] });
  onTestFinished(() => vi.useRealTimers());
  const rateLimiter = new RateLimiter({ burst: 2, intervalMs: 100 });
  const isAllowedAfter = (delayMs) => {
    vi.advanceTimersByTime(delayMs);
    vi.setSystemTime(Date.now() - 3_600_000);
    try {
      rateLimiter.enforce('a');
      return true;
    } catch (error) {
      expect(error.status).toBe(429);
      return false;
    }
  };
  expect([0, 0, 0, 40, 60, 0, 900, 0].map(isAllowedAfter)).toEqual([true, true, false, false, true, false, true, true]);
});

test('--host and --allowed-host also apply to the metrics port', async () => {
  const flags = ['--metrics-port', '0', '--host', '127.0.0.2', '--allowed-host', 'metrics.example'];
  const run = startFountain(['crawl', '--state-dir', createTempDirectory(), ...flags], { input: null });
  await expect.poll(() => run.stderr, { timeout: 20_000 }).toMatch(/http:\/\/127\.0\.0\.2:\d+\/metrics\n/);
  const [url] = /http:\S+/.exec(run.stderr);
  expect([await getStatus(url, 'metrics.example'), await getStatus(url, 'other.example')]).toEqual([200, 403]);
});
