import { expect, test } from 'vitest';
import { searchFeeds } from '../../src/index.js';
import { createCatalog, createEntry, describeOnBothEngines, FAILED_COLUMNS, getFeedUrl } from '../catalog/helpers.js';
import { runFountain } from '../support/command.js';

const createEntries = (count) =>
  Array.from({ length: count }, (_, index) => createEntry(`n${index}`, { title: index % 2 ? 'Odd' : 'Even' }));

describeOnBothEngines('filters', (createTestCatalog) => {
  test('state selects feeds by their last fetch', async () => {
    const catalog = await createTestCatalog();
    await catalog.save(
      createEntry('live'),
      createEntry('empty', { entry_count: 0 }),
      createEntry('failed', FAILED_COLUMNS),
    );
    await catalog.importContent(getFeedUrl('unfetched'));
    for (const state of ['live', 'empty', 'failed', 'unfetched'])
      expect(await catalog.listNames({ state })).toEqual([state]);
    expect((await catalog.listNames({ state: 'Failed,empty' })).sort()).toEqual(['empty', 'failed']);
    await expect(catalog.listNames({ state: 'dead' })).rejects.toThrow('state must be one of');
  });

  test('a sample depends only on the seed and the matching URLs', async () => {
    const [catalog, other] = [await createTestCatalog(), await createCatalog()];
    const entries = createEntries(60);
    await catalog.save(entries);
    await other.save(entries.slice(30));
    await other.save(entries.slice(0, 30));
    const filter = { search: 'odd', sample: 10, seed: 7 };
    const names = await catalog.listNames(filter);
    expect(names.map((name) => name.slice(1) % 2)).toEqual(Array(10).fill(1));
    expect((await other.listNames({ ...filter, seed: '7' })).sort()).toEqual(names.toSorted());
    expect((await catalog.listNames({ ...filter, seed: 8 })).sort()).not.toEqual(names.toSorted());
    expect(await catalog.listNames({ ...filter, limit: 4 })).toEqual(names.slice(0, 4));
    expect(await catalog.listNames({ ...filter, sample: 31 })).toHaveLength(30);
    const { feeds, total } = await searchFeeds({ ...catalog.storeOptions, ...filter });
    expect([total, feeds.map((feed) => feed.rss_href)]).toEqual([10, names.map(getFeedUrl)]);
  });
});

test('a sample is spread evenly over the catalog', async () => {
  const catalog = await createCatalog();
  await catalog.save(createEntries(2000));
  const quarters = Map.groupBy(await catalog.listNames({ sample: 800 }), (name) => Math.floor(name.slice(1) / 500));
  // Each count has a mean of 200 and a standard deviation of 9.5.
  expect([...quarters.values()].map(({ length }) => Math.abs(length - 200) < 35)).toEqual(Array(4).fill(true));
  await expect(catalog.listNames({ seed: 1 })).rejects.toThrow('seed needs sample');
});

test('--state with a directory points to --state-dir', async () => {
  const { code, stderr } = await runFountain(['export', '--state', '/var/lib/fountain']);
  expect([code, stderr]).toEqual([2, expect.stringContaining('--state-dir')]);
});
