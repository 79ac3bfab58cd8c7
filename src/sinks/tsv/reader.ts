import type { Input } from '../../common/input.js';
import { readLines } from '../../common/lines.js';
import { COLUMNS, type FeedRow } from '../../feed/model.js';
import { InvalidRowError, parseRowFields } from './fields.js';
import {
  detectHeaderLayout,
  detectRowLayout,
  matchesLayout,
  reorderFields,
  splitFields,
  startsWithUrl,
  type TableLayout,
} from './layout.js';

export type TsvProblem = { line: number; reason: string };
/** `lines` has the starting line number of each of `rows`. */
export type TsvBatch = { rows: FeedRow[]; lines: number[]; problems: TsvProblem[] };

export const MAX_ROW_LENGTH = 1024 * 1024;
const MAX_ROW_LINES = 500;
const MAX_TITLE_LINES = 20;
const BLANK = /^[\s,;|"]*$/;

export const createEmptyBatch = (): TsvBatch => ({ rows: [], lines: [], problems: [] });

type OversizedRowParser = (start: string) => FeedRow | undefined;

class RowReader {
  readonly #parseRow: typeof parseRowFields;
  readonly #parseOversizedRow: OversizedRowParser | undefined;
  #layout: TableLayout | undefined;
  /** Lines buffered until the end of a quoted field. */
  #pendingLines: string[] = [];
  #consumedLineCount = 0;
  /** Lines before the first row. They are a title if a header follows, and otherwise invalid rows. */
  #preamble: TsvProblem[] = [];
  #batch = createEmptyBatch();

  constructor(parseRow: typeof parseRowFields, parseOversizedRow?: OversizedRowParser) {
    this.#parseOversizedRow = parseOversizedRow;
    this.#parseRow = parseRow;
  }

  read(newLines: string[], isEnd: boolean): TsvBatch {
    const lines = this.#pendingLines.concat(newLines);
    let index = 0;
    while (index < lines.length) {
      const lineCount = this.#readRecord(lines, index, isEnd);
      if (lineCount === 0) break;
      index += lineCount;
      this.#consumedLineCount += lineCount;
    }
    this.#pendingLines = lines.slice(index);
    if (isEnd) this.#reportPreamble();
    const batch = this.#batch;
    this.#batch = createEmptyBatch();
    return batch;
  }

  /** Returns the number of lines consumed, or 0 if the record needs more input. */
  #readRecord(lines: string[], index: number, isEnd: boolean): number {
    const line = lines[index] as string;
    if (line.length >= MAX_ROW_LENGTH) {
      const row = this.#parseOversizedRow?.(line);
      return row ? this.#addRow(row, 1) : this.#reportProblem('the row is larger than 1 MiB');
    }
    const layout = this.#detectLayout(line);
    if (!layout) return 1;
    const fields = splitFields(line, layout.separator);
    if (typeof fields !== 'string') return this.#parseFields(fields, layout, 1);

    let record = line;
    for (
      let lineCount = 2;
      fields === 'unclosed' && lineCount <= MAX_ROW_LINES && record.length < MAX_ROW_LENGTH;
      lineCount++
    ) {
      const next = lines[index + lineCount - 1];
      if (next === undefined && !isEnd) return 0;
      if (next === undefined || (startsWithUrl(next) && next.split(layout.separator).length >= layout.columnCount))
        break;
      record += `\n${next}`;
      const joined = next.includes('"') ? splitFields(record, layout.separator) : 'unclosed';
      if (joined === 'unclosed') continue;
      if (joined !== 'malformed' && matchesLayout(joined, layout)) return this.#parseFields(joined, layout, lineCount);
      break;
    }
    return this.#reportProblem('a quote is not closed');
  }

  /** Returns the layout for `line`, or undefined if it is not a data row. */
  #detectLayout(line: string): TableLayout | undefined {
    if (this.#layout && startsWithUrl(line)) return this.#layout;
    if (BLANK.test(line) || (line.startsWith('#') && !this.#layout?.columnIndexes && !detectHeaderLayout(line)))
      return undefined;
    const header = /:\/\//.test(line) ? undefined : detectHeaderLayout(line);
    if (header) {
      this.#layout = header;
      this.#preamble = [];
      return undefined;
    }
    // A spreadsheet pads a title with separators to the column count of a row.
    if (line.includes('://') || /^\S+\.\S+\t/.test(line)) this.#layout ??= detectRowLayout(line);
    if (!this.#layout)
      this.#preamble.push({ line: this.#consumedLineCount + 1, reason: `not a row of ${COLUMNS.length} columns` });
    if (this.#layout || this.#consumedLineCount >= MAX_TITLE_LINES) this.#reportPreamble();
    return this.#layout;
  }

  #parseFields(fields: string[], layout: TableLayout, lineCount: number): number {
    try {
      if (!matchesLayout(fields, layout))
        throw new InvalidRowError(`expected ${layout.columnCount} columns, found ${fields.length}`);
      this.#addRow(this.#parseRow(reorderFields(fields, layout)), lineCount);
    } catch (error) {
      if (!(error instanceof InvalidRowError)) throw error;
      this.#reportProblem(error.message);
    }
    return lineCount;
  }

  #addRow(row: FeedRow, lineCount: number): number {
    this.#batch.rows.push(row);
    this.#batch.lines.push(this.#consumedLineCount + 1);
    return lineCount;
  }

  #reportProblem(reason: string): number {
    this.#batch.problems.push({ line: this.#consumedLineCount + 1, reason });
    return 1;
  }

  #reportPreamble(): void {
    this.#batch.problems.push(...this.#preamble.splice(0));
  }
}

async function* readBatches(
  input: Input,
  parseRow: typeof parseRowFields,
  parseOversizedRow?: OversizedRowParser,
): AsyncIterable<TsvBatch> {
  const reader = new RowReader(parseRow, parseOversizedRow);
  for await (const lines of readLines(input, MAX_ROW_LENGTH)) yield reader.read(lines, false);
  yield reader.read([], true);
}

/**
 * Reads a 17-column file from Fountain or another tool in batches. An invalid row is reported as a problem, and reading
 * continues.
 */
export function readTsv(input: Input): AsyncIterable<TsvBatch> {
  return readBatches(input, parseRowFields);
}

/**
 * Returns the `rss_href` of `rows`, and replaces the contents of `failed` with those that failed or were never fetched.
 */
export function collectHrefs(failed: Set<string>, rows: readonly FeedRow[]): string[] {
  failed.clear();
  for (const row of rows) if (row.exception_class || !row.fetched) failed.add(row.rss_href);
  return rows.map((row) => row.rss_href);
}

const [FETCHED_INDEX, EXCEPTION_INDEX] = [COLUMNS.indexOf('fetched'), COLUMNS.indexOf('exception_class')];

/** Yields the `rss_href` of each row without validating other columns. `failed` is updated as in `collectHrefs`. */
export async function* readHrefs(input: Input, failed = new Set<string>()): AsyncIterable<string[]> {
  const parseRow: typeof parseRowFields = (fields) =>
    Object.assign(parseRowFields([fields[0]]), {
      fetched: fields[FETCHED_INDEX],
      exception_class: fields[EXCEPTION_INDEX],
    });
  // The rest of an oversized row is unreadable, but the file does contain that feed.
  const parseOversizedRow = (line: string) =>
    startsWithUrl(line) ? { ...parseRow(/[^\t"]+/.exec(line) ?? []), fetched: 'unknown' } : undefined;
  for await (const { rows } of readBatches(input, parseRow, parseOversizedRow))
    if (rows.length > 0) yield collectHrefs(failed, rows);
}
