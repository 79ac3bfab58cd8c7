// A cluster with its own topic and database, and a test web that records which worker sends each request.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { onTestFinished, vi } from 'vitest';
import { sleep } from '../../src/common/time.js';
import { createTempDirectory, runFountain, startFountain } from '../support/command.js';
import {
  createFeedLinkTag,
  createHtmlResponse,
  createRedirectResponse,
  createRssResponse,
  startMockWeb,
} from '../support/mock-web.js';
import { createDatabase, createUniqueName, getServer } from '../support/servers.js';

export const SESSION_TIMEOUT_MS = 8000;
export const range = (length) => Array.from({ length }, (_, index) => index);
export const waitUntil = (condition, timeout = 60_000) => vi.waitUntil(condition, { timeout, interval: 200 });
export const parseFeedUrls = (tsv) =>
  tsv
    .split('\n')
    .flatMap((line) => (line ? line.split('\t')[0] : []))
    .sort();

/** `blog-N` declares a feed, `short-N` redirects to `blog-N`, and `many-N` has a feed at every `.rss` URL. */
export async function startSites() {
  const activeCountByHost = new Map();
  const sites = { maxConcurrencyPerHost: 0, title: 'First' };
  const web = await startMockWeb(async ({ host, pathname, href }) => {
    activeCountByHost.set(host, (activeCountByHost.get(host) ?? 0) + 1);
    sites.maxConcurrencyPerHost = Math.max(sites.maxConcurrencyPerHost, activeCountByHost.get(host));
    await sleep(30);
    activeCountByHost.set(host, activeCountByHost.get(host) - 1);
    if (pathname === '/robots.txt') return undefined;
    if (host.startsWith('short-')) return createRedirectResponse(`http://${host.replace('short', 'blog')}/`);
    return pathname.endsWith('.rss')
      ? createRssResponse(`${sites.title} ${href}`)
      : createHtmlResponse(createFeedLinkTag('/main.rss'));
  });
  const getRequests = () =>
    web.requests.map(({ url, headers, at }) => ({ host: new URL(url).host, workerName: headers['user-agent'], at }));
  return Object.assign(sites, { web, getRequests });
}

/** Returns enough feed URLs per site to keep it busy at one request per second. */
export const createFeedUrls = (siteCount, feedsPerSite) =>
  range(siteCount).flatMap((site) => range(feedsPerSite).map((feed) => `http://many-${site}.example/${feed}.rss`));

/** Returns the requests that exceed a burst of 5 and then 1 per second, with a tolerance of 2 for a loaded machine. */
export function findRateLimitViolations(requests) {
  const nextAllowedAt = new Map();
  return requests.filter(({ host, at }) => {
    nextAllowedAt.set(host, Math.max(nextAllowedAt.get(host) ?? 0, at) + 1000);
    return nextAllowedAt.get(host) > at + 7000;
  });
}

export async function startCluster(web, { postgres = getServer('postgres'), broker = getServer('kafka').broker } = {}) {
  const database = await createDatabase(postgres);
  onTestFinished(database.drop);
  const topic = createUniqueName();
  const queue = ['--queue', `kafka://${broker}/${topic}`];
  const store = ['--store', database.url];
  const file = join(createTempDirectory(), 'feeds.tsv');
  return {
    database,
    topic,
    queue,
    store,
    file,
    readFeedUrls: () => parseFeedUrls(readFileSync(file, 'utf8')),
    run: (...args) => runFountain([...args, ...store, ...(args[0] === 'add' ? [] : web.flags)], { env: web.env }),
    publish: (links) => runFountain(['crawl', ...queue], { input: links.join('\n') }),
    /** `name` is the worker's user agent. Later flags take precedence. */
    startWorker(name, flags = [file]) {
      const workerFlags = [
        '--user-agent',
        name,
        '--session-timeout',
        `${SESSION_TIMEOUT_MS / 1000}s`,
        '--metrics-port',
        '0',
      ];
      const worker = startFountain(['worker', ...queue, ...store, ...web.flags, ...workerFlags, ...flags], {
        env: web.env,
      });
      worker.readMetric = async (metric) => {
        const url = /Metrics are at (\S+)/.exec(worker.stderr)?.[1];
        const throwWithStderr = async (cause) => {
          await Promise.race([worker.done, sleep(1000)]);
          throw new Error(`worker ${name} does not respond:\n${worker.stderr}`, { cause });
        };
        // A worker on a loaded machine may close an idle connection just as it is reused.
        const text = url
          ? await (await fetch(url, { headers: { connection: 'close' } }).catch(throwWithStderr)).text()
          : '';
        return Number(new RegExp(`^fountain_${metric} (.+)`, 'm').exec(text)?.[1]);
      };
      return worker;
    },
  };
}

/** Waits until each worker has at least one shard, and all 256 are assigned. */
export function waitForAssignment(...workers) {
  return waitUntil(async () => {
    const counts = await Promise.all(workers.map((worker) => worker.readMetric('worker_shards')));
    return counts.every((count) => count > 0) && counts.reduce((sum, count) => sum + count) === 256;
  });
}
