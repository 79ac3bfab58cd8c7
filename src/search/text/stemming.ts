// A text is indexed with the stems of its own language. A query has no known language, so it is stemmed in all of them.
import { createRequire } from 'node:module';
import { LRUCache } from 'lru-cache';
import { readDataFile } from '../../common/package-files.js';
import { foldWord } from './tokenizer.js';

/** The stemmers of each script, by language code. The first also serves texts in an unknown or other language. */
const SCRIPTS: { pattern: RegExp; stemmerNames: Record<string, string> }[] = [
  {
    pattern: /^\p{sc=Latin}+$/u,
    stemmerNames: {
      en: 'english',
      da: 'danish',
      de: 'german',
      es: 'spanish',
      fi: 'finnish',
      fr: 'french',
      hu: 'hungarian',
      id: 'indonesian',
      it: 'italian',
      nl: 'dutch',
      no: 'norwegian',
      pt: 'portuguese',
      ro: 'romanian',
      sv: 'swedish',
      tr: 'turkish',
    },
  },
  { pattern: /^\p{sc=Cyrillic}+$/u, stemmerNames: { ru: 'russian', uk: 'ukrainian', bg: 'bulgarian' } },
  { pattern: /^\p{sc=Arabic}+$/u, stemmerNames: { ar: 'arabic' } },
  { pattern: /^\p{sc=Greek}+$/u, stemmerNames: { el: 'greek' } },
];
/** A shorter word, such as `ios`, is its own stem. A longer one has none. */
const STEMMED_LENGTHS = { min: 4, max: 40 };

const wordRules = readDataFile<{ unstemmed: string; stopWords: Record<string, string> }>('search-words');
const UNSTEMMED_WORDS = new Set(wordRules.unstemmed.split(' '));
const STOP_WORD_LANGUAGES = new Map<string, string[]>();
for (const [language, words] of Object.entries(wordRules.stopWords))
  for (const word of words.split(' ')) STOP_WORD_LANGUAGES.getOrInsert(word, []).push(language);

/** Returns the languages in which `word` is a stop word. */
export const getStopWordLanguages = (word: string): readonly string[] => STOP_WORD_LANGUAGES.get(word) ?? [];

const require = createRequire(import.meta.url);
const stemmers = new Map<string, (word: string) => string>();

function createStemTerm(word: string, language: string, stemmerName: string): string {
  const stemWord = stemmers.getOrInsertComputed(stemmerName, (name) => require(`@orama/stemmers/${name}`).stemmer);
  const isStemmed = word.length >= STEMMED_LENGTHS.min && !UNSTEMMED_WORDS.has(word);
  return `:${language}:${foldWord((isStemmed && stemWord(word)) || word)}`;
}

function getStemmerNames(word: string): Record<string, string> {
  if (word.length < 2 || word.length > STEMMED_LENGTHS.max) return {};
  return SCRIPTS.find(({ pattern }) => pattern.test(word))?.stemmerNames ?? {};
}

/** Returns the term, such as `:en:recip`, of a word in a text of `language`. Names with digits or symbols have none. */
export function computeStemTerm(word: string, language: string | null): string | undefined {
  const stemmerNames = getStemmerNames(word);
  const code = language && Object.hasOwn(stemmerNames, language) ? language : Object.keys(stemmerNames)[0];
  if (!code || getStopWordLanguages(word).includes(code)) return undefined;
  return createStemTerm(word, code, stemmerNames[code] as string);
}

/** A search is parsed several times. */
const allStemTermsCache = new LRUCache<string, string[]>({
  max: 256,
  memoMethod: (word) => Object.entries(getStemmerNames(word)).map((entry) => createStemTerm(word, ...entry)),
});

/** Returns the stem terms of `word` in every language of its script. */
export const getAllStemTerms = (word: string) => allStemTermsCache.memo(word);
