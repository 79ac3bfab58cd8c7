import { expect, test } from 'vitest';
import { createEntry } from '../catalog/helpers.js';
import { describeWith } from '../support/servers.js';
import { createEntries, expectPolled, openCatalogPage, setUpBrowser } from './browser.js';

describeWith('chromium', "the page's history", () => {
  const openPage = setUpBrowser();

  async function openFourPages(options) {
    const tab = await openCatalogPage(openPage, createEntries('n', 110), options);
    for (const expectedCount of [50, 75, 100]) {
      await tab.page.getByRole('button', { name: 'Show more' }).click();
      await expectPolled(tab.getTitles).toHaveLength(expectedCount);
    }
    return tab;
  }

  test('Back restores the cards, the scroll position and the focus', async () => {
    const { page, getTitles, isInViewport, hasFocus } = await openFourPages();
    const titles = await getTitles();
    const similarButton = page.getByRole('button', { name: 'Similar', exact: true }).nth(80);
    await similarButton.click();
    await expectPolled(getTitles).not.toEqual(titles);
    await page.goBack();
    await expectPolled(getTitles).toEqual(titles);
    await expectPolled(() => isInViewport(similarButton)).toBe(true);
    expect(await hasFocus(similarButton)).toBe(true);
    await page.getByRole('button', { name: 'Show more' }).click();
    await expectPolled(getTitles).toHaveLength(110);
  });

  test('on a phone, the link to the plots keeps the list', async () => {
    const { page, getTitles, isInViewport } = await openFourPages({ viewport: { width: 360, height: 640 } });
    await page.getByRole('link', { name: 'Crawl and plots' }).click();
    await expectPolled(() => isInViewport(page.locator('#crawls'))).toBe(true);
    await page.goBack();
    await expectPolled(() => isInViewport(page.locator('h1'))).toBe(true);
    expect([(await getTitles()).length, await page.locator('#results').getAttribute('aria-busy')]).toEqual([
      100,
      'false',
    ]);
  });

  test('typing ends a search for similar feeds, and all edits of a query are one entry', async () => {
    const feeds = [createEntry('a', { title: 'Comets' }), createEntry('b', { title: 'Rye bread' })];
    const path = `/?${new URLSearchParams({ like: feeds[0].row.rss_href })}`;
    const { page, getTitles, createTextGetter } = await openCatalogPage(openPage, feeds, { path });
    await page.getByRole('searchbox').pressSequentially('bread');
    await expectPolled(getTitles).toEqual(['Rye bread']);
    expect(await createTextGetter('#chips')()).toBe('');
    await page.keyboard.press('Home');
    for (const [key, query] of [
      ['Space', ' bread'],
      ['Delete', ' read'],
      ['b', ' bread'],
    ]) {
      await page.keyboard.press(key);
      await expectPolled(() => new URL(page.url()).searchParams.get('search')).toBe(query);
    }
    expect(await page.title()).toBe('bread · Fountain');
    await page.goBack();
    expect(page.url()).toContain(path);
  });
});
