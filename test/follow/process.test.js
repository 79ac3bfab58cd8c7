import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { PassThrough } from 'node:stream';
import { text } from 'node:stream/consumers';
import { describe, expect, test, vi } from 'vitest';
import { block } from '../../src/catalog/index.js';
import { HOUR } from '../../src/common/time.js';
import { FollowHandler } from '../../src/follow/handlers/follow-handler.js';
import { addFeeds, listFeeds, processFeeds, removeFeeds } from '../../src/follow/index.js';
import { createPermanentFailure } from '../../src/http/failure.js';
import { getCategoryVersion, listCategories, listCategoryItems } from '../../src/store/follow/followed-items.js';
import { withStore } from '../../src/store/store.js';
import { describeWith } from '../support/servers.js';
import { createRss, createStoreOptions, getEventTitles, parseJsonLines, startSite } from './follow-helpers.js';

/** Runs `processFeeds` once, and returns the delivered titles. */
async function pollOnce(options) {
  const events = [];
  await processFeeds({ ...options, once: true, onItems: (batch) => void events.push(...batch) });
  return getEventTitles(events);
}

async function pollOnceToStream(options) {
  const stream = new PassThrough({ highWaterMark: 2 ** 24 });
  const report = await processFeeds({ ...options, once: true, stream });
  return { report, rows: parseJsonLines(await text(stream.end())) };
}

const createRedirect = (location, status = 301) => ({ status, headers: { location } });

function defineFollowTests(engine) {
  async function setUpFollowedFeed(pages, path = '/feed') {
    const [options, site] = await Promise.all([createStoreOptions(engine), startSite(pages)]);
    await addFeeds([site.url(path)], options);
    site.requests.length = 0;
    return { options, site, getFeed: async () => (await listFeeds(options))[0] };
  }

  test('each item is delivered once, oldest first, whatever its date', async () => {
    const first = [
      { name: 'b', date: '2024-03-02' },
      { name: 'a', date: '2024-03-01' },
    ];
    const { options, site } = await setUpFollowedFeed({
      '/feed': createRss(first),
      '/robots.txt': 'User-agent: *\nDisallow: /',
    });
    expect(await pollOnce(options)).toEqual(['a', 'b']);
    expect(await pollOnce(options)).toEqual([]);
    site.pages['/feed'] = createRss(['undated', ...first, { name: 'backdated', date: '2001-01-01' }]);
    expect(await pollOnce(options)).toEqual(['backdated', 'undated']);
    expect(site.requests.map(({ status }) => status)).toEqual([200, 304, 200]);
  });

  test('the next poll obeys ttl, and `due` waits for it', async () => {
    const { options, site, getFeed } = await setUpFollowedFeed({ '/feed': createRss(['a'], '<ttl>180</ttl>') });
    expect(await getFeed()).toMatchObject({ state: 'new', category: 'unknown' });
    expect(await pollOnce({ ...options, due: true })).toEqual(['a']);
    await pollOnce(options);
    const { state, name, nextPoll } = await getFeed();
    expect([state, name, Math.round((Date.parse(nextPoll) - Date.now()) / HOUR)]).toEqual(['ok', 'The Daily', 3]);
    await pollOnce({ ...options, due: true });
    expect(site.requests).toHaveLength(2);
  });

  test('Retry-After also applies to the next run', async () => {
    const { options, site, getFeed } = await setUpFollowedFeed({ '/feed': createRss(['a']) });
    site.pages['/feed'] = { status: 429, headers: { 'retry-after': '7200' } };
    await pollOnce(options);
    expect((await pollOnceToStream(options)).report.postponed).toBe(1);
    expect(site.requests).toHaveLength(1);
    const { state, nextPoll } = await getFeed();
    expect([state, Math.round((Date.parse(nextPoll) - Date.now()) / HOUR)]).toEqual(['failing', 2]);
  });

  test('a feed recovers from a 404, and a 410 ends polling until the feed is added again', async () => {
    const { options, site, getFeed } = await setUpFollowedFeed({ '/feed': createRss([]) });
    for (const [page, titles, state] of [
      [{ status: 404 }, [], 'failing'],
      [createRss(['a']), ['a'], 'ok'],
      [{ status: 410 }, [], 'gone'],
      [createRss(['b', 'a']), [], 'gone'],
    ]) {
      site.pages['/feed'] = page;
      expect([await pollOnce(options), (await getFeed()).state]).toEqual([titles, state]);
    }
    await addFeeds([site.url('/feed')], options);
    expect(await pollOnce(options)).toEqual(['b']);
  });

  test('a permanent redirect to a feed is stored, and causes no duplicates', async () => {
    const { options, site, getFeed } = await setUpFollowedFeed({ '/feed': createRss(['a']) });
    const other = await startSite({ '/new': createRss(['b', 'a']), '/parked': '<html></html>' }, '127.0.0.2');
    await pollOnce(options);
    for (const [redirect, titles, movedTo] of [
      [createRedirect(other.url('/parked')), [], null],
      [createRedirect(other.url('/new'), 302), ['b'], null],
      [createRedirect(other.url('/new'), 308), [], other.url('/new')],
      [{ status: 500 }, [], other.url('/new')],
    ]) {
      site.pages['/feed'] = redirect;
      expect([await pollOnce(options), (await getFeed()).movedTo]).toEqual([titles, movedTo]);
    }
    expect(await getFeed()).toMatchObject({ url: site.url('/feed'), state: 'ok' });
    expect((await addFeeds([other.url('/new')], options)).added).toEqual([]);
    expect((await removeFeeds([other.url('/new')], options)).removed).toEqual([site.url('/feed')]);
  });

  test('`since` skips older items, but not undated ones', async () => {
    const items = ['undated', { name: 'new', date: '2024-03-04' }, { name: 'old', date: '2024-03-03' }];
    const { options } = await setUpFollowedFeed({ '/feed': createRss(items) });
    expect(await pollOnce({ ...options, since: new Date('2024-03-04') })).toEqual(['new', 'undated']);
    expect(await pollOnce(options)).toEqual([]);
  });

  test('a run to one output does not consume the items of another', async () => {
    const { options, site } = await setUpFollowedFeed({ '/feed': createRss(['a']) });
    expect(await pollOnce(options)).toEqual(['a']);
    site.pages['/feed'] = createRss(['b', 'a']);
    expect(getEventTitles((await pollOnceToStream(options)).rows)).toEqual(['a', 'b']);
    expect(await pollOnce(options)).toEqual(['b']);
  });

  test('a batch on which the callback throws is redelivered with the same ids', async () => {
    const { options } = await setUpFollowedFeed({ '/feed': createRss(['a']) });
    const onItems = vi.fn().mockRejectedValueOnce(new Error('not now'));
    await expect(processFeeds({ ...options, once: true, onItems })).rejects.toThrow('not now');
    await processFeeds({ ...options, once: true, onItems });
    expect(onItems.mock.calls).toEqual([onItems.mock.calls[0], onItems.mock.calls[0]]);
  });

  test('`sources` are polled in that run only, and their seen items are retained', async () => {
    const [options, site] = await Promise.all([createStoreOptions(engine), startSite({ '/feed': createRss(['a']) })]);
    site.pages['/list'] = `<opml><body><outline xmlUrl="${site.url('/feed')}"/></body></opml>`;
    const given = { ...options, sources: [site.url('/list')] };
    expect(await pollOnce(given)).toEqual(['a']);
    Object.assign(site.pages, { '/feed': createRss(['b', 'a']), '/list': { status: 404 } });
    expect(await pollOnce(given)).toEqual(['b']);
    site.pages['/feed'] = createRss(['c', 'b', 'a']);
    expect([await pollOnce(options), await listFeeds(options)]).toEqual([[], []]);
    expect(await pollOnce({ ...options, sources: [site.url('/feed')] })).toEqual(['c']);
  });

  test('articles are fetched, obeying robots.txt, when a column requires them, and a failed one loses no item', async () => {
    const words = 'The river rose in the night, and the town woke to water. '.repeat(12).trim();
    const html = `<html><body><nav>Menu</nav><article><p>${words}</p></article></body></html>`;
    const other = await startSite({ '/story': html }, '127.0.0.2');
    const { options, site } = await setUpFollowedFeed({
      '/feed': createRss(['moved', 'missing', 'broken', 'private']),
      '/robots.txt': 'User-agent: *\nDisallow: /posts/private',
      '/posts/moved': createRedirect(other.url('/story')),
      '/posts/broken': { status: 500 },
      '/posts/private': html,
    });
    await pollOnce(options);
    expect(site.requests).toHaveLength(1);
    const withColumns = { ...options, columns: 'feedItemTitle:t, fullText:html, bestGuessRelevantText:text' };
    const { rows, report } = await pollOnceToStream(withColumns);
    expect(rows.sort((a, b) => a.t.localeCompare(b.t))).toEqual([
      { t: 'missing', html: null, text: null },
      { t: 'moved', html, text: words },
      { t: 'private', html: null, text: null },
    ]);
    expect(site.requests.map(({ path }) => path)).not.toContain('/posts/private');
    expect(report.awaitedArticles).toBe(1);
    site.pages['/posts/broken'] = html;
    expect((await pollOnceToStream(withColumns)).rows).toEqual([{ t: 'broken', html, text: words }]);
  });

  test("the catalog's blocks and opt-outs do not affect a followed feed or its articles", async () => {
    const optOut = '<itunes:block xmlns:itunes="http://www.itunes.com/dtds/podcast-1.0.dtd">Yes</itunes:block>';
    const home =
      '<html><meta name="robots" content="noindex"><link rel="alternate" type="application/rss+xml" href="/feed">';
    const { options, site } = await setUpFollowedFeed(
      { '/': home, '/feed': createRss(['a'], optOut), '/posts/a': '<p>Here</p>' },
      '/',
    );
    await block(['127.0.0.1', site.url('/feed')], options);
    expect((await pollOnceToStream({ ...options, columns: 'fullText' })).rows).toEqual([{ fullText: '<p>Here</p>' }]);
  });

  test('a feed whose poll cannot be completed fails, and is polled again', async () => {
    const { options, getFeed } = await setUpFollowedFeed({ '/feed': createRss(['a']) });
    await withStore(options, async (store) => {
      const handler = new FollowHandler({ store, outputs: [] });
      const { key } = await store.db.selectFrom('followed').select('key').executeTakeFirst();
      const task = {
        site: '127.0.0.1',
        concurrencyKey: '127.0.0.1',
        attempts: 0,
        payload: { kind: 'poll', feedKey: key },
      };
      const { next, result } = handler.onDeadLetter(task, createPermanentFailure('SetAside', 'it kept failing'));
      expect([next.payload, next.due > Date.now()]).toEqual([task.payload, true]);
      await store.transaction((tx) => handler.commit(tx, [result]));
    });
    expect(await getFeed()).toMatchObject({ state: 'failing', failure: 'SetAside: it kept failing' });
  });

  test('an article request that hangs blocks no other output, and its item survives a stop', async () => {
    const hangingHandler = vi.fn();
    const { options, site } = await setUpFollowedFeed({ '/feed': createRss(['a']), '/posts/a': hangingHandler });
    const [abortController, onItems] = [new AbortController(), vi.fn()];
    const withColumns = { ...options, columns: 'feedItemTitle,fullText', onItems };
    const running = processFeeds({ ...withColumns, stream: new PassThrough(), signal: abortController.signal });
    await vi.waitFor(
      () => expect([hangingHandler.mock.calls.length, onItems.mock.calls.length]).toEqual([1, 1]),
      10_000,
    );
    abortController.abort();
    await running;
    site.pages['/posts/a'] = '<p>Here</p>';
    expect((await pollOnceToStream(withColumns)).rows).toEqual([{ feedItemTitle: 'a', fullText: '<p>Here</p>' }]);
  });

  test("RSS Bridge's files are imported once, and not modified", async () => {
    const items = ['undated', { name: 'after', date: '2024-03-05' }, { name: 'before', date: '2024-03-03' }];
    const [options, site] = await Promise.all([
      createStoreOptions(engine),
      startSite({ '/feed': createRss(items), '/given': createRss(items) }),
    ]);
    const check = { last_checked: '2024-03-04T10:15:00.123456+00:00', skip: false, etag: null };
    const files = Object.entries({
      '.rss-grabber-feedstore.xml': `<opml><head><title>RSS Feeds</title></head><body><outline type="rss" xmlUrl="${site.url('/feed')}" /></body></opml>`,
      '.rss-grabber.json': JSON.stringify({ [site.url('/feed')]: check, [site.url('/given')]: check, odd: null }),
    });
    for (const [name, text] of files) writeFileSync(join(options.stateDir, name), text);
    expect(await pollOnce(options)).toEqual(['after', 'undated']);
    await removeFeeds([site.url('/feed')], options);
    expect(await pollOnce({ ...options, sources: [site.url('/given')] })).toEqual(['after', 'undated']);
    expect((await listFeeds(options)).map(({ url }) => url)).toEqual([site.url('/given')]);
    for (const [name, text] of files) expect(readFileSync(join(options.stateDir, name), 'utf8')).toBe(text);
  });

  test("a category returns its feeds' newest items, and none of their URLs", async () => {
    const createDatedItem = (name, day) => ({ name, date: `2024-03-0${day}`, link: `#${name}` });
    const pages = {
      '/one?key=secret': createRss([createDatedItem('c', 3), createDatedItem('a', 1)]),
      '/two': createRss([createDatedItem('b', 2)]),
    };
    const [options, site] = await Promise.all([createStoreOptions(engine), startSite(pages)]);
    await addFeeds(Object.keys(pages).map(site.url), { ...options, category: 'News' });
    const runQuery = (query, ...args) => withStore(options, ({ db }) => query(db, ...args));
    await pollOnce(options);
    const items = await runQuery(listCategoryItems, 'News', 2);
    const source = { name: 'The Daily', category: 'News' };
    expect(items).toMatchObject([
      { source, item: { title: 'c', published: new Date('2024-03-03') } },
      { item: { title: 'b' } },
    ]);
    expect(JSON.stringify(items)).not.toContain('secret');
    expect([await runQuery(listCategories), await runQuery(getCategoryVersion, 'other')]).toEqual([
      ['News'],
      undefined,
    ]);
    const version = await runQuery(getCategoryVersion, 'News');
    await pollOnce(options);
    expect(await runQuery(getCategoryVersion, 'News')).toBe(version);
    site.pages['/two'] = createRss([createDatedItem('d', 4)]);
    await pollOnce(options);
    expect(await runQuery(getCategoryVersion, 'News')).not.toBe(version);
  });
}

describe('following on SQLite', () => defineFollowTests('sqlite'));
describeWith('postgres', 'following on Postgres', () => defineFollowTests('postgres'));
