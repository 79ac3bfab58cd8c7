// The publishers whose home page has `noindex`.
import { executeInBatches } from '../batches.js';
import type { Db } from '../store.js';

/** Returns those of `publishers` that have opted out. */
export async function findOptOuts(db: Db, publishers: readonly string[]): Promise<string[]> {
  const query = db.selectFrom('opt_outs').select('publisher');
  const rows = await executeInBatches(publishers, (batch) => query.where('publisher', 'in', batch));
  return rows.map(({ publisher }) => publisher);
}

export async function listOptOuts(db: Db, addedSince = 0): Promise<string[]> {
  const rows = await db.selectFrom('opt_outs').select('publisher').where('added_at', '>=', addedSince).execute();
  return rows.map(({ publisher }) => publisher);
}

export async function addOptOuts(tx: Db, publishers: readonly string[], now: number): Promise<void> {
  const insert = tx.insertInto('opt_outs').onConflict((on) => on.doNothing());
  await executeInBatches(publishers.toSorted(), (batch) =>
    insert.values(batch.map((publisher) => ({ publisher, added_at: now }))),
  );
}

/** Returns those of `publishers` that had opted out. */
export async function deleteOptOuts(tx: Db, publishers: readonly string[]): Promise<string[]> {
  const query = tx.deleteFrom('opt_outs').returning('publisher');
  const rows = await executeInBatches(publishers.toSorted(), (batch) => query.where('publisher', 'in', batch));
  return rows.map(({ publisher }) => publisher);
}
