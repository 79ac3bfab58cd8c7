import { hashFnv1a } from '../../common/fnv.js';
import { executeInBatches } from '../batches.js';
import { sql } from '../kysely.js';
import type { Db } from '../store.js';

/** Part of the stored format: tasks carry their shard. */
export const SHARD_COUNT = 256;
const READY = 0;
const LARGE_PAYLOAD_BYTES = 64 * 1024;

export type NewTask<Payload> = {
  /** The site that the task's next request goes to. */
  site: string;
  /** Two tasks of one site with the same key, such as a publisher or a host, never run concurrently. */
  concurrencyKey: string;
  payload: Payload;
  /** A task whose key is already in the queue is not added. */
  key?: string;
  /** Epoch milliseconds. Default: immediately. */
  due?: number;
  attempts?: number;
};
export type Task<Payload> = {
  id: number;
  shard: number;
  site: string;
  concurrencyKey: string;
  attempts: number;
  /** The number of consecutive exceptions that the task's handler has thrown. */
  faults: number;
  /** The payload size if it is at least `LARGE_PAYLOAD_BYTES`, and otherwise 0. */
  largeBytes: number;
  payload: Payload;
};
/** A position in the round-robin order of sites. */
export type QueuePosition = { shard: number; site: string };
/** The columns of a task that the index covers. */
export type TaskIndexEntry = QueuePosition & { id: number };

/** FNV-1a, folded. */
export function computeShard(site: string): number {
  const hash = hashFnv1a(site);
  return ((hash ^ (hash >>> 16)) >>> 0) % SHARD_COUNT;
}

function toTaskColumns({ site, concurrencyKey, payload, due = READY, attempts = 0 }: NewTask<unknown>, now: number) {
  return {
    due: due <= now ? READY : Math.ceil(due),
    shard: computeShard(site),
    site,
    subject: concurrencyKey,
    attempts,
    payload: JSON.stringify(payload),
  };
}

export async function addTasks<Payload>(db: Db, queue: string, tasks: readonly NewTask<Payload>[]): Promise<void> {
  const now = Date.now();
  const insert = db.insertInto('tasks').onConflict((on) => on.doNothing());
  const toRow = (task: NewTask<Payload>) => ({ queue, key: task.key ?? null, ...toTaskColumns(task, now) });
  await executeInBatches(tasks, (batch) => insert.values(batch.map(toRow)));
}

/** Replaces task `id` with its `next` step. A task that was deleted in the meantime stays deleted. */
export async function continueTask(db: Db, id: number, next: NewTask<unknown>, faults = 0): Promise<void> {
  await db
    .updateTable('tasks')
    .set({ ...toTaskColumns(next, Date.now()), faults })
    .where('id', '=', id)
    .execute();
}

export async function deleteTasks(db: Db, ids: readonly number[]): Promise<void> {
  await executeInBatches(ids, (batch) => db.deleteFrom('tasks').where('id', 'in', batch));
}

export async function deleteTasksByKey(db: Db, queue: string, keys: readonly string[]): Promise<void> {
  await executeInBatches(keys, (batch) => db.deleteFrom('tasks').where('queue', '=', queue).where('key', 'in', batch));
}

/** Marks the tasks that are due by `time` as ready, and returns whether there were any. */
export async function releaseTasks(db: Db, queue: string, time: number, shards?: readonly number[]): Promise<boolean> {
  if (shards?.length === 0) return false;
  let dueTasks = db
    .selectFrom('tasks')
    .select('id')
    .where('queue', '=', queue)
    .where('due', '>', READY)
    .where('due', '<=', time);
  if (shards) dueTasks = dueTasks.where('shard', 'in', shards);
  // Reading first avoids the write lock when there is nothing to do.
  if (!(await dueTasks.limit(1).executeTakeFirst())) return false;
  await db.updateTable('tasks').set({ due: READY }).where('id', 'in', dueTasks).execute();
  return true;
}

/** Marks the tasks that are due at exactly one of `dueTimes` as ready. */
export async function releaseTasksDueAt(db: Db, queue: string, dueTimes: readonly number[]): Promise<void> {
  const update = db.updateTable('tasks').set({ due: READY }).where('queue', '=', queue);
  await executeInBatches(dueTimes, (batch) => update.where('due', 'in', batch));
}

function selectReadyTasks(db: Db, queue: string) {
  return db.selectFrom('tasks').select(['id', 'shard', 'site']).where('queue', '=', queue).where('due', '=', READY);
}

/** Returns ready tasks of the sites after `position`, skipping the remaining tasks of `position.site`. */
export async function listReadyTasksAfter(
  db: Db,
  queue: string,
  position: QueuePosition,
  limit: number,
  shards?: readonly number[],
): Promise<TaskIndexEntry[]> {
  if (shards?.length === 0) return [];
  let query = selectReadyTasks(db, queue).where(
    sql<boolean>`(shard, site) >= (${position.shard}, ${`${position.site} `})`,
  );
  if (shards) query = query.where('shard', 'in', shards);
  return query.orderBy('shard').orderBy('site').orderBy('id').limit(limit).execute();
}

export function listReadySiteTasks(
  db: Db,
  queue: string,
  site: string,
  afterId: number,
  limit: number,
): Promise<TaskIndexEntry[]> {
  return selectReadyTasks(db, queue)
    .where('shard', '=', computeShard(site))
    .where('site', '=', site)
    .where('id', '>', afterId)
    .orderBy('id')
    .limit(limit)
    .execute();
}

/**
 * Returns the tasks with `ids`, oldest first. Tasks with large payloads are omitted once those exceed `maxLargeBytes`.
 */
export async function readTasks<Payload>(
  db: Db,
  ids: readonly number[],
  maxLargeBytes = Infinity,
): Promise<Task<Payload>[]> {
  const smallPayload = sql<
    string | null
  >`case when octet_length(payload) < ${sql.lit(LARGE_PAYLOAD_BYTES)} then payload end`;
  const query = db
    .selectFrom('tasks')
    .select(['id', 'shard', 'site', 'subject', 'attempts', 'faults', smallPayload.as('payload')]);
  const tasks: Task<Payload>[] = [];
  let remainingBytes = maxLargeBytes;
  for (const { subject: concurrencyKey, ...row } of await query.where('id', 'in', ids).orderBy('id').execute()) {
    const readFullPayload = () => db.selectFrom('tasks').select('payload').where('id', '=', row.id).executeTakeFirst();
    const text = row.payload ?? (remainingBytes > 0 ? (await readFullPayload())?.payload : undefined);
    if (text === undefined) continue;
    const largeBytes = row.payload === null ? text.length : 0;
    remainingBytes -= largeBytes;
    tasks.push({ ...row, concurrencyKey, largeBytes, payload: JSON.parse(text) });
  }
  return tasks;
}

export async function countTasks(db: Db, queue: string): Promise<{ ready: number; deferred: number }> {
  const count = async (comparison: '=' | '>') => {
    const query = db.selectFrom('tasks').select(db.fn.countAll<number>().as('count'));
    return (await query.where('queue', '=', queue).where('due', comparison, READY).executeTakeFirstOrThrow()).count;
  };
  return { ready: await count('='), deferred: await count('>') };
}

/** Returns the task count of each site with at least `minTaskCount` tasks in `queue`. */
export async function countTasksBySite(db: Db, queue: string, minTaskCount: number): Promise<Map<string, number>> {
  const count = db.fn.countAll<number>();
  const query = db
    .selectFrom('tasks')
    .select(['site', count.as('count')])
    .where('queue', '=', queue);
  const rows = await query.groupBy('site').having(count, '>=', minTaskCount).execute();
  return new Map(rows.map((row) => [row.site, row.count]));
}

/** Moves all tasks of `sourceQueue` into `queue`. */
export async function moveTasks(db: Db, queue: string, sourceQueue: string): Promise<void> {
  await db.updateTable('tasks').set({ queue, key: null }).where('queue', '=', sourceQueue).execute();
}
