import { executeInBatches, splitIntoBatches } from '../batches.js';
import { readSettings } from '../queue/settings.js';
import type { Db } from '../store.js';

/** Key prefix of the setting that records when an output was last reconciled with the `sent` table. */
export const SYNCED_SETTING_PREFIX = 'synced ';
/** Name prefix of outputs that are database tables, whose rows can be updated and deleted. */
export const TABLE_OUTPUT_PREFIX = 'postgres://';
/** `outbox.key` has no index, so a delete by key takes large batches. */
const KEYS_PER_OUTBOX_SCAN = 10_000;

/** Records that `keys` are in `output` or its outbox. Returns the keys that were not recorded before. */
export async function markSent(db: Db, output: string, keys: readonly string[]): Promise<Set<string>> {
  const insert = db
    .insertInto('sent')
    .onConflict((on) => on.doNothing())
    .returning('key');
  const added = await executeInBatches(keys.toSorted(), (batch) =>
    insert.values(batch.map((key) => ({ output, key }))),
  );
  return new Set(added.map(({ key }) => key));
}

export async function findSentKeys(db: Db, output: string, keys: readonly string[]): Promise<Set<string>> {
  const query = db.selectFrom('sent').select('key').where('output', '=', output);
  const rows = await executeInBatches(keys, (batch) => query.where('key', 'in', batch));
  return new Set(rows.map(({ key }) => key));
}

/** Deletes the sent keys of `output`, except those still in its outbox. */
export async function resetSent(db: Db, output: string): Promise<void> {
  const pendingKeys = db.selectFrom('outbox').select('key').where('output', '=', output).where('key', 'is not', null);
  await db.deleteFrom('sent').where('output', '=', output).where('key', 'not in', pendingKeys).execute();
}

/** Deletes the outbox entries of feeds that `output` already contains. */
export async function deleteDeliveredEntries(db: Db, output: string, keys: readonly string[]): Promise<void> {
  const query = db.deleteFrom('outbox').where('output', '=', output);
  await executeInBatches(keys, (batch) => query.where('key', 'in', batch), KEYS_PER_OUTBOX_SCAN);
}

/**
 * Deletes `keys` from every outbox, and from the sent keys of those outputs and of all table outputs, which delete the
 * rows.
 */
export async function retractFeeds(db: Db, keys: readonly string[]): Promise<void> {
  if (keys.length === 0) return;
  const tables = [...(await readSettings(db, SYNCED_SETTING_PREFIX + TABLE_OUTPUT_PREFIX)).keys()].map(
    (rest) => TABLE_OUTPUT_PREFIX + rest,
  );
  for (const batch of splitIntoBatches(keys, KEYS_PER_OUTBOX_SCAN)) {
    const dropped = await db.deleteFrom('outbox').where('key', 'in', batch).returning(['output', 'key']).execute();
    for (const output of new Set([...tables, ...dropped.map((entry) => entry.output)])) {
      const unsent = tables.includes(output)
        ? batch
        : dropped.flatMap((entry) => (entry.output === output && entry.key) || []);
      await db.deleteFrom('sent').where('output', '=', output).where('key', 'in', unsent).execute();
    }
  }
}
