import { expect, test } from 'vitest';
import { readFeedFile } from '../../src/catalog/import/file-formats.js';
import { extractListEntries } from '../../src/sources/list/outline-entries.js';
import { parseOutlines } from '../../src/sources/list/outline-formats.js';
import { readInputs } from './read-source.js';

const [PATH, QUERY, FEED] = ['http://one.example/abc', 'http://two.example/rss?id=7', 'http://three.example/feed.xml'];
const COMMAS = 'https://four.example/7,124,99.html';
const LIST_PARAMETER = 'https://five.example/feed?cat=1,2';

const readForCrawl = async (text) => (await readInputs([[text]])).urls;
const readForAdd = (text) => extractListEntries(parseOutlines(Buffer.from(text))).map(({ rawUrl }) => rawUrl);
const readForImport = async (text) =>
  (await Array.fromAsync(readFeedFile([text]))).flatMap(({ rows }) => rows.map((row) => row.rss_href));

test.each([
  ['a header', `url,name,category\n${PATH},Daily,News\n${QUERY},Daily,News\n`, [PATH, QUERY]],
  ['a header in another order', `Name;Feed URL\nDaily;${PATH}\n"Two; too";${COMMAS}\n`, [PATH, COMMAS]],
  ['short and long rows', `url,name,category\n${PATH},Daily\n${COMMAS},Daily,News\n${QUERY}\n`, [PATH, COMMAS, QUERY]],
  ['a cell with line breaks', `note,url\n"one\n${FEED}\ntwo",${PATH}\n,${QUERY}\n`, [PATH, QUERY]],
  ['many columns', `url${',extra'.repeat(20)}\n${PATH}${',x'.repeat(20)}\n`, [PATH]],
  ['an unclosed quote', `url,name\n${FEED},"Daily\n${QUERY},Weekly\n`, [FEED, QUERY]],
  ['one headerless row with a count', `${PATH},3\n`, [PATH]],
  ['headerless rows with counts', `${QUERY},3\n${PATH},15230\n`, [QUERY, PATH]],
  ['headerless rows with names', `${PATH},Daily,News\n${QUERY},Daily,News\n`, [PATH, QUERY]],
  ['a count on one line of a list', `${FEED}\n${PATH};12\n`, [FEED, PATH]],
  ['URLs that contain commas', `${COMMAS}\n${PATH}\n${LIST_PARAMETER}\n`, [COMMAS, PATH, LIST_PARAMETER]],
  ['only URLs with equally many commas', `${COMMAS}\n${COMMAS}?page=2\n`, [COMMAS, `${COMMAS}?page=2`]],
  ['only URLs with list parameters', `${LIST_PARAMETER}\n${LIST_PARAMETER}3\n`, [LIST_PARAMETER, `${LIST_PARAMETER}3`]],
  ['tabs after URLs with commas', `${PATH},1\tOne\n${PATH},2\tTwo\n`, [`${PATH},1`, `${PATH},2`]],
  ['a quoted URL that ends like a count', `"${PATH},3"\n`, [`${PATH},3`]],
])('crawl, import and add read the same URLs from %s', async (_name, text, expected) => {
  expect({ crawl: await readForCrawl(text), import: await readForImport(text), add: readForAdd(text) }).toEqual({
    crawl: expected,
    import: expected,
    add: expected,
  });
});

test.each([
  ['https://a.example/feed # Name https://a.example/a/long/feed/page', ['https://a.example/feed']],
  ['https://a.example/blog/\thttps://a.example/rss', ['https://a.example/rss']],
  ['https://a.example/x.xml,https://a.example/a/long/page', ['https://a.example/x.xml']],
  ['https://a.example/@jo?source=rss-1234\thttps://a.example/feed/@jo', ['https://a.example/feed/@jo']],
  ['"Smith, Jo";"https://a.example/feed"', ['https://a.example/feed']],
  ['- a.example/feed', ['a.example/feed']],
  ['itpc://a.example/show', ['itpc://a.example/show']],
  ['# https://a.example/feed', []],
  [`${PATH} found at ${FEED}`, [PATH]],
  [`link,rss\n${FEED},${PATH}`, [PATH]],
  [`name,url,category\nFeed,,News\nDaily,${PATH},News`, ['', PATH]],
])('import and add take one source per row of %j', async (text, expected) => {
  expect({ import: await readForImport(text), add: readForAdd(text) }).toEqual({ import: expected, add: expected });
});

test.each([
  ["Mastodon's export", 'Account address,Show boosts\r\nann@one.example,true\r\n"b.b@two.example",false\r\n'],
  ['its columns in another order', 'Languages;ACCOUNT ADDRESS\nen;ann@one.example\n;b.b@two.example\n'],
  ['its first column alone', 'Account address\nann@one.example\nb.b@two.example\n'],
  ['a list of handles', '@ann@one.example\n@b.b@two.example\n'],
])('account handles in %s become profile URLs', async (_, text) => {
  const expected = ['https://one.example/@ann', 'https://two.example/@b.b'];
  expect([await readForCrawl(text), readForAdd(text)]).toEqual([expected, expected]);
});

test('an email address in a table is not an account handle', async () => {
  expect(await readForCrawl(`url,email address\n${FEED},ann@one.example\n`)).toEqual([FEED]);
});
