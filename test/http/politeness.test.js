import { once } from 'node:events';
import { createServer } from 'node:net';
import { expect, onTestFinished, test, vi } from 'vitest';
import { DAY, MINUTE } from '../../src/common/time.js';
import { createStatusFailure, createTransientFailure } from '../../src/http/failure.js';
import { PolitenessPolicy } from '../../src/http/politeness/policy.js';
import { parseRetryAfter } from '../../src/http/response-headers.js';
import { createTestFetcher, OBEY_ROBOTS_OPTIONS, PAGE_OPTIONS, startHttpServer, waitUntil } from '../support/http.js';

const NOW = Date.UTC(2030, 0, 1);
const createArray = (count, createElement) => Array.from({ length: count }, (_, n) => createElement(n));

function getStartTimes(site, count) {
  const policy = new PolitenessPolicy();
  return createArray(count, (n) => {
    const at = Math.max(NOW, policy.scheduleRequest(site, `host${n}.${site}`, NOW).allowedAt);
    policy.recordRequestStart(site, at);
    return at - NOW;
  });
}

/** Starts a server that keeps each response pending until the test ends it. */
async function startBlockingServer() {
  const pendingResponses = [];
  const site = await startHttpServer((request, response) =>
    request.url === '/now' ? response.end() : pendingResponses.push(response),
  );
  return { ...site, pendingResponses };
}

test('a site gets a burst of 5 and then 1 a second, over all its hosts; a large platform gets more', () => {
  expect(getStartTimes('a.example', 8)).toEqual([0, 0, 0, 0, 0, 1000, 2000, 3000]);
  expect(getStartTimes('wordpress.com', 7)).toEqual([0, 0, 0, 0, 0, 100, 200]);
});

test('requests to the subdomains of one site keep to its rate', async () => {
  const site = await startHttpServer((_, response) => response.end());
  const fetcher = createTestFetcher({ speed: 10 });
  const startedAt = Date.now();
  await Promise.all(createArray(10, (n) => fetcher.get(site.url(`s${n}.one.example`), PAGE_OPTIONS)));
  expect(site.log).toHaveLength(10);
  for (const [n, { at }] of site.log.entries()) expect(at - startedAt).toBeGreaterThanOrEqual((n - 4) * 100);
});

test.each([
  { name: 'a host gets one request at a time', host: () => 'a.example', maxConcurrent: 1 },
  { name: 'an IP address gets 8 requests at a time', host: (n) => `site${n}.example`, maxConcurrent: 8 },
  { name: 'the concurrency caps all requests', host: (n) => `site${n}.example`, maxConcurrent: 3, concurrency: 3 },
])('$name', async ({ host, maxConcurrent, concurrency }) => {
  const site = await startBlockingServer();
  const fetcher = createTestFetcher({ concurrency });
  const all = Promise.all(createArray(12, (n) => fetcher.get(site.url(host(n)), PAGE_OPTIONS)));
  for (let remainingCount = 12; remainingCount > 0; remainingCount--) {
    await waitUntil(() => expect(site.pendingResponses).toHaveLength(Math.min(maxConcurrent, remainingCount)));
    expect(fetcher.requestCount).toBe(12 - remainingCount + site.pendingResponses.length);
    site.pendingResponses.shift().end();
  }
  await all;
});

test('requests that wait for their host hold no slot', async () => {
  const site = await startBlockingServer();
  const fetcher = createTestFetcher({ concurrency: 2 });
  createArray(20, () => fetcher.get(site.url('slow.example'), PAGE_OPTIONS));
  expect(await fetcher.get(site.url('quick.example', '/now'), PAGE_OPTIONS)).toMatchObject({ status: 200 });
});

test('Crawl-delay spaces the requests, from robots.txt on, which is read once over one connection', async () => {
  const site = await startHttpServer((_, response) => response.end('User-agent: *\nCrawl-delay: 0.2'));
  const fetcher = createTestFetcher();
  await Promise.all(['/1', '/2'].map((path) => fetcher.get(site.url('a.example', path), OBEY_ROBOTS_OPTIONS)));
  expect(site.paths()).toEqual(['/robots.txt', '/1', '/2']);
  for (const n of [1, 2]) expect(site.log[n].at - site.log[n - 1].at).toBeGreaterThanOrEqual(200);
  expect(site.connections).toBe(1);
  expect(site.log[0].headers['user-agent']).toMatch(/^Fountain\/\d/);
});

test('a long Crawl-delay is not awaited in memory, and refetching robots.txt does not restart it', () => {
  const backoffs = [];
  const policy = new PolitenessPolicy(1, (...pause) => backoffs.push(pause));
  policy.setCrawlDelay('a', 10 * MINUTE, NOW);
  policy.recordRequestEnd('a', 'a', undefined, NOW);
  expect(policy.scheduleRequest('a', 'a', NOW)).toEqual({ allowedAt: NOW + 10 * MINUTE, canWaitInMemory: false });
  expect(backoffs).toEqual([['a', NOW + 10 * MINUTE]]);
  policy.recordRequestEnd('a', 'a', undefined, NOW + 10 * MINUTE, { isRobots: true });
  expect(policy.scheduleRequest('a', 'a', NOW + 10 * MINUTE).allowedAt).toBe(NOW + 10 * MINUTE);
});

test.each([
  ['120', NOW + 2 * MINUTE],
  ['Tue, 01 Jan 2030 00:05:00 GMT', NOW + 5 * MINUTE],
  ['99999999999', NOW + 30 * DAY],
  ['Mon, 01 Jan 2001 00:00:00 GMT', undefined],
  ['-5', undefined],
  ['soon', undefined],
])('Retry-After: %s', (header, at) => expect(parseRetryAfter(header, NOW)).toBe(at));

test('a Retry-After in asctime format is in GMT, whatever the local time zone', () => {
  vi.stubEnv('TZ', 'Asia/Tokyo');
  onTestFinished(() => vi.unstubAllEnvs());
  expect(parseRetryAfter('Tue Jan  1 00:05:00 2030', NOW)).toBe(NOW + 5 * MINUTE);
});

test('one URL puts its host in backoff for a day at most, and renewals do not starve a followed feed', () => {
  const stored = [];
  const policy = new PolitenessPolicy(1, (_, until) => stored.push(until));
  const recordRetryAfter = (now, options) =>
    policy.recordRequestEnd('a', 'a', { ...createStatusFailure(503), retryAt: now + 30 * DAY }, now, options);
  const getWaitDays = (now) =>
    [false, true].map(
      (isUserProvided) => (policy.scheduleRequest('a', 'a', now, isUserProvided).allowedAt - NOW) / DAY,
    );
  recordRetryAfter(NOW);
  expect([getWaitDays(NOW), stored]).toEqual([[1, 1], [NOW + DAY]]);
  recordRetryAfter(NOW + DAY);
  expect(getWaitDays(NOW + DAY)).toEqual([2, 1]);
  recordRetryAfter(NOW + DAY, { isUserProvided: true });
  expect(getWaitDays(NOW + DAY)).toEqual([2, 2]);
});

test.each([429, 503])('after a %i with Retry-After the host gets no request until then', async (status) => {
  const site = await startHttpServer((_, response) => response.writeHead(status, { 'retry-after': '600' }).end());
  const fetcher = createTestFetcher();
  const failure = await fetcher.get(site.url('a.example'), PAGE_OPTIONS);
  expect(failure).toMatchObject({ cause: 'HttpError', status, isTransient: true });
  expect(await fetcher.get(site.url('a.example'), PAGE_OPTIONS)).toMatchObject({
    kind: 'deferred',
    retryAt: failure.retryAt,
  });
  expect(site.log).toHaveLength(1);
});

test('a host enters backoff after three consecutive transient failures, or one 429', () => {
  const isInBackoff = (...failures) => {
    const policy = new PolitenessPolicy();
    for (const failure of failures) policy.recordRequestEnd('a', 'a', failure, NOW);
    return !policy.scheduleRequest('a', 'a', NOW).canWaitInMemory;
  };
  const timeout = createTransientFailure('Timeout', '');
  expect(isInBackoff(timeout, timeout, timeout)).toBe(true);
  expect(isInBackoff(timeout, timeout, undefined, timeout)).toBe(false);
  expect(isInBackoff(...createArray(5, () => createStatusFailure(404)))).toBe(false);
  expect(isInBackoff(createStatusFailure(429))).toBe(true);
});

test('close defers active and waiting requests', async () => {
  const site = await startBlockingServer();
  const fetcher = createTestFetcher({ speed: 0.001 });
  const all = Promise.all(createArray(8, (n) => fetcher.get(site.url(`s${n % 7}.a.example`), PAGE_OPTIONS)));
  await waitUntil(() => expect(site.pendingResponses).toHaveLength(5));
  fetcher.close();
  expect((await all).map(({ kind }) => kind)).toEqual(createArray(8, () => 'deferred'));
});

test('close also aborts a request whose connection was evicted while it waited in the throttle', async () => {
  const pendingResponses = [];
  const site = await startHttpServer((request, response) =>
    request.url === '/robots.txt' ? response.end('User-agent: *\nCrawl-delay: 0.3') : pendingResponses.push(response),
  );
  const fetcher = createTestFetcher({ timeoutMs: 10 * MINUTE });
  fetcher.on('idle', () => fetcher.closeIdleConnections('a.example'));
  const outcome = fetcher.get(site.url('a.example'), OBEY_ROBOTS_OPTIONS);
  await waitUntil(() => expect(pendingResponses).toHaveLength(1));
  fetcher.close();
  expect(await outcome).toMatchObject({ kind: 'deferred' });
}, 10_000);

test('close also aborts a stalled handshake in a proxy tunnel', async () => {
  const proxy = createServer();
  await once(proxy.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => {
    proxy.close();
    vi.unstubAllEnvs();
  });
  for (const prefix of ['', 'npm_config_']) {
    vi.stubEnv(`${prefix}https_proxy`, `http://127.0.0.1:${proxy.address().port}`);
    vi.stubEnv(`${prefix}no_proxy`, 'none.example');
  }
  const fetcher = createTestFetcher();
  const outcome = fetcher.get('https://a.example/', PAGE_OPTIONS);
  const [tunnel] = await once(proxy, 'connection');
  await once(tunnel, 'data');
  tunnel.write('HTTP/1.1 200 Connected\r\n\r\n');
  await once(tunnel, 'data');
  fetcher.close();
  await waitUntil(() => expect(tunnel.destroyed).toBe(true), 5000);
  expect(await outcome).toMatchObject({ kind: 'deferred' });
});

test('setting the clock back extends neither a rate limit nor a crawl delay', () => {
  const policy = new PolitenessPolicy();
  for (let index = 0; index < 5; index++) policy.recordRequestStart('a.example', NOW);
  policy.setCrawlDelay('b.example', 7000, NOW);
  const now = NOW - DAY;
  const getDelayMs = (site) => policy.scheduleRequest(site, site, now).allowedAt - now;
  expect(['a.example', 'b.example'].map(getDelayMs)).toEqual([1000, 7000]);
});
