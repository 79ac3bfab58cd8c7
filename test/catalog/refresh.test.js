import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { refresh } from '../../src/catalog/index.js';
import { addRefresh } from '../../src/catalog/refresh/refresh.js';
import { estimateRemainingMs } from '../../src/common/time.js';
import { crawl } from '../../src/crawl/index.js';
import { Runner } from '../../src/queue/runner.js';
import { loadTsvIntoPostgres } from '../../src/sinks/postgres/load.js';
import { createTempDirectory, runFountain, startFountain } from '../support/command.js';
import { createRedirectResponse, createRssResponse, startMockWeb } from '../support/mock-web.js';
import { createDatabase, describeWith } from '../support/servers.js';
import {
  createCatalog,
  createEntry,
  describeOnBothEngines,
  FAILED_COLUMNS,
  getFeedUrl,
  getIsoDaysAgo,
} from './helpers.js';

const DISCONTINUED_URL = 'https://www.reddit.com/r/moths/.rss';
const runRefresh = (catalog, web, options) => refresh({ ...catalog.storeOptions, ...web.options, ...options });
const formatUrlList = (...names) => names.map(getFeedUrl).join('\n');

function createConditionalFeed(title) {
  const { headers, body } = createRssResponse(title);
  return (_, request) =>
    request.headers['if-none-match'] === '"1"' ? { status: 304 } : { headers: { ...headers, etag: '"1"' }, body };
}

describeOnBothEngines('refresh', (createTestCatalog) => {
  test('fetches only due feeds, and sends a conditional request the next time', async () => {
    const [catalog, web] = [
      await createTestCatalog(),
      await startMockWeb({ [getFeedUrl('a')]: createConditionalFeed('A') }),
    ];
    await catalog.importContent(formatUrlList('a'));
    expect(await runRefresh(catalog, web)).toMatchObject({ updated: 1, left: 0 });
    const [first] = await catalog.listFeeds();
    expect(first).toMatchObject({ title: 'A', entry_count: 2, state: 'live' });
    expect(await runRefresh(catalog, web)).toMatchObject({ requests: 0 });
    expect(await runRefresh(catalog, web, { olderThan: '0' })).toMatchObject({ updated: 0, unchanged: 1 });
    const [second] = await catalog.listFeeds();
    expect(second).toEqual({ ...first, fetched: second.fetched });
    expect(second.fetched > first.fetched).toBe(true);
  });

  test('a dead feed is marked as failed, keeps its metadata, and can recover', async () => {
    const pages = { [getFeedUrl('a')]: createConditionalFeed('A') };
    const [catalog, web] = [await createTestCatalog(), await startMockWeb(pages)];
    await catalog.importContent(formatUrlList('a'));
    await runRefresh(catalog, web);
    for (const [response, exception_class] of [
      [{ status: 410 }, 'HttpError'],
      ['<html>This domain is for sale</html>', 'NotAFeed'],
    ]) {
      pages[getFeedUrl('a')] = response;
      expect(await runRefresh(catalog, web, { olderThan: '0' })).toMatchObject({ failed: 1 });
      expect(await catalog.listFeeds()).toMatchObject([
        { title: 'A', state: 'failed', exception_class, entry_count: null },
      ]);
    }
    pages[getFeedUrl('a')] = createConditionalFeed('A');
    await runRefresh(catalog, web, { olderThan: '0' });
    expect(await catalog.listFeeds()).toMatchObject([{ state: 'live', exception_class: null, entry_count: 2 }]);
  });

  test('only a permanent redirect to a public feed changes the URL', async () => {
    const web = await startMockWeb({
      [getFeedUrl('moved')]: createRedirectResponse(getFeedUrl('new')),
      [getFeedUrl('twin')]: createRedirectResponse(getFeedUrl('new'), 308),
      [getFeedUrl('temporary')]: createRedirectResponse(getFeedUrl('new'), 302),
      [getFeedUrl('parked')]: createRedirectResponse('https://parking.example/'),
      [getFeedUrl('signed')]: createRedirectResponse(`${getFeedUrl('new')}?token=abc`),
      [getFeedUrl('new')]: createRssResponse('New'),
      [`${getFeedUrl('new')}?token=abc`]: createRssResponse('New'),
      'https://parking.example/': '<html>For sale</html>',
    });
    const catalog = await createTestCatalog();
    await catalog.importContent(formatUrlList('moved', 'twin', 'temporary', 'parked', 'signed'));
    expect(await runRefresh(catalog, web)).toMatchObject({ moved: 2, failed: 1 });
    expect((await catalog.listNames()).sort()).toEqual(['new', 'parked', 'signed', 'temporary']);
    expect(await catalog.listNames({ search: 'moved' })).toEqual([]);
  });

  test('removes the imported feeds of a discontinued host without a request, after each import', async () => {
    const [catalog, web] = [await createTestCatalog(), await startMockWeb({})];
    for (let round = 0; round < 2; round++) {
      expect(await catalog.importContent(DISCONTINUED_URL)).toMatchObject({ added: 1, rejected: 0, excluded: 0 });
      expect(await catalog.listFeeds()).toMatchObject([{ rss_href: DISCONTINUED_URL, state: 'unfetched' }]);
      expect(await runRefresh(catalog, web)).toMatchObject({ removed: 1, unchanged: 0, requests: 0 });
      expect(await catalog.listFeeds()).toEqual([]);
    }
  });

  test('records a transient failure only at the third attempt', async () => {
    const [catalog, web] = [await createTestCatalog(), await startMockWeb({ [getFeedUrl('a')]: { status: 500 } })];
    await catalog.save(createEntry('a', { fetched: getIsoDaysAgo(2) }));
    for (const expected of [
      { retries: 1, failed: 0 },
      { retries: 1, failed: 0 },
      { retries: 0, failed: 1 },
    ]) {
      expect(await catalog.listNames({ live: true })).toEqual(['a']);
      expect(await runRefresh(catalog, web)).toMatchObject(expected);
      expect(await runRefresh(catalog, web)).toMatchObject({ requests: 0 });
      await catalog.store.db.updateTable('tasks').set({ due: 1 }).execute();
      await catalog.store.db.deleteFrom('pauses').execute();
    }
    expect(await catalog.listFeeds()).toMatchObject([{ state: 'failed', status_code: '500' }]);
  });

  test('a 304 from a redirect target does not copy the stored row to that URL', async () => {
    const pages = {
      [getFeedUrl('third-party')]: createConditionalFeed('Pills'),
      [getFeedUrl('victim')]: createConditionalFeed('Victim'),
    };
    const [catalog, web] = [await createTestCatalog(), await startMockWeb(pages)];
    await catalog.save({ ...createEntry('third-party', { title: 'Pills', isRatedAdult: true }), etag: '"1"' });
    for (const target of [getFeedUrl('victim'), 'https://third-party.example/other']) {
      pages[target] = createConditionalFeed('Victim');
      pages[getFeedUrl('third-party')] = createRedirectResponse(target, 302);
      expect(await runRefresh(catalog, web, { olderThan: '0' })).toMatchObject({ updated: 1 });
      await catalog.store.db.updateTable('feeds').set({ etag: '"1"', title: 'Pills' }).execute();
    }
    pages[getFeedUrl('third-party')] = createRedirectResponse(getFeedUrl('victim'));
    await runRefresh(catalog, web, { olderThan: '0' });
    expect(await catalog.listFeeds()).toMatchObject([
      { rss_href: getFeedUrl('victim'), title: 'Victim', is_adult: false },
    ]);
  });

  test('merges URL variants into one row with all their folders, and importing them again adds none', async () => {
    const variants = ['http://a.example/feed', 'https://www.a.example/feed/', getFeedUrl('a')];
    const others = ['http://www.a.example/feed', getFeedUrl('copy')];
    const web = await startMockWeb({
      ...Object.fromEntries([...variants, others[1]].map((href) => [href, createRssResponse('A')])),
      [others[0]]: createRssResponse('B'),
    });
    const outlines = [...variants, ...others].map(
      (href, index) => `<outline text="F${index}"><outline xmlUrl="${href}"/></outline>`,
    );
    const opml = `<opml><body>${outlines.join('')}</body></opml>`;
    const catalog = await createTestCatalog();
    await catalog.importContent(opml);
    expect(await runRefresh(catalog, web)).toMatchObject({ updated: 5, moved: 2 });
    expect(await catalog.importContent(opml)).toMatchObject({ added: 0 });
    const feeds = await catalog.listFeeds();
    expect(feeds.map((createFeedEntry) => createFeedEntry.rss_href)).toEqual([getFeedUrl('a'), ...others]);
    expect(feeds[0].folders.sort()).toEqual(['F0', 'F1', 'F2']);
  });

  test('a feed that opts out is removed and excluded from imports until it withdraws the opt-out', async () => {
    const pages = { [getFeedUrl('a')]: createRssResponse('A', { extra: '<itunes:block>Yes</itunes:block>' }) };
    const [catalog, web] = [await createTestCatalog(), await startMockWeb(pages)];
    await catalog.importContent(formatUrlList('a'));
    expect(await runRefresh(catalog, web)).toMatchObject({ removed: 1, updated: 0 });
    expect(await catalog.importContent(`${formatUrlList('a')}\nhttp://www.a.example/feed`)).toMatchObject({
      excluded: 2,
    });
    expect(await runRefresh(catalog, web)).toMatchObject({ requests: 0 });
    pages[getFeedUrl('a')] = { status: 404 };
    await runRefresh(catalog, web, { olderThan: '0' });
    expect(await catalog.listNames()).toEqual([]);
    pages[getFeedUrl('a')] = createRssResponse('A');
    await runRefresh(catalog, web, { olderThan: '0' });
    expect(await catalog.listNames({ live: true })).toEqual(['a']);
  });

  test('a feed that robots.txt newly disallows loses its text, and an old export does not restore it', async () => {
    const web = await startMockWeb({ 'https://a.example/robots.txt': { body: 'User-agent: *\nDisallow: /feed' } });
    const catalog = await createTestCatalog();
    await catalog.save(
      createEntry('a', { title: 'Garden', fetched: getIsoDaysAgo(2), headlines: [{ title: 'Roses' }] }),
    );
    const { text } = await catalog.exportText({ format: 'jsonl', search: 'garden' });
    await runRefresh(catalog, web);
    expect(await catalog.importContent(text)).toMatchObject({ read: 1, updated: 0 });
    expect((await catalog.exportText({ format: 'jsonl' })).text).not.toMatch(/Garden|Roses/);
    expect(await catalog.listNames({ search: 'garden' })).toEqual([]);
  });

  test('filters select the feeds, and a limit counts only the due ones', async () => {
    const [catalog, web] = [await createTestCatalog(), await startMockWeb((url) => createRssResponse(url.host))];
    const createFeedEntry = (name, language, days) => createEntry(name, { language, fetched: getIsoDaysAgo(days) });
    await catalog.save(
      createFeedEntry('fresh', 'de', 0),
      createFeedEntry('en', 'en', 2),
      createFeedEntry('de', 'de-AT', 2),
      createFeedEntry('fr', 'fr', 2),
    );
    await runRefresh(catalog, web, { language: 'de,fr', limit: 1 });
    expect(web.getFetchedUrls()).toEqual([getFeedUrl('de')]);
  });

  test('posts_per_week is estimated from entry dates, and decreases while the feed is not modified', async () => {
    const items = [1, 8, 15].map((days) => ({
      title: `${days}`,
      extra: `<pubDate>${getIsoDaysAgo(days)}</pubDate>`,
    }));
    const pages = { [getFeedUrl('a')]: createRssResponse('A', { items }) };
    const [catalog, web] = [await createTestCatalog(), await startMockWeb(pages)];
    await catalog.importContent(formatUrlList('a'));
    await runRefresh(catalog, web);
    expect(await catalog.listFeeds()).toMatchObject([{ posts_per_week: 1 }]);
    await catalog.store.db
      .updateTable('feeds')
      .set({ etag: '"1"', article_at: Date.parse(getIsoDaysAgo(700)) })
      .execute();
    pages[getFeedUrl('a')] = createConditionalFeed('A');
    await runRefresh(catalog, web, { olderThan: '0' });
    expect(await catalog.listFeeds()).toMatchObject([{ posts_per_week: 0.03 }]);
  });

  test('fetches each feed once when there are more feeds than fit in memory', async () => {
    const [catalog, web] = [
      await createTestCatalog(),
      await startMockWeb((url) => (url.pathname === '/robots.txt' ? undefined : createRssResponse('A'))),
    ];
    await catalog.importContent(
      Array.from({ length: 600 }, (_, index) => `http://s${index % 40}.example/${index}.xml`).join('\n'),
    );
    expect(await runRefresh(catalog, web, { concurrency: 8 })).toMatchObject({ updated: 600, left: 0 });
    expect(web.getFetchedUrls()).toHaveLength(600);
  });
});

test('robots.txt is obeyed, and the feed stays unfetched', async () => {
  const web = await startMockWeb({ 'https://a.example/robots.txt': { body: 'User-agent: *\nDisallow: /feed' } });
  const catalog = await createCatalog();
  await catalog.importContent(formatUrlList('a'));
  expect(await runRefresh(catalog, web)).toMatchObject({ forbidden: 1 });
  expect(web.getFetchedUrls()).toEqual([]);
  expect(await catalog.listFeeds()).toMatchObject([{ state: 'unfetched', exception_class: 'RobotsDisallowed' }]);
});

test('a private IP address is not fetched without allowPrivate', async () => {
  const [catalog, web] = [await createCatalog(), await startMockWeb({ [getFeedUrl('a')]: createRssResponse('A') })];
  await catalog.importContent(formatUrlList('a'));
  await runRefresh(catalog, web, { allowPrivate: false });
  expect(web.requests).toEqual([]);
  expect(await catalog.listFeeds()).toMatchObject([{ exception_class: 'PrivateAddress' }]);
});

test('the command serves metrics, holds an exclusive lock, and resumes after a stop', async () => {
  const slow = 'http://127.0.0.1/slow';
  const pages = { [slow]: () => new Promise(() => {}) };
  const [catalog, web] = [await createCatalog(), await startMockWeb(pages)];
  await catalog.importContent(slow);
  const args = ['refresh', ...catalog.flags, ...web.flags];
  const first = startFountain([...args, '--metrics-port', '0'], { env: web.env });
  await expect.poll(web.getFetchedUrls, { timeout: 20_000 }).toEqual([slow]);
  const metrics = /http:\S+/.exec(first.stderr)[0];
  expect(await (await fetch(metrics)).text()).toContain('\nfountain_refresh_backlog 1\n');
  expect((await fetch(new URL('/healthz', metrics))).status).toBe(200);
  expect(await runFountain(args, { env: web.env })).toMatchObject({
    code: 1,
    stderr: expect.stringContaining('another refresh'),
  });
  expect(await first.stop()).toMatchObject({ code: 0, stderr: expect.stringContaining('1 are left') });
  pages[slow] = createRssResponse('At last');
  expect(await runFountain(args, { env: web.env })).toMatchObject({
    code: 0,
    stderr: expect.stringMatching(/^1 updated/),
  });
});

test('a continuous refresh fetches active and new feeds, and skips dormant and dead ones', async () => {
  const [catalog, web] = [await createCatalog(), await startMockWeb(() => createRssResponse('A'))];
  const createFeedEntry = (name, days, columns) =>
    createEntry(name, { fetched: getIsoDaysAgo(3), latest_article_published: getIsoDaysAgo(days), ...columns });
  await catalog.save(
    createFeedEntry('busy', 3),
    createFeedEntry('dormant', 400),
    createFeedEntry('dead', 400, FAILED_COLUMNS),
  );
  const controller = new AbortController();
  const options = { ...web.options, signal: controller.signal, isContinuous: true, live: true };
  const running = Runner.run(catalog.store, options, (runner) => addRefresh(runner, options));
  await expect.poll(web.getFetchedUrls, { timeout: 20_000 }).toEqual([getFeedUrl('busy')]);
  await catalog.importContent(formatUrlList('new'));
  await expect.poll(web.getFetchedUrls, { timeout: 20_000 }).toEqual([getFeedUrl('busy'), getFeedUrl('new')]);
  controller.abort();
  await running;
});

test('the remaining time follows the recent rate, and is undefined without progress', () => {
  const start = { at: 0, left: 100 };
  expect(estimateRemainingMs([start, { at: 2000, left: 80 }])).toBe(8000);
  expect(estimateRemainingMs([start, { at: 2000, left: 100 }])).toBeUndefined();
});

describeWith('postgres', 'refresh --postgres', () => {
  test('updates rows in place, and keeps one row for a moved feed', async () => {
    const database = await createDatabase();
    onTestFinished(database.drop);
    const pages = Object.fromEntries(
      ['dying', 'moving', 'twin', 'held'].map((name) => [getFeedUrl(name), createRssResponse(name)]),
    );
    const [catalog, web] = [await createCatalog(), await startMockWeb(pages)];
    await catalog.importContent(Object.keys(pages).join('\n'));
    await runRefresh(catalog, web, { postgres: database.url });
    await database.query('alter table rss_feeds add note text; update rss_feeds set note = title');
    pages[getFeedUrl('dying')] = { status: 404 };
    pages[getFeedUrl('moving')] = createRedirectResponse(getFeedUrl('new'));
    pages[getFeedUrl('twin')] = createRedirectResponse(getFeedUrl('held'));
    pages[getFeedUrl('new')] = createRssResponse('new');
    expect(await runRefresh(catalog, web, { postgres: database.url, olderThan: '0' })).toMatchObject({
      undelivered: 0,
    });
    expect(await database.query('select rss_href, title, status_code, note from rss_feeds order by 1')).toEqual([
      { rss_href: getFeedUrl('dying'), title: 'dying', status_code: '404', note: 'dying' },
      { rss_href: getFeedUrl('held'), title: 'held', status_code: '200', note: 'held' },
      { rss_href: getFeedUrl('new'), title: 'new', status_code: '200', note: 'moving' },
    ]);
  });

  async function setUp(pages) {
    const database = await createDatabase();
    onTestFinished(database.drop);
    const [catalog, web] = [await createCatalog(), await startMockWeb(pages)];
    const table = async () =>
      (await database.query('select rss_href, title from rss_feeds order by 1')).map(Object.values);
    return { catalog, web, table, postgres: database.url };
  }

  test('deletes the row of a feed of a discontinued host', async () => {
    const { catalog, web, table, postgres } = await setUp({});
    await catalog.save(createEntry('moths', { rss_href: DISCONTINUED_URL, title: 'Moths', fetched: getIsoDaysAgo(9) }));
    await loadTsvIntoPostgres([(await catalog.exportText()).text], { postgres });
    expect(await table()).toEqual([[DISCONTINUED_URL, 'Moths']]);
    expect(await runRefresh(catalog, web, { postgres })).toMatchObject({ removed: 1, requests: 0 });
    expect(await table()).toEqual([]);
  });

  test.each([true, false])(
    'loading an older file does not undo moves, robots.txt disallows or opt-outs (found with --postgres: %s)',
    async (isDirect) => {
      const names = ['banned', 'moving', 'unlisted'];
      const pages = Object.fromEntries(names.map((name) => [getFeedUrl(name), createRssResponse(name)]));
      const { catalog, web, table, postgres } = await setUp(pages);
      await catalog.importContent(formatUrlList(...names));
      await runRefresh(catalog, web, { postgres });
      const { text } = await catalog.exportText();
      pages['https://banned.example/robots.txt'] = { body: 'User-agent: *\nDisallow: /' };
      pages[getFeedUrl('moving')] = createRedirectResponse(getFeedUrl('new'));
      pages[getFeedUrl('new')] = createRssResponse('new');
      pages[getFeedUrl('unlisted')] = createRssResponse('unlisted', { extra: '<itunes:block>yes</itunes:block>' });
      if (!isDirect) await runRefresh(catalog, web, { olderThan: '0' });
      await runRefresh(catalog, web, { postgres, olderThan: isDirect ? '0' : '1d' });
      const expected = [
        [getFeedUrl('banned'), null],
        [getFeedUrl('new'), 'new'],
      ];
      expect(await table()).toEqual(expected);
      expect(await loadTsvIntoPostgres([text], { postgres })).toMatchObject({ added: 0, updated: 0 });
      expect(await table()).toEqual(expected);
    },
  );

  test.each(['table', 'file'])('inserts no feed that the filters of the crawl to the %s exclude', async (output) => {
    const adult = createRssResponse('Adult', { extra: '<rating>adult</rating>' });
    const pages = {
      [getFeedUrl('good')]: createRssResponse('Good'),
      [getFeedUrl('adult')]: adult,
      [getFeedUrl('imported')]: createRssResponse('Imported'),
    };
    const { catalog, web, table, postgres } = await setUp(pages);
    const file = join(createTempDirectory(), 'feeds.tsv');
    const links = [getFeedUrl('good'), getFeedUrl('adult')];
    await crawl({
      ...catalog.storeOptions,
      ...web.options,
      links,
      live: true,
      adult: false,
      ...(output === 'file' ? { file } : { postgres }),
    });
    if (output === 'file') await loadTsvIntoPostgres(file, { postgres });
    await catalog.importContent(formatUrlList('imported', 'dead'));
    pages[getFeedUrl('good')] = createRssResponse('Better');
    await runRefresh(catalog, web, { postgres, olderThan: '0' });
    expect(await table()).toEqual([
      [getFeedUrl('good'), 'Better'],
      [getFeedUrl('imported'), 'Imported'],
    ]);
  });
});
