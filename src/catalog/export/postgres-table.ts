import type pg from 'pg';
import { buildFeedQuery } from '../../search/query-builder.js';
import { selectIds } from '../../search/select-feeds.js';
import { BEGIN, withConnection } from '../../sinks/postgres/table.js';
import type { FeedRecord, FeedRecordField } from '../../store/catalog/records.js';
import { PostgresConnector } from '../../store/postgres/connector.js';
import { withStore } from '../../store/store.js';
import { ALL_FIELDS, type FieldType, getFieldType } from './fields.js';
import { prepareSelection, readRecordBatches, type SelectionOptions } from './selection.js';

export type TableOptions = SelectionOptions;
export type TableSummary = { exported: number; added: number; updated: number; removed: number };

const SQL_TYPES: Record<FieldType, string> = {
  text: 'text',
  integer: 'integer',
  count: 'bigint',
  number: 'double precision',
  boolean: 'boolean',
  timestamp: 'timestamptz',
  list: 'jsonb',
  headlines: 'jsonb',
};
const defineColumn = (field: FeedRecordField) => `${field} ${SQL_TYPES[getFieldType(field)]}`;
const COLUMN_DEFINITIONS = ALL_FIELDS.map(defineColumn).join(', ');
const qualifyFields = (table: string) => ALL_FIELDS.map((field) => `${table}.${field}`).join(', ');

// A separate advisory lock, so that a crawl can write to rss_feeds concurrently.
const PREPARE_SQL = `${BEGIN}; SELECT pg_advisory_xact_lock(hashtext('fountain rss_catalog'));
  CREATE TEMP TABLE incoming (${COLUMN_DEFINITIONS}) ON COMMIT DROP`;
const CREATE_SQL = `CREATE TABLE rss_catalog (${COLUMN_DEFINITIONS}, PRIMARY KEY (rss_href))`;
const COLUMN_NAMES_SQL = "SELECT attname FROM pg_attribute WHERE attrelid = to_regclass('rss_catalog')";
const STAGE_SQL = 'INSERT INTO incoming SELECT * FROM json_populate_recordset(NULL::incoming, $1)';
// Rows are updated in place, which preserves the views, grants and columns that the user has added.
const DELETE_SQL = 'DELETE FROM rss_catalog old WHERE NOT EXISTS (SELECT FROM incoming WHERE rss_href = old.rss_href)';
const UPDATE_SQL = `UPDATE rss_catalog old SET (${ALL_FIELDS}) = (${qualifyFields('incoming')}) FROM incoming
  WHERE incoming.rss_href = old.rss_href AND (${qualifyFields('old')}) IS DISTINCT FROM (${qualifyFields('incoming')})`;
const INSERT_SQL = `INSERT INTO rss_catalog (${ALL_FIELDS}) SELECT * FROM incoming
  WHERE NOT EXISTS (SELECT FROM rss_catalog old WHERE old.rss_href = incoming.rss_href)`;

/** Creates `rss_catalog`, or adds the columns that it lacks. Only the table's owner may alter it. */
async function prepareTable(client: pg.Client): Promise<void> {
  const columnNames = new Set((await client.query(COLUMN_NAMES_SQL)).rows.map(({ attname }) => attname));
  const additions = ALL_FIELDS.filter((field) => !columnNames.has(field)).map((field) => `ADD ${defineColumn(field)}`);
  if (columnNames.size === 0) await client.query(CREATE_SQL);
  else if (additions.length > 0) await client.query(`ALTER TABLE rss_catalog ${additions.join(', ')}`);
}

async function replaceRows(client: pg.Client, batches: AsyncIterable<FeedRecord[]>): Promise<TableSummary> {
  await client.query(PREPARE_SQL);
  let exported = 0;
  for await (const feeds of batches) {
    await client.query(STAGE_SQL, [JSON.stringify(feeds)]);
    exported += feeds.length;
  }
  await client.query('ANALYZE incoming');
  // After staging, because altering the table blocks its readers until the commit.
  await prepareTable(client);
  const countAffectedRows = async (statement: string) => (await client.query(statement)).rowCount ?? 0;
  const counts = {
    removed: await countAffectedRows(DELETE_SQL),
    updated: await countAffectedRows(UPDATE_SQL),
    added: await countAffectedRows(INSERT_SQL),
  };
  await client.query('COMMIT');
  return { exported, ...counts };
}

/** Synchronizes `rss_catalog` at `url` with the selected feeds, in one transaction. */
export async function exportTable(url: string, options: TableOptions = {}): Promise<TableSummary> {
  const { signal } = options;
  buildFeedQuery(options, Date.now());
  const server = new PostgresConnector(url);
  return withStore({ ...options, mustExist: true }, async (store) => {
    const ids = await selectIds(store, await prepareSelection(store, options, ALL_FIELDS));
    return withConnection(server, signal, (client) =>
      replaceRows(client, readRecordBatches(store, ids, ALL_FIELDS, signal)),
    );
  });
}
