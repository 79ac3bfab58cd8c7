// `load` has no store, so tombstones in the target database record which rows of an old file are outdated.
import type pg from 'pg';
import { COLUMNS } from '../../feed/model.js';
import { dedupeByKey } from '../../store/batches.js';
import type { TableChange } from './changes.js';
import type { FeedTable } from './table.js';

/** Data fetched from `href` until `removedAt` is outdated. `successor` is the URL of the row that replaces it. */
type Tombstone = { href: string; removedAt: number; successor: string | null; reason?: string | null };

const CREATE_REMOVED = `
  CREATE TABLE rss_feeds_removed (rss_href text NOT NULL, removed_at timestamptz NOT NULL, successor text);
  CREATE INDEX ON rss_feeds_removed USING hash (rss_href);
  CREATE INDEX ON rss_feeds_removed USING hash (successor)`;
export const TOMBSTONE_PRIVILEGE_WARNING =
  'this Postgres role may not create or write rss_feeds_removed, so loading an old file can bring back feeds that ' +
  'have moved, opted out or been blocked; grant it those privileges';

const SELECT_PRIVILEGES = `
  SELECT has_table_privilege(removed, 'SELECT') AS "mayRead", has_table_privilege(removed, 'INSERT')
      AND has_table_privilege(removed, 'UPDATE') AND has_table_privilege(removed, 'DELETE') AS "mayWrite",
    has_schema_privilege(current_schema(), 'CREATE') AS "mayCreate",
    has_table_privilege(to_regclass('rss_catalog'), 'DELETE') AS "hasCatalog"
  FROM to_regclass('rss_feeds_removed') removed`;
/** `mayRead` and `mayWrite` are null while the table does not exist. */
type Privileges = Record<'mayRead' | 'mayWrite' | 'mayCreate' | 'hasCatalog', boolean | null>;

const TOMBSTONE_VALUES =
  'unnest($1::text[], $2::timestamptz[], $3::text[], $4::text[]) AS gone (href, at, successor, reason)';
const IS_OUTDATED = "feed.rss_href = gone.href AND coalesce(feed.fetched::timestamptz, '-infinity') <= gone.at";
const SUCCESSOR_EXISTS = 'EXISTS (SELECT FROM rss_feeds other WHERE other.rss_href = gone.successor)';
const NULL_ASSIGNMENTS = COLUMNS.filter((name) => !/^(?:rss_href|exception_)/.test(name)).map(
  (name) => `${name} = NULL`,
);

// Renaming, where possible, preserves user-defined columns.
const RENAME_ROWS = `UPDATE rss_feeds feed SET rss_href = gone.successor FROM ${TOMBSTONE_VALUES} WHERE ${IS_OUTDATED} AND NOT ${SUCCESSOR_EXISTS}`;
const createDeleteStatement = (table: string) =>
  `DELETE FROM ${table} feed USING ${TOMBSTONE_VALUES} WHERE ${IS_OUTDATED}`;
const CLEAR_ROWS = `UPDATE rss_feeds feed SET ${NULL_ASSIGNMENTS}, exception_class = 'RobotsDisallowed', exception_text = gone.reason
  FROM ${TOMBSTONE_VALUES} WHERE ${IS_OUTDATED} AND (feed.fetched IS NOT NULL OR feed.exception_class IS NULL)`;
const WRITE_TOMBSTONES = [
  `DELETE FROM rss_feeds_removed old USING ${TOMBSTONE_VALUES} WHERE old.rss_href = gone.href`,
  `UPDATE rss_feeds_removed old SET successor = gone.successor FROM ${TOMBSTONE_VALUES} WHERE old.successor = gone.href`,
  `INSERT INTO rss_feeds_removed SELECT href, at, successor FROM ${TOMBSTONE_VALUES}`,
];

/** A row whose successor is in neither `rss_feeds` nor `incoming` is kept, because the user has emptied the table. */
const DELETE_OUTDATED = [
  'gone.successor IS NULL',
  SUCCESSOR_EXISTS,
  'gone.successor <> gone.rss_href AND EXISTS (SELECT FROM incoming other WHERE other.rss_href = gone.successor)',
].map(
  (condition) => `DELETE FROM incoming USING rss_feeds_removed gone
    WHERE gone.rss_href = incoming.rss_href AND coalesce(incoming.fetched, '-infinity') <= gone.removed_at AND ${condition}`,
);

const getPrivileges = async (client: pg.Client) =>
  (await client.query<Privileges>(SELECT_PRIVILEGES)).rows[0] as Privileges;

/**
 * Deletes from `incoming` the rows that were removed, moved or disallowed after they were fetched. Returns their count.
 */
export async function deleteOutdatedRows({ client }: FeedTable): Promise<number> {
  if (!(await getPrivileges(client)).mayRead) return 0;
  let count = 0;
  for (const statement of DELETE_OUTDATED) count += (await client.query(statement)).rowCount ?? 0;
  return count;
}

function createTombstones(changes: readonly TableChange[]) {
  const [moves, removals, bans]: [Tombstone[], Tombstone[], Tombstone[]] = [[], [], []];
  for (const change of changes) {
    const href = change.rss_href;
    if ('removedAt' in change) removals.push({ href, removedAt: change.removedAt, successor: null });
    else {
      const { movedFrom, movedAt = Date.parse(change.fetched ?? '') || Date.now(), forbiddenAt } = change;
      if (movedFrom) moves.push({ href: movedFrom, removedAt: movedAt, successor: href });
      if (forbiddenAt) bans.push({ href, removedAt: forbiddenAt, successor: href, reason: change.exception_text });
    }
  }
  return { moves, removals, bans };
}

/**
 * Renames, deletes and clears the rows that `changes` outdate, and returns whether tombstones were written. Requires
 * the advisory lock.
 */
export async function applyRemovals({ client }: FeedTable, changes: readonly TableChange[]): Promise<boolean> {
  const { moves, removals, bans } = createTombstones(changes);
  const tombstones = dedupeByKey([...bans, ...moves, ...removals], ({ href }) => href);
  if (tombstones.length === 0) return true;
  async function runStatement(statement: string, list: readonly Tombstone[]): Promise<void> {
    if (list.length === 0) return;
    const times = list.map(({ removedAt }) => new Date(removedAt).toISOString());
    const values = [
      list.map((tombstone) => tombstone.href),
      times,
      list.map((tombstone) => tombstone.successor),
      list.map((tombstone) => tombstone.reason),
    ];
    await client.query(statement, values);
  }
  await runStatement(
    RENAME_ROWS,
    dedupeByKey(moves, ({ successor }) => successor ?? ''),
  );
  await runStatement(createDeleteStatement('rss_feeds'), [...moves, ...removals]);
  await runStatement(CLEAR_ROWS, bans);
  const { mayWrite, mayCreate, hasCatalog } = await getPrivileges(client);
  if (hasCatalog) await runStatement(createDeleteStatement('rss_catalog'), [...removals, ...bans]);
  if (mayWrite === null && mayCreate) await client.query(CREATE_REMOVED);
  if (!(mayWrite ?? mayCreate)) return false;
  for (const statement of WRITE_TOMBSTONES) await runStatement(statement, tombstones);
  return true;
}
