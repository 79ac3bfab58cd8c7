import { createWriteStream, existsSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { finished } from 'node:stream/promises';
import { gzipSync } from 'node:zlib';
import * as fc from 'fast-check';
import { expect, test } from 'vitest';
import { exportFeeds, importFeeds } from '../../src/catalog/index.js';
import { formatTsv } from '../../src/sinks/tsv/fields.js';
import { createRow } from '../sinks/row-fixtures.js';
import { createTempDirectory, runFountain, startFountain } from '../support/command.js';
import {
  createCatalog,
  createEntry,
  describeOnBothEngines,
  FAILED_COLUMNS,
  getFeedUrl,
  getIsoDaysAgo,
} from './helpers.js';

const OPML = `<?xml version="1.0"?><opml version="1.0"><body>
<outline text="Folder">
  <outline text="Caf&#233; &amp; Co" xmlUrl="https://cafe.example/feed" htmlUrl="https://cafe.example/" description="Beans"/>
  <outline text="Old style" type="rss" url="feed://old.example/rss"/>
  <outline text="A bookmark" type="link" url="https://page.example/"/>
  <outline text="Trap" xmlUrl="javascript:alert(1)"/>
</outline></body></opml>`;

describeOnBothEngines('import', (createTestCatalog) => {
  test("imports another tool's TSV, and reports invalid rows by line", async () => {
    const catalog = await createTestCatalog();
    const formatLine = (href, title, fetched) =>
      `${href}\ten-US\t${title}\t\t\t\t\t\tTue, 05 Mar 2024 14:00:00 GMT\t2024-03-05 14:00:00\t\t\t4\t200\t${fetched}\t\t\r\n`;
    const summary = await catalog.importContent(
      formatLine(getFeedUrl('a'), 'Older', '2024-03-06 10:00:00') +
        formatLine(getFeedUrl('b'), 'Bad', 'last week') +
        formatLine(getFeedUrl('a'), 'New\0est', '2024-03-08 10:00:00') +
        formatLine(getFeedUrl('a'), 'Between', '2024-03-07 10:00:00') +
        formatLine('ftp://c.example/feed', 'Not the web', ''),
    );
    expect(summary).toMatchObject({ read: 5, added: 1, rejected: 2, failedFiles: 0 });
    expect(summary.problems).toEqual(['2: fetched "last week" is not a date', '5: not an http(s) URL']);
    expect(await catalog.listFeeds()).toMatchObject([
      { title: 'Newest', updated_text: '1709647200', fetched: '2024-03-08T10:00:00.000Z', state: 'live' },
    ]);
  });

  test('imports OPML as unfetched feeds with their titles', async () => {
    const catalog = await createTestCatalog();
    expect((await catalog.importContent(OPML)).problems).toEqual(['6: not an http(s) URL']);
    expect(await catalog.listFeeds()).toMatchObject([
      { title: 'Café & Co', subtitle: 'Beans', site_href: 'https://cafe.example/', state: 'unfetched', fetched: null },
      { rss_href: 'http://old.example/rss', title: 'Old style' },
    ]);
  });

  test('a bare URL never replaces metadata, nor an older fetch a newer one', async () => {
    const catalog = await createTestCatalog();
    await catalog.importContent(getFeedUrl('cafe'));
    expect(await catalog.importContent(OPML)).toMatchObject({ added: 1, updated: 1 });
    expect(await catalog.importContent(getFeedUrl('cafe'))).toMatchObject({ added: 0, updated: 0 });
    await catalog.save(createEntry('cafe', { title: 'Fetched', kind: 'podcast' }));
    expect(await catalog.importContent(OPML)).toMatchObject({ added: 0, updated: 0 });
    expect(await catalog.importContent(formatTsv([createRow(1, { rss_href: getFeedUrl('cafe') })]))).toMatchObject({
      updated: 0,
    });
    expect((await catalog.listFeeds())[0]).toMatchObject({ title: 'Fetched', kind: 'podcast' });
  });

  test('rejects a URL with a secret without printing it', async () => {
    const catalog = await createTestCatalog();
    const list = ['https://me:hunter2@a.example/feed', 'https://b.example/feed?token=hunter2', getFeedUrl('open')];
    const { problems } = await catalog.importContent(list.join('\n'));
    expect(problems).toEqual([expect.stringMatching(/^1: .*password or token/), expect.stringMatching(/^2: /)]);
    expect(problems.join()).not.toContain('hunter2');
    expect(await catalog.listNames()).toEqual(['open']);
  });

  for (const format of ['tsv', 'csv']) {
    test(`a ${format} export, imported, gives the same catalog`, async () => {
      const [first, second] = [await createTestCatalog(), await createTestCatalog()];
      const fragments = ['=', '+1', '-', '@', '"', ',', ';', '\\N', '\\', "'", 'é', '語', '😀', ' ', 'a', '#', '|'];
      const text = fc
        .array(fc.constantFrom(...fragments), { maxLength: 5 })
        .map((parts) => parts.join('').trim() || null);
      const texts = await fc.sample(fc.record({ title: text, subtitle: text }), { seed: 1, numRuns: 300 });
      // In a CSV, the apostrophe that escapes a formula is indistinguishable from a literal one.
      const usable = texts.filter(
        (columns) => format === 'tsv' || !Object.values(columns).some((value) => /^'[=+@-]/.test(value)),
      );
      await first.save(usable.map((columns, index) => createEntry(`f${index}`, { ...columns, tags: ['a "b"', '=c'] })));
      await first.save(createEntry('dead', FAILED_COLUMNS));
      expect(await second.importContent((await first.exportText({ format })).text)).toMatchObject({ rejected: 0 });
      expect((await second.exportText()).text).toBe((await first.exportText()).text);
    });
  }

  for (const [format, compress] of [['jsonl'], ['jsonl', gzipSync], ['parquet'], ['parquet', gzipSync]]) {
    test(`a ${format} export${compress ? ', gzipped,' : ''} round-trips every field`, async () => {
      const [first, second] = [await createTestCatalog(), await createTestCatalog()];
      const headlines = [
        { title: 'Roses', link: 'https://a.example/roses', published: getIsoDaysAgo(1) },
        { title: 'Bare' },
      ];
      const full = createEntry('a', {
        title: 'A',
        language: 'en',
        tags: ['x'],
        kind: 'podcast',
        isRatedAdult: true,
        headlines,
      });
      await first.save(
        { ...full, format: 'atom', postsPerWeek: 0.35, folders: ['Home/Garden'] },
        createEntry('dead', FAILED_COLUMNS),
      );
      const history = { link_count: 7, first_seen: 1000, added_at: 2000, last_seen: 3000, language_code: 'de' };
      await first.store.db.updateTable('feeds').set(history).where('title', '=', 'A').execute();
      const file = join(createTempDirectory(), 'export');
      const output = createWriteStream(file);
      await exportFeeds(output, { ...first.storeOptions, format });
      await finished(output.end());
      if (compress) writeFileSync(file, compress(readFileSync(file)));
      // The TSV has the same fetch, with fewer fields.
      if (compress) await second.importContent((await first.exportText()).text);
      await importFeeds([file], second.storeOptions);
      expect(await second.listFeeds()).toEqual(await first.listFeeds());
      expect((await second.listFeeds())[0]).toMatchObject({ is_adult: true, link_count: 7, headlines: [{}, {}] });
      expect(await importFeeds([file], second.storeOptions)).toMatchObject({ read: 2, added: 0, updated: 0 });
    });
  }

  test('a feed accumulates the folders of every import, even if the stored row is newer', async () => {
    const catalog = await createTestCatalog();
    await catalog.save(createEntry('a', { title: 'Fetched' }));
    const listed = `<outline text="Mine" xmlUrl="${getFeedUrl('a')}"/>`;
    const createOpml = (...folders) =>
      `<opml><body>${folders.map((name) => `<outline text="All"><outline text="${name}">${listed}</outline></outline>`).join('')}</body></opml>`;
    await catalog.importContent(createOpml('Tech', 'Art'));
    await catalog.importContent(createOpml('News'));
    expect(await catalog.importContent(createOpml('Art'))).toMatchObject({ updated: 0 });
    expect(await catalog.listFeeds()).toMatchObject([
      { title: 'Fetched', folders: ['All/Art', 'All/News', 'All/Tech'] },
    ]);
  });

  test('a file that spans several transactions is imported completely and in order', async () => {
    const catalog = await createTestCatalog();
    const names = Array.from(
      { length: catalog.storeOptions.store ? 9000 : 90_000 },
      (_, index) => `n${(index * 7919) % 100_003}`,
    );
    const file = join(createTempDirectory(), 'list.txt');
    writeFileSync(file, [...names, names[0]].map(getFeedUrl).join('\n'));
    const { code, stderr } = await runFountain(['import', file, ...catalog.flags]);
    expect([code, stderr]).toEqual([0, expect.stringContaining('1 already known, 0 rejected')]);
    expect(await catalog.listNames()).toEqual(names);
  });
});

test('a CSV with a header is imported by column', async () => {
  const catalog = await createCatalog();
  const { problems } = await catalog.importContent(
    'url,name,category\nhttps://a.example/abc,Daily,News\n,Empty,News\n',
  );
  expect(problems).toEqual([expect.stringMatching(/^3: /)]);
  expect(await catalog.listFeeds()).toMatchObject([
    { rss_href: 'https://a.example/abc', title: 'Daily', folders: ['News'] },
  ]);
});

test('UTF-16 is read in each format', async () => {
  const catalog = await createCatalog();
  for (const text of [OPML, formatTsv([createRow(1)]), `${getFeedUrl('listed')}\r\n`]) {
    await catalog.importContent(Buffer.from(`\ufeff${text}`, 'utf16le'));
  }
  expect(await catalog.listNames()).toEqual(['cafe', 'old', 'site1', 'listed']);
});

test('a truncated OPML file imports the feeds before the truncation, and fails', async () => {
  const catalog = await createCatalog();
  const summary = await catalog.importContent(OPML.slice(0, OPML.indexOf('url="feed')));
  expect(summary).toMatchObject({ added: 1, failedFiles: 1, problems: [expect.stringContaining('line 4')] });
});

for (const [content, cause] of [
  [Buffer.from('PK\x03\x04\0\0'), 'not text'],
  [gzipSync('https://a.example/feed').subarray(0, 20), 'truncated'],
  ['PAR1 and nothing more', 'Parquet'],
  ['[{"url":"https://a.example/feed"}]', 'JSON'],
  ['<rss version="2.0"><channel></channel></rss>', 'it is a feed'],
  ['<!doctype html>\n<html><body>Sign in</body></html>', 'web page'],
  ['just some words', 'no feed that can be imported'],
]) {
  test(`rejects a file with: ${cause}`, async () => {
    const { problems, ...summary } = await (await createCatalog()).importContent(content);
    expect(summary).toMatchObject({ added: 0, failedFiles: 1 });
    expect(problems.at(-1)).toContain(cause);
  });
}

test('the command continues after a missing file, reads stdin, and exits 1', async () => {
  const catalog = await createCatalog();
  const { code, stderr } = await runFountain(['import', 'absent.tsv', '-', ...catalog.flags], {
    input: getFeedUrl('a'),
  });
  expect([code, stderr]).toEqual([1, expect.stringContaining('absent.tsv: there is no such file')]);
  expect(await catalog.listNames()).toEqual(['a']);
});

test('reports invalid JSON lines by line, and imports the rest', async () => {
  const catalog = await createCatalog();
  const formatLine = (name, fields) => JSON.stringify({ rss_href: getFeedUrl(name), ...fields });
  const lines = [
    formatLine('a', { fetched: 1709647200000, site_href: 'https://me:hunter2@a.example/' }),
    '',
    '{"cut',
    '7',
    formatLine('b', { kind: 'zine' }),
    formatLine('c', { headlines: [3] }),
  ];
  const { problems } = await catalog.importContent(`\ufeff${lines.join('\r\n')}`);
  expect(problems.map((problem) => problem.slice(0, 12))).toEqual([
    '3: not valid',
    '4: not a JSO',
    '5: kind is n',
    '6: headlines',
  ]);
  expect(await catalog.listFeeds()).toMatchObject([{ fetched: '2024-03-05T14:00:00.000Z', site_href: null }]);
});

test.each([
  [['a.example', 'https://b.example/blog/', getFeedUrl('c'), 'https://d.example/2024/post'], true],
  [['https://a.example/blog', getFeedUrl('b'), 'https://c.example/atom.xml'], false],
])('the list %j is reported as pages: %s', async (urls, isReported) => {
  const { stderr } = await runFountain(['import', '-', ...(await createCatalog()).flags], { input: urls.join('\n') });
  expect(stderr.includes('look like pages')).toBe(isReported);
});

test('truncates a row that quoting would make too long, so that its export can be imported', async () => {
  const [first, second] = [await createCatalog(), await createCatalog()];
  await first.importContent(
    formatTsv([createRow(1, { title: 'QUOTES' })]).replace('QUOTES', `a${'"'.repeat(900_000)}`),
  );
  await first.save(createEntry('old', { tags: Array(32).fill('"'.repeat(65_000)) }));
  expect(await second.importContent((await first.exportText()).text)).toMatchObject({ added: 2, rejected: 0 });
});

test("an import deletes the staging files of a killed import, but not a running one's", async () => {
  const catalog = await createCatalog();
  const listStagingDirectories = () =>
    readdirSync(catalog.storeOptions.stateDir).filter((name) => name.startsWith('import'));
  const run = startFountain(['import', '-', ...catalog.flags], { input: null });
  await expect
    .poll(() => existsSync(join(catalog.storeOptions.stateDir, 'import-1', '0.db')), { timeout: 20_000 })
    .toBe(true);
  await catalog.importContent(getFeedUrl('a'));
  expect(listStagingDirectories()).toEqual(['import-1']);
  run.child.kill('SIGKILL');
  await run.done;
  await catalog.importContent(getFeedUrl('a'));
  expect(listStagingDirectories()).toEqual([]);
});

test('a signal ends an import that waits for stdin, and keeps what was read', async () => {
  const catalog = await createCatalog();
  const run = startFountain(['import', '-', ...catalog.flags], { input: null });
  run.child.stdin.write(
    `${Array.from({ length: 5000 }, (_, index) => getFeedUrl(`n${index}`)).join('\n')}\nlast words\n`,
  );
  await expect.poll(() => run.stderr, { timeout: 20_000 }).toContain('stdin:5001');
  expect((await run.stop()).code).toBe(0);
  expect(await catalog.listNames()).toHaveLength(5000);
});

test('a large import waits for a store that is busy, and leaves no temporary file', async () => {
  const catalog = await createCatalog();
  const directory = createTempDirectory();
  const names = Array.from({ length: 90_000 }, (_, index) => `n${index}`);
  writeFileSync(join(directory, 'list.txt'), names.map(getFeedUrl).join('\n'));
  catalog.store.engine.sqlite.exec('begin immediate');
  const run = startFountain(['import', join(directory, 'list.txt'), ...catalog.flags]);
  await expect.poll(() => run.stderr, { timeout: 40_000 }).toContain('waiting for it');
  catalog.store.engine.sqlite.exec('rollback');
  expect(await run.done).toMatchObject({ code: 0, stderr: expect.stringContaining('90,000 read, 90,000 added') });
  expect(await catalog.listNames()).toEqual(names);
  expect(readdirSync(catalog.storeOptions.stateDir).join()).not.toContain('import');
});
