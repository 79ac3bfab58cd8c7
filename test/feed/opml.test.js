import * as fc from 'fast-check';
import { parseOpml as parseWithFeedsmith } from 'feedsmith';
import { expect, test } from 'vitest';
import { FountainError } from '../../src/common/errors.js';
import { iterateListedFeeds, looksLikeOpml, parseOpml } from '../../src/feed/opml/opml-parser.js';
import { OpmlWriter } from '../../src/feed/opml/opml-writer.js';
import { stripInvalidXml } from '../../src/feed/text.js';
import { arbitraryText, PROPERTY_OPTIONS, RSS } from './samples.js';

const parseText = (text) => parseOpml(Buffer.from(text));
const createOpml = (body) => `<opml version="2.0"><body>\n${body}\n</body></opml>`;
const NESTED = createOpml(`<outline text="Café">
  <OUTLINE title='Inner'><outline XMLURL="https://a.example/"></outline></OUTLINE>
  <!-- <outline xmlUrl="https://off.example/"/> -->
</outline>
<outline xmlUrl="https://b.example/" interval=5 />`);

test.each([
  ['UTF-8', NESTED],
  ['CRLF and a byte order mark', `\ufeff${NESTED.replaceAll('\n', '\r\n')}`],
  ['UTF-16', Buffer.from(`\ufeff${NESTED}`, 'utf16le')],
  ['Latin-1', Buffer.from(`<?xml version="1.0" encoding="ISO-8859-1"?>${NESTED}`, 'latin1')],
])('parses outlines with their folders and line numbers from %s', (_, file) => {
  expect(parseText(file)).toEqual([
    { attributes: { text: 'Café' }, folders: [], line: 2 },
    { attributes: { title: 'Inner' }, folders: ['Café'], line: 3 },
    { attributes: { xmlurl: 'https://a.example/' }, folders: ['Café', 'Inner'], line: 3 },
    { attributes: { xmlurl: 'https://b.example/', interval: '5' }, folders: [], line: 6 },
  ]);
});

test.each([
  String.raw` (for|while|if)\s*\(  `,
  '(?<=a)[b&&c]>',
  'https://a.example/?a=1&copy=2',
  'The "Daily" Post',
  'Ends "quoted"',
  'See <a href="https://a.example/" rel="me">this</a>.<br />',
])('preserves the unescaped value %s', (text) => {
  expect(parseText(createOpml(`<outline text="${text}" xmlUrl="u"/>`))[0].attributes).toEqual({ text, xmlurl: 'u' });
});

test.each([
  [RSS, 'not an OPML file'],
  ['', 'it is empty'],
  [createOpml('<outline text="a xmlUrl="u"/>'), 'line 2: the value of text'],
  [createOpml('<outline pattern="a/>\n<outline text="b"/>'), 'line 2: the value of pattern'],
  [createOpml('<outline text="a"\n<outline text="b"/>'), 'line 2'],
  [createOpml('<outline text="a">'), 'line 2: this <outline> is never closed'],
  [createOpml('<outline>'.repeat(101)), 'nested more than 100'],
])('rejects a malformed file (%#)', (file, message) => expect(() => parseText(file)).toThrow(message));

test('rejects a file that is truncated at any offset', () => {
  for (let length = 0; length < NESTED.length; length++)
    expect(() => parseText(NESTED.slice(0, length))).toThrow(FountainError);
});

test('looksLikeOpml distinguishes OPML from feeds and lists', () => {
  expect([NESTED, RSS, 'https://a.example/'].map((text) => looksLikeOpml(Buffer.from(text)))).toEqual([
    true,
    false,
    false,
  ]);
});

test('written attributes round-trip', async () => {
  const property = fc.property(arbitraryText, (text) => {
    const title = `a${text}`;
    const writer = new OpmlWriter();
    const file =
      writer.formatHeader(title) +
      writer.formatFeed({ xmlUrl: 'https://a.example/?a&b', title, htmlUrl: null }) +
      writer.formatFooter();
    const sanitized = stripInvalidXml(title);
    expect(parseText(file)[0].attributes).toEqual({
      type: 'rss',
      text: sanitized,
      title: sanitized,
      xmlurl: 'https://a.example/?a&b',
    });
    expect(parseWithFeedsmith(file).body.outlines[0].xmlUrl).toBe('https://a.example/?a&b');
  });
  await fc.assert(property, PROPERTY_OPTIONS);
});

const getFolderPaths = (file) => [...iterateListedFeeds(Buffer.from(file))].map(({ folders }) => folders);
const createFeedOutline = (name, attributes = '') => `<outline text="${name}" xmlUrl="u" ${attributes}/>`;
const createFolderOutline = (name, ...children) => `<outline title="${name}">${children.join('')}</outline>`;

test.each([
  [
    'a wrapper of its own name',
    createFolderOutline(
      'Art',
      createFolderOutline('Ink', createFeedOutline('Ink')),
      createFolderOutline('Clay', createFeedOutline('Clay')),
    ),
    'Art|Art',
  ],
  [
    'a folder named like one of its feeds',
    createFolderOutline('Ink', createFeedOutline('Ink'), createFeedOutline('Clay'), createFeedOutline('Ink')),
    'Ink|Ink|Ink',
  ],
  ['a folder with one feed', createFolderOutline('Art', createFeedOutline('Ink')), 'Art'],
  [
    'a category',
    createFeedOutline('a', 'category="Science"') + createFeedOutline('b', 'category="/, /Science/Space,/News"'),
    'Science|Science>Space',
  ],
  ['a folder and a category', createFolderOutline('Art', createFeedOutline('Ink', 'category="Science"')), 'Art'],
  ['a wrapper and a category', createFolderOutline('Ink', createFeedOutline('Ink', 'category="Art"')), 'Art'],
])('the folders of a feed with %s', (_, body, expected) => {
  expect(
    getFolderPaths(createOpml(body))
      .map((path) => path.join('>'))
      .join('|'),
  ).toBe(expected);
});

test('nested folders round-trip', async () => {
  const name = fc.constantFrom('a', 'R&D', 'x/y, z');
  const property = fc.property(fc.array(fc.tuple(name, fc.array(name, { maxLength: 3 }))), (feeds) => {
    const writer = new OpmlWriter();
    const lines = feeds.map(([title, folders]) => writer.formatFeed({ xmlUrl: 'u', title }, folders));
    expect(getFolderPaths(writer.formatHeader('t') + lines.join('') + writer.formatFooter())).toEqual(
      feeds.map(([, folders]) => folders),
    );
  });
  await fc.assert(property, PROPERTY_OPTIONS);
});
