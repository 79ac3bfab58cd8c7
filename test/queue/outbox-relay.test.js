import { once } from 'node:events';
import { expect, test } from 'vitest';
import { OutboxRelay } from '../../src/queue/outbox-relay.js';
import { runWithRelays } from '../../src/queue/task-group.js';
import { addToOutbox, countOutbox } from '../../src/store/queue/outbox.js';
import { describeOnBothEngines, openTestStore } from '../store/engines.js';
import { createTempDirectory } from '../support/command.js';
import { waitUntil } from '../support/http.js';

const RECORDS = [1, 2, 3, 4, 5];
const UNAVAILABLE = { kind: 'unavailable', reason: 'no response' };

/** `onSend` may return the outcome of a send; otherwise the batch is accepted. */
async function setUp(storeOptions, onSend = () => {}, options = {}) {
  const store = await openTestStore(storeOptions);
  await addToOutbox(store.db, 'out', RECORDS);
  const [accepted, notices] = [[], []];
  const send = async (records, signal) => {
    const outcome = (await onSend(records, signal)) ?? { kind: 'accepted' };
    if (outcome.kind === 'accepted') accepted.push(...records);
    return outcome;
  };
  const sink = { id: 'out', batchSize: 2, send };
  const createRelay = () => new OutboxRelay({ store, sink, onNotice: (text) => notices.push(text), ...options });
  return { store, accepted, notices, createRelay, countRemaining: () => countOutbox(store.db, 'out') };
}

const drain = (...relays) => runWithRelays(relays, undefined, async () => {});

describeOnBothEngines('the outbox relay', (storeOptions) => {
  test('retries an unavailable sink, keeps the order, and dead-letters rejected records', async () => {
    const outcomes = [undefined, UNAVAILABLE, { kind: 'accepted', rejected: [{ index: 1, reason: 'too long' }] }];
    const { store, accepted, notices, createRelay, countRemaining } = await setUp(await storeOptions(), () =>
      outcomes.shift(),
    );
    const relay = createRelay();
    await drain(relay);
    expect([accepted, relay.deliveredCount, await countRemaining()]).toEqual([RECORDS, 4, 0]);
    expect(await store.db.selectFrom('rejected').selectAll().execute()).toMatchObject([{ payload: '4' }]);
    expect(notices.join('\n')).toMatch(/unavailable.*no response\nout is available again\n.*too long$/);
  });

  test('sends large records in batches of a few megabytes', async () => {
    const store = await openTestStore(await storeOptions());
    await addToOutbox(store.db, 'out', [...Array(5).fill('x'.repeat(5e6)), 1, 2]);
    const sizes = [];
    const send = async (records) => sizes.push(records.length) && { kind: 'accepted' };
    await drain(new OutboxRelay({ store, sink: { id: 'out', batchSize: 500, send } }));
    expect(sizes).toEqual([2, 2, 3]);
  });

  test('is done by only one of two relays that share a store', async () => {
    const { accepted, createRelay } = await setUp(await storeOptions());
    await runWithRelays([createRelay(), createRelay()], undefined, () =>
      waitUntil(() => expect(accepted).toContain(5)),
    );
    expect(accepted).toEqual(RECORDS);
  });
});

const createSqliteOptions = () => ({ stateDir: createTempDirectory() });

test('reaching the limit aborts the producer, and the remaining records stay in the outbox', async () => {
  const { accepted, createRelay, countRemaining } = await setUp(createSqliteOptions(), undefined, { limit: 3 });
  await runWithRelays([createRelay()], undefined, (signal) => once(signal, 'abort'));
  expect([accepted, await countRemaining()]).toEqual([[1, 2, 3], 2]);
});

test('a permanent sink error aborts the producer, and no record is lost', async () => {
  const { createRelay, countRemaining } = await setUp(createSqliteOptions(), () =>
    Promise.reject(new Error('the disk is full')),
  );
  await expect(runWithRelays([createRelay()], undefined, (signal) => once(signal, 'abort'))).rejects.toThrow('is full');
  expect(await countRemaining()).toBe(5);
});

test('draining stops after drainTimeoutMs if the sink stays unavailable', async () => {
  const { createRelay, countRemaining } = await setUp(createSqliteOptions(), () => UNAVAILABLE, {
    drainTimeoutMs: 100,
  });
  const relay = createRelay();
  await drain(relay);
  expect([relay.lastError, await countRemaining()]).toEqual(['no response', 5]);
});

test('a sink that hangs does not block shutdown', async () => {
  const { createRelay, countRemaining } = await setUp(createSqliteOptions(), (_, signal) =>
    once(signal, 'abort').then(() => UNAVAILABLE),
  );
  await runWithRelays([createRelay()], AbortSignal.timeout(50), (signal) => once(signal, 'abort'));
  expect(await countRemaining()).toBe(5);
});
