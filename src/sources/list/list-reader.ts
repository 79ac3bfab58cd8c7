import { FountainError } from '../../common/errors.js';
import { type ByteStream, readAllBytes } from '../../common/input.js';
import { readLines } from '../../common/lines.js';
import { iterateOutlines, looksLikeOpml } from '../../feed/opml/opml-parser.js';
import { getRowLinks, LineLinkExtractor, type ListRow } from './line-reader.js';

/** A JSON document may be a single line. */
const MAX_LINE_MIB = 32;
const OUTLINES_PER_BATCH = 1000;
const MARKUP = /^\s*(?:<!--.*?-->\s*)?<(?:\?xml|!doctype|html|head|meta|title|body|dl|dt|xbel|urlset|rss|feed)[\s>]/is;
const NOT_TEXT = 'it is not text; decompress it, or save it as CSV or UTF-8 text';
const UNSUPPORTED_FORMATS: [start: RegExp, advice: string][] = [
  [/^PK\cC\cD/, 'it is not text, but a ZIP file or a spreadsheet; decompress it, or save it as CSV'],
  [/^SQLite format 3/, 'it is a SQLite database; export its URLs as text'],
  [/^%PDF-/, 'it is a PDF; save it as text'],
  [/^(?:BZh\d1AY|.7zXZ|\(.\/.)/s, 'it is compressed, but not with gzip; decompress it'],
  [/^[^\0]{0,15}\0/, NOT_TEXT],
];

/** Throws if `head`, the decoded start of an input, has the signature of a binary format. */
export function rejectBinaryFormat(head: string): void {
  const [, advice] = UNSUPPORTED_FORMATS.find(([start]) => start.test(head)) ?? [];
  if (advice) throw new FountainError(advice);
}

/** Yields the rows of a list or table in batches, as its lines arrive. */
export async function* readListRows(lineBatches: AsyncIterable<string[]>): AsyncIterable<ListRow[]> {
  const reader = new LineLinkExtractor();
  for await (const lines of lineBatches) yield reader.readRows(lines, false);
  yield reader.readRows([], true);
}

async function* readLinksFromLines(bytes: ByteStream): AsyncIterable<string[]> {
  const maxLineLength = MAX_LINE_MIB * 2 ** 20;
  let [hasText, hasLink, hasTruncatedLine] = [false, false, false];
  async function* inspectLines(): AsyncIterable<string[]> {
    for await (const lines of readLines(bytes, maxLineLength)) {
      hasText ||= lines.some((line) => /^\s*[^\s#]/.test(line));
      hasTruncatedLine ||= lines.some((line) => line.length >= maxLineLength);
      yield lines;
    }
  }
  for await (const rows of readListRows(inspectLines())) {
    hasLink ||= rows.some(({ links }) => links.length > 0);
    yield rows.flatMap(getRowLinks);
  }
  if (hasTruncatedLine) throw new FountainError(`a line is longer than ${MAX_LINE_MIB} MiB and was truncated`);
  if (hasText && !hasLink) throw new FountainError('no links found: no line has an http(s) URL or a domain');
}

/** An outline without a feed may still have a site URL. Links before a syntax error are yielded before it is thrown. */
async function* readLinksFromOpml(bytes: ByteStream): AsyncIterable<string[]> {
  const links: string[] = [];
  try {
    for (const { attributes } of iterateOutlines(await readAllBytes(bytes, 'the OPML file'))) {
      const href = attributes.xmlurl?.trim() || attributes.url?.trim() || attributes.htmlurl?.trim();
      if (href && links.push(href) >= OUTLINES_PER_BATCH) yield links.splice(0);
    }
  } catch (error) {
    yield links;
    throw error;
  }
  yield links;
}

async function* requireLinks(batches: AsyncIterable<string[]>, reason: string): AsyncIterable<string[]> {
  let linkCount = 0;
  for await (const links of batches) {
    linkCount += links.length;
    yield links;
  }
  if (linkCount === 0) throw new FountainError(`no links found: ${reason}`);
}

/**
 * Yields the links of a list in any supported format. `head` is the start of `bytes`, and `text` the decoded `head`.
 */
export async function* readLinksFromList(bytes: ByteStream, head: Buffer, text: string): AsyncIterable<string[]> {
  rejectBinaryFormat(text);
  // Links are extracted from any text, so binary data without a signature would yield junk.
  if (/^(?:[^\0]{0,300}\0){4}/.test(text)) throw new FountainError(NOT_TEXT);
  if (/^\s*</.test(text) && looksLikeOpml(head)) yield* requireLinks(readLinksFromOpml(bytes), 'no outline has a URL');
  else if (!MARKUP.test(text)) yield* readLinksFromLines(bytes);
  else {
    const { readLinksFromMarkup } = await import('./markup.js');
    yield* requireLinks(readLinksFromMarkup(bytes), 'the HTML or XML has no absolute http(s) URL');
  }
}
