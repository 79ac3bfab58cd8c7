import { expect, test } from 'vitest';
import { searchItems } from '../../src/follow/index.js';
import { startFountain } from '../support/command.js';
import { describeWith } from '../support/servers.js';
import { createFeedUrls, startCluster, startSites, waitForAssignment, waitUntil } from './helpers.js';

const LONG_TIMEOUT = { timeout: 150_000 };
const getStdoutLines = (workers) => workers.flatMap(({ stdout }) => stdout.split('\n').filter(Boolean));

describeWith(['postgres', 'kafka'], 'refreshes and polls', () => {
  test('run on the workers that own the sites, and cannot run standalone at the same time', LONG_TIMEOUT, async () => {
    const sites = await startSites();
    const cluster = await startCluster(sites.web);
    const workerFlags = [cluster.file, '--stdout', '--archive', '--since', '100y'];
    const workers = ['a', 'b'].map((name) => cluster.startWorker(name, workerFlags));
    const feeds = createFeedUrls(12, 1);
    await waitForAssignment(...workers);
    await cluster.publish(feeds);
    await waitUntil(() => cluster.readFeedUrls().length === 12);
    const owners = new Map(sites.getRequests().map(({ host, workerName }) => [host, workerName]));

    for (const command of ['refresh', 'process']) {
      expect(await cluster.run(command)).toMatchObject({ code: 1, stderr: expect.stringContaining('is running on') });
    }
    sites.title = 'Second';
    sites.web.requests.length = 0;
    expect((await cluster.run('refresh', '--older-than', '0', ...cluster.queue)).code).toBe(0);
    await waitUntil(
      async () => (await cluster.database.query("select from feeds where title ^@ 'Second'")).length === 12,
    );
    // robots.txt is cached from the crawl.
    expect(sites.web.requests.map(({ url }) => url).sort()).toEqual(feeds.sort());
    for (const { host, workerName } of sites.getRequests()) expect(workerName).toBe(owners.get(host));

    expect((await cluster.run('add', '--allow-private', ...feeds)).code).toBe(0);
    await waitUntil(() => getStdoutLines(workers).length >= 24);
    sites.title = 'Third';
    sites.web.requests.length = 0;
    expect((await cluster.run('process', ...cluster.queue)).code).toBe(0);
    await waitUntil(() => getStdoutLines(workers).length >= 48);
    expect(new Set(getStdoutLines(workers).map((line) => JSON.parse(line).id)).size).toBe(
      getStdoutLines(workers).length,
    );
    const { items } = await searchItems({ store: cluster.database.url, limit: 100 });
    const printedIds = getStdoutLines(workers).map((line) => JSON.parse(line).id);
    expect(items.map(({ id }) => id).sort()).toEqual(printedIds.sort());
    expect(sites.web.getFetchedUrls().sort()).toEqual(feeds);
    for (const { host, workerName } of sites.getRequests()) expect(workerName).toBe(owners.get(host));
  });

  test('are skipped by workers while a standalone process holds the queue lock', LONG_TIMEOUT, async () => {
    const sites = await startSites();
    const { web } = sites;
    const cluster = await startCluster(web);
    await cluster.run('add', '--allow-private', ...createFeedUrls(2, 1));
    const standalone = startFountain(['process', '--interval', '2s', ...cluster.store, ...web.flags], { env: web.env });
    await waitUntil(() => getStdoutLines([standalone]).length === 4);
    const worker = cluster.startWorker('a', ['--stdout', '--interval', '2s']);
    await waitForAssignment(worker);
    const initialRequestCount = web.requests.length;
    await waitUntil(() => web.requests.length >= initialRequestCount + 6);
    expect(worker.stderr).toContain('the follow queue is locked by a standalone process');
    expect(sites.getRequests().filter(({ workerName }) => workerName === 'a')).toEqual([]);

    await standalone.stop();
    sites.title = 'Second';
    await waitUntil(() => getStdoutLines([worker]).length === 4);
  });
});
