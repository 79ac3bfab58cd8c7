import { execFileSync } from 'node:child_process';
import { readdirSync, readFileSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { gzipSync } from 'node:zlib';
import { expect, test, vi } from 'vitest';
import { parseFeed } from '../../src/feed/parse/parse-feed.js';
import {
  analyseSource,
  analyseSources,
  merge,
  mergeAnalyses,
  sourceStatuses,
  writeCategories,
  writeCategory,
} from '../../src/merge/index.js';
import { createRss, startSite } from '../follow/feed-server.js';
import { createTempDirectory, runFountain, startFountain } from '../support/command.js';
import { describeWith, getProgramPath } from '../support/servers.js';

const EXAMPLE_MODULES_DIRECTORY = fileURLToPath(new URL('../../examples/modules', import.meta.url));
const LOOPBACK_OPTIONS = { allowPrivate: true, speed: 100 };
const createPost = (title, day) => ({ title, link: `/posts/${title}`, guid: day, day });

function createFixture(sources) {
  const directory = createTempDirectory();
  const [list, out] = [join(directory, 'sources.json'), join(directory, 'out')];
  writeFileSync(list, JSON.stringify(sources));
  const args = ['merge', list, '--out', out, '--allow-private'];
  const readItems = (name) => parseFeed(readFileSync(join(out, name))).feed.items;
  const readTitles = (name) => readItems(name).map(({ title }) => title);
  return { directory, out, args, readItems, readTitles, run: (...extra) => runFountain([...args, ...extra]) };
}

test('merges by category in each format, and reports the sources that fail', async () => {
  const site = await startSite({
    '/robots.txt': 'User-agent: *\nDisallow: /',
    '/a': createRss([createPost('one', 1), createPost('three', 3)]),
    '/b': createRss([createPost('two', 2), createPost('three', 3)]),
  });
  const createTechSource = (path, name) => ({ url: site.url + path, category: 'tech', name });
  const fixture = createFixture([
    createTechSource('/a'),
    `${site.url}/b`,
    createTechSource('/gone', 'Gone'),
    createTechSource('/b'),
    { name: 'Empty' },
  ]);
  const { code, stdout, stderr } = await fixture.run('--format', 'rss,atom,json', '--json');
  expect(code).toBe(0);
  expect(readdirSync(fixture.out)).toHaveLength(7);
  for (const name of ['tech.xml', 'tech.atom', 'tech.json'])
    expect(fixture.readTitles(name)).toEqual(['three', 'two', 'one']);
  expect(fixture.readTitles('unknown.xml')).toEqual(['three', 'two']);
  expect(stderr).toMatch(/source 3, Gone \(127\.0\.0\.1:\d+\): HttpError: HTTP 404/);
  expect(stderr).toContain('source 5, Empty: BadSource');
  expect(JSON.parse(stdout).sources.map(({ itemCount }) => itemCount)).toEqual([2, 2, 0, 2, 0]);
});

test('replaces a file by renaming, and keeps it when all of its sources fail', async () => {
  const site = await startSite({ '/a': createRss([createPost('one', 1)]) });
  const fixture = createFixture([`${site.url}/a`]);
  await fixture.run();
  const before = statSync(join(fixture.out, 'unknown.xml')).ino;
  site.pages['/a'] = createRss([createPost('two', 2)]);
  await fixture.run('--title-template', '{{sym}} {{title_item__upcase}}', '--title-symbol', 'web=*');
  expect(statSync(join(fixture.out, 'unknown.xml')).ino).not.toBe(before);
  site.pages['/a'] = 503;
  const stderr = expect.stringContaining('unknown: not written, as all of its sources failed');
  expect(await fixture.run()).toMatchObject({ code: 1, stderr });
  expect(fixture.readTitles('unknown.xml')).toEqual(['* TWO']);
  expect(readdirSync(fixture.out)).toEqual(['.fountain', 'unknown.xml']);
});

test('a stop writes no category that is incomplete', async () => {
  const site = await startSite({ '/a': createRss([createPost('one', 1)]), '/slow': () => {} });
  const fixture = createFixture([`${site.url}/a`, `${site.url}/slow`]);
  const run = startFountain(fixture.args);
  await vi.waitUntil(() => site.count('/slow'), 20_000);
  expect((await run.stop()).code).toBe(0);
  expect(readdirSync(fixture.out)).toEqual([]);
});

test("a source's URL appears in neither the files nor the messages", async () => {
  const items = [createPost('one', 1), { title: 'two', link: '#2', description: '<img src="a.png">' }];
  const site = await startSite({ '/secret/feed?key=secret': createRss(items) });
  const url = `${site.url.replace('//', '//me:secret@')}/secret/feed?key=secret`;
  const fixture = createFixture([
    { url, name: url },
    { url: `${url}2`, name: `${url}2` },
  ]);
  const { stdout, stderr } = await fixture.run('--json', '--title-template', '{{cmd_name}} {{title_item}}');
  expect(fixture.readItems('unknown.xml')).toHaveLength(2);
  expect(stdout + stderr + readFileSync(join(fixture.out, 'unknown.xml'))).not.toContain('secret');
});

test('a link to the page that serves the feed is kept', async () => {
  const site = await startSite({ '/changes?as=rss': createRss([{ title: 'v2', link: '/changes#v2' }]) });
  expect((await analyseSource(`${site.url}/changes?as=rss`, LOOPBACK_OPTIONS)).items[0].link).toBe(
    `${site.url}/changes#v2`,
  );
});

test('the example modules read a JSON API and a page', async () => {
  const createRelease = (name, day, extra) => ({
    name,
    html_url: `/r/${name}`,
    published_at: `2020-01-0${day}`,
    ...extra,
  });
  const site = await startSite({
    '/api/v1/repos/me/tool/releases': (_, response) =>
      response
        .writeHead(200, { link: '<?page=2>; rel="next"' })
        .end(
          JSON.stringify([createRelease('v3-rc', 4, { prerelease: true }), createRelease('v2', 3, { body: 'a < b' })]),
        ),
    '/api/v1/repos/me/tool/releases?page=2': JSON.stringify([createRelease('v1', 1)]),
    '/news': '<article><h2><a href="/moved">We moved</a></h2><time datetime="2020-01-02"></time><p>Hi</p></article>',
  });
  const fixture = createFixture([`${site.url}/api/v1/repos/me/tool/releases`, `${site.url}/news`]);
  await fixture.run('--modules', EXAMPLE_MODULES_DIRECTORY, '--title-template', '{{channel_name}}: {{title_item}}');
  expect(fixture.readTitles('unknown.xml')).toEqual(['releases: v2', 'news page: We moved', 'releases: v1']);
  expect(fixture.readItems('unknown.xml')[1].link).toBe(`${site.url}/moved`);
});

test.each([
  [['--format', 'pdf'], 2, 'invalid formats "pdf"'],
  [['--title-length', '20'], 2, 'need --title-template'],
  [['--title-template', '{{nope}}'], 2, 'unknown field "nope"'],
  [['--modules', 'no-such-directory'], 1, 'cannot load channels from no-such-directory'],
])('%j is rejected', async (flags, code, message) => {
  expect(await createFixture([]).run(...flags)).toMatchObject({ code, stderr: expect.stringContaining(message) });
});

test('the library exposes each step', async () => {
  const site = await startSite({
    '/a': createRss([createPost('one', 1)]),
    '/b': createRss([createPost('two', 2)]),
    '/page': '<html></html>',
  });
  const sources = [
    `${site.url}/a`,
    { url: `${site.url}/b`, category: 'b' },
    { url: `${site.url}/page`, category: 'c' },
  ];
  const analyses = await analyseSources(sources, LOOPBACK_OPTIONS);
  expect(await analyseSource(sources[0], LOOPBACK_OPTIONS)).toEqual(analyses[0]);
  expect(sourceStatuses(analyses).map(({ failure }) => failure?.cause)).toEqual([undefined, undefined, 'NotAFeed']);
  const categories = mergeAnalyses(analyses);
  expect(categories).toMatchObject([{ name: 'unknown' }, { name: 'b', items: [{ title: 'two' }] }]);
  expect(Object.keys(writeCategories(categories))).toEqual(['unknown', 'b']);
  expect(JSON.parse(writeCategory(categories[0], 'json')).items[0].title).toBe('one');
});

test('a host that keeps failing is throttled, then skipped', async () => {
  const site = await startSite(new Proxy({}, { get: () => 500 }));
  const analyses = await analyseSources(
    Array.from({ length: 8 }, (_, n) => `${site.url}/${n}`),
    LOOPBACK_OPTIONS,
  );
  expect(site.requests).toHaveLength(3);
  expect(analyses.map(({ failure }) => failure.cause)).toEqual([
    ...Array(3).fill('HttpError'),
    ...Array(5).fill('Skipped'),
  ]);
});

test("a channel's errors fail only its source, and its requests have SSRF protection and obey robots.txt", async () => {
  const site = await startSite({
    '/robots.txt': 'User-agent: *\nDisallow: /',
    '/feed': createRss([createPost('one', 1)]),
  });
  const getChannelFailure = async (steps, options = LOOPBACK_OPTIONS) => {
    const channels = [{ name: 'mine', patterns: [['/feed']], ...steps }];
    return (await analyseSource(`${site.url}/feed`, { ...options, channels })).failure;
  };
  expect(await getChannelFailure({ transforms: [(feed) => void feed.items.pop()] })).toBeUndefined();
  expect((await getChannelFailure({ mine: () => 'text' })).reason).toContain('must return { items');
  expect(await getChannelFailure({ mine: ({ url }) => Promise.reject(new Error(`bad ${url}`)) })).toEqual({
    cause: 'ChannelError',
    reason: `bad ${new URL(site.url).host}`,
  });
  expect((await getChannelFailure({ download: ({ fetch }) => fetch('/other') })).cause).toBe('RobotsDisallowed');
  expect((await getChannelFailure({ download: ({ fetch }) => fetch() }, {})).cause).toBe('PrivateAddress');
});

describeWith(['feedparser', 'newsboat'], 'other readers', () => {
  test('read every item, although the sources share ids', async () => {
    const specialCharacterItem = { title: 'a & <b> ]]> \u0001', guid: 2, description: '<p>]]></p>' };
    const site = await startSite({
      '/a': createRss([createPost('one', 1), specialCharacterItem]),
      '/b': createRss([createPost('two', 1), createPost('three', 2)]),
    });
    const fixture = createFixture(['a', 'b'].map((name) => ({ url: `${site.url}/${name}`, category: name })));
    await fixture.run();
    const files = ['a.xml', 'b.xml'].map((name) => join(fixture.out, name));
    const script =
      'import feedparser,sys\nfor f in map(feedparser.parse, sys.argv[1:]): print(bool(f.bozo), len(f.entries))';
    expect(`${execFileSync(getProgramPath('feedparser'), ['-c', script, ...files])}`).toBe('False 2\nFalse 2\n');
    writeFileSync(join(fixture.directory, 'urls'), files.map((file) => `file://${file}\n`).join(''));
    const newsboat = ['-u', 'urls', '-c', 'cache', '-x', 'reload', 'print-unread'];
    const env = { HOME: fixture.directory, LANG: 'C.UTF-8' };
    expect(`${execFileSync(getProgramPath('newsboat'), newsboat, { cwd: fixture.directory, env })}`).toBe(
      '4 unread articles\n',
    );
  });
});

test("a channel's date may be in epoch seconds or milliseconds", async () => {
  const dates = [1_709_547_300, 1_709_547_300_000, '1709547300'];
  const mine = () => ({ items: dates.map((published) => ({ title: 'a', published })) });
  const channels = [{ name: 'dates', patterns: [['/']], download() {}, mine }];
  const { items } = await analyseSource('http://127.0.0.1:1/', { channels });
  expect(items.map(({ published }) => published)).toEqual(dates.map(() => new Date('2024-03-04T10:15:00Z')));
});

test('backpressure delays reading large feeds until earlier categories are written', async () => {
  const large = gzipSync(createRss([{ title: 'a', description: 'word '.repeat(3_500_000) }]));
  const page = (_, response) => response.writeHead(200, { 'content-encoding': 'gzip' }).end(large);
  const sites = await Promise.all([1, 2, 3].map((n) => startSite({ '/feed': page }, `127.0.0.${n}`)));
  const out = createTempDirectory();
  const writtenBefore = [];
  const onStatus = () => writtenBefore.push(readdirSync(out).filter((name) => name.endsWith('.xml')).length);
  await merge(
    sites.map(({ url }, n) => ({ url: `${url}/feed`, category: `c${n}` })),
    { ...LOOPBACK_OPTIONS, out, onStatus },
  );
  expect(writtenBefore).toEqual([0, 1, 2]);
});
