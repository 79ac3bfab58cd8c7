// Similar feeds are near each other in the model's vectors or, without a model, in TF-IDF vectors.
import { hashFnv1a } from '../../common/fnv.js';
import { readRecords } from '../../store/catalog/records.js';
import type { Db, Engine } from '../../store/engine.js';
import { findIdsByTerm } from '../../store/search/lookups.js';
import type { SearchContext } from '../../store/search/query-planner.js';
import type { TermSample } from '../../store/search/term-sample.js';
import { computeFeedVector, type Embedder, TOPIC_COLUMNS } from '../embedding/feed-vector.js';
import type { EmbeddingModel } from '../embedding/model.js';
import { findNearestIds, getUnitVectors } from '../embedding/nearest-neighbors.js';
import { getStopWordLanguages } from '../text/stemming.js';
import { analyzeTexts } from '../text/text-terms.js';
import { splitWords } from '../text/tokenizer.js';

export type VectorSpace = {
  embedder: Embedder;
  /** Below this cosine, two feeds are unrelated. */
  minCosine: number;
  /** Examples with at least this cosine have one topic. */
  topicCosine: number;
  /** Returns the ids of about `count` feeds near `vector`, which is a sum of `embedder`'s vectors. */
  findCandidates(vector: Float32Array, count: number): Promise<number[]>;
  getVectors(ids: readonly number[]): Promise<Map<number, Float32Array>>;
};

export function createModelSpace(db: Db, engine: Engine, model: EmbeddingModel): VectorSpace {
  return {
    embedder: model,
    minCosine: 0.22,
    topicCosine: 0.4,
    findCandidates: (vector, count) => findNearestIds(db, engine, vector, count),
    getVectors: (ids) => getUnitVectors(db, ids),
  };
}

/** Terms are hashed to this many dimensions. */
const TERM_DIMENSION_COUNT = 4096;
/** Candidates are the feeds with the most of a vector's highest-weighted terms. */
const CANDIDATE_LIMITS = { triedTermsPerCandidate: 0.2, feedsPerTerm: 500 };
/** A term in more feeds than this is slow to look up, and says little. */
const MAX_TERM_FEED_COUNT = 40_000;

export function getTopEntries<Key>(weights: Map<Key, number>, count: number): [Key, number][] {
  return [...weights].sort((a, b) => b[1] - a[1]).slice(0, count);
}

export function addWeight<Key>(weights: Map<Key, number>, key: Key, amount: number): void {
  weights.set(key, (weights.get(key) ?? 0) + amount);
}

/** Returns the stem of `word` if it has one, and no term for a stop word. */
function getTerms(word: string, language: string | null): string[] {
  if (getStopWordLanguages(word).includes(language ?? 'en')) return [];
  const { literalTerms, otherTerms } = analyzeTexts([word], language);
  return (otherTerms || literalTerms).match(/\S+/g) ?? [];
}

export function createTermSpace(context: SearchContext, sample: TermSample): VectorSpace {
  const dimensionsByTerm = new Map<string, number>();
  const embedder: Embedder = {
    embedWords(words, language = null) {
      const vector = new Float32Array(TERM_DIMENSION_COUNT);
      for (const text of splitWords(words.join(' ')).flatMap((word) => getTerms(word, language))) {
        const dimension = dimensionsByTerm.getOrInsertComputed(text, (term) => (hashFnv1a(term) >>> 0) % vector.length);
        (vector[dimension] as number) -= Math.log(sample.estimateTermFraction({ text }));
      }
      return vector;
    },
    hasWord: () => true,
    removeBoilerplate: (vector) => vector,
  };
  return {
    embedder,
    minCosine: 0.03,
    topicCosine: 0.1,
    async findCandidates(vector, count) {
      const weights = new Map([...dimensionsByTerm].map(([text, dimension]) => [text, vector[dimension] ?? 0]));
      const overlaps = new Map<number, number>();
      for (const [text, weight] of getTopEntries(weights, Math.ceil(count * CANDIDATE_LIMITS.triedTermsPerCandidate))) {
        if (weight <= 0 || sample.estimateTermFraction({ text }) * sample.feedCount > MAX_TERM_FEED_COUNT) continue;
        for (const id of await findIdsByTerm(context, text, CANDIDATE_LIMITS.feedsPerTerm))
          addWeight(overlaps, id, weight);
      }
      return getTopEntries(overlaps, count).map(([id]) => id);
    },
    async getVectors(ids) {
      const feeds = await readRecords(context.db, ids, TOPIC_COLUMNS);
      return new Map(feeds.map((feed) => [feed.id, computeFeedVector(feed, embedder)]));
    },
  };
}
