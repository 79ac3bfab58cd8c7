// Translates Java's anchors and word boundaries for a RegExp that has only the `u` flag.
import { ALTERNATION_BARRIER } from './fragment.js';
import { UNICODE_WORD } from './properties.js';

const MAX_REWRITTEN_LENGTH = 2_000_000;
const NOT_INSIDE_CRLF = '(?!(?<=\\r)\\n)';
// Java steps back from a mark to its base letter by UTF-16 code units, so it finds neither above U+FFFF.
const AFTER_BMP_CHARACTER = '(?<![\\u{10000}-\\u{10ffff}])';
const COMBINING_MARK_RUN = new RegExp(
  `(?=\\p{Mn})(?<=([\\p{L}\\p{Nd}])${AFTER_BMP_CHARACTER})(?:\\p{Mn}${AFTER_BMP_CHARACTER})*\\p{Mn}?`,
  'gu',
);

/** Returns the character class body that matches a line terminator under `flags`. */
export function getLineTerminators(flags: string): string {
  return flags.includes('d') ? '\\n' : '\\n\\r\\x85\\u2028\\u2029';
}

function buildWordBoundary(token: string, wordBefore: string, wordAfter: string): string {
  const [afterWord, afterOther] = token === '\\b' ? '!=' : '=!';
  return `(?:(?<=${wordBefore})(?${afterWord}${wordAfter})|(?<!${wordBefore})(?${afterOther}${wordAfter}))${ALTERNATION_BARRIER}`;
}

/**
 * Rewrites the word boundaries of `expression` if `text` has combining marks: Java counts a mark on a letter as a word
 * character, and JavaScript's `\b` does not. Only the marks and letters in `text` are listed, which keeps the RegExp
 * small. Returns undefined if the result would exceed `MAX_REWRITTEN_LENGTH`.
 */
export function adaptWordBoundaries(text: string, expression: RegExp): RegExp | undefined {
  const boundaryCount = expression.source.match(/\\b/gi)?.length;
  if (!boundaryCount || !/\p{Mn}/u.test(text)) return expression;
  const letters = new Set<string | undefined>();
  const marks = new Set<string>();
  for (const [run, letter] of text.matchAll(COMBINING_MARK_RUN)) {
    letters.add(letter);
    for (const mark of run) marks.add(mark);
  }
  if (marks.size === 0) return expression;
  const mark = `[${[...marks].sort().join('')}]`;
  const baseWithMarks = `[${[...letters].sort().join('')}](?:${mark}${AFTER_BMP_CHARACTER})*`;
  const rewriteBoundary = (token: string) =>
    buildWordBoundary(
      token,
      `\\w|${baseWithMarks}${mark}${AFTER_BMP_CHARACTER}`,
      `\\w|(?=${mark})(?<=${baseWithMarks})`,
    );
  if (boundaryCount * rewriteBoundary('\\b').length > MAX_REWRITTEN_LENGTH) return undefined;
  return new RegExp(expression.source.replace(/\\b/gi, rewriteBoundary), expression.flags);
}

/** Translates `^`, `$`, `\A`, `\Z`, `\z`, `\b` or `\B`. */
export function translateAnchor(token: string, flags: string): string {
  const terminators = getLineTerminators(flags);
  const isUnixLines = flags.includes('d');
  const crlfGuard = isUnixLines ? '' : NOT_INSIDE_CRLF;
  if (flags.includes('m') && token === '^') return `(?<![^${terminators}])(?!$)${crlfGuard}`;
  if (flags.includes('m') && token === '$') return `(?![^${terminators}])${crlfGuard}`;
  if (token === '^' || token === '\\A') return '^';
  if (token === '$' || token === '\\Z') return `(?=(?:${isUnixLines ? '' : '\\r\\n|'}[${terminators}])?$)${crlfGuard}`;
  if (token === '\\z') return '$';
  return flags.includes('U') ? buildWordBoundary(token, `[${UNICODE_WORD}]`, `[${UNICODE_WORD}]`) : token;
}
