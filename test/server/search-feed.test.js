import { expect, test } from 'vitest';
import { moveFeed } from '../../src/store/catalog/refresh.js';
import { createCatalog, createEntry, describeOnBothEngines, getFeedUrl } from '../catalog/helpers.js';
import { startTestServer } from './helpers.js';

describeOnBothEngines('the feed of new matches', (createTestCatalog) => {
  test("keeps an item's ID when its feed moves, and shares no ID with another store", async () => {
    const catalogs = [await createTestCatalog(), await createTestCatalog()];
    for (const catalog of catalogs) await catalog.save(createEntry('old'));
    const [server, otherServer] = await Promise.all(catalogs.map((catalog) => startTestServer(catalog)));
    const [{ id }] = (await server.json('/api/new.json')).items;
    await catalogs[0].store.transaction((tx) => moveFeed(tx, getFeedUrl('old'), getFeedUrl('new'), Date.now()));
    expect((await server.json('/api/new.json')).items).toMatchObject([{ id, url: getFeedUrl('new') }]);
    expect((await otherServer.json('/api/new.json')).items[0].id).not.toBe(id);
  });
});

test('the feed of new matches names its search, and links to the same search on the page', async () => {
  const server = await startTestServer(await createCatalog());
  const cases = [
    ['like=https://a.example/feed+Owls', 'like https://a.example/feed', ''],
    ['like=https://a.example/feed+Owls&like=https://b.example/+Bats&kind=site', 'like 2 feeds, kind site', ''],
    ['search=owls&related=true', 'owls', ''],
    ['search=owls', 'owls', '&related=false'],
  ];
  for (const [query, label, linkSuffix] of cases) {
    expect(await server.json(`/api/new.json?${query}`)).toMatchObject({
      title: `New feeds: ${label}`,
      home_page_url: `${server.url}/?${new URLSearchParams(query)}${linkSuffix}`,
    });
  }
});
