import { WEEK } from '../../common/time.js';
import { MAX_SAMPLED_ENTRIES } from '../../feed/row.js';
import { executeInBatches } from '../batches.js';
import { sql } from '../kysely.js';
import { readIds } from '../search/query.js';
import type { Db } from '../store.js';
import { formatIdList } from './records.js';
import { removeFromCatalog } from './removals.js';
import type { CatalogTables } from './tables.js';

/** The validators of the last response, when it was received, and the date of its newest entry. */
export type StoredValidators = {
  etag: string | null;
  lastModified: string | null;
  receivedAt: number;
  newestItemAt: number;
};

const TIMING_COLUMNS = ['state', 'checked_at', 'article_at', 'added_at', 'posts_per_week'] as const;
export type FeedTiming = Pick<CatalogTables['feeds'], (typeof TIMING_COLUMNS)[number]>;

const wasCheckedBefore = (time: number) => sql<boolean>`checked_at <= ${Math.max(Math.floor(time), 0)}`;

/** Returns the ids of feeds whose last fetch attempt was at or before `time`, or that have had none. */
export function listIdsCheckedBefore(db: Db, time: number): Promise<number[]> {
  return readIds(db, sql`select id from feeds where ${wasCheckedBefore(time)} order by id`);
}

export function listFeedsCheckedBefore(db: Db, time: number, ids: readonly number[]) {
  const query = db.selectFrom('feeds').select(['id', 'rss_href']).where('id', 'in', formatIdList(ids));
  return query.where(wasCheckedBefore(time)).orderBy('id').execute();
}

export async function listUrlsDisallowedSince(db: Db, time: number): Promise<string[]> {
  const query = db.selectFrom('feeds').select('rss_href').where('exception_class', '=', 'RobotsDisallowed');
  return (await query.where('checked_at', '>', time).execute()).map(({ rss_href }) => rss_href);
}

export function listFeedTimings(db: Db, afterId: number, limit: number) {
  const query = db.selectFrom('feeds').select(['id', 'rss_href', ...TIMING_COLUMNS]);
  return query.where('id', '>', afterId).orderBy('id').limit(limit).execute();
}

/** A feed without metadata gets no validators, since a 304 response would not fill it. */
export async function getValidatorsByUrl(db: Db, hrefs: readonly string[]): Promise<Map<string, StoredValidators>> {
  const columns = [
    'etag',
    'last_modified as lastModified',
    'checked_at as receivedAt',
    'article_at as newestItemAt',
  ] as const;
  const query = db.selectFrom('feeds').select(['rss_href', 'content_length', ...columns]);
  const rows = await executeInBatches(hrefs, (batch) => query.where('rss_href', 'in', batch));
  return new Map(
    rows.map(({ rss_href, content_length, ...validators }) => [
      rss_href,
      content_length === null ? { ...validators, etag: null, lastModified: null } : validators,
    ]),
  );
}

export async function getLiveFeedsByUrl(db: Db, hrefs: readonly string[]) {
  const query = db
    .selectFrom('feeds')
    .select(['id', 'rss_href as href', 'headlines', 'state', 'checked_at as checkedAt']);
  const feeds = await executeInBatches(hrefs, (batch) => query.where('rss_href', 'in', batch));
  return feeds.filter(({ state }) => state === 'live');
}

/** Returns those of `keys` that have a task in `queue`. */
export async function findQueuedKeys(db: Db, queue: string, keys: readonly string[]): Promise<Set<string | null>> {
  const query = db.selectFrom('tasks').select('key').where('queue', '=', queue);
  const rows = await executeInBatches(keys, (batch) => query.where('key', 'in', batch));
  return new Set(rows.map(({ key }) => key));
}

/** Records a 304 response for each of `hrefs`. The time since a feed's last article caps its `posts_per_week`. */
export async function markFeedsNotModified(db: Db, hrefs: readonly string[], now: number): Promise<void> {
  const intervalCount = sql`case when entry_count < ${sql.lit(MAX_SAMPLED_ENTRIES)} then entry_count else ${sql.lit(MAX_SAMPLED_ENTRIES)} end`;
  const maxPostsPerWeek = sql`round((${intervalCount}) * 1.0 * ${sql.lit(WEEK)} / (${sql.lit(now)} - article_at), 3)`;
  const posts_per_week = sql<number>`case when article_at >= ${sql.lit(now)} then posts_per_week
    when ${maxPostsPerWeek} < posts_per_week then ${maxPostsPerWeek} else posts_per_week end`;
  const changes = { checked_at: now, fetched: new Date(now).toISOString(), posts_per_week };
  await executeInBatches(hrefs, (batch) => db.updateTable('feeds').set(changes).where('rss_href', 'in', batch));
}

/**
 * Changes a feed's URL from `from` to `to`. An existing row at `to` inherits the link count, dates and OPML folders.
 * Anyone can redirect to a feed, so the publisher and adult rating are inherited only if `isOnSameSite`.
 */
export async function moveFeed(db: Db, from: string, to: string, now: number, isOnSameSite = false): Promise<void> {
  const columns = [
    'link_count',
    'first_seen',
    'added_at',
    'folders',
    'publisher',
    'discovered_via',
    'is_adult',
    'is_rated_adult',
  ] as const;
  const getFeed = (href: string) =>
    db.selectFrom('feeds').select(columns).where('rss_href', '=', href).executeTakeFirst();
  const [source, target] = [await getFeed(from), await getFeed(to)];
  if (source) {
    const inherited = isOnSameSite ? source : { publisher: null, is_adult: 0, is_rated_adult: 0 };
    const folders = new Set([target, source].flatMap((feed): string[] => JSON.parse(feed?.folders ?? '[]')));
    await db
      .updateTable('feeds')
      .set({
        rss_href: to,
        link_count: Math.max(source.link_count, target?.link_count ?? 0),
        first_seen: Math.min(source.first_seen, target?.first_seen ?? Infinity),
        added_at: Math.min(source.added_at, target?.added_at ?? Infinity),
        folders: folders.size > 0 ? JSON.stringify([...folders]) : null,
        publisher: target?.publisher ?? inherited.publisher,
        discovered_via: target?.discovered_via ?? source.discovered_via,
        is_adult: inherited.is_adult | (target?.is_adult ?? 0),
        is_rated_adult: inherited.is_rated_adult | (target?.is_rated_adult ?? 0),
        needs_terms: 1,
        revision: sql<number>`revision + 1`,
      })
      .where('rss_href', '=', target ? to : from)
      .execute();
  }
  await removeFromCatalog(db, [{ href: from, reason: 'moved', movedTo: to }], now);
}
