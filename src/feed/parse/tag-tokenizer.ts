/** An opening tag. Offsets are from the start of the document, and names are lower case. */
export type Tag = {
  name: string;
  attributes: readonly Attribute[];
  /** The offset after the `>`. */
  end: number;
  isEmpty: boolean;
};
type Attribute = { name: string; start: number; end: number };

const MAX_ATTRIBUTES = 256;
const NO_ATTRIBUTES: readonly Attribute[] = [];
const MARKUP_START = /[a-zA-Z/!]/;
export const [SPACE, BANG, QUOTE, APOSTROPHE, SLASH] = [0x20, 0x21, 0x22, 0x27, 0x2f];
export const [LESS_THAN, EQUALS, GREATER_THAN] = [0x3c, 0x3d, 0x3e];
/** Setting this bit in the code of an ASCII letter makes it lower case. */
export const LOWER_CASE_BIT = 0x20;

export const isLetter = (code = 0) => (code | LOWER_CASE_BIT) >= 0x61 && (code | LOWER_CASE_BIT) <= 0x7a;

/** Whether `text` has the lower-case `name` at `start`, with its ASCII letters in any case. */
export function matchesName(text: string, start: number, name: string): boolean {
  for (let offset = 0; offset < name.length; offset++) {
    const code = text.charCodeAt(start + offset);
    const expected = name.charCodeAt(offset);
    if (code !== expected && !(isLetter(code) && (code | LOWER_CASE_BIT) === expected)) return false;
  }
  return true;
}

/** Returns the offset of the first whitespace, `>`, `stop` or `otherStop` in `text`, or `limit`. */
function findWordEnd(text: string, from: number, limit: number, stop = GREATER_THAN, otherStop = GREATER_THAN): number {
  let index = from;
  for (; index < limit; index++) {
    const code = text.charCodeAt(index);
    if (code <= SPACE || code === GREATER_THAN || code === stop || code === otherStop) break;
  }
  return index;
}

function skipWhitespace(text: string, from: number): number {
  let index = from;
  while (text.charCodeAt(index) <= SPACE) index++;
  return index;
}

/** Appends the attribute at `from` to `attributes`, and returns the offset after it. */
function readAttribute(text: string, from: number, limit: number, attributes: Attribute[]): number {
  const nameEnd = findWordEnd(text, from + 1, limit, SLASH, EQUALS);
  const name = text.slice(from, nameEnd).toLowerCase();
  const equalsIndex = skipWhitespace(text, nameEnd);
  const start = text.charCodeAt(equalsIndex) === EQUALS ? skipWhitespace(text, equalsIndex + 1) : nameEnd;
  const quote = start === nameEnd ? undefined : text.charCodeAt(start);
  if (quote !== QUOTE && quote !== APOSTROPHE) {
    const end = quote === undefined ? start : findWordEnd(text, start, limit);
    attributes.push({ name, start, end });
    return end;
  }
  const closing = text.indexOf(text.charAt(start), start + 1);
  const end = closing < 0 ? limit : Math.min(closing, limit);
  attributes.push({ name, start: start + 1, end });
  return end + 1;
}

/** Tokenizes the opening tag at `start` as a browser would. XML and HTML have the same attribute syntax. */
export function tokenizeTag(text: string, start = 0, limit = text.length): Tag {
  let index = findWordEnd(text, start + 1, limit, SLASH);
  const name = text.slice(start + 1, index).toLowerCase();
  const attributes: Attribute[] = [];
  let isEmpty = false;
  for (
    index = skipWhitespace(text, index);
    index < limit && attributes.length <= MAX_ATTRIBUTES;
    index = skipWhitespace(text, index)
  ) {
    const code = text.charCodeAt(index);
    if (code === GREATER_THAN) return { name, attributes, end: index + 1, isEmpty };
    isEmpty = code === SLASH;
    index = isEmpty ? index + 1 : readAttribute(text, index, limit, attributes);
  }
  // An unterminated tag, as after a missing quote, extends to `limit` and is treated as empty.
  return { name, attributes, end: limit, isEmpty: true };
}

/** Tokenizes the opening tag at `start`, stopping at the next tag so that a syntax error affects only this one. */
export function readTag(text: string, start: number): Tag {
  const nameEnd = findWordEnd(text, start + 1, text.length, SLASH, LESS_THAN);
  if (text.charCodeAt(nameEnd) === GREATER_THAN) {
    const name = text.slice(start + 1, nameEnd).toLowerCase();
    return { name, attributes: NO_ATTRIBUTES, end: nameEnd + 1, isEmpty: false };
  }
  let next = text.indexOf('<', nameEnd);
  while (next >= 0 && !MARKUP_START.test(text.charAt(next + 1))) next = text.indexOf('<', next + 1);
  return tokenizeTag(text, start, next < 0 ? text.length : next);
}
