import { readFileSync } from 'node:fs';
import type pg from 'pg';
import { FountainError, getErrorMessage } from '../../common/errors.js';
import { COLUMNS } from '../../feed/model.js';
import { destroyConnection, type PostgresConnector } from '../../store/postgres/connector.js';

export const SCHEMA = readFileSync(new URL('../../../schema.sql', import.meta.url), 'utf8');

/** The key is arbitrary, but all writers of `rss_feeds` must use the same one. */
export const ACQUIRE_LOCK = 'SELECT pg_advisory_xact_lock(7093014528)';
// A stricter default isolation level would take the snapshot before the lock is acquired, and hide the previous
// writer's rows. The timeout releases the lock if the client disappears.
export const BEGIN = `BEGIN ISOLATION LEVEL READ COMMITTED;
  SET LOCAL timezone = 'UTC'; SET LOCAL idle_in_transaction_session_timeout = '2min'`;

/** An open connection, and the metadata of `rss_feeds`. */
export type FeedTable = {
  client: pg.Client;
  /** The table's URL, without credentials. */
  id: string;
  oid: number;
  /** The SQL type of each column, without its length limit, so that a long value is rejected rather than truncated. */
  types: Map<string, string>;
  isNew: boolean;
};

type Column = { name: string; type: string; isRequired: boolean; oid: number; schema: string };

const READ_COLUMNS = `
  SELECT attname AS name, format_type(atttypid, -1) AS type, pg_class.oid, relnamespace::regnamespace::text AS schema,
    attnotnull AND NOT atthasdef AND attidentity = '' AND NOT relhastriggers AS "isRequired"
  FROM pg_attribute JOIN pg_class ON pg_class.oid = attrelid
  WHERE attrelid = to_regclass('rss_feeds') AND attnum > 0 AND NOT attisdropped`;

export function createPostgresError({ label }: PostgresConnector, error: unknown): FountainError {
  if (error instanceof FountainError) return error;
  return new FountainError(`Cannot use Postgres at ${label}: ${getErrorMessage(error)}`, { cause: error });
}

function validateTable(columns: Column[], encoding: string): string | undefined {
  const requiredNames: readonly string[] = COLUMNS;
  const missing = requiredNames.filter((name) => !columns.some((column) => column.name === name));
  const withoutDefault = columns
    .filter(({ name, isRequired }) => isRequired && !requiredNames.includes(name))
    .map(({ name }) => name);
  if (missing.length > 0) return `rss_feeds lacks the columns ${missing.join(', ')}; see schema.sql`;
  if (withoutDefault.length > 0)
    return `rss_feeds needs a default for ${withoutDefault.join(', ')}, which Fountain does not fill`;
  return ['UTF8', 'SQL_ASCII'].includes(encoding) ? undefined : `the database's encoding is ${encoding}, not UTF8`;
}

/** Creates `rss_feeds` if it is missing, and validates its columns and the database encoding. */
export async function openTable(server: PostgresConnector, client: pg.Client): Promise<FeedTable> {
  const readColumns = async () => (await client.query<Column>(READ_COLUMNS)).rows;
  let columns = await readColumns();
  let isNew = false;
  if (columns.length === 0) {
    await client.query(`${BEGIN}; ${ACQUIRE_LOCK}`);
    // Unlike a catalog query, this statement always sees a table that was created while waiting for the lock.
    await client.query(SCHEMA.replace('CREATE TABLE', 'CREATE TABLE IF NOT EXISTS'));
    isNew = (await client.query('SELECT txid_current_if_assigned() IS NOT NULL AS wrote')).rows[0].wrote;
    await client.query('COMMIT');
    columns = await readColumns();
  }
  const validationError = validateTable(columns, (await client.query('SHOW server_encoding')).rows[0].server_encoding);
  if (validationError) throw createPostgresError(server, validationError);
  const { oid, schema } = columns[0] as Column;
  const id = schema === 'public' ? server.label : `${server.label}#${schema}`;
  return { client, id, oid, isNew, types: new Map(columns.map(({ name, type }) => [name, type])) };
}

/**
 * Runs `operation` on a new connection. Aborting `signal` destroys the connection and rejects with the signal's reason.
 */
export async function withConnection<Value>(
  server: PostgresConnector,
  signal: AbortSignal | undefined,
  operation: (client: pg.Client) => Promise<Value>,
): Promise<Value> {
  let client: pg.Client | undefined;
  try {
    client = await server.connect(signal);
    const value = await operation(client);
    await client.end();
    return value;
  } catch (error) {
    if (client) destroyConnection(client);
    signal?.throwIfAborted();
    throw createPostgresError(server, error);
  }
}

/** Yields `rss_href` and `columns` of the rows of `table` in batches. `query` must run in one open transaction. */
export async function* scanRows<Row extends { rss_href: string }>(
  table: string,
  columns: string,
  query: (text: string) => Promise<pg.QueryResult>,
): AsyncIterable<Row[]> {
  await query(`DECLARE scan NO SCROLL CURSOR FOR SELECT rss_href, ${columns} FROM ${table} WHERE rss_href IS NOT NULL`);
  for (;;) {
    const { rows } = await query('FETCH 10000 FROM scan');
    if (rows.length === 0) break;
    yield rows;
  }
  await query('CLOSE scan');
}

/** Indexes a newly created table. It is a hash index, because a B-tree rejects very long URLs. */
export async function createIndexIfNew({ client, isNew }: FeedTable): Promise<void> {
  if (isNew) await client.query('CREATE INDEX ON rss_feeds USING hash (rss_href); ANALYZE rss_feeds (rss_href)');
}
