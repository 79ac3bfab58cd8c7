import { execFileSync } from 'node:child_process';
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { createSecureServer } from 'node:http2';
import { createServer } from 'node:https';
import { join } from 'node:path';
import tls from 'node:tls';
import { zstdCompressSync } from 'node:zlib';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { inheritCredentials } from '../../src/http/redirects/redirect-rules.js';
import { MAX_PAGE_BYTES } from '../../src/http/response-body.js';
import { createTempDirectory } from '../support/command.js';
import { createTestFetcher, FEED_OPTIONS, PAGE_OPTIONS, startHttpServer } from '../support/http.js';

let credentials;
function getCredentials() {
  if (credentials) return credentials;
  const cwd = createTempDirectory();
  const args = 'req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -keyout key -out cert -subj /CN=a.example';
  execFileSync('openssl', args.split(' '), { cwd, stdio: 'pipe' });
  credentials = { key: readFileSync(join(cwd, 'key')), cert: readFileSync(join(cwd, 'cert'), 'utf8') };
  tls.setDefaultCACertificates([credentials.cert]);
  return credentials;
}

/** `versions` holds the major HTTP version of each request. */
async function startTlsServer(create, serverOptions, handle, fetcherOptions) {
  for (const name of ['no_proxy', 'npm_config_no_proxy']) vi.stubEnv(name, '*');
  onTestFinished(() => void vi.unstubAllEnvs());
  const versions = [];
  const server = create({ ...getCredentials(), ...serverOptions }, (request, response) => {
    versions.push(request.httpVersionMajor);
    handle(request, response);
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => void server.close());
  const fetcher = createTestFetcher(fetcherOptions);
  const get = (path = '/') => fetcher.get(`https://a.example:${server.address().port}${path}`, PAGE_OPTIONS);
  return { versions, get };
}

describe('HTTP/2', () => {
  const rejectHttp1 = (reject) => (request, response) =>
    request.httpVersionMajor < 2 ? reject(response) : response.end('page');

  test.each([
    ['426', (response) => response.writeHead(426).end()],
    ['505', (response) => response.writeHead(505).end()],
    ['a reset', (response) => response.destroy()],
  ])('is used after %s, for later requests too', async (_, reject) => {
    const { versions, get } = await startTlsServer(createSecureServer, { allowHTTP1: true }, rejectHttp1(reject));
    expect([String((await get()).body), String((await get()).body), versions]).toEqual(['page', 'page', [1, 2, 2]]);
  });

  test('is not used by default, or after a bot challenge', async () => {
    const { versions, get } = await startTlsServer(createSecureServer, { allowHTTP1: true }, ({ url }, response) =>
      response.writeHead(...(url === '/' ? [200] : [403, { 'cf-mitigated': 'challenge' }])).end(),
    );
    expect([(await get()).status, (await get('/challenge')).status, versions]).toEqual([200, 403, [1, 1]]);
  });

  test('causes no second request to a server without it', async () => {
    const { versions, get } = await startTlsServer(createServer, {}, (_, response) => response.writeHead(403).end());
    expect([(await get()).status, versions]).toEqual([403, [1]]);
  });

  test('has the limits of HTTP/1.1, on a server that accepts nothing else', async () => {
    const handlers = {
      '/large': (response) => response.end(Buffer.alloc(MAX_PAGE_BYTES + 1)),
      '/reset': (response) => response.write('start', () => response.stream.destroy(new Error('reset'))),
      '/headers': (response) => response.writeHead(200, { a: 'a'.repeat(40_000), b: 'b'.repeat(40_000) }).end(),
      '/redirect': (response) => response.writeHead(302, { location: 'file:///a' }).end(),
      '/': (response) => response.end(),
    };
    const options = { maxSendHeaderBlockLength: 2 ** 20 };
    const outcomes = {};
    for (const path of Object.keys(handlers)) {
      const { get } = await startTlsServer(createSecureServer, options, ({ url }, response) => handlers[url](response));
      const { cause, kind } = await get(path);
      outcomes[path] = cause ?? kind;
    }
    expect(Object.values(outcomes)).toEqual(['TooLarge', 'ConnectionError', 'BadResponse', 'BadRedirect', 'fetched']);
  });

  test('has the request timeout', async () => {
    const { get } = await startTlsServer(createSecureServer, {}, (_, response) => response.write('a'), {
      timeoutMs: 500,
    });
    expect(await get()).toMatchObject({ cause: 'Timeout' });
  });
});

test.each(['X25519MLKEM768', 'X25519', 'P-256', 'P-384'])('connects to a server with only %s', async (ecdhCurve) => {
  const { get } = await startTlsServer(createServer, { ecdhCurve }, (_, response) => response.end());
  expect(await get()).toMatchObject({ kind: 'fetched' });
});

describe('zstd', () => {
  const LINES = Array.from({ length: 400_000 }, (_, index) => `<a>${index}</a>\n\n\n`).join('');
  const FEED = `<rss version="2.0"><channel>${LINES}</channel></rss>`;

  async function fetchZstd(body, options) {
    const site = await startHttpServer((_, response) =>
      response.writeHead(200, { 'content-encoding': 'zstd' }).end(body),
    );
    const outcome = await createTestFetcher().get(site.url('a.example'), options);
    return outcome.cause ?? outcome.body.length;
  }

  test('is decoded within the size limit of the resource type', async () => {
    const body = zstdCompressSync(FEED);
    expect(await fetchZstd(body, { ...PAGE_OPTIONS, resourceType: 'link' })).toBe(FEED.length);
    expect(await fetchZstd(body, PAGE_OPTIONS)).toBe('TooLarge');
  });

  test('is decoded to the last frame', async () => {
    expect(await fetchZstd(Buffer.concat(['abc', 'de'].map((text) => zstdCompressSync(text))), FEED_OPTIONS)).toBe(5);
  });

  test('fails if it is corrupt', async () => {
    expect(await fetchZstd('not compressed', FEED_OPTIONS)).toBe('BadResponse');
  });
});

test.each([
  ['https://u:p@a.example/', 'https://a.example/new', 'u:p'],
  ['http://u:p@a.example/', 'https://a.example/', 'u:p'],
  ['https://token@a.example/', 'https://a.example/new', 'token:'],
  ['https://u:p@a.example/', 'https://v:q@a.example/', 'v:q'],
  ['https://u:p@a.example/', 'http://a.example/', ':'],
  ['https://u:p@a.example/', 'https://a.example:8443/', ':'],
  ['https://u:p@a.example/', 'https://cdn.a.example/', ':'],
])('a redirect from %s to %s has the credentials "%s"', (from, to, expected) => {
  const target = new URL(to);
  inheritCredentials(target, new URL(from));
  expect(`${target.username}:${target.password}`).toBe(expected);
});
