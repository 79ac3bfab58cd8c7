import { asBuffer, decodeText } from '../decode.js';

/** A document's first element not in `IGNORED_ELEMENTS`. `name` is lower case without prefix, or `{` for JSON. */
export type RootElement = { name: string; start: number; prologStart: number };

/** The first length finds the root of nearly every document. A long comment or error message needs the second. */
const SCAN_LENGTHS = [512, 64 * 1024];
const MARKUP =
  /<!--.*?(?:-->|$)|<!doctype\s+(html)|<!entity[^>]*|<(\?xml)\s|<(?:[\w.-]{1,40}:)?([a-z][\w.-]{0,40})[\s/>]|(?:^|\n)(?:\xef\xbb\xbf)?[ \t]*(\{)\s*"/gis;
/** Elements that PHP warnings and injected snippets put before a feed. */
const IGNORED_ELEMENTS = new Set([
  'br',
  'b',
  'i',
  'font',
  'p',
  'pre',
  'span',
  'a',
  'script',
  'style',
  'div',
  'table',
  'tr',
  'th',
  'td',
]);

/** A byte order mark or a `<`, in either byte order. */
const UTF_16_STARTS = [0xfffe, 0xfeff, 0x003c, 0x3c00];

/** Transcodes UTF-16 to UTF-8, with a byte order mark that overrides the prolog. Other encodings are unchanged. */
export function toAsciiCompatible(bytes: Uint8Array): Buffer {
  const buffer = asBuffer(bytes);
  const isUtf16 = buffer.length > 1 && UTF_16_STARTS.includes(buffer.readUInt16BE());
  return isUtf16 ? Buffer.from(`\ufeff${decodeText(bytes)}`) : buffer;
}

export function findRootElement(bytes: Buffer): RootElement | undefined {
  for (const scanLength of SCAN_LENGTHS) {
    const head = bytes.toString('latin1', 0, scanLength);
    let prologStart = 0;
    MARKUP.lastIndex = 0;
    for (let match = MARKUP.exec(head); match; match = MARKUP.exec(head)) {
      const [, doctype, prolog, element, brace] = match;
      if (prolog && !head.startsWith('\xef\xbb\xbf')) prologStart = match.index;
      const name = (doctype ?? element ?? brace)?.toLowerCase();
      if (name && !IGNORED_ELEMENTS.has(name)) return { name, start: match.index, prologStart };
    }
    if (bytes.length <= scanLength) break;
  }
  return undefined;
}
