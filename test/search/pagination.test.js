import { expect, test } from 'vitest';
import { indexFeeds } from '../../src/search/indexing.js';
import { getSearchPage, MAX_RESULTS } from '../../src/search/search.js';
import { selectIds } from '../../src/search/select-feeds.js';
import { formatTsv } from '../../src/sinks/tsv/fields.js';
import { createEntry, describeOnBothEngines, getIsoDaysAgo } from '../catalog/helpers.js';
import { recordAccountLinks } from './helpers.js';

const getPageHrefs = (page) => page.feeds.map((feed) => feed.rss_href);

/** Returns all pages of a search. `afterPage` runs between pages. */
async function readAllPages(store, filter, afterPage, { sendsCursor = true } = {}) {
  const pages = [await getSearchPage(store, filter)];
  for (let page = pages[0]; page.next !== null; pages.push(page)) {
    await afterPage?.(pages.length);
    page = await getSearchPage(store, filter, { offset: page.next, cursor: sendsCursor ? page.cursor : undefined });
  }
  return pages;
}

describeOnBothEngines('paging', (open) => {
  test('neither skips nor repeats while ranks change, with or without the cursor', async () => {
    const catalog = await open();
    await catalog.save(Array.from({ length: 200 }, (_, index) => createEntry(`n${index}`, { title: 'Garden' })));
    await indexFeeds(catalog.store);
    let promoted = 100;
    for (const sendsCursor of [true, false]) {
      const promote = () => recordAccountLinks(catalog, `n${--promoted}`, 200 - promoted);
      const pages = await readAllPages(catalog.store, { search: 'garden' }, promote, { sendsCursor });
      const hrefs = pages.flatMap(getPageHrefs);
      expect([hrefs.length, new Set(hrefs).size, pages[0].total]).toEqual([200, 200, 200]);
      expect(pages.some((page) => page.isCut || page.isRestarted)).toBe(false);
    }
    const late = await getSearchPage(catalog.store, { search: 'garden' }, { offset: 25, cursor: 'expired' });
    expect([late.isRestarted, late.feeds.length]).toEqual([true, 25]);
  });

  test('in a large catalog, each page equals that slice of an export, and the last page is marked as truncated', async () => {
    const catalog = await open();
    const rows = Array.from({ length: 12_000 }, (_, index) => {
      const words = [index % 3 === 0 && 'common', index % 500 === 0 && 'rare', index > 10_000 && 'late'];
      return createEntry(`n${index}`, {
        [index % 7 ? 'title' : 'subtitle']: words.filter(Boolean).join(' '),
        language: index % 2 ? 'de' : 'fr',
        entry_count: index % 5,
        latest_article_published: getIsoDaysAgo((index * 37) % 400),
      }).row;
    });
    await catalog.importContent(formatTsv(rows));
    await indexFeeds(catalog.store);
    const sorts = ['recent', 'added', 'trending'].map((sort) => ({ sort }));
    const totals = {
      '': 12_000,
      common: 4000,
      rare: 24,
      late: 1999,
      'comm*': 4000,
      'rare comm*': 8,
      '"common late"': 665,
      'common -late': 3334,
    };
    for (const [search, total] of Object.entries(totals)) {
      for (const filter of [{}, ...sorts, { language: 'fr', live: true }, { activeWithin: '1w' }]) {
        const page = await getSearchPage(catalog.store, { search, ...filter, limit: 10 }, { offset: 10 });
        const allIds = await selectIds(catalog.store, { search, ...filter });
        const ids = page.feeds.map((feed) => feed.id);
        expect(ids, JSON.stringify({ search, ...filter })).toEqual(allIds.slice(10, 20));
        if (!filter.live && !filter.activeWithin) expect(allIds.length, search).toBe(total);
        expect(page.next).toBe(allIds.length > 20 ? 20 : null);
      }
    }
    expect((await getSearchPage(catalog.store, { search: 'rare' })).total).toBe(24);

    // A feed added between pages sorts first in this order, and shifts all other offsets.
    const addFeed = (index) => catalog.save(createEntry(`new${index}`));
    const pages = await readAllPages(catalog.store, { sort: 'added', limit: 500 }, addFeed);
    const hrefs = new Set(pages.flatMap(getPageHrefs));
    expect([hrefs.size, pages.at(-1).isCut, pages.at(-2).isCut]).toEqual([MAX_RESULTS, true, false]);
    expect(rows.slice(2100).every((row) => hrefs.has(row.rss_href))).toBe(true);
  });
});
