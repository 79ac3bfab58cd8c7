import { DAY } from '../../common/time.js';
import { executeInBatches } from '../batches.js';
import type { Db } from '../store.js';
import { getTaskKeyPattern } from './task-keys.js';

/** A rule that is restored to its file within this time repeats no alert. */
const UNLISTED_RULE_TTL_MS = 30 * DAY;

/** Records that the file of `queue` lists the rules `keys`, and deletes rules that have been unlisted for 30 days. */
export async function registerAlertRules(db: Db, queue: string, keys: readonly string[], now: number): Promise<void> {
  const insert = db
    .insertInto('alert_watches')
    .onConflict((on) => on.columns(['queue', 'key']).doUpdateSet({ listed_at: now }));
  const rows = keys.map((key) => ({ queue, key, listed_at: now, polling: '{}', seen: '' }));
  await executeInBatches(rows, (batch) => insert.values(batch));
  const expiry = now - UNLISTED_RULE_TTL_MS;
  const unusedQueues = db
    .selectFrom('alert_watches')
    .select('queue')
    .groupBy('queue')
    .having(db.fn.max('listed_at'), '<', expiry);
  await db.deleteFrom('tasks').where('queue', 'in', unusedQueues).execute();
  await db.deleteFrom('alert_watches').where('listed_at', '<', expiry).execute();
}

/** Returns each rule's `polling` column, by key. */
export async function readAlertPollingStates(db: Db, queue: string): Promise<Map<string, string>> {
  const rows = await db.selectFrom('alert_watches').select(['key', 'polling']).where('queue', '=', queue).execute();
  return new Map(rows.map(({ key, polling }) => [key, polling]));
}

export async function readAlertSeenItems(db: Db, queue: string, key: string): Promise<string | undefined> {
  const query = db.selectFrom('alert_watches').select('seen').where('queue', '=', queue).where('key', '=', key);
  return (await query.executeTakeFirst())?.seen;
}

export async function saveAlertRuleState(
  db: Db,
  queue: string,
  key: string,
  state: { polling: string; seen?: string },
): Promise<void> {
  await db.updateTable('alert_watches').set(state).where('queue', '=', queue).where('key', '=', key).execute();
}

export async function deleteAlertPollTasks(db: Db, queue: string): Promise<void> {
  await db
    .deleteFrom('tasks')
    .where('queue', '=', queue)
    .where('key', 'like', getTaskKeyPattern('alert-poll'))
    .execute();
}

/** Makes deferred entry tasks due immediately. Host backoffs still apply. */
export async function releaseAlertEntryTasks(db: Db, queue: string): Promise<void> {
  await db
    .updateTable('tasks')
    .set({ due: 0 })
    .where('queue', '=', queue)
    .where('key', 'like', getTaskKeyPattern('alert-entry'))
    .execute();
}
