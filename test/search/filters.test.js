import { expect, test } from 'vitest';
import { createRowFilter } from '../../src/catalog/output/row-filter.js';
import { parseTimeBound } from '../../src/common/duration.js';
import { formatFrequency } from '../../src/search/filter.js';
import { buildFeedQuery } from '../../src/search/query-builder.js';
import { countFeeds } from '../../src/search/select-feeds.js';
import {
  createCatalog,
  createEntry,
  describeOnBothEngines,
  FAILED_COLUMNS,
  getFeedUrl,
  getIsoDaysAgo,
} from '../catalog/helpers.js';
import { runFountain } from '../support/command.js';
import { createHeadlines } from './helpers.js';

const GERMAN_HEADLINES = createHeadlines('Die Sterne über den Bergen sind heute Nacht besonders gut zu sehen');
const FEEDS = [
  { ...createEntry('a', { language: 'de-AT', tags: ['Home, garden'], fetched: getIsoDaysAgo(30) }), postsPerWeek: 1 },
  { ...createEntry('b', { language: 'en', kind: 'podcast', tags: ['Jazz'], title: 'Night music' }), postsPerWeek: 20 },
  { ...createEntry('c', { language: 'fr', kind: 'video', tags: ['Home'], isRatedAdult: true }), postsPerWeek: 0 },
  createEntry('d', { headlines: GERMAN_HEADLINES, latest_article_published: getIsoDaysAgo(2) }),
  createEntry('e', FAILED_COLUMNS),
];

describeOnBothEngines('filters', (open) => {
  test('accept several values, and match the same rows in a crawl as in an export', async () => {
    const catalog = await open();
    await catalog.save(FEEDS);
    const cases = [
      [{}, 'abcde'],
      [{ language: 'de,en' }, 'abd'],
      [{ language: ['FR', 'en-GB, is'] }, 'bc'],
      [{ kind: 'podcast,video', adult: false }, 'b'],
      [{ tag: ['jazz', 'home'] }, 'bc'],
      [{ tag: 'jazz,home' }, 'bc'],
      [{ tag: 'home, garden' }, 'a'],
      [{ tag: 'jazz,home, garden' }, 'ab'],
      [{ tag: '"jazz,home"' }, ''],
      [{ language: 'Unknown' }, 'e'],
      [{ language: 'unknown,fr', search: 'feed' }, 'ce'],
      [{ frequency: 'weekly' }, 'a'],
      [{ frequency: ['daily', 'rarely'] }, 'bc'],
      [{ addedSince: '1w', live: true }, 'bcd'],
      [{ addedSince: getIsoDaysAgo(40).slice(0, 10), failed: false }, 'abcd'],
      [{ activeWithin: '3d' }, 'd'],
      [{ search: '"night music" OR sterne' }, 'bd'],
      [{ search: 'feed -nacht -jazz' }, 'ace'],
    ];
    // The crawl filter runs first, before any indexing or language detection.
    const hrefs = FEEDS.map(({ row }) => row.rss_href);
    for (const [filter, names] of cases) {
      const passing = await (await createRowFilter(filter))(catalog.store.db, hrefs);
      expect([...passing].sort(), JSON.stringify(filter)).toEqual([...names].map(getFeedUrl));
    }
    for (const [filter, names] of cases) {
      expect((await catalog.listNames(filter)).sort().join(''), JSON.stringify(filter)).toBe(names);
    }
    expect((await catalog.listNames({ sort: 'added' })).at(-1)).toBe('a');
  });

  test('counts report failed feeds, and feeds excluded only because they were never fetched', async () => {
    const catalog = await open();
    await catalog.save(FEEDS);
    await catalog.importContent([getFeedUrl('u'), getFeedUrl('v')].join('\n'));
    for (const [filter, counts] of [
      [{ limit: 1 }, { total: 7, failed: 1, unfetched: 0 }],
      [
        { language: 'unknown', kind: 'video' },
        { total: 0, unfetched: 0, maxId: 0 },
      ],
      [{ live: true }, { total: 4, failed: 0, unfetched: 2 }],
      [{ language: 'fr' }, { total: 1, failed: 0, unfetched: 2 }],
      [
        { frequency: 'daily', kind: 'podcast' },
        { total: 1, failed: 0, unfetched: 0 },
      ],
    ]) {
      expect(await countFeeds(catalog.store, filter), JSON.stringify(filter)).toMatchObject(counts);
    }
  });
});

test('a repeated flag accumulates its values', async () => {
  const catalog = await createCatalog();
  await catalog.save(FEEDS);
  const flags = ['--language', 'fr', '--language', 'en,is', '--format', 'urls', ...catalog.flags];
  expect((await runFountain(['export', ...flags])).stdout).toBe(`${getFeedUrl('b')}\n${getFeedUrl('c')}\n`);
});

test.each([
  [{ language: 'de,??' }, '"??" is not a language'],
  [{ language: ',' }, 'language needs a value'],
  [{ kind: ['site', 'blog'] }, 'kind must be one of'],
  [{ frequency: 'often' }, 'frequency must be one of'],
  [{ addedSince: '2026-02-30' }, 'is not a date'],
  [{ addedSince: '1/3/2026' }, 'is not a date'],
  [{ addedSince: 'yesterday' }, 'is not a period'],
  [{ search: '???' }, 'needs a letter or a digit'],
])('rejects %j', (filter, message) => {
  expect(() => buildFeedQuery(filter, 0)).toThrow(message);
});

test.each([
  ['2d', '2026-03-08T00:00:00.000Z'],
  ['2026-03-01', '2026-03-01T00:00:00.000Z'],
  ['2026-03-01 12:30', '2026-03-01T12:30:00.000Z'],
  ['2026-03-01T12:30:00+02:00', '2026-03-01T10:30:00.000Z'],
])('on 10 March, parses %s as %s', (text, time) => {
  expect(parseTimeBound(text, Date.parse('2026-03-10'))).toBe(Date.parse(time));
});

test.each([
  [null, null],
  [0, 'rarely'],
  [0.23, 'about monthly'],
  [1, 'about weekly'],
  [5, 'about daily'],
  [70, 'several times a day'],
])('formats %s posts per week as %s', (postsPerWeek, label) => {
  expect(formatFrequency(postsPerWeek)).toBe(label);
});
