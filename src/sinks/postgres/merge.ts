import { pipeline } from 'node:stream/promises';
import type pg from 'pg';
import { from as copyFrom } from 'pg-copy-streams';
import { getErrorMessage } from '../../common/errors.js';
import { COLUMNS, type FeedRow } from '../../feed/model.js';
import { formatCopyRow } from '../../store/postgres/copy-text.js';
import { classifyPostgresError } from '../../store/postgres/errors.js';
import type { Rejection } from '../sink.js';
import { formatRowFields } from '../tsv/fields.js';
import type { TableChange } from './changes.js';
import { ACQUIRE_LOCK, BEGIN, type FeedTable, SCHEMA } from './table.js';
import { applyRemovals, deleteOutdatedRows } from './tombstones.js';

/** Rows, each with the number that identifies it in a rejection. `numbers` is ascending. */
export type NumberedRows = { rows: readonly FeedRow[]; numbers: readonly number[] };
/** `areTombstonesWritten` is false if the role lacks the privileges to write them. */
export type MergeResult = {
  added: number;
  updated: number;
  outdated: number;
  rejected: Rejection[];
  scanMs: number;
  areTombstonesWritten: boolean;
};

const MAX_REJECTIONS = 100_000;

const CREATE_INCOMING = SCHEMA.replace('TABLE rss_feeds (', 'TEMP TABLE incoming (number bigint,').replace(
  /;\s*$/,
  ' ON COMMIT DROP',
);

const DELETE_DUPLICATES = `
  DELETE FROM incoming WHERE ctid = ANY (ARRAY(
    SELECT ctid FROM (
      SELECT ctid, row_number() OVER (PARTITION BY rss_href COLLATE "C" ORDER BY fetched DESC NULLS LAST, number) AS rank
      FROM incoming) ranked
    WHERE rank > 1))`;

// The only statement that searches rss_feeds. The update uses the ctids that it found.
const FIND_EXISTING = `
  CREATE TEMP TABLE existing ON COMMIT DROP AS
  SELECT number, feed.ctid AS place, incoming.fetched > coalesce(feed.fetched::timestamptz, '-infinity') AS is_stale
  FROM incoming JOIN rss_feeds feed ON feed.rss_href = incoming.rss_href`;

const DELETE_UNMATCHED = `DELETE FROM incoming WHERE number IN (SELECT unnest($1::bigint[]) EXCEPT SELECT number FROM existing)`;

async function* formatCopyText(batches: AsyncIterable<NumberedRows> | Iterable<NumberedRows>): AsyncIterable<string> {
  for await (const { rows, numbers } of batches) {
    const text = rows.map((row, index) => formatCopyRow([numbers[index], ...formatRowFields(row)])).join('');
    if (text) yield text;
  }
}

function createMergeStatements({ types }: FeedTable, first: number, last: number): { update: string; insert: string } {
  const values = COLUMNS.map((name) => `incoming.${name}::${types.get(name)}`).join(', ');
  const inRange = `number BETWEEN ${first} AND ${last}`;
  return {
    update: `
      UPDATE rss_feeds feed SET (${COLUMNS}) = (${values}) FROM incoming
      WHERE feed.ctid = ANY (ARRAY(SELECT place FROM existing WHERE is_stale AND ${inRange}))
        AND feed.rss_href = incoming.rss_href AND incoming.${inRange}
        AND incoming.fetched > coalesce(feed.fetched::timestamptz, '-infinity')`,
    insert: `
      INSERT INTO rss_feeds (${COLUMNS}) SELECT ${values} FROM incoming
      WHERE incoming.${inRange} AND NOT EXISTS (SELECT FROM existing WHERE existing.number = incoming.number AND existing.${inRange})`,
  };
}

/**
 * Writes the rows numbered `first` to `last`. If the table rejects them, bisects the range to isolate the invalid rows.
 */
async function writeRange(
  table: FeedTable,
  first: number,
  last: number,
  result: MergeResult,
  isFullRange = false,
): Promise<void> {
  const { client } = table;
  const { update, insert } = createMergeStatements(table, first, last);
  try {
    const results: unknown = await client.query(`SAVEPOINT part; ${update}; ${insert}; RELEASE part`);
    const [, updated, added] = results as pg.QueryResult[];
    result.updated += updated?.rowCount ?? 0;
    result.added += added?.rowCount ?? 0;
  } catch (error) {
    if (classifyPostgresError(error) !== 'row' || result.rejected.length >= MAX_REJECTIONS) throw error;
    await client.query('ROLLBACK TO part; RELEASE part');
    if (first === last) return void result.rejected.push({ index: first, reason: getErrorMessage(error) });
    if (isFullRange) await client.query('CREATE INDEX ON incoming (number); CREATE INDEX ON existing (number)');
    const middle = Math.floor((first + last) / 2);
    await writeRange(table, first, middle, result);
    await writeRange(table, middle + 1, last, result);
  }
}

/**
 * Merges rows into `rss_feeds` on `rss_href` in one transaction; the row with the newer `fetched` is kept. If the rows
 * come from `changes`, their numbers are indexes into it. After an error the connection is unusable.
 */
export async function mergeRows(
  table: FeedTable,
  batches: AsyncIterable<NumberedRows> | Iterable<NumberedRows>,
  changes: readonly TableChange[] = [],
): Promise<MergeResult> {
  const { client } = table;
  await client.query(`${BEGIN}; SET LOCAL work_mem = '64MB'; SET LOCAL jit = off; SET CONSTRAINTS ALL IMMEDIATE`);
  await client.query(CREATE_INCOMING);
  await pipeline(formatCopyText(batches), client.query(copyFrom('COPY incoming FROM STDIN')));
  await client.query(`${DELETE_DUPLICATES}; ANALYZE incoming (number, rss_href)`);
  const [range] = (await client.query('SELECT min(number), max(number) FROM incoming')).rows;

  await client.query(ACQUIRE_LOCK);
  const scanStart = performance.now();
  const areTombstonesWritten = await applyRemovals(table, changes);
  const outdated = await deleteOutdatedRows(table);
  await client.query(FIND_EXISTING);
  const updateOnly = changes.flatMap((change, number) =>
    'isUpdateOnly' in change && change.isUpdateOnly ? number : [],
  );
  if (updateOnly.length > 0) await client.query(DELETE_UNMATCHED, [updateOnly]);
  const scanMs = performance.now() - scanStart;
  const result: MergeResult = { added: 0, updated: 0, outdated, rejected: [], scanMs, areTombstonesWritten };
  // The planner assumes that any ctid array is short, and would join it to `incoming` with a nested loop.
  await client.query('ANALYZE existing; SET LOCAL enable_nestloop = off');
  await writeRange(table, Number(range.min), Number(range.max), result, true);
  await client.query('COMMIT');
  return result;
}
