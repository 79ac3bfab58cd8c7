import { expect, test } from 'vitest';
import { indexFeeds } from '../../src/search/indexing.js';
import { getSearchPage } from '../../src/search/search.js';
import { createEntry, describeOnBothEngines, getFeedUrl } from '../catalog/helpers.js';
import { recordAccountLinks } from './helpers.js';

const FEED_COUNT = 11_000;

describeOnBothEngines('ranking in a large catalog', (open) => {
  test('finds the best match first, and the matches beyond its budget', async () => {
    const catalog = await open();
    const createFeed = (_, index) => createEntry(`n${index}`, { title: index % 3 ? 'Sailing log' : 'Red blue garden' });
    await catalog.save(Array.from({ length: FEED_COUNT }, createFeed));
    await catalog.save(
      createEntry('popular', { title: 'Red blue garden' }),
      createEntry('reversed', { title: 'A garden in blue red and many other colors' }),
      createEntry('swedish', { title: 'Reds', language: 'sv' }),
    );
    await recordAccountLinks(catalog, 'popular', 100);
    await indexFeeds(catalog.store);
    const search = async (filter) => {
      const { feeds, total } = await getSearchPage(catalog.store, filter);
      return { hrefs: feeds.map((feed) => feed.rss_href), total };
    };

    expect((await search({ search: 'gardens' })).hrefs[0]).toBe(getFeedUrl('popular'));
    expect(await search({ search: '"blue red"' })).toEqual({ hrefs: [getFeedUrl('reversed')], total: 1 });
    expect(await search({ search: 'red', language: 'sv' })).toEqual({ hrefs: [getFeedUrl('swedish')], total: 1 });
  });
});
