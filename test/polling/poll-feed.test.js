import { expect, onTestFinished, test, vi } from 'vitest';
import { getPlausibleValidators } from '../../src/common/cache-validators.js';
import { DAY } from '../../src/common/time.js';
import { parseFeed } from '../../src/feed/parse/parse-feed.js';
import { Fetcher } from '../../src/http/fetcher.js';
import { extractMainText } from '../../src/polling/fetch-article.js';
import { pollFeed } from '../../src/polling/poll-feed.js';
import { createRss, startSite } from '../follow/follow-helpers.js';

vi.mock('../../src/feed/parse/parse-feed.js', { spy: true });

function openFetcher() {
  const fetcher = new Fetcher({ allowPrivate: true, speed: 1000 });
  onTestFinished(() => fetcher.close());
  return fetcher;
}

test('an unchanged feed is not parsed, whether or not its server supports conditional requests', async () => {
  const lastModified = 'Tuesday, 04-Mar-14 10:15:00 GMT';
  const site = await startSite({
    '/etag': createRss(['a']),
    '/plain': { body: createRss(['a']), headers: { 'last-modified': lastModified } },
  });
  const fetcher = openFetcher();
  for (const path of ['/etag', '/plain']) {
    vi.mocked(parseFeed).mockClear();
    const first = await pollFeed(fetcher, site.url(path));
    const second = await pollFeed(fetcher, site.url(path), first.validators);
    expect([first.kind, second.kind]).toEqual(['changed', 'unchanged']);
    expect(parseFeed).toHaveBeenCalledTimes(1);
  }
  expect(site.requests.map(({ status }) => status)).toEqual([200, 304, 200, 200]);
  expect(site.requests[3].headers['if-modified-since']).toBe(lastModified);
});

test('expired validators are omitted, for servers that always return 304', async () => {
  const site = await startSite({ '/feed': createRss(['a']) });
  const fetcher = openFetcher();
  const { validators } = await pollFeed(fetcher, site.url('/feed'));
  const repeated = await pollFeed(fetcher, site.url('/feed'), { ...validators, downloadedAt: Date.now() - 9 * DAY });
  expect([repeated.kind, site.requests[1].status]).toEqual(['unchanged', 200]);
});

test('a redirect to another site is returned, not followed', async () => {
  const other = await startSite({}, '127.0.0.2');
  const site = await startSite({ '/feed': { status: 301, headers: { location: other.url('/feed') } } });
  const outcome = await pollFeed(openFetcher(), site.url('/feed'), {}, '127.0.0.1');
  expect(outcome).toMatchObject({ kind: 'redirected', url: other.url('/feed') });
  expect(other.requests).toEqual([]);
});

test.each([
  ['a complete page', (body) => `<!doctype html><html><head><title>T</title></head><body>${body}</body></html>`],
  ['a page that omits <html> and <body>', (body) => `<title>T</title>${body}`],
])('the main text of %s', async (_, page) => {
  const words = 'The river rose in the night, and the town woke to water. '.repeat(12).trim();
  const html = page(`<nav><a href="/">Home</a></nav><article><p>${words}</p><p>Tea &amp; <b>cake</b>.</p></article>`);
  expect(await extractMainText(html)).toBe(`${words}\nTea & cake.`);
});

test('validators that were unchanged while the items changed are not sent again', async () => {
  const createHandler = (name) => (request, response) =>
    response.writeHead(request.headers['if-none-match'] ? 304 : 200, { etag: '"fixed"' }).end(createRss([name]));
  const site = await startSite({ '/feed': createHandler('a') });
  const fetcher = openFetcher();
  const first = await pollFeed(fetcher, site.url('/feed'));
  site.pages['/feed'] = createHandler('b');
  const dayLater = await pollFeed(fetcher, site.url('/feed'), { ...first.validators, downloadedAt: Date.now() - DAY });
  site.pages['/feed'] = createHandler('c');
  const next = await pollFeed(fetcher, site.url('/feed'), dayLater.validators);
  expect([dayLater, next].map(({ feed }) => feed.items[0].title)).toEqual(['b', 'c']);
});

const RECEIVED_AT = Date.UTC(2024, 2, 10);
const HASH = '"9e107d9d372bb6826bd81d3542a419d6"';
test.each([
  ['a plausible time', '"1-2"', 'Sat, 09 Mar 2024 10:00:00 GMT', Date.UTC(2024, 2, 9, 18), ['etag', 'lastModified']],
  ['an item dated in the future', undefined, 'Sat, 09 Mar 2024 10:00:00 GMT', Date.UTC(2025, 0), ['lastModified']],
  ['1980', '"12cea601-2a3"', 'Tue, 01 Jan 1980 00:00:01 GMT', undefined, []],
  ['1970 with a hash ETag', HASH, 'Thu, 01 Jan 1970 00:00:00 GMT', undefined, ['etag']],
  ['a future time', undefined, 'Thu, 31 Dec 2037 23:55:55 GMT', undefined, []],
  ['a time long before the newest item', undefined, 'Sat, 01 Jan 2000 00:00:00 GMT', Date.UTC(2024, 2, 9), []],
  ['an invalid time', undefined, 'never', undefined, []],
  ['an empty ETag', 'W/""', undefined, undefined, []],
])('the validators that are sent back after %s', (_, etag, lastModified, newestItemAt, expected) => {
  const sent = getPlausibleValidators({ etag, lastModified }, { receivedAt: RECEIVED_AT, newestItemAt });
  expect(Object.keys(sent).filter((name) => sent[name])).toEqual(expected);
});

test('malformed markup keeps its main text when Readability retries', async () => {
  const html = '<body @click="a" :x=1><o:p>One <x-y "a>short</x-y></o:p><p<b>note</p><script>if (a<b) c()</script><div';
  expect((await extractMainText(html)).replace(/\s/g, '')).toBe('Oneshortnote');
});
