import { get, request } from 'node:http';
import { setImmediate } from 'node:timers/promises';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { WorkerRpcClient } from '../../src/common/worker-rpc.js';
import { startHttpServer } from '../../src/server/listen.js';
import { createHostCheckedApp } from '../../src/server/middleware/access-control.js';
import { limitConcurrency, limitResponseTime } from '../../src/server/middleware/request-limits.js';
import { QueryPool } from '../../src/server/query-pool.js';
import { sql } from '../../src/store/kysely.js';
import { createCatalog, createEntry, describeOnBothEngines } from '../catalog/helpers.js';
import { startTestServer } from './helpers.js';

const createClient = (key, signal) => ({ key, isPublic: true, signal });

describeOnBothEngines('a query past its deadline', (open) => {
  test('is stopped, and the next query gets a new worker', async () => {
    const { storeOptions, store } = await open();
    const file = new URL('./endless-query-worker.js', import.meta.url);
    const data = { ...storeOptions, statementTimeoutMs: 600_000 };
    const pool = new QueryPool({
      timeoutMs: 600_000,
      createWorker: () => new WorkerRpcClient(file, data, { isProcess: true }),
    });
    onTestFinished(() => pool.close());
    const countEndlessQueries = async () => {
      const query = sql`select from pg_stat_activity where datname = current_database() and query like 'with recursive%'`;
      return (await query.execute(store.db)).rows.length;
    };
    const processId = await pool.call(createClient('a'), 'getProcessId');
    const setTimer = vi.spyOn(globalThis, 'setTimeout');
    const result = pool.call(createClient('a'), 'runEndlessQuery').catch((error) => error);
    await setImmediate();
    const [expireDeadline] = setTimer.mock.calls.find(([, delayMs]) => delayMs === 600_000);
    setTimer.mockRestore();
    if (storeOptions.store) await expect.poll(countEndlessQueries, { timeout: 20_000 }).toBe(1);
    expireDeadline();
    expect(await result).toMatchObject({ status: 504, message: 'the query exceeded its time limit of 600 s' });
    await vi.waitFor(() => expect(() => process.kill(processId, 0)).toThrow('ESRCH'), 20_000);
    if (storeOptions.store) await expect.poll(countEndlessQueries, { timeout: 20_000 }).toBe(0);
    expect(await pool.call(createClient('a'), 'getProcessId')).not.toBe(processId);
  });
});

describe('the query pool', () => {
  /** Returns a function that submits a call of `durationMs`, and the calls' completion times by name. */
  function createSimulatedPool(options) {
    vi.useFakeTimers();
    onTestFinished(() => vi.useRealTimers());
    const call = (_, durationMs) => new Promise((resolve) => setTimeout(resolve, durationMs));
    const pool = new QueryPool({ timeoutMs: 60_000, createWorker: () => ({ call, kill() {} }), ...options });
    const [startedAt, results] = [Date.now(), {}];
    const submit = (name, durationMs, signal) =>
      pool.call(createClient(name[0], signal), 'run', durationMs).then(
        () => Object.assign(results, { [name]: Date.now() - startedAt }),
        (error) => Object.assign(results, { [name]: error.status ?? error.name }),
      );
    return { submit, results };
  }

  test("keeps a worker free of one client's slow queries", async () => {
    const { submit, results } = createSimulatedPool();
    for (const name of ['a1', 'a2', 'a3', 'a4']) submit(name, 10_000);
    await vi.advanceTimersByTimeAsync(1000);
    submit('b', 10);
    await vi.advanceTimersByTimeAsync(100);
    expect(results).toEqual({ b: 1010 });
  });

  test('serves the client that has used the least time first, and drops a call whose request has ended', async () => {
    const { submit, results } = createSimulatedPool();
    const controller = new AbortController();
    for (const name of ['a1', 'a2', 'a3']) submit(name, 100);
    submit('c', 100, controller.signal);
    submit('b', 100);
    controller.abort();
    await vi.advanceTimersByTimeAsync(1000);
    expect(results).toEqual({ a1: 100, b: 200, a2: 300, a3: 400, c: 'AbortError' });
  });

  test('rejects a client that has used its time budget, until the budget refills', async () => {
    const { submit, results } = createSimulatedPool({ timeBudget: { burst: 1000, intervalMs: 2 } });
    for (const names of [['a1'], ['a2', 'b'], ['a3']]) {
      for (const name of names) submit(name, name === 'a1' ? 2000 : 10);
      await vi.advanceTimersByTimeAsync(2500);
    }
    expect(results).toEqual({ a1: 2000, a2: 429, b: 2510, a3: 5010 });
  });
});

async function startAppServer(middleware) {
  const chunk = new Uint8Array(2 ** 16);
  const app = createHostCheckedApp({})
    .use(middleware)
    .get('/endless', (context) => context.body(new ReadableStream({ pull: (stream) => stream.enqueue(chunk) })))
    .all('/pending', () => new Promise(() => {}))
    .get('/short', (context) => context.text('done'));
  const server = await startHttpServer(app, {});
  onTestFinished(server.close);
  return server.url;
}

test('a response that does not start in time gets 504, and one that does not end in time is closed', async () => {
  const url = await startAppServer(limitResponseTime({ responseMs: 50, transferMs: 600_000 }));
  expect((await fetch(`${url}/pending`)).status).toBe(504);
  const transferUrl = await startAppServer(limitResponseTime({ responseMs: 600_000, transferMs: 300 }));
  await expect(fetch(`${transferUrl}/endless`).then(({ body }) => body.pipeTo(new WritableStream()))).rejects.toThrow();
});

test.each(['download', 'upload'])('a stalled %s loses its slot to another client', async (kind) => {
  const { promise: admitted, resolve } = Promise.withResolvers();
  const limit = limitConcurrency('transfers', { perClient: 1, total: 1 });
  const url = await startAppServer((context, next) => limit(context, () => Promise.all([resolve(), next()])));
  const stalled = kind === 'download' ? get(`${url}/endless`) : request(`${url}/pending`, { method: 'POST' });
  stalled.on('error', () => {}).on('response', (response) => response.on('error', () => {}));
  if (kind === 'upload') stalled.write('a');
  await admitted;
  const getStatus = async () => (await fetch(`${url}/short`, { headers: { 'x-forwarded-for': '1.2.3.4' } })).status;
  await expect.poll(getStatus, { timeout: 20_000, interval: 200 }).toBe(200);
  stalled.res?.resume();
  await expect.poll(() => stalled.destroyed, { timeout: 20_000 }).toBe(true);
});

test('a posted body must be a form of bounded size, and a long one uses up the rate limit', async () => {
  const catalog = await createCatalog();
  await catalog.save(createEntry('a'));
  const server = await startTestServer(catalog);
  const post = async (path, body, type) =>
    (await server.getPublic(path, { method: 'POST', body, headers: type && { 'content-type': type } })).status;
  const multipart = new FormData();
  multipart.set('kind', 'podcast');
  for (const path of ['/api/feeds', '/api/count', '/api/export']) {
    expect(await post(path, '{"kind":"podcast"}', 'application/json')).toBe(415);
    expect(await post(path, multipart)).toBe(415);
    expect(await post(path, '{"kind":"podcast"}', 'application/x-www-form-urlencoded')).toBe(400);
    expect(await post(path, new URLSearchParams('kind=podcast&search='))).toBe(200);
  }
  expect(await post('/api/count', 'tag=a&'.repeat(20_001))).toBe(413);
  const postLongBody = () => post('/api/count', `search=${'a'.repeat(2_000_000)}`);
  await expect.poll(postLongBody, { timeout: 20_000, interval: 500 }).toBe(429);
  expect((await server.getPublic('/healthz')).status).toBe(200);
});

test('an OPML file with long nested folder names is parsed within the time limit', async () => {
  const server = await startTestServer(await createCatalog());
  const feeds = Array.from(
    { length: 10_000 },
    (_, index) => `<outline text="b"><outline title="b" category="/c" xmlUrl="http://${index}.example"/></outline>`,
  );
  const folders = `<outline text="${'é€'.repeat(2000)}">`.repeat(90);
  const body = `<opml><body>${folders}${feeds.join('')}${'</outline>'.repeat(90)}</body></opml>`;
  const response = await server.getPublic('/api/subscriptions', { method: 'POST', body });
  expect((await response.json()).feeds).toHaveLength(10_000);
});
