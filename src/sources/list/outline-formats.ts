// Every list format is parsed into OPML outlines, so that add, remove, process, merge and alerts accept the same files.
import { FountainError, getErrorMessage } from '../../common/errors.js';
import { decodeText } from '../../feed/decode.js';
import { iterateOutlinesWithFolders, looksLikeOpml, type Outline } from '../../feed/opml/opml-parser.js';
import { parseUserUrl } from '../../url/user-input.js';
import { LineLinkExtractor } from './line-reader.js';
import { rejectBinaryFormat } from './list-reader.js';
import { createOutline } from './outline-entries.js';
import { createRowOutline } from './row-outline.js';

function parseJsonOutlines(text: string): Outline[] {
  let list: unknown;
  try {
    list = JSON.parse(text);
  } catch (error) {
    // The parser's own message quotes the input, which may contain secrets.
    const position = /position (\d+)/.exec(getErrorMessage(error))?.[1] ?? /,\s*]|^[ \t]*\/[/*]/m.exec(text)?.index;
    const location = position ? ` at line ${text.slice(0, Number(position)).split('\n').length}` : '';
    throw new FountainError(
      `not valid JSON${location}; look for a comment, or a stray or missing comma, quote or bracket`,
    );
  }
  if (!Array.isArray(list)) throw new FountainError('the JSON must be a list of URLs or of {name, url, category}');
  return list.map((entry, index) => createOutline(entry, index + 1));
}

function parseLineOutlines(lines: readonly string[]): Outline[] {
  const rows = new LineLinkExtractor().readRows(lines, true);
  const outlines = rows.flatMap((row) => createRowOutline(row) ?? []);
  // Lines above the first URL or table row are a title.
  const firstTableLine = rows.find(({ attributes }) => attributes)?.line;
  const firstUrlIndex = outlines.findIndex(
    ({ attributes, line }) =>
      line === firstTableLine || parseUserUrl(attributes.xmlurl || attributes.url || attributes.htmlurl || ''),
  );
  if (firstUrlIndex >= 0 || outlines.length === 0) return outlines.slice(firstUrlIndex);
  throw new FountainError('it contains no URL. OPML and JSON must have no comment or other text above their start');
}

/** Parses OPML, a JSON array, a table with a header, or one URL per line. Throws if `bytes` is malformed. */
export function parseOutlines(bytes: Uint8Array): Outline[] {
  // A list copied from a chat or a README may be in a code fence.
  const text = decodeText(bytes).replace(/^```\w*[ \t]*$/gm, '');
  if (!text.trim()) throw new FountainError('the file is empty');
  rejectBinaryFormat(text.slice(0, 16));
  if (/^\s*<(?!https?:)/.test(text) || /<opml[\s>]/.test(text)) return [...iterateOutlinesWithFolders(bytes)];
  // A Markdown link starts with a bracket too.
  if (/^\s*(?:\{|\[\s*(?:["{\]'/]|$))/.test(text)) return parseJsonOutlines(text);
  if (/^[ \t]*\[\s*(?:["{\]]|$)/m.test(text) && text.trimEnd().endsWith(']')) {
    throw new FountainError('JSON must start with [, with no comment or other text above');
  }
  return parseLineOutlines(text.split(/\r\n?|\n/));
}

/** Returns whether a response body is a source list. A JSON API response, or prose that mentions a URL, is not. */
export function isSourceList(bytes: Uint8Array): boolean {
  if (looksLikeOpml(bytes)) return true;
  const head = decodeText(bytes.subarray(0, 4096));
  if (/^\s*[<[{]/.test(head)) return false;
  const lines = head.split(/[\r\n]+/).filter((line) => /^\s*[^\s#]/.test(line));
  return lines.filter((line) => /^\s*https?:\/\//i.test(line)).length > lines.length / 2;
}
