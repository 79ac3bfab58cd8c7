import { expect, test } from 'vitest';
import { DAY } from '../../src/common/time.js';
import { decayTrends } from '../../src/search/indexing.js';
import { getSearchPage } from '../../src/search/search.js';
import { computeAccountBucket } from '../../src/sources/link.js';
import { AccountSketch } from '../../src/store/crawl/account-sketch.js';
import { createEntry, describeOnBothEngines } from '../catalog/helpers.js';
import { createPosts, recordAccountLinks, recordLinks } from './helpers.js';

const getTimeDaysAgo = (days) => Date.now() - days * DAY;
const readLinkCounts = async (catalog) =>
  (await catalog.store.db.selectFrom('feeds').selectAll().orderBy('rss_href').execute()).map((feed) => [
    feed.link_count,
    feed.weekly_accounts,
  ]);

describeOnBothEngines('trending', (open) => {
  test("ranks by the ratio of this week's accounts to the baseline", async () => {
    const catalog = await open();
    await catalog.save(['steady', 'rising', 'spammed', 'faded', 'listed'].map((name) => createEntry(name)));
    for (const days of [23, 16, 9, 1]) await recordAccountLinks(catalog, 'steady', 30, getTimeDaysAgo(days));
    await recordAccountLinks(catalog, 'rising', 2, getTimeDaysAgo(10));
    await recordAccountLinks(catalog, 'rising', 12, getTimeDaysAgo(2));
    await recordAccountLinks(catalog, 'faded', 20, getTimeDaysAgo(8));
    for (const days of [2, 1, 0])
      await recordLinks(catalog, 'spammed', Array(111).fill(createPosts(1)[0]), getTimeDaysAgo(days));
    await recordLinks(catalog, 'listed', [{ url: 'https://listed.example/' }]);
    expect(await catalog.listNames({ sort: 'trending' })).toEqual(['rising', 'steady', 'spammed', 'faded', 'listed']);
    const { feeds } = await getSearchPage(catalog.store, { sort: 'trending' });
    expect(feeds.map((feed) => feed.weekly_accounts)).toEqual([12, 30, 1, 0, 0]);
  });

  test('rerunning a list or replaying posts increases no count', async () => {
    const catalog = await open();
    await catalog.save(createEntry('a'), createEntry('b'));
    const list = [1, 2, 3].map((index) => ({ url: `https://a.example/${index}` }));
    const posts = createPosts(6).map((post, index) => ({ ...post, postedAt: getTimeDaysAgo(index < 4 ? 3 : 100) }));
    for (const days of [2, 1, 0]) {
      await recordLinks(catalog, 'a', list, getTimeDaysAgo(days));
      await recordLinks(catalog, 'b', posts, getTimeDaysAgo(days));
      expect(await readLinkCounts(catalog)).toEqual([
        [3, 0],
        [6, 4],
      ]);
    }
    await decayTrends(catalog.store, {}, getTimeDaysAgo(-4));
    expect((await readLinkCounts(catalog))[1]).toEqual([6, 0]);
  });

  test('concurrent workers lose no update', async () => {
    const catalog = await open();
    await catalog.save(createEntry('a'));
    await Promise.all(createPosts(8).map((post) => recordLinks(catalog, 'a', [post])));
    expect(await readLinkCounts(catalog)).toEqual([[8, 8]]);
  });
});

test.each([1, 10, 100, 1000, 3000])('estimates %i accounts to within 10%', (accounts) => {
  const sketch = new AccountSketch(null, 100);
  for (let index = 0; index < accounts; index++)
    sketch.add({ accountBucket: computeAccountBucket(`did:plc:account${index}`), day: 100 });
  expect(Math.abs(new AccountSketch(String(sketch), 106).trend().accounts / accounts - 1)).toBeLessThan(0.1);
  expect(new AccountSketch(String(sketch), 107).trend().accounts).toBe(0);
});

test('every bucket holds many accounts', () => {
  const accounts = new Map();
  for (let index = 0; index < 100_000; index++) {
    const accountBucket = computeAccountBucket(`did:plc:${index}`);
    accounts.set(accountBucket, (accounts.get(accountBucket) ?? 0) + 1);
  }
  expect([accounts.size, Math.min(...accounts.values()) > 50]).toEqual([1024, true]);
});
