import type { Db } from '../store.js';
import { readSetting, writeSetting } from './settings.js';

const SETTING_KEY = 'answered origins';
const MAX_PROBE_URL_COUNT = 12;
const SCANNED_FEED_COUNT = 2000;

/** Saves `origins` that responded in this run, ahead of those from earlier runs. */
export async function saveProbeUrls(tx: Db, origins: readonly string[]): Promise<void> {
  const previousOrigins = (await readSetting<string[]>(tx, SETTING_KEY)) ?? [];
  await writeSetting(tx, SETTING_KEY, [...new Set([...origins, ...previousOrigins])].slice(0, MAX_PROBE_URL_COUNT));
}

/** Returns URLs that have responded before. If one responds now, the local network is up and a silent site is down. */
export async function readProbeUrls(db: Db): Promise<string[]> {
  const { lastId } = await db.selectFrom('feeds').select(db.fn.max('id').as('lastId')).executeTakeFirstOrThrow();
  // Scans a random id range of the catalog, and a short one, since few feeds may be live.
  const start = Math.floor(Math.random() * Math.max((lastId ?? 0) - SCANNED_FEED_COUNT, 0));
  const idRange = db.selectFrom('feeds').select(['rss_href as url', 'state']).where('id', '>', start).orderBy('id');
  const live = db
    .selectFrom(idRange.limit(SCANNED_FEED_COUNT).as('id_range'))
    .select('url')
    .where('state', '=', 'live');
  const followed = db.selectFrom('followed').select('url').where('read_at', 'is not', null).where('failures', '=', 0);
  const rows = [
    ...(await live.limit(MAX_PROBE_URL_COUNT / 2).execute()),
    ...(await followed
      .where('dropped_at', 'is', null)
      .limit(MAX_PROBE_URL_COUNT / 2)
      .execute()),
  ];
  return [...new Set([...((await readSetting<string[]>(db, SETTING_KEY)) ?? []), ...rows.map(({ url }) => url)])];
}
