import { expect, onTestFinished, test } from 'vitest';
import { getPartition, getPartitionShards } from '../../src/cluster/topic.js';
import { sleep } from '../../src/common/time.js';
import { computeShard, SHARD_COUNT } from '../../src/store/queue/tasks.js';
import { describeWith, getServer, startPrivateServer, startTcpProxy } from '../support/servers.js';
import {
  createFeedUrls,
  findRateLimitViolations,
  range,
  SESSION_TIMEOUT_MS,
  startCluster,
  startSites,
  waitForAssignment,
  waitUntil,
} from './helpers.js';

const LONG_TIMEOUT = { timeout: 150_000 };

test.each([1, 3, 64, 300])(
  '%i partitions cover every shard once, and a link maps to the partition of its shard',
  (count) => {
    const shards = range(count).flatMap((partition) => getPartitionShards([partition], count));
    expect(shards.sort((a, b) => a - b)).toEqual(range(SHARD_COUNT));
    for (const site of ['a.example', 'b.example']) {
      expect(getPartitionShards([getPartition(site, count)], count)).toContain(computeShard(site));
    }
  },
);

async function startBusyCluster(servers, getFlags = () => []) {
  const sites = await startSites();
  const cluster = await startCluster(sites.web, servers);
  const links = createFeedUrls(10, 25);
  await cluster.publish(links);
  const first = cluster.startWorker('a', [cluster.file, ...getFlags(cluster)]);
  await waitUntil(() => sites.getRequests().length >= 60);
  const getWorkerRequests = (name, since = 0) =>
    sites.getRequests().filter(({ workerName, at }) => workerName === name && at > since);
  const expectEachRowOnce = async () => {
    await waitUntil(() => cluster.readFeedUrls().length >= links.length);
    expect(cluster.readFeedUrls()).toEqual(links.sort());
    expect(sites.maxConcurrencyPerHost).toBe(1);
    expect(findRateLimitViolations(sites.getRequests())).toEqual([]);
  };
  return { cluster, first, getWorkerRequests, expectEachRowOnce };
}

describeWith(['postgres', 'kafka'], 'a worker releases its shards', () => {
  test('in a rebalance, even while its store is unavailable', LONG_TIMEOUT, async () => {
    const proxy = await startTcpProxy(getServer('postgres').port);
    onTestFinished(proxy.close);
    const getProxyFlags = ({ database }) => ['--store', proxy.rewriteUrl(database.url)];
    const { cluster, getWorkerRequests, expectEachRowOnce } = await startBusyCluster(undefined, getProxyFlags);
    proxy.disconnect();
    cluster.startWorker('b');
    await waitUntil(() => getWorkerRequests('b').length >= 15);
    expect(getWorkerRequests('a', getWorkerRequests('b')[0].at - 4000)).toEqual([]);
    proxy.restore();
    await expectEachRowOnce();
  });

  test('when it resumes from a pause longer than its session timeout', LONG_TIMEOUT, async () => {
    const { cluster, first, getWorkerRequests, expectEachRowOnce } = await startBusyCluster();
    first.child.kill('SIGSTOP');
    cluster.startWorker('b');
    await waitUntil(() => getWorkerRequests('b').length >= 20);
    const resumedAt = Date.now();
    first.child.kill('SIGCONT');
    await sleep(4000);
    expect(getWorkerRequests('a', resumedAt)).toEqual([]);
    await expectEachRowOnce();
    expect(getWorkerRequests('a', resumedAt)).not.toEqual([]);
  });

  test('before its session expires, when the broker stops responding', LONG_TIMEOUT, async () => {
    const proxy = await startTcpProxy(() => kafka.port);
    const kafka = await startPrivateServer('kafka', { FOUNTAIN_KAFKA_PROXY_PORT: proxy.port });
    onTestFinished(() => kafka.remove().then(proxy.close));
    const { first, getWorkerRequests, expectEachRowOnce } = await startBusyCluster({
      broker: `127.0.0.1:${proxy.port}`,
    });
    proxy.stall();
    const stalledAt = Date.now();
    await sleep(SESSION_TIMEOUT_MS + 2000);
    expect(getWorkerRequests('a', stalledAt + SESSION_TIMEOUT_MS * 0.9)).toEqual([]);
    expect(await first.readMetric('worker_shards')).toBe(0);
    proxy.restore();
    await waitForAssignment(first);
    await expectEachRowOnce();
  });
});
