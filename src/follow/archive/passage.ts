import { createBestMatchFinder } from '../../search/ranking/best-match.js';
import { computeColumnTerms } from '../../search/text/index-terms.js';
import type { Clause } from '../../store/search/term-matching.js';
import { MAX_INDEXED_LENGTHS } from './item-terms.js';

/** Up to 100 characters, ending before a space if possible. A passage is two consecutive chunks. */
const CHUNK = /.{1,100}(?=\s|$)|.{1,100}/gsu;

/** Returns a function that extracts the first passage of a text that matches the most of `clauses`. */
export function createPassageExtractor(clauses: readonly Clause[]): (text: string, language: string | null) => string {
  const findBestMatch = createBestMatchFinder(clauses);
  return (text, language) => {
    const chunks = text.slice(0, MAX_INDEXED_LENGTHS.text).match(CHUNK) ?? [];
    const getPassage = (index: number) => chunks.slice(index, index + 2).join('');
    const getTerms = (index: number) => ({
      title: '',
      headlines: '',
      about: computeColumnTerms([getPassage(index)], language),
    });
    const bestIndex = findBestMatch(chunks.length - 1, getTerms) ?? 0;
    const passage = getPassage(bestIndex).replace(/\s+/g, ' ').trim();
    return `${bestIndex > 0 ? '…' : ''}${passage}${bestIndex + 2 < chunks.length ? '…' : ''}`;
  };
}
