// Text is tokenized and folded here, not by the database engines, so that both find the same feeds.
const UNSPACED_SCRIPTS = String.raw`\p{scx=Han}\p{scx=Hiragana}\p{scx=Katakana}\p{sc=Hangul}\p{sc=Thai}\p{sc=Lao}\p{sc=Khmer}\p{sc=Myanmar}`;
const PRINTABLE_ASCII = /^[ -~]*$/;
/** A word keeps the symbols that make it another name: `.net`, `c#`, `c++` and `disney+`. */
const buildWordPattern = (letter: string, wordCharacter: string) =>
  String.raw`(?<=^|[\s(/,"]|\basp|\bvb)\.net(?!${wordCharacter})|[a-z]#(?!${wordCharacter})|${wordCharacter}+(?:(?<=${letter})(?:\+\+|\+(?!${wordCharacter})))?`;
const ASCII_WORD = new RegExp(buildWordPattern('[a-z]', '[a-z\\d]'), 'g');
const WORD = new RegExp(buildWordPattern('[a-z]', String.raw`[\p{L}\p{N}\p{M}]`), 'gu');
const SYMBOL = /[+#.]/g;
/** Both engines' indexes accept an underscore in a term. */
const SYMBOL_NAMES: Record<string, string> = { '+': '_plus', '#': '_sharp', '.': 'dot' };
const HAS_UNSPACED = new RegExp(`[${UNSPACED_SCRIPTS}]`, 'u');
const SCRIPT_RUN = new RegExp(`[${UNSPACED_SCRIPTS}]+|[^${UNSPACED_SCRIPTS}]+`, 'gu');
/** Hebrew and Arabic vowel marks, tatweel, variation selectors and soft hyphens. Indic vowel signs are not optional. */
const OPTIONAL_MARK =
  /(?=\p{M})[\p{scx=Hebrew}\p{scx=Arabic}](?<![\u0300-\u036f])|\p{Variation_Selector}|[\u0640\u00ad]/gu;
const ACCENT = /[\u0300-\u036f\u0653-\u0655]/g;
const FOLDED_LETTERS: Record<string, string> = { ß: 'ss', ø: 'o', æ: 'ae', œ: 'oe', ł: 'l', đ: 'd', ı: 'i', ς: 'σ' };
const SPECIAL_LETTER = new RegExp(`[${Object.keys(FOLDED_LETTERS).join('')}]`, 'g');
const MAX_TERM_LENGTH = 64;

/** Returns `text` in lower case, with one form of each character and of the apostrophe. Accents remain. */
export function normalizeText(text: string): string {
  if (PRINTABLE_ASCII.test(text)) return text.toLowerCase();
  const withApostrophes = text.replace(/[‘’ʼ´]/g, "'").replaceAll('♯', '#');
  return withApostrophes.normalize('NFKC').toLowerCase().replace(OPTIONAL_MARK, '');
}

/** Removes the accents of a word of `splitWords`, and spells out its symbols. */
export function foldWord(word: string): string {
  if (/^[a-z\d]*$/.test(word)) return word;
  return word
    .normalize('NFD')
    .replace(ACCENT, '')
    .normalize('NFC')
    .replace(SPECIAL_LETTER, (letter) => FOLDED_LETTERS[letter] ?? letter)
    .replace(SYMBOL, (symbol) => SYMBOL_NAMES[symbol] ?? symbol);
}

/** Returns the normalized words of `text`. They keep their accents, which stemmers need. */
export function splitWords(text: string): string[] {
  const normalized = normalizeText(text);
  if (PRINTABLE_ASCII.test(normalized)) return normalized.match(ASCII_WORD) ?? [];
  const words: string[] = normalized.match(WORD) ?? [];
  return (HAS_UNSPACED.test(normalized) ? words.flatMap((word) => word.match(SCRIPT_RUN) ?? []) : words).filter(
    foldWord,
  );
}

export const isUnspacedScript = (word: string) => word.charCodeAt(0) >= 0xe00 && HAS_UNSPACED.test(word);
const truncateTerm = (term: string) =>
  term.length > MAX_TERM_LENGTH ? [...term].slice(0, MAX_TERM_LENGTH).join('') : term;

/** Returns the literal terms of `word`. Scripts without spaces are indexed as bigrams, plus the last character alone. */
export function getWordTerms(word: string): string[] {
  const folded = foldWord(word);
  return isUnspacedScript(folded)
    ? [...folded].map((character, index, characters) => character + (characters[index + 1] ?? ''))
    : [truncateTerm(folded)];
}

export const getTextTerms = (text: string): string[] => splitWords(text).flatMap(getWordTerms);

const JOINER = /(?<=[\p{L}\p{N}\p{M}])['&](?=[\p{L}\p{N}])/gu;

/** Removes the apostrophes and ampersands inside the words of `text`, as in `o'reilly` and `r&b`. */
export const joinCompounds = (text: string) => normalizeText(text).replace(JOINER, '');

/** Removes the possessive of `ferryman's` and the elided article of `l'économie`. */
export function stripClitics(text: string): string {
  return normalizeText(text).replace(
    /(?<=\p{L}{2})'s(?!\p{L})|(?<!\p{L})(?:[dl]|qu|un|(?:a|da|de|ne|su)ll)'(?=\p{L})/gu,
    '',
  );
}

/** Returns further spellings by which `text` is found: `oreilly` for `O'Reilly`, and `disney` for `Disney+`. */
export function getAlternativeWords(text: string, words: readonly string[]): string[] {
  const joinedWords = /['‘’ʼ´&]/.test(text) ? new Set(splitWords(joinCompounds(text))).difference(new Set(words)) : [];
  const bareWords = text.includes('+') ? words.flatMap((word) => /^([^+]{2,})\+/.exec(word)?.[1] ?? []) : [];
  return [...joinedWords, ...bareWords];
}
