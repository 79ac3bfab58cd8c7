import { DAY } from '../../common/time.js';
import type { Db } from '../store.js';
import { deleteSetting, readSetting, readSettings, writeSetting } from './settings.js';

/** How often a process has crashed while parsing one document, and when it last did. */
type CrashRecord = { count: number; lastCrashAt: number };

const PREFIX = 'crash ';
const CRASH_RECORD_TTL_MS = 30 * DAY;

export async function incrementCrashCount(tx: Db, document: string, now: number): Promise<void> {
  const count = (await readSetting<CrashRecord>(tx, PREFIX + document))?.count ?? 0;
  await writeSetting(tx, PREFIX + document, { count: count + 1, lastCrashAt: now } satisfies CrashRecord);
}

export function deleteCrashCount(tx: Db, document: string): Promise<void> {
  return deleteSetting(tx, PREFIX + document);
}

/** Returns crash counts by document, and deletes expired ones. */
export async function readCrashCounts(db: Db, now: number): Promise<Map<string, number>> {
  const counts = new Map<string, number>();
  for (const [document, { count, lastCrashAt }] of await readSettings<CrashRecord>(db, PREFIX)) {
    if (lastCrashAt > now - CRASH_RECORD_TTL_MS) counts.set(document, count);
    else await deleteCrashCount(db, document);
  }
  return counts;
}
