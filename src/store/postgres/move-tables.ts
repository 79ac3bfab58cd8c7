import type { DatabaseSync } from 'node:sqlite';
import pg from 'pg';
import { FountainError } from '../../common/errors.js';
import { formatCopyRow } from './copy-text.js';

export type MovedTable = {
  name: string;
  columns: string[];
  /** The identity columns, with the last id that SQLite assigned. */
  sequences: { column: string; lastId: number }[];
};

const CHUNK_LENGTH = 256 * 1024;

/** Excludes the full-text index and its shadow tables: Postgres builds its own from `feed_terms`. */
const ORDINARY_TABLES_SQL = `select name from pragma_table_list
  where schema = 'main' and type = 'table' and name not like 'sqlite\\_%' escape '\\' and name <> 'store_version'
  order by name`;

/** Reads the schema from both engines, so that tables added by later migrations are included. */
export async function listTablesToMove(sqlite: DatabaseSync, client: pg.Client): Promise<MovedTable[]> {
  const selectNames = (query: string, ...values: string[]) =>
    sqlite
      .prepare(query)
      .all(...values)
      .map(({ name }) => String(name));
  const tables: MovedTable[] = [];
  for (const name of selectNames(ORDINARY_TABLES_SQL)) {
    const columns = selectNames('select name from pragma_table_info(?)', name);
    const { rows } = await client.query<{ column: string; is_identity: string }>(
      `select column_name as column, is_identity from information_schema.columns
        where table_schema = current_schema() and table_name = $1`,
      [name],
    );
    const missing = columns.find((column) => !rows.some((row) => row.column === column));
    if (missing)
      throw new FountainError(
        `column ${name}.${missing} is not part of Fountain's schema, and does not exist in Postgres`,
      );
    const lastId = Number(sqlite.prepare('select seq from sqlite_sequence where name = ?').get(name)?.seq ?? 0);
    const identityColumns = rows.filter((row) => row.is_identity === 'YES');
    tables.push({ name, columns, sequences: identityColumns.map(({ column }) => ({ column, lastId })) });
  }
  return tables;
}

export async function listNonConstraintIndexes(client: pg.Client, table: string) {
  const { rows } = await client.query<{ name: string; definition: string }>(
    `select indexrelid::regclass::text as name, pg_get_indexdef(indexrelid) as definition from pg_index
      where indrelid = $1::regclass and not exists (select from pg_constraint where conindid = indexrelid)`,
    [pg.escapeIdentifier(table)],
  );
  return rows;
}

/** Yields a table's rows in the text format of `COPY`, in chunks. */
export function* readAsCopyText(
  sqlite: DatabaseSync,
  { name, columns }: MovedTable,
  onProgress: (rows: number) => void,
): Iterable<string> {
  const query = `select ${columns.map(pg.escapeIdentifier).join(', ')} from ${pg.escapeIdentifier(name)}`;
  let chunk = '';
  let count = 0;
  for (const row of sqlite.prepare(query, { returnArrays: true }).iterate()) {
    chunk += formatCopyRow(Object.values(row));
    count += 1;
    if (chunk.length < CHUNK_LENGTH) continue;
    yield chunk;
    chunk = '';
    onProgress(count);
  }
  if (chunk) yield chunk;
}
