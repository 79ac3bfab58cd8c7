import { once } from 'node:events';
import { createServer } from 'node:http';
import { json } from 'node:stream/consumers';
import { expect, onTestFinished, test, vi } from 'vitest';
import { UsageError } from '../../src/common/errors.js';
import { createWebhookSink } from '../../src/sinks/webhook.js';

/** A webhook that responds to each record with the record's `status` and `headers`, or never if it has no `status`. */
async function startWebhook(options) {
  const requests = [];
  const listener = createServer(async (request, response) => {
    const record = await json(request);
    requests.push({ method: request.method, url: request.url, headers: request.headers, record });
    if (record.status) response.writeHead(record.status, record.headers).end(`You asked for ${request.url}`);
  }).listen(0, '127.0.0.1');
  await once(listener, 'listening');
  const sink = createWebhookSink(`http://me:p%40ss@127.0.0.1:${listener.address().port}/secret?token=secret`, options);
  onTestFinished(async () => {
    await sink.close();
    listener.close();
  });
  return { sink, requests, listener };
}

test('posts each record as JSON, with the credentials of the URL', async () => {
  const { sink, requests } = await startWebhook();
  const records = [{ status: 200, title: 'é 🎉' }, { status: 204 }];
  expect(await sink.send(records)).toEqual({ kind: 'accepted' });
  const headers = { 'content-type': 'application/json', authorization: `Basic ${btoa('me:p@ss')}` };
  expect(requests).toMatchObject(
    records.map((record) => ({ method: 'POST', url: '/secret?token=secret', headers, record })),
  );
});

test.each([400, 409, 413, 422])('HTTP %i rejects only that record', async (status) => {
  const { sink, requests } = await startWebhook();
  const outcome = await sink.send([{ status: 200 }, { status }, { status: 200 }]);
  expect(outcome).toEqual({ kind: 'accepted', rejected: [{ index: 1, reason: expect.stringContaining(`${status}`) }] });
  expect(requests).toHaveLength(3);
});

test.each([302, 401, 403, 404, 408, 429, 500, 503])(
  'HTTP %i keeps the record, and reveals no secret',
  async (status) => {
    const { sink, requests } = await startWebhook();
    const outcome = await sink.send([{ status, headers: { location: '/elsewhere' } }, { status: 200 }]);
    expect(outcome).toEqual({ kind: 'unavailable', reason: expect.stringContaining(`${status}`) });
    expect(outcome.reason).not.toContain('secret');
    expect(requests).toHaveLength(1);
  },
);

test('nothing is posted before Retry-After', async () => {
  const { sink, requests } = await startWebhook();
  await sink.send([{ status: 429, headers: { 'retry-after': '60' } }]);
  expect((await sink.send([{ status: 200 }])).kind).toBe('unavailable');
  expect(requests).toHaveLength(1);
  vi.setSystemTime(Date.now() + 60_000);
  onTestFinished(() => vi.useRealTimers());
  expect(await sink.send([{ status: 200 }])).toEqual({ kind: 'accepted' });
});

test('an unresponsive or stopped server is unavailable', async () => {
  const { sink, listener } = await startWebhook({ timeoutMs: 200 });
  expect(await sink.send([{}])).toEqual({ kind: 'unavailable', reason: 'timed out after 0.2 s' });
  listener.close().closeAllConnections();
  expect((await sink.send([{ status: 200 }])).kind).toBe('unavailable');
});

test('a signal aborts the request', async () => {
  const { sink } = await startWebhook();
  expect((await sink.send([{}], AbortSignal.timeout(50))).reason).toContain('aborted');
});

test('the id distinguishes webhooks without revealing their secrets', () => {
  const ids = ['/secret1', '/secret2', '/secret1?secret'].map(
    (path) => createWebhookSink(`https://a.example${path}`).id,
  );
  expect(new Set(ids).size).toBe(3);
  for (const id of ids) expect(id).toMatch(/^webhook https:\/\/a\.example [\da-f]{8}$/);
});

test.each(['a.example/secret', 'ftp://a.example/secret'])('%s is a usage error', (url) => {
  expect(() => createWebhookSink(url)).toThrow(new UsageError('The webhook must be an http:// or https:// URL.'));
});
