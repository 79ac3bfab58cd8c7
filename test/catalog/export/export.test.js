import { execFileSync } from 'node:child_process';
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { parse } from 'csv-parse/sync';
import { expect, test } from 'vitest';
import { COLUMNS } from '../../../src/feed/model.js';
import { selectFeeds } from '../../../src/search/select-feeds.js';
import { addLinkCounts } from '../../../src/store/crawl/publishers.js';
import { createTempDirectory, runFountain, startFountain } from '../../support/command.js';
import { describeWith, getProgramPath } from '../../support/servers.js';
import {
  createCatalog,
  createEntry,
  describeOnBothEngines,
  FAILED_COLUMNS,
  getFeedUrl,
  getIsoDaysAgo,
} from '../helpers.js';

const createLinkEvents = (length) => Array.from({ length }, (_, accountBucket) => ({ accountBucket }));
const addLinks = (catalog, name, count) =>
  catalog.store.transaction((tx) => addLinkCounts(tx, new Map([[name, createLinkEvents(count)]]), 1));

const MIXED_ENTRIES = [
  createEntry('garten', {
    language: 'DE_at',
    title: 'Gärten',
    tags: ['Home Life'],
    latest_article_published: getIsoDaysAgo(30),
  }),
  createEntry('radio', {
    language: 'en-GB',
    kind: 'podcast',
    tags: ['C++'],
    latest_article_published: getIsoDaysAgo(1),
  }),
  createEntry('quiet', { language: 'ger', tags: ['C', 'Home'], latest_article_published: getIsoDaysAgo(50) }),
  createEntry('adult', { isRatedAdult: true }),
  createEntry('empty', { entry_count: 0 }),
  createEntry('dead', FAILED_COLUMNS),
  createEntry('forbidden', {
    entry_count: null,
    fetched: null,
    status_code: null,
    exception_class: 'RobotsDisallowed',
  }),
];

describeOnBothEngines('export', (createTestCatalog) => {
  test('each filter and order', async () => {
    const catalog = await createTestCatalog();
    await catalog.save(MIXED_ENTRIES);
    await addLinks(catalog, 'quiet', 9);
    await addLinks(catalog, 'radio', 4);
    for (const [filter, names] of [
      [{ limit: 2 }, ['quiet', 'radio']],
      [{ sort: 'recent', limit: 3 }, ['radio', 'garten', 'quiet']],
      [{ live: true }, ['quiet', 'radio', 'adult', 'garten']],
      [{ live: true, adult: false }, ['quiet', 'radio', 'garten']],
      [{ activeWithin: '6w' }, ['radio', 'garten']],
      [{ activeWithin: '100y' }, ['quiet', 'radio', 'garten']],
      [{ language: 'de' }, ['quiet', 'garten']],
      [{ language: 'EN-us' }, ['radio']],
      [{ kind: 'podcast' }, ['radio']],
      [{ tag: 'home life' }, ['garten']],
      [{ tag: 'c' }, ['quiet']],
      [{ tag: 'c++' }, ['radio']],
      [{ search: 'HOME', language: 'de', activeWithin: '6w' }, ['garten']],
    ]) {
      expect(await catalog.listNames(filter), JSON.stringify(filter)).toEqual(names);
    }
  });

  test('counts stale rows in stale, but not feeds known to be inactive', async () => {
    const catalog = await createTestCatalog();
    await catalog.save(
      createEntry('stale', { fetched: getIsoDaysAgo(60), latest_article_published: getIsoDaysAgo(61) }),
      createEntry('quiet', { latest_article_published: getIsoDaysAgo(61) }),
    );
    await catalog.importContent(getFeedUrl('unfetched'));
    expect(await catalog.exportText({ activeWithin: '6w' })).toMatchObject({ exported: 0, stale: 2 });
  });

  test('a feed that gains links during an export is neither skipped nor repeated', async () => {
    const catalog = await createTestCatalog();
    await catalog.save(Array.from({ length: 1200 }, (_, index) => createEntry(`n${index}`)));
    const hrefs = [];
    for await (const feeds of selectFeeds(catalog.store)) {
      hrefs.push(...feeds.map((feed) => feed.rss_href));
      await addLinks(catalog, 'n999', 5);
    }
    expect([hrefs.length, new Set(hrefs).size]).toEqual([1200, 1200]);
  });
});

test('CSV has a header, and no cell that a spreadsheet would evaluate', async () => {
  const catalog = await createCatalog();
  await catalog.save(
    createEntry('a', { title: '=cmd|calc', subtitle: 'x;=1+1', language: '@a', sy_updateperiod: '-2' }),
  );
  const { text } = await catalog.exportText({ format: 'csv' });
  const [header, cells] = parse(text, { bom: true });
  expect(header).toEqual(COLUMNS);
  expect([cells[1], cells[2], cells[6]]).toEqual(["'@a", "'=cmd|calc", "'-2"]);
  expect(text).toContain(',"x;=1+1",');
});

describeWith('newsboat', 'OPML', () => {
  test('opens in newsboat, with every feed that has not failed', async () => {
    const catalog = await createCatalog();
    await catalog.save(
      MIXED_ENTRIES,
      createEntry('odd', { rss_href: `${getFeedUrl('odd')}?a=1&b=2`, title: '<"Tom" & \u{1f600}>' }),
    );
    const home = createTempDirectory();
    writeFileSync(join(home, 'feeds.opml'), (await catalog.exportText({ format: 'opml' })).text);
    execFileSync(getProgramPath('newsboat'), ['-u', 'urls', '-i', 'feeds.opml'], { cwd: home, env: { HOME: home } });
    const urls = readFileSync(join(home, 'urls'), 'utf8').match(/https:[^\s"]+/g);
    const expected = ['adult', 'empty', 'forbidden', 'garten', 'quiet', 'radio'].map(getFeedUrl);
    expect(urls.sort()).toEqual([...expected, `${getFeedUrl('odd')}?a=1&b=2`].sort());
  });
});

test('the command includes adult feeds by default, and reports rows that need a refresh', async () => {
  const catalog = await createCatalog();
  await catalog.save(createEntry('adult', { isRatedAdult: true, fetched: getIsoDaysAgo(90) }));
  const run = (...flags) => runFountain(['export', '--format', 'urls', ...flags, ...catalog.flags]);
  expect((await run()).stdout).toBe(`${getFeedUrl('adult')}\n`);
  expect((await run('--no-adult')).stdout).toBe('');
  expect((await run('--active-within', '6w')).stderr).toMatch(/1 feed.*stale.*fountain refresh/);
});

for (const [flags, cause] of [
  [['--active-within', '6m'], 'not a period'],
  [['--language', 'Elvish'], 'not a language'],
  [['--search', '***'], 'a letter or a digit'],
  [['--format', 'xls'], 'Allowed choices'],
]) {
  test(`${flags.join(' ')} is a usage error`, async () => {
    const result = await runFountain(['export', ...flags, '--state-dir', createTempDirectory()]);
    expect(result).toEqual({ code: 2, stdout: '', stderr: expect.stringContaining(cause) });
  });
}

test('the export ends without an error when stdout is closed', async () => {
  const catalog = await createCatalog();
  await catalog.importContent(Array.from({ length: 30_000 }, (_, index) => getFeedUrl(`n${index}`)).join('\n'));
  const run = startFountain(['export', ...catalog.flags]);
  run.child.stdout.once('data', () => run.child.stdout.destroy());
  expect(await run.done).toMatchObject({ code: 0, stderr: '' });
});
