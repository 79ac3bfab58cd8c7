import { COLUMNS } from '../../feed/model.js';

/** The separator and column arrangement of a file. */
export type TableLayout = {
  separator: string;
  columnCount: number;
  /** The index of each of the 17 columns in the header, or -1. */
  columnIndexes?: number[];
};

const SEPARATORS = ['\t', ',', ';', '|'];
const QUOTE = 0x22;

/**
 * Splits one record with CSV quoting; returns `unclosed` if it ends inside quotes, or `malformed` for unbalanced
 * quotes. Hand-written, because csv-parse is too slow for a bulk load and cannot resume at the line after an unclosed
 * quote.
 */
export function splitFields(record: string, separator: string): string[] | 'unclosed' | 'malformed' {
  const fields: string[] = [];
  for (let start = 0, end = 0; start <= record.length; start = end + 1) {
    const isQuoted = record.charCodeAt(start) === QUOTE;
    if (isQuoted) {
      let closingQuote = record.indexOf('"', start + 1);
      while (closingQuote >= 0 && record.charCodeAt(closingQuote + 1) === QUOTE)
        closingQuote = record.indexOf('"', closingQuote + 2);
      if (closingQuote < 0) return 'unclosed';
      end = closingQuote + 1;
      while (record[end] === ' ') end++;
      if (end === record.length || record[end] === separator) {
        fields.push(record.slice(start + 1, closingQuote).replaceAll('""', '"'));
        continue;
      }
    }
    end = record.indexOf(separator, start);
    if (end < 0) end = record.length;
    const field = record.slice(start, end);
    // A tool that never quotes writes `"Best" of 2020` verbatim.
    if (isQuoted && field.split('"').length % 2 === 0) return 'malformed';
    fields.push(field === '\\N' ? '' : field);
  }
  return fields;
}

/** Returns whether `text` starts with an http(s) URL, as a data row does. */
export function startsWithUrl(text: string): boolean {
  return /^"?https?:\/\//i.test(text);
}

/** Returns the layout that `line` declares, if it is a header. */
export function detectHeaderLayout(line: string): TableLayout | undefined {
  if (!/rss[\s_-]?href/i.test(line)) return undefined;
  const normalizeName = (name: string) => name.toLowerCase().replace(/[^a-z]/g, '');
  for (const separator of SEPARATORS) {
    const names = line.split(separator).map(normalizeName);
    const columnIndexes = COLUMNS.map((column) => names.indexOf(normalizeName(column)));
    const isHeader = columnIndexes[0] !== -1 && columnIndexes.filter((columnIndex) => columnIndex >= 0).length > 1;
    if (isHeader) return { separator, columnCount: names.findLastIndex(Boolean) + 1, columnIndexes };
  }
  return undefined;
}

/** Returns the layout of a headerless file, if `line` can be its first row. */
export function detectRowLayout(line: string): TableLayout | undefined {
  const separator = SEPARATORS.find((candidate) => {
    const fields = splitFields(line, candidate);
    if (typeof fields !== 'string') return fields.length >= COLUMNS.length - 2;
    return startsWithUrl(line) && /[\t,;|]/.exec(line)?.[0] === candidate;
  });
  return separator ? { separator, columnCount: COLUMNS.length } : undefined;
}

/** Returns whether `fields` form a complete row. Spreadsheets add and remove trailing empty cells. */
export function matchesLayout(fields: string[], { columnCount, columnIndexes }: TableLayout): boolean {
  if (fields.length >= columnCount)
    return fields.length === columnCount || fields.slice(columnCount).every((field) => !field.trim());
  const fetchedIndex = columnIndexes?.[COLUMNS.indexOf('fetched')] ?? COLUMNS.indexOf('fetched');
  return fields.length >= columnCount - 2 && fetchedIndex === columnCount - 3 && fields.at(-1) !== '';
}

/** Returns `fields` in the order of the 17 columns. */
export function reorderFields(fields: string[], { separator, columnIndexes }: TableLayout): (string | undefined)[] {
  if (!columnIndexes) return fields;
  const ordered = columnIndexes.map((columnIndex) => fields[columnIndex]);
  // A CSV export prefixes an apostrophe to values that a spreadsheet would evaluate as formulas.
  return separator === '\t' ? ordered : ordered.map((field) => field?.replace(/^'(?=[=+\-@＝＋－＠])/, ''));
}
