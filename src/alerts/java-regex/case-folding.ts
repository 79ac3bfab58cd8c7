// JavaScript's case folding differs from Java's, so case-insensitive matching lists each case variant explicitly.
import { type CharSet, createCharSet, escapeCodePoint } from './char-set.js';

type CasedLetter = { codePoint: number; upper: number; folded: number };

const LAST_CASED_CODE_POINT = 0x1ffff;
const ASCII_LETTERS = listCasedLetters(0x7f);
let unicodeLetters: CasedLetter[] | undefined;

/** Equivalent to Java's `Character.toUpperCase`, which maps one character to exactly one. */
function toSimpleUpperCase(character: string): string {
  const upper = character.toUpperCase();
  if ([...upper].length === 1) return upper;
  // A Greek letter with an iota subscript has a single-character titlecase form.
  const [base = '', ...marks] = character.normalize('NFD');
  const capital = (base.toUpperCase() + marks.join('')).normalize('NFC');
  return /^\p{Lt}$/u.test(capital) ? capital : character;
}

function listCasedLetters(lastCodePoint: number): CasedLetter[] {
  const letters: CasedLetter[] = [];
  for (let codePoint = 0; codePoint <= lastCodePoint; codePoint++) {
    const character = String.fromCodePoint(codePoint);
    if (!/\p{Changes_When_Casemapped}/u.test(character)) continue;
    const upper = toSimpleUpperCase(character);
    letters.push({ codePoint, upper: upper.codePointAt(0) ?? 0, folded: upper.toLowerCase().codePointAt(0) ?? 0 });
  }
  return letters;
}

function getCasedLetters(flags: string): CasedLetter[] {
  if (!flags.includes('i')) return [];
  if (!flags.includes('u')) return ASCII_LETTERS;
  unicodeLetters ??= listCasedLetters(LAST_CASED_CODE_POINT);
  return unicodeLetters;
}

function formatClassBody(letters: CasedLetter[]): string {
  return letters.map((letter) => escapeCodePoint(letter.codePoint)).join('');
}

/**
 * Returns the set that the literal `codePoint` matches. Java folds a letter with no uppercase form (ß) only if
 * `isInRun`.
 */
export function createLiteralSet(codePoint: number, flags: string, isInRun = false): CharSet {
  const letters = getCasedLetters(flags);
  const casedLetter = letters.find((letter) => letter.codePoint === codePoint);
  const escaped = escapeCodePoint(codePoint);
  if (!casedLetter || (casedLetter.upper === casedLetter.folded && !isInRun))
    return { source: escaped, classBody: escaped };
  return createCharSet(formatClassBody(letters.filter((letter) => letter.folded === casedLetter.folded)));
}

export function createRangeSet(first: number, last: number, flags: string): CharSet {
  const isInRange = (codePoint: number) => first <= codePoint && codePoint <= last;
  const otherCases = getCasedLetters(flags).filter(
    ({ codePoint, upper, folded }) => !isInRange(codePoint) && (isInRange(upper) || isInRange(folded)),
  );
  return createCharSet(`${escapeCodePoint(first)}-${escapeCodePoint(last)}${formatClassBody(otherCases)}`);
}
