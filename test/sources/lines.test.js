import { expect, test } from 'vitest';
import { MAX_LINE_LENGTH, readLines } from '../../src/common/lines.js';
import { extractLeadingLink } from '../../src/sources/list/leading-link.js';
import { collectBatches } from '../sinks/row-fixtures.js';

const LINES = ['a.example', '', 'bücher.example/😀', 'last'];
const utf16 = Buffer.from(`\ufeff${LINES.join('\r\n')}\r\n`, 'utf16le');

test.each([
  ['LF', Buffer.from(`${LINES.join('\n')}\n`)],
  ['no final newline', Buffer.from(LINES.join('\n'))],
  ['CR', Buffer.from(LINES.join('\r'))],
  ['BOM and CRLF', Buffer.from(`\ufeff${LINES.join('\r\n')}`)],
  ['UTF-16LE', utf16],
  ['UTF-16BE', Buffer.from(utf16).swap16()],
])('%s yields the same lines, in one chunk or byte by byte', async (_name, bytes) => {
  expect(await collectBatches(readLines([bytes]))).toEqual(LINES);
  expect(await collectBatches(readLines([...bytes].map((byte) => Uint8Array.of(byte))))).toEqual(LINES);
});

test('yields a line before reading more input', async () => {
  let chunkCount = 0;
  async function* input() {
    for (;;) yield `site${++chunkCount}.example\n`;
  }
  const { value } = await readLines(input())[Symbol.asyncIterator]().next();
  expect([value, chunkCount]).toEqual([['site1.example'], 1]);
});

test('truncates an oversized line, and reads the next one', async () => {
  const lines = await collectBatches(readLines([...Array(200).fill('x'.repeat(65_536)), '\nnext\n']));
  expect(lines).toEqual(['x'.repeat(MAX_LINE_LENGTH), 'next']);
});

test.each([
  ['', undefined],
  ['  \t', undefined],
  [';;;', undefined],
  ['"",""', undefined],
  ['# a comment', undefined],
  ['"# a comment",,', undefined],
  ['a.example', 'a.example'],
  ['  https://a.example/x  ', 'https://a.example/x'],
  ['https://a.example/x#top # mine', 'https://a.example/x#top'],
  ['"https://a.example/x,y",3', 'https://a.example/x,y'],
  ["'https://a.example/it's'", "https://a.example/it's"],
  ['<https://a.example/>', 'https://a.example/'],
  ['“https://a.example/”', 'https://a.example/'],
  ['- [A blog](https://a.example/x)', 'https://a.example/x'],
  ['https://a.example/x;;', 'https://a.example/x'],
  [',https://a.example/x,', 'https://a.example/x'],
  ['https://a.example/x\tA blog\t3', 'https://a.example/x'],
  ['https://a.example/x, A blog', 'https://a.example/x'],
  ['https://a.example/x,A blog,3', 'https://a.example/x'],
  ['https://a.example/feed.xml;News', 'https://a.example/feed.xml'],
  ['https://a.example/x,https://b.example/', 'https://a.example/x'],
  ['a.example,News,3', 'a.example'],
  ['https://a.example/7,124,99.html', 'https://a.example/7,124,99.html'],
  ['https://a.example/feed?tags=a,b', 'https://a.example/feed?tags=a,b'],
  ['https://a.example/x;jsessionid=1', 'https://a.example/x;jsessionid=1'],
  ['my favourite blogs', 'my favourite blogs'],
])('the leading link of %j is %j', (line, link) => expect(extractLeadingLink(line)).toBe(link));
