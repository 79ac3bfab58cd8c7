import { expect, test } from 'vitest';
import { COLUMNS } from '../../src/feed/model.js';
import { createFailureRow, createFeedRow, createUnfetchedRow, getLatestHeadlines, isLive } from '../../src/feed/row.js';
import { cleanText, htmlToText } from '../../src/feed/text.js';
import { createRss, FEED_URL, parseValidFeed, RSS } from './samples.js';

const at = new Date('2024-06-01T00:00:00Z');
const parseToRow = (document) =>
  createFeedRow(FEED_URL, parseValidFeed(document, { bodies: false }), { status: 200, at });
const createDatedItem = (date) => `<item><title>${date}</title><pubDate>${date}</pubDate></item>`;

test('a feed gives the 17 columns, in order', () => {
  const row = parseToRow(RSS);
  expect(Object.keys(row)).toEqual(COLUMNS);
  expect(Object.values(row)).toEqual([
    FEED_URL,
    'en-GB',
    'Crêpes & Cider',
    'Notes from a kitchen',
    'https://site.example/blog/',
    ['Food'],
    'hourly',
    '1',
    '1704186000',
    '2024-01-02T09:00:00.000Z',
    '1704128400',
    '2024-01-01T17:00:00.000Z',
    2,
    '200',
    at.toISOString(),
    null,
    null,
  ]);
});

test('the latest article is the newest that is at most a day ahead', () => {
  const row = parseToRow(createRss(['2024-01-01', '2024-06-02', '2024-06-03', 'never'].map(createDatedItem).join('')));
  expect(row.latest_article_published).toBe('2024-06-02T00:00:00.000Z');
});

test("a feed without categories takes up to 32 of its entries'", () => {
  const names = Array.from({ length: 40 }, (_, n) => `tag ${n}`);
  const items = names.map((name) => `<item><category>tag 0</category><category>${name}</category></item>`);
  expect(parseToRow(createRss(items.join(''))).tags).toEqual(names.slice(0, 32));
  expect(parseToRow(createRss('')).tags).toBeNull();
});

test('only a feed that parsed and had an entry is live', () => {
  const failed = createFailureRow(FEED_URL, { cause: 'HttpError', reason: 'not\nfound\0', status: 404 }, at);
  expect(failed).toMatchObject({ status_code: '404', exception_text: 'not found', fetched: at.toISOString() });
  expect(createFailureRow(FEED_URL, { cause: 'RobotsDisallowed', reason: '' }, undefined).fetched).toBeNull();
  expect([parseToRow(RSS), parseToRow(createRss('')), failed, createUnfetchedRow(FEED_URL)].map(isLive)).toEqual([
    true,
    false,
    false,
    false,
  ]);
});

test('headlines are the five newest', () => {
  const feed = parseValidFeed(
    createRss(['2019', 'never', '2023', '2030', '2021', '2020', '2022'].map(createDatedItem).join('')),
  );
  expect(getLatestHeadlines(feed, at).map(({ title }) => title)).toEqual(['2023', '2022', '2021', '2020', '2019']);
});

test('an untitled item gives an excerpt, truncated between code points', () => {
  const feed = parseValidFeed(
    createRss(`<item><description><![CDATA[<p>${'😀'.repeat(300)}</p>]]></description></item>`),
    {
      bodies: false,
    },
  );
  expect(getLatestHeadlines(feed, at)).toEqual([{ title: `${'😀'.repeat(99)}…` }]);
});

test.each([
  [' a \t\r\n\u00a0b\u2028', 'a b'],
  ['a \0 b\x7f\x9b', 'a b'],
  ['\ud83d|😀|\ude00', '|😀|'],
])('cleanText(%j)', (text, clean) => expect(cleanText(text)).toBe(clean));

test.each([
  ['<p>One</p><p>t<b>w</b>o<br/>three', 'One two three'],
  ['<style>p{}</style><script>a<b</script><!-- x -->a &lt;b&gt;', 'a <b>'],
  ['<p>a < b and Vec<T></p>', 'a < b and Vec<T>'],
  ['<o:p>a</o:p><my-card size="1">b</my-card>', 'ab'],
])('htmlToText(%j)', (html, text) => expect(htmlToText(html)).toBe(text));
