import { expect, onTestFinished, test } from 'vitest';
import { createBlogUrls, getFeedUrls, readHrefs, startBlogs } from '../crawl/blog-fixture.js';
import { runFountain, startFountain } from '../support/command.js';
import { waitUntil } from '../support/http.js';
import { startJetstreamServer } from '../support/jetstream.js';
import { startTcpProxy } from '../support/tcp-proxy.js';

async function setUp() {
  const [web, jetstream] = [await startBlogs(), await startJetstreamServer()];
  onTestFinished(jetstream.close);
  const env = { ...web.env, FOUNTAIN_STATE_DIR: web.stateDir, FOUNTAIN_ALLOW_PRIVATE: 'true' };
  const startRun = (port) =>
    startFountain(['run', web.path('feeds.tsv'), '--port', port, '--jetstream', jetstream.url], { env });
  return { web, jetstream, env, startRun };
}

test('run crawls the firehose, refreshes, serves, and applies a block added while it runs', async () => {
  const { web, jetstream, env, startRun } = await setUp();
  const running = startRun('0');
  await waitUntil(() =>
    expect([running.stderr, jetstream.isListenedTo()]).toEqual([expect.stringMatching(/Serving/), true]),
  );
  const pageUrl = /Serving (\S+)/.exec(running.stderr)[1];
  const { token } = JSON.parse((await runFountain(['urls', '--json'], { env })).stdout);
  // Polling as a public client would exceed the rate limit.
  const fetchAsOwner = (path) => fetch(pageUrl + path, { headers: { authorization: `Bearer ${token}` } });
  const getTitles = async () => (await (await fetchAsOwner('api/feeds')).json()).feeds.map(({ title }) => title).sort();

  jetstream.publish(createBlogUrls(1)[0]);
  expect((await runFountain(['block', 'blog1.example'], { env })).code).toBe(0);
  await runFountain(['import', '-'], { env, input: 'http://listed.example/feed.xml' });
  await waitUntil(async () => expect(await getTitles()).toEqual(['blog0.example', 'listed.example']));
  await waitUntil(async () => {
    const { activity } = await (await fetchAsOwner('api/crawls')).json();
    expect(activity).toMatchObject({ refresh: { updated: 1, overdue: 0 }, polls: { changed: 0, overdue: 0 } });
  });
  expect(await (await fetchAsOwner('metrics')).text()).toMatch(
    /refresh_feeds_total\{outcome="updated"\} 1\n.*polls_overdue 0\n.*store_bytes \d{5}/s,
  );
  await waitUntil(() => expect(running.stderr).toMatch(/^\d{4}-\S+Z .*links\/s.* refresh: 1 ok \| store \d+ MiB$/m));
  expect(await runFountain(['refresh'], { env })).toMatchObject({
    code: 1,
    stderr: expect.stringContaining('another'),
  });

  for (const link of createBlogUrls(2, 1)) jetstream.publish(link);
  await waitUntil(() =>
    expect(readHrefs(web.path('feeds.tsv'))).toEqual(getFeedUrls([...createBlogUrls(1), ...createBlogUrls(1, 2)])),
  );
  expect(await running.stop()).toMatchObject({ code: 0, stderr: expect.stringContaining('Refreshed: 1 updated') });
  expect(web.requests.filter(({ url }) => url.includes('blog1'))).toEqual([]);
});

test('run exits with an error if its port is in use', async () => {
  const { startRun } = await setUp();
  const other = await startTcpProxy();
  onTestFinished(other.close);
  const { code, stderr } = await startRun(String(other.port)).done;
  expect([code, stderr]).toEqual([1, expect.stringContaining(String(other.port))]);
});
