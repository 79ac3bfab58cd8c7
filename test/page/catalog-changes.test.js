import { expect, test } from 'vitest';
import { block } from '../../src/catalog/index.js';
import { moveFeed } from '../../src/store/catalog/refresh.js';
import { createCatalog, createEntry, getFeedUrl } from '../catalog/helpers.js';
import { startTestServer } from '../server/helpers.js';
import { describeWith } from '../support/servers.js';
import { createEntries, expectPolled, openCatalogPage, setUpBrowser } from './browser.js';

describeWith('chromium', 'the page of a changing catalog', () => {
  const openPage = setUpBrowser();

  test('counts feeds that arrive over several polls, and shows them on request', async () => {
    const { catalog, page, getTitles, createTextGetter, downloadFeedUrls } = await openCatalogPage(openPage, []);
    await catalog.save(createEntries('a', 7));
    await expectPolled(getTitles).toHaveLength(7);
    await catalog.save(createEntries('b', 20));
    await expectPolled(createTextGetter('#reload')).toBe('20 new feeds: show them');
    await catalog.save(createEntries('c', 33));
    await expectPolled(createTextGetter('#reload')).toBe('53 new feeds: show them');
    await expectPolled(createTextGetter('#total-feeds')).toBe('60');
    expect([(await getTitles()).length, await createTextGetter('#opml')()]).toEqual([7, 'OPML (60 feeds)']);
    expect(await downloadFeedUrls('OPML')).toHaveLength(60);
    await page.locator('#reload').click();
    await expectPolled(createTextGetter('#count')).toBe('60 feeds');
    expect([(await getTitles()).length, await page.locator('#reload').isHidden()]).toEqual([25, true]);

    await page.getByRole('button', { name: 'Show more' }).click();
    await expectPolled(getTitles).toHaveLength(50);
    await catalog.save(createEntry('late'));
    await expectPolled(createTextGetter('#reload')).toBe('1 new feed: show it');
    expect([(await getTitles()).length, await createTextGetter('#csv')()]).toEqual([50, 'CSV (61 feeds)']);
  });

  test('a download has the feeds that its label counted, or reports the difference', async () => {
    const tab = await openCatalogPage(openPage, createEntries('a', 4));
    await expectPolled(tab.createTextGetter('#opml')).toBe('OPML (4 feeds)');
    await tab.page.route(/api\/count/, () => {});
    await tab.catalog.save(createEntries('b', 3));
    expect(await tab.downloadFeedUrls('OPML (4 feeds)')).toHaveLength(4);
    await block(['a0.example'], tab.catalog.storeOptions);
    expect(await tab.downloadFeedUrls('OPML (4 feeds)')).toHaveLength(3);
    await expectPolled(tab.createTextGetter('#warnings')).toContain('the file has 3 feeds');
  });

  async function selectThreeFeeds() {
    const tab = await openCatalogPage(openPage, createEntries('a', 3), { expectsFailedRequests: true });
    for (const checkbox of await tab.page.getByLabel(/^Select/).all()) await checkbox.check();
    return tab;
  }

  test('a selection omits a blocked feed, and follows a moved one', async () => {
    const { catalog, createTextGetter, downloadFeedUrls } = await selectThreeFeeds();
    await block(['a1.example'], catalog.storeOptions);
    await catalog.store.transaction((tx) => moveFeed(tx, getFeedUrl('a2'), getFeedUrl('moved'), Date.now()));
    await expectPolled(createTextGetter('#selection-count')).toBe(
      '2 feeds selected, without 1 no longer in the catalog',
    );
    expect((await downloadFeedUrls('Download them')).sort()).toEqual(['a0', 'moved'].map(getFeedUrl));
  });

  test('a selection means the same feeds in another store on the same port', async () => {
    const { server, page, createTextGetter, downloadFeedUrls } = await selectThreeFeeds();
    await server.close();
    const otherCatalog = await createCatalog();
    await otherCatalog.save(createEntries('b', 3), createEntries('a', 1));
    await startTestServer(otherCatalog, { port: Number(new URL(server.url).port) });
    await page.reload();
    await expectPolled(createTextGetter('#selection-count')).toMatch(/^1 feed selected/);
    expect(await downloadFeedUrls('Download them')).toEqual([getFeedUrl('a0')]);
  });
});
