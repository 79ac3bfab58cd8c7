import { gzipSync } from 'node:zlib';
import { describe, expect, test } from 'vitest';
import {
  createTestFetcher,
  FEED_OPTIONS,
  OBEY_ROBOTS_OPTIONS,
  PAGE_OPTIONS,
  startHttpServer,
} from '../support/http.js';
import { startMockWeb } from '../support/mock-web.js';

const BODY = '<rss version="2.0"></rss>';
const createHostFilter = (host) => (target) => target.hostname === host;
const createRedirect = (location, cookies, status = 302) => ({
  status,
  headers: { location, ...(cookies && { 'set-cookie': cookies }) },
});

describe('cookies', () => {
  test('are scoped as in a browser, for one redirect chain', async () => {
    const set = ['all=1; Domain=a.example', 'host=1; Expires=Fri, 01 Jan 2100 00:00:00 GMT', 'deep=1; Path=/deep'];
    const rejected = ['old=1; Max-Age=0', 'theirs=1; Domain=b.example', 'tld=1; Domain=example', 'safe=1; Secure'];
    const web = await startMockWeb({
      'http://a.example/': createRedirect('/next', [...set, ...rejected]),
      'http://a.example/next': createRedirect('http://sub.a.example/'),
      'http://sub.a.example/': createRedirect('http://b.example/'),
      'http://b.example/': 'The end',
    });
    const fetcher = createTestFetcher();
    await fetcher.get('http://a.example/', PAGE_OPTIONS);
    await fetcher.get('http://a.example/', PAGE_OPTIONS);
    const chain = [undefined, 'all=1; host=1', 'all=1', undefined];
    expect(web.requests.map(({ headers }) => headers.cookie)).toEqual([...chain, ...chain]);
  });

  test('persist while the chain is queued under other sites, even on other workers, and are not in its redirect state', async () => {
    await startMockWeb({
      'http://a.example/feed': (_, { headers }) =>
        headers.cookie ? BODY : createRedirect('http://b.example/', 'seen=secret'),
      'http://b.example/': createRedirect('http://a.example/feed'),
    });
    const [firstFetcher, secondFetcher] = [createTestFetcher(), createTestFetcher()];
    const targetUrl = await firstFetcher.get('http://a.example/feed', {
      ...FEED_OPTIONS,
      shouldFollowRedirect: createHostFilter('a.example'),
    });
    expect(JSON.stringify(targetUrl)).not.toContain('secret');
    const returnRedirect = await secondFetcher.get(targetUrl, {
      ...FEED_OPTIONS,
      shouldFollowRedirect: createHostFilter('b.example'),
    });
    expect(await firstFetcher.get(returnRedirect, FEED_OPTIONS)).toMatchObject({ kind: 'fetched', redirectCount: 2 });
  });
});

describe('a redirect', () => {
  const START = 'http://a.example/post';
  async function followRedirect(targetUrl, pages, status) {
    const web = await startMockWeb({
      [START]: createRedirect(targetUrl, undefined, status),
      [`${START}?ok`]: 'The post',
      ...pages,
    });
    const outcome = await createTestFetcher().get(START, {
      ...OBEY_ROBOTS_OPTIONS,
      shouldFollowRedirect: createHostFilter('a.example'),
    });
    return { ...outcome, requestedUrls: web.getFetchedUrls() };
  }

  test.each([
    'http://idp.a.example/authorize?id=1',
    'http://login.b.example/?id=1',
    'http://b.example/identity?to=http%3A%2F%2Fa.example%2Fpost',
    'http://b.example/check?state=abc',
    'http://a.example/consent?id=1',
  ])('to %s that returns is neither a login page nor a move', async (targetUrl) => {
    const pages = {
      [targetUrl]: createRedirect('http://c.example/transit'),
      'http://c.example/transit': createRedirect(`${START}?ok`),
    };
    expect(await followRedirect(targetUrl, pages)).toMatchObject({
      kind: 'fetched',
      url: `${START}?ok`,
      permanentUrl: START,
    });
  });

  test('to a login page that does not return fails as LoginRequired', async () => {
    const targetUrl = 'http://login.b.example/?next=a.example';
    expect(await followRedirect(targetUrl, { [targetUrl]: 'Log in' })).toMatchObject({
      cause: 'LoginRequired',
      url: START,
    });
  });

  test('to another page that does not return is a move', async () => {
    const targetUrl = 'http://b.example/?from=a.example';
    expect(await followRedirect(targetUrl, { [targetUrl]: 'New home' })).toMatchObject({
      kind: 'redirected',
      url: targetUrl,
    });
  });

  test('to a URL that robots.txt disallows is not followed, and is not a move', async () => {
    const targetUrl = 'http://b.example/m?to=a.example';
    const outcome = await followRedirect(targetUrl, { 'http://b.example/robots.txt': 'User-agent: *\nDisallow: /m' });
    expect(outcome).toMatchObject({ cause: 'RobotsDisallowed', url: START, requestedUrls: [START] });
  });

  test.each([
    ['http://b.example/post', 302],
    ['http://b.example/?from=a.example', 301],
  ])('to %s with status %i causes no request there', async (targetUrl, status) => {
    expect(await followRedirect(targetUrl, {}, status)).toMatchObject({ kind: 'redirected', requestedUrls: [START] });
  });
});

describe('malformed responses', () => {
  const LENGTH = `content-length: ${BODY.length}\r\n`;
  const CHUNKED = 'transfer-encoding: chunked\r\n';
  const encodeChunked = (space = '') => `${BODY.length.toString(16)}${space}\r\n${BODY}\r\n0\r\n\r\n`;
  const formatOkResponse = (headers, body = BODY) => `HTTP/1.1 200 OK\r\nconnection: close\r\n${headers}\r\n${body}`;
  const gzip = (text) => gzipSync(Buffer.from(text, 'latin1')).toString('latin1');
  const GZIP = 'content-encoding: gzip\r\n';
  const createRawHandler =
    (bytes) =>
    ({ socket, url }) =>
      void socket.end(
        /^(?:http:\/\/[^/]+)?\/$/.test(url) ? bytes : formatOkResponse('', /^\/%E9%C3%A9$/.test(url) ? BODY : url),
        'latin1',
      );

  test.each([
    ['line feeds alone', formatOkResponse('').replaceAll('\r', '')],
    ['a control byte in a header', formatOkResponse('x: a\x02b\r\n')],
    ['a folded header', formatOkResponse('x: a,\r\n\tb\r\n')],
    ['Content-Length before chunked encoding', formatOkResponse(LENGTH + CHUNKED, encodeChunked())],
    ['chunked encoding before Content-Length', formatOkResponse(CHUNKED + LENGTH, encodeChunked())],
    ['a space after the size of a chunk', formatOkResponse(CHUNKED, encodeChunked(' '))],
    ['an unsolicited 100 Continue', `HTTP/1.1 100 Continue\r\n\r\n${formatOkResponse(LENGTH)}`],
    ['text after gzip', formatOkResponse(GZIP, `${gzip(BODY)}<!-- 0.1 s -->`)],
    ['a wrong gzip checksum', formatOkResponse(GZIP, `${gzip(BODY).slice(0, -8)}12345678`)],
    ['gzip without a trailer', formatOkResponse(GZIP, gzip(BODY).slice(0, -8))],
    ['two gzip members', formatOkResponse(GZIP, gzip(BODY.slice(0, 3)) + gzip(BODY.slice(3)))],
    ['a corrupt second gzip member', formatOkResponse(GZIP, `${gzip(BODY)}${gzip(BODY).slice(0, 10)}\xff\xff\xff`)],
    ['gzip applied twice', formatOkResponse(GZIP + GZIP, gzip(gzip(BODY)))],
    ['gzip listed twice', formatOkResponse('content-encoding: gzip, gzip\r\n', gzip(BODY))],
    ['a truncated redirect', 'HTTP/1.1 301 Moved\r\nlocation: /%E9%C3%A9\r\ncontent-length: 9\r\n\r\n'],
    ['a Location in any encoding', `HTTP/1.1 302 Found\r\nlocation: /\xe9\xc3\xa9\r\nconnection: close\r\n\r\n`],
  ])('%s', async (_, bytes) => {
    const site = await startHttpServer(createRawHandler(bytes));
    expect(String((await createTestFetcher().get(site.url('a.example'), FEED_OPTIONS)).body)).toBe(BODY);
  });

  test('cost a second request only the first time', async () => {
    const site = await startHttpServer(createRawHandler(formatOkResponse('x: \x02\r\n')));
    const fetcher = createTestFetcher();
    for (const requests of [2, 3]) {
      expect(await fetcher.get(site.url('a.example'), FEED_OPTIONS)).toMatchObject({ status: 200 });
      expect(site.log).toHaveLength(requests);
    }
  });

  test.each(['http', 'https'])('are parsed through a proxy too, over %s', async (scheme) => {
    await startMockWeb((_, request) => new Promise(() => createRawHandler(formatOkResponse('x: \x02\r\n'))(request)));
    expect(String((await createTestFetcher().get(`${scheme}://a.example/`, FEED_OPTIONS)).body)).toBe(BODY);
  });
});

describe('Accept', () => {
  const startAcceptServer = (isAccepted) =>
    startHttpServer(({ headers }, response) => response.writeHead(isAccepted(headers.accept) ? 200 : 406).end());

  test.each([
    ['lists HTML', FEED_OPTIONS, (accept) => accept.includes('text/html')],
    ['lists a feed type', PAGE_OPTIONS, (accept) => accept.includes('rss')],
    ['is */*', FEED_OPTIONS, (accept) => accept === '*/*'],
  ])('a server that requires an Accept header that %s gets one', async (_, options, isAccepted) => {
    expect(
      await createTestFetcher().get((await startAcceptServer(isAccepted)).url('a.example'), options),
    ).toMatchObject({
      status: 200,
    });
  });

  test('after a server rejects every Accept header, its other URLs are requested once', async () => {
    const site = await startAcceptServer(() => false);
    const fetcher = createTestFetcher();
    for (const path of ['/a', '/b']) await fetcher.get(site.url('a.example', path), FEED_OPTIONS);
    expect(site.paths()).toEqual(['/a', '/a', '/a', '/b']);
  });

  test('prefersFeed sends the Accept header of a feed for a link', async () => {
    const site = await startAcceptServer((accept) => !accept.includes('html'));
    await createTestFetcher().get(site.url('a.example'), { ...FEED_OPTIONS, resourceType: 'link', prefersFeed: true });
    expect(site.log).toHaveLength(1);
  });
});

test.each([
  [403, { 'cf-mitigated': 'challenge' }, 'HTTP 403: a bot challenge by Cloudflare'],
  [202, { 'x-amzn-waf-action': 'challenge' }, 'HTTP 202: a bot challenge by AWS WAF'],
  [403, { server: 'cloudflare' }, 'HTTP 403'],
])('the failure reason for status %i with %o', async (status, headers, reason) => {
  const site = await startHttpServer((_, response) => response.writeHead(status, headers).end('Just a moment'));
  expect(await createTestFetcher().get(site.url('a.example'), FEED_OPTIONS)).toMatchObject({
    cause: 'HttpError',
    status,
    reason,
  });
});
