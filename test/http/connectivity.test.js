import { describe, expect, test } from 'vitest';
import { createPermanentFailure } from '../../src/http/failure.js';
import { createTestFetcher, OBEY_ROBOTS_OPTIONS, PAGE_OPTIONS, startHttpServer, waitUntil } from '../support/http.js';

const HOST_NOT_FOUND = createPermanentFailure('DnsError', 'no such host');

async function setUp(handle, options) {
  const site = await startHttpServer(handle);
  const notices = [];
  const probeUrls = [];
  const lookup = async (host) => (host.startsWith('dead') ? HOST_NOT_FOUND : ['127.0.0.1']);
  const fetcher = createTestFetcher(
    { speed: 10, lookup, onNotice: (text) => notices.push(text), ...options },
    { loadProbeUrls: async () => probeUrls },
  );
  const get = (name) => fetcher.get(site.url(`${name}.example`), PAGE_OPTIONS);
  const getMany = async (name) => {
    const outcomes = await Promise.all(Array.from({ length: 25 }, (_, n) => get(name + n)));
    return [...new Set(outcomes.map(({ kind, cause }) => cause ?? kind))];
  };
  return { site, fetcher, probeUrls, notices, get, getMany };
}

test('records failures of many dead sites while a probe URL still responds', async () => {
  const { get, getMany, notices } = await setUp((_, response) => response.end());
  await get('live');
  expect(await getMany('dead')).toEqual(['DnsError']);
  expect(notices).toEqual([]);
});

test('dead sites that fail before the first live site responds are not an outage', async () => {
  const { get, getMany, notices } = await setUp((_, response) => setTimeout(() => response.end(), 50), { speed: 0.2 });
  expect((await Promise.all([getMany('dead'), get('live')]))[0]).toEqual(['DnsError']);
  expect(notices).toEqual([]);
});

test('defers failures when no site has ever responded', async () => {
  const { getMany, notices } = await setUp(() => {});
  expect(await getMany('dead')).toEqual(['deferred']);
  expect(notices).toEqual([expect.stringContaining('connectivity is unverified')]);
});

test('requests wait for the end of an outage, and then succeed', async () => {
  let isDown = false;
  const handle = ({ socket }, response) => (isDown ? socket.destroy() : response.end());
  const { fetcher, get, getMany, notices } = await setUp(handle, { speed: 1 });
  await get('live');
  isDown = true;
  const outcomes = getMany('site');
  await waitUntil(() => expect(notices).toHaveLength(1));
  const now = Date.now();
  expect([fetcher.connectivity.tryAdmitTask(now), fetcher.connectivity.tryAdmitTask(now)]).toEqual([true, false]);
  isDown = false;
  expect(await outcomes).toEqual(['fetched']);
  expect(notices[1]).toBe('network connectivity restored');
});

test('records failures of dead sites when a stored probe URL responds', async () => {
  const { site, probeUrls, getMany } = await setUp((_, response) => response.end());
  probeUrls.push(site.url('dead.example'), site.url('known.example', '/feed'));
  expect(await getMany('dead')).toEqual(['DnsError']);
  expect(site.paths()).toEqual(['/robots.txt']);
});

test('a probe URL that redirects to https counts as online', async () => {
  const { site, probeUrls, getMany } = await setUp(
    createRedirectHandler(301, ({ host, url }) => `https://${host}${url}`),
  );
  probeUrls.push(site.url('known.example'));
  expect(await getMany('dead')).toEqual(['DnsError']);
});

test('defers a single failure when the stored probe URLs fail too', async () => {
  const { site, fetcher, probeUrls, get } = await setUp(() => {});
  expect(await get('dead')).toMatchObject({ cause: 'DnsError' });
  probeUrls.push(...[1, 2, 3, 4, 5].map((n) => site.url(`dead${n}.example`)));
  expect(await get('dead')).toMatchObject({ kind: 'deferred', isLocalFailure: true });
  expect(fetcher.connectivity.isPossiblyOffline).toBe(true);
});

test('records failures of dead sites while the only probe host is in backoff, and sends that host no request', async () => {
  const { site, get, getMany } = await setUp((_, response) => response.writeHead(429, { 'retry-after': '600' }).end());
  await get('live');
  expect(await getMany('dead')).toEqual(['DnsError']);
  expect(site.log).toHaveLength(1);
});

test('sites that support only http are not an outage', async () => {
  const { site, fetcher } = await setUp((_, response) => response.writeHead(404).end());
  const urls = Array.from({ length: 25 }, (_, n) => site.url(`old${n}.example`).replace('http', 'https'));
  const outcomes = await Promise.all(urls.map((url) => fetcher.get(url, OBEY_ROBOTS_OPTIONS)));
  expect(new Set(outcomes.map(({ cause }) => cause))).toEqual(new Set(['TlsError']));
});

let session = 0;
const sendLoginPage = ({ host }, response) => response.end(`<title>Log in to reach ${host} (${session++})</title>`);
const createRedirectHandler = (status, to) => (request, response) =>
  response.writeHead(status, { location: to(request) }).end();
const getPortalOrigin = ({ socket }) => `http://portal.example:${socket.localPort}`;
const PORTALS = [
  { name: 'serves its login page', respond: sendLoginPage, replacesRobotsTxt: true },
  {
    name: 'redirects to its host',
    respond: createRedirectHandler(302, (request) => `${getPortalOrigin(request)}/?to=${request.host}`),
  },
  {
    name: 'redirects and keeps the path',
    respond: createRedirectHandler(307, (request) => getPortalOrigin(request) + request.url),
  },
  { name: 'redirects to a login path', respond: createRedirectHandler(302, () => '/login') },
  { name: 'responds with 511', respond: (_, response) => response.writeHead(511).end() },
  { name: 'responds with 403', respond: (_, response) => response.writeHead(403).end(), needsProbeUrl: true },
  { name: 'redirects permanently', respond: createRedirectHandler(301, getPortalOrigin), needsProbeUrl: true },
];

describe.each(PORTALS)('behind a captive portal that $name', ({ respond, needsProbeUrl, replacesRobotsTxt }) => {
  async function setUpPortal() {
    const portal = { isUp: true };
    const handle = (request, response) => {
      if (request.url === '/private/feed') {
        portal.isUp = false;
        response.end('<rss/>');
      } else if (portal.isUp) (request.host === 'portal.example' ? sendLoginPage : respond)(request, response);
      else response.end(request.url === '/robots.txt' ? 'User-agent: *\nDisallow: /private' : `Real ${request.host}`);
    };
    const context = await setUp(handle);
    const get = (n, path) => context.fetcher.get(context.site.url(`site${n}.example`, path), OBEY_ROBOTS_OPTIONS);
    return {
      ...context,
      portal,
      get,
      getAll: (path) => Promise.all(Array.from({ length: 22 }, (_, n) => get(n, path))),
    };
  }

  test('a run that starts there defers all requests', async () => {
    const { site, probeUrls, getAll, notices } = await setUpPortal();
    if (needsProbeUrl) probeUrls.push(site.url('known.example', '/feed'));
    expect(new Set((await getAll()).map(({ kind }) => kind))).toEqual(new Set(['deferred']));
    expect(notices).toEqual([expect.stringContaining('captive portal: connectivity is unverified')]);
  });

  test("a run that encounters it waits, and then fetches each site's real robots.txt and page", async () => {
    const { portal, get, getAll, notices } = await setUpPortal();
    portal.isUp = false;
    await get('first', '/private');
    portal.isUp = true;
    const outcomes = Promise.all([getAll(), getAll('/private')]);
    await waitUntil(() => expect(notices).toEqual([expect.stringContaining('pausing')]));
    portal.isUp = false;
    const [pages, disallowed] = await outcomes;
    expect(pages.map(({ body }) => String(body))).toEqual(pages.map((_, n) => `Real site${n}.example`));
    expect(new Set(disallowed.map(({ cause }) => cause))).toEqual(new Set(['RobotsDisallowed']));
  });

  if (!replacesRobotsTxt) return;
  test("a request that the portal's robots.txt allowed gives no result if the real one disallows it", async () => {
    const { portal, get, getAll, notices } = await setUpPortal();
    portal.isUp = false;
    await get('first', '/private');
    portal.isUp = true;
    const pages = getAll();
    await waitUntil(() => expect(notices).toEqual([expect.stringContaining('pausing')]));
    expect((await get('late', '/private/feed')).cause).toBe('RobotsDisallowed');
    await pages;
  });
});

test('identical pages of parked domains are accepted when a probe URL differs', async () => {
  const { site, probeUrls, getMany } = await setUp((request, response) =>
    request.host === 'known.example' && request.url === '/feed'
      ? response.end('<rss/>')
      : sendLoginPage(request, response),
  );
  probeUrls.push(site.url('known.example', '/feed'));
  expect(await getMany('parked')).toEqual(['fetched']);
});
