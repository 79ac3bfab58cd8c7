import type { Headline } from '../../feed/row.js';
import type { Clause } from '../../store/search/term-matching.js';
import { computeColumnTerms } from '../text/index-terms.js';
import { createBestMatchFinder } from './best-match.js';

type FeedHeadlines = { headlines: readonly Headline[] | null; language_code: string | null };

/** Returns a function that finds the first of a feed's headlines that matches the most of `clauses`, if any matches. */
export function createHeadlineMatcher(clauses: readonly Clause[]): (feed: FeedHeadlines) => Headline | undefined {
  const findBestMatch = createBestMatchFinder(clauses);
  return ({ headlines, language_code }) => {
    const bestIndex = findBestMatch(headlines?.length ?? 0, (index) => ({
      title: '',
      about: '',
      headlines: computeColumnTerms([headlines?.[index]?.title], language_code),
    }));
    return bestIndex === undefined ? undefined : headlines?.[bestIndex];
  };
}
