import { once } from 'node:events';
import { Readable } from 'node:stream';
import { setImmediate } from 'node:timers/promises';
import { expect, onTestFinished, test } from 'vitest';
import { importFeeds, refresh } from '../../src/catalog/index.js';
import { crawl } from '../../src/crawl/index.js';
import { Runner } from '../../src/queue/runner.js';
import { addTasks } from '../../src/store/queue/tasks.js';
import { getFeedUrl } from '../catalog/helpers.js';
import { createEmptyDatabase, openTestStore } from '../store/engines.js';
import { createTempDirectory } from '../support/command.js';
import { waitUntil } from '../support/http.js';
import { startMockWeb } from '../support/mock-web.js';
import { describeWith, getServer, startTcpProxy } from '../support/servers.js';

const LOCK_HOLDERS = `select pid from pg_locks where locktype = 'advisory'
  and database = (select oid from pg_database where datname = current_database())`;

test('workers share the slots of one fetcher, and a long backlog starves no other queue', async () => {
  const store = await openTestStore({ stateDir: createTempDirectory() });
  const createTasks = (count) =>
    Array.from({ length: count }, (_, n) => ({ site: `s${n}`, concurrencyKey: '', payload: n }));
  await addTasks(store.db, 'long', createTasks(1000));
  await addTasks(store.db, 'short', createTasks(20));
  const order = [];
  let [running, maxRunning] = [0, 0];
  await Runner.run(store, { concurrency: 3 }, async (runner) => {
    for (const queue of ['long', 'short']) {
      const run = async () => {
        maxRunning = Math.max(maxRunning, ++running);
        await setImmediate();
        running -= 1;
        order.push(queue);
        return {};
      };
      runner.addWorker({ queue, handler: { run } }).drain();
    }
    return () => {};
  });
  expect([order.length, maxRunning]).toEqual([1020, 3]);
  expect(order.lastIndexOf('short')).toBeLessThan(500);
});

test('a progress callback that throws ends the crawl with its error', async () => {
  const callbackError = new Error('a bug in the callback');
  const onProgress = () => {
    throw callbackError;
  };
  const pendingLinks = { [Symbol.asyncIterator]: () => ({ next: () => new Promise(() => {}) }) };
  await expect(crawl({ stateDir: createTempDirectory(), links: pendingLinks, onProgress })).rejects.toBe(callbackError);
});

describeWith('postgres', 'a lock in Postgres', () => {
  test('excludes a second refresh after the connections of the first were terminated', async () => {
    const database = await createEmptyDatabase();
    const web = await startMockWeb({ [getFeedUrl('slow')]: () => new Promise(() => {}) });
    const options = { store: database.url, ...web.options };
    await importFeeds([Readable.from([getFeedUrl('slow')])], options);
    const controller = new AbortController();
    const first = refresh({ ...options, signal: controller.signal });
    await waitUntil(async () => expect(await database.query(LOCK_HOLDERS)).toHaveLength(1));
    const before = await database.query(LOCK_HOLDERS);
    await database.query(`select pg_terminate_backend(pid) from pg_stat_activity
      where datname = current_database() and pid <> pg_backend_pid()`);
    await waitUntil(async () => expect([[], before]).not.toContainEqual(await database.query(LOCK_HOLDERS)));
    await expect(refresh(options)).rejects.toThrow('another refresh is running');
    controller.abort();
    expect(await first).toMatchObject({ left: 1 });
  });

  test('is reacquired although the server still holds the lost connection', async () => {
    const proxy = await startTcpProxy(getServer('postgres').port);
    onTestFinished(proxy.close);
    const lock = (await openTestStore({ store: proxy.rewriteUrl((await createEmptyDatabase()).url) })).lock('job');
    onTestFinished(lock.release);
    await lock.tryAcquire();
    proxy.dropClients();
    await waitUntil(() => expect(lock.isHeld()).toBe(false));
    expect(await lock.tryAcquire()).toBe(true);
  });

  test('ends the run if another process acquired it in the meantime', async () => {
    const proxy = await startTcpProxy(getServer('postgres').port);
    onTestFinished(proxy.close);
    const { url } = await createEmptyDatabase();
    const [firstStore, secondStore] = [
      await openTestStore({ store: proxy.rewriteUrl(url) }),
      await openTestStore({ store: url }),
    ];
    const competingLock = secondStore.lock('job');
    onTestFinished(competingLock.release);
    const running = Runner.run(firstStore, {}, async (runner) => {
      await runner.holdLock(firstStore.lock('job'), 'it is taken');
      runner.addForegroundTask(async (signal) => {
        proxy.disconnect();
        await waitUntil(async () => expect(await competingLock.tryAcquire()).toBe(true));
        proxy.restore();
        await once(signal, 'abort');
      });
      return () => {};
    });
    await expect(running).rejects.toThrow('it is taken');
  });
});
