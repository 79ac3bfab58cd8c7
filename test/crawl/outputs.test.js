import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, readFileSync, rmSync, statSync, truncateSync, writeFileSync } from 'node:fs';
import { text } from 'node:stream/consumers';
import { expect, onTestFinished, test } from 'vitest';
import { sleep } from '../../src/common/time.js';
import { crawl } from '../../src/index.js';
import { createEmptyDatabase } from '../store/engines.js';
import { CLI, createTempDirectory, runFountain } from '../support/command.js';
import { waitUntil } from '../support/http.js';
import { createRssResponse, startMockWeb } from '../support/mock-web.js';
import { describeWith, getServer, startTcpProxy } from '../support/servers.js';
import { createBlogUrls, getFeedUrls, parseHrefs, readHrefs, startBlogs } from './blog-fixture.js';

const queryRows = (database) => database.query('select * from rss_feeds order by rss_href collate "C"');
const queryHrefs = async (database) => (await queryRows(database)).map((row) => row.rss_href);
const getFileSize = (file) => (existsSync(file) ? statSync(file).size : 0);

/** Kills several runs, each with new links: alternately at a random time and just after the file has grown. */
async function crawlThroughKills(args) {
  const web = await startBlogs(() => sleep(Math.random() * 100));
  const file = web.path('feeds.tsv');
  const [rounds, linksPerRound] = [4, 40];
  for (let round = 0; round < rounds; round++) {
    const links = createBlogUrls(linksPerRound, round * linksPerRound);
    const run = web.start([file, ...args], null);
    run.child.stdin.write(`${links.join('\n')}\n`);
    // A link is stored before it is fetched, so later runs do not need these links again.
    await waitUntil(() => expect(web.getFetchedUrls().some((url) => links.includes(url))).toBe(true));
    const size = getFileSize(file);
    if (round % 2 === 0) await sleep(Math.random() * 700);
    else while (getFileSize(file) === size && !readHrefs(file).includes(`${links[0]}feed.xml`)) await sleep(1);
    await run.stop('SIGKILL');
  }
  expect((await web.run([file, ...args], [])).code).toBe(0);
  expect(readHrefs(file)).toEqual(getFeedUrls(createBlogUrls(rounds * linksPerRound)));
  for (const line of readFileSync(file, 'utf8').slice(0, -1).split('\n')) expect(line.split('\t')).toHaveLength(17);
  return file;
}

test('a TSV gets each row once across kill -9', () => crawlThroughKills([]));

test('a truncated, replaced or deleted TSV is restored without a request', async () => {
  const web = await startBlogs();
  const file = web.path('feeds.tsv');
  await web.rows(createBlogUrls(3), { file, onRow: undefined });
  const lines = readFileSync(file, 'utf8').split('\n');
  for (const corruptFile of [
    () => truncateSync(file, getFileSize(file) - 30),
    () => writeFileSync(file, `${lines[1].replace('http:', 'https:')}\n`),
    () => rmSync(file),
  ]) {
    corruptFile();
    expect(await web.rows(createBlogUrls(3), { file, onRow: undefined })).toMatchObject({ requests: 0 });
    const repaired = readFileSync(file, 'utf8').replace('https:', 'http:');
    expect(repaired.split('\n').sort()).toEqual(lines.toSorted());
  }
});

test('a TSV from another store is appended to, and a file of another format is not modified', async () => {
  const web = await startBlogs();
  await web.rows(createBlogUrls(2), { file: web.path('feeds.tsv'), stateDir: createTempDirectory() });
  await web.run(['feeds.tsv'], createBlogUrls(3));
  expect(readHrefs(web.path('feeds.tsv'))).toEqual(getFeedUrls(createBlogUrls(3)));
  writeFileSync(web.path('links.txt'), createBlogUrls(3).join('\n'));
  expect(await web.run(['links.txt'], createBlogUrls(3))).toMatchObject({
    code: 1,
    stderr: expect.stringMatching(/was not modified/),
  });
  expect(readFileSync(web.path('links.txt'), 'utf8')).toBe(createBlogUrls(3).join('\n'));
});

test('a second crawl to the same output is refused, and one to another output runs concurrently', async () => {
  const web = await startBlogs();
  const first = web.start(['a.tsv'], null);
  first.child.stdin.write(`${createBlogUrls(2).join('\n')}\n`);
  await waitUntil(() => expect(readHrefs(web.path('a.tsv'))).toHaveLength(2));
  for (const args of [['./a.tsv'], ['a.tsv', '--state-dir', createTempDirectory()]]) {
    expect(await web.run(args, [])).toMatchObject({ code: 1, stderr: expect.stringContaining('another crawl') });
  }
  const concurrentRun = web.run(['b.tsv'], createBlogUrls(20, 1));
  first.child.stdin.end(createBlogUrls(20, 10).join('\n'));
  expect(await Promise.all([first.done, concurrentRun])).toMatchObject([{ code: 0 }, { code: 0 }]);
  expect(readHrefs(web.path('a.tsv'))).toEqual(getFeedUrls([...createBlogUrls(2), ...createBlogUrls(20, 10)]));
  expect(readHrefs(web.path('b.tsv'))).toEqual(getFeedUrls(createBlogUrls(20, 1)));
});

test('a closed pipe ends the run, and the next gets the rows', async () => {
  const web = await startBlogs();
  const run = web.start([], createBlogUrls(3));
  run.child.stdout.destroy();
  expect(await run.done).toMatchObject({ code: 1, stderr: 'fountain: Cannot write to stdout: the pipe was closed.\n' });
  expect(parseHrefs((await web.run([], [])).stdout)).toEqual(getFeedUrls(createBlogUrls(3)));
});

test('a file size limit ends the run, and the next run writes the rows', async () => {
  const web = await startBlogs();
  const file = web.path('feeds.tsv');
  const [blocks, oldRow] = [8192, `http://old.example/feed${'\t'.repeat(16)}\n`];
  const before = oldRow.repeat(Math.floor((blocks * 512) / oldRow.length));
  writeFileSync(file, before);
  const command = [process.execPath, CLI, 'crawl', file, '--state-dir', web.stateDir, '--quiet', ...web.flags];
  const child = spawn('/bin/sh', ['-c', `ulimit -f ${blocks}; exec "$@"`, 'sh', ...command], { env: web.env });
  child.stdin.end(createBlogUrls(3).join('\n'));
  const [stderr, [code]] = await Promise.all([text(child.stderr), once(child, 'close')]);
  expect([code, stderr, getFileSize(file)]).toEqual([1, expect.stringContaining('size limit'), before.length]);
  await web.run([file], []);
  expect(parseHrefs(readFileSync(file, 'utf8').slice(before.length))).toEqual(getFeedUrls(createBlogUrls(3)));
});

describeWith('postgres', 'with Postgres', () => {
  test('file and table get each row once across kill -9, and load gives the same rows', async () => {
    const [direct, loaded] = [await createEmptyDatabase(), await createEmptyDatabase()];
    const file = await crawlThroughKills(['--postgres', direct.url]);
    expect(await queryHrefs(direct)).toEqual(readHrefs(file));
    for (const added of ['160 added', ' 0 added']) {
      const outcome = await runFountain(['load', file, '--postgres', loaded.url]);
      expect(outcome).toMatchObject({ code: 0, stderr: expect.stringContaining(added) });
    }
    expect(await queryRows(loaded)).toEqual(await queryRows(direct));
  });

  test('a feed that is deleted from the table does not count as found', async () => {
    const [database, pages] = [await createEmptyDatabase(), { 'http://a.example/feed': createRssResponse('A') }];
    const options = { ...(await startMockWeb(pages)).options, stateDir: createTempDirectory(), postgres: database.url };
    await crawl({ ...options, links: Object.keys(pages) });
    pages['http://a.example/feed'] = createRssResponse('A', { extra: '<itunes:block>yes</itunes:block>' });
    expect(await crawl({ ...options, links: Object.keys(pages), again: true })).toMatchObject({ feeds: 0 });
    expect(await queryHrefs(database)).toEqual([]);
  });

  test('rows stay in the outbox while the server is unavailable, also across a stop, and are written once', async () => {
    const [web, database] = [await startBlogs(), await createEmptyDatabase()];
    const proxy = await startTcpProxy(getServer('postgres').port);
    onTestFinished(proxy.close);
    const args = ['--postgres', proxy.rewriteUrl(database.url)];
    const run = web.start(args, null);
    const writeLinks = (from) => run.child.stdin.write(`${createBlogUrls(3, from).join('\n')}\n`);
    const waitForRows = (count) =>
      waitUntil(async () => expect(await queryHrefs(database)).toEqual(getFeedUrls(createBlogUrls(count))));
    writeLinks(0);
    await waitForRows(3);
    proxy.disconnect();
    writeLinks(3);
    await waitUntil(() => expect(run.stderr).toContain('its records wait'));
    proxy.restore();
    await waitForRows(6);
    proxy.stall();
    writeLinks(6);
    await waitUntil(async () =>
      expect(await web.query((db) => db.selectFrom('outbox').selectAll().execute())).not.toEqual([]),
    );
    const stoppedAt = Date.now();
    expect(await run.stop()).toMatchObject({ code: 0, stdout: '' });
    expect(Date.now() - stoppedAt).toBeLessThan(20_000);
    proxy.restore();
    await web.run(args, []);
    await waitForRows(9);
  });
});
