// Stores of every released format must open without loss. Only the public library is used, so no refactoring affects this.
import { copyFileSync, writeFileSync } from 'node:fs';
import { describe, expect, test, vi } from 'vitest';
import { alerts, crawl, listFeeds, processFeeds, refresh } from '../../dist/index.js';
import { createRssResponse } from '../support/mock-web.js';
import { describeWith } from '../support/servers.js';
import { ALERTS_OPML, COALESCED_LINKS, COLUMNS, createCurrentPages, DISCOVERIES } from './base-sites.js';
import { AGE_MS, getFixturePath } from './dump.js';
import { getFeedUrl } from './extended-sites.js';
import { collectJsonLines, openFixture, readFeedUrls } from './open-fixture.js';

function defineTests(format, engine) {
  const countsRepeatedLinks = format === 1;
  const open = (extraSql) => openFixture({ format, engine, extraSql, pages: createCurrentPages() });

  test('the catalog keeps its rows, their search terms and their counts', async () => {
    const { exportRows } = await open();
    const getUrls = async (filter) => (await exportRows(filter)).map((feed) => feed.rss_href);
    expect((await getUrls()).sort()).toEqual(['bikes', 'garden', 'posted', 'stale', 'sterne'].map(getFeedUrl));
    expect(await getUrls({ search: 'planeten' })).toEqual([getFeedUrl('sterne')]);
    expect(await getUrls({ language: 'de' })).toEqual([getFeedUrl('sterne')]);
    expect(await getUrls({ tag: 'compost' })).toEqual([getFeedUrl('garden')]);
    expect(await exportRows({ search: 'planeten' })).toMatchObject([
      { title: 'Sterne und Planeten', entry_count: 2, link_count: countsRepeatedLinks ? 6 : 1 },
    ]);
  });

  test('links in the crawl history need no request', async () => {
    const { web, options, getPath } = await open();
    const links = ['http://bikes.example/', 'http://feedless.example/', 'http://short.example/Ab3'];
    await crawl({ ...options, links, file: getPath('new.tsv') });
    expect(readFeedUrls(getPath('new.tsv'))).toEqual(['bikes', 'garden'].map(getFeedUrl));
    expect(web.getFetchedUrls()).toEqual([]);
  });

  test('a killed crawl resumes its discoveries, coalesced links and refetch, and writes every row once', async () => {
    const { web, options, getPath } = await open();
    await crawl({ ...options, links: [], file: getPath('visits.tsv') });
    const feeds = [...[...DISCOVERIES, ...COALESCED_LINKS].map(({ feed }) => feed), getFeedUrl('stale')];
    expect(readFeedUrls(getPath('visits.tsv'))).toEqual(feeds.sort());
    const restarted = DISCOVERIES.filter(({ link }) => web.getFetchedUrls().includes(link));
    expect(restarted.map(({ name }) => name)).toEqual([]);
  });

  test('outbox rows are delivered once', async () => {
    const { web, options, getPath } = await open();
    copyFileSync(getFixturePath(format, `${engine}-outbox.tsv`), getPath('outbox.tsv'));
    const hosts = ['bikes', 'garden', 'sterne'];
    for (const links of [[], hosts.map((host) => `http://${host}.example/`)]) {
      await crawl({ ...options, links, file: getPath('outbox.tsv') });
      expect(readFeedUrls(getPath('outbox.tsv'))).toEqual(hosts.map(getFeedUrl));
    }
    expect(web.getFetchedUrls()).toEqual([]);
  });

  test('the firehose resumes at its cursor', async () => {
    const { jetstream, options, exportRows, getPath } = await open();
    const stoppedUs = (Date.now() - AGE_MS) * 1000;
    for (const [index, host] of ['posted', 'posted', 'missed'].entries())
      jetstream.publish(`http://${host}.example/`, stoppedUs + index);
    const controller = new AbortController();
    const file = getPath('firehose.tsv');
    const crawling = crawl({ ...options, file, jetstream: jetstream.url, signal: controller.signal });
    await vi.waitFor(() => expect(readFeedUrls(file)).toContain(getFeedUrl('missed')), { timeout: 30_000 });
    controller.abort();
    await crawling;
    expect(jetstream.requests[0].query.get('cursor')).toBe('2');
    expect(await exportRows({ search: 'early' })).toMatchObject([{ link_count: countsRepeatedLinks ? 2 : 1 }]);
  });

  test('a pending refresh task runs', async () => {
    const { web, pages, options, exportRows } = await open();
    pages[getFeedUrl('stale')] = createRssResponse('Fresh Bread');
    await refresh({ ...options, olderThan: '30d' });
    expect(web.getFetchedUrls()).toEqual([getFeedUrl('stale')]);
    expect(await exportRows({ search: 'fresh' })).toMatchObject([{ rss_href: getFeedUrl('stale') }]);
  });

  test.runIf(format === 1)("a podcast's opt-out is found although the feed has not changed", async () => {
    const table = engine === 'postgres' ? 'public.feeds' : 'feeds';
    const markAsPodcastSql = `update ${table} set kind = 'podcast', etag = '"1"' where rss_href = '${getFeedUrl('sterne')}';`;
    const { web, pages, options, exportRows } = await open(markAsPodcastSql);
    pages[getFeedUrl('sterne')] = createRssResponse('Sterne', { extra: '<itunes:block>yes</itunes:block>' });
    await refresh({ ...options, olderThan: '0', kind: 'podcast' });
    expect(web.requests.filter(({ headers }) => headers['if-none-match'] === '"1"')).toEqual([]);
    expect(await exportRows({ kind: 'podcast' })).toEqual([]);
  });

  test('followed feeds deliver pending and new items, and no seen item', async () => {
    const { storeOptions, options } = await open();
    expect((await listFeeds(storeOptions)).map(({ url, category }) => `${category} ${url}`).sort()).toEqual([
      `unknown ${getFeedUrl('diary')}`,
      `world ${getFeedUrl('news')}`,
    ]);
    const events = [];
    const onItems = (batch) => void events.push(...batch);
    const rows = await collectJsonLines((stream) =>
      processFeeds({ ...options, once: true, stream, columns: COLUMNS, onItems }),
    );
    // The stream has received all news items but the one whose page failed. The callback has received nothing.
    const [undelivered, diary] = [
      ['Only a link', 'Only a title', 'With a date'],
      ['Diary 1', 'Diary 2'],
    ];
    const streamed = ['A new comet', ...diary, 'Its page is late'];
    expect(rows.map(({ title }) => title).sort()).toEqual(streamed);
    expect(events.map(({ data }) => data.title.value).sort()).toEqual([...streamed, ...undelivered]);
    expect(rows.find(({ title }) => title === 'Its page is late').html).toContain('The late article');
  });

  test('alerts report the entry whose page had failed and the new one, and repeat none', async () => {
    const { options, getPath } = await open();
    writeFileSync(getPath('alerts.opml'), ALERTS_OPML);
    const titles = [];
    await alerts(getPath('alerts.opml'), { ...options, once: true, printers: [({ title }) => titles.push(title)] });
    expect(titles.sort()).toEqual(['A new comet', 'In the page']);
  });
}

for (const format of [1, 2]) {
  describe(`a store of format ${format} on SQLite`, () => defineTests(format, 'sqlite'));
  describeWith('postgres', `a store of format ${format} on Postgres`, () => defineTests(format, 'postgres'));
}
