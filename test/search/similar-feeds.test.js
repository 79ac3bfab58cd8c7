import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { getSearchPage } from '../../src/search/search.js';
import { createEntry, describeOnBothEngines, getFeedUrl } from '../catalog/helpers.js';
import { createTempDirectory } from '../support/command.js';
import { createHeadlines } from './helpers.js';

const FEEDS = [
  createEntry('stars', { title: 'Backyard astronomy', subtitle: 'Telescopes and comets', language: 'en' }),
  createEntry('scope', { title: 'Telescopes for astronomy', language: 'en' }),
  createEntry('tails', { title: 'Notes', headlines: createHeadlines('Two comets in May'), kind: 'podcast' }),
  createEntry('bread', { title: 'Sourdough baking', subtitle: 'Flour, ovens' }),
  createEntry('cakes', { title: 'Baking cakes' }),
  createEntry('piano', { title: 'Piano practice' }),
];

function writeOpmlFile(outlines) {
  const file = join(createTempDirectory(), 'subscriptions.opml');
  writeFileSync(file, `<opml><body>${outlines}</body></opml>`);
  return file;
}

describeOnBothEngines('similar feeds', (open) => {
  test('share words with the example, given as URL variant, site or id, and a filter only narrows them', async () => {
    const catalog = await open();
    await catalog.save(FEEDS);
    const similarNames = await catalog.listNames({ like: getFeedUrl('stars') });
    expect(similarNames).toEqual(['scope', 'tails']);
    const { id } = (await getSearchPage(catalog.store, { search: 'backyard' })).feeds[0];
    for (const like of ['http://www.stars.example/feed/', 'stars.example', String(id)]) {
      expect(await catalog.listNames({ like }), like).toEqual(similarNames);
    }
    expect(await catalog.listNames({ like: getFeedUrl('stars'), kind: 'podcast' })).toEqual(['tails']);
    expect(await catalog.listNames({ like: getFeedUrl('stars'), search: 'astronomy' })).toEqual(['scope']);
    await expect(catalog.listNames({ like: getFeedUrl('nobody') })).rejects.toThrow('the catalog has no feed at');
  });

  test('are found for subscriptions, including those that are not in the catalog', async () => {
    const catalog = await open();
    await catalog.save(FEEDS);
    const like = writeOpmlFile(
      `<outline xmlUrl="http://bread.example/feed"/><outline xmlUrl="${getFeedUrl('unknown')}" text="My piano"/>`,
    );
    expect((await catalog.listNames({ like, limit: 2 })).sort()).toEqual(['cakes', 'piano']);
    await expect(catalog.listNames({ like: writeOpmlFile('') })).rejects.toThrow('lists no feeds');
    await expect(catalog.listNames({ like: 'missing.opml' })).rejects.toThrow('missing.opml: there is no such file');
    // The function that the server calls reads no files.
    await expect(getSearchPage(catalog.store, { like })).rejects.toThrow('is not a web URL');
  });

  test('include feeds that blogrolls list together with the example', async () => {
    const catalog = await open();
    await catalog.save(FEEDS);
    const rows = ['one', 'two'].flatMap((list) =>
      [getFeedUrl('bread'), 'http://piano.example/feed'].map((feed) => ({ list, feed })),
    );
    await catalog.store.db.insertInto('recommendations').values(rows).execute();
    expect((await catalog.listNames({ like: getFeedUrl('bread'), limit: 2 })).sort()).toEqual(['cakes', 'piano']);
  });
});
