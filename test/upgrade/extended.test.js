// Every kind of task, history record, outbox record and setting of format 2 must keep its meaning.
import { copyFileSync, writeFileSync } from 'node:fs';
import { describe, expect, test } from 'vitest';
import { alerts, crawl, importFeeds, listBlocks, load, processFeeds, refresh, serve, why } from '../../dist/index.js';
import { createEmptyDatabase } from '../store/engines.js';
import {
  createFeedLinkTag,
  createHtmlResponse,
  createRedirectResponse,
  createRssResponse,
} from '../support/mock-web.js';
import { describeWith } from '../support/servers.js';
import { getFixturePath } from './dump.js';
import * as sites from './extended-sites.js';
import { collectJsonLines, openFixture, readFeedUrls } from './open-fixture.js';

const { getFeedUrl, getHomeUrl } = sites;
const FORMAT = 2;

function defineTests(engine) {
  const name = `${engine}-extended`;

  async function open(options) {
    const fixture = await openFixture({ format: FORMAT, engine, name, pages: sites.createExtendedPages(), ...options });
    for (const tsvName of ['tasks.tsv', 'archive.tsv'])
      copyFileSync(getFixturePath(FORMAT, `${name}-${tsvName}`), fixture.getPath(tsvName));
    return fixture;
  }

  test('link, discovery and blogroll tasks continue from their stored state, and write every row once', async () => {
    const { web, options, exportRows, getPath } = await open();
    const file = getPath('tasks.tsv');
    expect(await crawl({ ...options, links: [], file })).toMatchObject({ backlog: 0, retries: 0 });
    const deferredNames = [
      'bare',
      'moved',
      'recommended',
      'listed',
      'podroll',
      'host',
      'anchor',
      'negotiated',
      'travel',
    ];
    expect(readFeedUrls(file)).toEqual(
      [
        ...deferredNames.map((suffix) => getFeedUrl(`deferred-${suffix}`)),
        ...['roll', 'podcast', 'rich', 'ended', 'paper', 'from-opml', 'from-page', 'from-podroll'].map(getFeedUrl),
        ...['deferred-coalesced', 'requeued'].flatMap((site) =>
          ['one', 'two'].map((path) => `${getHomeUrl(site)}${path}/feed.xml`),
        ),
        'http://anchors.example/second.rss',
        'http://paper.example/sport/feed.xml',
        'http://rich.example/gone.xml',
        'http://rich.example/last.xml',
      ].sort(),
    );
    const completedUrls = [
      ...['rich', 'anchors', 'roll', 'podcast'].map(getHomeUrl),
      ...['rich', 'ended', 'ended-target'].map(getFeedUrl),
      'http://rich.example/hosted.xml',
      'http://anchors.example/first.rss',
      'http://negotiated.example/blog',
      'http://roll.example/moved.opml',
      'http://requeued.example/one/post',
    ];
    expect(web.getFetchedUrls().filter((url) => completedUrls.includes(url))).toEqual([]);
    expect(await exportRows({ search: 'hosted' })).toMatchObject([{ publisher: 'rich.example', is_adult: true }]);
    expect((await why(getHomeUrl('rich'), options)).dropped).toEqual([
      { href: 'http://rich.example/comments/feed/', reason: 'comments' },
      { href: 'http://rich.example/duplicate.xml', reason: 'twin', twinOf: getFeedUrl('rich') },
      { href: 'http://rich.example/tag/tea/feed/', reason: 'narrow' },
    ]);
    expect((await why(getHomeUrl('anchors'), options)).state).toBe('found');
    expect((await why(getFeedUrl('deferred-listed'), options)).recommendedBy).toEqual(['roll.example']);
  });

  test('a refetch task continues after its redirect, which counts toward the limit of 10', async () => {
    const { web, pages, options, getPath } = await open();
    const getHopUrl = (index) => `${getHomeUrl('deferred-refetch')}${index}`;
    pages[getFeedUrl('deferred-refetch')] = createRedirectResponse(getHopUrl(1));
    for (let index = 1; index < 20; index++) pages[getHopUrl(index)] = createRedirectResponse(getHopUrl(index + 1));
    await crawl({ ...options, links: [], file: getPath('refetch.tsv') });
    expect(web.getFetchedUrls()).toEqual([
      getFeedUrl('deferred-refetch'),
      ...[1, 2, 3, 4, 5, 6, 7, 8, 9].map(getHopUrl),
    ]);
  });

  test('a suspended task runs in a crawl of an empty input', async () => {
    const { options } = await open();
    const urls = [];
    await crawl({ ...options, links: [], onRow: (row) => void urls.push(row.rss_href) });
    expect(urls).toEqual([getFeedUrl('deferred-recommended')]);
  });

  test('an archive import resumes at its checkpoint, and its stored pages keep their metadata', async () => {
    const { web, options, exportRows, getPath } = await open();
    const file = getPath('archive.tsv');
    await crawl({ ...options, from: sites.ARCHIVE_LIST_URL, quick: true, blogrolls: true, file });
    const names = ['archived-failed', 'archived-first', 'archived-last', 'deferred-archived', 'from-archive'];
    expect(readFeedUrls(file)).toEqual([...names.map(getFeedUrl), sites.SUBFEED_URL].sort());
    const archiveRequests = web.requests.filter(({ url }) => url.endsWith('.warc'));
    expect(archiveRequests.map(({ url, headers }) => [url, headers.range])).toEqual([
      [sites.getArchiveUrl('partial'), `bytes=${sites.ARCHIVES.partial[0].length}-`],
      [sites.getArchiveUrl('failed'), undefined],
    ]);
    expect(await exportRows({ search: 'deferred-archived' })).toMatchObject([{ is_adult: true }]);
  });

  test('firehose links that were stored as tasks are crawled', async () => {
    const { options, getPath } = await open();
    await crawl({ ...options, links: [], file: getPath('firehose.tsv') });
    expect(readFeedUrls(getPath('firehose.tsv'))).toEqual(['deferred-labelled', 'deferred-posted'].map(getFeedUrl));
  });

  test('the crawl history resolves its links without a request', async () => {
    const { web, options, getPath } = await open();
    await crawl({ ...options, links: sites.HISTORY_LINKS, file: getPath('new.tsv') });
    // A link that was a 404 is retried while its publisher has probes left.
    expect(web.getFetchedUrls()).toEqual(['http://company.example/Xy7']);
    expect(readFeedUrls(getPath('new.tsv'))).toEqual(
      [
        ...sites.ACCOUNT_NAMES.map((account) => `http://accounts.example/${account}/feed.xml`),
        ...['one', 'two'].map((show) => `http://shows.example/podcasts/${show}/feed.xml`),
        ...['sport', 'arts'].map((section) => `http://paper.example/${section}/feed.xml`),
        ...['paper', 'direct'].map(getFeedUrl),
      ].sort(),
    );
  });

  test('the crawl history still explains its links, and identifies a shared host', async () => {
    const { pages, options, getPath } = await open();
    const explain = (url) => why(url, options);
    expect(await explain(getHomeUrl('quick'))).toMatchObject({ state: 'feedless', isQuick: true });
    expect(await explain('http://short.example/Ab3')).toMatchObject({ link: getHomeUrl('direct'), state: 'found' });
    expect(await explain('http://company.example/missing.rss')).toMatchObject({ failure: { status: 404 } });
    expect(await explain(`https://${sites.BROKEN_TLS_HOST}/`)).toMatchObject({ failure: { cause: 'TlsError' } });
    expect(await explain(sites.BLOCKED_REDIRECT_URL)).toMatchObject({ failure: { cause: 'Blocked' } });
    expect(await explain(getHomeUrl('hidden'))).toMatchObject({ feeds: [{ state: 'noindex' }] });
    expect(await explain(getHomeUrl('deferred-moved'))).toMatchObject({ state: 'waiting' });
    expect(await listBlocks(options)).toHaveLength(1);
    const baseUrl = 'http://accounts.example/new-user/';
    Object.assign(pages, {
      [`${baseUrl}post`]: createHtmlResponse(createFeedLinkTag('feed.xml')),
      [`${baseUrl}feed.xml`]: createRssResponse('New user'),
    });
    await crawl({ ...options, links: [`${baseUrl}post`], file: getPath('new.tsv') });
    expect(readFeedUrls(getPath('new.tsv'))).toEqual([`${baseUrl}feed.xml`]);
  });

  test("a stored noindex covers its publisher's other feeds, until a crawl finds it withdrawn", async () => {
    const { options, pages, exportRows, getPath } = await open();
    const [homeUrl, feedUrl] = [getHomeUrl('hidden'), getFeedUrl('hidden')];
    writeFileSync(getPath('list.txt'), `${homeUrl}podcast.rss`);
    expect(await importFeeds([getPath('list.txt')], options)).toMatchObject({ added: 0, excluded: 1 });
    pages[homeUrl] = createHtmlResponse();
    await crawl({ ...options, links: [homeUrl], again: true, quick: true });
    expect(await exportRows()).toContainEqual(expect.objectContaining({ rss_href: feedUrl }));
  });

  test('crawl progress and merged feeds are still served', async () => {
    const { storeOptions } = await open();
    const server = await serve({ ...storeOptions, port: 0 });
    const query = new URL(server.ownerUrl).hash.replace('#', '?');
    const readPath = async (path) => (await fetch(new URL(path + query, server.url))).text();
    const [crawls, feed] = await Promise.all(['/api/crawls', '/feeds/unknown.xml'].map(readPath)).finally(server.close);
    expect(crawls).toContain('"archivedPages":4');
    // The merged feed is sorted by the stored timestamps, which only the journal's items have.
    expect(feed.match(/<item>.*?<title>(.*?)<\/title>/s)[1]).toBe('Comet with a page');
  });

  test.runIf(engine === 'sqlite')('a feed that crashed two runs is not requested again', async () => {
    const { web, options } = await open();
    const { failures } = await crawl({ ...options, links: [getFeedUrl('crashing')] });
    expect(failures).toEqual({ SetAside: 1 });
    expect(web.getFetchedUrls()).not.toContain(getFeedUrl('crashing'));
  });

  test('poll and article tasks complete, and each output receives each item once', async () => {
    const { web, options } = await open();
    const events = [];
    const outputOptions = { columns: sites.JOURNAL_COLUMNS, onItems: (batch) => void events.push(...batch) };
    const poll = () => collectJsonLines((stream) => processFeeds({ ...options, ...outputOptions, once: true, stream }));
    const rows = [...(await poll()), ...(await poll())];
    const journalTitles = ['Comet with a failing page', 'Comet with a page', 'Redirected page'];
    const titles = [...journalTitles, 'polled 1', 'polled 2', 'scheduled 1', 'scheduled 2'];
    expect(rows.map(({ title }) => title).sort()).toEqual(titles);
    expect(events.map(({ data }) => data.title.value).sort()).toEqual(titles);
    const texts = ['A comet after a retry', 'The first article', 'A comet after a redirect'];
    for (const [index, title] of journalTitles.entries())
      expect(rows.find((row) => row.title === title)).toMatchObject({
        text: texts[index],
        html: expect.stringContaining(texts[index]),
      });
    expect(web.getFetchedUrls()).not.toContain('http://journal.example/2');
    expect(web.requests.find(({ url }) => url === getFeedUrl('journal')).headers['if-none-match']).toBe('"v1"');
  });

  test('alerts deliver their outbox, complete their entries, and repeat nothing', async () => {
    const { options, getPath } = await open();
    writeFileSync(getPath('alerts.opml'), sites.WATCH_OPML);
    const reports = [];
    const printers = [({ title, matches }) => reports.push(`${title}: ${matches.map(({ where }) => where)}`)];
    for (let run = 0; run < 2; run++) await alerts(getPath('alerts.opml'), { ...options, once: true, printers });
    expect(reports.sort()).toEqual([
      'Comet with a failing page: page',
      'Comet with a failing page: title',
      'Comet with a page: title',
      'Redirected page: page',
    ]);
  });

  describeWith('postgres', 'with a Postgres output', () => {
    test('refresh tasks complete, and moves, removals and updates reach the table', async () => {
      const table = await createEmptyDatabase();
      const { web, options } = await open({ tableUrl: table.url });
      await load(getFixturePath(FORMAT, `${name}-table.tsv`).pathname, { postgres: table.url });
      await refresh({ ...options, olderThan: '30d', postgres: table.url });
      expect(web.getFetchedUrls().sort()).toEqual(['deferred-refetch', 'deferred-refresh'].map(getFeedUrl));
      expect(await table.query('select rss_href, title from rss_feeds order by rss_href')).toEqual([
        { rss_href: getFeedUrl('deferred-refetch'), title: 'refetched' },
        { rss_href: getFeedUrl('deferred-refresh'), title: 'redirected' },
        { rss_href: getFeedUrl('edited'), title: 'edited again' },
        { rss_href: getFeedUrl('forbidden'), title: null },
        { rss_href: 'http://renamed.example/new.xml', title: 'renamed' },
      ]);
    });
  });
}

describe('the extended store of format 2 on SQLite', () => defineTests('sqlite'));
describeWith('postgres', 'the extended store of format 2 on Postgres', () => defineTests('postgres'));
