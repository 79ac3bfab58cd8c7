import { once } from 'node:events';
import { createServer } from 'node:http';
import { expect, onTestFinished, test, vi } from 'vitest';
import { ServiceClient } from '../../src/http/service-client.js';

const CONTEXT = { signal: new AbortController().signal, onNotice: () => {} };

async function startServer(handleRequest) {
  const server = createServer(handleRequest).listen(0, '127.0.0.1');
  await once(server, 'listening');
  onTestFinished(() => void server.close().closeAllConnections());
  return new URL(`http://127.0.0.1:${server.address().port}/`);
}

function getText(url) {
  const client = new ServiceClient(url, {});
  onTestFinished(() => client.closeConnection());
  return client.getWithRetries(url, {}, async ({ body }) => ({ text: await body.text() }), CONTEXT);
}

test('percent-encodes the non-ASCII bytes of a Location header', async () => {
  const location = Buffer.from('/café').toString('latin1');
  const url = await startServer((request, response) =>
    request.url === '/' ? response.writeHead(302, { location }).end() : response.end(request.url),
  );
  expect(await getText(url)).toEqual({ text: '/caf%C3%A9' });
});

test('applies SSRF protection to a redirect to another origin', async () => {
  const handleOtherRequest = vi.fn((_, response) => response.end());
  const otherUrl = await startServer(handleOtherRequest);
  const url = await startServer((_, response) => response.writeHead(302, { location: otherUrl.href }).end());
  await expect(getText(url)).rejects.toThrow('--allow-private');
  expect(handleOtherRequest).not.toHaveBeenCalled();
});

test("sends the service's and the proxy's credentials through the proxy", async () => {
  const proxyUrl = await startServer(({ url, headers }, response) =>
    response.end([url, headers.host, headers.authorization, headers['proxy-authorization']].join('\n')),
  );
  onTestFinished(() => void vi.unstubAllEnvs());
  vi.stubEnv('http_proxy', `http://c:d@${proxyUrl.host}`);
  vi.stubEnv('no_proxy', 'none.invalid');
  const { text } = await getText(new URL('http://a:b@service.invalid/x?y'));
  const expected = ['http://service.invalid/x?y', 'service.invalid', `Basic ${btoa('a:b')}`, `Basic ${btoa('c:d')}`];
  expect(text.split('\n')).toEqual(expected);
});

test.each([403, 503])('retries HTTP %i from Common Crawl more often than other failures', async (status) => {
  let requestCount = 0;
  const { port } = await startServer((_, response) => response.writeHead(++requestCount > 10 ? 200 : status).end());
  onTestFinished(() => void vi.unstubAllEnvs());
  for (const name of ['no_proxy', 'npm_config_no_proxy']) vi.stubEnv(name, '*');
  const client = new ServiceClient(undefined, { allowPrivate: true, speed: 1e5, lookup: async () => ['127.0.0.1'] });
  onTestFinished(() => client.closeConnection());
  const getStatus = (host) =>
    client.getWithRetries(new URL(`http://${host}:${port}/`), {}, async ({ statusCode }) => ({ statusCode }), CONTEXT);
  expect(await getStatus('data.commoncrawl.org')).toEqual({ statusCode: 200 });
  requestCount = 0;
  await getStatus('other.example').catch(() => {});
  expect(requestCount).toBe(status === 403 ? 1 : 8);
});
