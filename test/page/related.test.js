import { expect, test } from 'vitest';
import { createEntry, getFeedUrl } from '../catalog/helpers.js';
import { MODEL_DIRECTORY } from '../support/model.js';
import { describeWith } from '../support/servers.js';
import { expectPolled, openCatalogPage, setUpBrowser } from './browser.js';

const FEEDS = [
  createEntry('a', { title: 'Astronomy notes', language: 'en' }),
  createEntry('b', { title: 'Galaxies, planets and telescopes', subtitle: 'Astrophysics of stars', language: 'en' }),
  createEntry('c', {
    title: 'Kitchen diary',
    language: 'en',
    headlines: [{ title: 'Soup' }, { title: 'Plum dumplings' }],
  }),
];

describeWith('chromium', 'a search on the page', () => {
  const openPage = setUpBrowser();

  test('includes related feeds unless exact matching is on, and so do its downloads', async () => {
    const options = { path: '/?search=astronomy', serverOptions: { model: MODEL_DIRECTORY } };
    const { page, getTitles, createTextGetter, downloadFeedUrls } = await openCatalogPage(openPage, FEEDS, options);
    await expectPolled(createTextGetter('#opml')).toBe('OPML (2 feeds)');
    expect(await downloadFeedUrls('OPML')).toEqual(['a', 'b'].map(getFeedUrl));
    await page.reload();
    await expectPolled(getTitles).toEqual(['Astronomy notes', 'Galaxies, planets and telescopes']);
    expect(await createTextGetter('#notices')()).toBe('');
    await page.getByLabel('Exact matches').check();
    await expectPolled(getTitles).toEqual(['Astronomy notes']);
    await page.reload();
    expect(await page.getByLabel('Exact matches').isChecked()).toBe(true);
  });

  test('reports a correction and a missing model, and shows the headline that matched', async () => {
    const { page, getTitles, createTextGetter } = await openCatalogPage(openPage, FEEDS, {
      path: '/?search=dumplnigs',
    });
    expect([await getTitles(), await createTextGetter('.matched-headline')()]).toEqual([
      ['Kitchen diary'],
      'Plum dumplings',
    ]);
    expect(await createTextGetter('#notices')()).toMatch(/results for “dumplings”.*by words only/);
    await page.getByLabel('Exact matches').check();
    await expectPolled(createTextGetter('#count')).toBe('No feed matches.');
    expect(await createTextGetter('#notices')()).toBe('');
  });
});
