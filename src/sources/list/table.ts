import { splitFields } from '../../sinks/tsv/layout.js';
import { isBareDomain } from '../../url/parse.js';
import { hasScheme, isUrlFieldName } from './domains.js';
import { extractLeadingLink } from './leading-link.js';

/** The columns of a table of URLs. */
export type ListTable = {
  separator: string;
  columnCount: number;
  /** The indexes of the columns that contain URLs. */
  urlColumns: number[];
  /** The column index of each outline attribute. Set only if the header names a feed, URL or site column. */
  attributeColumns?: Map<string, number>;
};

export const SEPARATORS = ['\t', ';', ',', '|'];
const MAX_LINES_PER_ROW = 20;
const MAX_MULTILINE_ROW_LENGTH = 64 * 1024;
const SAMPLE_ROW_COUNT = 20;
/** Header names, in lower case and without spaces. Of two columns for one attribute, the earlier pattern wins. */
const ATTRIBUTE_PATTERNS: [attribute: string, pattern: RegExp][] = [
  ['xmlurl', /^(?:xmlurl|rsshref)$/],
  ['url', /^(?:feed|rss|atom)(?:url|link|address|feed)?$/],
  ['url', /^(?:url|link|address)$/],
  ['htmlurl', /^(?:htmlurl|sitehref|(?:site|website|homepage|page|blog)(?:url)?)$/],
  ['name', /^(?:feed)?(?:name|title)$/],
  ['category', /^(?:category|folder)$/],
  ['pattern', /^pattern$/],
  ['interval', /^interval$/],
];
/** Text that continues a URL's path or query rather than filling a cell of its own. */
const URL_TAIL = /[/=?;|]|\.[a-z]{2,5}$|^_/i;

/** Returns the trimmed cells of `line`, or undefined if it lacks `separator` or has unbalanced quotes. */
export function splitCells(line: string, separator: string): string[] | undefined {
  const cells = line.includes(separator) ? splitFields(line, separator) : undefined;
  return Array.isArray(cells) ? cells.map((cell) => cell.trim().replace(/^['<](.*)['>]$/, '$1')) : undefined;
}

function findAttributeColumns(names: readonly string[]): Map<string, number> | undefined {
  const keys = names.map((name) => name.toLowerCase().replace(/[\s_-]/g, ''));
  const columns = new Map<string, number>();
  for (const [attribute, pattern] of ATTRIBUTE_PATTERNS) {
    const index = keys.findIndex((key) => pattern.test(key));
    if (index >= 0) columns.getOrInsert(attribute, index);
  }
  return columns.has('xmlurl') || columns.has('url') || columns.has('htmlurl') ? columns : undefined;
}

/** Parses `line`, which contains no link, as a table header. */
export function parseHeader(line: string): ListTable | undefined {
  for (const separator of SEPARATORS) {
    const names = splitCells(line, separator) ?? [];
    const attributeColumns = findAttributeColumns(names);
    const urlColumns = names.flatMap((name, index) =>
      isUrlFieldName(name) || index === attributeColumns?.get('url') ? index : [],
    );
    const isSentence = line.includes(`${separator} `) && separator !== '|' && !attributeColumns && !urlColumns.length;
    if (names.filter(Boolean).length > 1 && !isSentence) {
      return { separator, columnCount: names.length, urlColumns, attributeColumns };
    }
  }
  return undefined;
}

/** Returns whether `header` replaces `table`. A row without a valid URL also parses as a header, but names fewer columns. */
export function replacesTable(header: ListTable, table: ListTable | undefined): boolean {
  const countNamed = ({ urlColumns, attributeColumns }: ListTable) =>
    new Set([...urlColumns, ...(attributeColumns?.values() ?? [])]).size;
  if (!table) return true;
  return countNamed(header) >= Math.min(countNamed(table), header.separator === table.separator ? Infinity : 1);
}

/**
 * Detects a headerless table whose first column is a URL. A separator can also be part of a URL, so all sampled rows
 * must have the same cell count, and in at least one the separator must clearly end the URL.
 */
export function inferTable(lines: readonly string[]): ListTable | undefined {
  const sample = lines
    .slice(0, 2 * SAMPLE_ROW_COUNT)
    .filter((line) => hasScheme(line) || isBareDomain(line.split(/[\t,;|]/, 1)[0] as string))
    .slice(0, SAMPLE_ROW_COUNT);
  if (sample.length < 2) return undefined;
  const separator = SEPARATORS.find((candidate) => {
    const rows = sample.map((line) => splitCells(line, candidate) ?? []);
    if (rows.some((cells) => cells.length < 2 || cells.length !== rows[0]?.length)) return false;
    return rows.some(
      ([url = '', ...cells], index) =>
        extractLeadingLink(sample[index] as string) === url ||
        (!/[\s?]/.test(url) && !cells.some((cell) => URL_TAIL.test(cell) || cell.includes('\t'))),
    );
  });
  const columnCount = separator && splitCells(sample[0] as string, separator)?.length;
  return columnCount ? { separator, columnCount, urlColumns: [0] } : undefined;
}

/** Returns the cells of `line` if it is a row of `table`. Under a header that names its URL column, rows may be ragged. */
export function splitRow(line: string, table: ListTable): string[] | undefined {
  const { separator, columnCount, urlColumns, attributeColumns } = table;
  const cells = splitCells(line, separator);
  if (!cells || cells.length === columnCount) return cells;
  if (!attributeColumns) return undefined;
  // Surplus cells may be the rest of an unquoted URL that contains the separator.
  const urlCellCount = cells.length - columnCount + 1;
  for (const index of urlCellCount > 1 ? urlColumns : []) {
    const url = cells.slice(index, index + urlCellCount).join(separator);
    const isUrl = hasScheme(url) && extractLeadingLink(cells.slice(index).join(separator)) === url;
    if (isUrl) return cells.toSpliced(index, urlCellCount, url);
  }
  return cells;
}

/**
 * Returns the line count of the row at `lines[index]`, since a quoted cell may contain line breaks. Returns undefined
 * if `lines` ends inside the quotes.
 */
export function countRowLines(lines: readonly string[], index: number, { separator }: ListTable): number | undefined {
  let row = lines[index] as string;
  if (!row.includes('"')) return 1;
  for (let lineCount = 1; lineCount <= MAX_LINES_PER_ROW && row.length < MAX_MULTILINE_ROW_LENGTH; lineCount++) {
    const cells = splitFields(row, separator);
    if (cells === 'malformed') break;
    if (cells !== 'unclosed') return lineCount;
    if (index + lineCount >= lines.length) return undefined;
    row += ` ${lines[index + lineCount]}`;
  }
  return 1;
}
