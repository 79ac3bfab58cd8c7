import { countTitleWords } from '../../store/search/static-rank.js';
import {
  type Clause,
  createTextPredicate,
  type FeedTerms,
  isWordTerm,
  restrictToTitle,
} from '../../store/search/term-matching.js';
import type { TermSample } from '../../store/search/term-sample.js';

const COLUMN_SCORES = { title: 1, about: 0.5, headlines: 0.25 };
/** Added in proportion to the fraction of the title's words that match. */
const TITLE_COVERAGE_SCORE = 0.3;
/** The weight of a clause that a field, such as the language, can satisfy in place of a word. */
const FIELD_CLAUSE_WEIGHT = 0.01;

/** `coverage` is the weight of the clauses that a feed matches, from 0 to 1. `score` also depends on the column. */
export type WordScore = { coverage: number; score: number };

/** Returns the inverse document frequency of each clause, scaled so that they add up to 1. */
export function computeClauseWeights(clauses: readonly Clause[], sample: TermSample): number[] {
  const weights = clauses.map((clause) =>
    clause.every(({ terms }) => terms.every(({ text }) => isWordTerm(text)))
      ? Math.log(1 + 1 / sample.estimateSelectivity([clause]))
      : FIELD_CLAUSE_WEIGHT,
  );
  const totalWeight = weights.reduce((sum, weight) => sum + weight, 0);
  return weights.map((weight) => weight / totalWeight);
}

export function createWordScorer(clauses: readonly Clause[], sample: TermSample): (feed: FeedTerms) => WordScore {
  const weights = computeClauseWeights(clauses, sample);
  const tests = clauses.map((clause, index) => ({
    weight: weights[index] ?? 0,
    isInTitle: createTextPredicate([restrictToTitle(clause)], []),
    isInText: createTextPredicate([clause], []),
  }));
  return (feed) => {
    const result = { coverage: 0, score: 0 };
    for (const { weight, isInTitle, isInText } of tests) {
      if (!isInText(feed)) continue;
      const column = isInTitle(feed) ? 'title' : isInText({ ...feed, headlines: '' }) ? 'about' : 'headlines';
      result.coverage += weight;
      result.score += weight * COLUMN_SCORES[column];
      if (column === 'title') result.score += TITLE_COVERAGE_SCORE / Math.max(countTitleWords(feed), tests.length);
    }
    return result;
  };
}
