import * as fc from 'fast-check';
import { expect, test } from 'vitest';
import { countUnindexedFeeds, indexFeeds, runMaintenanceStep } from '../../src/search/indexing.js';
import { getSearchPage } from '../../src/search/search.js';
import { findSiteFeeds } from '../../src/search/site-feeds.js';
import { computeFeedTerms } from '../../src/search/text/index-terms.js';
import { deleteFeeds } from '../../src/store/catalog/removals.js';
import { listFeedsNeedingTerms, saveTerms } from '../../src/store/search/indexing.js';
import {
  createCatalog,
  createEntry,
  describeOnBothEngines,
  FAILED_COLUMNS,
  getFeedUrl,
  getIsoDaysAgo,
} from '../catalog/helpers.js';
import { runFountain } from '../support/command.js';
import { createHeadlines, recordAccountLinks } from './helpers.js';

describeOnBothEngines('search', (open) => {
  test('finds words regardless of case, accents or script', async () => {
    const catalog = await open();
    await catalog.save(
      createEntry('cafe', { title: 'Café Straße', subtitle: 'Tea OR coffee', tags: ['Baking'] }),
      createEntry('tokyo', { title: '東京の天気Blog' }),
      createEntry('moscow', { title: 'Новости Москвы', language: 'ru' }),
    );
    for (const [search, names] of [
      ['cafe STRASSE', ['cafe']],
      ['baking "coffee" OR (milk)', ['cafe']],
      ['coffee tokyo', []],
      ['cof', []],
      ['cof*', ['cafe']],
      ['lang*', []],
      ['https://www.tokyo.example/', ['tokyo']],
      ['東京', ['tokyo']],
      ['の天気 blog', ['tokyo']],
      ['気', ['tokyo']],
      ['京都', []],
      ['"天気 blog"', ['tokyo']],
      ['"東京 blog"', []],
      ['НОВОСТИ', ['moscow']],
    ]) {
      expect(await catalog.listNames({ search }), search).toEqual(names);
    }
  });

  test('finds any text by itself, without interpreting it as engine syntax', async () => {
    const catalog = await open();
    const unit = fc.oneof(fc.string({ unit: 'grapheme', maxLength: 2 }), fc.constantFrom(...`'"\\:&|!()_%-^ 語กが`));
    const titles = Array.from(
      await fc.sample(fc.string({ unit, maxLength: 8 }), { seed: 2, numRuns: 150 }),
      (text) => `x ${text}`,
    );
    await catalog.save(titles.map((title, index) => createEntry(`n${index}`, { title, tags: [title] })));
    await indexFeeds(catalog.store);
    for (const [index, title] of titles.entries()) {
      const phrase = `"${title.replace(/["“”„«»]/g, ' ')}"`;
      for (const search of [`n${index} ${title.replaceAll('-', ' ')}`, `n${index} ${phrase}`]) {
        const { feeds } = await getSearchPage(catalog.store, { search, tag: title });
        expect(feeds[0]?.title, search).toBe(title);
      }
    }
  });

  test('reindexes a feed when its text changes or its link count doubles', async () => {
    const catalog = await open();
    await catalog.save(createEntry('a', { title: 'Before' }), createEntry('b', { title: 'Before' }));
    expect(await indexFeeds(catalog.store)).toBe(2);
    for (const [count, indexed] of [
      [4, 1],
      [7, 0],
      [8, 1],
    ]) {
      await recordAccountLinks(catalog, 'a', count);
      expect(await indexFeeds(catalog.store)).toBe(indexed);
    }
    await catalog.save(createEntry('a', { title: 'After' }));
    await catalog.store.transaction((tx) => deleteFeeds(tx, [getFeedUrl('b')]));
    expect([await catalog.listNames({ search: 'before' }), await catalog.listNames({ search: 'after' })]).toEqual([
      [],
      ['a'],
    ]);
  });

  test('a feed that changes while it is indexed is indexed again', async () => {
    const catalog = await open();
    await catalog.save(createEntry('a', { title: 'Before' }));
    const [staleFeed] = await listFeedsNeedingTerms(catalog.store.db, 0, 1);
    await catalog.save(createEntry('a', { title: 'After' }));
    await catalog.store.transaction((tx) =>
      saveTerms(tx, catalog.store.engine.name, [{ ...staleFeed, ...computeFeedTerms(staleFeed), position: 1 }]),
    );
    expect(await catalog.listNames({ search: 'after' })).toEqual(['a']);
  });

  test('supports phrases, exclusions and OR, also in headlines and OPML folders', async () => {
    const catalog = await open();
    await catalog.save(
      createEntry('a', { title: 'The night sky' }),
      createEntry('b', { title: 'Sky at night', subtitle: 'Astrology' }),
      createEntry('c', { title: 'Portland, OR', headlines: createHeadlines('Last night', 'Sky and sea') }),
      { ...createEntry('d', { title: 'Cars' }), folders: ['Science/Astronomy'] },
    );
    for (const [search, names] of Object.entries({
      'night sky': 'abc',
      '"night sky"': 'a',
      '“night sk*”': 'a',
      '"sky and': 'c',
      'night -astrology': 'ac',
      'night -"night sky" -sea': 'b',
      '-night': 'd',
      'night - sky': 'abc',
      'astrology OR astronomy': 'bd',
      'night sea OR astro*': 'bc',
      '"night sky" OR cars OR sea': 'acd',
      'portland OR': 'c',
      'astrology or astronomy': '',
      car: 'd',
    })) {
      expect((await catalog.listNames({ search })).sort().join(''), search).toBe(names);
    }
  });

  test('ranks the title above the rest and headlines last, then live and popular feeds first', async () => {
    const catalog = await open();
    await catalog.save(
      createEntry('a-headlines', {
        title: 'Notes',
        headlines: createHeadlines('Comet one', 'Comet two', 'Comet three'),
      }),
      createEntry('b-subtitle', { title: 'Notes', subtitle: 'Comet' }),
      createEntry('c-title', { title: 'Comet notes' }),
      createEntry('d-dead', { title: 'Moon', ...FAILED_COLUMNS }),
      createEntry('e-dormant', { title: 'Moon', latest_article_published: getIsoDaysAgo(900) }),
      createEntry('f-active', { title: 'Moon', latest_article_published: getIsoDaysAgo(1) }),
      createEntry('g-popular', { title: 'Moon', latest_article_published: getIsoDaysAgo(1) }),
    );
    await recordAccountLinks(catalog, 'a-headlines', 3);
    await recordAccountLinks(catalog, 'g-popular', 50);
    expect(await catalog.listNames({ search: 'comet' })).toEqual(['c-title', 'b-subtitle', 'a-headlines']);
    expect(await catalog.listNames({ search: 'comet', sort: 'popular', limit: 1 })).toEqual(['a-headlines']);
    expect(await catalog.listNames({ search: 'moo*' })).toEqual(['g-popular', 'f-active', 'e-dormant', 'd-dead']);
  });

  const createEntryAtUrl = (rss_href, columns) =>
    createEntry('x', { rss_href, publisher: null, title: 'Feed', ...columns });
  const SITES = [
    createEntryAtUrl('https://www.garden.example/comments/feed'),
    createEntryAtUrl('https://garden.example/feed'),
    createEntryAtUrl('https://garden.example/old', FAILED_COLUMNS),
    createEntryAtUrl('https://garden.example/radio/rss', { site_href: 'https://garden.example/radio/' }),
    createEntryAtUrl('https://blog.garden.example/feed'),
    createEntryAtUrl('https://a.example/f', { site_href: 'https://garden.example/roses/' }),
    createEntryAtUrl('https://not-garden.example/feed'),
    createEntryAtUrl('https://ann.blogspot.com/atom.xml'),
    createEntryAtUrl('https://medium.com/feed/@ann', { site_href: 'https://medium.com/@ann' }),
    createEntryAtUrl('https://medium.com/feed/@bob', { site_href: 'https://medium.com/@bob' }),
  ];

  test("a URL query finds its site's feeds", async () => {
    const catalog = await open();
    await catalog.save(SITES);
    const findHrefs = async (search) => (await catalog.listFeeds({ search })).map((feed) => feed.rss_href).sort();
    const garden = SITES.slice(0, 6).map(({ row }) => row.rss_href);
    expect(await findHrefs('http://www.garden.example/2026/03/roses.html?utm_source=x#top')).toEqual(garden.sort());
    expect(await findHrefs('Garden.example/2026/roses')).toEqual(garden);
    expect(await findHrefs('garden.example')).toEqual(garden);
    const findBestHref = async (search) => (await catalog.listFeeds({ search }))[0].rss_href;
    expect(await findBestHref('garden.example')).toBe('https://garden.example/feed');
    expect(await findBestHref('https://garden.example/comments/feed')).toBe('https://www.garden.example/comments/feed');
    expect(await findHrefs('blogspot.com')).toEqual(['https://ann.blogspot.com/atom.xml']);
    expect(await findHrefs('atom.xml')).toEqual(['https://ann.blogspot.com/atom.xml']);
    expect(await findHrefs('https://medium.com/@ann/a-story-123')).toEqual(['https://medium.com/feed/@ann']);
  });

  test("a site's own feeds rank above feeds that only claim to belong to it, and are found without the index", async () => {
    const catalog = await open();
    await catalog.save(SITES);
    const findHrefs = async (url) => (await findSiteFeeds(catalog.store, url)).map((feed) => feed.rss_href);
    const ownHrefs = [1, 3, 0].map((index) => SITES[index].row.rss_href);
    expect(await findHrefs('garden.example')).toEqual(ownHrefs);
    await indexFeeds(catalog.store);
    expect(await findHrefs('garden.example')).toEqual([
      ...ownHrefs,
      'https://blog.garden.example/feed',
      'https://a.example/f',
    ]);
    expect(await findHrefs('garden.example/radio/episode-1')).toEqual(['https://garden.example/radio/rss']);
    expect(await findHrefs('http://garden.example/feed/')).toEqual(['https://garden.example/feed']);
    expect(await findHrefs('garden.example/roses/red')).toEqual(await findHrefs('garden.example'));
    expect(await findHrefs('unknown.example')).toEqual([]);
    await catalog.save(createEntry('query', { rss_href: 'https://garden.example/rss?tag=a' }));
    expect(await findHrefs('http://garden.example/rss/?tag=a')).toEqual(['https://garden.example/rss?tag=a']);
    await expect(findHrefs('two words')).rejects.toThrow('not a web URL');
  });
});

test('each maintenance step reports the remaining count', async () => {
  const { store, save } = await createCatalog();
  await save(Array.from({ length: 3000 }, (_, index) => createEntry(`n${index}`)));
  expect(await countUnindexedFeeds(store)).toBe(3000);
  expect([await runMaintenanceStep(store), await runMaintenanceStep(store)]).toEqual([
    { done: 2500, waiting: 500, isEmbedding: false },
    { done: 500, waiting: 0, isEmbedding: false },
  ]);
});

test('the command strips terminal escapes from its list, and reports excluded feeds', async () => {
  const catalog = await createCatalog();
  const columns = { title: 'Night \x1b[2Jsky', language: 'de', latest_article_published: '2026-03-01T10:00:00.000Z' };
  await catalog.save({ ...createEntry('a', { ...columns, headlines: createHeadlines('A comet') }), postsPerWeek: 1.2 });
  await catalog.importContent(getFeedUrl('night'));
  const { code, stdout, stderr } = await runFountain(['search', 'night', '-quasar', '--live', ...catalog.flags]);
  expect([code, stdout.split('\n')]).toEqual([
    0,
    ['Night  [2Jsky', `  ${getFeedUrl('a')}`, '  Latest: A comet', '  de, posts about weekly, last on 2026-03-01', ''],
  ]);
  expect(stderr).toMatch(/1 found\n.*omitted 1 feed.*fountain refresh/);
});
