// Parses the parts of a pattern that match one character: literals, escapes and character classes.

import { createLiteralSet, createRangeSet } from './case-folding.js';
import { type CharSet, complementSet, createCharSet, intersectSets, unionSets } from './char-set.js';
import { createPropertySet, UNICODE_WORD } from './properties.js';
import type { Scanner } from './scanner.js';

export const MAX_NESTING = 50;
export const VERTICAL_SPACE = '\\n-\\r\\x85\\u2028\\u2029';

const CONTROL_ESCAPES: Record<string, number> = { a: 7, e: 27, f: 12, n: 10, r: 13, t: 9 };
const SHORTHAND_CLASSES: Record<string, { ascii: string; unicode?: string }> = {
  d: { ascii: '0-9', unicode: '\\p{Nd}' },
  h: { ascii: '\\x20\\t\\xa0\\u1680\\u180e\\u2000-\\u200a\\u202f\\u205f\\u3000' },
  s: { ascii: '\\x20\\t-\\r', unicode: '\\p{White_Space}' },
  v: { ascii: VERTICAL_SPACE },
  w: { ascii: '\\w', unicode: UNICODE_WORD },
};

/** Parses a named class such as `\d` or `\p{L}`. Returns undefined if the next token is not one. */
export function parseNamedSet(scanner: Scanner): CharSet | undefined {
  const start = scanner.position;
  const [token, letter, bracedName, letterName] =
    scanner.consume(/\\(?=(.))(?:[dhsvw]|p(?:\{([\w= -]*)\}|(\w)))/iy) ?? [];
  if (!letter) return undefined;
  const shorthand = SHORTHAND_CLASSES[letter.toLowerCase()];
  const set = shorthand
    ? createCharSet((scanner.hasFlag('U') && shorthand.unicode) || shorthand.ascii)
    : createPropertySet(bracedName ?? letterName ?? '', scanner.flags);
  if (!set) scanner.reject(`the property ${token} is unknown or not supported`, start);
  return letter === letter.toLowerCase() ? set : complementSet(set);
}

/** Under `(?x)`, Java would append a digit that follows whitespace to the preceding numeric escape. */
export function rejectSplitNumber(scanner: Scanner): void {
  if (scanner.skipIgnored() && scanner.peek(/\d/y)) scanner.reject('a space inside a numeric escape is not supported');
}

function parseEscapedCodePoint(scanner: Scanner): number | undefined {
  const octal = scanner.consume(/0([0-3][0-7]{2}|[0-7]{1,2})/y);
  if (octal) {
    rejectSplitNumber(scanner);
    return Number.parseInt(octal[0], 8);
  }
  const codeUnits = scanner.consume(/u([dD][89abAB]\p{AHex}{2})\\u([dD][c-fC-F]\p{AHex}{2})/uy)?.slice(1);
  if (codeUnits) return String.fromCharCode(...codeUnits.map((unit) => Number.parseInt(unit, 16))).codePointAt(0);
  const hex = scanner.consume(/x\p{AHex}{2}|x\{\p{AHex}+\}|u\p{AHex}{4}/uy);
  if (hex) return Number.parseInt(hex[0].replace(/[xu{}]/g, ''), 16);
  const control = scanner.consume(/c[?-~]/y);
  if (control) return control[0].charCodeAt(1) ^ 64;
  const character = scanner.consume(/[aefnrt]|[^A-Za-z\d]/uy)?.[0];
  return character === undefined ? undefined : (CONTROL_ESCAPES[character] ?? character.codePointAt(0));
}

/** Parses one character, literal or escaped. */
export function parseCodePoint(scanner: Scanner): number {
  const start = scanner.position;
  const codePoint = scanner.consume(/\\/y)
    ? parseEscapedCodePoint(scanner)
    : scanner.consume(/./suy)?.[0].codePointAt(0);
  if (codePoint === undefined) {
    const letter = scanner.consume(/./y)?.[0];
    if (!letter) scanner.reject('unexpected end of pattern', start);
    scanner.reject(`the escape \\${letter} is ${'GNX'.includes(letter) ? 'not supported' : 'not valid here'}`, start);
  }
  if (codePoint > 0x10ffff) scanner.reject('the code point is above U+10FFFF', start);
  if (codePoint >= 0xd800 && codePoint <= 0xdfff) scanner.reject('an unpaired surrogate is not supported', start);
  return codePoint;
}

function parseClassMember(scanner: Scanner): CharSet {
  const start = scanner.position;
  if (scanner.peek(/\\v-/y)) scanner.reject('\\v before a hyphen is not supported; write \\x0B or \\-');
  if (scanner.hasFlag('x') && scanner.peek(/&[\s#]/y)) scanner.reject('a space after & is not supported; write \\&');
  const named = parseNamedSet(scanner);
  if (named) return named;
  const first = parseCodePoint(scanner);
  scanner.skipIgnored();
  if (!scanner.consume(/-(?![[\]])/y)) return createLiteralSet(first, scanner.flags);
  scanner.skipIgnored();
  const last = parseCodePoint(scanner);
  if (last < first) scanner.reject('the character range is out of order', start);
  return createRangeSet(first, last, scanner.flags);
}

/** Parses a bracketed character class. Returns undefined if the next token is not `[`. */
export function parseCharacterClass(scanner: Scanner, depth = 1): CharSet | undefined {
  const start = scanner.position;
  const opening = scanner.consume(/\[\^?/y)?.[0];
  if (!opening) return undefined;
  if (depth > MAX_NESTING) scanner.reject(`classes are nested more than ${MAX_NESTING} deep`, start);
  let left: CharSet | undefined;
  let members: CharSet[] = [];
  for (;;) {
    scanner.skipIgnored();
    if (scanner.peek(/$/y)) scanner.reject('unclosed character class', start);
    // A `]` at the start of a class is a literal.
    const end = scanner.consume(left || members.length > 0 ? /&&|\]/y : /&&/y)?.[0];
    if (!end) {
      if (left && scanner.peek(/&/y)) scanner.reject('& after && is not supported; write \\&');
      members.push(parseCharacterClass(scanner, depth + 1) ?? parseClassMember(scanner));
      continue;
    }
    if (members.length === 0) scanner.reject('&& needs characters on both sides', start);
    left = left ? intersectSets(left, unionSets(members)) : unionSets(members);
    if (end === ']') return opening === '[' ? left : complementSet(left);
    members = [];
  }
}
