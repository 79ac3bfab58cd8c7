import { formatIdList, SEARCHABLE_COLUMNS } from '../catalog/records.js';
import { sql } from '../kysely.js';
import type { Db, EngineName } from '../store.js';
import type { FeedTerms } from './term-matching.js';
import { queueVectors } from './vectors.js';

/** The columns that mark a feed's derived data as out of date. */
export type PendingFlag = 'needs_terms' | 'needs_language';
type FeedRevision = { id: number; revision: number };

// A literal, since a partial index is not used for a parameter.
const isFlagSet = (flag: PendingFlag) => sql<boolean>`${sql.ref(flag)} = 1`;

export async function countPendingFeeds(db: Db, flag: PendingFlag): Promise<number> {
  const query = db.selectFrom('feeds').select(db.fn.countAll<number>().as('count')).where(isFlagSet(flag));
  return (await query.executeTakeFirstOrThrow()).count;
}

function selectPendingFeeds(db: Db, flag: PendingFlag, afterId: number, limit: number) {
  const query = db.selectFrom('feeds').select(['id', 'revision']);
  return query.where(isFlagSet(flag)).where('id', '>', afterId).orderBy('id').limit(limit);
}

export function listFeedsNeedingTerms(db: Db, afterId: number, limit: number) {
  const columns = [...SEARCHABLE_COLUMNS, 'state', 'article_at', 'link_count'] as const;
  return selectPendingFeeds(db, 'needs_terms', afterId, limit).select(columns).execute();
}

export function listFeedsNeedingLanguage(db: Db, afterId: number, limit: number) {
  const columns = ['title', 'subtitle', 'headlines', 'language_code'] as const;
  return selectPendingFeeds(db, 'needs_language', afterId, limit).select(columns).execute();
}

const toIdList = (feeds: readonly FeedRevision[]) => formatIdList(feeds.map(({ id }) => id));

/** Clears `flag` on the feeds whose revision is unchanged since they were read, and returns those feeds. */
async function clearFlag<Feed extends FeedRevision>(
  tx: Db,
  flag: PendingFlag,
  feeds: readonly Feed[],
): Promise<Feed[]> {
  const clearedIds = new Set<number>();
  for (const [revision, group] of Map.groupBy(feeds, (feed) => feed.revision)) {
    const update = tx
      .updateTable('feeds')
      .set(flag, 0)
      .where('id', 'in', toIdList(group))
      .where('revision', '=', revision);
    for (const { id } of await update.returning('id').execute()) clearedIds.add(id);
  }
  return feeds.filter(({ id }) => clearedIds.has(id));
}

/** Every search scans the GIN index's pending entries, so only a bulk insert may let them grow to the default 4 MB. */
const MIN_BULK_ROW_COUNT = 2000;

type IndexEntry = FeedRevision & FeedTerms & { position: number };

export async function saveTerms(tx: Db, engine: EngineName, feeds: readonly IndexEntry[]): Promise<void> {
  const current = await clearFlag(tx, 'needs_terms', feeds);
  await tx.deleteFrom('feed_terms').where('id', 'in', toIdList(current)).execute();
  await queueVectors(tx, current);
  // FTS5 starts a new segment with each statement, and whenever a row is inserted out of order.
  const rows = current
    .sort((a, b) => a.position - b.position)
    .map(({ position, id, title, about, headlines }) => [position, id, title, about, headlines]);
  if (engine === 'postgres' && rows.length < MIN_BULK_ROW_COUNT)
    await sql`set local gin_pending_list_limit = '128kB'`.execute(tx);
  const elements = sql.raw(engine === 'sqlite' ? 'json_each' : 'json_array_elements');
  await sql`insert into feed_terms (position, id, title, about, headlines)
    select cast(value ->> 0 as bigint), cast(value ->> 1 as bigint), value ->> 2, value ->> 3, value ->> 4
    from ${elements}(${JSON.stringify(rows)})`.execute(tx);
}

/** `detected` is set where it should replace the declared language. */
export async function saveLanguages(tx: Db, feeds: readonly (FeedRevision & { detected?: string })[]): Promise<void> {
  for (const [detected, group] of Map.groupBy(await clearFlag(tx, 'needs_language', feeds), (feed) => feed.detected)) {
    if (!detected) continue;
    await tx
      .updateTable('feeds')
      .set({ language_code: detected, needs_terms: 1, revision: sql`revision + 1` })
      .where('id', 'in', toIdList(group))
      .execute();
  }
}
