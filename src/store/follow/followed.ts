import { DAY } from '../../common/time.js';
import { executeInBatches } from '../batches.js';
import { type Insertable, type Selectable, sql, type Updateable } from '../kysely.js';
import type { Db } from '../store.js';
import type { FeedOrigin, FollowTables } from './tables.js';
import { getTaskKeyPattern } from './task-keys.js';

export type FollowedRow = Selectable<FollowTables['followed']>;
export type FollowedUpdate = Updateable<FollowTables['followed']>;
export type NewFollowed = Insertable<FollowTables['followed']>;

const DROPPED_FEED_TTL_MS = 30 * DAY;

export function readFollowed(db: Db, key: string): Promise<FollowedRow | undefined> {
  return db.selectFrom('followed').selectAll().where('key', '=', key).executeTakeFirst();
}

export function findFollowedByKeys(
  db: Db,
  column: 'key' | 'moved_key' | 'via_key',
  keys: readonly string[],
): Promise<FollowedRow[]> {
  return executeInBatches(keys, (batch) => db.selectFrom('followed').selectAll().where(column, 'in', batch));
}

export async function insertFollowed(db: Db, rows: readonly NewFollowed[]): Promise<void> {
  const insert = db.insertInto('followed').onConflict((on) => on.doNothing());
  await executeInBatches(rows, (batch) => insert.values(batch));
}

export async function updateFollowed(db: Db, key: string, change: FollowedUpdate): Promise<void> {
  await db.updateTable('followed').set(change).where('key', '=', key).execute();
}

export async function deleteFollowed(db: Db, keys: readonly string[]): Promise<void> {
  await executeInBatches(keys, (batch) => db.deleteFrom('followed').where('key', 'in', batch));
  await executeInBatches(keys, (batch) => db.deleteFrom('followed_items').where('key', 'in', batch));
}

/**
 * Drops the feeds of `origin` that are not in `listedKeys`, and returns their keys. Their seen items are kept 30 days.
 */
export async function dropUnlistedFeeds(
  db: Db,
  origin: FeedOrigin,
  listedKeys: ReadonlySet<string>,
  now: number,
): Promise<string[]> {
  const originQuery = db.selectFrom('followed').select(['key', 'dropped_at']).where('origin', '=', origin);
  const unlisted = (await originQuery.execute()).filter(({ key }) => !listedKeys.has(key));
  const dropped = unlisted.filter((row) => row.dropped_at === null).map(({ key }) => key);
  const expired = unlisted.filter((row) => (row.dropped_at ?? now) < now - DROPPED_FEED_TTL_MS).map(({ key }) => key);
  await executeInBatches(dropped, (batch) =>
    db.updateTable('followed').set({ dropped_at: now }).where('key', 'in', batch),
  );
  await deleteFollowed(db, expired);
  return dropped;
}

/** Returns the polled feeds, each with its task's due time: 0 if ready, null if it has no task. */
export async function listFollowedRows(db: Db, queue: string): Promise<(FollowedRow & { due: number | null })[]> {
  return db
    .selectFrom('followed')
    .leftJoin('tasks', (join) => join.onRef('tasks.key', '=', 'followed.key').on('tasks.queue', '=', queue))
    .selectAll('followed')
    .select('tasks.due')
    .where('dropped_at', 'is', null)
    .execute();
}

export async function countFollowed(db: Db): Promise<number> {
  const query = db.selectFrom('followed').select(db.fn.countAll<number>().as('count')).where('dropped_at', 'is', null);
  return (await query.executeTakeFirstOrThrow()).count;
}

/** Makes due the polls of the feeds that changed while only `fountain run` polled them. */
export async function releaseUndeliveredPolls(db: Db, queue: string): Promise<void> {
  const keys = db.selectFrom('followed').select('key').where('has_undelivered_items', '=', 1).where('failures', '=', 0);
  await db.updateTable('tasks').set({ due: 0 }).where('queue', '=', queue).where('key', 'in', keys).execute();
}

function selectArticleTasks(db: Db, queue: string) {
  return db.selectFrom('tasks').where('queue', '=', queue).where('key', 'like', getTaskKeyPattern('article'));
}

export async function countPendingArticles(db: Db, queue: string): Promise<number> {
  return (await selectArticleTasks(db, queue).select(db.fn.countAll<number>().as('count')).executeTakeFirstOrThrow())
    .count;
}

/**
 * Returns, for each publisher with no items pending for `outputs`, the time up to which all its feeds have been read.
 */
export async function getDeliveredTimesByPublisher(
  db: Db,
  queue: string,
  outputs: readonly string[],
): Promise<Map<string, number>> {
  // Items move from feed to task to outbox. Reading in that order misses none that moves between two queries.
  const feeds = await db
    .selectFrom('followed')
    .select(['key', sql<string>`publisher`.as('publisher'), 'read_at', 'has_undelivered_items'])
    .where('publisher', 'is not', null)
    .where('dropped_at', 'is', null)
    .where('is_gone', '=', 0)
    .execute();
  const inTasks = await selectArticleTasks(db, queue).select('key').execute();
  const inOutbox = await db.selectFrom('outbox').select('key').distinct().where('output', 'in', outputs).execute();
  const pendingKeys = new Set([...inTasks.map(({ key }) => key?.split(':')[1]), ...inOutbox.map(({ key }) => key)]);
  const times = new Map<string, number>();
  for (const { key, publisher, read_at, has_undelivered_items } of feeds) {
    const isPending = has_undelivered_items === 1 || pendingKeys.has(key);
    times.set(publisher, Math.min(times.get(publisher) ?? Infinity, isPending ? 0 : (read_at ?? 0)));
  }
  return new Map([...times].filter(([, time]) => time > 0));
}
