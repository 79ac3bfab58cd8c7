import { createWriteStream } from 'node:fs';
import { join } from 'node:path';
import { finished } from 'node:stream/promises';
import { expect, onTestFinished, test } from 'vitest';
import { ALL_FIELDS } from '../../../src/catalog/export/fields.js';
import { COLUMNS } from '../../../src/feed/model.js';
import { iterateListedFeeds } from '../../../src/feed/opml/opml-parser.js';
import { exportFeeds, exportTable, importFeeds } from '../../../src/index.js';
import { createTempDirectory, runFountain } from '../../support/command.js';
import { createDatabase, describeWith } from '../../support/servers.js';
import { createCatalog, createEntry, describeOnBothEngines, getFeedUrl } from '../helpers.js';
import { queryDuckDb, SAMPLES } from './samples.js';

const OPML_WITH_FOLDERS = `<opml><body><outline text="Sky"><outline text="Far &amp; near"><outline xmlUrl="${getFeedUrl('stars')}"/>
  </outline><outline text="Moon" xmlUrl="${getFeedUrl('moon')}"/></outline>
  <outline text="Sky &amp; sea"><outline text="Moon" xmlUrl="${getFeedUrl('moon')}"/></outline>
  <outline text="Loose" xmlUrl="${getFeedUrl('loose')}"/></body></opml>`;

async function exportToFile({ storeOptions }, format) {
  const path = join(createTempDirectory(), `feeds.${format}`);
  const file = createWriteStream(path);
  await exportFeeds(file, { ...storeOptions, format });
  await finished(file.end());
  return path;
}

describeOnBothEngines('export', (createTestCatalog) => {
  for (const format of ['jsonl', 'parquet']) {
    test(`${format} holds every field, and import loses none`, async () => {
      const [catalog, copy] = [await createTestCatalog(), await createTestCatalog()];
      await catalog.save(SAMPLES);
      await catalog.importContent(OPML_WITH_FOLDERS);
      await catalog.store.db
        .updateTable('feeds')
        .set({ link_count: 2 ** 40, last_seen: 1.7e12 })
        .execute();
      const summary = await importFeeds([await exportToFile(catalog, format)], copy.storeOptions);
      expect(summary).toMatchObject({ added: 5, rejected: 0, failedFiles: 0 });
      const feeds = await catalog.listFeeds();
      expect(Object.keys(feeds[0])).toEqual(ALL_FIELDS);
      expect(feeds.map((feed) => feed.is_adult)).toContain(true);
      expect(await copy.listFeeds()).toEqual(feeds);
    });
  }

  test('OPML keeps the folders that it was imported with', async () => {
    const catalog = await createTestCatalog();
    await catalog.importContent(OPML_WITH_FOLDERS);
    const listed = iterateListedFeeds(Buffer.from((await catalog.exportText({ format: 'opml' })).text));
    expect(Array.from(listed, ({ href, folders }) => [href, ...folders])).toEqual([
      [getFeedUrl('loose')],
      [getFeedUrl('moon'), 'Sky & sea'],
      [getFeedUrl('moon'), 'Sky'],
      [getFeedUrl('stars'), 'Sky', 'Far & near'],
    ]);
  });
});

test('Parquet of no feeds, and of more than a row group, opens in DuckDB', async () => {
  const catalog = await createCatalog();
  const countExportedFeeds = async () =>
    queryDuckDb(`select count(distinct rss_href)::int as n from '${await exportToFile(catalog, 'parquet')}'`);
  expect(await countExportedFeeds()).toEqual([{ n: 0 }]);
  await catalog.importContent(Array.from({ length: 20_001 }, (_, index) => getFeedUrl(`n${index}`)).join('\n'));
  expect(await countExportedFeeds()).toEqual([{ n: 20_001 }]);
});

test('--header writes the column names, and import skips them', async () => {
  const [catalog, copy] = [await createCatalog(), await createCatalog()];
  await catalog.save(SAMPLES);
  const { stdout } = await runFountain(['export', '--header', ...catalog.flags]);
  expect(stdout).toBe(`${COLUMNS.join('\t')}\n${(await catalog.exportText()).text}`);
  expect(await copy.importContent(stdout)).toMatchObject({ added: 3, problems: [] });
});

test('fails if the state directory has no store', async () => {
  const result = await runFountain(['export', '--state-dir', join(createTempDirectory(), 'mistyped')]);
  expect(result).toMatchObject({ code: 1, stdout: '', stderr: expect.stringMatching(/no store.*mistyped/) });
});

describeWith('postgres', 'export --postgres', () => {
  test("keeps the table equal to the selection, and preserves the user's columns", async () => {
    const [catalog, database] = [await createCatalog(), await createDatabase()];
    onTestFinished(database.drop);
    await catalog.save(SAMPLES);
    const first = await runFountain(['export', '--postgres', database.url, ...catalog.flags]);
    expect(first).toMatchObject({ code: 0, stdout: '', stderr: expect.stringContaining('3 added') });
    const [stars] = await database.query('select * from rss_catalog where format is not null');
    expect(Object.keys(stars)).toEqual(ALL_FIELDS);
    expect(stars).toMatchObject({
      subtitle: '=1+1, and \\N',
      tags: ['Space', 'C++'],
      is_adult: false,
      posts_per_week: 1.5,
      headlines: SAMPLES[0].headlines,
      latest_article_published: new Date('2026-12-24T18:00:00.123Z'),
    });

    await database.query("alter table rss_catalog add note text; update rss_catalog set note = 'mine'");
    await catalog.save(createEntry('stars', { title: 'Renamed' }), createEntry('new'));
    const summary = await exportTable(database.url, { ...catalog.storeOptions, adult: false });
    expect(summary).toEqual({ exported: 3, added: 1, updated: 1, removed: 1 });
    expect(await database.query('select rss_href, title, note from rss_catalog order by 1')).toEqual([
      { rss_href: getFeedUrl('dead'), title: null, note: 'mine' },
      { rss_href: getFeedUrl('new'), title: null, note: null },
      { rss_href: getFeedUrl('stars'), title: 'Renamed', note: 'mine' },
    ]);
  });

  test('adds the columns that an existing table lacks', async () => {
    const [catalog, database] = [await createCatalog(), await createDatabase()];
    onTestFinished(database.drop);
    await catalog.save({ ...createEntry('a'), metadata: { generator: 'Hugo', has_full_text: true } });
    await exportTable(database.url, catalog.storeOptions);
    await database.query('alter table rss_catalog drop generator, drop has_full_text');
    expect(await exportTable(database.url, catalog.storeOptions)).toMatchObject({ updated: 1 });
    expect(await database.query('select * from rss_catalog')).toMatchObject([
      { generator: 'Hugo', has_full_text: true },
    ]);
  });

  test('names a database that cannot be reached, without its password', async () => {
    const { flags } = await createCatalog();
    const { code, stderr } = await runFountain([
      'export',
      '--postgres',
      'postgres://me:hunter2@127.0.0.1:1/x',
      ...flags,
    ]);
    expect([code, stderr.includes('127.0.0.1:1/x'), stderr.includes('hunter2')]).toEqual([1, true, false]);
  });
});
