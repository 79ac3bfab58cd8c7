import { producerSendsChannel } from '@platformatic/kafka';
import { afterAll, afterEach, beforeAll, expect, onTestFinished, test, vi } from 'vitest';
import { FountainError } from '../../src/common/errors.js';
import { sleep } from '../../src/common/time.js';
import { createConsumer } from '../../src/sinks/kafka/client.js';
import { resolveKafkaSettings, resolveKafkaUrlSettings } from '../../src/sinks/kafka/settings.js';
import { openKafkaSink } from '../../src/sinks/kafka/sink.js';
import {
  createUniqueName,
  describeWith,
  getServer,
  readTopic,
  startPrivateServer,
  startTcpProxy,
} from '../support/servers.js';

const ACCEPTED = { kind: 'accepted' };
const createMessage = (key, bytes = 10) => ({ key, value: 'x'.repeat(bytes) });
const getSortedKeys = (messages) => messages.map(({ key }) => key).sort();
const createPlainSettings = (broker) => resolveKafkaUrlSettings(`kafka://${broker}/${createUniqueName()}`, {});

async function openSink(settings) {
  const sink = await openKafkaSink(settings, (record) => record);
  onTestFinished(() => sink.close());
  return sink;
}

function createSecureSettings(flags) {
  const { tlsBroker, caFile, username, password } = getServer('kafka');
  const credentials = { saslUsername: username, saslPassword: password };
  return resolveKafkaSettings(
    { kafkaBootstrapServers: tlsBroker, kafkaTopic: createUniqueName(), kafkaCaFile: caFile, ...credentials, ...flags },
    {},
  );
}

describeWith(['kafka', 'kcat'], 'the Kafka sink', () => {
  test('kcat reads the key, value and headers', async () => {
    const settings = createPlainSettings(getServer('kafka').broker);
    const sink = await openSink(settings);
    expect(await sink.send([{ key: 'clé', value: '日本語 🎉', headers: { 'content-type': 'a/b' } }])).toEqual(ACCEPTED);
    expect(await readTopic(settings.topic)).toMatchObject([
      { key: 'clé', payload: '日本語 🎉', headers: ['content-type', 'a/b'] },
    ]);
  });

  test('waits for all replicas', async () => {
    const acks = [];
    const subscriber = { start: ({ options }) => acks.push(options.acks) };
    producerSendsChannel.subscribe(subscriber);
    onTestFinished(() => producerSendsChannel.unsubscribe(subscriber));
    await (await openSink(createPlainSettings(getServer('kafka').broker))).send([createMessage('a')]);
    expect(acks).toEqual([-1]);
  });

  test('writes with SASL over TLS', async () => {
    const settings = createSecureSettings();
    expect(await (await openSink(settings)).send([createMessage('a')])).toEqual(ACCEPTED);
    expect(getSortedKeys(await readTopic(settings.topic, { overTls: true }))).toEqual(['a']);
  });

  test('writes with an Event Hubs connection string', async () => {
    const { connectionString, connectionTopic } = getServer('kafka');
    const key = createUniqueName();
    expect(await (await openSink(createSecureSettings({ connectionString }))).send([createMessage(key)])).toEqual(
      ACCEPTED,
    );
    expect(getSortedKeys(await readTopic(connectionTopic, { overTls: true }))).toContain(key);
  });

  test('a wrong password fails immediately, and is not revealed', async () => {
    const error = await openSink(createSecureSettings({ saslPassword: 'hunter2' })).catch((thrown) => thrown);
    expect(error).toBeInstanceOf(FountainError);
    expect(error.message).toContain('rejected the username, password');
    expect(error.message).not.toContain('hunter2');
  });

  test.each([
    ['an untrusted certificate', { kafkaCaFile: undefined }, 'KAFKA_CA_FILE'],
    ['disabled TLS', { kafkaTls: false }, 'TLS'],
    ['a missing SASL configuration', { saslUsername: undefined, saslPassword: undefined }, 'SASL'],
  ])('%s is reported, and no record is rejected', async (_, flags, hint) => {
    const sink = await openSink(createSecureSettings(flags));
    expect(await sink.send([createMessage('a', 900_000)])).toEqual({
      kind: 'unavailable',
      reason: expect.stringContaining(hint),
    });
  });

  test('delivers a multi-megabyte batch once and in order, except the oversized record', async () => {
    const settings = createPlainSettings(getServer('kafka').broker);
    const records = Array.from({ length: 100 }, (_, n) => ({ key: 'same', value: `${n} `.padEnd(60_000) }));
    const outcome = await (await openSink(settings)).send(records.toSpliced(40, 0, createMessage('huge', 1_100_000)));
    expect(outcome).toEqual({ ...ACCEPTED, rejected: [{ index: 40, reason: expect.stringContaining('too large') }] });
    const numbers = (await readTopic(settings.topic)).map(({ payload }) => Number(payload));
    expect(numbers).toEqual([...records.keys()]);
  });

  test('a group assigns no partition until its members have revoked theirs', async () => {
    const settings = createPlainSettings(getServer('kafka').broker);
    await openSink(settings);
    const groupId = createUniqueName();
    const log = [];
    async function joinGroup(name) {
      let isOwner = false;
      const beforeJoin = async () => {
        if (!isOwner) return;
        await sleep(1000);
        isOwner = false;
        log.push(`${name} revoked`);
      };
      const consumer = await createConsumer(settings, {
        groupId,
        heartbeatInterval: 200,
        maxWaitTime: 200,
        beforeJoin,
      });
      onTestFinished(() => consumer.close(true));
      consumer.on('consumer:group:join', ({ assignments }) => {
        isOwner = true;
        log.push(`${name} has ${assignments[0].partitions.length}`);
      });
      await consumer.consume({ topics: [settings.topic] });
    }
    await joinGroup('first');
    await joinGroup('second');
    await vi.waitFor(() => expect(log).toHaveLength(4), 10_000);
    expect(log.slice(0, 2)).toEqual(['first has 4', 'first revoked']);
    expect(log.slice(2).sort()).toEqual(['first has 2', 'second has 2']);
  });
});

describeWith(['kafka', 'kcat'], 'the Kafka sink, with a faulty broker that disconnects on requests near 1 MB', () => {
  let kafka;
  let proxy;
  beforeAll(async () => {
    proxy = await startTcpProxy(() => kafka.port);
    kafka = await startPrivateServer('kafka', {
      FOUNTAIN_KAFKA_PROXY_PORT: proxy.port,
      FOUNTAIN_KAFKA_PROPERTIES: 'socket.request.max.bytes=1046528',
    });
  });
  afterEach(() => proxy.restore());
  afterAll(async () => {
    await kafka?.remove();
    await proxy.close();
  });

  const batch = [createMessage('large', 900_000), createMessage('small')];
  const UNAVAILABLE = { kind: 'unavailable', reason: expect.any(String) };
  const createProxiedSettings = () => createPlainSettings(`127.0.0.1:${proxy.port}`);

  test('rejects the record that causes the disconnect, and delivers the later ones', async () => {
    const settings = createProxiedSettings();
    const outcome = await (await openSink(settings)).send([createMessage('huge', 1_047_000), ...batch]);
    expect(outcome).toEqual({
      ...ACCEPTED,
      rejected: [{ index: 0, reason: expect.stringContaining('closes the connection') }],
    });
    expect(getSortedKeys(await readTopic(settings.topic, { kafka }))).toEqual(['large', 'small']);
  });

  test.each(['disconnect', 'stall'])('a network %s rejects no record', async (fault) => {
    const settings = createProxiedSettings();
    const sink = await openSink(settings);
    proxy[fault]();
    expect(await sink.send(batch)).toEqual(UNAVAILABLE);
    proxy.restore();
    expect(await sink.send(batch)).toEqual(ACCEPTED);
    expect(getSortedKeys(await readTopic(settings.topic, { kafka }))).toEqual(['large', 'small']);
  });

  test('a leader that closes every connection rejects no record, although the bootstrap broker responds', async () => {
    const sink = await openSink(createPlainSettings(kafka.broker));
    proxy.disconnect();
    expect(await sink.send(batch)).toEqual(UNAVAILABLE);
  });

  test('a signal aborts the wait for an unresponsive broker', async () => {
    const sink = await openSink(createProxiedSettings());
    proxy.stall();
    expect(await sink.send(batch, AbortSignal.timeout(100))).toEqual({
      kind: 'unavailable',
      reason: expect.stringContaining('aborted'),
    });
  });

  test('opens while the broker is down, and delivers after it restarts', async () => {
    const settings = createProxiedSettings();
    await kafka.stop();
    const sink = await openSink(settings);
    expect(await sink.send(batch)).toEqual(UNAVAILABLE);
    await kafka.start();
    await vi.waitFor(async () => expect(await sink.send(batch)).toEqual(ACCEPTED), 30_000);
    expect(new Set(getSortedKeys(await readTopic(settings.topic, { kafka })))).toEqual(new Set(['large', 'small']));
  }, 120_000);
});
