import { once } from 'node:events';
import { setImmediate } from 'node:timers/promises';
import { sql } from 'kysely';
import { expect, test, vi } from 'vitest';
import { FountainError } from '../../src/common/errors.js';
import { HOUR, MINUTE, sleep } from '../../src/common/time.js';
import { createStatusFailure } from '../../src/http/failure.js';
import { BackpressureLimit } from '../../src/queue/backpressure.js';
import { getRetryTime } from '../../src/queue/reschedule.js';
import { TaskSlots } from '../../src/queue/task-slots.js';
import { QueueWorker } from '../../src/queue/worker.js';
import { writeSetting } from '../../src/store/queue/settings.js';
import { addTasks, computeShard, countTasks, releaseTasks } from '../../src/store/queue/tasks.js';
import { describeOnBothEngines, openTestStore } from '../store/engines.js';
import { createTestFetcher, waitUntil } from '../support/http.js';

const createTasks = (count, getSiteName) =>
  Array.from({ length: count }, (_, n) => ({
    site: getSiteName(n),
    concurrencyKey: `${getSiteName(n)} ${n}`,
    payload: { n },
  }));

describeOnBothEngines('the worker', (createStoreOptions) => {
  async function setUp(tasks, run, { handlerOverrides, ...options } = {}) {
    const store = await openTestStore(await createStoreOptions());
    await addTasks(store.db, 'q', tasks);
    const results = [];
    const handler = {
      run,
      commit: async () => false,
      onCommitted: (batch) => results.push(...batch),
      ...handlerOverrides,
    };
    const fetcher = createTestFetcher(options);
    const slots = new TaskSlots(fetcher, new BackpressureLimit());
    const worker = new QueueWorker({ store, fetcher, slots, queue: 'q', handler, ...options });
    const drainWorker = () => {
      worker.drain();
      return worker.run();
    };
    return { store, fetcher, worker, results, drainWorker, countRemaining: () => countTasks(store.db, 'q') };
  }

  test('runs each step of each task once, on sites with many tasks or one, and across sites', async () => {
    const tasks = createTasks(1500, (n) => (n % 3 ? `crowded${n % 3}.example` : `lone${n}.example`));
    const { results, drainWorker, countRemaining } = await setUp(tasks, async (task) => {
      await setImmediate();
      const { n, hasChangedSite } = task.payload;
      const nextTask = { ...task, site: 'crowded1.example', payload: { n, hasChangedSite: true } };
      return { result: `${n} ${hasChangedSite}`, next: n % 5 === 0 && !hasChangedSite ? nextTask : undefined };
    });
    await drainWorker();
    expect([results.length, new Set(results).size]).toEqual([1800, 1800]);
    expect(await countRemaining()).toEqual({ ready: 0, deferred: 0 });
  });

  test('lets no backlogged or waiting site block another, and does not busy-poll while they wait', async () => {
    const controller = new AbortController();
    const aborted = once(controller.signal, 'abort');
    const backlog = createTasks(2000, (n) => `slow${n % 8}.example`);
    const run = async (task) => {
      if (task.site === 'quick.example') return { result: task.site };
      await fetcher.throttle.waitIdle(aborted);
      return { next: task };
    };
    const { store, fetcher, worker, results, countRemaining } = await setUp(backlog, run, { concurrency: 2 });
    const running = worker.run(controller.signal);
    await waitUntil(() => expect(fetcher.throttle.idleCount).toBe(24));
    await addTasks(
      store.db,
      'q',
      createTasks(1, () => 'quick.example'),
    );
    await waitUntil(() => expect(results).toEqual(['quick.example']));
    const execute = vi.spyOn(store, 'execute');
    const startedAt = Date.now();
    await sleep(300);
    expect(execute.mock.calls.length).toBeLessThan(30 + (Date.now() - startedAt) / 30);
    controller.abort();
    await running;
    expect(await countRemaining()).toEqual({ ready: 2000, deferred: 0 });
  });

  test('runs tasks with the same concurrency key sequentially, in order', async () => {
    const steps = [];
    const tasks = createTasks(3, () => 'a.example').map((task) => ({ ...task, concurrencyKey: 'same' }));
    const { drainWorker } = await setUp(tasks, async ({ payload }) => {
      steps.push(`start ${payload.n}`);
      await setImmediate();
      steps.push('end');
      return {};
    });
    await drainWorker();
    expect(steps).toEqual(['start 0', 'end', 'start 1', 'end', 'start 2', 'end']);
  });

  test('starts a task when it is due, and only in its own shards', async () => {
    const { store, worker, results, countRemaining } = await setUp(
      [],
      async ({ site }) => ({ result: [site, Date.now()] }),
      {
        shards: [computeShard('mine.example')],
      },
    );
    const due = Date.now() + 300;
    const [ownTask, otherShardTask] = createTasks(2, (n) => (n ? 'theirs.example' : 'mine.example'));
    await addTasks(store.db, 'q', [{ ...ownTask, due }, { ...ownTask, due: due + HOUR }, otherShardTask]);
    const running = worker.run();
    await waitUntil(() => expect(results).toHaveLength(1));
    worker.drain();
    await running;
    expect(results).toEqual([['mine.example', expect.toSatisfy((at) => at >= due)]]);
    expect(await countRemaining()).toEqual({ ready: 1, deferred: 1 });
  });

  test('defers a task that throws and continues, but stops on a FountainError', async () => {
    const notices = [];
    let taskError = new TypeError('a bug');
    const run = async ({ payload }) => (payload.n === 0 ? Promise.reject(taskError) : { result: payload.n });
    const tasks = createTasks(2, () => 'a.example');
    const { store, results, drainWorker, countRemaining } = await setUp(tasks, run, {
      onNotice: (text) => notices.push(text),
    });
    await drainWorker();
    expect([results, notices]).toEqual([[1], [expect.stringContaining('a bug')]]);
    taskError = new FountainError('no proxy');
    await addTasks(store.db, 'q', [tasks[0]]);
    await expect(drainWorker()).rejects.toBe(taskError);
    expect(await countRemaining()).toEqual({ ready: 1, deferred: 1 });
  });

  const onDeadLetter = ({ payload }, { cause }) => ({ result: `${payload.n} ${cause}` });
  const readDeadLetters = (store) => store.db.selectFrom('rejected').select(['payload', 'reason']).execute();

  test('dead-letters a task at its third error', async () => {
    const run = () => Promise.reject(new TypeError('a bug'));
    const { store, results, drainWorker, countRemaining } = await setUp(createTasks(1, String), run, {
      handlerOverrides: { onDeadLetter },
    });
    for (const deferred of [1, 1, 0]) {
      await releaseTasks(store.db, 'q', Number.MAX_SAFE_INTEGER);
      await drainWorker();
      expect(await countRemaining()).toEqual({ ready: 0, deferred });
    }
    expect(results).toEqual(['0 SetAside']);
    expect(await readDeadLetters(store)).toEqual([{ payload: '{"n":0}', reason: 'it failed 3 times: a bug' }]);
  });

  test('dead-letters only the tasks whose results cannot be committed', async () => {
    async function commit(tx, results) {
      for (const result of results) await writeSetting(tx, `result ${result}`, true);
      if (results.includes(7)) await sql`insert into settings (key, value) values ('no value', null)`.execute(tx);
      if (results.includes(30) || results.includes('30 SetAside')) throw new RangeError('Invalid string length');
    }
    const run = async ({ payload }) => ({ result: payload.n });
    const { store, results, drainWorker, countRemaining } = await setUp(createTasks(50, String), run, {
      handlerOverrides: { commit, onDeadLetter },
    });
    await drainWorker();
    const others = [...Array(50).keys()].filter((n) => n !== 7 && n !== 30);
    expect(results.sort()).toEqual([...others, '7 SetAside'].sort());
    expect((await readDeadLetters(store)).map(({ payload }) => payload).sort()).toEqual(['{"n":30}', '{"n":7}']);
    expect(await countRemaining()).toEqual({ ready: 0, deferred: 0 });
  });

  test.for([
    ['the store fails', (tx, results) => results.length > 0 && sql`select * from lost`.execute(tx)],
    ['every commit fails', () => Promise.reject(new TypeError('lost'))],
  ])('dead-letters no task when %s', async ([, commit]) => {
    const { drainWorker, countRemaining } = await setUp(createTasks(5, String), async () => ({ result: 1 }), {
      handlerOverrides: { commit },
    });
    await expect(drainWorker()).rejects.toThrow('lost');
    expect(await countRemaining()).toEqual({ ready: 5, deferred: 0 });
  });

  test('bounds the bytes of results and of tasks in memory', async () => {
    const tasks = createTasks(30, String).map((task) => ({
      ...task,
      payload: task.payload.n < 10 ? 'x'.repeat(5e6) : '',
    }));
    const [now, peak] = [
      { results: 0, tasks: 0 },
      { results: 0, tasks: 0 },
    ];
    const increment = (kind) => {
      peak[kind] = Math.max(peak[kind], ++now[kind]);
    };
    const run = async ({ payload }) => {
      if (payload) increment('tasks');
      while (backpressure.waitForCapacity()) await backpressure.waitForCapacity();
      backpressure.addBytes(6e6);
      increment('results');
      return { result: payload.length };
    };
    const onCommitted = (batch) => {
      now.results -= batch.length;
      now.tasks -= batch.filter(Boolean).length;
    };
    const backpressure = new BackpressureLimit();
    const slots = new TaskSlots(createTestFetcher(), backpressure);
    const { drainWorker, countRemaining } = await setUp(tasks, run, {
      slots,
      handlerOverrides: { onCommitted },
    });
    await drainWorker();
    expect([peak, await countRemaining()]).toEqual([
      { results: 3, tasks: 4 },
      { ready: 0, deferred: 0 },
    ]);
  });
});

test('a transient failure gets three attempts, none before Retry-After, and a permanent failure one', () => {
  expect([1, 2, 3].map((attemptCount) => getRetryTime(createStatusFailure(503), attemptCount, 0))).toEqual([
    5 * MINUTE,
    HOUR,
    undefined,
  ]);
  expect(getRetryTime({ ...createStatusFailure(429), retryAt: 2 * HOUR }, 1, 0)).toBe(2 * HOUR);
  expect(getRetryTime(createStatusFailure(404), 1, 0)).toBeUndefined();
});
