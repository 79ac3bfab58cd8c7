import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { getBlockTarget, parseTargetUrl } from '../../src/catalog/block/block-target.js';
import { block, listBlocks, refresh, unblock } from '../../src/catalog/index.js';
import { crawl } from '../../src/crawl/index.js';
import { loadTsvIntoPostgres } from '../../src/sinks/postgres/load.js';
import { formatTsv } from '../../src/sinks/tsv/fields.js';
import { createTempDirectory, runFountain } from '../support/command.js';
import { createRedirectResponse, createRssResponse, startMockWeb } from '../support/mock-web.js';
import { createDatabase, describeWith } from '../support/servers.js';
import { createCatalog, createEntry, describeOnBothEngines, getFeedUrl, getIsoDaysAgo } from './helpers.js';

test.each([
  ['Example.COM', 'site', 'example.com'],
  ['https://www.example.com/', 'site', 'example.com'],
  ['*.bücher.example.', 'site', 'xn--bcher-kva.example'],
  ['http://example.com/Default.aspx', 'site', 'example.com'],
  ['http://example.com/blog/index.php', 'publisher', 'example.com/blog'],
  ['medium.com/@Jo/a-story-123', 'publisher', 'medium.com/@jo'],
  ['https://social.example/@jo', 'publisher', 'social.example/@jo'],
  ['https://radio.example/podcasts/Night/', 'publisher', 'radio.example/podcasts/night'],
  ['http://www.example.com/feed.xml#top', 'feed', 'example.com/feed.xml'],
  ['https://example.com/?feed=rss2', 'feed', 'example.com/?feed=rss2'],
])('%s blocks the %s %s', (text, kind, key) => {
  expect(getBlockTarget(parseTargetUrl(text), false)).toMatchObject({ kind, key });
});

test.each(['', 'com', 'ftp://example.com', 'https://jo:hunter2@example.com/feed'])('"%s" cannot be blocked', (text) => {
  expect(() => parseTargetUrl(text)).toThrow(expect.objectContaining({ name: 'UsageError' }));
  expect(() => parseTargetUrl(text)).not.toThrow('hunter2');
});

const getFeedUrls = async (catalog, filter) => (await catalog.listFeeds(filter)).map((feed) => feed.rss_href).sort();

describeOnBothEngines('block', (createTestCatalog) => {
  test('blocking a site removes its subdomains and excludes it from imports, and unblocking restores it', async () => {
    const catalog = await createTestCatalog();
    await catalog.save(['a', 'blog.a', 'ba'].map((name) => createEntry(name, { title: 'Garden' })));
    const { text } = await catalog.exportText();
    expect(await catalog.listNames({ search: 'garden' })).toHaveLength(3);
    expect(await block(['a.example'], catalog.storeOptions)).toMatchObject({ removed: 2 });
    expect(await catalog.listNames({ search: 'garden' })).toEqual(['ba']);
    expect(await catalog.importContent(text)).toMatchObject({ read: 3, added: 0, excluded: 2, failedFiles: 0 });
    expect(await catalog.importContent('http://new.a.example/rss')).toMatchObject({ added: 0, excluded: 1 });
    await expect(unblock(['blog.a.example'], catalog.storeOptions)).rejects.toThrow('as part of a.example');
    expect(await unblock(['https://www.a.example'], catalog.storeOptions)).toMatchObject({ restored: 2 });
    expect(await listBlocks(catalog.storeOptions)).toEqual([]);
    await catalog.importContent(text);
    expect(await catalog.listNames({ search: 'garden' })).toHaveLength(3);
  });

  test("blocking a publisher removes its feeds on other hosts, but not a third party's feed that it linked to", async () => {
    const catalog = await createTestCatalog();
    const channel = 'UC0123456789abcdefghijkl';
    const videos = `https://www.youtube.com/feeds/videos.xml?channel_id=${channel}`;
    await catalog.importContent([videos, 'https://medium.com/feed/@jo', 'https://medium.com/feed/@joe'].join('\n'));
    await catalog.save(
      createEntry('host', { site_href: 'https://a.example/' }),
      createEntry('third-party', { publisher: 'a.example', site_href: 'https://third-party.example/' }),
    );
    await block(['a.example', 'medium.com/@jo', `youtube.com/channel/${channel}`], catalog.storeOptions);
    expect(await getFeedUrls(catalog)).toEqual(['https://medium.com/feed/@joe', getFeedUrl('third-party')]);
    expect(await catalog.importContent(getFeedUrl('host'))).toMatchObject({ excluded: 1 });
    expect(await listBlocks(catalog.storeOptions)).toContainEqual(
      expect.objectContaining({ kind: 'feed', key: 'host.example/feed', partOf: 'a.example' }),
    );
    expect(await unblock(['a.example'], catalog.storeOptions)).toMatchObject({ restored: 1 });
  });

  test('finds feeds by site link in any form, and ignores tracking parameters', async () => {
    const catalog = await createTestCatalog();
    await catalog.save(
      createEntry('upper', { site_href: 'HTTP://Blog.A.example' }),
      createEntry('unicode', { site_href: 'https://bücher.example/' }),
      createEntry('a.example.other', { site_href: 'https://a.example' }),
      createEntry('kept', { site_href: 'https://kept.example/a.example' }),
    );
    const targets = ['a.example/?fbclid=1', 'bücher.example/index.htm'];
    expect(await block(targets, catalog.storeOptions)).toMatchObject({ removed: 3 });
    await expect(block(['kept.example/?lang=en'], catalog.storeOptions)).rejects.toThrow('omit the query');
    expect(await unblock(targets, catalog.storeOptions)).toMatchObject({ restored: 3 });
    const manyTargets = Array.from({ length: 30 }, (_, index) => `site${index}.example`);
    expect(await block([...manyTargets, ...targets], catalog.storeOptions)).toMatchObject({ removed: 3 });
  });

  test('blocking a feed covers every URL variant, and a redirect to it is not followed', async () => {
    const [catalog, web] = [
      await createTestCatalog(),
      await startMockWeb({
        [getFeedUrl('old')]: createRedirectResponse(getFeedUrl('a')),
        [getFeedUrl('a')]: createRssResponse('A'),
      }),
    ];
    await catalog.importContent([getFeedUrl('old'), getFeedUrl('a'), 'http://www.a.example/feed/'].join('\n'));
    expect(await block([getFeedUrl('a')], catalog.storeOptions)).toMatchObject({ removed: 2 });
    expect(await refresh({ ...catalog.storeOptions, ...web.options })).toMatchObject({ removed: 1 });
    expect([web.getFetchedUrls(), await catalog.listNames()]).toEqual([[getFeedUrl('old')], []]);
  });
});

test('the commands report their changes and list the blocks', async () => {
  const catalog = await createCatalog();
  await catalog.save(createEntry('a'));
  const run = (...args) => runFountain([...args, ...catalog.flags]);
  expect((await run('block', 'a.example')).stderr).toBe(
    'Blocked the site a.example\n1 feed(s) removed from the catalog\n',
  );
  expect((await run('block')).stdout).toMatch(/^site\ta\.example\t\d{4}-\d\d-\d\d\n$/);
  expect(await run('unblock', 'b.example')).toMatchObject({ code: 1, stderr: expect.stringContaining('not blocked') });
  const missingStoreResult = await runFountain(['block', '--list', '--state-dir', createTempDirectory()]);
  expect(missingStoreResult).toMatchObject({ code: 1, stderr: expect.stringContaining('no store') });
});

test('rejects a file name as a target, and warns about blocking in an empty catalog', async () => {
  const cwd = createTempDirectory();
  writeFileSync(join(cwd, 'sites.txt'), 'a.example\n');
  const run = (...args) => runFountain(['block', ...args, '--state-dir', 'mistyped'], { cwd });
  expect(await run('sites.txt')).toMatchObject({ code: 2, stderr: expect.stringContaining('sites.txt is a file') });
  expect(await run('a.example')).toMatchObject({ code: 0, stderr: expect.stringContaining('this catalog is empty') });
  expect((await run()).stdout).toMatch(/^site\ta\.example\t\S+\n$/);
});

test('a running crawl drops a site that is blocked while its feed is being fetched', async () => {
  const catalog = await createCatalog();
  const web = await startMockWeb({
    [getFeedUrl('a')]: () => block(['a.example'], catalog.storeOptions).then(() => createRssResponse('A')),
    [getFeedUrl('b')]: createRssResponse('B'),
  });
  const rows = [];
  const onRow = (row) => void rows.push(row.rss_href);
  await crawl({ ...catalog.storeOptions, ...web.options, links: [getFeedUrl('a'), getFeedUrl('b')], onRow });
  expect([rows, await catalog.listNames()]).toEqual([[getFeedUrl('b')], ['b']]);
  await unblock(['a.example'], catalog.storeOptions);
  web.requests.length = 0;
  await block(['b.example'], catalog.storeOptions);
  await crawl({ ...catalog.storeOptions, ...web.options, links: ['https://blog.b.example/', getFeedUrl('b')], onRow });
  expect([web.requests, rows]).toEqual([[], [getFeedUrl('b')]]);
});

describeWith('postgres', 'block --postgres', () => {
  test('also deletes rows that were never in the catalog, and loading an older file does not restore them', async () => {
    const [catalog, database] = [await createCatalog(), await createDatabase()];
    onTestFinished(database.drop);
    const loadRows = (fetched) =>
      loadTsvIntoPostgres([formatTsv(['a', 'blog.a', 'b'].map((name) => createEntry(name, { fetched }).row))], {
        postgres: database.url,
      });
    await catalog.save(createEntry('a'));
    await loadRows(getIsoDaysAgo(1));
    expect(await block(['a.example'], { ...catalog.storeOptions, postgres: database.url })).toMatchObject({
      deletedRows: 2,
    });
    expect(await loadRows(getIsoDaysAgo(1))).toMatchObject({ added: 0 });
    expect(await database.query('select rss_href from rss_feeds')).toEqual([{ rss_href: getFeedUrl('b') }]);
    expect(await loadRows(getIsoDaysAgo(-0.01))).toMatchObject({ added: 2 });
  });
});
