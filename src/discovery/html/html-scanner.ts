import { getEncoding } from 'encoding-sniffer/sniffer';
import { decodeHTMLAttribute } from 'entities/decode';
import { decodeText, getSnifferOptions } from '../../feed/decode.js';
import { toAsciiCompatible } from '../../feed/parse/root-element.js';
import {
  APOSTROPHE,
  BANG,
  EQUALS,
  GREATER_THAN,
  isLetter,
  LESS_THAN,
  LOWER_CASE_BIT,
  QUOTE,
  SLASH,
  SPACE,
  tokenizeTag,
} from '../../feed/parse/tag-tokenizer.js';
import type { TagFinder } from './tag-finder.js';

export type Attributes = Map<string, string>;

const DASH = 0x2d;
/** Elements whose content is text, even where it looks like tags. */
const RAW_TEXT_ELEMENTS = ['script', 'style', 'textarea', 'title', 'xmp'];

const isSpace = (code = 0xff) => code <= SPACE;

/**
 * An HTML page that is searched, not parsed. It stays a Buffer, since decoding it would cost more than the search. Only
 * the relevant tags are decoded and tokenized, and the markup is scanned only up to the last of them.
 */
export class HtmlPage {
  readonly length: number;
  readonly #bytes: Buffer;
  readonly #contentType: string | undefined;
  readonly #unclosedElements = new Set<string>();
  #encoding: string | undefined;

  constructor(bytes: Buffer, contentType?: string) {
    this.#bytes = toAsciiCompatible(bytes);
    this.#contentType = this.#bytes === bytes ? contentType : undefined;
    this.length = this.#bytes.length;
  }

  /** Returns the range as Latin-1, which needs no decoding and preserves byte offsets. */
  getMarkup(start = 0, end = this.length): string {
    return this.#bytes.toString('latin1', start, end);
  }

  /** Returns the offset of the next `<`, or `length`. */
  findNextBracket(from: number): number {
    const offset = this.#bytes.indexOf(LESS_THAN, from);
    return offset < 0 ? this.length : offset;
  }

  /** Returns the offset of every tag of `finder`, with some false positives. They may be inside comments or scripts. */
  findCandidateOffsets(finder: TagFinder): number[] {
    return finder.findCandidateOffsets(this.#bytes);
  }

  /** Whether the tag whose `<` is at `start` has `name`, which is in lower case and may begin with a slash. */
  isTag(start: number, name: string): boolean {
    const bytes = this.#bytes;
    for (let offset = 0; offset < name.length; offset++) {
      if (((bytes[start + 1 + offset] ?? 0) | LOWER_CASE_BIT) !== name.charCodeAt(offset)) return false;
    }
    const next = bytes[start + 1 + name.length];
    return next === GREATER_THAN || next === SLASH || isSpace(next);
  }

  /** Returns the offset after the `>` of the opening tag at `start`. A `>` in a quoted value is skipped. */
  findTagEnd(start: number): number {
    const bytes = this.#bytes;
    if (!isLetter(bytes[start + 1])) return start + 1;
    let offset = start + 2;
    while (offset < this.length) {
      const code = bytes[offset++];
      if (code === GREATER_THAN) break;
      if (code === EQUALS) offset = this.#findValueEnd(offset);
    }
    return offset;
  }

  /**
   * Skips tokens from `from` until it reaches `to`. Returns `to`, or a later offset if `to` is inside a comment, script
   * or tag.
   */
  skipTo(from: number, to: number): number {
    let offset = this.findNextBracket(from);
    while (offset < to) offset = this.findNextBracket(this.#skipToken(offset));
    return offset;
  }

  /** Decodes the range in the page's encoding. The result does not retain the page's buffer. */
  decodeRange(start: number, end: number): string {
    const raw = this.getMarkup(start, end);
    if (!/[\x80-\xff]/.test(raw)) return raw;
    this.#encoding ??= getEncoding(this.#bytes, getSnifferOptions(this.#contentType));
    return decodeText(this.#bytes.subarray(start, end), `charset=${this.#encoding}`);
  }

  parseAttributes(start: number, end: number): Attributes {
    const tag = this.decodeRange(start, end);
    // Reversed, because the first of two attributes with the same name wins.
    const tokens = tokenizeTag(tag).attributes.toReversed();
    return new Map(tokens.map((token) => [token.name, decodeHTMLAttribute(tag.slice(token.start, token.end))]));
  }

  #findValueEnd(from: number): number {
    const bytes = this.#bytes;
    let offset = from;
    while (isSpace(bytes[offset])) offset++;
    const first = bytes[offset];
    const closing = first === QUOTE || first === APOSTROPHE ? bytes.indexOf(first, offset + 1) : -1;
    if (closing >= 0) return closing + 1;
    while (offset < this.length && bytes[offset] !== GREATER_THAN && !isSpace(bytes[offset])) offset++;
    return offset;
  }

  #skipToken(start: number): number {
    const bytes = this.#bytes;
    if (bytes[start + 1] === BANG && bytes[start + 2] === DASH && bytes[start + 3] === DASH)
      return this.#findCommentEnd(start);
    const tagEndOffset = this.findTagEnd(start);
    for (const name of RAW_TEXT_ELEMENTS) {
      // In SVG these elements can be self-closing.
      if (this.isTag(start, name) && (name === 'script' || bytes[tagEndOffset - 2] !== SLASH))
        return this.#findRawTextEnd(name, tagEndOffset);
    }
    return tagEndOffset;
  }

  /** A comment ends with `-->`, which may share the dashes of its start, or with `--!>`. */
  #findCommentEnd(start: number): number {
    const bytes = this.#bytes;
    for (
      let offset = bytes.indexOf(GREATER_THAN, start);
      offset >= 0;
      offset = bytes.indexOf(GREATER_THAN, offset + 1)
    ) {
      const last = bytes[offset - 1] === BANG && offset - start >= '<!----!'.length ? offset - 2 : offset - 1;
      if (bytes[last] === DASH && bytes[last - 1] === DASH) return offset + 1;
    }
    return this.length;
  }

  /** An unclosed element is treated as empty, so that it does not hide the rest of the page. */
  #findRawTextEnd(name: string, from: number): number {
    if (this.#unclosedElements.has(name)) return from;
    const closing = `/${name}`;
    for (let offset = this.findNextBracket(from); offset < this.length; offset = this.findNextBracket(offset + 1)) {
      if (this.isTag(offset, closing)) return offset + closing.length;
    }
    this.#unclosedElements.add(name);
    return from;
  }
}
