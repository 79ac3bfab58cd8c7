import { expect, test } from 'vitest';
import { catalogStats } from '../../src/catalog/index.js';
import { readGrowth } from '../../src/catalog/stats.js';
import { normalizeLanguageCode } from '../../src/store/catalog/language-code.js';
import { runFountain } from '../support/command.js';
import {
  createCatalog,
  createEntry,
  describeOnBothEngines,
  FAILED_COLUMNS,
  getFeedUrl,
  getIsoDaysAgo,
} from './helpers.js';

const GERMAN = 'Geschichten über unseren Garten, das Leben auf dem Land und die Küche meiner Großmutter';

describeOnBothEngines('stats', (createTestCatalog) => {
  test('counts each feed once in each breakdown', async () => {
    const catalog = await createTestCatalog();
    await catalog.save(
      createEntry('new', { language: 'en-US', latest_article_published: getIsoDaysAgo(0.5) }),
      createEntry('recent', { language: 'EN', kind: 'podcast', latest_article_published: getIsoDaysAgo(41) }),
      createEntry('quiet', { language: 'de', latest_article_published: getIsoDaysAgo(43) }),
      createEntry('empty', { entry_count: 0 }),
      createEntry('dead', FAILED_COLUMNS),
    );
    await catalog.importContent(getFeedUrl('unfetched'));
    expect(await catalogStats(catalog.storeOptions)).toEqual({
      ...{ feeds: 6, live: 3, active: 2, empty: 1, failed: 1, unfetched: 1, undetected: 0 },
      freshness: { day: 1, week: 0, sixWeeks: 1, year: 1, older: 0, undated: 3 },
      kinds: { site: 5, podcast: 1, social: 0, video: 0 },
      languages: { unknown: 3, en: 2, de: 1 },
      failures: { HttpError: 1 },
    });
  });

  test('a feed that robots.txt disallows is unfetched, and not a failure', async () => {
    const catalog = await createTestCatalog();
    await catalog.save(createEntry('private', { ...FAILED_COLUMNS, exception_class: 'RobotsDisallowed' }));
    const { unfetched, failures } = await catalogStats(catalog.storeOptions);
    expect([unfetched, failures]).toEqual([1, {}]);
  });

  test('growth rises to the size of the catalog', async () => {
    const catalog = await createTestCatalog();
    await catalog.save(
      createEntry('a', { fetched: getIsoDaysAgo(10) }),
      createEntry('b', { fetched: getIsoDaysAgo(2) }),
    );
    const sizes = (await readGrowth(catalog.store)).map(({ feeds }) => feeds);
    expect([sizes[0], sizes[30], sizes.at(-1)]).toEqual([0, 1, 2]);
  });

  test('a missing or clearly wrong language is detected, and the column stays as declared', async () => {
    const catalog = await createTestCatalog();
    await catalog.save(
      createEntry('a-missing', { subtitle: GERMAN }),
      createEntry('b-wrong', { language: 'en-US', title: 'Blog', headlines: [{ title: GERMAN }] }),
      createEntry('c-too-short', { language: 'en', title: 'Der Garten und das Haus' }),
      createEntry('d-unknown-to-the-model', { language: 'gsw', subtitle: GERMAN }),
      createEntry('e-only-a-name', { title: 'Jo Smith' }),
    );
    expect(await catalog.listNames({ language: 'de' })).toEqual(['a-missing', 'b-wrong']);
    expect((await catalog.listFeeds()).map((feed) => [feed.language, feed.language_code])).toEqual([
      [null, 'de'],
      ['en-US', 'de'],
      ['en', 'en'],
      ['gsw', 'gsw'],
      [null, null],
    ]);
  });
});

for (const [code, variants] of [
  ['de', ['de', 'DE-at', 'de_DE.UTF-8', 'deu', 'ger', 'German', 'Deutsch', 'de, en']],
  ['no', ['nb-NO', 'nn', 'no']],
  ['he', ['iw', 'he-IL']],
  [null, ['', 'und', 'x-default', '1033', '{{lang}}', 'é']],
]) {
  test(`normalizes language tags to ${code}`, () =>
    expect(variants.map(normalizeLanguageCode)).toEqual(variants.map(() => code)));
}

test('the command prints the three main counts first, and no control characters', async () => {
  const catalog = await createCatalog();
  expect((await runFountain(['stats', ...catalog.flags])).stdout).toMatch(/^Feeds +0\n/);
  await catalog.save(
    createEntry('a', { subtitle: GERMAN }),
    createEntry('b', { ...FAILED_COLUMNS, exception_class: '\x1b[2JOdd' }),
  );
  const { stdout } = await runFountain(['stats', ...catalog.flags]);
  expect(stdout).toMatch(/^Feeds +2 .*\nLive, with an article +1 +50.0%\nArticle within six weeks +0 /);
  expect(stdout).not.toContain('\x1b');
  const json = JSON.parse((await runFountain(['stats', '--json', ...catalog.flags])).stdout);
  expect(json).toMatchObject({ feeds: 2, live: 1, languages: { de: 1 } });
});
