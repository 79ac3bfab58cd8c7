import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { createUnfetchedEntry } from '../../../src/discovery/catalog-entry.js';
import { load, release } from '../../../src/index.js';
import { addUnfetchedFeeds } from '../../../src/store/catalog/unfetched.js';
import { createTempDirectory } from '../../support/command.js';
import { createDatabase, describeWith } from '../../support/servers.js';
import {
  createCatalog,
  createEntry,
  describeOnBothEngines,
  FAILED_COLUMNS,
  getFeedUrl,
  getIsoDaysAgo,
} from '../helpers.js';
import { queryDuckDb } from './samples.js';

async function createRelease(catalog, options) {
  const directory = createTempDirectory();
  await release(directory, { ...catalog.storeOptions, ...options });
  return {
    readText: (name) => readFileSync(join(directory, name), 'utf8'),
    select: (columns) => queryDuckDb(`select ${columns} from '${join(directory, 'feeds.parquet')}' order by rss_href`),
  };
}

describeOnBothEngines('a data set', (createTestCatalog) => {
  test("omits the folders and names of the user's lists unless includeLabels is set", async () => {
    const catalog = await createTestCatalog();
    const outlines = ['a', 'b', 'c'].map((name) => `<outline text="My ${name}" xmlUrl="${getFeedUrl(name)}"/>`);
    await catalog.importContent(`<opml><body><outline text="Job hunt">${outlines.join('')}</outline></body></opml>`);
    await catalog.save(createEntry('a', { title: 'Own title' }), createEntry('b', FAILED_COLUMNS));
    const advertised = [createUnfetchedEntry(getFeedUrl('d'), 'Advertised')];
    await catalog.store.transaction((tx) => addUnfetchedFeeds(tx, advertised, () => [], Date.now()));
    const { readText, select } = await createRelease(catalog);
    expect(await select('title, folders')).toEqual(
      ['Own title', null, null, 'Advertised'].map((title) => ({ title, folders: null })),
    );
    expect(readText('feeds.opml') + readText('feeds.tsv')).not.toMatch(/My |Job hunt/);
    const labelled = await createRelease(catalog, { includeLabels: true });
    expect(labelled.readText('feeds.opml')).toMatch(/Job hunt.*My c/s);
  });
});

test('a release and a JSON lines export detect the language of a feed that declares none', async () => {
  const entry = createEntry('a', { title: 'Les actualités de la semaine, avec des recettes pour toute la famille' });
  const [released, exported] = [await createCatalog(), await createCatalog()];
  await Promise.all([released.save(entry), exported.save(entry)]);
  expect(await (await createRelease(released)).select('language_code')).toEqual([{ language_code: 'fr' }]);
  expect(await exported.listFeeds()).toMatchObject([{ language_code: 'fr' }]);
});

test("the card's front matter has the license and the data file", async () => {
  const catalog = await createCatalog();
  const card = (await createRelease(catalog, { license: 'CC0-1.0' })).readText('README.md');
  expect(card).toMatch(/^---\n.*\nlicense: "cc0-1.0"\nconfigs:\n(?:.*\n){3} +path: feeds.parquet\n---\n/);
  await expect(createRelease(catalog, { license: 'mine\nconfigs: []' })).rejects.toThrow(
    'license must be an identifier',
  );
});

describeWith('postgres', 'the documented query', () => {
  test('selects the feeds that are live, active and German', async () => {
    const [catalog, database] = [await createCatalog(), await createDatabase()];
    onTestFinished(database.drop);
    const match = { language: 'de', latest_article_published: getIsoDaysAgo(3) };
    const differences = {
      match: {},
      region: { language: 'DE_at' },
      other: { language: 'den' },
      dormant: { latest_article_published: getIsoDaysAgo(50) },
      empty: { entry_count: 0 },
      failed: FAILED_COLUMNS,
    };
    await catalog.save(
      Object.entries(differences).map(([name, columns]) => createEntry(name, { ...match, ...columns })),
    );
    const file = join(createTempDirectory(), 'feeds.tsv');
    writeFileSync(file, (await catalog.exportText()).text);
    await load(file, { postgres: database.url });
    const page = readFileSync(new URL('../../../docs/tsv-and-postgres.md', import.meta.url), 'utf8');
    const rows = await database.query(/```sql\n(SELECT.*?)```/s.exec(page)[1]);
    expect(rows.map((row) => row.rss_href).sort()).toEqual([getFeedUrl('match'), getFeedUrl('region')]);
  });
});
