import { PassThrough } from 'node:stream';
import { buffer } from 'node:stream/consumers';
import { parse as parseCsv } from 'csv-parse/sync';
import { parquetReadObjects } from 'hyparquet';
import { expect, test } from 'vitest';
import { DAY } from '../../src/common/time.js';
import { parseFeed } from '../../src/feed/parse/parse-feed.js';
import { archiveRecords } from '../../src/follow/archive/archive-writer.js';
import { createTermGenerator } from '../../src/follow/archive/item-terms.js';
import { deleteExpiredItems } from '../../src/follow/archive/maintenance.js';
import { countMatchesByDay, getItemPage } from '../../src/follow/archive/search-items.js';
import { addFeeds, exportItems, processFeeds, removeFeeds, searchItems } from '../../src/follow/index.js';
import { moveStore } from '../../src/store/postgres/move-store.js';
import { createEmptyDatabase, describeOnBothEngines, openTestStore } from '../store/engines.js';
import { waitUntil } from '../support/http.js';
import { describeWith } from '../support/servers.js';
import { createCommandRunner, createRss, createStoreOptions, parseJsonLines, startSite } from './follow-helpers.js';

const getDate = (daysAgo) => Date.now() - daysAgo * DAY;
const createItem = (name, text, daysAgo) => ({ name, text, guid: name, link: '/post', date: getDate(daysAgo) });
const findTitles = async (options, filter) =>
  (await searchItems({ ...options, ...filter })).items.map(({ title }) => title);

/** Archives two feeds in the categories News and Ausland. */
async function createArchive(storeOptions) {
  const options = { ...storeOptions, allowPrivate: true, speed: 1000 };
  const news = createRss([
    createItem('Budget', 'The council mentioned a ferry once.', 1),
    createItem('Strike', 'A ferry waits. Ferry crews strike, and no ferry sails.', 2),
    createItem('Ferries return', '&lt;p&gt;Timetables for the &lt;b&gt;night&lt;/b&gt; crossing&lt;/p&gt;', 3),
    createItem(
      'Harbour',
      `${'Gulls circle. '.repeat(60)}A crossing at night is rare. ${'Tides turn. '.repeat(60)}`,
      10,
    ),
  ]);
  const foreign = createRss(
    [createItem('Häuser am Hafen', 'Die Mieten steigen', 4), createItem('=東京の天気', 'C++ und 天気予報', 200)],
    '<language>de-AT</language>',
  ).replace('The Daily', 'Der Bote');
  const site = await startSite({ '/news': news, '/foreign': foreign });
  await addFeeds([site.url('/news')], { ...options, category: 'News' });
  await addFeeds([site.url('/foreign')], { ...options, category: 'Ausland' });
  const report = await processFeeds({ ...options, once: true, archive: true });
  expect(report.outputs).toMatchObject([{ id: 'archive', delivered: 6, waiting: 0 }]);
  return { options, site };
}

describeOnBothEngines('the item archive', (createOptions) => {
  test('searches with the syntax and text analysis of the catalog, and filters', async () => {
    const { options, site } = await createArchive(await createOptions());
    const store = await openTestStore(options);
    const cases = [
      [{}, ['Budget', 'Strike', 'Ferries return', 'Häuser am Hafen', 'Harbour', '=東京の天気']],
      [{ search: 'ferries' }, ['Budget', 'Strike', 'Ferries return']],
      [{ search: 'ferry', sort: 'best' }, ['Ferries return', 'Strike', 'Budget']],
      [{ search: 'ferry -strike -council' }, ['Ferries return']],
      [{ search: '-ferry -"crossing at"', since: '30d' }, ['Häuser am Hafen']],
      [{ search: 'night crossing' }, ['Ferries return', 'Harbour']],
      [{ search: '"night crossing"', sort: 'best' }, ['Ferries return']],
      [{ search: '"night cross*" OR gulls' }, ['Ferries return', 'Harbour']],
      [{ search: '"return timetables"' }, []],
      [{ search: 'timet*' }, ['Ferries return']],
      [{ search: 'die Haus' }, ['Häuser am Hafen']],
      [{ search: '天気予報 c++' }, ['=東京の天気']],
      [{ since: '60h' }, ['Budget', 'Strike']],
      [{ since: new Date(getDate(11)), until: '1w' }, ['Harbour']],
      [{ category: 'ausland' }, ['Häuser am Hafen', '=東京の天気']],
      [{ feed: 'der bote', limit: 1 }, ['Häuser am Hafen']],
      [{ feed: site.url('/news'), search: 'hafen OR harbour' }, ['Harbour']],
      [{ feed: site.origin, search: 'hafen OR harbour' }, ['Häuser am Hafen', 'Harbour']],
      [{ feed: 'other.example' }, []],
    ];
    for (const [filter, expected] of cases)
      expect(await findTitles(options, filter), JSON.stringify(filter)).toEqual(expected);

    const { items } = await searchItems({ ...options, search: 'crossing' });
    expect(items[0]).toMatchObject({ text: 'Timetables for the night crossing', feed: site.url('/news') });
    expect(items[1].passage).toMatch(/^….{0,200}A crossing at night.{0,200}…$/);
    expect(await countMatchesByDay(store, { search: 'ferry' })).toEqual(
      [3, 2, 1].map((daysAgo) => ({ day: new Date(getDate(daysAgo)).toISOString().slice(0, 10), count: 1 })),
    );
    const titles = [];
    for (let cursor = ''; cursor !== null;) {
      const page = await searchItems({ ...options, search: 'ferry OR hafen', sort: 'best', limit: 1, cursor });
      titles.push(...page.items.map(({ title }) => title));
      cursor = page.next;
    }
    expect(titles).toEqual(['Ferries return', 'Häuser am Hafen', 'Strike', 'Budget']);
  });

  test('stores no item twice after its feed is added again, and follows a change of category', async () => {
    const { options, site } = await createArchive(await createOptions());
    await removeFeeds([site.url('/news')], options);
    await addFeeds([site.url('/news')], { ...options, category: 'Local' });
    const report = await processFeeds({ ...options, once: true, archive: true });
    expect([report.items, report.outputs[0].delivered]).toEqual([4, 0]);
    expect(await findTitles(options, { category: 'Local' })).toHaveLength(4);
    expect(await findTitles(options, { category: 'News' })).toEqual([]);
  });

  test('deletes items once the remembered retention period has passed since they were found', async () => {
    const { options } = await createArchive(await createOptions());
    const store = await openTestStore(options);
    await deleteExpiredItems(store, Date.now() + 89 * DAY);
    await processFeeds({ ...options, once: true, archive: true, keep: '1y' });
    await processFeeds({ ...options, once: true, archive: true });
    await deleteExpiredItems(store, Date.now() + 364 * DAY);
    expect(await findTitles(options)).toHaveLength(6);
    await deleteExpiredItems(store, Date.now() + 366 * DAY);
    expect(await countMatchesByDay(store, {})).toEqual([]);
    for (const table of ['archive_items', 'archive_feeds'])
      expect(await store.db.selectFrom(table).selectAll().execute()).toEqual([]);
  });

  test('keeps more items of one second than it has ids, and dates no item after it was found', async () => {
    const options = await createOptions();
    const store = await openTestStore(options);
    const foundAt = Date.UTC(2026, 0, 1);
    const createRecord = (id, published) => ({
      ...{ id, feedKey: 'key', source: 'https://a.example/feed', foundAt, feed: {} },
      item: { title: id, published, content: [], authors: [{ name: 'A\0B' }], enclosures: [] },
    });
    const dates = [undefined, new Date(foundAt + 900 * DAY), new Date(foundAt + 1)];
    for (const batch of ['a', 'b']) {
      const records = Array.from({ length: 1100 }, (_, index) => createRecord(batch + index, dates[index % 3]));
      await store.transaction((tx) => archiveRecords(tx, store.engine.name, records));
    }
    expect(await countMatchesByDay(store, {})).toEqual([{ day: '2026-01-01', count: 2200 }]);
    expect(await exportItems(new PassThrough().resume(), options)).toEqual({ exported: 2200 });
  });

  test('finds and counts every match of common and rare words and prefixes', async () => {
    const store = await openTestStore(await createOptions());
    const startTime = Date.UTC(2026, 0, 1);
    // Newest first, 1,500 a day. `tide` is common only among the newest.
    const items = Array.from({ length: 3200 }, (_, index) => ({
      title: [index % 2 ? 'Ferries' : 'Économie', index % 3 ? 'late' : 'night crossing', `n${index}`].join(' '),
      summary: { type: 'text/plain', value: index < 10 || index % 500 === 499 ? 'tide' : 'calm' },
      published: new Date(startTime - index * (DAY / 1500)),
      ...{ content: [], authors: [], enclosures: [] },
    }));
    const feedFields = { feedKey: 'key', source: 'https://a.example/feed', foundAt: startTime, feed: {} };
    const records = items.map((item) => ({ ...feedFields, id: item.title, item }));
    await store.transaction((tx) => archiveRecords(tx, store.engine.name, records));
    const cases = [
      ['', /./],
      ['ferry OR late', /Ferries|late/],
      ['econ*', /Économie/],
      ['tid*', /tide/],
      ['ferry -lat*', /Ferries night/],
      ['"night cro*" -ferry', /Économie night/],
      ['n319* OR tide', /n319|tide/],
      ['zebra*', /zebra/],
    ];
    for (const [search, pattern] of cases) {
      const expected = items.filter(({ title, summary }) => pattern.test(`${title} ${summary.value}`));
      const firstPage = await getItemPage(store, { search, limit: 14 });
      const secondPage = firstPage.next && (await getItemPage(store, { search, limit: 70, cursor: firstPage.next }));
      expect(
        [...firstPage.items, ...(secondPage?.items ?? [])].map(({ title }) => title),
        search,
      ).toEqual(expected.slice(0, 84).map(({ title }) => title));
      const itemsByDay = Map.groupBy(expected.toReversed(), ({ published }) => published.toISOString().slice(0, 10));
      expect(await countMatchesByDay(store, { search }), search).toEqual(
        [...itemsByDay].map(([day, { length }]) => ({ day, count: length })),
      );
    }
    const { items: bestItems } = await getItemPage(store, { search: 'n3199* OR tid*', sort: 'best', limit: 2 });
    expect(bestItems.map(({ title }) => title)).toEqual([items[3199].title, items[0].title]);
  });
});

test('indexes a word alike in any case and punctuation, and counts its repeats together', () => {
  const computeTerms = createTermGenerator({ id: 1, url: 'https://a.example/', category: 'x', language_code: 'en' });
  const getTerms = (text) => computeTerms({ title: null, link: null, author: null, text }).split(' ');
  expect(getTerms('("Ferries", ferries. FERRIES?! sail')).toEqual(getTerms('ferries ferries ferries sail'));
  expect(getTerms('C++ c++/rust [c++]')).toContain('__c_plus_plus');
  expect(getTerms('[Disney+]')).toEqual(expect.arrayContaining(['disney_plus', 'disney']));
  expect(getTerms('Disney+')).toEqual(expect.arrayContaining(['disney_plus', 'disney']));
});

describeWith('postgres', 'a moved archive', () => {
  test('is searchable in Postgres', async () => {
    const { options } = await createArchive(await createStoreOptions());
    const { url } = await createEmptyDatabase();
    await moveStore({ ...options, store: url });
    expect(await findTitles({ store: url }, { search: '"night crossing"', category: 'News' })).toEqual([
      'Ferries return',
    ]);
  });
});

test('exports the same flat records in each format', async () => {
  const { options } = await createArchive(await createStoreOptions());
  const exportBytes = async (format) => {
    const stream = new PassThrough();
    const bytes = buffer(stream);
    await exportItems(stream, { ...options, format }).finally(() => stream.end());
    return bytes;
  };
  const records = parseJsonLines(String(await exportBytes('jsonl')));
  expect(records[3]).toMatchObject({ title: 'Häuser am Hafen', author: null, feed_title: 'Der Bote', language: 'de' });
  const rows = await parquetReadObjects({ file: new Uint8Array(await exportBytes('parquet')).buffer });
  expect(JSON.parse(JSON.stringify(rows))).toEqual(records);
  const csvRows = parseCsv(await exportBytes('csv'), { bom: true, columns: true });
  expect(csvRows.map(({ text }) => text)).toEqual(records.map(({ text }) => text));
  expect(csvRows[5].title).toBe("'=東京の天気");
  const { feed } = parseFeed(await exportBytes('rss'), {});
  expect(feed.items.map(({ title }) => title)).toEqual(records.map(({ title }) => title));
});

test.each([{ fullText: true }, { columns: 'bestGuessRelevantText' }])('archives the article with %j', async (flags) => {
  const options = await createStoreOptions();
  const body = `<html><body><article><p>${'The lighthouse keeper retired after forty winters. '.repeat(20)}</p></article></body></html>`;
  const pages = {
    '/feed': createRss(['one', 'two']),
    '/posts/one': { headers: { 'content-type': 'text/html' }, body },
  };
  const site = await startSite(pages);
  await processFeeds({ ...options, ...flags, sources: [site.url('/feed')], once: true, archive: true });
  expect(await findTitles(options, { search: 'lighthouses' })).toEqual(['one']);
  expect(await findTitles(options, { search: '"about two"' })).toEqual(['two']);
});

test('process --archive stores each item once across kill -9, and items prints them', async () => {
  const options = await createStoreOptions();
  const { run, start } = createCommandRunner(options);
  const sites = await Promise.all(
    [2, 3].map((host) => startSite({ '/feed': createRss([`one${host}`, `two${host}`]) }, `127.0.0.${host}`)),
  );
  await addFeeds(
    sites.map((site) => site.url('/feed')),
    options,
  );
  const slowFeed = sites[1].pages['/feed'];
  sites[1].pages['/feed'] = () => {};
  const running = start(['process', '--archive']);
  await waitUntil(async () => expect(await findTitles(options)).toHaveLength(2));
  await running.stop('SIGKILL');
  sites[1].pages['/feed'] = slowFeed;
  expect(await run(['process', '--archive', '--once'])).toMatchObject({ code: 0, stdout: '' });
  expect((await findTitles(options)).sort()).toEqual(['one2', 'one3', 'two2', 'two3']);
  const { stdout } = await run(['items', 'one2', 'OR', 'one3', '-one3', '--since', '1d']);
  expect(stdout).toMatch(/^one2\n {2}http:\S+\/posts\/one2\n {2}The Daily, [-\d]+ \d\d:\d\d UTC\n {2}About one2\n$/);
});

test.each([
  [{ keep: '30d' }, '--keep applies only to --archive'],
  [{ archive: true, keep: '0' }, 'expected a period above 0'],
  [{ archive: true, keep: '6m' }, 'is not a period'],
])('rejects %j', async (flags, message) => {
  await expect(processFeeds({ ...(await createStoreOptions()), ...flags, onItems() {} })).rejects.toThrow(message);
});
