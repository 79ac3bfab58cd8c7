import { expect, test } from 'vitest';
import { searchFeeds } from '../../src/catalog/index.js';
import { loadModel } from '../../src/search/embedding/model.js';
import { prepareModel } from '../../src/search/embedding/model-selection.js';
import { indexFeeds } from '../../src/search/indexing.js';
import { createCosineSmoother } from '../../src/search/ranking/neighbor-smoothing.js';
import { resolveFeedQuery } from '../../src/search/resolve-query.js';
import { getSearchPage } from '../../src/search/search.js';
import { countFeeds } from '../../src/search/select-feeds.js';
import { deleteFeeds } from '../../src/store/catalog/removals.js';
import { findMatchingIds } from '../../src/store/search/select.js';
import { readChangedBlocks } from '../../src/store/search/vectors.js';
import { createCatalog, createEntry, describeOnBothEngines, getFeedUrl } from '../catalog/helpers.js';
import { MODEL_DIRECTORY } from '../support/model.js';
import { createHeadlines, recordAccountLinks } from './helpers.js';

const FEEDS = [
  createEntry('a', { title: 'Backyard Astronomy', subtitle: 'Telescopes, planets and galaxies' }),
  createEntry('b', { title: 'Orbit', subtitle: 'Rockets, astronauts and spacecraft', kind: 'podcast' }),
  createEntry('c', { title: 'The Oven', subtitle: 'Bread, cakes and pastry recipes' }),
  createEntry('d', { title: 'Supper', subtitle: 'Cooking dinner in a small kitchen' }),
  createEntry('e', { title: 'Piano Notes', headlines: createHeadlines('Scales again', 'Two Chopin nocturnes') }),
  createEntry('f', { title: 'Touchline', subtitle: 'Football matches, goals and league tables' }),
];
const getName = ({ rss_href }) => new URL(rss_href).hostname.replace('.example', '');

async function search(catalog, options) {
  const result = await searchFeeds({ ...catalog.storeOptions, related: true, ...options });
  return { ...result, names: result.feeds.map(getName) };
}

async function openWithModel(open, feeds = FEEDS) {
  const catalog = await open();
  await catalog.save(feeds);
  await prepareModel(catalog.store, { model: MODEL_DIRECTORY });
  return catalog;
}

describeOnBothEngines('related results', (open) => {
  test('are close in meaning, obey filters and operators, and exclude weak matches and nonsense', async () => {
    const catalog = await openWithModel(open);
    for (const [options, names] of [
      [{ search: 'nasa space missions' }, ['a', 'b']],
      [{ search: 'nasa space missions', sort: 'added' }, ['a', 'b']],
      [{ search: 'nasa space missions', kind: 'podcast' }, ['b']],
      [{ search: 'nasa space missions -rocket' }, ['a']],
      [{ search: 'nasa space missions', related: false }, []],
      [{ search: '"nasa space missions"' }, []],
      [{ search: 'soccer' }, ['f']],
      [{ search: 'qzxjv wkpfh' }, []],
    ]) {
      expect((await search(catalog, options)).names.sort(), JSON.stringify(options)).toEqual(names);
    }
    const filter = { search: 'baking food', related: true };
    expect((await catalog.listNames(filter)).sort()).toEqual(['c', 'd']);
    expect((await countFeeds(catalog.store, filter)).total).toBe(2);
    expect(await getSearchPage(catalog.store, filter)).toMatchObject({ total: 2, searchMode: 'meaning' });
  });

  test('put an exact title first, correct spelling and show the matched headline', async () => {
    const catalog = await openWithModel(open, [...FEEDS, createEntry('g', { title: 'Oven', subtitle: 'Oven tests' })]);
    await recordAccountLinks(catalog, 'g', 500);
    expect((await search(catalog, { search: 'the oven' })).names[0]).toBe('c');
    const corrected = await search(catalog, { search: 'backyard astornomy' });
    expect([corrected.correction, corrected.names[0]]).toEqual(['backyard astronomy', 'a']);
    // No feed has this word, so only the model's vocabulary can correct it.
    expect((await search(catalog, { search: 'elepahnt' })).correction).toBe('elephant');
    for (const text of ['goats', '"astornomy"'])
      expect((await search(catalog, { search: text })).correction).toBe(undefined);
    expect((await search(catalog, { search: 'nocturne' })).feeds[0].matchedHeadline.title).toBe('Two Chopin nocturnes');
  });

  test('rank a name that looks like a domain by its title', async () => {
    const catalog = await open();
    await catalog.save(createEntry('a', { title: 'Vue.js jobs' }), createEntry('b', { title: 'Vue.js' }));
    await recordAccountLinks(catalog, 'a', 500);
    expect(await catalog.listNames({ search: 'vue.js' })).toEqual(['b', 'a']);
  });

  test('match most of the words without a model, and say so', async () => {
    const catalog = await open();
    await catalog.save(FEEDS);
    const notices = [];
    const result = await search(catalog, { search: 'bread cakes football', onNotice: (text) => notices.push(text) });
    expect(result).toMatchObject({ names: ['c'], searchMode: 'words' });
    expect(notices).toEqual([expect.stringContaining('searching by words alone')]);
  });

  test('follow changed and deleted feeds, and a change of model', async () => {
    const catalog = await openWithModel(open);
    const findNames = async () =>
      (await getSearchPage(catalog.store, { search: 'soccer', related: true })).feeds.map(getName);
    await search(catalog, { search: 'soccer' });
    expect(await findNames()).toEqual(['f']);
    await catalog.save(createEntry('e', { title: 'Football clubs' }));
    await catalog.store.transaction((tx) => deleteFeeds(tx, [getFeedUrl('f')]));
    await search(catalog, { search: 'soccer' });
    expect(await findNames()).toEqual(['e']);
    expect((await Array.fromAsync(readChangedBlocks(catalog.store.db, 0)))[0][1].ids.filter(Boolean)).toHaveLength(5);
    expect(await search(catalog, { search: 'soccer', model: 'none' })).toMatchObject({
      names: [],
      searchMode: 'words',
    });
    expect(await findNames()).toEqual([]);
  });

  test("similar feeds follow the topic rather than the publisher, and cover each of a list's topics", async () => {
    const createSection = (name) =>
      createEntry('herald', {
        rss_href: `https://herald.example/${name}/atom.xml`,
        publisher: 'herald.example',
        title: `${name} | The Morning Herald`,
        subtitle: "Opinion and features from the Morning Herald, the nation's leading independent voice",
      });
    const catalog = await openWithModel(open, [...FEEDS, ...['space', 'golf', 'fashion', 'law'].map(createSection)]);
    const findTopTwo = async (like) => (await catalog.listNames({ like, limit: 2 })).sort();
    expect(await findTopTwo('https://herald.example/space/atom.xml')).toEqual(['a', 'b']);
    expect(await findTopTwo([getFeedUrl('c'), { href: getFeedUrl('x'), title: 'Chopin piano sonatas' }])).toEqual([
      'd',
      'e',
    ]);
  });

  test('a pasted URL finds its site through punctuation and subdomains, its section first', async () => {
    const catalog = await open();
    const createSection = (path) =>
      createEntry('x', {
        rss_href: `https://daily.example/${path}rss`,
        site_href: `https://daily.example/${path}`,
        publisher: null,
      });
    await catalog.save(createSection(''), createSection('chess/'), createEntry('ann.host'));
    for (const text of [
      'https://m.daily.example/chess/opening',
      '"https://daily.example/chess/opening",',
      '<https://edition.daily.example/chess/opening>',
      'daily.example/chess,',
    ]) {
      expect((await catalog.listFeeds({ search: text }))[0]?.rss_href, text).toBe('https://daily.example/chess/rss');
    }
    expect(await catalog.listNames({ search: 'https://bob.host.example/' })).toEqual([]);
  });
});

test('smoothing ranks a feed with relevant neighbors above a closer one with irrelevant neighbors', () => {
  const createFeed = (vector, cosine) => ({ vector: Float32Array.of(...vector, 0, 0), cosine });
  const feeds = [createFeed([1, 0], 0.5), createFeed([1, 0], 0.2), createFeed([0, 1], 0.4), createFeed([0, 1], 0.7)];
  const smoothCosine = createCosineSmoother(feeds);
  expect([smoothCosine(feeds[0]), smoothCosine(feeds[2])]).toEqual([expect.closeTo(0.3), expect.closeTo(0.6)]);
  expect(createCosineSmoother([feeds[0]])(feeds[0])).toBe(0.5);
});

test('a camel-case name is embedded as its words, unless the model knows it whole', () => {
  const model = loadModel(MODEL_DIRECTORY);
  expect(model.embedWords(['TennisWorld'])).toEqual(model.embedWords(['Tennis', 'World']));
  expect(model.embedWords(['PlayStation'])).toEqual(model.embedWords(['playstation']));
});

test('a scan limit bounds the matches that a phrase of common words tests', async () => {
  const { store, save } = await createCatalog();
  const getTitle = (index) => (index === 9999 ? 'blue red' : 'red blue');
  await save(Array.from({ length: 10_100 }, (_, index) => createEntry(`n${index}`, { title: getTitle(index) })));
  await indexFeeds(store);
  for (const [maxScanCount, matchCount, isExceeded] of [
    [1000, 0, true],
    [20_000, 1, false],
  ]) {
    const { query } = await resolveFeedQuery(store, { search: '"blue red"', sort: 'recent' }, maxScanCount);
    expect([(await findMatchingIds(store, query, 5)).length, query.scanLimit.isExceeded]).toEqual([
      matchCount,
      isExceeded,
    ]);
  }
});
