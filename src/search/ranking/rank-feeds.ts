// Candidates come from the full-text index and the vector index, and one score orders them all.

import type { Engine } from '../../store/engine.js';
import { findWithinBudget } from '../../store/search/budgeted-search.js';
import { filterByRow, findCandidateMatches, getCandidates } from '../../store/search/candidates.js';
import { concatUnique, type FeedQuery } from '../../store/search/query.js';
import type { SearchContext } from '../../store/search/query-planner.js';
import { addFacetClauses } from '../../store/search/select.js';
import { computeStaticRank } from '../../store/search/static-rank.js';
import { type Clause, createTextPredicate } from '../../store/search/term-matching.js';
import type { TermSample } from '../../store/search/term-sample.js';
import { splitEmbeddedWords } from '../embedding/feed-vector.js';
import type { EmbeddingModel } from '../embedding/model.js';
import { findNearestIds, getUnitVectors } from '../embedding/nearest-neighbors.js';
import { computeDotProduct, toUnitVector } from '../embedding/vector-math.js';
import { parseSearch } from '../query-parser.js';
import { createTitleTerm } from '../text/index-terms.js';
import { getStopWordLanguages } from '../text/stemming.js';
import { createCosineSmoother, type EmbeddedFeed } from './neighbor-smoothing.js';
import { computeClauseWeights, createWordScorer } from './word-score.js';

export type RankingContext = { context: SearchContext; engine: Engine; sample: TermSample; model?: EmbeddingModel };
/** `vector` is absent without a model. `isMeaningful` is false for a name or nonsense that the model does not know. */
type QueryMeaning = { vector?: Float32Array; isMeaningful: boolean };

/**
 * The number of candidates from each source. Of the `nearest` by their sign bits, the `closest` by their vectors remain.
 * Further exact matches follow by position, title matches first.
 */
const CANDIDATE_COUNTS = {
  smallCatalog: { exact: 1000, partial: 300, nearest: 300, closest: 300, titled: 50 },
  largeCatalog: { exact: 60, partial: 30, nearest: 120, closest: 60, titled: 10 },
};
/** With a filter, this many nearest feeds are tested to find enough that pass. */
const FILTERED_NEAREST_COUNT = 600;
/** Partial matches are found by pairs of this many of the rarest words. */
const PAIRED_WORD_COUNT = 3;
/** A related feed matches this fraction of the words, by weight, or is close in meaning. */
const MIN_COVERAGE = 0.5;
/** The cosine that counts as close: at least `known` or `unknown`, by the query's words, and `ofBest` times the best. */
const MIN_COSINES = { known: 0.22, unknown: 0.45, ofBest: 0.45 };
/** The weight of the word score beside the cosine, by whether the model knows the query's words. */
const WORD_SCORE_WEIGHTS = { known: 0.25, unknown: 1 };
/** Beside a cosine, the full static rank would put a popular feed above one that is on topic. */
const STATIC_RANK_EXPONENT = 0.3;
const EXACT_TITLE_SCORE = 100;
/** This many of the best feeds are sorted again by smoothed cosines, each at the cost of a scan of the candidates. */
const RERANKED_COUNT = 25;

function embedQuery(text: string, model: EmbeddingModel | undefined): QueryMeaning {
  const words = splitEmbeddedWords(text);
  if (!model || words.length === 0) return { isMeaningful: false };
  const isContentWord = (word: string) => word.length > 1 && getStopWordLanguages(word.toLowerCase()).length === 0;
  const contentWords = words.filter((word) => isContentWord(word) || /[^ -~]/.test(word));
  const meaningfulCount = contentWords.filter((word) => model.isMeaningful(word)).length;
  return {
    vector: toUnitVector(model.embedWords(words)),
    isMeaningful: meaningfulCount > 0 && 2 * meaningfulCount >= contentWords.length,
  };
}

/** Returns a clause for the feeds that have one of `wordClauses` that weighs `MIN_COVERAGE`, or two of the rarest. */
function createPartialClause(wordClauses: readonly Clause[], sample: TermSample): Clause {
  const weights = computeClauseWeights(wordClauses, sample);
  const rarest = wordClauses
    .map((clause, index) => ({ matches: clause.slice(0, 2), weight: weights[index] ?? 0 }))
    .sort((a, b) => b.weight - a.weight)
    .slice(0, PAIRED_WORD_COUNT);
  return rarest.flatMap(({ matches, weight }, index) => {
    if (weight >= MIN_COVERAGE) return matches;
    const partners = rarest.slice(index + 1).flatMap((other) => other.matches);
    return matches.flatMap((match) => partners.map(({ terms }) => ({ terms: [...match.terms, ...terms] })));
  });
}

async function findNearestCandidates(
  { context, engine }: RankingContext,
  query: FeedQuery,
  vector: Float32Array,
  count: number,
): Promise<number[]> {
  const { isLive, activeSince, addedSince, languages, kinds, states, postsPerWeek } = query;
  const isFiltered = isLive || activeSince || addedSince || [languages, kinds, states, postsPerWeek].flat().length > 0;
  const ids = await findNearestIds(context.db, engine, vector, isFiltered ? FILTERED_NEAREST_COUNT : count);
  return isFiltered ? filterByRow(context, ids, query, count) : ids;
}

async function loadEmbeddings({ context }: RankingContext, ids: readonly number[], queryVector: Float32Array) {
  const embeddings = new Map<number, EmbeddedFeed>();
  for (const [id, vector] of await getUnitVectors(context.db, ids))
    embeddings.set(id, { vector, cosine: Math.max(computeDotProduct(queryVector, vector), 0) });
  return embeddings;
}

/**
 * Returns `query`, which was built from `search`, with its best feeds pinned in order. If `includesRelated`, feeds may
 * lack the search's plain words; its phrases, prefixes and exclusions, and the filters, still apply.
 */
export async function rankFeeds(
  ranking: RankingContext,
  query: FeedQuery,
  search: string,
  includesRelated: boolean,
): Promise<FeedQuery> {
  const { context, sample, model } = ranking;
  const counts = context.sample ? CANDIDATE_COUNTS.largeCatalog : CANDIDATE_COUNTS.smallCatalog;
  const { clauses, wordClauses, text } = parseSearch(search);
  // `query.clauses` starts with those of the search.
  const strictClauses = query.clauses.filter((_, index) => !wordClauses.includes(clauses[index] as Clause));
  const findWithClause = async (clause: Clause, count: number) =>
    (await findWithinBudget(context, addFacetClauses({ ...query, clauses: [clause, ...strictClauses] }), count)).ids;
  const isRelaxed = includesRelated && wordClauses.length > 0;
  const meaning = embedQuery(text, model);
  const knowledge = meaning.isMeaningful ? 'known' : 'unknown';

  const findNeighbors = () =>
    isRelaxed && meaning.vector ? findNearestCandidates(ranking, query, meaning.vector, counts.nearest) : [];
  // Postgres searches its index during the scan of the vectors.
  const [nearestIds, { ids: exactIds, isComplete: hasAllMatches }] = await Promise.all([
    meaning.isMeaningful ? findNeighbors() : undefined,
    findCandidateMatches(context, addFacetClauses(query), counts.exact),
  ]);
  const titleClause = [{ terms: [{ text: createTitleTerm(search) }] }];
  const ids = [...exactIds];
  if (!hasAllMatches || isRelaxed) ids.push(...(await findWithClause(titleClause, counts.titled)));
  if (isRelaxed && hasAllMatches && wordClauses.length > 1)
    ids.push(...(await findWithClause(createPartialClause(wordClauses, sample), counts.partial)));
  // The neighbors of a word that the model lacks are weak matches, which only supplement a few exact ones.
  const neighborIds = nearestIds ?? (exactIds.length > 0 && hasAllMatches ? await findNeighbors() : []);
  const embeddings = meaning.vector && (await loadEmbeddings(ranking, concatUnique(ids, neighborIds), meaning.vector));
  const getCosine = (id: number) => embeddings?.get(id)?.cosine ?? 0;
  const closestIds = neighborIds.toSorted((a, b) => getCosine(b) - getCosine(a)).slice(0, counts.closest);

  const candidates = (await getCandidates(context.db, concatUnique(ids, closestIds), query)).filter(
    createTextPredicate(strictClauses, query.excluded),
  );
  const embeddedFeeds = candidates.flatMap(({ id }) => embeddings?.get(id) ?? []);
  const bestCosine = Math.max(0, ...embeddedFeeds.map(({ cosine }) => cosine));
  const minCosine = Math.max(MIN_COSINES[knowledge], MIN_COSINES.ofBest * bestCosine);
  const [isExact, hasTitle] = [createTextPredicate(wordClauses, []), createTextPredicate([titleClause], [])];
  const scoreWords = createWordScorer(clauses, sample);
  const now = Date.now();
  const matches = candidates.flatMap((feed) => {
    const { coverage, score: wordScore } = scoreWords(feed);
    const embedding = embeddings?.get(feed.id);
    const isClose = getCosine(feed.id) >= minCosine;
    const isRelated = !isExact(feed);
    if (isRelated && !(isRelaxed && (isClose || hasTitle(feed) || coverage >= MIN_COVERAGE))) return [];
    const staticRank = computeStaticRank(feed, now);
    const titleScore = hasTitle(feed) ? EXACT_TITLE_SCORE * staticRank : 0;
    // One word of several is weak evidence, so the word score is scaled by the coverage.
    return { id: feed.id, isRelated, embedding, wordScore: wordScore * coverage, staticRank, titleScore };
  });
  const sortMatches = (unsorted: typeof matches, getScoredCosine: (embedding: EmbeddedFeed) => number) =>
    unsorted
      .map((match) => {
        const { embedding, wordScore, staticRank, titleScore } = match;
        // A feed that is not embedded yet is assumed to be close.
        const cosine = embedding ? getScoredCosine(embedding) : minCosine;
        const score = embeddings
          ? (cosine + WORD_SCORE_WEIGHTS[knowledge] * wordScore) * staticRank ** STATIC_RANK_EXPONENT
          : wordScore * staticRank;
        return { match, score: score + titleScore };
      })
      .sort((a, b) => b.score - a.score)
      .map(({ match }) => match);
  const ranked = sortMatches(matches, ({ cosine }) => cosine);
  ranked.unshift(...sortMatches(ranked.splice(0, RERANKED_COUNT), createCosineSmoother(embeddedFeeds)));
  return {
    ...query,
    pinnedIds: ranked.map(({ id }) => id),
    relatedIds: ranked.flatMap(({ id, isRelated }) => (isRelated ? id : [])),
    hasAllMatchesPinned: hasAllMatches,
  };
}
