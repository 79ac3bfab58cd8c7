import { stringify } from 'csv-stringify/sync';
import * as fc from 'fast-check';
import { expect, test } from 'vitest';
import { COLUMNS } from '../../src/feed/model.js';
import { cleanText } from '../../src/feed/text.js';
import { formatRowFields, formatTsv } from '../../src/sinks/tsv/fields.js';
import { readTsv } from '../../src/sinks/tsv/reader.js';
import { createRow } from './row-fixtures.js';

async function readRows(content, chunkSize = 50) {
  const bytes = Buffer.from(content);
  const chunks = [];
  for (let offset = 0; offset < bytes.length; offset += chunkSize)
    chunks.push(bytes.subarray(offset, offset + chunkSize));
  const result = { rows: [], problems: [] };
  for await (const { rows, problems } of readTsv(chunks)) {
    result.rows.push(...rows);
    result.problems.push(...problems);
  }
  return result;
}

const ROWS = [createRow(1), createRow(2)];
const TSV = formatTsv(ROWS);
const RECORDS = ROWS.map(formatRowFields);
const formatTable = (records, delimiter = '\t') => stringify(records, { delimiter });
/** Returns a line whose `column` has the text `raw`. */
const createLineWithField = (column, raw) =>
  `${formatTable([formatRowFields(createRow(9)).with(COLUMNS.indexOf(column), 'HERE')]).replace('HERE', () => raw)}`;

test('normalized rows round-trip exactly', async () => {
  const fragment = fc.oneof(
    fc.string({ unit: 'binary' }),
    fc.constantFrom('"', '\\N', '\\.', ',', "'=", '#', ' ', 'NULL', 'rss_href'),
  );
  const text = fc.array(fragment, { maxLength: 3 }).map((fragments) => cleanText(fragments.join('')) || null);
  const date = fc.option(
    fc.date({ min: new Date(0), max: new Date('9999-12-31'), noInvalidDate: true }).map((at) => at.toISOString()),
  );
  const changes = fc.record({
    language: text,
    title: text,
    subtitle: text,
    exception_text: text,
    tags: fc.option(fc.array(text.filter(Boolean))),
    updated: date,
    fetched: date,
    entry_count: fc.option(fc.nat()),
  });
  const property = fc.asyncProperty(
    fc.array(changes),
    fc.integer({ min: 1, max: 999 }),
    async (overridesList, chunkSize) => {
      const rows = overridesList.map((change, n) => createRow(n, change));
      expect(await readRows(formatTsv(rows), chunkSize)).toEqual({ rows, problems: [] });
    },
  );
  await fc.assert(property, { seed: 17, numRuns: 300 });
});

test.each([
  ['UTF-16 with CRLF', Buffer.from(`\ufeff${TSV.replaceAll('\n', '\r\n')}`, 'utf16le')],
  ['empty rows', `\n${TSV.replace('\n', `\n${'\t'.repeat(16)}\n\n`)}`],
  ['a title and a header', formatTable([['My feeds', ...Array(16).fill('')], [], COLUMNS, ...RECORDS])],
  [
    'a reordered header with an extra column',
    formatTable(
      [[...COLUMNS, 'notes'], ...RECORDS.map((fields) => [...fields, 'x'])].map((fields) => fields.toReversed()),
    ),
  ],
  [
    'a header in another letter case',
    formatTable([COLUMNS.map((name) => name.toUpperCase().replaceAll('_', ' ')), ...RECORDS]),
  ],
  ['two concatenated files', formatTable([COLUMNS, RECORDS[0], COLUMNS, RECORDS[1]])],
  ['commas', formatTable(RECORDS, ',')],
  ['semicolons', `sep=;\n${formatTable([COLUMNS, ...RECORDS], ';')}`],
  ['every field quoted', stringify(RECORDS, { quoted: true, quoted_empty: true })],
  ['no quoting and \\N', RECORDS.map((fields) => fields.map((field) => field ?? '\\N').join('\t')).join('\n')],
  ['empty cells added at the end', TSV.replaceAll('\n', '\t\t\n')],
  ['empty cells dropped at the end', TSV.replaceAll('\t\t\n', '\n')],
])('a file with %s yields the same rows', async (_name, content) => {
  expect(await readRows(content)).toEqual({ rows: ROWS, problems: [] });
});

test.each([
  ['title', '"Two\r\n\nlines\tand\0 more"', 'Two lines and more'],
  ['title', '"Best" of', '"Best" of'],
  ['updated', '2024-03-05 14:00:00.123456', '2024-03-05T14:00:00.123Z'],
  ['updated', '2024-03-05 16:00:00+02', '2024-03-05T14:00:00.000Z'],
  ['updated', '3/25/2024 2:00 PM', '2024-03-25T14:00:00.000Z'],
  ['updated', '05.03.2024', '2024-03-05T00:00:00.000Z'],
  ['updated', '0001-01-01 00:00:00', null],
  ['updated', '50000-01-01 00:00:00', null],
  ['updated_text', 'Tue, 05 Mar 2024 14:00:00 GMT', '1709647200'],
  ['updated_text', '1709647200.0', '1709647200'],
  ['latest_article_published_text', 'Tue, 05 Mar 2024 09:00:00 EST', '1709647200'],
  ['latest_article_published_text', 'a while ago', null],
  ['status_code', '200.0', '200'],
  ['entry_count', '12.0', 12],
  ['entry_count', '1,200', 1200],
  ['tags', '[{"term": "news\\u0000"}, null, 7]', ['news', '7']],
])('%s written as %j is %j', async (column, raw, value) => {
  expect(await readRows(createLineWithField(column, raw))).toEqual({
    rows: [createRow(9, { [column]: value })],
    problems: [],
  });
});

test.each([
  ['title', '"Never closed', /quote is not closed/],
  ['exception_text', '"Never closed', /quote is not closed/],
  ['title', 'One\ttoo\tmany\there', /expected 17 columns, found 20/],
  ['fetched', '03/05/2024', /fetched "03\/05\/2024" .*YYYY-MM-DD/],
  ['fetched', '2024-02-31T00:00:00.000Z', /not a date/],
  ['entry_count', 'many', /not a count/],
  ['tags', '{', /not a JSON array/],
  ['rss_href', '', /rss_href is empty/],
  ['rss_href', 'Total', /not a URL/],
])('%s written as %j is reported, and the rest is read', async (column, raw, reason) => {
  const { rows, problems } = await readRows(TSV + createLineWithField(column, raw) + TSV);
  expect(problems).toEqual([{ line: 3, reason: expect.stringMatching(reason) }]);
  expect(rows).toEqual([...ROWS, ...ROWS]);
});

test('counts lines across a multi-line row, up to a truncated last row', async () => {
  const { problems } = await readRows(`${createLineWithField('title', '"a\nb"')}\nhttps://a.example/\ten\t"Tor`);
  expect(problems).toEqual([{ line: 4, reason: 'a quote is not closed' }]);
});

test('reports a row over the size limit', async () => {
  const result = await readRows(createLineWithField('title', 'x'.repeat(2 ** 21)) + TSV, 65_536);
  expect(result).toEqual({ rows: ROWS, problems: [{ line: 1, reason: 'the row is larger than 1 MiB' }] });
});

test("reverses a CSV export's formula escaping", async () => {
  const rows = [createRow(1, { title: '=1+1' })];
  const csv = stringify([COLUMNS, ...rows.map(formatRowFields)], { escape_formulas: true, bom: true });
  expect((await readRows(csv)).rows).toEqual(rows);
});
