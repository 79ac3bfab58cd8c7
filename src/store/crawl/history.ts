import { dedupeByKey, executeInBatches } from '../batches.js';
import { sql } from '../kysely.js';
import type { Db } from '../store.js';

/** The result of a discovery, keyed by publisher or link URL, with its expiry time. */
export type HistoryEntry<Findings> = { key: string; expires: number; findings: Findings };
/** `size` is the length of `findings` as JSON. */
type SizedHistoryEntry<Findings> = HistoryEntry<Findings> & { size: number };

export async function readHistory<Findings>(
  db: Db,
  keys: readonly string[],
  now: number,
): Promise<SizedHistoryEntry<Findings>[]> {
  const query = db.selectFrom('visited').selectAll().where('expires', '>', now);
  const rows = await executeInBatches(keys, (batch) => query.where('key', 'in', batch), 2000);
  return rows.map((row) => ({ ...row, findings: JSON.parse(row.findings), size: row.findings.length }));
}

export async function saveHistory(db: Db, entries: readonly HistoryEntry<unknown>[]): Promise<void> {
  const update = { expires: sql<number>`excluded.expires`, findings: sql<string>`excluded.findings` };
  const insert = db.insertInto('visited').onConflict((on) => on.column('key').doUpdateSet(update));
  await executeInBatches(
    dedupeByKey(entries, ({ key }) => key),
    (batch) =>
      insert.values(batch.map(({ key, expires, findings }) => ({ key, expires, findings: JSON.stringify(findings) }))),
  );
}

export async function pruneHistory(db: Db, now: number): Promise<void> {
  await db.deleteFrom('visited').where('expires', '<', now).execute();
}
