import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { createTempDirectory, runFountain } from '../support/command.js';
import { startHttpServer, waitUntil } from '../support/http.js';
import { createFeedLinkTag, createHtmlResponse, createRssResponse } from '../support/mock-web.js';
import { createBlogUrls, getFeedUrls, parseHrefs, readHrefs, startBlogs } from './blog-fixture.js';

test('reads a list as a spreadsheet saves it, writes rows to stdout, and lists the rest with --errors', async () => {
  const web = await startBlogs(({ host }) => (host === 'gone.example' ? { status: 410 } : undefined));
  const lines = [
    'My links',
    '',
    '# blogs',
    'Blog0.example',
    '"http://blog1.example/",A blog',
    ' HTTP://blog2.example/?utm_source=x\t3',
    'http://gone.example/',
    'http://me:hunter2@blog3.example/',
    '=1+1',
  ];
  const input = Buffer.from(`\ufeff${lines.join('\r\n')}`, 'utf16le');
  const { code, stdout, stderr } = await web.run(['--errors', 'errors.tsv'], input);
  expect(parseHrefs(stdout)).toEqual([...getFeedUrls(createBlogUrls(2, 1)), 'https://blog0.example/feed.xml']);
  expect(stderr).toMatch(/^3 feeds from 7 links and \d+ requests in .*\nLinks failed or skipped: 2 NotALink, /m);
  expect(
    readFileSync(web.path('errors.tsv'), 'utf8')
      .match(/^[^\t]*\t\w+/gm)
      .sort(),
  ).toEqual([
    "'=1+1\tNotALink",
    'My links\tNotALink',
    'http://blog3.example/…\tSecretInLink',
    'http://gone.example/\tHttpError',
  ]);
  expect(code).toBe(0);
});

test('each filter excludes only its own kind of feed', async () => {
  const homes = ['plain', 'two', 'empty', 'broken', 'page', 'rated'].map((name) => `http://${name}.example/`);
  const [second, platform] = ['http://two.example/podcast.xml', 'https://someone.substack.com/feed'];
  const web = await startBlogs({
    'http://two.example/': createHtmlResponse(createFeedLinkTag('/podcast.xml') + createFeedLinkTag('/feed.xml')),
    [second]: createRssResponse('Podcast'),
    'http://empty.example/feed.xml': createRssResponse('Empty', { items: [] }),
    'http://broken.example/feed.xml': { status: 404 },
    'http://page.example/': createHtmlResponse(`<meta name="rating" content="adult">${createFeedLinkTag('/feed.xml')}`),
    'http://rated.example/feed.xml': createRssResponse('Rated', { extra: '<media:rating>adult</media:rating>' }),
    [platform]: createRssResponse('Letters'),
  });
  const links = [...homes, 'https://someone.substack.com/p/a-letter'];
  const { hrefs: all } = await web.rows(links);
  expect(all).toEqual([...getFeedUrls(homes), second, platform].sort());
  const getExcludedHrefs = async (flag) => {
    const { stdout, stderr } = await web.run([flag, '--quiet'], links);
    expect(stderr).toBe('');
    return all.filter((href) => !parseHrefs(stdout).includes(href));
  };
  expect(await Promise.all(['--live', '--no-platforms', '--no-adult', '--one-per-site'].map(getExcludedHrefs))).toEqual(
    [
      getFeedUrls(homes.slice(2, 4)),
      [platform],
      getFeedUrls(homes.slice(4)),
      ['http://broken.example/feed.xml', second],
    ],
  );
});

test('--max-feeds ends a run whose stdin is open, and the next run writes the rest', async () => {
  const web = await startBlogs();
  const run = web.start(['feeds.tsv', '--max-feeds', '3'], null);
  run.child.stdin.write(`${createBlogUrls(10).join('\n')}\n`);
  expect((await run.done).code).toBe(0);
  expect(readHrefs(web.path('feeds.tsv'))).toHaveLength(3);
  await web.run(['feeds.tsv'], []);
  expect(readHrefs(web.path('feeds.tsv'))).toEqual(getFeedUrls(createBlogUrls(10)));
});

test.each(['SIGINT', 'SIGTERM'])('%s stops a run with stdin open and a request hanging', async (signal) => {
  let hangs = true;
  const web = await startBlogs(({ host }) => (hangs && host === 'blog1.example' ? new Promise(() => {}) : undefined));
  const run = web.start([], null);
  run.child.stdin.write(`${createBlogUrls(2).join('\n')}\n`);
  await waitUntil(() => expect(run.stdout).toContain('blog0'));
  const stoppedAt = Date.now();
  const { code, stderr } = await run.stop(signal);
  // Far less than the request timeout.
  expect(Date.now() - stoppedAt).toBeLessThan(15_000);
  expect([code, stderr]).toEqual([0, expect.stringContaining('Kept for the next run to this output: 1 not yet')]);
  hangs = false;
  expect(parseHrefs((await web.run([], [])).stdout)).toEqual(getFeedUrls(createBlogUrls(1, 1)));
});

test('without --allow-private a server on loopback gets no connection', async () => {
  const site = await startHttpServer((_, response) => response.end());
  const input = [site.url('localhost'), site.url('127.0.0.1', '/feed.xml'), `127.1:${site.port}`].join('\n');
  const { code, stderr } = await runFountain(['crawl', '--state-dir', createTempDirectory()], { input });
  expect([code, site.connections, stderr]).toEqual([0, 0, expect.stringContaining('3 PrivateAddress')]);
});

test('a usage error exits 2 and a setup error exits 1, with a message that names the cause', async () => {
  const web = await startBlogs();
  const corruptDirectory = createTempDirectory();
  writeFileSync(join(corruptDirectory, 'fountain.db'), 'corrupt'.repeat(100));
  const cases = [
    [['--max-feeds', '0'], 2, 'positive integer'],
    [['a.tsv', 'b.tsv'], 2, 'too many arguments'],
    [['--postgres', 'feeds'], 2, 'postgres://'],
    [['--jetstream', 'ftp://127.0.0.1/'], 2, 'ws'],
    [['--user-agent', 'a\nb'], 2, 'user agent'],
    [['missing/feeds.tsv'], 1, 'its directory does not exist'],
    [['--errors', 'missing/errors.tsv'], 1, 'its directory does not exist'],
    [['--state-dir', corruptDirectory], 1, 'it is corrupt'],
  ];
  for (const [args, code, cause] of cases) {
    const outcome = await web.run(args, []);
    expect(outcome, args.join(' ')).toEqual({ code, stdout: '', stderr: expect.stringContaining(cause) });
    expect(outcome.stderr).not.toMatch(/^\s+at /m);
  }
});
