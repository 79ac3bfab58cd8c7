import { expect, test } from 'vitest';
import { addFeeds, processFeeds } from '../../src/follow/index.js';
import { createCatalog, getIsoDaysAgo } from '../catalog/helpers.js';
import { createRss, startSite } from '../follow/follow-helpers.js';
import { startTestServer } from '../server/helpers.js';
import { describeWith } from '../support/servers.js';
import { expectPolled, setUpBrowser } from './browser.js';

const createItem = (name, text, daysAgo) => ({ name, text, link: '/post', date: getIsoDaysAgo(daysAgo) });

/** Serves an archive with 24 articles about trams, of which 22 are two days old, and one other article. */
async function serveArchive() {
  const catalog = await createCatalog();
  const options = { ...catalog.storeOptions, allowPrivate: true, speed: 1000 };
  const site = await startSite({
    '/city': createRss([
      createItem('Depot opens', 'Twelve trams fit inside &amp;lt;img src=x&amp;gt;', 1),
      ...Array.from({ length: 22 }, (_, index) => createItem(`Line ${index}`, 'The tram is late', 2)),
      createItem('Market day', 'Plums are in season', 3),
    ]),
    '/museum': createRss([createItem('Horse cars', 'The first tram ran in 1880', 5)]).replace(
      'The Daily',
      'Transit Museum',
    ),
  });
  await addFeeds([site.url('/city')], { ...options, category: 'Local' });
  await addFeeds([site.url('/museum')], { ...options, category: 'History' });
  await processFeeds({ ...options, once: true, archive: true });
  return startTestServer(catalog);
}

describeWith('chromium', 'the Articles view', () => {
  const openPage = setUpBrowser();

  test('lets the owner search, plot, filter and follow the articles', async () => {
    const { page, search, getTitles, createTextGetter } = await openPage((await serveArchive()).ownerUrl);
    await page.getByRole('link', { name: 'Articles' }).click();
    await expectPolled(createTextGetter('#count')).toBe('25 articles');
    await search('tram');
    await expectPolled(createTextGetter('#count')).toBe('24 articles');
    expect(await page.title()).toBe('tram · Articles · Fountain');
    expect(await page.locator('.passage').first().textContent()).toBe('Twelve trams fit inside <img src=x>');
    await page.getByRole('button', { name: 'Show more' }).click();
    await expectPolled(getTitles).toHaveLength(24);

    const columns = page.locator('#days button');
    const labels = await columns.evaluateAll((buttons) => buttons.map(({ title }) => title.split(': ')[1]));
    expect(labels).toEqual(['1 article', '22 articles', '1 article']);
    await columns.last().click();
    await expectPolled(getTitles).toEqual(['Depot opens']);
    await page.goBack();
    await expectPolled(getTitles).toHaveLength(24);
    await page.getByRole('button', { name: 'Transit Museum' }).click();
    await expectPolled(getTitles).toEqual(['Horse cars']);
    await page.getByRole('button', { name: /^Remove: From/ }).click();
    await page.getByLabel('Category').selectOption('History');
    await expectPolled(createTextGetter('#count')).toBe('1 article');

    const feedUrl = await page.getByRole('link', { name: 'feed of this search' }).evaluate(({ href }) => href);
    const feed = await (await fetch(feedUrl)).text();
    expect(feed).toContain('/articles?search=tram&category=History]]></link>');
    expect([feed.match(/<item>/g).length, feed.includes('Horse cars')]).toEqual([1, true]);
  });

  test('gives a public client nothing', async () => {
    const server = await serveArchive();
    const { page: feedsPage } = await openPage(server.url);
    expect(await feedsPage.getByRole('link', { name: 'Articles' }).count()).toBe(0);
    for (const fragment of ['', '#token=revoked']) {
      const options = { readySelector: '#owner-only:not([hidden])', expectsFailedRequests: true };
      const { page } = await openPage(`${server.url}/articles?search=tram${fragment}`, options);
      expect(await page.locator('main').isHidden()).toBe(true);
      expect(await page.content()).not.toMatch(/Depot|The Daily|Local|History/);
      const statuses = await page.evaluate(() =>
        Promise.all(['items', 'items/days', 'items.xml'].map(async (path) => (await fetch(`api/${path}`)).status)),
      );
      expect(statuses).toEqual([401, 401, 401]);
    }
  });
});
