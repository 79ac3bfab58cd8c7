import { DAY } from '../../common/time.js';
import { executeInBatches } from '../batches.js';
import { sql } from '../kysely.js';
import type { Db } from '../store.js';

const DEAD_LETTER_TTL_MS = 30 * DAY;
const MAX_BATCH_BYTES = 8 * 2 ** 20;

export type OutboxEntry = { id: number; payload: string };

/** Call this in the transaction that completes the task. `output` is the sink's id. */
export async function addToOutbox<Record>(
  db: Db,
  output: string,
  records: readonly Record[],
  getKey?: (record: Record) => string,
  encode: (record: Record) => string = JSON.stringify,
): Promise<void> {
  const toRow = (record: Record) => ({ output, key: getKey?.(record) ?? null, payload: encode(record) });
  await executeInBatches(records, (batch) => db.insertInto('outbox').values(batch.map(toRow)));
}

/** Returns the oldest entries: at most `limit`, and no more once they total `MAX_BATCH_BYTES`. */
export async function peekOutbox(db: Db, output: string, limit: number): Promise<OutboxEntry[]> {
  const oldest = db.selectFrom('outbox').where('output', '=', output).orderBy('id');
  const sizes = await oldest.select(sql<number>`octet_length(payload)`.as('bytes')).limit(limit).execute();
  let count = 0;
  for (let total = 0; count < sizes.length && total < MAX_BATCH_BYTES; count += 1) total += sizes[count]?.bytes ?? 0;
  return count > 0 ? oldest.select(['id', 'payload']).limit(count).execute() : [];
}

export async function acknowledgeEntries(db: Db, entries: readonly OutboxEntry[]): Promise<void> {
  const ids = entries.map(({ id }) => id);
  await executeInBatches(ids, (batch) => db.deleteFrom('outbox').where('id', 'in', batch));
}

export async function countOutbox(db: Db, output: string): Promise<number> {
  const query = db.selectFrom('outbox').select(db.fn.countAll<number>().as('count')).where('output', '=', output);
  return (await query.executeTakeFirstOrThrow()).count;
}

/** Keeps records that an output permanently rejected, or tasks that failed repeatedly, for 30 days. */
export async function addDeadLetters(
  db: Db,
  output: string,
  records: readonly { payload: string; reason: string }[],
  now: number,
): Promise<void> {
  if (records.length > 0)
    await db
      .deleteFrom('rejected')
      .where('at', '<', now - DEAD_LETTER_TTL_MS)
      .execute();
  const rows = records.map((record) => ({ ...record, output, at: now }));
  await executeInBatches(rows, (batch) => db.insertInto('rejected').values(batch));
}
