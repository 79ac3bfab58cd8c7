// Score regularization: a feed among others that are close to the query is more likely on topic than an isolated one,
// whose name may only resemble a word of the query.
import { computeDotProduct } from '../embedding/vector-math.js';

/** `cosine` is that of `vector` and the query. */
export type EmbeddedFeed = { vector: Float32Array; cosine: number };

/** Neighbors are found among this many feeds, those closest to the query. */
const POOL_SIZE = 200;
const NEIGHBOR_COUNT = 8;
/** A neighbor weighs this times the square of its cosine with the feed. The feed itself weighs 1. */
const NEIGHBOR_WEIGHT = 2;

/** Returns a function that averages a feed's cosine with those of its nearest neighbors in `feeds`. */
export function createCosineSmoother(feeds: Iterable<EmbeddedFeed>): (feed: EmbeddedFeed) => number {
  const pool = [...feeds].sort((a, b) => b.cosine - a.cosine).slice(0, POOL_SIZE);
  return (feed) => {
    const neighbors = pool
      .filter((other) => other !== feed)
      .map(({ vector, cosine }) => ({ cosine, similarity: Math.max(computeDotProduct(feed.vector, vector), 0) }))
      .sort((a, b) => b.similarity - a.similarity)
      .slice(0, NEIGHBOR_COUNT);
    let [weightedSum, totalWeight] = [feed.cosine, 1];
    for (const { cosine, similarity } of neighbors) {
      const weight = NEIGHBOR_WEIGHT * similarity ** 2;
      weightedSum += weight * cosine;
      totalWeight += weight;
    }
    return weightedSum / totalWeight;
  };
}
