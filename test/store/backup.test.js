import { copyFileSync, mkdirSync, readdirSync, readFileSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setImmediate } from 'node:timers/promises';
import { expect, test } from 'vitest';
import { backup } from '../../src/store/index.js';
import { readSettings, writeSetting } from '../../src/store/queue/settings.js';
import { openStore } from '../../src/store/store.js';
import { createBlogUrls, getFeedUrls, parseHrefs, readHrefs, startBlogs } from '../crawl/blog-fixture.js';
import { createTempDirectory, runFountain } from '../support/command.js';
import { waitUntil } from '../support/http.js';
import { describeOnBothEngines, openTestStore } from './engines.js';

function restoreBackup(file) {
  const stateDir = join(createTempDirectory(), 'restored');
  mkdirSync(stateDir);
  copyFileSync(file, join(stateDir, 'fountain.db'));
  return stateDir;
}

test('a backup taken during a crawl restores and resumes, although the TSV has grown since', async () => {
  let respondingHostCount = 10;
  const web = await startBlogs(async ({ host }) => {
    await waitUntil(() => expect(Number(/\d+/.exec(host))).toBeLessThan(respondingHostCount)).catch(() => {});
  });
  const [links, tsv, file] = [createBlogUrls(30), web.path('feeds.tsv'), web.path('backup.db')];
  const crawling = web.start([tsv], links);
  await waitUntil(() => expect(readHrefs(tsv)).toHaveLength(10));
  expect(await runFountain(['backup', file, '--state-dir', web.stateDir])).toMatchObject({ code: 0 });
  respondingHostCount = 20;
  await waitUntil(() => expect(readHrefs(tsv)).toHaveLength(20));
  await crawling.stop('SIGKILL');
  respondingHostCount = 30;
  const getStoreOptions = ['--state-dir', restoreBackup(file)];
  expect(await web.run([tsv, ...getStoreOptions], [])).toMatchObject({ code: 0 });
  expect(readHrefs(tsv)).toEqual(getFeedUrls(links));
  expect(parseHrefs((await runFountain(['export', '--format', 'urls', ...getStoreOptions])).stdout)).toEqual(
    getFeedUrls(links),
  );
  expect(statSync(file).mode & 0o777).toBe(0o600);
});

test('backup creates the directory, and rejects "-" as a path', async () => {
  const stateDir = createTempDirectory();
  await openTestStore({ stateDir });
  const file = join(createTempDirectory(), 'backups', 'monday.db');
  expect(await backup(file, { stateDir })).toBe(statSync(file).size);
  await expect(backup('-', { stateDir })).rejects.toThrow('cannot go to stdout');
});

test('backup completes with a consistent snapshot while another connection commits continuously', async () => {
  const stateDir = createTempDirectory();
  const store = await openTestStore({ stateDir });
  await writeSetting(store.db, 'ballast', 'x'.repeat(30e6));
  const setBoth = (n) =>
    store.transaction((tx) => Promise.all(['a', 'z'].map((key) => writeSetting(tx, `n ${key}`, n))));
  await setBoth(0);
  const file = join(createTempDirectory(), 'backup.db');
  let [isDone, commitCount] = [false, 0];
  const copying = backup(file, { stateDir }).finally(() => {
    isDone = true;
  });
  for (; !isDone; await setImmediate()) await setBoth(++commitCount);
  await copying;
  const [a, z] = (await readSettings((await openTestStore({ stateDir: restoreBackup(file) })).db, 'n ')).values();
  expect(a).toBe(z);
  expect(a).toBeLessThan(commitCount - 2);
});

test('backup replaces an earlier backup, and no other file', async () => {
  const [stateDir, directory] = [createTempDirectory(), createTempDirectory()];
  await expect(backup(join(directory, 'a.db'), { stateDir })).rejects.toThrow('there is no store in');
  await openTestStore({ stateDir });
  for (const _ of [1, 2]) await backup(join(directory, 'a.db'), { stateDir });
  writeFileSync(join(directory, 'feeds.tsv'), 'rows');
  await expect(backup(join(directory, 'feeds.tsv'), { stateDir })).rejects.toThrow('not written by Fountain');
  const otherStateDir = createTempDirectory();
  await (await openStore({ stateDir: otherStateDir })).close();
  await expect(backup(join(otherStateDir, 'fountain.db'), { stateDir })).rejects.toThrow('not written by Fountain');
  await expect(backup(join(stateDir, 'fountain.db'), { stateDir })).rejects.toThrow('in use');
  await expect(backup(join(directory, 'b.db'), { stateDir, signal: AbortSignal.abort() })).rejects.toThrow('stopped');
  await expect(backup(join(directory, 'b.db'), { store: 'postgres://db/x' })).rejects.toThrow('pg_dump');
  expect([readdirSync(directory), readFileSync(join(directory, 'feeds.tsv'), 'utf8')]).toEqual([
    ['.fountain', 'a.db', 'feeds.tsv'],
    'rows',
  ]);
});

describeOnBothEngines('a store that must exist', (getStoreOptions) => {
  test('is not created', async () => {
    const options = await getStoreOptions();
    for (const _ of [1, 2])
      await expect(openStore({ ...options, mustExist: true })).rejects.toThrow('there is no store');
    expect((await openTestStore(options)).isNew).toBe(true);
    expect((await openTestStore({ ...options, mustExist: true })).isNew).toBe(false);
  });
});
