import type { Db } from '../store.js';

/** Settings are small named JSON values, such as cursors and checkpoints. */
export async function readSetting<Value>(db: Db, key: string): Promise<Value | undefined> {
  const row = await db.selectFrom('settings').select('value').where('key', '=', key).executeTakeFirst();
  return row && JSON.parse(row.value);
}

export async function readSettings<Value>(db: Db, prefix: string): Promise<Map<string, Value>> {
  const rows = await db
    .selectFrom('settings')
    .selectAll()
    .where('key', '>=', prefix)
    .where('key', '<', `${prefix}\u{10ffff}`)
    .execute();
  return new Map(rows.map(({ key, value }) => [key.slice(prefix.length), JSON.parse(value)]));
}

export async function writeSetting(db: Db, key: string, setting: unknown): Promise<void> {
  const value = JSON.stringify(setting);
  await db
    .insertInto('settings')
    .values({ key, value })
    .onConflict((on) => on.column('key').doUpdateSet({ value }))
    .execute();
}

/** Returns a setting, and first stores `create()` if it has none. Concurrent callers all get the same value. */
export async function getOrCreateSetting<Value>(db: Db, key: string, create: () => Value): Promise<Value> {
  const setting = await readSetting<Value>(db, key);
  if (setting !== undefined) return setting;
  await db
    .insertInto('settings')
    .values({ key, value: JSON.stringify(create()) })
    .onConflict((on) => on.column('key').doNothing())
    .execute();
  return getOrCreateSetting(db, key, create);
}

export async function deleteSetting(db: Db, key: string): Promise<void> {
  await db.deleteFrom('settings').where('key', '=', key).execute();
}

/** The keys of the settings that `serve` writes even to an empty store. */
export const SERVER_SETTING_KEYS = {
  ownerToken: 'owner token',
  storeId: 'store id',
  model: 'model',
  vectorIndex: 'vector-index',
};
