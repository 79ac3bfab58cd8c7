import { expect, onTestFinished, test, vi } from 'vitest';
import { estimateTimeLeft, SlowestSiteEstimator } from '../../src/queue/slowest-site.js';
import { addTasks, deleteTasksByKey } from '../../src/store/queue/tasks.js';
import { describeOnBothEngines } from '../catalog/helpers.js';

const createTasks = (site, count, due) =>
  Array.from({ length: count }, (_, index) => ({
    site,
    concurrencyKey: '',
    payload: {},
    key: `${site} ${index}`,
    due,
  }));

describeOnBothEngines('the slowest site', (open) => {
  test('is estimated from its rate limit, and then from its measured rate', async () => {
    const { store } = await open();
    vi.useFakeTimers({ toFake: ['performance'] });
    onTestFinished(() => vi.useRealTimers());
    const estimator = new SlowestSiteEstimator(store, 'test');
    expect(await estimator.getSlowestSite()).toBeUndefined();
    const slowTasks = createTasks('slow.example', 40);
    const deferredTasks = createTasks('deferred.example', 90, Date.now() + 3_600_000);
    await addTasks(store.db, 'test', [...slowTasks, ...createTasks('wordpress.com', 60), ...deferredTasks]);
    expect(await estimator.getSlowestSite()).toEqual({ site: 'slow.example', taskCount: 40, msLeft: 40_000 });
    vi.advanceTimersByTime(30_000);
    await deleteTasksByKey(
      store.db,
      'test',
      slowTasks.slice(0, 10).map(({ key }) => key),
    );
    expect(await estimator.getSlowestSite()).toEqual({ site: 'slow.example', taskCount: 30, msLeft: 90_000 });
  });
});

test('the time left names a site only if its queue determines the time', () => {
  const slowestSite = { site: 'a.example', taskCount: 9, msLeft: 9000 };
  expect(estimateTimeLeft(1000, slowestSite)).toEqual({ msLeft: 9000, slowestSite });
  expect(estimateTimeLeft(60_000, slowestSite)).toEqual({ msLeft: 60_000 });
});
