import { expect, test } from 'vitest';
import { refresh } from '../../src/catalog/index.js';
import { createFeedLinkTag, createHtmlResponse, createRssResponse, startMockWeb } from '../support/mock-web.js';
import { createEntry, describeOnBothEngines, FAILED_COLUMNS, getFeedUrl } from './helpers.js';

const createMovedFeed = (url) =>
  createRssResponse('Old', { extra: `<itunes:new-feed-url>${url}</itunes:new-feed-url>` });
const runRefresh = (catalog, web) => refresh({ ...catalog.storeOptions, ...web.options, olderThan: '0' });
const HOME_URL = 'https://a.example/';

describeOnBothEngines('refresh without a redirect', (createTestCatalog) => {
  test('moves a feed to its new-feed-url once that parses', async () => {
    const { body, headers } = createMovedFeed(getFeedUrl('b'));
    const pages = {
      [getFeedUrl('a')]: (_, request) =>
        request.headers['if-none-match'] ? { status: 304 } : { body, headers: { ...headers, etag: '"1"' } },
    };
    const [catalog, web] = [await createTestCatalog(), await startMockWeb(pages)];
    await catalog.save({ ...createEntry('a'), history: { linkCount: 7 } });
    await runRefresh(catalog, web);
    expect(await catalog.listFeeds()).toMatchObject([{ rss_href: getFeedUrl('a'), title: 'Old' }]);
    pages[getFeedUrl('b')] = createRssResponse('New');
    await runRefresh(catalog, web);
    expect(await catalog.listFeeds()).toMatchObject([{ rss_href: getFeedUrl('b'), title: 'New', link_count: 7 }]);
  });

  test.for(['https://b.example/feed', 'https://b.a.example/feed'])(
    "a new-feed-url passes nothing to another publisher's row at %s",
    async (href) => {
      const pages = { [getFeedUrl('a')]: createMovedFeed(href), [href]: createRssResponse('Victim') };
      const [catalog, web] = [await createTestCatalog(), await startMockWeb(pages)];
      const source = { ...createEntry('a', { isRatedAdult: true }), folders: ['Spam'], history: { linkCount: 7 } };
      await catalog.save(source, createEntry('b', { rss_href: href }));
      await runRefresh(catalog, web);
      const rows = await catalog.store.execute((db) => db.selectFrom('feeds').selectAll().execute());
      expect(rows).toMatchObject([{ rss_href: href, title: 'Victim', link_count: 0, folders: null, is_adult: 0 }]);
    },
  );

  test('replaces a dead feed with its successor, also if it had failed before', async () => {
    const pages = {
      [HOME_URL]: createHtmlResponse(createFeedLinkTag('/index.xml')),
      [`${HOME_URL}index.xml`]: createRssResponse('Rebuilt'),
    };
    const [catalog, web] = [await createTestCatalog(), await startMockWeb(pages)];
    await catalog.save(createEntry('a', { title: 'A', ...FAILED_COLUMNS }));
    await runRefresh(catalog, web);
    expect(await catalog.listFeeds()).toMatchObject([
      { rss_href: `${HOME_URL}index.xml`, title: 'Rebuilt', state: 'live' },
    ]);
  });

  test('searches for a successor once for each death', async () => {
    const pages = { [HOME_URL]: createHtmlResponse() };
    const [catalog, web] = [await createTestCatalog(), await startMockWeb(pages)];
    await catalog.save(createEntry('a', { title: 'A' }));
    const searchCounts = [];
    for (const response of [undefined, undefined, createRssResponse('A'), { status: 410 }]) {
      pages[getFeedUrl('a')] = response;
      await runRefresh(catalog, web);
      searchCounts.push(web.getFetchedUrls().filter((url) => url === HOME_URL).length);
    }
    expect(searchCounts).toEqual([1, 1, 1, 2]);
  });
});
