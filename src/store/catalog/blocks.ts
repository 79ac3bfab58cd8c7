import { executeInBatches } from '../batches.js';
import { sql } from '../kysely.js';
import type { Db, EngineName } from '../store.js';
import type { CatalogTables } from './tables.js';

export type StoredBlock = CatalogTables['blocks'];
type BlockKey = Pick<StoredBlock, 'kind' | 'key'>;

export function readBlocks(db: Db): Promise<StoredBlock[]> {
  return db.selectFrom('blocks').selectAll().orderBy('key').orderBy('kind').execute();
}

/** Returns a cheaply computed string that changes whenever the block list does. */
export async function getBlockListVersion(db: Db): Promise<string> {
  const query = db
    .selectFrom('blocks')
    .select(sql<string>`count(*) || ' ' || coalesce(max(added_at), 0)`.as('version'));
  return (await query.executeTakeFirstOrThrow()).version;
}

/** Once this commits, no transaction that has read the old list can still add a feed. */
export async function addBlocks(tx: Db, engine: EngineName, blocks: readonly StoredBlock[]): Promise<void> {
  if (engine === 'postgres' && blocks.length > 0) await sql`lock table blocks`.execute(tx);
  for (const block of blocks) {
    await tx
      .insertInto('blocks')
      .values(block)
      // A feed that the user blocks explicitly stays blocked when its publisher is unblocked.
      .onConflict((on) => (block.part_of ? on.doNothing() : on.columns(['kind', 'key']).doUpdateSet({ part_of: null })))
      .execute();
  }
}

export async function deleteBlocks(tx: Db, blocks: readonly BlockKey[]): Promise<void> {
  for (const { kind, key } of blocks) {
    await tx.deleteFrom('blocks').where('kind', '=', kind).where('key', '=', key).execute();
  }
  const keys = blocks.map(({ key }) => key);
  await executeInBatches(keys, (batch) => tx.deleteFrom('blocks').where('part_of', 'in', batch));
}
