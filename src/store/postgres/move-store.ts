import type { DatabaseSync } from 'node:sqlite';
import { pipeline } from 'node:stream/promises';
import pg from 'pg';
import { from as copyFrom } from 'pg-copy-streams';
import { FountainError, getErrorMessage, UsageError } from '../../common/errors.js';
import { SERVER_SETTING_KEYS } from '../queue/settings.js';
import { type StoreOptions, withStore } from '../store.js';
import { PostgresConnector } from './connector.js';
import { listNonConstraintIndexes, listTablesToMove, type MovedTable, readAsCopyText } from './move-tables.js';

/** Moves from the directory `stateDir` to the database `store`. */
export type MoveOptions = StoreOptions & { onProgress?(table: string, rows: number): void };
/** Row counts by table. */
export type MoveSummary = Record<string, number>;

const quoteIdentifier = pg.escapeIdentifier;

async function containsData(client: pg.Client, table: string): Promise<boolean> {
  const { rowCount } = await (table === 'settings'
    ? client.query('select from settings where key <> all($1) limit 1', [Object.values(SERVER_SETTING_KEYS)])
    : client.query(`select from ${quoteIdentifier(table)} limit 1`));
  return rowCount !== 0;
}

async function countRows(client: pg.Client, table: string): Promise<number> {
  return Number((await client.query(`select count(*) from ${quoteIdentifier(table)}`)).rows[0].count);
}

async function copyTable(sqlite: DatabaseSync, client: pg.Client, table: MovedTable, options: MoveOptions) {
  const name = quoteIdentifier(table.name);
  // Building an index after the copy is far faster than updating it per row.
  const indexes = await listNonConstraintIndexes(client, table.name);
  for (const index of indexes) await client.query(`drop index ${index.name}`);
  // `freeze` avoids the first vacuum, but requires a table truncated in the same transaction.
  await client.query(`truncate ${name}`);
  const copy = client.query(
    copyFrom(`copy ${name} (${table.columns.map(quoteIdentifier).join(', ')}) from stdin (freeze)`),
  );
  const text = readAsCopyText(sqlite, table, (rows) => options.onProgress?.(table.name, rows));
  await pipeline(text, copy, { signal: options.signal });
  for (const { definition } of indexes) await client.query(definition);
  for (const { column, lastId } of table.sequences) {
    await client.query('select setval(pg_get_serial_sequence($1, $2), $3, false)', [name, column, lastId + 1]);
  }
  await client.query(`analyze ${name}`);
  const [expectedCount, copiedCount] = [
    sqlite.prepare(`select count(*) as count from ${name}`).get()?.count,
    await countRows(client, table.name),
  ];
  if (copiedCount !== expectedCount)
    throw new FountainError(`${table.name} has ${expectedCount} rows, but ${copiedCount} were copied`);
  return copiedCount;
}

/** Each side is one transaction, so the copy is a consistent snapshot and is atomic. */
async function copyStore(sqlite: DatabaseSync, client: pg.Client, options: MoveOptions): Promise<MoveSummary> {
  sqlite.exec('begin');
  await client.query("begin; set local maintenance_work_mem = '256MB'; set local statement_timeout = 0");
  const tables = await listTablesToMove(sqlite, client);
  await client.query(
    `set local lock_timeout = '10s'; lock ${tables.map(({ name }) => quoteIdentifier(name)).join(', ')}`,
  );
  for (const { name } of tables) {
    if (await containsData(client, name))
      throw new FountainError(`table ${name} already contains data; move to an empty database`);
  }
  const summary: MoveSummary = {};
  for (const table of tables) summary[table.name] = await copyTable(sqlite, client, table, options);
  await client.query('commit');
  return summary;
}

/** Copies every table of the embedded store into an empty Postgres store. The source is not modified. */
export async function moveStore(options: MoveOptions): Promise<MoveSummary> {
  if (!options.store) throw new UsageError('name the database to move to: --store postgres://…');
  const connector = new PostgresConnector(options.store);
  // Opening migrates both stores to the current format.
  return withStore({ ...options, store: undefined, mustExist: true }, async ({ engine }) => {
    const label = await withStore(options, async (target) => target.engine.label);
    let client: pg.Client | undefined;
    try {
      client = await connector.connect();
      return await copyStore(engine.sqlite as DatabaseSync, client, options);
    } catch (error) {
      const reason = options.signal?.aborted ? 'the move was stopped' : getErrorMessage(error);
      throw new FountainError(`nothing was moved to ${label}: ${reason}`, { cause: error });
    } finally {
      await client?.end();
    }
  });
}
