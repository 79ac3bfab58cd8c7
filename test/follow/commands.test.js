import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { CloudEvent } from 'cloudevents';
import { describe, expect, test, vi } from 'vitest';
import { sleep } from '../../src/common/time.js';
import { createSlugToken } from '../../src/follow/items/cloud-event.js';
import { splitFeedUrls } from '../../src/follow/subscriptions/resolve-sources.js';
import { parseUserUrl } from '../../src/url/user-input.js';
import { createTempDirectory, runFountain } from '../support/command.js';
import { describeWith } from '../support/servers.js';
import {
  createCommandRunner,
  createRss,
  createStoreOptions,
  getEventTitles,
  parseJsonLines,
  startSite,
} from './follow-helpers.js';

function writeTempFile(text, name = 'feeds.opml', directory = createTempDirectory()) {
  writeFileSync(join(directory, name), text);
  return join(directory, name);
}

test('feeds, pages, OPML files and OPML URLs are added, shown and removed', async () => {
  const { run } = createCommandRunner(await createStoreOptions());
  const site = await startSite({
    '/feed': createRss(['a']),
    '/blog/': '<html><head><link rel="alternate" type="application/rss+xml" href="rss"></head></html>',
    '/blog/rss': createRss(['b']),
    '/list': '<opml><body><outline xmlUrl="http://127.0.0.1:1/listed"/></body></opml>',
  });
  const file =
    writeTempFile(`<opml><body><outline text="R&amp;D"><outline text="Lab" xmlUrl="http://127.0.0.1:1/lab"/></outline>
    <outline xmlUrl="ftp://127.0.0.1/x"/></body></opml>`);
  const sources = [site.url('/feed'), site.url('/blog/'), site.url('/list'), file];
  const added = await run(['add', ...sources]);
  expect(added).toMatchObject({ code: 0, stderr: expect.stringMatching(/feeds.opml:2: skipped.*\n4 added/) });
  expect((await run(['add', file])).stderr).toContain('0 added, 1 followed already');
  const shownLines = (await run(['show'])).stdout.trim().split('\n');
  expect(shownLines[0]).toMatch(/^http:\/\/127.0.0.1:1\/lab\tnew\t\d{4}-.*Z\tR&D\tLab$/);
  const urls = ['http://127.0.0.1:1/listed', site.url('/blog/rss'), site.url('/feed')];
  expect(shownLines.slice(1).map((line) => line.split('\t')[0])).toEqual(urls.sort());

  const opml = (await run(['show', '--opml'])).stdout;
  const copy = createCommandRunner(await createStoreOptions());
  await copy.run(['add', writeTempFile(opml)]);
  expect((await copy.run(['show', '--opml'])).stdout).toBe(opml);

  site.close();
  expect(await run(['remove', ...sources])).toMatchObject({ code: 0, stderr: expect.stringContaining('4 removed') });
  expect((await run(['show'])).stdout).toBe('');
  expect(await run(['remove', file])).toMatchObject({ code: 1, stderr: expect.stringContaining('not followed') });
});

test('a source that is not a feed fails the command, and the other sources are added', async () => {
  const { run } = createCommandRunner(await createStoreOptions());
  const site = await startSite({ '/feed': createRss(['a']), '/busy': { status: 503 } });
  const { code, stderr } = await run(['add', ...['/feed', '/typo?key=secret', '/busy'].map(site.url)]);
  expect([code, stderr]).toEqual([1, expect.stringMatching(/followed as a feed\n2 added.*\n.*\(number 2\).*HTTP 404/)]);
  expect(stderr).not.toContain('secret');
});

test('a private IP address requires --allow-private', async () => {
  const site = await startSite({ '/feed': createRss(['a']) });
  const { code, stderr } = await runFountain(['add', site.url('/feed'), '--state-dir', createTempDirectory()]);
  expect([code, stderr, site.requests]).toEqual([1, expect.stringContaining('--allow-private'), []]);
});

test('--from-catalog follows the feeds that match the filters', async () => {
  const { stateDir } = await createStoreOptions();
  const { run } = createCommandRunner({ stateDir });
  const createTsvRow = (path, entries) =>
    `http://127.0.0.1:1/${path}${'\t'.repeat(12)}${entries}\t200\t2024-03-04T00:00:00Z\t\t\n`;
  await runFountain([
    'import',
    writeTempFile(createTsvRow('live', 3) + createTsvRow('empty', 0), 'feeds.tsv'),
    '--state-dir',
    stateDir,
  ]);
  await run(['add', '--from-catalog', '--live', '--category', 'Found']);
  expect(parseJsonLines((await run(['show', '--json'])).stdout)).toMatchObject([
    { url: 'http://127.0.0.1:1/live', category: 'Found' },
  ]);
});

test("events have RSS Bridge's schema, and no output contains the password", async () => {
  const { run } = createCommandRunner(await createStoreOptions());
  const head = '<link>https://example.com/</link><description>News</description>';
  const site = await startSite({ '/feed?k[]=a,b': createRss([{ name: 'a', date: '2024-03-04' }], head) });
  const env = {
    FEED_URLS: ['/feed?k[]=a,b', '/lost?key=secret'].map(site.url).join().replaceAll('//', '//me:secret@'),
  };
  const { code, stdout, stderr } = await run(['process', '--once'], { env });
  const [event] = parseJsonLines(stdout);
  expect([code, new CloudEvent(event).validate()]).toEqual([0, true]);
  expect(event).toMatchObject({
    type: 'Microsoft.OpenData.RssFeeds.FeedItem',
    source: site.url('/feed?k%5B%5D=a,b'),
    subject: 'id-a',
    data: {
      item: createSlugToken('id-a'),
      feed_slug: expect.stringMatching(/^127-0-0-1-\d+-feed-k-a-b-[\da-f]{12}$/),
      summary: { value: 'About a', type: 'text/html' },
      published: '2024-03-04T00:00:00.000Z',
      source: { title: 'The Daily', subtitle: 'News', link: 'https://example.com/' },
      links: [{ rel: 'alternate', href: site.url('/posts/a') }],
    },
  });
  const fields = `feed_slug item author publisher summary title source content enclosures published updated created expired
    id license comments contributors links`;
  expect(Object.keys(event.data)).toEqual(fields.split(/\s+/));
  expect(site.requests[0].headers.authorization).toBe(`Basic ${btoa('me:secret')}`);
  expect(stderr).toContain('HTTP 404');
  expect(stdout + stderr).not.toContain('secret');
  expect((await run(['show'])).stdout).not.toContain('me:secret');
  expect(await run(['process', '--once'], { env })).toMatchObject({ code: 0, stdout: '' });
});

test.each([
  [['add'], 'missing argument "sources"'],
  [['add', 'missing.opml'], 'neither a file nor'],
  [['add', '--live'], '--live needs --from-catalog'],
  [['process', '--columns', 'title'], 'unknown field "title"'],
  [['process', '--columns', 'feedTitle:a,feedLink:a'], 'duplicate column "a"'],
  [['process', '--since', '03/04/2024'], 'such as 2024-03-04'],
  [['process', '--hbase-table', 't'], '--hbase-url'],
  [['process', '--mongodb', 'me:secret@host'], 'mongodb://'],
])('%j is a usage error', async (args, message) => {
  const { code, stderr } = await createCommandRunner(await createStoreOptions()).run(args);
  expect([code, stderr]).toEqual([2, expect.stringContaining(message)]);
});

test.each([['show'], ['remove', 'blog.example'], ['add', '--from-catalog']])(
  '%s reports a missing store',
  async (...args) => {
    const { code, stderr } = await createCommandRunner(await createStoreOptions()).run(args);
    expect([code, stderr]).toEqual([1, expect.stringContaining('there is no store')]);
  },
);

test('the error for a corrupt RSS Bridge state file names the file', async () => {
  const options = await createStoreOptions();
  const file = writeTempFile('{"http://', '.rss-grabber.json', options.stateDir);
  expect(await createCommandRunner(options).run(['show'])).toMatchObject({
    code: 1,
    stderr: expect.stringContaining(file),
  });
});

test('parses URLs as users enter them', () => {
  const inputs = [
    'example.com/a#b',
    'feed://example.com/a',
    'feed:https://example.com/a',
    'feeds.opml',
    './a.com',
    'ftp://a.com',
  ];
  const expected = [
    'https://example.com/a',
    'http://example.com/a',
    'https://example.com/a',
    undefined,
    undefined,
    undefined,
  ];
  expect(inputs.map(parseUserUrl)).toEqual(expected);
  const sources = ['https://a.com/?t=x,y', 'https://b.com/', '/my feeds.opml', 'c.com/rss'];
  expect(splitFeedUrls(`"${sources[0]},${sources[1]}, ${sources[2]}\n${sources[3]},"`)).toEqual(sources);
});

test("tokens equal RSS Bridge's", () => {
  expect([createSlugToken('ABC'), createSlugToken('日本')]).toEqual([
    'abc-3c01bdbb26f3',
    expect.stringMatching(/^unknown-[\da-f]{12}$/),
  ]);
});

function defineRunningProcessTests(engine) {
  test('detects `add` and `remove`, rejects a second `process`, and stops cleanly', async () => {
    const { run, start } = createCommandRunner(await createStoreOptions(engine));
    const site = await startSite({ '/feed': createRss(['a']) });
    const running = start(['process', '--interval', '1s', '--metrics-port', '0']);
    const waitForTitles = (titles) =>
      vi.waitFor(() => expect(getEventTitles(parseJsonLines(running.stdout))).toEqual(titles), 20_000);
    await vi.waitFor(() => expect(running.stderr).toContain('no feed is followed'), 20_000);
    expect(await run(['process', '--once'])).toMatchObject({ code: 1, stderr: expect.stringContaining('another') });
    await run(['add', site.url('/feed')]);
    await waitForTitles(['a']);
    site.pages['/feed'] = createRss(['b', 'a']);
    await waitForTitles(['a', 'b']);
    await run(['remove', site.url('/feed')]);
    site.pages['/feed'] = createRss(['c', 'b', 'a']);
    await sleep(3000);
    const metrics = await (await fetch(/http:\S+/.exec(running.stderr)[0])).text();
    expect(metrics).toContain('fountain_items_total 2');
    expect(metrics).not.toContain(site.origin);
    expect((await running.stop()).code).toBe(0);
    await waitForTitles(['a', 'b']);
  });

  test('SIGKILL during delivery loses no item', async () => {
    const { run, start } = createCommandRunner(await createStoreOptions(engine));
    const names = Array.from({ length: 3000 }, (_, index) => `n${index}`);
    const site = await startSite({ '/feed': createRss(names) });
    await run(['add', site.url('/feed')]);
    const running = start(['process']);
    running.child.stdout.on('data', () => running.stdout.includes('id-n2000') && running.child.kill('SIGKILL'));
    const before = parseJsonLines((await running.done).stdout);
    site.pages['/feed'] = createRss([]);
    const events = [...before, ...parseJsonLines((await run(['process', '--once'])).stdout)];
    expect(before.length).toBeLessThan(names.length);
    expect(new Set(getEventTitles(events))).toEqual(new Set(names));
    expect(new Set(events.map(({ id }) => id)).size).toBe(names.length);
  });
}

describe('a running process on SQLite', () => defineRunningProcessTests('sqlite'));
describeWith('postgres', 'a running process on Postgres', () => defineRunningProcessTests('postgres'));
