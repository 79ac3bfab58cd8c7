import { CloudEvent } from 'cloudevents';
import { MongoClient } from 'mongodb';
import { afterAll, afterEach, beforeAll, expect, onTestFinished, test, vi } from 'vitest';
import { listFeeds, processFeeds } from '../../src/follow/index.js';
import {
  createUniqueName,
  describeWith,
  getServer,
  readTopic,
  scanTable,
  startPrivateServer,
  startTcpProxy,
} from '../support/servers.js';
import {
  createCommandRunner,
  createRss,
  createStoreOptions,
  getEventTitles,
  parseJsonLines,
  startSite,
} from './follow-helpers.js';

const getMessageTitles = (messages) => getEventTitles(messages.map(({ payload }) => JSON.parse(payload))).sort();

async function setUpFollowedFeed(pages) {
  const [options, site] = await Promise.all([createStoreOptions(), startSite(pages)]);
  const commands = createCommandRunner(options);
  await commands.run(['add', site.url('/feed')]);
  return { options, site, ...commands };
}

describeWith(['kafka', 'kcat'], 'items to Kafka', () => {
  test("RSS Bridge's variables produce CloudEvents with SASL over TLS, and a second run adds none", async () => {
    const { tlsBroker, caFile, username, password } = getServer('kafka');
    const { run } = await setUpFollowedFeed({
      '/feed': createRss(['a', { name: 'huge', text: 'x'.repeat(2e6) }, 'b']),
    });
    const env = {
      KAFKA_BOOTSTRAP_SERVERS: tlsBroker,
      KAFKA_TOPIC: createUniqueName(),
      SASL_USERNAME: username,
      SASL_PASSWORD: password,
      KAFKA_CA_FILE: caFile,
    };
    const first = await run(['process', '--once'], { env });
    expect(first).toEqual({ code: 0, stdout: '', stderr: expect.stringContaining('1 rejected') });
    expect((await run(['process', '--once'], { env })).code).toBe(0);
    const messages = await readTopic(env.KAFKA_TOPIC, { overTls: true });
    expect(getMessageTitles(messages)).toEqual(['a', 'b']);
    for (const { key, payload, headers } of messages) {
      const event = new CloudEvent(JSON.parse(payload));
      expect([event.validate(), event.subject]).toEqual([true, key]);
      expect(headers).toEqual(['content-type', 'application/cloudevents+json']);
    }
  });

  test('a connection string overrides the other flags', async () => {
    const { connectionString, connectionTopic, caFile } = getServer('kafka');
    const name = createUniqueName();
    const { run } = await setUpFollowedFeed({ '/feed': createRss([name]) });
    const otherFlags = ['--kafka-bootstrap-servers', '127.0.0.1:1', '--kafka-topic', 'other', '--log-level', 'INFO'];
    expect(
      (await run(['process', '--once', '-c', connectionString, '--kafka-ca-file', caFile, ...otherFlags])).code,
    ).toBe(0);
    expect((await readTopic(connectionTopic, { overTls: true })).map(({ key }) => key)).toContain(`id-${name}`);
  });
});

describeWith(['kafka', 'kcat'], 'items to a broker that becomes unavailable', () => {
  let kafka;
  let proxy;
  beforeAll(async () => {
    proxy = await startTcpProxy(() => kafka.port);
    kafka = await startPrivateServer('kafka', { FOUNTAIN_KAFKA_PROXY_PORT: proxy.port });
  });
  afterEach(() => proxy.restore());
  afterAll(async () => {
    await kafka?.remove();
    await proxy.close();
  });
  const getKafkaFlags = (topic) => ['--kafka-bootstrap-servers', `127.0.0.1:${proxy.port}`, '--kafka-topic', topic];
  const waitForTitles = (topic, titles) =>
    vi.waitFor(async () => expect([...new Set(getMessageTitles(await readTopic(topic, { kafka })))]).toEqual(titles), {
      timeout: 30_000,
      interval: 500,
    });

  test('an outage blocks no other output and loses no item', async () => {
    const topic = createUniqueName();
    const { site, start } = await setUpFollowedFeed({ '/feed': createRss(['a']) });
    const running = start(['process', '--interval', '1s', '--stdout', ...getKafkaFlags(topic)]);
    await waitForTitles(topic, ['a']);
    proxy.disconnect();
    site.pages['/feed'] = createRss(['b']);
    await vi.waitFor(() => expect(running.stderr).toContain('is unavailable'), 30_000);
    site.pages['/feed'] = createRss(['c']);
    await vi.waitFor(() => expect(getEventTitles(parseJsonLines(running.stdout))).toEqual(['a', 'b', 'c']), 30_000);
    proxy.restore();
    await waitForTitles(topic, ['a', 'b', 'c']);
    expect((await running.stop()).code).toBe(0);
  });

  test('items in flight at SIGKILL are delivered by the next run', async () => {
    const topic = createUniqueName();
    const { site, start, run } = await setUpFollowedFeed({ '/feed': createRss(['a']) });
    const running = start(['process', '--interval', '1s', '--stdout', ...getKafkaFlags(topic)]);
    await waitForTitles(topic, ['a']);
    proxy.stall();
    site.pages['/feed'] = createRss(['b']);
    await vi.waitFor(() => expect(running.stdout).toContain('id-b'), 30_000);
    await running.stop('SIGKILL');
    site.pages['/feed'] = createRss([]);
    proxy.restore();
    expect((await run(['process', '--once'])).stderr).toContain('1 item(s) are pending for kafka://');
    expect((await run(['process', '--once', ...getKafkaFlags(topic)])).code).toBe(0);
    await waitForTitles(topic, ['a', 'b']);
  });
});

describeWith('hbase', 'items to HBase', () => {
  test("HBase's scan shows the mapped columns under the event id", async () => {
    const words = 'The river rose in the night, and the town woke to water. '.repeat(12).trim();
    const html = `<html><body><nav>Menu</nav><article><p>${words}</p></article></body></html>`;
    const { run } = await setUpFollowedFeed({
      '/feed': createRss([{ name: 'a', date: '2024-03-04' }]),
      '/posts/a': html,
    });
    const table = createUniqueName();
    const columns =
      'feedTitle,feedItemPubDate:raw,decodedPubTime:at,feedItemAuthor:by,fullText:html,bestGuessRelevantText:text';
    const flags = [
      '--hbase-url',
      getServer('hbase').url,
      '--hbase-table',
      table,
      '--hbase-family',
      'f',
      '--columns',
      columns,
    ];
    expect(await run(['process', '--once', ...flags])).toMatchObject({ code: 0, stdout: '' });
    const [{ id }] = parseJsonLines((await run(['process', '--once'])).stdout);
    expect(await scanTable(table)).toEqual({
      [id]: {
        'f:feedTitle': 'The Daily',
        'f:raw': 'Mon, 04 Mar 2024 00:00:00 GMT',
        'f:at': '2024-03-04T00:00:00.000Z',
        'f:by': '',
        'f:html': html,
        'f:text': words,
      },
    });
  });
});

test('`--once` to an unavailable output exits 1, and keeps its items', async () => {
  const { run } = await setUpFollowedFeed({ '/feed': createRss(['a']) });
  const unavailableOutputFlags = ['--hbase-url', 'http://127.0.0.1:1', '--hbase-table', 'items'];
  const { code, stdout, stderr } = await run(['process', '--once', '--stdout', ...unavailableOutputFlags]);
  expect([code, getEventTitles(parseJsonLines(stdout))]).toEqual([1, ['a']]);
  expect(stderr).toContain('1 item(s) are kept for the next run to hbase');
});

describeWith('mongodb', 'sources from MongoDB', () => {
  async function setUpPublishers() {
    const items = [
      { name: 'after', date: '2014-03-04T05:00Z' },
      { name: 'before', date: '2014-03-04T04:30Z' },
    ];
    const watermarks = { text: 'Tue Mar 04 10:15:00 IST 2014', date: new Date('2014-03-04T04:45Z') };
    const site = await startSite({ '/text': createRss(items), '/date': createRss(items), '/none': createRss(items) });
    const mongodb = getServer('mongodb').url + createUniqueName();
    const client = new MongoClient(mongodb);
    const db = client.db();
    onTestFinished(() => db.dropDatabase().finally(() => client.close()));
    const createSourceDocument = (name) => ({
      country: 'India',
      state: 'All India',
      publisherName: name,
      url: site.url(`/${name}`),
    });
    await db.collection('FeedSource').insertMany([...['text', 'date', 'none'].map(createSourceDocument), { url: 7 }]);
    const status = db.collection('ExtractionStatus');
    await status.insertMany(
      Object.entries(watermarks).map(([publisherName, lastExtractedTs]) => ({ publisherName, lastExtractedTs })),
    );
    const readWatermarks = async () =>
      Object.fromEntries(
        (await status.find().toArray()).map((document) => [document.publisherName, document.lastExtractedTs]),
      );
    return {
      site,
      db,
      marks: watermarks,
      readMarks: readWatermarks,
      options: { ...(await createStoreOptions()), mongodb, once: true },
    };
  }

  test('lastExtractedTs filters only the first poll, and is written back with its original type', async () => {
    const { site, db, readMarks: readWatermarks, options } = await setUpPublishers();
    const actual = [];
    const onItems = (events) =>
      void actual.push(...events.map(({ source, subject }) => `${new URL(source).pathname} ${subject}`));
    const startedAt = Date.now() - 1000;
    await processFeeds({ ...options, onItems });
    expect(actual.splice(0).sort()).toEqual(['/date id-after', '/none id-after', '/none id-before', '/text id-after']);
    const { text, date, none } = await readWatermarks();
    expect(text).toMatch(/^\w{3} \w{3} \d\d \d\d:\d\d:\d\d UTC \d{4}$/);
    expect(Math.min(Date.parse(text), date.getTime(), none.getTime())).toBeGreaterThan(startedAt);

    site.pages['/text'] = createRss([{ name: 'backdated', date: '2001-01-01' }]);
    await db.collection('FeedSource').deleteOne({ publisherName: 'none' });
    await processFeeds({ ...options, onItems });
    expect(actual).toEqual(['/text id-backdated']);
    expect((await listFeeds(options)).map(({ name }) => name)).toEqual(['date', 'text']);
  });

  test('no watermark is written while an output has undelivered items', async () => {
    const { marks: watermarks, readMarks: readWatermarks, options } = await setUpPublishers();
    const hbase = { url: 'http://127.0.0.1:1', table: 'items', family: 'f' };
    const { outputs } = await processFeeds({ ...options, hbase, onItems: () => {}, drainTimeoutMs: 0 });
    expect(outputs.map(({ waiting }) => waiting)).toEqual([0, 4]);
    expect(await readWatermarks()).toEqual(watermarks);
  });
});
