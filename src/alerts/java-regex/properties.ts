// Maps each property name of `\p{…}` to the body of the equivalent JavaScript character class.
import { type CharSet, createCharSet } from './char-set.js';

type PropertyTable = Map<string, string>;
const createTable = (rows: Record<string, string>): PropertyTable => new Map(Object.entries(rows));

export const UNICODE_WORD = '\\p{Alphabetic}\\p{M}\\p{Nd}\\p{Pc}\\p{Join_Control}';
const UNICODE_GRAPHIC = '\\p{L}\\p{M}\\p{N}\\p{P}\\p{S}\\p{Cf}\\p{Co}';
const GENERAL_CATEGORIES =
  'L Lu Ll Lt Lm Lo LC M Mn Me Mc N Nd Nl No Z Zs Zl Zp C Cc Cf Co Cn P Pd Ps Pe Pc Po Pi Pf S Sm Sc Sk So';

/** These names are case-sensitive. */
const BASE_PROPERTIES = createTable({
  ...Object.fromEntries(GENERAL_CATEGORIES.split(' ').map((name) => [name, `\\p{${name}}`])),
  LD: '\\p{L}\\p{Nd}',
  L1: '\\x00-\\xff',
  ASCII: '\\x00-\\x7f',
  Alnum: 'A-Za-z0-9',
  Alpha: 'A-Za-z',
  Blank: '\\x20\\t',
  Cntrl: '\\x00-\\x1f\\x7f',
  Digit: '0-9',
  Graph: '!-~',
  Lower: 'a-z',
  Print: '\\x20-~',
  Punct: '!-\\/:-@\\[-`\\{-~',
  Space: '\\x20\\t-\\r',
  Upper: 'A-Z',
  XDigit: '0-9A-Fa-f',
  javaAlphabetic: '\\p{Alphabetic}',
  javaDigit: '\\p{Nd}',
  javaLetter: '\\p{L}',
  javaLetterOrDigit: '\\p{L}\\p{Nd}',
  javaLowerCase: '\\p{Lowercase}',
  javaUpperCase: '\\p{Uppercase}',
  javaSpaceChar: '\\p{Z}',
  javaWhitespace: '\\t-\\r\\x1c-\\x20\\u1680\\u2000-\\u2006\\u2008-\\u200a\\u2028\\u2029\\u205f\\u3000',
});

/** POSIX class names, as interpreted with the prefix `Is` or under `(?U)`. */
const UNICODE_POSIX = createTable({
  alnum: '\\p{Alphabetic}\\p{Nd}',
  alpha: '\\p{Alphabetic}',
  blank: '\\p{Zs}\\t',
  cntrl: '\\p{Cc}',
  digit: '\\p{Nd}',
  graph: UNICODE_GRAPHIC,
  lower: '\\p{Lowercase}',
  print: `${UNICODE_GRAPHIC}\\p{Zs}`,
  punct: '\\p{P}',
  space: '\\p{White_Space}',
  upper: '\\p{Uppercase}',
  xdigit: '\\p{Nd}\\p{Hex_Digit}',
});

const BINARY_PROPERTIES = createTable({
  alphabetic: '\\p{Alphabetic}',
  assigned: '\\p{Assigned}',
  control: '\\p{Cc}',
  emoji: '\\p{Emoji}',
  emoji_presentation: '\\p{Emoji_Presentation}',
  hex_digit: '\\p{Nd}\\p{Hex_Digit}',
  ideographic: '\\p{Ideographic}',
  letter: '\\p{L}',
  lowercase: '\\p{Lowercase}',
  punctuation: '\\p{P}',
  uppercase: '\\p{Uppercase}',
  white_space: '\\p{White_Space}',
  whitespace: '\\p{White_Space}',
  word: UNICODE_WORD,
});

/** Under `(?i)`, a single-case property also matches the other cases. */
const CASE_INSENSITIVE_CLASSES = createTable({
  'a-z': 'A-Za-z',
  'A-Z': 'A-Za-z',
  '\\p{Lu}': '\\p{LC}',
  '\\p{Ll}': '\\p{LC}',
  '\\p{Lt}': '\\p{LC}',
  '\\p{Lowercase}': '\\p{Cased}',
  '\\p{Uppercase}': '\\p{Cased}',
});

function resolveScript(name: string): string | undefined {
  if (!/^\w+$/.test(name)) return undefined;
  const classBody = `\\p{Script=${name.toLowerCase().replace(/(?<=^|_)./g, (initial) => initial.toUpperCase())}}`;
  try {
    return new RegExp(classBody, 'u').source;
  } catch {
    return undefined;
  }
}

function resolveProperty(name: string, flags: string): string | undefined {
  const value = name.slice(name.indexOf('=') + 1);
  if (/^(sc|script)=/i.test(name)) return resolveScript(value);
  if (/^(gc|general_category)=/i.test(name)) return BASE_PROPERTIES.get(value);
  if (!name.startsWith('Is'))
    return (flags.includes('U') && UNICODE_POSIX.get(name.toLowerCase())) || BASE_PROPERTIES.get(name);
  const unprefixedName = name.slice(2);
  return (
    BINARY_PROPERTIES.get(unprefixedName.toLowerCase()) ??
    UNICODE_POSIX.get(unprefixedName.toLowerCase()) ??
    BASE_PROPERTIES.get(unprefixedName) ??
    resolveScript(unprefixedName)
  );
}

export function createPropertySet(name: string, flags: string): CharSet | undefined {
  const classBody = resolveProperty(name, flags);
  if (classBody === undefined) return undefined;
  return createCharSet((flags.includes('i') && CASE_INSENSITIVE_CLASSES.get(classBody)) || classBody);
}
