import { sql } from './kysely.js';
import { Store } from './store.js';

const BEGIN = { sqlite: 'begin', postgres: 'begin isolation level repeatable read read only' };

/** Calls `callback` with a read-only snapshot, taken at its first query. Other processes can keep writing. */
export function withSnapshot<Value>(store: Store, callback: (snapshot: Store) => Promise<Value>): Promise<Value> {
  return store.db.connection().execute(async (db) => {
    // A snapshot ends with its connection, so a lost connection is not retried.
    const snapshot = new Store({ ...store.engine, db }, { signal: AbortSignal.abort() });
    await snapshot.execute(() => sql.raw(BEGIN[store.engine.name]).execute(db));
    try {
      return await callback(snapshot);
    } finally {
      await sql`rollback`.execute(db).catch(() => {});
    }
  });
}
