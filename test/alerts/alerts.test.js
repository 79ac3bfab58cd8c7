import { renameSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { expect, onTestFinished, test, vi } from 'vitest';
import { alerts } from '../../src/alerts/index.js';
import { DAY } from '../../src/common/time.js';
import { registerAlertRules } from '../../src/store/follow/alerts.js';
import { withStore } from '../../src/store/store.js';
import { createRss, startSite } from '../follow/feed-server.js';
import { createTempDirectory, runFountain, startFountain } from '../support/command.js';
import { createDatabase, createUniqueName, describeWith, getServer, readTopic } from '../support/servers.js';

const LANGUAGES = '(?i)haskell|java';
const CODE = String.raw`(for|while|if)\s*\(`;
const waitUntil = (condition) => vi.waitUntil(condition, { timeout: 20_000, interval: 50 });
const parseJsonLines = (output) => output.split('\n').flatMap((line) => (line ? [JSON.parse(line)] : []));
const getSortedTitles = (reports) => reports.map(({ title }) => title).sort();
const createFeedWithTitles = (...titles) => createRss(titles.map((title) => ({ title })));

function createOpml(outlines) {
  const formatAttribute = ([name, value]) => `${name}="${`${value}`.replaceAll('<', '&lt;')}"`;
  const tags = outlines.map((outline) => `<outline ${Object.entries(outline).map(formatAttribute).join(' ')}/>`);
  return `<opml version="1.0"><body><outline text="Folder">\n${tags.join('\n')}\n</outline></body></opml>`;
}

function createFixture(outlines, state = { stateDir: createTempDirectory() }) {
  const file = join(createTempDirectory(), 'alerts.opml');
  const writeOutlines = (newOutlines, path = file) => writeFileSync(path, createOpml(newOutlines));
  writeOutlines(outlines);
  const args = [
    'alerts',
    file,
    '--allow-private',
    ...(state.store ? ['--store', state.store] : ['--state-dir', state.stateDir]),
  ];
  const received = { reports: [], notices: [] };
  const options = {
    ...state,
    allowPrivate: true,
    speed: 100,
    printers: [(alert) => received.reports.push(alert)],
    onNotice: (notice) => received.notices.push(notice),
  };
  async function runOnce(overrides) {
    received.reports = [];
    received.notices = [];
    return { ...(await alerts(file, { ...options, once: true, ...overrides })), ...received };
  }
  return { file, writeOutlines, args, state, options, received, runOnce };
}

async function expectExampleReports(state) {
  const site = await startSite({
    '/languages': createRss([
      { title: 'Why Haskell', link: '/plain' },
      { title: 'Scripted', link: '/scripted' },
    ]),
    '/code': createRss([{ title: 'A commit', link: '/commit', day: 2 }], 'Commits'),
    '/plain': '<p>Nothing here</p>',
    '/scripted': '<script>if (java) {}</script><p hidden>Java</p>',
    '/commit': '<h1>Loop</h1><pre><b>while</b> (true) {}</pre>',
  });
  const fixture = createFixture(
    [
      { text: 'Languages', url: `${site.url}/languages`, pattern: LANGUAGES },
      { xmlUrl: `${site.url}/code`, pattern: CODE, interval: 20 },
      { text: 'Idle', xmlUrl: `${site.url}/idle` },
    ],
    state,
  );
  const first = await runFountain([...fixture.args, '--once', '--json']);
  expect(first).toMatchObject({
    code: 0,
    stderr: expect.stringContaining('"Idle" (line 4) is skipped: it has no pattern'),
  });
  expect(parseJsonLines(first.stdout).sort((a, b) => a.feed.localeCompare(b.feed))).toEqual([
    {
      id: expect.any(String),
      feed: 'Commits',
      pattern: CODE,
      title: 'A commit',
      link: `${site.url}/commit`,
      published: '2020-01-02T00:00:00.000Z',
      matches: [{ where: 'page', before: 'Loop ', text: 'while (', after: 'true) {}' }],
    },
    expect.objectContaining({
      feed: 'Languages',
      matches: [{ where: 'title', before: 'Why ', text: 'Haskell', after: '' }],
    }),
  ]);
  site.pages['/languages'] = createRss([
    { title: 'JAVA \u202e', link: '/plain?2', description: '\u001b[2J\u009bjava' },
    { title: 'Why Haskell', link: '/plain' },
  ]);
  site.pages['/plain?2'] = 'Nothing';
  const { stdout } = await runFountain([...fixture.args, '--once']);
  expect(stdout).toBe(`Languages: JAVA  \n${site.url}/plain?2\n  title: JAVA  \n  text:  [2Jjava\n\n`);
}

test('reports both example patterns, one only in the linked page, without duplicates', () => expectExampleReports());

describeWith('postgres', 'with the state in Postgres', () => {
  test('reports both example patterns', async () => {
    const database = await createDatabase();
    onTestFinished(database.drop);
    await expectExampleReports({ store: database.url });
  });
});

test('reloads an edited file, and keeps the last valid rules if the edit is invalid', async () => {
  const site = await startSite({ '/feed': createFeedWithTitles('java 1', 'rust 1', 'go 1') });
  const createOutlines = (pattern) => [{ text: 'News', url: `${site.url}/feed`, pattern, interval: 1 }];
  const fixture = createFixture(createOutlines('java'));
  const run = startFountain([...fixture.args, '--json']);
  const waitForReport = (title) => waitUntil(() => run.stdout.includes(`"title":"${title}"`));
  await waitForReport('java 1');
  expect((await runFountain([...fixture.args, '--once'])).stderr).toContain('another run of alerts');
  fixture.writeOutlines(createOutlines('rust'), `${fixture.file}~`);
  renameSync(`${fixture.file}~`, fixture.file);
  await waitForReport('rust 1');
  writeFileSync(fixture.file, '<opml><body><outline url="');
  await waitUntil(() => /malformed OPML at line 1.*last valid set of 1/.test(run.stderr));
  rmSync(fixture.file);
  await waitUntil(() => run.stderr.includes('no such file'));
  fixture.writeOutlines(createOutlines('rust('));
  await waitUntil(() => /"News".*unclosed group.*last valid pattern stays/.test(run.stderr));
  site.pages['/feed'] = createFeedWithTitles('java 2', 'rust 2', 'java 1', 'rust 1', 'go 1');
  await waitForReport('rust 2');
  fixture.writeOutlines(createOutlines('java'));
  await waitForReport('java 2');
  const { code, stdout } = await run.stop();
  expect(code).toBe(0);
  expect(getSortedTitles(parseJsonLines(stdout))).toEqual(['java 1', 'java 2', 'rust 1', 'rust 2']);
}, 60_000);

test('outlines of one feed share its requests, and a new pattern is applied to old entries', async () => {
  const feed = createRss([{ title: 'java and rust and go', link: '/page' }]);
  const site = await startSite({
    '/feed': ({ headers }, response) =>
      response.writeHead(headers['if-none-match'] ? 304 : 200, { etag: '"1"' }).end(feed),
    '/page': 'Nothing',
  });
  const createOutlines = (...patterns) => patterns.map((pattern) => ({ xmlUrl: `${site.url}/feed`, pattern }));
  const fixture = createFixture(createOutlines('java', 'rust', 'java'));
  expect((await fixture.runOnce()).reports.map(({ pattern }) => pattern)).toEqual(['java', 'rust']);
  expect(site.requests).toEqual(['/feed', '/robots.txt', '/page']);
  expect((await fixture.runOnce()).reports).toEqual([]);
  fixture.writeOutlines(createOutlines('java', 'go'));
  expect((await fixture.runOnce()).reports.map(({ pattern }) => pattern)).toEqual(['go']);
});

test.each(['htmlUrl', 'url'])('the feed of a page in %s is discovered, once', async (attribute) => {
  const site = await startSite({
    '/': '<html><link rel="alternate" type="application/rss+xml" href="/all.xml"></html>',
    '/all.xml': createFeedWithTitles('java 1'),
  });
  const fixture = createFixture([{ [attribute]: site.url, pattern: 'java' }]);
  expect(getSortedTitles((await fixture.runOnce()).reports)).toEqual(['java 1']);
  site.requests.length = 0;
  site.pages['/all.xml'] = createFeedWithTitles('java 2', 'java 1');
  expect(getSortedTitles((await fixture.runOnce()).reports)).toEqual(['java 2']);
  expect(site.requests).toEqual(['/all.xml']);
});

test('retries a failed page, even after its entry is removed from the feed', async () => {
  const site = await startSite({ '/feed': createRss([{ title: 'Java news', link: '/page' }]), '/page': 503 });
  const fixture = createFixture([{ url: `${site.url}/feed`, pattern: LANGUAGES }]);
  const getMatchLocations = ({ reports }) => reports.flatMap(({ matches }) => matches.map(({ where }) => where));
  const first = await fixture.runOnce();
  expect([getMatchLocations(first), first.waitingEntries]).toEqual([['title'], 1]);
  Object.assign(site.pages, { '/feed': createFeedWithTitles('Other'), '/page': 'On Haskell' });
  const second = await fixture.runOnce();
  expect([getMatchLocations(second), second.waitingEntries]).toEqual([['page'], 0]);
  expect(second.reports[0].id).not.toBe(first.reports[0].id);
});

test('a continuous run retries a failed feed and a failed page', async () => {
  const createFailOnceHandler = (path, body) => (_, response) =>
    response.writeHead(site.count(path) > 1 ? 200 : 500).end(body);
  const site = await startSite({
    '/feed': createFailOnceHandler('/feed', createRss([{ title: 'News', link: '/page' }])),
    '/page': createFailOnceHandler('/page', 'java'),
  });
  const fixture = createFixture([{ url: `${site.url}/feed`, pattern: 'java', interval: 1 }]);
  const abortController = new AbortController();
  const running = alerts(fixture.file, { ...fixture.options, signal: abortController.signal });
  await waitUntil(() => fixture.received.reports.length);
  abortController.abort();
  expect(await running).toMatchObject({ failedPolls: 1, failedPages: 1, reports: 1, waitingEntries: 0 });
});

test('robots.txt applies to pages but not to feeds, and no notice contains a URL', async () => {
  const site = await startSite({
    '/robots.txt': 'User-agent: *\nDisallow: /',
    '/feed?key=secret': createRss([{ title: 'java', link: '/page?key=secret' }]),
  });
  const urls = ['/feed?key=secret', '/gone?key=secret'].map((path) => site.url + path);
  const result = await createFixture(urls.map((url) => ({ text: url, url, pattern: 'java' }))).runOnce();
  expect(result).toMatchObject({ reports: [{ title: 'java' }], waitingEntries: 0, failedPolls: 1 });
  expect(site.count('/page?key=secret')).toBe(0);
  expect(result.notices).toHaveLength(2);
  expect(result.notices.join()).not.toContain('secret');
});

test("a link that resolves to the feed's own URL is not reported", async () => {
  const site = await startSite({ '/feed?key=secret': createRss([{ title: 'Java', link: '#1' }]) });
  const { reports } = await createFixture([{ url: `${site.url}/feed?key=secret`, pattern: LANGUAGES }]).runOnce();
  expect(reports).toMatchObject([{ title: 'Java', link: null }]);
});

test('a pattern that keeps timing out is reported and put in backoff, and other patterns continue', async () => {
  const site = await startSite({
    '/feed': createFeedWithTitles(...[1, 2, 3, 4, 5].map((n) => `${'a'.repeat(60)}! ${n}`)),
  });
  const url = `${site.url}/feed`;
  const result = await createFixture([
    { text: 'Slow', url, pattern: '(a+)+$' },
    { url, pattern: '!' },
  ]).runOnce();
  expect(result).toMatchObject({ timeouts: 3, waitingEntries: 2 });
  expect(result.reports).toHaveLength(5);
  expect(result.notices.at(-1)).toMatch(/"Slow".*timed out.*the pattern is in backoff/);
});

test('a file with no valid pattern fails, and the error names the outline', async () => {
  const { code, stderr } = await runFountain(
    createFixture([{ text: 'Odd', url: 'http://127.0.0.1/', pattern: '\\G' }]).args,
  );
  expect([code, stderr]).toEqual([1, expect.stringContaining('outline "Odd" (line 2): its pattern is rejected')]);
});

test('reports survive an unavailable webhook and SIGKILL', async () => {
  const site = await startSite({ '/feed': createFeedWithTitles('java 1', 'java 2'), '/hook': 503 });
  const fixture = createFixture([{ url: `${site.url}/feed`, pattern: 'java' }]);
  const args = [...fixture.args, '--json', '--webhook', `${site.url}/hook`];
  const run = startFountain(args);
  await waitUntil(() => run.stderr.includes('is unavailable') && parseJsonLines(run.stdout).length === 2);
  await run.stop('SIGKILL');
  const posted = [];
  site.pages['/hook'] = async (request, response) => response.end(`${posted.push(JSON.parse(await text(request)))}`);
  expect((await runFountain([...args, '--once'])).code).toBe(0);
  expect(posted).toEqual(parseJsonLines(run.stdout));
});

test('redelivers a report to a printer that throws', async () => {
  const site = await startSite({ '/feed': createFeedWithTitles('java') });
  const printer = vi.fn().mockRejectedValueOnce(new Error('out of paper'));
  const result = await createFixture([{ url: `${site.url}/feed`, pattern: 'java' }]).runOnce({ printers: [printer] });
  expect(getSortedTitles(printer.mock.calls.flat())).toEqual(['java', 'java']);
  expect(result.undelivered).toBe(0);
});

test('the state of an unused file expires after 30 days', async () => {
  const site = await startSite({ '/feed': createRss([{ title: 'java', link: '/page' }]), '/page': 503 });
  const fixture = createFixture([{ url: `${site.url}/feed`, pattern: 'java' }]);
  await fixture.runOnce();
  const countRowsAfter = (days) =>
    withStore(fixture.state, async ({ db }) => {
      await registerAlertRules(db, 'another file', [], Date.now() + days * DAY);
      return Promise.all(
        ['alert_watches', 'tasks'].map(async (table) => (await db.selectFrom(table).selectAll().execute()).length),
      );
    });
  expect(await countRowsAfter(29)).toEqual([1, 1]);
  expect(await countRowsAfter(31)).toEqual([0, 0]);
});

describeWith(['kafka', 'kcat'], 'with Kafka', () => {
  test('each report is a message', async () => {
    const site = await startSite({ '/feed': createFeedWithTitles('java') });
    const topic = createUniqueName();
    const kafka = ['--kafka-bootstrap-servers', getServer('kafka').broker, '--kafka-topic', topic];
    const { stdout } = await runFountain([
      ...createFixture([{ url: `${site.url}/feed`, pattern: 'java' }]).args,
      '--once',
      '--json',
      ...kafka,
    ]);
    expect(await readTopic(topic)).toMatchObject([{ key: JSON.parse(stdout).id, payload: stdout.trim() }]);
  });
});
