import * as fc from 'fast-check';
import { expect, test } from 'vitest';
import { findNearestIds } from '../../src/search/embedding/nearest-neighbors.js';
import { DIMENSION_COUNT } from '../../src/store/search/vector-block.js';
import { deleteVectors, queueVectors, resetVectorIndex, saveVectors } from '../../src/store/search/vectors.js';
import { describeOnBothEngines } from '../catalog/helpers.js';

const COMPARED_COUNT = 64;
const NEAREST_COUNT = 40;
/** Its first 32 dimensions are the lowest, and the next 32 the highest. */
const QUERY = Float32Array.from({ length: DIMENSION_COUNT }, (_, index) => [-1, 1][index >> 5] ?? 0);

const computeDistance = (vector) =>
  vector.slice(0, COMPARED_COUNT).filter((value, index) => value > 0 !== QUERY[index] > 0).length;

async function sampleVectors(count, seed) {
  const bits = await fc.sample(fc.noBias(fc.bigInt(0n, 2n ** 64n - 1n)), { numRuns: count, seed });
  const toVector = (signs) => Int8Array.from(QUERY, (_, index) => ((signs >> BigInt(index % 64)) & 1n ? 9 : -9));
  return bits.map(toVector);
}

describeOnBothEngines('nearest neighbors', (open) => {
  test('are those of a plain scan, across blocks, sparse ids, updates and deletions', async () => {
    const { store } = await open();
    const vectorsById = new Map();
    async function save(ids, seed) {
      const vectors = await sampleVectors(ids.length, seed);
      const feeds = ids.map((id, index) => ({ id, revision: 0, vector: vectors[index] }));
      for (const { id, vector } of feeds) vectorsById.set(id, vector);
      await store.transaction(async (tx) => {
        await resetVectorIndex(tx, 'model');
        await queueVectors(tx, feeds);
        await saveVectors(tx, 'model', feeds);
      });
    }
    async function findAndVerify() {
      const ids = await findNearestIds(store.db, store.engine, QUERY, NEAREST_COUNT);
      const expected = [...vectorsById.values()].map(computeDistance).sort((a, b) => a - b);
      expect(ids.map((id) => computeDistance(vectorsById.get(id)))).toEqual(expected.slice(0, NEAREST_COUNT));
      expect(new Set(ids).size).toBe(NEAREST_COUNT);
      return ids;
    }

    await save(
      Array.from({ length: 2500 }, (_, index) => 1 + index * 4_000_003),
      1,
    );
    await save(await findAndVerify(), 2);
    const deletedIds = await findAndVerify();
    for (const id of deletedIds) vectorsById.delete(id);
    await store.transaction((tx) => deleteVectors(tx, deletedIds));
    await findAndVerify();
    expect(await store.db.selectFrom('vector_blocks').select('block').execute()).toHaveLength(3);
  });
});
