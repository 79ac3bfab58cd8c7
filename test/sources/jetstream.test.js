import { once } from 'node:events';
import { createServer } from 'node:http';
import { connect } from 'node:net';
import { expect, onTestFinished, test, vi } from 'vitest';
import { JetstreamClient } from '../../src/sources/bluesky/jetstream-client.js';
import { createSubscriptionUrl } from '../../src/sources/bluesky/jetstream-cursor.js';
import { createCommitEvent, createPost, startJetstreamServer } from '../support/jetstream.js';

const waitUntil = (check) => vi.waitUntil(check, { timeout: 15_000, interval: 5 });
const getTimeUsHoursAgo = (hours) => (Date.now() - hours * 3_600_000) * 1000;

async function startServer(options) {
  const server = await startJetstreamServer(options);
  onTestFinished(server.close);
  return server;
}

function startReader(servers, options) {
  const controller = new AbortController();
  const urls = [];
  const notices = [];
  const firehose = new JetstreamClient({
    servers: servers.map(({ url }) => url),
    signal: controller.signal,
    onLinks: (links) => urls.push(...links.map(({ url }) => url)),
    onNotice: (text) => notices.push(text),
    ...options,
  });
  onTestFinished(() => controller.abort());
  async function stop() {
    controller.abort();
    await firehose.done;
    return JSON.parse(JSON.stringify(firehose.cursor));
  }
  return { firehose, urls, notices, stop, waitForUrl: (url) => waitUntil(() => urls.includes(url)) };
}

async function readFirstEvent(server, others = [], options = {}) {
  const reader = startReader([server, ...others], options);
  await waitUntil(server.isListenedTo);
  server.publish('first');
  await reader.waitForUrl('first');
  return reader;
}

test('resumes by sequence after a disconnect and a 503, without duplicates', async () => {
  const server = await startServer();
  const reader = await readFirstEvent(server);
  server.rejectNext(503);
  server.drop();
  server.publish('missed');
  await reader.waitForUrl('missed');
  expect(reader.urls).toEqual(['first', 'missed']);
  expect(server.requests.map(({ query }) => query.get('cursor'))).toEqual([null, '1', '1']);
  expect([reader.firehose.eventCount, reader.firehose.cursor.sequence]).toEqual([2, 2]);
});

test.each([true, false])('a stop before the first event loses nothing (sequences: %s)', async (hasSequence) => {
  const server = await startServer({ hasSequence });
  const cursor = await startReader([server]).stop();
  server.publish('missed');
  const reader = startReader([server], { cursor });
  await reader.waitForUrl('missed');
  expect(reader.notices).toEqual([]);
});

test('events without links advance the cursor, at any position of the sequence field', async () => {
  const server = await startServer();
  const reader = await readFirstEvent(server);
  server.publish(createCommitEvent(createPost()));
  await waitUntil(() => reader.firehose.cursor.sequence === 2);
  server.send(JSON.stringify({ did: 'did:plc:a', time_us: getTimeUsHoursAgo(1), kind: 'account', cursor: 3 }));
  await waitUntil(() => reader.firehose.cursor.sequence === 3);
  expect(reader.firehose.lagMs).toBeGreaterThanOrEqual(3_600_000);
});

test('fails over to another host by time, with a rewind', async () => {
  const [first, second] = [await startServer(), await startServer()];
  const reader = await readFirstEvent(first, [second]);
  second.publish('stamped earlier there', reader.firehose.cursor.timeUs - 2_000_000);
  await first.close();
  await reader.waitForUrl('stamped earlier there');
  expect(reader.firehose.cursor.host).toBe(new URL(second.url).host);
});

test('replaces an idle connection', async () => {
  const server = await startServer();
  const reader = await readFirstEvent(server, [], { idleTimeoutMs: 600 });
  server.goSilent();
  server.publish('missed');
  await reader.waitForUrl('missed');
  expect(reader.notices[0]).toMatch(/idle timeout/);
});

test('keeps a low-volume connection open, and does not report its idle periods as gaps', async () => {
  const server = await startServer();
  const filteredServer = { ...server, url: `${server.url}?wantedDids=did:plc:author` };
  const reader = startReader([filteredServer], { idleTimeoutMs: 400 });
  await waitUntil(server.isListenedTo);
  server.publish('first', getTimeUsHoursAgo(3));
  await reader.waitForUrl('first');
  const since = Date.now();
  await waitUntil(() => reader.firehose.cursor.heartbeatAt > since + 1000);
  expect([server.requests.length, reader.firehose.lagMs < 60_000]).toEqual([1, true]);
  const cursor = await reader.stop();
  server.reset();
  server.publish('hours later');
  const next = startReader([filteredServer], { cursor: { ...cursor, sequence: undefined } });
  await next.waitForUrl('hours later');
  expect([reader.notices, next.notices]).toEqual([[], []]);
});

test('a resume by time emits no duplicates, even if the server replays an hour', async () => {
  const [first, second] = [await startServer({ hasSequence: false }), await startServer()];
  const reader = startReader([first]);
  await waitUntil(first.isListenedTo);
  const now = getTimeUsHoursAgo(0);
  first.publish('old', getTimeUsHoursAgo(0.5));
  first.publish('recent', now);
  await reader.waitForUrl('recent');
  const next = startReader([second], { cursor: await reader.stop() });
  await waitUntil(second.isListenedTo);
  second.publish('old', getTimeUsHoursAgo(0.5));
  second.publish('missed', now - 1_000_000);
  second.publish('recent', now + 500_000);
  second.publish('new', now + 600_000);
  await next.waitForUrl('new');
  expect(next.urls).toEqual(['missed', 'new']);
});

test('sets downSince while no server responds', async () => {
  const server = await startServer();
  const { firehose } = await readFirstEvent(server);
  expect(firehose.downSince).toBeUndefined();
  for (const status of [503, 502]) server.rejectNext(status);
  server.drop();
  const since = await waitUntil(() => firehose.downSince);
  await waitUntil(() => server.requests.length === 3);
  expect(firehose.downSince).toBe(since);
  server.publish('back');
  await waitUntil(() => firehose.downSince === undefined);
});

test('obeys Retry-After', async () => {
  const server = await startServer();
  server.rejectNext(429, { 'Retry-After': '2' });
  await readFirstEvent(server);
  expect(server.requests[1].at - server.requests[0].at).toBeGreaterThanOrEqual(1990);
});

test('reports a gap that the server cannot replay', async () => {
  const server = await startServer();
  server.publish('oldest kept', getTimeUsHoursAgo(36));
  const reader = startReader([server], { cursor: { host: 'elsewhere', sequence: 9, timeUs: getTimeUsHoursAgo(50) } });
  await reader.waitForUrl('oldest kept');
  expect(reader.notices).toEqual([expect.stringMatching(/gap from \S+ to \S+, which/)]);
});

test('falls back to time when a rebuilt server restarts its sequence', async () => {
  const server = await startServer();
  const cursor = { ...(await (await readFirstEvent(server)).stop()), sequence: 5000 };
  server.reset();
  server.publish('missed');
  const reader = startReader([server], { cursor });
  await waitUntil(() => server.requests.length === 2);
  server.publish('live');
  await reader.waitForUrl('live');
  expect(reader.urls).toEqual(['missed', 'live']);
});

test('invalid frames and deeply nested JSON lose neither the connection nor a link', async () => {
  const server = await startServer();
  const reader = await readFirstEvent(server);
  const deep = `${'['.repeat(500_000)}${']'.repeat(500_000)}`;
  const event = JSON.stringify({
    time_us: getTimeUsHoursAgo(0),
    ...createCommitEvent({ ...createPost('deep'), more: 'X' }),
  });
  for (const frame of ['{"kind"', 'null', '{"time_us":"x"}', Buffer.of(255), deep, event.replace('"X"', deep)])
    server.send(frame);
  server.publish('last');
  await reader.waitForUrl('last');
  expect([reader.urls, server.requests.length]).toEqual([['first', 'deep', 'last'], 1]);
});

test('the cursor does not advance past links for which onLinks threw', async () => {
  const server = await startServer();
  const onLinks = ([{ url }]) => {
    if (url === 'bad') throw new Error('disk full');
  };
  const { firehose } = startReader([server], { onLinks });
  await waitUntil(server.isListenedTo);
  for (const url of ['good', 'bad', 'later']) server.publish(url);
  await expect(firehose.done).rejects.toThrow('disk full');
  expect(firehose.cursor.sequence).toBe(1);
});

test.each([
  ['js.example', 'wss://js.example/subscribe'],
  ['http://js.example:6008/', 'ws://js.example:6008/subscribe'],
  ['wss://js.example/relay/subscribe?compress=true', 'wss://js.example/relay/subscribe'],
])('resolves %s to %s', (given, expectedUrl) => {
  const { origin, pathname, searchParams } = createSubscriptionUrl(given);
  expect(origin + pathname).toBe(expectedUrl);
  expect(searchParams.has('compress')).toBe(false);
  expect(searchParams.getAll('wantedCollections')).toContain('app.bsky.feed.post');
});

test('keeps a user-supplied filter, and rejects other schemes', () => {
  expect(createSubscriptionUrl('js.example?wantedCollections=a.*').searchParams.getAll('wantedCollections')).toEqual([
    'a.*',
  ]);
  expect(() => createSubscriptionUrl('ftp://js.example')).toThrow(/expected wss:/);
});

/** A proxy that tunnels every CONNECT to `server`. Without `server`, it never responds. */
async function serveProxy(server) {
  const tunnels = [];
  const proxy = createServer().on('connect', ({ url }, socket) => {
    tunnels.push({ to: url, socket: socket.on('error', () => {}) });
    if (!server) return void socket.resume();
    const upstream = connect(new URL(server.url).port, '127.0.0.1').on('error', () => {});
    socket.write('HTTP/1.1 200 Connected\r\n\r\n');
    socket.pipe(upstream).pipe(socket);
  });
  await once(proxy.listen(0, '127.0.0.1'), 'listening');
  for (const prefix of ['', 'npm_config_']) {
    vi.stubEnv(`${prefix}http_proxy`, `http://127.0.0.1:${proxy.address().port}`);
    vi.stubEnv(`${prefix}no_proxy`, 'none.invalid');
  }
  onTestFinished(() => {
    vi.unstubAllEnvs();
    proxy.close();
  });
  return tunnels;
}

test('uses the proxy, unless the server is local', async () => {
  const server = await startServer();
  const tunnels = await serveProxy(server);
  await (await readFirstEvent(server)).stop();
  expect(tunnels).toEqual([]);
  await waitUntil(() => !server.isListenedTo());
  await readFirstEvent({ ...server, url: 'ws://jetstream.invalid' });
  expect(tunnels).toMatchObject([{ to: 'jetstream.invalid:80' }]);
});

test('aborting closes a pending proxy connection', async () => {
  const tunnels = await serveProxy();
  const reader = startReader([{ url: 'ws://jetstream.invalid' }]);
  await waitUntil(() => tunnels.length > 0);
  await reader.stop();
  await expect.poll(() => tunnels[0].socket.readableEnded).toBe(true);
});

test('asks for compression, and reads compressed events in order', async () => {
  const server = await startServer({ compresses: true });
  const reader = startReader([server]);
  await waitUntil(server.isListenedTo);
  const urls = Array.from({ length: 50 }, (_, index) => `https://site${index}.example/`);
  for (const url of urls) server.publish(url);
  await reader.waitForUrl(urls.at(-1));
  expect(reader.urls).toEqual(urls);
  expect(server.requests[0].headers['sec-websocket-extensions']).toContain('permessage-deflate');
});

test('pauses compression while it lags, resumes it later, and loses no event', async () => {
  const server = await startServer({ compresses: true });
  const reader = startReader([server]);
  const urls = ['a', 'b', 'c', 'd'].map((name) => `https://${name}.example/`);
  await waitUntil(server.isListenedTo);
  const startedAt = Date.now();
  const clock = vi.spyOn(Date, 'now').mockReturnValue(startedAt + 40_000);
  onTestFinished(() => clock.mockRestore());
  for (const url of urls.slice(0, 2)) server.publish(url, startedAt * 1000);
  await reader.waitForUrl(urls[1]);
  clock.mockReturnValue(startedAt + 700_000);
  for (const url of urls.slice(2)) server.publish(url);
  await reader.waitForUrl(urls[3]);
  expect(reader.urls).toEqual(urls);
  expect(server.requests.map(({ headers }) => 'sec-websocket-extensions' in headers)).toEqual([true, false, true]);
});

test('a v2 URL keeps its filters', () => {
  const url = createSubscriptionUrl(
    'wss://js.example/xrpc/network.bsky.jetstream.subscribeEvents?dids=did:plc:a&dids=did:plc:b&collections=a.*&kinds=commit&zstdDictionary=1',
  );
  expect(decodeURIComponent(url.href)).toMatch(
    /\/subscribe\?wantedCollections=a\.\*&wantedDids=did:plc:a&wantedDids=did:plc:b&maxMessageSizeBytes=\d+$/,
  );
});
