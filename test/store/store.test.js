import { statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { pruneSentKeys } from '../../src/catalog/output/row-sinks.js';
import { DAY } from '../../src/common/time.js';
import { pruneHistory, readHistory, saveHistory } from '../../src/store/crawl/history.js';
import { addLinkCounts, prunePublishers } from '../../src/store/crawl/publishers.js';
import { deleteDeliveredEntries, findSentKeys, markSent, resetSent } from '../../src/store/crawl/sent-keys.js';
import { incrementCrashCount, readCrashCounts } from '../../src/store/queue/crash-counts.js';
import { readHostBackoffs, saveHostBackoffs } from '../../src/store/queue/host-backoffs.js';
import {
  acknowledgeEntries,
  addDeadLetters,
  addToOutbox,
  countOutbox,
  peekOutbox,
} from '../../src/store/queue/outbox.js';
import { listProgress, pruneProgress, saveProgress } from '../../src/store/queue/progress.js';
import { readSetting, writeSetting } from '../../src/store/queue/settings.js';
import {
  addTasks,
  computeShard,
  countTasks,
  countTasksBySite,
  listReadyTasksAfter,
  releaseTasks,
} from '../../src/store/queue/tasks.js';
import { openStore } from '../../src/store/store.js';
import { createTempDirectory } from '../support/command.js';
import { waitUntil } from '../support/http.js';
import { describeWith, getServer, startTcpProxy } from '../support/servers.js';
import { createEmptyDatabase, describeOnBothEngines, openTestStore } from './engines.js';

const createTask = (site, overrides) => ({ site, concurrencyKey: site, payload: {}, ...overrides });
const readColumn = async (db, table, name) =>
  (await db.selectFrom(table).selectAll().execute()).map((row) => row[name]);

describeOnBothEngines('the store', (getStoreOptions) => {
  test('is created once by concurrent opens, keeps committed data, and rejects a newer format', async () => {
    const options = await getStoreOptions();
    const [first, second] = await Promise.all([openTestStore(options), openTestStore(options)]);
    await first.transaction((tx) => writeSetting(tx, 'key', { kept: true }));
    const failing = first.transaction(async (tx) => {
      await writeSetting(tx, 'key', 'lost');
      throw new Error('a bug');
    });
    await expect(failing).rejects.toThrow('a bug');
    expect(await readSetting(second.db, 'key')).toEqual({ kept: true });
    await first.db.updateTable('store_version').set({ version: 99 }).execute();
    await expect(openStore(options)).rejects.toThrow('was written by a newer Fountain (format 99)');
  });

  test('grants a lock to one holder at a time', async () => {
    const options = await getStoreOptions();
    const [first, second] = [await openTestStore(options), await openTestStore(options)];
    const lock = await first.tryLock('a');
    expect(await second.tryLock('a')).toBeUndefined();
    await (await second.tryLock('b')).release();
    await lock.release();
    expect(lock.isHeld()).toBe(false);
    await waitUntil(async () => (await second.tryLock('a')).release());
  });

  test('stores tasks by queue, key, due time and site', async () => {
    const { db } = await openTestStore(await getStoreOptions());
    const due = Date.now() + DAY;
    await addTasks(db, 'q', [createTask('a', { key: 'k' }), createTask('a', { key: 'k' }), createTask('b', { due })]);
    await addTasks(db, 'q', Array(1200).fill(createTask('crowded')));
    await addTasks(db, 'other', [createTask('a', { key: 'k' })]);
    expect(await countTasks(db, 'q')).toEqual({ ready: 1201, deferred: 1 });
    expect(await countTasksBySite(db, 'q', 10)).toEqual(new Map([['crowded', 1200]]));
    expect([await releaseTasks(db, 'q', due - 1), await releaseTasks(db, 'q', due)]).toEqual([false, true]);
    const sites = [];
    for (let at = { shard: -1, site: '' }; at; sites.push(at?.site)) [at] = await listReadyTasksAfter(db, 'q', at, 1);
    expect(sites.sort()).toEqual(['a', 'b', 'crowded', undefined]);
    expect(await listReadyTasksAfter(db, 'q', { shard: -1, site: '' }, 9, [computeShard('b')])).toMatchObject([
      { site: 'b' },
    ]);
  });

  test('keeps the outbox in order, and tracks the keys sent to each output', async () => {
    const { db } = await openTestStore(await getStoreOptions());
    await addToOutbox(db, 'out', ['a', 'b', 'c'], String);
    expect(await markSent(db, 'out', ['a', 'b', 'a'])).toEqual(new Set(['a', 'b']));
    expect(await markSent(db, 'out', ['b', 'c'])).toEqual(new Set(['c']));
    await acknowledgeEntries(db, await peekOutbox(db, 'out', 1));
    await deleteDeliveredEntries(db, 'out', ['c']);
    expect(await peekOutbox(db, 'out', 9)).toMatchObject([{ payload: '"b"' }]);
    await resetSent(db, 'out');
    expect(await findSentKeys(db, 'out', ['a', 'b', 'c'])).toEqual(new Set(['b']));
    expect([await countOutbox(db, 'other'), (await findSentKeys(db, 'other', ['b'])).size]).toEqual([0, 0]);
  });

  test('counts crashes by document until they expire', async () => {
    const { db } = await openTestStore(await getStoreOptions());
    const now = Date.now();
    for (const document of ['a', 'b', 'a']) await incrementCrashCount(db, document, now);
    expect(Object.fromEntries(await readCrashCounts(db, now + DAY))).toEqual({ a: 2, b: 1 });
    expect((await readCrashCounts(db, now + 31 * DAY)).size).toBe(0);
  });

  test('prunes rows past their retention period', async () => {
    const { db } = await openTestStore(await getStoreOptions());
    const now = Date.now();
    for (const [key, ageMs] of Object.entries({ old: 91 * DAY, new: 0 })) {
      const at = now - ageMs;
      await saveHistory(db, [{ key, expires: at + DAY, findings: {} }]);
      await saveHostBackoffs(db, [{ host: key, until: at + DAY }], at);
      await addDeadLetters(db, key, [{ payload: '', reason: '' }], at);
      await addLinkCounts(db, new Map([[key, [{ accountBucket: 1 }]]]), at);
      await saveProgress(db, key, { outputs: [key], updatedAt: at });
      await markSent(db, key, ['feed']);
      await writeSetting(db, `synced ${key}`, now - 91 * DAY);
    }
    expect(await readHistory(db, ['old', 'new'], now)).toMatchObject([{ key: 'new' }]);
    expect(await readHostBackoffs(db, now)).toMatchObject([{ host: 'new' }]);
    for (const prune of [pruneHistory, prunePublishers, pruneProgress, pruneSentKeys]) await prune(db, now);
    const names = { visited: 'key', pauses: 'host', rejected: 'output', publishers: 'key', sent: 'output' };
    for (const [table, name] of Object.entries(names))
      expect(await readColumn(db, table, name), table).toEqual(['new']);
    expect(await listProgress(db)).toMatchObject([{ outputs: ['new'] }]);
  });
});

test('shards are part of the stored format', () => {
  expect(['example.com', 'example.org'].map(computeShard)).toMatchInlineSnapshot(`
    [
      58,
      63,
    ]
  `);
});

test('the embedded store is accessible only to its owner', async () => {
  const stateDir = join(createTempDirectory(), 'new', 'state');
  await openTestStore({ stateDir });
  expect([stateDir, join(stateDir, 'fountain.db')].map((path) => statSync(path).mode & 0o77)).toEqual([0, 0]);
});

test('reports a corrupt store, or a file in place of its directory', async () => {
  const stateDir = createTempDirectory();
  const file = join(stateDir, 'fountain.db');
  writeFileSync(file, 'not a database'.repeat(100));
  await expect(openStore({ stateDir })).rejects.toThrow(/cannot open the store at .*fountain\.db.*it is corrupt/);
  await expect(openStore({ stateDir: file })).rejects.toThrow('cannot open the store at');
});

test('reports a full disk', async () => {
  const store = await openTestStore({ stateDir: createTempDirectory() });
  store.engine.sqlite.exec('pragma max_page_count = 1');
  await expect(store.transaction((tx) => writeSetting(tx, 'key', 'a'.repeat(1e6)))).rejects.toThrow('disk is full');
});

test('a writer waits for a concurrent writer', async () => {
  const stateDir = createTempDirectory();
  const [first, second] = [await openTestStore({ stateDir }), await openTestStore({ stateDir })];
  first.engine.sqlite.exec('begin immediate');
  setTimeout(() => first.engine.sqlite.exec('commit'), 10);
  await second.transaction((tx) => writeSetting(tx, 'key', 1));
  expect(await readSetting(first.db, 'key')).toBe(1);
});

describeWith('postgres', 'a store in Postgres', () => {
  test('retries while the server is unavailable, and reports its locks as lost', async () => {
    const proxy = await startTcpProxy(getServer('postgres').port);
    onTestFinished(proxy.close);
    const notices = [];
    const url = Object.assign(new URL(proxy.rewriteUrl((await createEmptyDatabase()).url)), {
      password: 'hunter2',
    }).href;
    const store = await openTestStore({ store: url, onNotice: (text) => notices.push(text) });
    const lock = await store.tryLock('a');
    proxy.disconnect();
    const writing = store.transaction((tx) => writeSetting(tx, 'key', 1));
    await waitUntil(() => expect(notices).toEqual([expect.stringContaining('waiting for it')]));
    expect(lock.isHeld()).toBe(false);
    await expect(openStore({ store: url })).rejects.toThrow(/^cannot open the store at postgres:\/\/127/);
    proxy.restore();
    await writing;
    expect([await readSetting(store.db, 'key'), notices[1]]).toEqual([1, 'the store is available again']);
    expect(notices.join()).not.toContain('hunter2');
  });
});
