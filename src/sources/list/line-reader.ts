import { isBareDomain } from '../../url/parse.js';
import { isAccountHeader, replaceAccountHandles } from './account-handles.js';
import { classifyDomain, hasScheme } from './domains.js';
import { extractLinksFromJson, isJsonStart } from './json.js';
import { extractLeadingLink, PLAIN_URL } from './leading-link.js';
import {
  countRowLines,
  inferTable,
  type ListTable,
  parseHeader,
  replacesTable,
  SEPARATORS,
  splitCells,
  splitRow,
} from './table.js';
import { extractLinksFromText } from './text.js';

/** A line of a list, or a table row that spans several. */
export type ListRow = {
  /** The number of its first line, from 1. */
  line: number;
  text: string;
  links: string[];
  /** The cells of the columns that the header names, by outline attribute. */
  attributes?: Record<string, string>;
};

/** A comma or semicolon followed by a space is punctuation. */
const SEPARATOR_BEFORE_URL = /(?:([,;])|([\t|]) *)["']?(?:https?|feed):/i;
/** A row may also begin with #, as in a rank, a hashtag or a spreadsheet error. */
const COMMENT = /^[\s"']*#(?![^\s#.:,;|][^.:,;|\t]*[,;|\t]\S)/;
const BLANK = /^[\s,;|"'-]*$/;
const NUMBER = /^\d+$/;
/** Text that is longer than a list title. */
const SENTENCE = /^\s*(?:\S+ +){3}\S|[.:]\s*$|\]\(/;
const PLAIN_DOMAIN = /^[a-z\d][a-z\d.-]*$/;
const BULLET = /^\s*(?:[-*•+]|\d+[.)])\s/;
const MAX_REPORTED_LENGTH = 200;

/** Returns the links of `row`. Text without a link is returned as is, so that it is counted and reported as `NotALink`. */
export function getRowLinks({ text, links }: ListRow): string[] {
  if (links.length > 0) return links;
  const rejected = extractLeadingLink(text)?.slice(0, MAX_REPORTED_LENGTH);
  return rejected && !isBareDomain(rejected) && !hasScheme(rejected) ? [rejected] : [];
}

/**
 * Extracts the links from each line of a plain list, table, JSON, Markdown or text. Earlier lines determine how later
 * lines are parsed.
 */
export class LineLinkExtractor {
  /** The number of links extracted so far. */
  linkCount = 0;
  #table: ListTable | undefined;
  #lineCount = 0;
  /** Lines buffered until the end of a quoted cell. */
  #pendingLines: string[] = [];
  #isJson = false;
  #isAccountTable = false;
  /** The type of the last unambiguous line: a sentence or a bare domain. */
  #context: 'sentence' | 'domain' | undefined;

  /** Returns the links of a single `line`, as `getRowLinks` does. */
  read(line: string): string[] {
    return this.readRows([line], true).flatMap(getRowLinks);
  }

  /** Returns the rows that `newLines` complete, except headers and empty lines. `isEnd` flushes an unclosed quote. */
  readRows(newLines: readonly string[], isEnd: boolean): ListRow[] {
    const lines = this.#pendingLines.concat(newLines);
    const rows: ListRow[] = [];
    if (this.linkCount === 0) this.#table ??= inferTable(lines);
    let index = 0;
    while (index < lines.length) {
      const table = this.#table;
      const lineCount = table?.urlColumns.length ? countRowLines(lines, index, table) : 1;
      if (lineCount === undefined && !isEnd) break;
      const end = index + (lineCount ?? 1);
      const text = replaceAccountHandles(lines.slice(index, end).join(' '), this.#isAccountTable);
      const row = this.#readRow(text, this.#lineCount + index + 1);
      if (row) rows.push(row);
      index = end;
    }
    this.#lineCount += index;
    this.#pendingLines = lines.slice(index);
    return rows;
  }

  #readRow(text: string, line: number): ListRow | undefined {
    const isPlain = PLAIN_URL.test(text) || (PLAIN_DOMAIN.test(text) && this.#isDomain(text, false));
    const cells = isPlain ? undefined : this.#table && splitRow(text, this.#table);
    const links = isPlain ? [text] : this.#extractLinks(text, cells);
    if (links ? links.length === 0 : this.#readHeader(text)) return undefined;
    this.linkCount += links?.length ?? 0;
    const columns = this.#table?.attributeColumns;
    const attributes =
      cells && columns && Object.fromEntries(columns.entries().map(([name, index]) => [name, cells[index] ?? '']));
    return { line, text, links: links ?? [], attributes };
  }

  /** Returns whether `text`, which has no link, is a header that names a URL column. */
  #readHeader(text: string): boolean {
    const hasAccountColumn = isAccountHeader(text);
    this.#isAccountTable ||= hasAccountColumn;
    const header = parseHeader(text);
    if (!header) return hasAccountColumn;
    this.#context = undefined;
    if (!replacesTable(header, this.#table)) return false;
    this.#table = header;
    return header.urlColumns.length > 0 || header.attributeColumns !== undefined;
  }

  /** Returns undefined for a text line without a link. */
  #extractLinks(line: string, cells: readonly string[] | undefined): string[] | undefined {
    this.#isJson ||= isJsonStart(line);
    if (this.#isJson && /^\s*[[\]{}"]/.test(line)) return extractLinksFromJson(line);
    if (BLANK.test(line)) return [];
    if (COMMENT.test(line)) {
      return line.includes('](') ? extractLinksFromText(line).filter(hasScheme) : [];
    }
    const links = cells
      ? this.#extractLinksFromRow(cells, this.#table?.urlColumns ?? [])
      : this.#extractLinksWithoutHeader(
          line.replace(/\s#\s.*/, (comment) => (this.#getLeadingLink(line) ? '' : comment)),
        );
    return links.length > 0 ? links : undefined;
  }

  #extractLinksWithoutHeader(line: string): string[] {
    const first = this.#getLeadingLink(line);
    if (first === undefined) return this.#extractInnerLinks(line);
    const rest = line.slice(line.indexOf(first) + first.length);
    if (!rest.includes('.')) return [rest.startsWith(' ') ? first.replace(/[.:!]$/, '') : first];
    if (rest.startsWith(' ')) return [first.replace(/[.:!]$/, ''), ...extractLinksFromText(rest)];
    const remainder = rest.replace(/^["'>”’]/, '');
    // A title or a note in another column may look like a domain.
    const isColumn = /^(?:\t|[,;|](?! ))/.test(remainder);
    return [first, ...this.#extractInnerLinks(remainder).filter((link) => !isColumn || hasScheme(link))];
  }

  #getLeadingLink(line: string): string | undefined {
    const first = line.includes('](') ? undefined : extractLeadingLink(line);
    if (first === undefined || hasScheme(first)) return first;
    const startsSentence = /^:? +[^\s#]/.test(line.slice(line.indexOf(first) + first.length));
    return this.#isDomain(first, startsSentence || BULLET.test(line)) ? first : undefined;
  }

  #extractInnerLinks(line: string): string[] {
    const [, adjacentSeparator, paddedSeparator] = SEPARATOR_BEFORE_URL.exec(line) ?? [];
    const separator =
      adjacentSeparator ??
      paddedSeparator ??
      (line.includes('://') ? undefined : SEPARATORS.find((candidate) => isRow(line, candidate)));
    const cells = separator && splitCells(line, separator);
    if (cells) return this.#extractLinksFromRow(cells, []);
    if (SENTENCE.test(line)) this.#context = 'sentence';
    return extractLinksFromText(line);
  }

  #extractLinksFromRow(cells: readonly string[], urlColumns: readonly number[]): string[] {
    const links = cells.filter((cell) => hasScheme(cell) && !/\s/.test(cell));
    const urlCells = urlColumns.map((column) => cells[column] ?? '');
    const candidates = urlCells.length > 0 ? urlCells : cells;
    if (links.length > 0) return links;
    // URL columns and ranks indicate a table of sites, regardless of earlier lines.
    if (urlCells.length > 0 || NUMBER.test(cells[0] as string)) this.#context = 'domain';
    const domain = candidates.find((cell) => this.#isDomain(cell, false));
    if (domain) return [domain];
    return cells.flatMap((cell) =>
      extractLinksFromText(cell).filter((link) => hasScheme(link) || candidates.includes(cell)),
    );
  }

  /** An ambiguous name is a domain after other domains, and a file name after sentences. */
  #isDomain(word: string, isInSentence: boolean): boolean {
    const likelihood = classifyDomain(word);
    if (likelihood === 'domain') this.#context = 'domain';
    if (likelihood !== 'ambiguous') return likelihood === 'domain';
    return this.#context ? this.#context === 'domain' : !isInSentence;
  }
}

function isRow(line: string, separator: string): boolean {
  const index = line.indexOf(separator);
  return (
    index >= 0 && ('\t|'.includes(separator) || !line.includes(`${separator} `) || NUMBER.test(line.slice(0, index)))
  );
}
