import { FountainError } from '../../common/errors.js';
import type { Db, Engine, EngineName } from '../engine.js';
import { sql } from '../kysely.js';
import { MIGRATIONS } from './index.js';

type QueryRunner = <Value>(callback: (db: Db) => Promise<Value>) => Promise<Value>;

/** Returns 0 if the database has no store yet. */
async function getStoreFormat(db: Db, engine: EngineName): Promise<number> {
  const table =
    engine === 'postgres'
      ? sql`select 1 where to_regclass('store_version') is not null`
      : sql`select 1 from sqlite_schema where name = 'store_version'`;
  if ((await table.execute(db)).rows.length === 0) return 0;
  return (await db.selectFrom('store_version').select('version').executeTakeFirst())?.version ?? 0;
}

/** Migrates the store to the current format in one transaction, and returns its previous format. */
export async function migrate(
  store: { engine: Engine; execute: QueryRunner; transaction: QueryRunner },
  { mustExist, onNotice }: { mustExist?: boolean; onNotice?: (text: string) => void },
): Promise<number> {
  const { name, label } = store.engine;
  // Usually no migration is needed, so check that without waiting for the write lock.
  const currentFormat = await store.execute((db) => getStoreFormat(db, name));
  if (currentFormat === MIGRATIONS.length) return currentFormat;
  if (currentFormat === 0 && mustExist) throw new FountainError(`there is no store at ${label}`);
  if (currentFormat > 0 && currentFormat < MIGRATIONS.length)
    onNotice?.(`upgrading the store at ${label}; a large one takes a while`);
  return store.transaction(async (tx) => {
    if (name === 'postgres') await sql`select pg_advisory_xact_lock(hashtext('fountain migration'))`.execute(tx);
    await tx.schema.createTable('store_version').ifNotExists().addColumn('version', 'integer').execute();
    const format = await getStoreFormat(tx, name);
    if (format > MIGRATIONS.length) {
      throw new FountainError(`the store at ${label} was written by a newer Fountain (format ${format}); upgrade`);
    }
    for (const migration of MIGRATIONS.slice(format).flat()) await migration(tx, name);
    await tx.deleteFrom('store_version').execute();
    await tx.insertInto('store_version').values({ version: MIGRATIONS.length }).execute();
    return format;
  });
}
