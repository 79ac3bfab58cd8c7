// Turns texts into index terms. Analyzing a word costs many times as much as looking it up, so the results are cached.
import { computeStemTerm } from './stemming.js';
import { getAlternativeWords, getWordTerms, splitWords } from './tokenizer.js';

/**
 * `literalTerms` are those of each text in order, with a space before each term and after each text. The other two have
 * a space on both sides of each term, so that no phrase matches across them.
 */
export type TextTerms = {
  literalTerms: string;
  /** Stems and other spellings. */
  otherTerms: string;
  /** A term for each word that occurs at least `MIN_REPEAT_COUNT` times. */
  repeatedTerms: string;
};

/** A token is a run of characters that may be part of a word. `count` is its occurrences in call `callNumber`. */
type AnalyzedToken = {
  token: string;
  language: string | null;
  literalTerms: string;
  otherTerms: string;
  callNumber: number;
  count: number;
};

const MIN_REPEAT_COUNT = 3;
/** The cache is 2-way set-associative, and takes about 40 MB when it is full. */
const CACHE_SET_BITS = 17;
/** A longer token, such as a sentence in a script without spaces, rarely recurs. */
const MAX_CACHED_TOKEN_LENGTH = 32;
const HASH_MULTIPLIER = 0x9e3779b1 | 0;
const FULL_STOP = 0x2e;
/** By character code. The symbols are those that `splitWords` and `getAlternativeWords` read. */
const IS_ASCII_SEPARATOR = Uint8Array.from({ length: 128 }, (_, code) =>
  Number(/[^a-z\d+#.'&]/.test(String.fromCharCode(code))),
);

let cache: (AnalyzedToken | undefined)[] | undefined;
let callNumber = 0;

function analyzeToken(substring: string, language: string | null): AnalyzedToken {
  // A substring would keep its whole text in memory.
  const token = Buffer.from(substring).toString();
  const isPlainWord = /^[a-z\d]+$/.test(token);
  const words = isPlainWord ? [token] : splitWords(token);
  const alternativeWords = isPlainWord ? [] : getAlternativeWords(token, words);
  const otherTerms = alternativeWords.flatMap(getWordTerms);
  const literalTerms = [''];
  for (const word of words) for (const term of getWordTerms(word)) literalTerms.push(term);
  for (const word of [...words, ...alternativeWords]) {
    const stemTerm = computeStemTerm(word, language);
    if (stemTerm) otherTerms.push(stemTerm);
  }
  return {
    token,
    language,
    literalTerms: literalTerms.join(' '),
    otherTerms: otherTerms.length > 0 ? ['', otherTerms.join('  '), ''].join(' ') : '',
    callNumber: 0,
    count: 0,
  };
}

function matchesToken(
  entry: AnalyzedToken | undefined,
  text: string,
  start: number,
  end: number,
  language: string | null,
): entry is AnalyzedToken {
  if (entry === undefined || entry.token.length !== end - start || entry.language !== language) return false;
  const { token } = entry;
  for (let index = 0; index < token.length; index++)
    if (token.charCodeAt(index) !== text.charCodeAt(start + index)) return false;
  return true;
}

/** Needs no substring for a cached token, since creating and hashing one costs more than the rest of the analysis. */
function getAnalyzedToken(text: string, start: number, end: number, language: string | null): AnalyzedToken {
  if (end - start > MAX_CACHED_TOKEN_LENGTH) return analyzeToken(text.slice(start, end), language);
  let hash = language ? (language.charCodeAt(0) << 8) | language.charCodeAt(1) : 0;
  for (let index = start; index < end; index++)
    hash = Math.imul((hash ^ text.charCodeAt(index)) + (hash >>> 16), HASH_MULTIPLIER);
  cache ??= new Array(2 << CACHE_SET_BITS).fill(undefined);
  const slot = 2 * (hash >>> (32 - CACHE_SET_BITS));
  const newer = cache[slot];
  if (matchesToken(newer, text, start, end, language)) return newer;
  const older = cache[slot + 1];
  const entry = matchesToken(older, text, start, end, language)
    ? older
    : analyzeToken(text.slice(start, end), language);
  cache[slot + 1] = newer;
  cache[slot] = entry;
  return entry;
}

function isSeparator(code: number): boolean {
  return code < 128 && IS_ASCII_SEPARATOR[code] === 1;
}

function addTextTerms(terms: TextTerms, text: string, language: string | null): void {
  let { literalTerms, otherTerms } = terms;
  for (let start = 0, next = 0; start < text.length; start = ++next) {
    while (next < text.length && !isSeparator(text.charCodeAt(next))) next++;
    const end = next > start && text.charCodeAt(next - 1) === FULL_STOP ? next - 1 : next;
    if (end === start) continue;
    const entry = getAnalyzedToken(text, start, end, language);
    literalTerms += entry.literalTerms;
    entry.count = entry.callNumber === callNumber ? entry.count + 1 : 1;
    entry.callNumber = callNumber;
    if (entry.count === 1) otherTerms += entry.otherTerms;
    else if (entry.count === MIN_REPEAT_COUNT) terms.repeatedTerms += entry.otherTerms || `${entry.literalTerms} `;
  }
  terms.literalTerms = `${literalTerms} `;
  terms.otherTerms = otherTerms;
}

/** Returns the terms of `texts`, with their stems in `language`. */
export function analyzeTexts(texts: readonly (string | null | undefined)[], language: string | null): TextTerms {
  const terms = { literalTerms: '', otherTerms: '', repeatedTerms: '' };
  callNumber += 1;
  for (const text of texts) if (text) addTextTerms(terms, text.toLowerCase(), language);
  return terms;
}

/** Adds `prefix` to each of the space-delimited `terms`. */
export const addTermPrefix = (terms: string, prefix: string) => terms.replace(/ (?=\S)/g, ` ${prefix}`);
