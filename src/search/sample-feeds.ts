import { hash } from 'node:crypto';
import { splitIntoBatches } from '../store/batches.js';
import { readRecords } from '../store/catalog/records.js';
import type { StoreReader } from '../store/search/select.js';

/** 52 bits, which a number holds exactly. */
const KEY_HEX_LENGTH = 13;

/**
 * Returns the `sampleSize` of `ids` whose URLs have the lowest seeded hashes, in their given order. Ids are not hashed,
 * so that any store with the same feeds gives the same sample, and a new feed replaces at most one of its members.
 */
export async function sampleFeedIds(
  store: StoreReader,
  ids: readonly number[],
  sampleSize: number,
  seed: number | string = 0,
): Promise<readonly number[]> {
  if (ids.length <= sampleSize) return ids;
  const existingIds: number[] = [];
  const keys = new Float64Array(ids.length).fill(Infinity);
  for (const batch of splitIntoBatches(ids)) {
    for (const { id, rss_href } of await store.execute((db) => readRecords(db, batch, ['rss_href']))) {
      keys[existingIds.length] = Number.parseInt(hash('sha256', `${seed} ${rss_href}`).slice(0, KEY_HEX_LENGTH), 16);
      existingIds.push(id);
    }
  }
  const maxKey = keys.toSorted()[sampleSize - 1] as number;
  return existingIds.filter((_, index) => (keys[index] as number) <= maxKey).slice(0, sampleSize);
}
