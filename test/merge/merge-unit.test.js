import * as fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { parseFeed } from '../../src/feed/parse/parse-feed.js';
import { CategoryMerger, compileRules } from '../../src/merge/category.js';
import { selectChannel, validateChannel } from '../../src/merge/channels.js';
import { assignFileStems } from '../../src/merge/output-files.js';
import { createSourceFromEntry } from '../../src/merge/sources.js';
import { compileTitleTemplate } from '../../src/merge/title-template.js';
import { extractListEntries } from '../../src/sources/list/outline-entries.js';
import { parseOutlines } from '../../src/sources/list/outline-formats.js';
import { createRss } from '../follow/feed-server.js';

const PROPERTY_OPTIONS = { seed: 6, numRuns: 200 };
const ORIGIN = { name: 'Daily', feedTitle: 'The Daily', channel: { name: 'my_channel', symbol: 'web' } };

function mergeFeeds(feeds, rules = {}, order = [...feeds.keys()]) {
  const merger = new CategoryMerger('all', compileRules(rules));
  for (const rank of order) {
    const { items } = parseFeed(Buffer.from(createRss(feeds[rank]))).feed;
    merger.addItems(items, { ...ORIGIN, host: `${rank}.example` }, rank);
  }
  return merger.finish();
}
const getMergedTitles = (...args) =>
  mergeFeeds(...args)
    .items.map(({ title }) => title)
    .join(' ');

describe('merging', () => {
  const a = (link, fields) => ({ title: 'a', link, ...fields });
  const b = (link, fields) => ({ title: 'b', link, ...fields });
  test.each([
    ['newest first', [[a('http://x.org/1', { day: 1 })], [b('http://x.org/2', { day: 2 })]], 'b a'],
    ['undated last', [[a('http://x.org/1')], [b('http://x.org/2', { day: 2 })]], 'b a'],
    [
      'a date far in the future counts as undated',
      [[a('http://x.org/1', { day: 99_999 })], [b('http://x.org/2', { day: 2 })]],
      'b a',
    ],
    ['one link', [[a('http://x.org/1', { guid: 1 })], [b('https://www.x.org/1/?utm_source=b', { guid: 2 })]], 'a'],
    ['one global id', [[a('http://x.org/1', { guid: 'urn:x:1' })], [b('http://y.org/2', { guid: 'urn:x:1' })]], 'a'],
    ['one local id', [[a('http://x.org/1', { guid: 1 })], [b('http://y.org/1', { guid: 1 })]], 'a b'],
    ['other queries', [[a('http://x.org/?p=1')], [b('http://x.org/?p=2')]], 'a b'],
    ['other fragments', [[a('http://x.org/log#1'), b('http://x.org/log#2')]], 'a b'],
    ['episodes that share a page', [[a('http://x.org/show', { guid: 1 }), b('http://x.org/show', { guid: 2 })]], 'a b'],
    ['links to a home page', [[a('http://x.org/')], [b('http://x.org/')]], 'a b'],
    [
      'a feed that reuses its id',
      [[a('http://x.org/1', { guid: 'urn:x' }), b('http://x.org/2', { guid: 'urn:x' })]],
      'a b',
    ],
    ['an item twice in one feed', [[a('http://x.org/1'), a('http://x.org/1')]], 'a'],
    ['no link and no id', [[{ title: 'a' }, { title: 'b' }], [{ title: 'a' }]], 'a b'],
  ])('%s', (_, feeds, expected) => expect(getMergedTitles(feeds)).toBe(expected));

  test('a local id becomes unique, and does not depend on the other sources', () => {
    const feeds = [[a('http://x.org/1', { guid: 1 })], [b('http://y.org/1', { guid: 1 })]];
    const [first, second] = mergeFeeds(feeds).items.map(({ id }) => id);
    expect(first).not.toBe(second);
    expect(mergeFeeds(feeds, {}, [1]).items[0].id).toBe(second);
  });

  test('`maxItems` keeps the newest items, in any order of sources', async () => {
    const feed = fc.uniqueArray(fc.integer({ min: 1, max: 40 }), { maxLength: 12 });
    await fc.assert(
      fc.property(fc.array(feed, { minLength: 1, maxLength: 6 }), (days) => {
        const feeds = days.map((feedDays) => feedDays.map((day) => ({ title: day, link: `http://x.org/${day}`, day })));
        const sortedDays = [...new Set(days.flat())].sort((x, y) => y - x);
        expect(getMergedTitles(feeds, { maxItems: 5 })).toBe(sortedDays.slice(0, 5).join(' '));
        expect(getMergedTitles(feeds, { maxItems: 5 }, [...feeds.keys()].reverse())).toBe(
          sortedDays.slice(0, 5).join(' '),
        );
        expect(mergeFeeds(feeds, { maxItems: 5 }).isCut).toBe(sortedDays.length > 5);
      }),
      PROPERTY_OPTIONS,
    );
  });

  test("a body's relative URLs become absolute", () => {
    const description = `<a href="#top">x</a> <img alt="" src='../a.png?b=1&amp;c=2'> src="text"`;
    const { value } = mergeFeeds([[a('http://x.org/posts/1/', { description })]]).items[0].summary;
    expect(value).toBe('<a href="#top">x</a> <img alt="" src="http://x.org/posts/a.png?b=1&amp;c=2"> src="text"');
  });
});

describe('titles', () => {
  const template = '{{sym}} {{cmd_name__upcase}} ({{channel_name__upcase}}) {{separator}} {{title_item__titleize}}';
  test.each([
    [{ template }, 'élan and NEWS', '🤖 DAILY (MY CHANNEL) | Élan And News'],
    [{ template, symbols: { web: '*' }, separator: '–' }, 'x', '* DAILY (MY CHANNEL) – X'],
    [
      { template: '{{title_meta}}/{{title_channel}}: {{title_item}}' },
      '{{sym}} $&',
      'The Daily/my_channel: {{sym}} $&',
    ],
    [{ template: '{{title_item}}' }, 'x'.repeat(100), 'x'.repeat(100)],
    [{ template: '{{title_item}}' }, 'x'.repeat(101), `${'x'.repeat(97)}...`],
    [{ template: '{{title_item}}', maxLength: 6, ending: '…' }, 'ab👨‍👩‍👧cd', 'ab…'],
    [{ template: '{{title_item}}', maxLength: 4, ending: '' }, 'cafe\u0301s', 'caf'],
    [{ template: '{{title_item}}', maxLength: 4, ending: '' }, '🇫🇷🇩🇪🇮🇹', '🇫🇷🇩🇪'],
  ])('%j on %s', (options, title, expected) => expect(compileTitleTemplate(options)(title, ORIGIN)).toBe(expected));

  test.each([
    [{ template: '{{titel}}' }, 'unknown field "titel"'],
    [{ template: '{{title_item__shout}}' }, 'unknown filter "shout"'],
    [{ template: '{{title_item}' }, 'unbalanced {{ or }}'],
    [{ template: 'x', maxLength: 3 }, 'more than the length of the ending'],
  ])('%j is rejected', (options, message) => expect(() => compileTitleTemplate(options)).toThrow(message));
});

describe('file names', () => {
  test('a safe name is kept', () => {
    const names = ['news', 'Tech News', '日本語', 'v1.2'];
    expect([...assignFileStems(names).values()]).toEqual(names);
  });

  test('any names map to distinct files inside the output directory', async () => {
    const unsafeNames = fc.constantFrom(
      '..',
      '../x',
      'a/b',
      'a-b',
      'a\\b',
      'News',
      'news',
      'NUL',
      '-rf',
      '😀'.repeat(99),
    );
    await fc.assert(
      fc.property(fc.uniqueArray(fc.oneof(unsafeNames, fc.string({ minLength: 1 }))), (names) => {
        const stems = [...assignFileStems(names).values()];
        expect(new Set(stems.map((stem) => stem.toLowerCase())).size).toBe(names.length);
        for (const stem of stems) {
          expect(stem).toMatch(/^(?!nul$)[^-./\\][^/\\:]*$/i);
          expect(Buffer.byteLength(stem)).toBeLessThan(240);
        }
      }),
      PROPERTY_OPTIONS,
    );
  });
});

describe('source lists', () => {
  const parseSources = (bytes) => extractListEntries(parseOutlines(bytes)).map(createSourceFromEntry);
  const list = '["http://a.org/f", {"URL": " http://b.org/f ", "name": "B", "category": "tech"}]';
  const expected = [
    { name: 'Unknown', url: 'http://a.org/f', category: 'unknown' },
    { name: 'B', url: 'http://b.org/f', category: 'tech' },
  ];
  const opml = `<opml><body><outline xmlUrl="http://a.org/f"/><outline text="empty"/>
    <outline text="work"><outline text="tech"><outline text="B" xmlUrl="http://b.org/f"/></outline></outline></body></opml>`;
  test.each([
    ['JSON', Buffer.from(list)],
    ['JSON in UTF-16', Buffer.from(`\ufeff${list}`, 'utf16le')],
    ['OPML', Buffer.from(opml)],
    ['JSON in a code fence', Buffer.from(`\`\`\`json\n${list}\n\`\`\`\n`)],
    [
      'CSV with a line break in a cell',
      Buffer.from('note,url,name,category\n"x\ny",http://a.org/f\n,http://b.org/f,B,tech'),
    ],
    [
      'CSV under a title',
      Buffer.from('My feeds;;\r\nCategory;Feed URL;Title\r\n;http://a.org/f;\r\n;;\r\n"tech";http://b.org/f;B'),
    ],
  ])('%s', (_, bytes) => expect(parseSources(bytes)).toEqual(expected));

  test.each([
    ['', 'the file is empty'],
    ['{"url": "http://a.org/"}', 'must be a list'],
    ['[\n"http://a.org/?key=secret"\n"http://b.org/"]', /^not valid JSON at line 3;(?!.*secret)/],
    ['[\n"http://a.org/",\n]', 'not valid JSON at line 2'],
    ['// mine\n[]', 'no comment or other text above'],
    ['<rss/>', 'not an OPML file'],
  ])('%j is rejected', (text, message) => expect(() => parseSources(Buffer.from(text))).toThrow(message));
});

describe('channels', () => {
  const channels = [{ name: 'video', patterns: [[/video\.org/g, /\.xml$/], ['tube.org']] }];
  test.each([
    ['http://video.org/a.xml', 'video'],
    ['http://video.org/b.xml', 'video'],
    ['http://video.org/a.json', 'feed'],
    ['http://tube.org/a.json', 'video'],
  ])('%s is handled by %s', (url, name) => expect(selectChannel(url, channels).name).toBe(name));

  test.each([
    [{ patterns: [] }, 'with a name'],
    [{ name: 'x', patterns: [/a/] }, 'list of groups'],
    [{ name: 'x', patterns: [], mining() {} }, 'unknown field "mining"'],
    [{ name: 'x', patterns: [], transforms: ['trim'] }, 'list of functions'],
  ])('%j is rejected', (channel, message) => expect(() => validateChannel(channel)).toThrow(message));
});
