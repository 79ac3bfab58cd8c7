import { execFileSync } from 'node:child_process';
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { repair } from '../../src/follow/index.js';
import { createTempDirectory, runFountain } from '../support/command.js';
import {
  createFeedLinkTag,
  createHtmlResponse,
  createRedirectResponse,
  createRssResponse,
  startMockWeb,
} from '../support/mock-web.js';
import { describeWith } from '../support/servers.js';

const createMovedFeed = (title, url) =>
  createRssResponse(title, { extra: `<itunes:new-feed-url>${url}</itunes:new-feed-url>` });
const OLD_ITEM = { title: 'Last', extra: '<pubDate>Mon, 04 Mar 2019 10:00:00 GMT</pubDate>' };
const PAGES = {
  'http://fine.example/feed': createRssResponse('Fine'),
  'http://moved.example/feed': createRedirectResponse("http://target.example/feed?a=1&b=it's"),
  'http://target.example/feed?a=1&b=it%27s': createRssResponse('Moved'),
  'http://temporary.example/feed': createRedirectResponse('http://cdn.example/copy', 302),
  'http://cdn.example/copy': createRssResponse('Temporary'),
  'http://rebuilt.example/': createHtmlResponse(createFeedLinkTag('/index.xml')),
  'http://rebuilt.example/index.xml': createRssResponse('Rebuilt'),
  'http://busy.example/feed': { status: 503 },
  'http://alias.example/feed': createRedirectResponse('http://fine.example/feed'),
  'http://quiet.example/feed': createRssResponse('Quiet', { items: [OLD_ITEM] }),
  'http://paid.example/feed?token=s3cret': createRedirectResponse('http://free.example/feed'),
  'http://free.example/feed': createRssResponse('Free'),
  'http://unlisted.example/hidden': createRssResponse('Unlisted', { extra: '<itunes:block>yes</itunes:block>' }),
  'http://show.example/feed': createMovedFeed('Show', 'http://host.example/show'),
  'http://host.example/show': createRssResponse('Show'),
};
const DEAD_LINE = '      <outline text="Cats" xmlUrl="http://rebuilt.example/category/cats/feed"></outline>\r\n';
const OPML = `<?xml version="1.0"?>\r
<!-- <outline xmlUrl="http://moved.example/feed"/> -->\r
<opml version="1.0"><head><title>Café</title></head>\r
  <body>\r
    <outline text="Folder" x:color='red'>\r
      <outline text="Alias" xmlUrl="http://alias.example/feed"/>\r
      <outline text="Fine" xmlUrl="http://fine.example/feed"/>\r
      <outline  XMLURL = 'http://moved.example/feed' text="Née &#38; co"  rating=5 />\r
      <outline text="Temporary" xmlUrl="http://temporary.example/feed"/>\r
      <outline text="My name" type="rss" url=http://rebuilt.example/rss.xml htmlUrl="http://rebuilt.example/"/>\r
${DEAD_LINE}    </outline>\r
    <outline text="Busy" xmlUrl="http://busy.example/feed"/><outline text="Quiet" xmlUrl="http://quiet.example/feed"/>\r
    <outline text="Paid" xmlUrl="http://paid.example/feed?token=s3cret"/>\r
    <outline text="Lapsed" xmlUrl="http://ann:s3cret@rebuilt.example/feed"/>\r
    <outline text="Unlisted" xmlUrl="http://unlisted.example/hidden"/>\r
    <outline text="Show" xmlUrl="http://show.example/feed"/>\r
    <outline text="Script" xmlUrl="exec:~/bin/news s3cret"/>\r
  </body>\r
</opml>`;
const REPAIRED = OPML.replace('http://alias.example/feed', 'http://fine.example/feed')
  .replace("'http://moved.example/feed'", "'http://target.example/feed?a=1&amp;b=it%27s'")
  .replace('http://rebuilt.example/rss.xml', '"http://rebuilt.example/index.xml"')
  .replace('http://show.example/feed', 'http://host.example/show');

function writeInput(content) {
  const directory = createTempDirectory();
  writeFileSync(join(directory, 'in.opml'), content);
  return { directory, input: join(directory, 'in.opml'), out: join(directory, 'out.opml') };
}

test('reports the result of each feed, without secrets', async () => {
  const { options } = await startMockWeb(PAGES);
  const { feeds } = await repair(writeInput(OPML).input, options);
  expect(Object.fromEntries(feeds.map(({ name, result }) => [name, result]))).toEqual({
    Alias: 'duplicate',
    Fine: 'fine',
    'Née & co': 'moved',
    Temporary: 'fine',
    'My name': 'replaced',
    Cats: 'dead',
    Busy: 'failing',
    Quiet: 'silent',
    Paid: 'fine',
    Lapsed: 'dead',
    Unlisted: 'fine',
    Show: 'moved',
    Script: 'failing',
  });
  expect(feeds[0]).toMatchObject({ line: 6, duplicateOfLine: 7, newUrl: 'http://fine.example/feed' });
  expect(feeds[7].silentSince).toMatch(/^2019-03-04/);
  expect(JSON.stringify(feeds)).not.toMatch(/s3cret|hidden/);
});

test.for([
  ['UTF-8', (text) => Buffer.from(text)],
  ['UTF-8 with a BOM', (text) => Buffer.from(`\ufeff${text}`)],
  ['undeclared Latin-1', (text) => Buffer.from(text, 'latin1')],
  ['UTF-16LE', (text) => Buffer.from(`\ufeff${text}`, 'utf16le')],
  ['UTF-16BE', (text) => Buffer.from(`\ufeff${text}`, 'utf16le').swap16()],
])('changes only the repaired URLs of a file in %s', async ([, encode]) => {
  const { options } = await startMockWeb(PAGES);
  const { input } = writeInput(encode(OPML));
  expect((await repair(input, options)).opml).toEqual(encode(REPAIRED));
  expect((await repair(input, { ...options, dropDead: true })).opml).toEqual(encode(REPAIRED.replace(DEAD_LINE, '')));
  expect(readFileSync(input)).toEqual(encode(OPML));
});

test('drops nothing when every request returns the page of a captive portal', async () => {
  const { options } = await startMockWeb(() => createHtmlResponse('', 'Sign in to the Wi-Fi'));
  const { opml, feeds } = await repair(writeInput(OPML).input, { ...options, dropDead: true });
  expect(`${opml}`).toBe(OPML);
  expect(new Set(feeds.map(({ result }) => result))).toEqual(new Set(['failing']));
});

test('overwrites neither the input nor another file, and sends no request first', async () => {
  const web = await startMockWeb(PAGES);
  const { input, out } = writeInput(OPML);
  writeFileSync(out, 'notes');
  await expect(repair(input, { ...web.options, out: input })).rejects.toThrow('is the input file');
  await expect(repair(input, { ...web.options, out })).rejects.toThrow('was not written by Fountain');
  await expect(repair(out, web.options)).rejects.toThrow(`cannot read ${out}: not an OPML file`);
  expect(web.requests).toEqual([]);
});

const SMALL_OPML = `<opml version="2.0"><body><outline text="News">
<outline type="rss" text="Show" xmlUrl="http://show.example/feed"/>
<outline type="rss" text="Quiet" xmlUrl="http://quiet.example/feed"/>
</outline></body></opml>`;

test('the command prints the OPML on stdout, and the report on stderr', async () => {
  const { flags, env } = await startMockWeb(PAGES);
  const { code, stdout, stderr } = await runFountain(['repair', '-', ...flags], { env, input: SMALL_OPML });
  expect([code, stdout]).toEqual([0, SMALL_OPML.replace('show.example/feed', 'host.example/show')]);
  expect(stderr).toBe(`moved     line 2: Show, http://show.example/feed; now http://host.example/show
silent    line 3: Quiet, http://quiet.example/feed; silent since 2019-03-04
2 feed(s), 1 moved, 1 silent
`);
});

describeWith('newsboat', 'the file of --out', () => {
  test('is imported by newsboat', async () => {
    const { flags, env } = await startMockWeb(PAGES);
    const { directory, input, out } = writeInput(SMALL_OPML);
    const { stdout } = await runFountain(['repair', input, '--out', out, '--json', ...flags], { env });
    expect(
      stdout
        .trim()
        .split('\n')
        .map((line) => JSON.parse(line).result),
    ).toEqual(['moved', 'silent']);
    const urlFile = join(directory, 'urls');
    writeFileSync(urlFile, '');
    execFileSync('newsboat', ['-u', urlFile, '-i', out], { env: { PATH: process.env.PATH, HOME: directory } });
    expect(readFileSync(urlFile, 'utf8')).toMatch(
      /^http:\/\/host.example\/show .*News.*\nhttp:\/\/quiet.example\/feed .*News/,
    );
  });
});
