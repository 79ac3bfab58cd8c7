import { type Clause, createTextPredicate, type FeedTerms } from '../../store/search/term-matching.js';

type BestMatchFinder = (textCount: number, getTerms: (index: number) => FeedTerms) => number | undefined;

/** Returns a function that finds the index of the first text that matches the most of `clauses`, if any matches. */
export function createBestMatchFinder(clauses: readonly Clause[]): BestMatchFinder {
  const predicates = clauses.map((clause) => createTextPredicate([clause], []));
  return (textCount, getTerms) => {
    let best: { index?: number; matchCount: number } = { matchCount: 0 };
    for (let index = 0; index < textCount && best.matchCount < predicates.length; index++) {
      const terms = getTerms(index);
      const matchCount = predicates.filter((isMatch) => isMatch(terms)).length;
      if (matchCount > best.matchCount) best = { index, matchCount };
    }
    return best.index;
  };
}
