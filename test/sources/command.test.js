import { randomBytes } from 'node:crypto';
import { writeFileSync } from 'node:fs';
import { gzipSync } from 'node:zlib';
import { expect, test, vi } from 'vitest';
import { sleep } from '../../src/common/time.js';
import { LinkSource, MAX_BACKLOG_TASK_COUNT } from '../../src/crawl/link-source.js';
import { addTasks } from '../../src/store/queue/tasks.js';
import { createBlogUrls, getFeedUrls, parseHrefs, readHrefs, startBlogs } from '../crawl/blog-fixture.js';
import { openTestStore } from '../store/engines.js';
import { createTempDirectory, runFountain } from '../support/command.js';
import { createPost } from '../support/jetstream.js';
import { createHtmlResponse, createRssResponse } from '../support/mock-web.js';
import { serveAppView } from './appview-server.js';
import {
  createFeedLinkTag,
  createPageRecords,
  createResponseRecord,
  gzipRecords,
  serveFiles,
} from './warc-fixtures.js';

const waitUntil = (check) => vi.waitUntil(check, { timeout: 40_000, interval: 20 });

test('reads several inputs, and fails for one without links only after crawling the others', async () => {
  const web = await startBlogs();
  const links = createBlogUrls(3);
  const { url } = await serveFiles({ '/list.gz': gzipSync(`title,url\nOne,${links[0]}`) });
  writeFileSync(web.path('note.txt'), 'See todo.md');
  const { code, stdout, stderr } = await web.run(
    ['--from', 'note.txt', '--from', `${url}/list.gz`, '--from', '-'],
    links.slice(1),
  );
  expect([code, parseHrefs(stdout)]).toEqual([1, getFeedUrls(links)]);
  expect(stderr).toContain('cannot read note.txt: no links found');
});

test('reports a missing input immediately, and suggests --from for a list given as the output', async () => {
  const web = await startBlogs();
  writeFileSync(web.path('urls.txt'), 'blog0.example\n');
  expect(await web.run(['--from', 'urls.txt', '--from', 'urls.text'], [])).toMatchObject({
    code: 1,
    stdout: '',
    stderr: 'fountain: cannot read urls.text: there is no such file\n',
  });
  expect((await web.run(['urls.txt'], [])).stderr).toMatch(/--from \S*urls.txt/);
});

test('requests no archived page, and a page without a feed does not suppress a live crawl of its site', async () => {
  const requestedPaths = [];
  const web = await startBlogs(({ pathname }) => void requestedPaths.push(pathname));
  const [siteWithFeed, siteWithoutFeed] = createBlogUrls(2);
  writeFileSync(
    web.path('a.warc.gz'),
    gzipRecords([...createPageRecords([`${siteWithFeed}post`]), createResponseRecord(siteWithoutFeed, 'Hi')]),
  );
  expect((await web.rows(undefined, { from: web.path('a.warc.gz') })).hrefs).toEqual(getFeedUrls([siteWithFeed]));
  expect(requestedPaths.filter((path) => path !== '/robots.txt')).toEqual(['/feed.xml']);
  expect((await web.rows([siteWithoutFeed])).hrefs).toEqual(getFeedUrls([siteWithoutFeed]));
});

test('an archive yields the same feeds as a live crawl of its pages', async () => {
  const bodies = [
    createFeedLinkTag('/feed.xml') + createFeedLinkTag('/comments/feed/'),
    `<base href="/folder/">${createFeedLinkTag('main.rss').toUpperCase()}<script>${createFeedLinkTag('/no.rss')}</script>`,
    `<body>${'<p>Text</p>'.repeat(20_000)}${createFeedLinkTag('/late.rss?utm_source=x')}${createFeedLinkTag('/a.rss?token=secret')}`,
  ];
  const pages = new Map(createBlogUrls(3).map((site, n) => [`${site}story`, bodies[n]]));
  const handleRequest = ({ href, pathname }) =>
    pages.has(href)
      ? createHtmlResponse(pages.get(href))
      : /rss$/i.test(pathname)
        ? createRssResponse(href)
        : undefined;
  const [live, archived] = [await startBlogs(handleRequest), await startBlogs(handleRequest)];
  writeFileSync(
    archived.path('a.warc'),
    Buffer.concat([...pages].map(([url, body]) => createResponseRecord(url, body))),
  );
  const { hrefs } = await live.rows([...pages.keys()], { quick: true });
  expect(hrefs).toHaveLength(3);
  expect((await archived.rows(undefined, { from: archived.path('a.warc') })).hrefs).toEqual(hrefs);
});

test.each([
  ['a file', ['feeds.tsv']],
  ['a file, unfetched', ['feeds.tsv', '--no-fetch']],
])('kill -9 in mid-archive loses no feed and duplicates no row in %s', async (_name, args) => {
  const web = await startBlogs();
  const file = gzipRecords(createPageRecords(createBlogUrls(40), () => randomBytes(2000).toString('base64')));
  const server = await serveFiles({ '/a.warc.gz': file }, (_request, serverResponse, bytes) => {
    return server.requests.length === 1 && (serverResponse.write(bytes.subarray(0, file.length / 2)) || true);
  });
  const startCrawl = (output = args) => web.start([...output, '--from', `${server.url}/a.warc.gz`], null);
  const killed = startCrawl();
  await waitUntil(() => readHrefs(web.path('feeds.tsv')).length > 0);
  await killed.stop('SIGKILL');
  expect((await startCrawl().done).code).toBe(0);
  expect(readHrefs(web.path('feeds.tsv'))).toEqual(getFeedUrls(createBlogUrls(40)));
  expect(server.requests.at(-1).start).toBeGreaterThan(0);
  const keys = await web.query((db) => db.selectFrom('settings').select('key').execute());
  expect(keys.filter(({ key }) => key.startsWith('archive'))).toEqual([]);
});

test('kill -9 while threads scan a paths file duplicates no row, and archives are downloaded one at a time', async () => {
  const web = await startBlogs();
  const createArchive = (from) =>
    gzipRecords(createPageRecords(createBlogUrls(30, from), () => randomBytes(80_000).toString('base64')));
  const archives = Object.fromEntries([0, 1, 2].map((index) => [`/${index}.warc.gz`, createArchive(index * 30)]));
  const files = { '/warc.paths': Buffer.from(Object.keys(archives).join('\n')), ...archives };
  let isFirstRun = true;
  const server = await serveFiles(files, ({ url }, serverResponse, bytes) => {
    return isFirstRun && url === '/1.warc.gz' && (serverResponse.write(bytes.subarray(0, bytes.length / 2)) || true);
  });
  const startCrawl = () => web.start(['feeds.tsv', '--no-fetch', '--from', `${server.url}/warc.paths`], null);
  const killed = startCrawl();
  await waitUntil(() => readHrefs(web.path('feeds.tsv')).length > 30);
  await killed.stop('SIGKILL');
  isFirstRun = false;
  expect((await startCrawl().done).code).toBe(0);
  expect(readHrefs(web.path('feeds.tsv'))).toEqual(getFeedUrls(createBlogUrls(90)));
  expect(server.requests.map(({ path, start }) => `${path}${start > 0 ? ' resumed' : ''}`)).toEqual([
    ...['/warc.paths', '/0.warc.gz', '/1.warc.gz'],
    ...['/warc.paths', '/1.warc.gz resumed', '/2.warc.gz'],
  ]);
});

test('pauses reading an archive while the backlog is full', async () => {
  const store = await openTestStore({ stateDir: createTempDirectory() });
  await addTasks(
    store.db,
    'q',
    Array(MAX_BACKLOG_TASK_COUNT).fill({ site: 'busy.example', concurrencyKey: '', payload: {} }),
  );
  let pagesRead = 0;
  async function* generateArchive() {
    for (; pagesRead < 100; pagesRead++) yield createPageRecords(createBlogUrls(1, pagesRead))[0];
  }
  const submittedLinks = [];
  const draining = new LinkSource({ from: generateArchive() }).drain(
    store,
    'q',
    new AbortController().signal,
    (links) => submittedLinks.push(...links),
  );
  await waitUntil(() => submittedLinks.length > 0);
  await sleep(200);
  expect(pagesRead).toBeLessThan(3);
  await store.db.deleteFrom('tasks').execute();
  await draining;
  expect(submittedLinks).toHaveLength(100);
});

test("exports the feeds of a handle's follows as OPML, sorted by popularity", async () => {
  const web = await startBlogs();
  const [rare, shared, common] = createBlogUrls(3);
  const createPosts = (...urls) => ({
    posts: urls.map((url, daysAgo) => ({ record: createPost(url), daysAgo: daysAgo / 100 })),
  });
  const { url } = await serveAppView({
    ann: createPosts(rare, rare, rare, rare, common),
    bob: createPosts(shared, common),
    cat: createPosts(common, shared),
  });
  expect((await web.run(['--follows', 'me.example', '--appview', url], null)).code).toBe(0);
  const { stdout } = await runFountain([
    'export',
    '--state-dir',
    web.stateDir,
    '--live',
    '--sort',
    'popular',
    '--format',
    'opml',
  ]);
  expect(stdout.match(/(?<=xmlUrl=")[^"]+/g)).toEqual([common, shared, rare].map((site) => `${site}feed.xml`));
});
