import { execFileSync } from 'node:child_process';
import { cpSync, mkdirSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { ALL_FIELDS } from '../../../src/catalog/export/fields.js';
import { COLUMNS } from '../../../src/feed/model.js';
import { release } from '../../../src/index.js';
import { deleteFeeds } from '../../../src/store/catalog/removals.js';
import { createTempDirectory, runFountain } from '../../support/command.js';
import { describeWith, getProgramPath } from '../../support/servers.js';
import { createCatalog, createEntry, describeOnBothEngines, getFeedUrl } from '../helpers.js';
import { queryDuckDb, SAMPLES, STARS } from './samples.js';

const FILES = ['README.md', 'SHA256SUMS', 'added.txt', 'feeds.opml', 'feeds.parquet', 'feeds.tsv', 'gone.txt'];
const readText = (directory, name) => readFileSync(join(directory, name), 'utf8');
const readDirectory = (directory) =>
  Object.fromEntries(readdirSync(directory).map((name) => [name, readText(directory, name)]));
const createEntries = (count) => Array.from({ length: count }, (_, index) => createEntry(`n${index}`));

async function setUpRelease(feeds, options) {
  const [catalog, directory] = [await createCatalog(), join(createTempDirectory(), 'data', 'set')];
  await catalog.save(feeds);
  return { catalog, folder: directory, summary: await release(directory, { ...catalog.storeOptions, ...options }) };
}

test('DuckDB reads both tables with their names and types, given no option', async () => {
  const { folder: directory } = await setUpRelease(SAMPLES);
  const getColumnTypes = async (name) => {
    const columns = await queryDuckDb(`describe select * from '${join(directory, name)}'`);
    return Object.fromEntries(columns.map((column) => [column.column_name, column.column_type]));
  };
  const [parquet, tsv] = [await getColumnTypes('feeds.parquet'), await getColumnTypes('feeds.tsv')];
  expect([Object.keys(parquet), Object.keys(tsv)]).toEqual([ALL_FIELDS, COLUMNS]);
  const time = 'TIMESTAMP WITH TIME ZONE';
  expect(parquet).toMatchObject({
    ...{ title: 'VARCHAR', tags: 'VARCHAR[]', entry_count: 'INTEGER', link_count: 'BIGINT', is_adult: 'BOOLEAN' },
    ...{
      posts_per_week: 'DOUBLE',
      fetched: time,
      headlines: `STRUCT(title VARCHAR, link VARCHAR, published ${time})[]`,
    },
  });
  expect(tsv).toMatchObject({ title: 'VARCHAR', entry_count: 'BIGINT', fetched: expect.stringContaining('TIMESTAMP') });
  for (const name of ['feeds.parquet', 'feeds.tsv']) {
    const columns = 'title, subtitle, epoch_ms(latest_article_published)::text as at';
    expect(await queryDuckDb(`select ${columns} from '${join(directory, name)}' where language = 'en-GB'`)).toEqual([
      { title: STARS.row.title, subtitle: STARS.row.subtitle, at: '1798135200123' },
    ]);
  }
});

describeWith(['newsboat', 'sha256sum'], 'a release', () => {
  test('has valid checksums, and OPML that newsboat reads', async () => {
    const { folder: directory } = await setUpRelease(SAMPLES);
    expect(readdirSync(directory).sort()).toEqual(FILES);
    expect(
      execFileSync(getProgramPath('sha256sum'), ['-c', 'SHA256SUMS'], { cwd: directory }).toString().match(/OK/g),
    ).toHaveLength(6);
    const home = createTempDirectory();
    execFileSync(getProgramPath('newsboat'), ['-u', 'urls', '-i', join(directory, 'feeds.opml')], {
      cwd: home,
      env: { HOME: home },
    });
    expect(
      readText(home, 'urls')
        .match(/https:\S+/g)
        .sort(),
    ).toEqual([getFeedUrl('adult'), getFeedUrl('stars')]);
  });
});

test('a later release lists added and removed feeds, and its data card lists the filters', async () => {
  const { catalog, folder: directory } = await setUpRelease(SAMPLES);
  expect(readText(directory, 'README.md')).toMatch(/3 RSS.*first release.*No filter.*live 2, failed 1/s);
  writeFileSync(join(directory, 'LICENSE'), 'mine');
  await catalog.save(createEntry('new', { language: 'en' }));
  const run = await runFountain([
    'release',
    directory,
    '--live',
    '--no-adult',
    '--language',
    'en,de',
    ...catalog.flags,
  ]);
  expect(run).toMatchObject({ code: 0, stdout: '', stderr: expect.stringContaining('1 added, 2 gone') });
  expect(readText(directory, 'added.txt')).toBe(`${getFeedUrl('new')}\n`);
  expect(readText(directory, 'gone.txt').split('\n').sort()).toEqual(['', getFeedUrl('adult'), getFeedUrl('dead')]);
  expect(readText(directory, 'LICENSE')).toBe('mine');
  const card = readText(directory, 'README.md');
  for (const text of [
    '1 were added and 2 are gone',
    '    --live\n',
    '    --no-adult\n',
    '    --language en',
    '`is_adult`',
  ]) {
    expect(card).toContain(text);
  }
  expect(card).not.toContain(catalog.storeOptions.stateDir);
});

describeOnBothEngines('a release', (createTestCatalog) => {
  test('is a snapshot, unaffected by concurrent writes', async () => {
    const [catalog, directory] = [await createTestCatalog(), createTempDirectory()];
    await catalog.save(createEntries(1600));
    const before = (await catalog.exportText({ header: true })).text;
    let writing;
    const change = async () => {
      await catalog.save(createEntry('n999', { title: 'Changed' }), createEntry('late'));
      await catalog.store.transaction((tx) => deleteFeeds(tx, [getFeedUrl('n998')]));
    };
    await release(directory, { ...catalog.storeOptions, onProgress: () => (writing ??= change()) });
    await writing;
    expect(readText(directory, 'feeds.tsv')).toBe(before);
  });
});

test('an aborted release leaves the previous one unchanged', async () => {
  const { catalog, folder: directory } = await setUpRelease(SAMPLES);
  const before = readDirectory(directory);
  await catalog.save(createEntries(1100));
  const controller = new AbortController();
  const stopped = release(directory, {
    ...catalog.storeOptions,
    signal: controller.signal,
    onProgress: () => controller.abort(),
  });
  await expect(stopped).rejects.toThrow('aborted');
  expect(readDirectory(directory)).toEqual(before);
});

test('after a kill, staged files are committed only if they are complete', async () => {
  const [{ catalog, folder: directory }, other] = [
    await setUpRelease(SAMPLES),
    await setUpRelease([createEntry('other')]),
  ];
  const stagingDirectory = join(directory, '.next-release');
  mkdirSync(stagingDirectory);
  writeFileSync(join(stagingDirectory, 'feeds.parquet'), 'PAR1 and no more');
  expect(await release(directory, catalog.storeOptions)).toEqual({ feeds: 3, added: 0, gone: 0 });
  cpSync(other.folder, stagingDirectory, { recursive: true });
  expect(await release(directory, catalog.storeOptions)).toEqual({ feeds: 3, added: 3, gone: 1 });
  expect(readdirSync(directory).sort()).toEqual(FILES);
});

test("never overwrites a user's file, and names the conflicting file", async () => {
  const [{ storeOptions }, directory] = [await createCatalog(), createTempDirectory()];
  writeFileSync(join(directory, 'feeds.tsv'), 'a week of crawling');
  await expect(release(directory, storeOptions)).rejects.toThrow('feeds.tsv was not written by Fountain');
  expect(readDirectory(directory)).toEqual({ 'feeds.tsv': 'a week of crawling' });
  await expect(release(join(directory, 'feeds.tsv'), storeOptions)).rejects.toThrow('Cannot write to');
});

test.each(['README.md', 'gone.txt', 'feeds.opml', 'SHA256SUMS'])('never overwrites an edited %s', async (name) => {
  const { catalog, folder: directory } = await setUpRelease(SAMPLES);
  writeFileSync(join(directory, name), 'my addition\n', { flag: 'a' });
  const before = readDirectory(directory);
  await expect(release(directory, catalog.storeOptions)).rejects.toThrow(`${name} was not written by Fountain`);
  expect(readDirectory(directory)).toEqual(before);
});

test('never overwrites a file that is edited during the release', async () => {
  const { catalog, folder: directory } = await setUpRelease(SAMPLES);
  const onProgress = () => writeFileSync(join(directory, 'README.md'), 'mine');
  await expect(release(directory, { ...catalog.storeOptions, onProgress })).rejects.toThrow('modified since');
  expect(readText(directory, 'README.md')).toBe('mine');
});

test('rejects a concurrent release to the same directory', async () => {
  const { catalog, folder: directory } = await setUpRelease(createEntries(600));
  const outcomes = await Promise.allSettled([
    release(directory, catalog.storeOptions),
    release(directory, catalog.storeOptions),
  ]);
  expect(outcomes.flatMap(({ reason }) => reason?.message ?? [])).toEqual([expect.stringContaining('another release')]);
});
