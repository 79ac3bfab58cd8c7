import { UsageError } from '../common/errors.js';
import { cleanText } from '../feed/text.js';

/** Scripts in which a word may directly follow another word or a particle. */
const UNSPACED_SCRIPTS = ['Han', 'Hiragana', 'Katakana', 'Hangul', 'Thai', 'Lao', 'Khmer', 'Myanmar'];
const UNSPACED_CHARACTER = new RegExp(UNSPACED_SCRIPTS.map((script) => `\\p{scx=${script}}`).join('|'), 'u');
const JAVA_WORD_CHARACTER = `[\\p{L}\\p{M}\\p{N}&&[^${UNSPACED_SCRIPTS.map((script) => `\\p{Is${script}}`).join('')}]]`;

const needsBoundary = (character = '') => /[\p{L}\p{M}\p{N}]/u.test(character) && !UNSPACED_CHARACTER.test(character);

function getBoundaryTemplate(phrase: string): string {
  const characters = [...phrase];
  const before = needsBoundary(characters[0]) ? `(?<!${JAVA_WORD_CHARACTER})` : '';
  return `${before}(?:%s)${needsBoundary(characters.at(-1)) ? `(?!${JAVA_WORD_CHARACTER})` : ''}`;
}

function escapePhrase(phrase: string): string {
  return phrase.replace(/[\\^$.|?*+()[\]{}]/g, '\\$&').replace(/['’]/g, "['’]");
}

/** Returns a Java pattern that matches any of `phrases` as complete words, in any letter case. */
export function createPhrasePattern(phrases: readonly string[]): string {
  const forms = new Set(phrases.map(cleanText).flatMap((phrase) => [phrase.normalize('NFC'), phrase.normalize('NFD')]));
  if (forms.has('')) throw new UsageError('invalid phrase: expected at least one word');
  // The longest phrase is tried first. Phrases share their boundaries, which are costly to compile.
  const groups = Map.groupBy(
    [...forms].sort((a, b) => b.length - a.length || (a < b ? -1 : 1)),
    getBoundaryTemplate,
  );
  const alternatives = [...groups].map(([template, group]) =>
    template.replace('%s', () => group.map(escapePhrase).join('|')),
  );
  return `(?iu)${alternatives.join('|')}`;
}
