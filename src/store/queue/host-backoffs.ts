import { dedupeByKey, executeInBatches } from '../batches.js';
import type { Db } from '../store.js';

/** `host` gets no request before `until`, because of `Retry-After` or a long `Crawl-delay`. */
export type HostBackoff = { host: string; until: number };

export function readHostBackoffs(db: Db, now: number): Promise<HostBackoff[]> {
  return db.selectFrom('pauses').selectAll().where('until', '>', now).execute();
}

export async function saveHostBackoffs(db: Db, backoffs: readonly HostBackoff[], now: number): Promise<void> {
  if (backoffs.length > 0) await db.deleteFrom('pauses').where('until', '<', now).execute();
  const insert = db
    .insertInto('pauses')
    .onConflict((on) => on.column('host').doUpdateSet((eb) => ({ until: eb.ref('excluded.until') })));
  const rows = dedupeByKey(backoffs, ({ host }) => host);
  await executeInBatches(rows, (batch) => insert.values(batch));
}
