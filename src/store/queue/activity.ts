import { sql } from '../kysely.js';
import type { Db, EngineName } from '../store.js';
import { deleteSetting, readSetting, writeSetting } from './settings.js';

/** What `run` has done besides crawling, since it started. `overdue` counts the feeds that are due and not yet fetched. */
export type RunActivity = {
  updatedAt: number;
  refresh: Record<'updated' | 'unchanged' | 'failed' | 'forbidden' | 'removed' | 'retries' | 'overdue', number>;
  polls: Record<'changed' | 'unchanged' | 'failed' | 'postponed' | 'items' | 'overdue', number>;
  storeBytes: number;
};

const SETTING_KEY = 'run activity';
const SIZE_QUERIES = {
  sqlite: 'select page_count * page_size as bytes from pragma_page_count, pragma_page_size',
  postgres: 'select pg_database_size(current_database()) as bytes',
};

export const saveActivity = (db: Db, activity: RunActivity) => writeSetting(db, SETTING_KEY, activity);
export const readActivity = (db: Db) => readSetting<RunActivity>(db, SETTING_KEY);
export const deleteActivity = (db: Db) => deleteSetting(db, SETTING_KEY);

export async function measureStoreBytes(db: Db, engine: EngineName): Promise<number> {
  const { rows } = await sql.raw<{ bytes: number }>(SIZE_QUERIES[engine]).execute(db);
  return rows[0]?.bytes ?? 0;
}

/** Counts the followed feeds whose poll in `queue` was due by `time`. */
export async function countOverduePolls(db: Db, queue: string, time: number): Promise<number> {
  const query = db
    .selectFrom('tasks')
    .innerJoin('followed', 'followed.key', 'tasks.key')
    .select(db.fn.countAll<number>().as('count'))
    .where('tasks.queue', '=', queue)
    .where('tasks.due', '<=', time);
  return (await query.executeTakeFirstOrThrow()).count;
}
