import { execFileSync } from 'node:child_process';
import { writeFileSync } from 'node:fs';
import { expect, onTestFinished, test } from 'vitest';
import { sleep } from '../../src/common/time.js';
import { createAdmin, destroyClient } from '../../src/sinks/kafka/client.js';
import { resolveKafkaUrlSettings } from '../../src/sinks/kafka/settings.js';
import { createTempDirectory, runFountain } from '../support/command.js';
import { createDatabase, describeWith, getServer, startPrivateServer, startTcpProxy } from '../support/servers.js';
import {
  createFeedUrls,
  findRateLimitViolations,
  parseFeedUrls,
  range,
  startCluster,
  startSites,
  waitForAssignment,
  waitUntil,
} from './helpers.js';

const LONG_TIMEOUT = { timeout: 150_000 };

describeWith(['postgres', 'kafka', 'kcat'], 'a crawl by workers', () => {
  test.each(['--store', '--postgres'])('a worker that starts while its %s is unavailable joins later', async (flag) => {
    const cluster = await startCluster((await startSites()).web);
    const proxy = await startTcpProxy(getServer('postgres').port);
    onTestFinished(proxy.close);
    proxy.disconnect();
    const worker = cluster.startWorker('a', [flag, proxy.rewriteUrl(cluster.database.url)]);
    await waitUntil(() => worker.stderr.includes('waiting for it'));
    proxy.restore();
    await waitForAssignment(worker);
    expect((await worker.stop()).code).toBe(0);
  });

  test(
    'finds the same feeds as one process, with no more requests, and one request at a time per host',
    LONG_TIMEOUT,
    async () => {
      const sites = await startSites();
      const { web } = sites;
      const links = [
        ...range(40).flatMap((n) => [`http://blog-${n}.example/`, `http://blog-${n}.example/?p=1`]),
        ...range(20).map((n) => `http://short-${n + 40}.example/Ab1`),
        ...createFeedUrls(5, 4),
      ];
      const standalone = await runFountain(['crawl', '--state-dir', createTempDirectory(), ...web.flags], {
        input: links.join('\n'),
        env: web.env,
      });
      const expected = parseFeedUrls(standalone.stdout);
      expect(expected).toHaveLength(80);
      const standaloneRequestCount = web.requests.splice(0).length;

      const cluster = await startCluster(web);
      const output = await createDatabase();
      onTestFinished(output.drop);
      const workers = ['a', 'b', 'c'].map((name) =>
        cluster.startWorker(name, [cluster.file, '--postgres', output.url]),
      );
      await waitForAssignment(...workers);
      expect((await cluster.publish(links)).code).toBe(0);
      const queryFeedUrls = async () =>
        (await output.query('select rss_href from rss_feeds')).map((row) => row.rss_href);
      await waitUntil(async () => cluster.readFeedUrls().length >= 80 && (await queryFeedUrls()).length >= 80);
      for (const worker of workers) expect(await worker.readMetric('crawl_queue_lag')).toBe(0);
      for (const { code } of await Promise.all(workers.map((worker) => worker.stop()))) expect(code).toBe(0);

      expect(cluster.readFeedUrls()).toEqual(expected);
      expect((await queryFeedUrls()).sort()).toEqual(expected);
      expect(sites.maxConcurrencyPerHost).toBe(1);
      // CPU time is proportional to requests. scripts/bench/cluster.js measures the ratio itself.
      expect(web.requests.length).toBeLessThanOrEqual(standaloneRequestCount);
      const requests = sites.getRequests();
      expect(new Set(requests.map(({ workerName }) => workerName))).toEqual(new Set('abc'));
      expect(new Set(requests.map(({ host, workerName }) => host + workerName)).size).toBe(
        new Set(requests.map(({ host }) => host)).size,
      );

      // The offsets are committed, so the next worker consumes only new messages.
      const next = cluster.startWorker('d', [cluster.file]);
      await cluster.publish(['http://blog-100.example/']);
      await waitUntil(() => cluster.readFeedUrls().length === 81);
      expect((await next.stop()).stderr).toContain('1 feed from 1 link');
    },
  );

  test('a running worker applies a new block, and its filters', LONG_TIMEOUT, async () => {
    const sites = await startSites();
    const cluster = await startCluster(sites.web);
    const worker = cluster.startWorker('a', [cluster.file, '--search', '-"blog 2"']);
    await waitForAssignment(worker);
    expect((await runFountain(['block', 'blog-0.example', ...cluster.store])).code).toBe(0);
    // The block list is reloaded every two seconds.
    await sleep(3000);
    await cluster.publish(range(3).map((n) => `http://blog-${n}.example/`));
    await waitUntil(async () => (await cluster.database.query('select from feeds')).length === 2);
    await worker.stop();
    expect(cluster.readFeedUrls()).toEqual(['http://blog-1.example/main.rss']);
    expect(sites.getRequests().map(({ host }) => host)).not.toContain('blog-0.example');
  });

  test('survives a killed writer, a new worker and a restart of Postgres', LONG_TIMEOUT, async () => {
    const sites = await startSites();
    const postgres = await startPrivateServer('postgres');
    onTestFinished(postgres.remove);
    const cluster = await startCluster(sites.web, { postgres });
    const first = cluster.startWorker('a');
    await waitForAssignment(first);
    await waitForAssignment(first, cluster.startWorker('b'), cluster.startWorker('c'));
    const links = createFeedUrls(24, 16);
    await cluster.publish(links);
    await waitUntil(() => cluster.readFeedUrls().length >= 100);

    await first.stop('SIGKILL');
    const killedAt = Date.now();
    cluster.startWorker('d');
    await postgres.restart();
    await waitUntil(() => cluster.readFeedUrls().length >= links.length, 100_000);

    expect(cluster.readFeedUrls()).toEqual(links.sort());
    expect(sites.maxConcurrencyPerHost).toBe(1);
    expect(findRateLimitViolations(sites.getRequests())).toEqual([]);
    const reassignedHosts = new Set(
      sites.getRequests().flatMap(({ host, workerName }) => (workerName === 'a' ? host : [])),
    );
    expect(reassignedHosts.size).toBeGreaterThan(0);
    for (const reassignedHost of reassignedHosts) {
      const resumed = sites
        .getRequests()
        .find(({ host, workerName, at }) => host === reassignedHost && workerName !== 'a' && at > killedAt);
      expect(resumed.at - killedAt).toBeLessThan(60_000);
    }
  });

  test(
    "consumes other producers' messages from any partition, also after partitions are added",
    LONG_TIMEOUT,
    async () => {
      const sites = await startSites();
      const cluster = await startCluster(sites.web);
      const { topic } = cluster;
      const admin = await createAdmin(resolveKafkaUrlSettings(cluster.queue[1], {}));
      onTestFinished(() => destroyClient(admin));
      await admin.createTopics({ topics: [topic], partitions: 2 });
      const produceLinks = (partition, startIndex) => {
        const input = `${range(15)
          .map((n) => `http://blog-${startIndex + n}.example/\n`)
          .join('')}no link\n`;
        execFileSync('kcat', ['-b', getServer('kafka').broker, '-P', '-t', topic, '-p', partition, '-z', 'gzip'], {
          input,
        });
      };
      // Rows that the file already has are not appended again.
      writeFileSync(cluster.file, `http://blog-0.example/main.rss${'\t'.repeat(16)}\n`);
      const workers = [cluster.startWorker('a'), cluster.startWorker('b')];
      await waitForAssignment(...workers);
      produceLinks('0', 0);
      await waitUntil(() => cluster.readFeedUrls().length >= 15);
      expect(new Set(sites.getRequests().map(({ workerName }) => workerName))).toEqual(new Set('ab'));

      await admin.createPartitions({ topics: [{ name: topic, count: 5, assignments: null }] });
      produceLinks('4', 15);
      await waitUntil(() => cluster.readFeedUrls().length >= 30);
      await waitForAssignment(...workers);
      expect(cluster.readFeedUrls()).toEqual(
        range(30)
          .map((n) => `http://blog-${n}.example/main.rss`)
          .sort(),
      );
    },
  );

  test('rejects a worker with other outputs, another topic or another store', async () => {
    const { web } = await startSites();
    const cluster = await startCluster(web);
    await waitForAssignment(cluster.startWorker('a'));
    const other = await startCluster(web);
    for (const [flags, cause] of [
      [[], 'row outputs: expected tsv:'],
      [[cluster.file, '--live'], 'row filters: expected none, got --live'],
      [[cluster.file, ...other.queue], `topic: expected ${cluster.topic}, got ${other.topic}`],
      [other.store, 'use another store'],
    ]) {
      expect(await cluster.startWorker('b', flags).done).toMatchObject({
        code: 1,
        stderr: expect.stringContaining(cause),
      });
    }
  });
});

test.each([
  [['worker'], 'needs --queue'],
  [['worker', '--queue', 'kafka://127.0.0.1:1/links'], '--store postgres://'],
  [['worker', '--queue', '127.0.0.1:1'], 'Invalid Kafka URL: expected'],
  [['crawl', 'feeds.tsv', '--queue', 'kafka://127.0.0.1:1/links'], 'pass the file "feeds.tsv" to `fountain worker`'],
  [['crawl', '--no-adult', '--queue', 'kafka://127.0.0.1:1/links'], '--no-adult cannot be used with --queue'],
  [['refresh', '--queue', 'kafka://127.0.0.1:1/links'], "the workers' --store"],
  [['process', '--stdout', '--queue', 'kafka://127.0.0.1:1/links'], '--stdout cannot be used with --queue'],
])('%j is a usage error', async (args, cause) => {
  expect(await runFountain(args, { cwd: createTempDirectory() })).toMatchObject({
    code: 2,
    stderr: expect.stringContaining(cause),
  });
});
