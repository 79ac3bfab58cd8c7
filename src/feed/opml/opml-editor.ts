import { getEncoding } from 'encoding-sniffer';
import { escapeXml } from '../text.js';
import { type OutlineSpan, scanOutlines } from './opml-parser.js';

/** Sets the feed URL of an outline, or removes the outline. */
export type OutlineEdit = { url: string } | 'remove';
type Replacement = { start: number; end: number; text: string };

/**
 * Returns conversions between bytes and a string of their code units. Unlike decoding, they are lossless for any
 * encoding, and for bytes that are invalid in it.
 */
function getCodeUnitCodec(bytes: Buffer): { decode(bytes: Buffer): string; encode(text: string): Buffer } {
  const encoding = getEncoding(bytes);
  const unitEncoding = encoding.startsWith('UTF-16') ? 'utf16le' : 'latin1';
  const swapBytes = (units: Buffer) =>
    encoding === 'UTF-16BE' ? Buffer.from(units.subarray(0, units.length & ~1)).swap16() : units;
  return {
    decode: (units) => swapBytes(units).toString(unitEncoding),
    encode: (text) => swapBytes(Buffer.from(text, unitEncoding)),
  };
}

function createUrlReplacement(text: string, { urlRange }: OutlineSpan, url: string): Replacement | undefined {
  if (!urlRange) return undefined;
  const quote = text[urlRange.start] === "'" ? "'" : '"';
  return { ...urlRange, text: quote + escapeXml(url).replaceAll("'", '&#39;') + quote };
}

/** An outline that is alone on its line is removed with that line. */
function createRemoval(text: string, { start, elementEnd: end }: OutlineSpan): Replacement | undefined {
  if (end === undefined) return undefined;
  let lineStart = start;
  while (text[lineStart - 1] === ' ' || text[lineStart - 1] === '\t') lineStart--;
  const lineEnd = /[ \t]*(?:\r\n?|\n)/y;
  lineEnd.lastIndex = end;
  const isAloneOnLine = /[\r\n]/.test(text[lineStart - 1] ?? '') && lineEnd.test(text);
  return isAloneOnLine ? { start: lineStart, end: lineEnd.lastIndex, text: '' } : { start, end, text: '' };
}

/**
 * Applies `edits`, keyed by the index in `parseOpml(bytes)`, and preserves every other byte. An outline with children
 * is not removed. Returns the document and the indexes of the edits that were applied.
 */
export function editOpml(
  bytes: Buffer,
  edits: ReadonlyMap<number, OutlineEdit>,
): { opml: Buffer; editedIndexes: Set<number> } {
  const codec = getCodeUnitCodec(bytes);
  const text = codec.decode(bytes);
  const editedIndexes = new Set<number>();
  let [output, offset, index] = ['', 0, 0];
  for (const { span } of scanOutlines(text)) {
    const edit = edits.get(index);
    const replacement =
      edit && (edit === 'remove' ? createRemoval(text, span) : createUrlReplacement(text, span, edit.url));
    if (replacement) {
      output += text.slice(offset, replacement.start) + replacement.text;
      offset = replacement.end;
      editedIndexes.add(index);
    }
    index++;
  }
  return { opml: codec.encode(output + text.slice(offset)), editedIndexes };
}
