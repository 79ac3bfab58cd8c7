import { EventEmitter, once } from 'node:events';
import { setImmediate } from 'node:timers/promises';
import { brotliCompressSync, deflateRawSync, deflateSync, gzipSync } from 'node:zlib';
import { expect, test, vi } from 'vitest';
import { DownloadBudget } from '../../src/http/transport/download-budget.js';
import { ResponseHandler } from '../../src/http/transport/response-handler.js';
import {
  createTestFetcher,
  FEED_OPTIONS,
  fetchInSubprocess,
  PAGE_OPTIONS,
  runScript,
  startDnsServer,
  startHttpServer,
  waitUntil,
} from '../support/http.js';

const MIB = 2 ** 20;
const TEXT = 'Some text that repeats. '.repeat(500);

async function fetchFrom(handle, options = PAGE_OPTIONS, webOptions = {}) {
  const site = await startHttpServer(handle);
  return createTestFetcher(webOptions).get(site.url('a.example'), options);
}

const createEncodedHandler = (encoding, body) => (_, response) =>
  response.writeHead(200, { 'content-encoding': encoding }).end(body);

function streamForever(_, response) {
  const writeChunk = () => response.write(Buffer.alloc(MIB, 'a'), (error) => error || writeChunk());
  writeChunk();
}

test.each([
  ['gzip', gzipSync],
  ['deflate', deflateSync],
  ['deflate', deflateRawSync],
  ['BR', brotliCompressSync],
  ['identity', Buffer.from],
  ['gzip', (text) => gzipSync(text).subarray(0, -8)],
])('%s is decompressed (case %#)', async (encoding, compress) => {
  expect(String((await fetchFrom(createEncodedHandler(encoding, compress(TEXT)))).body)).toBe(TEXT);
});

test.each([
  ['corrupt gzip', createEncodedHandler('gzip', TEXT), { cause: 'BadResponse', isTransient: false }],
  ['a non-HTTP response', ({ socket }) => socket.end('hello\r\n\r\n'), { cause: 'BadResponse', isTransient: false }],
  ['huge headers', (_, response) => response.setHeader('x', 'a'.repeat(MIB)).end(), { cause: 'BadResponse' }],
  ['a dropped connection', ({ socket }) => socket.destroy(), { cause: 'ConnectionError', isTransient: true }],
  [
    'a truncated body',
    ({ socket }) => socket.end('HTTP/1.1 200 OK\r\ncontent-length: 100\r\n\r\nabc'),
    { cause: 'ConnectionError', isTransient: true },
  ],
  ['a 404', (_, response) => response.writeHead(404).end(), { cause: 'HttpError', status: 404, isTransient: false }],
  ['a 500', (_, response) => response.writeHead(500).end(), { cause: 'HttpError', status: 500, isTransient: true }],
  ['an unbounded page', streamForever, { cause: 'TooLarge', reason: 'larger than 5 MiB' }],
  ['an unbounded error page', (_, response) => streamForever(_, response.writeHead(404)), { status: 404 }],
  [
    'a video',
    (_, response) => streamForever(_, response.setHeader('content-type', 'video/mp4')),
    { cause: 'NotAFeed' },
  ],
])('%s is a failure', async (_, handle, failure) => {
  expect(await fetchFrom(handle)).toMatchObject({ kind: 'failed', ...failure });
});

test.each([
  ['page', '<html>', 5 * MIB, 'fetched'],
  ['page', '<html>', 5 * MIB + 1, 'TooLarge'],
  ['link', '<html>', 5 * MIB + 1, 'TooLarge'],
  ['link', '<rss version="2.0">', 5 * MIB + 1, 'fetched'],
  ['feed', '<rss version="2.0">', 32 * MIB, 'fetched'],
  ['feed', '<rss version="2.0">', 32 * MIB + 1, 'TooLarge'],
])('a %s that begins with %s and decompresses to %i bytes: %s', async (resourceType, head, size, result) => {
  const bytes = Buffer.alloc(size, ' ');
  bytes.write(head);
  const { kind, cause } = await fetchFrom(createEncodedHandler('gzip', gzipSync(bytes, { level: 1 })), {
    ...FEED_OPTIONS,
    resourceType,
  });
  expect(cause ?? kind).toBe(result);
});

test.each([
  ['never responds', () => {}],
  [
    'sends its body slowly',
    (_, response) => {
      const timer = setInterval(() => response.write('a'), 20);
      response.on('close', () => clearInterval(timer));
    },
  ],
])('a server that %s times out', async (_, handle) => {
  expect(await fetchFrom(handle, PAGE_OPTIONS, { timeoutMs: 200 })).toMatchObject({
    cause: 'Timeout',
    isTransient: true,
  });
});

test('permanentUrl stops at the first temporary redirect', async () => {
  const redirects = { '/': [301, '/a'], '/a': [308, '/b#part'], '/b': [302, '/c'], '/c': [301, '/d'] };
  const outcome = await fetchFrom(({ url }, response) => {
    const [status = 200, location = ''] = redirects[url] ?? [];
    response.writeHead(status, { location }).end();
  });
  expect([outcome.url, outcome.permanentUrl].map((url) => url.replace(/.*\//, ''))).toEqual(['d', 'b']);
});

test.each([
  ['/', { cause: 'BadRedirect', redirectCount: 10 }],
  ['', { cause: 'BadRedirect', redirectCount: 0 }],
  ['file:///feed.xml', { cause: 'BadRedirect', redirectCount: 0 }],
  ['/login?next=/', { cause: 'LoginRequired' }],
  ['/consent', { cause: 'LoginRequired' }],
])('a redirect to "%s" fails', async (location, failure) => {
  expect(await fetchFrom((_, response) => response.writeHead(302, { location }).end())).toMatchObject(failure);
});

test('credentials do not follow a redirect to another host', async () => {
  const site = await startHttpServer(({ host }, response) =>
    response.writeHead(host === 'a.example' ? 302 : 200, { location: site.url('b.example') }).end(),
  );
  await createTestFetcher().get(site.url('me:p%40ss@a.example'), FEED_OPTIONS);
  expect(site.log.map(({ headers }) => headers.authorization)).toEqual([`Basic ${btoa('me:p@ss')}`, undefined]);
});

test('at twice the download budget, only the oldest large download and the small ones continue', async () => {
  const budget = new DownloadBudget(1900);
  const [oldest, newer, small] = [1, 2, 3].map(() => ({ pause: vi.fn(), resume: vi.fn() }));
  budget.add(oldest, 2000);
  budget.add(newer, 2000);
  budget.add(oldest, 2000);
  budget.add(small, 5);
  expect([oldest, newer, small].map(({ pause }) => pause.mock.calls.length)).toEqual([0, 1, 0]);
  budget.release(oldest);
  await setImmediate();
  expect(newer.resume).toHaveBeenCalledOnce();
});

test('downloads that together exceed the budget all finish', async () => {
  const body = Buffer.alloc(20 * MIB, 'a');
  const site = await startHttpServer((_, response) => response.end(body));
  const fetcher = createTestFetcher();
  const fetchBodySize = async (n) => (await fetcher.get(site.url(`site${n}.example`), FEED_OPTIONS)).body?.length;
  expect(await Promise.all([1, 2, 3, 4, 5, 6].map(fetchBodySize))).toEqual(Array(6).fill(body.length));
});

test('just over the download budget, the oldest sixteen continue', () => {
  const budget = new DownloadBudget(1500);
  const downloads = Array.from({ length: 18 }, () => ({ pause: vi.fn() }));
  for (const download of [...downloads, ...downloads]) budget.add(download, 50);
  expect(downloads.flatMap(({ pause }, n) => (pause.mock.calls.length > 0 ? n : []))).toEqual([16, 17]);
});

function createResponseHandler() {
  const onOutcome = vi.fn();
  const handler = new ResponseHandler(
    { resourceType: 'feed', timeoutMs: 1000, budget: new DownloadBudget(MIB) },
    onOutcome,
  );
  handler.onResponseStart(undefined, 200, {});
  return { handler, outcome: () => onOutcome.mock.calls[0]?.[0] };
}

test('paused time does not count toward the timeout', () => {
  const { handler, outcome } = createResponseHandler();
  handler.advanceTimeout(600);
  handler.pause();
  handler.advanceTimeout(60_000);
  handler.resume();
  expect(outcome()).toBeUndefined();
  handler.advanceTimeout(600);
  expect(outcome()).toMatchObject({ cause: 'Timeout' });
});

test('a request is retried if the server closes the connection of a paused download', () => {
  const { handler, outcome } = createResponseHandler();
  handler.pause();
  handler.advanceTimeout(500);
  handler.onResponseError(undefined, new Error('other side closed'));
  expect(outcome()).toMatchObject({ kind: 'retry' });
});

test.each(['EMFILE', 'ENFILE', 'ENOBUFS', 'ENOMEM'])('%s causes a retry, not a site failure', (code) => {
  const { handler, outcome } = createResponseHandler();
  handler.onResponseError(undefined, Object.assign(new Error(code), { code }));
  expect(outcome()).toMatchObject({ kind: 'retry' });
});

test('more sites than the file descriptor limit are all fetched, each with one request for its page', async () => {
  const site = await startHttpServer((_, response) => response.end());
  const urls = Array.from({ length: 400 }, (_, n) => site.url(`site${n}.example`));
  expect(new Set(await fetchInSubprocess(urls, { openFiles: 256, isConcurrent: true }))).toEqual(new Set(['fetched']));
  expect(site.log).toHaveLength(800);
});

test('a body is not decompressed under backpressure', async () => {
  const site = await startHttpServer(createEncodedHandler('gzip', gzipSync(TEXT)));
  const capacityEvents = new EventEmitter();
  const backpressure = {
    waitForCapacity: vi.fn().mockReturnValueOnce(once(capacityEvents, 'open')),
    addBytes: vi.fn(),
  };
  const fetcher = createTestFetcher({}, { backpressure });
  const outcome = fetcher.get(site.url('a.example'), FEED_OPTIONS);
  await waitUntil(() => expect(backpressure.waitForCapacity).toHaveBeenCalled());
  expect(backpressure.addBytes).not.toHaveBeenCalled();
  capacityEvents.emit('open');
  expect(String((await outcome).body)).toBe(TEXT);
  expect(backpressure.addBytes).toHaveBeenCalledExactlyOnceWith(TEXT.length);
});

test('a DNS lookup or connection that fails with EMFILE is retried', async () => {
  const site = await startHttpServer((_, response) => response.end());
  const { servers } = await startDnsServer({ 'a.example': { a: [127, 0, 0, 1] } });
  const script = `
    import { closeSync, openSync } from 'node:fs';
    import { DnsResolver } from '${new URL('../../dist/http/transport/dns.js', import.meta.url)}';
    import { withFetcher } from '${new URL('../../dist/http/fetcher.js', import.meta.url)}';
    await withFetcher({ allowPrivate: true, lookup: new DnsResolver(['${servers[0]}']).lookup }, async (fetcher) => {
      const files = [];
      try { for (;;) files.push(openSync('/dev/null')); } catch {}
      setTimeout(() => files.forEach((file) => closeSync(file)), 300);
      const outcomes = await Promise.all(process.argv.slice(1).map((url) => fetcher.get(url, ${JSON.stringify(PAGE_OPTIONS)})));
      console.log(JSON.stringify(outcomes.map(({ kind }) => kind)));
    });`;
  const urls = [site.url('a.example'), site.url('127.0.0.1')];
  expect(await runScript(script, urls, { openFiles: 256 })).toEqual(['fetched', 'fetched']);
});
