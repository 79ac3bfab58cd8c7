import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { decodeLinkMessage, encodeLinkMessage } from '../../src/cluster/link-messages.js';
import { getPartition } from '../../src/cluster/topic.js';
import { createFeedLinkTag, createResponseRecord, gzipRecords } from '../sources/warc-fixtures.js';
import { createTempDirectory, runFountain, startFountain } from '../support/command.js';
import { startJetstreamServer } from '../support/jetstream.js';
import { createUniqueName, describeWith, getServer, readTopic, startTcpProxy } from '../support/servers.js';
import { startCluster, startSites, waitForAssignment, waitUntil } from './helpers.js';

describeWith(['postgres', 'kafka'], 'archives with --queue', () => {
  test('workers fetch only the advertised feeds, and none under --no-fetch', { timeout: 150_000 }, async () => {
    const { web } = await startSites();
    const cluster = await startCluster(web);
    const worker = cluster.startWorker('a');
    await waitForAssignment(worker);
    for (const [host, ...flags] of [['blog-1'], ['blog-2', '--no-fetch']]) {
      const path = join(createTempDirectory(), 'pages.warc.gz');
      writeFileSync(
        path,
        gzipRecords([createResponseRecord(`http://${host}.example/story`, createFeedLinkTag('/old.rss'))]),
      );
      expect((await cluster.run('crawl', ...cluster.queue, '--from', path, ...flags)).code).toBe(0);
    }
    await waitUntil(() => cluster.readFeedUrls().length === 2);
    await worker.stop();
    expect(cluster.readFeedUrls()).toEqual(['http://blog-1.example/old.rss', 'http://blog-2.example/old.rss']);
    const requestedUrls = web.requests.map(({ url }) => url).filter((url) => !url.endsWith('/robots.txt'));
    expect(requestedUrls).toEqual(['http://blog-1.example/old.rss']);
  });
});

function roundTrip(link, source, mode) {
  const { value, headers } = encodeLinkMessage(link, source, mode);
  const pairs = Object.entries(headers).map((pair) => pair.map((text) => Buffer.from(text)));
  return decodeLinkMessage({ value: Buffer.from(value), headers: pairs });
}

test('a message preserves the source, a missing scheme, an adult label, and only the bucket of an account', () => {
  expect(roundTrip({ url: 'A.example/x#top' }, 'stdin')).toEqual({ source: 'stdin', links: [{ url: 'a.example/x' }] });
  const url = 'https://a.example/';
  expect(roundTrip({ url, accountBucket: 1000 }, 'firehose')).toEqual({
    source: 'firehose',
    links: [{ url, accountBucket: 1000 }],
  });
  expect(roundTrip({ url, accountBucket: 1000, isAdult: true }, 'firehose').links).toEqual([
    { url, isAdult: true, accountBucket: 1000 },
  ]);
});

test('a message preserves commas in its URL, archived page metadata, and the crawl mode', () => {
  const advertised = [{ href: 'https://a.example/feed', title: 'Tü', isUnsure: true, isSubfeed: true }];
  const link = { url: 'https://a.example/x/,y;', postedAt: 5, advertised, isRatedAdult: true };
  const mode = { isListOnly: true };
  expect(roundTrip(link, 'stdin', mode).links).toEqual([{ ...link, mode }]);
});

test('a message from another producer may be empty, or have several lines', () => {
  expect(decodeLinkMessage({ value: null, headers: [[null, null]] }).links).toEqual([]);
  const { links } = decodeLinkMessage({
    value: Buffer.from('\ufeffa.example\r\n\r\n# note\n"http://b.example/"'),
    headers: [],
  });
  expect(links).toEqual([{ url: 'a.example' }, { url: 'http://b.example/' }]);
});

describeWith(['kafka', 'kcat'], 'crawl --queue', () => {
  const readPayloads = async (topic) => (await readTopic(topic)).map(({ payload }) => payload).sort();

  test("creates the topic, and publishes normalized links to their sites' partitions", async () => {
    const topic = createUniqueName();
    const input = 'https://www.a.example/x?utm_source=y#z\nhttps://user:word@b.example/\nno link\nc.example\n';
    const { code, stdout, stderr } = await runFountain(
      ['crawl', '--queue', `kafka://${getServer('kafka').broker}/${topic}`],
      { input },
    );
    expect({ code, stdout }).toEqual({ code: 0, stdout: '' });
    expect(stderr).toBe('2 of 4 links published; skipped: 1 SecretInLink, 1 NotALink\n');
    expect((await readTopic(topic)).sort((a, b) => a.key.localeCompare(b.key))).toMatchObject([
      { key: 'a.example', payload: 'https://www.a.example/x', partition: getPartition('a.example', 64) },
      { key: 'c.example', payload: 'c.example/', partition: getPartition('c.example', 64) },
    ]);
  });

  async function createUnavailableBroker() {
    const proxy = await startTcpProxy(getServer('kafka').port);
    onTestFinished(proxy.close);
    proxy.disconnect();
    const topic = createUniqueName();
    return { proxy, topic, crawl: ['crawl', '--queue', `kafka://127.0.0.1:${proxy.port}/${topic}`] };
  }

  test('waits for an unavailable broker, and reports the unpublished count when stopped', async () => {
    const { proxy, topic, crawl } = await createUnavailableBroker();
    const [waiting, stopped] = ['http://a.example/', 'http://b.example/'].map((input) =>
      startFountain(crawl, { input }),
    );
    await waitUntil(() => [waiting, stopped].every(({ stderr }) => stderr.includes('waiting for it')));
    expect(await stopped.stop()).toMatchObject({
      code: 1,
      stderr: expect.stringContaining('1 link(s) that were read'),
    });
    proxy.restore();
    expect((await waiting.done).code).toBe(0);
    expect(await readPayloads(topic)).toEqual(['http://a.example/']);
  });

  test('advances the firehose cursor only past links that the broker has acknowledged', async () => {
    const { proxy, topic, crawl } = await createUnavailableBroker();
    const jetstream = await startJetstreamServer();
    onTestFinished(jetstream.close);
    const args = [...crawl, '--jetstream', jetstream.url, '--state-dir', createTempDirectory()];
    const first = startFountain(args);
    await waitUntil(jetstream.isListenedTo);
    jetstream.publish('http://a.example/');
    await waitUntil(() => first.stderr.includes('waiting for it'));
    jetstream.publish('http://b.example/');
    expect((await first.stop()).code).toBe(0);

    proxy.restore();
    const second = startFountain(args);
    await waitUntil(async () => (await readPayloads(topic).catch(() => [])).length >= 2);
    expect((await second.stop()).code).toBe(0);
    expect(await readPayloads(topic)).toEqual(['http://a.example/', 'http://b.example/']);
  });
});
