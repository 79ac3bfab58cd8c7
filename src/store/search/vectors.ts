// Each feed's embedding is stored twice: in full for scoring, and as sign bits, in blocks, for a scan in memory.
import { executeInBatches, splitIntoBatches } from '../batches.js';
import { formatIdList } from '../catalog/records.js';
import { sql } from '../kysely.js';
import { readSetting, SERVER_SETTING_KEYS, writeSetting } from '../queue/settings.js';
import type { Db } from '../store.js';
import { readIds } from './query.js';
import { SLOTS_PER_BLOCK, VectorBlock } from './vector-block.js';

/**
 * `version` increases with each write. Blocks from before `resetVersion` were of another model, and are deleted.
 * Slots are assigned in sequence, so that gaps between ids leave no gaps in the blocks.
 */
export type VectorIndexState = { modelId: string; version: number; resetVersion: number; slotCount: number };
type PendingVector = { id: number; revision: number };

const STATE_KEY = SERVER_SETTING_KEYS.vectorIndex;
/** About 2 MB. */
const BLOCK_BATCH_SIZE = 50;

export const getVectorIndexState = (db: Db) => readSetting<VectorIndexState>(db, STATE_KEY);

/** Locks the state until `tx` ends, so that versions become visible in order. */
async function lockState(tx: Db): Promise<VectorIndexState | undefined> {
  const update = tx.updateTable('settings').set({ value: sql`value` });
  const row = await update.where('key', '=', STATE_KEY).returning('value').executeTakeFirst();
  return row && JSON.parse(row.value);
}

/** Unless the vectors are those of `modelId`, deletes them and queues every indexed feed for embedding. */
export async function resetVectorIndex(tx: Db, modelId: string): Promise<void> {
  const state = await lockState(tx);
  if (state?.modelId === modelId) return;
  const version = (state?.version ?? 0) + 1;
  await writeSetting(tx, STATE_KEY, {
    modelId,
    version,
    resetVersion: version,
    slotCount: 0,
  } satisfies VectorIndexState);
  await sql`insert into pending_vectors select id, -1 from feed_terms where true on conflict do nothing`.execute(tx);
  await tx.deleteFrom('feed_vectors').execute();
  await tx.deleteFrom('vector_blocks').execute();
}

export async function queueVectors(tx: Db, feeds: readonly PendingVector[]): Promise<void> {
  for (const batch of splitIntoBatches(feeds.map(({ id, revision }) => ({ id, revision })))) {
    await tx
      .insertInto('pending_vectors')
      .values(batch)
      .onConflict((on) => on.column('id').doUpdateSet({ revision: sql`excluded.revision` }))
      .execute();
  }
}

export function listPendingVectors(db: Db, afterId: number, limit: number): Promise<PendingVector[]> {
  return db.selectFrom('pending_vectors').selectAll().where('id', '>', afterId).orderBy('id').limit(limit).execute();
}

export async function countPendingVectors(db: Db): Promise<number> {
  const query = db.selectFrom('pending_vectors').select(db.fn.countAll<number>().as('count'));
  return (await query.executeTakeFirstOrThrow()).count;
}

const toBuffer = (array: Int8Array | Uint8Array) => Buffer.from(array.buffer, array.byteOffset, array.byteLength);
const getBlockIndex = (slot: number) => Math.floor(slot / SLOTS_PER_BLOCK);

/** Sets the vector of each id in `vectors`, or deletes it if the value is undefined. */
async function writeVectors(tx: Db, state: VectorIndexState, vectors: Map<number, Int8Array | undefined>) {
  const version = state.version + 1;
  let { slotCount } = state;
  const vectorDeletion = tx.deleteFrom('feed_vectors').where('id', 'in', formatIdList([...vectors.keys()]));
  const oldSlots = new Map(
    (await vectorDeletion.returning(['id', 'slot']).execute()).map(({ id, slot }) => [id, slot]),
  );
  const changes = [...vectors]
    .filter(([id, vector]) => vector || oldSlots.has(id))
    .map(([id, vector]) => ({ id, vector, slot: oldSlots.get(id) ?? slotCount++ }));
  await writeSetting(tx, STATE_KEY, { ...state, version, slotCount });
  const rows = changes.flatMap(({ id, slot, vector }) => (vector ? { id, slot, vector: toBuffer(vector) } : []));
  await executeInBatches(rows, (batch) => tx.insertInto('feed_vectors').values(batch));

  const changesByBlock = Map.groupBy(changes, ({ slot }) => getBlockIndex(slot));
  const deletion = tx.deleteFrom('vector_blocks').where('block', 'in', formatIdList([...changesByBlock.keys()]));
  const oldCodes = new Map((await deletion.returningAll().execute()).map(({ block, codes }) => [block, codes]));
  const blocks = [...changesByBlock].map(([blockIndex, blockChanges]) => {
    const block = new VectorBlock(oldCodes.get(blockIndex));
    for (const { id, slot, vector } of blockChanges) {
      if (vector) block.setSlot(slot % SLOTS_PER_BLOCK, id, vector);
      else block.clearSlot(slot % SLOTS_PER_BLOCK);
    }
    return { block: blockIndex, version, codes: toBuffer(block.bytes) };
  });
  await executeInBatches(blocks, (batch) => tx.insertInto('vector_blocks').values(batch));
}

/** Saves the vectors of the feeds that were not queued again since they were read. A feed without text has none. */
export async function saveVectors(
  tx: Db,
  modelId: string,
  feeds: readonly (PendingVector & { vector?: Int8Array })[],
): Promise<void> {
  const state = await lockState(tx);
  if (state?.modelId !== modelId) return;
  const vectors = new Map<number, Int8Array | undefined>();
  for (const [revision, group] of Map.groupBy(feeds, (feed) => feed.revision)) {
    const vectorsById = new Map(group.map(({ id, vector }) => [id, vector]));
    const deletion = tx.deleteFrom('pending_vectors').where('id', 'in', formatIdList([...vectorsById.keys()]));
    for (const { id } of await deletion.where('revision', '=', revision).returning('id').execute())
      vectors.set(id, vectorsById.get(id));
  }
  await writeVectors(tx, state, vectors);
}

export async function deleteVectors(tx: Db, ids: readonly number[]): Promise<void> {
  if (ids.length === 0) return;
  const state = await lockState(tx);
  await tx.deleteFrom('pending_vectors').where('id', 'in', formatIdList(ids)).execute();
  if (state) await writeVectors(tx, state, new Map(ids.map((id) => [id, undefined])));
}

export async function getVectorsByIds(db: Db, ids: readonly number[]): Promise<Map<number, Int8Array>> {
  const rows = await db
    .selectFrom('feed_vectors')
    .select(['id', 'vector'])
    .where('id', 'in', formatIdList(ids))
    .execute();
  return new Map(rows.map(({ id, vector }) => [id, new Int8Array(vector.buffer, vector.byteOffset, vector.length)]));
}

/** Yields each block that was written after `afterVersion`. Reads in batches, to bound the memory. */
export async function* readChangedBlocks(db: Db, afterVersion: number): AsyncIterable<[index: number, VectorBlock]> {
  const changed = await readIds(db, sql`select block as id from vector_blocks where version > ${afterVersion}`);
  for (const batch of splitIntoBatches(changed, BLOCK_BATCH_SIZE)) {
    const query = db.selectFrom('vector_blocks').select(['block', 'codes']).where('block', 'in', formatIdList(batch));
    for (const { block, codes } of await query.execute()) yield [block, new VectorBlock(codes)];
  }
}
