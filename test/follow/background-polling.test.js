import { expect, onTestFinished, test } from 'vitest';
import { addBackgroundPolling } from '../../src/follow/background-polling.js';
import { addFeeds, processFeeds, searchItems } from '../../src/follow/index.js';
import { FOLLOW_QUEUE } from '../../src/follow/tasks.js';
import { Runner } from '../../src/queue/runner.js';
import { releaseTasks } from '../../src/store/queue/tasks.js';
import { describeOnBothEngines, openTestStore } from '../store/engines.js';
import { waitUntil } from '../support/http.js';
import { createRss, getEventTitles, startSite } from './follow-helpers.js';

describeOnBothEngines('polling under run', (createOptions) => {
  test('yields to a process, which gets every item and fills the archive meanwhile', async () => {
    const options = { ...(await createOptions()), allowPrivate: true, speed: 1000 };
    const site = await startSite({ '/feed': createRss(['one']) });
    await addFeeds([site.url('/feed')], options);
    const store = await openTestStore(options);
    const controller = new AbortController();
    const running = Runner.run(store, { ...options, signal: controller.signal }, async (runner) => {
      const counts = await addBackgroundPolling(runner, options);
      return () => counts;
    });
    onTestFinished(() => controller.abort() ?? running);
    const listArchivedTitles = async () => (await searchItems(options)).items.map(({ title }) => title).sort();
    const processOnce = async (flags) => {
      const titles = [];
      await processFeeds({
        ...options,
        ...flags,
        once: true,
        onItems: (events) => titles.push(...getEventTitles(events)),
      });
      return titles;
    };
    await waitUntil(async () => expect(await listArchivedTitles()).toEqual(['one']));

    // The background poll has moved the feed's due time into the future.
    site.pages['/feed'] = createRss(['two', 'one']);
    expect(await processOnce({ due: true })).toEqual(['one', 'two']);
    expect(await listArchivedTitles()).toEqual(['one', 'two']);
    const requestCount = site.requests.length;
    expect([await processOnce({ due: true }), site.requests.length]).toEqual([[], requestCount]);

    site.pages['/feed'] = createRss(['three', 'two', 'one']);
    await store.execute((db) => releaseTasks(db, FOLLOW_QUEUE, Number.MAX_SAFE_INTEGER));
    await waitUntil(async () => expect(await listArchivedTitles()).toEqual(['one', 'three', 'two']));
    expect(await processOnce({ due: true })).toEqual(['three']);
    controller.abort();
    expect(await running).toMatchObject({ changed: 2, items: 2 });
  });
});
