import { expect, test } from 'vitest';
import { countOverduePolls, measureStoreBytes, saveActivity } from '../../src/store/queue/activity.js';
import { createCatalog, describeOnBothEngines } from '../catalog/helpers.js';
import { expectPolled, setUpBrowser } from '../page/browser.js';
import { runFountain } from '../support/command.js';
import { createRssResponse, startMockWeb } from '../support/mock-web.js';
import { describeWith } from '../support/servers.js';
import { startTestServer } from './helpers.js';

describeOnBothEngines('the activity record', (open) => {
  test('counts a followed feed as overdue until it is polled, and measures the store', async () => {
    const { store, flags } = await open();
    const web = await startMockWeb({ 'http://a.example/feed': createRssResponse('A') });
    const countAfter = async (...args) => {
      await runFountain([...args, ...flags, ...web.flags], { env: web.env });
      return countOverduePolls(store.db, 'follow', Date.now());
    };
    expect([await countAfter('add', 'http://a.example/feed'), await countAfter('process', '--once')]).toEqual([1, 0]);
    expect(await measureStoreBytes(store.db, store.engine.name)).toBeGreaterThan(50_000);
  });
});

describeWith('chromium', 'the page', () => {
  const openPage = setUpBrowser();

  test('shows the activity of `run` until it is out of date', async () => {
    const catalog = await createCatalog();
    const activity = {
      refresh: { updated: 1200, unchanged: 34, failed: 5, forbidden: 0, removed: 0, retries: 0, overdue: 67 },
      polls: { changed: 3, unchanged: 4, failed: 1, postponed: 0, items: 9, overdue: 2 },
      storeBytes: 40 * 2 ** 20,
    };
    await saveActivity(catalog.store.db, { ...activity, updatedAt: Date.now() + 600_000 });
    const { page } = await openPage((await startTestServer(catalog)).url);
    const section = page.locator('#activity');
    await expectPolled(() => section.textContent()).toMatch(
      /fetched1,234failed5overdue67.*polled7new items9failed1overdue2.*40 MiB/,
    );
    await saveActivity(catalog.store.db, { ...activity, updatedAt: 0 });
    await expectPolled(() => section.isVisible()).toBe(false);
  });
});
