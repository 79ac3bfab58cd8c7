import { createSeededRandom } from '../../catalog-data.js';

export function createRandomGenerator(seed) {
  const random = createSeededRandom(seed * 2654435761);
  const between = (min, max) => min + Math.floor(random() * (max - min + 1));
  return { random, between, pick: (list) => list[between(0, list.length - 1)] };
}

/** Returns `count` evenly spaced samples of a distribution given as [cumulative fraction, value] `quantiles`. */
export function sampleQuantiles(count, quantiles) {
  return Array.from({ length: count }, (_, n) => {
    const fraction = (n + 0.5) / count;
    const next = quantiles.findIndex(([below]) => below > fraction);
    const [[from, low], [to, high]] = [quantiles[next - 1], quantiles[next]];
    return low * (high / low) ** ((fraction - from) / (to - from));
  });
}
