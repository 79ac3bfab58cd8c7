import { cleanText, truncateText } from '../../feed/text.js';
import {
  deleteFollowed,
  dropUnlistedFeeds,
  type FollowedRow,
  type FollowedUpdate,
  findFollowedByKeys,
  insertFollowed,
  type NewFollowed,
  updateFollowed,
} from '../../store/follow/followed.js';
import type { FeedOrigin } from '../../store/follow/tables.js';
import { addTasks, deleteTasksByKey } from '../../store/queue/tasks.js';
import type { Db } from '../../store/store.js';
import { computeUrlKey } from '../../url/user-input.js';
import { createPollTask, FOLLOW_QUEUE } from '../tasks.js';

export type Subscription = {
  url: string;
  name?: string;
  category?: string;
  siteUrl?: string;
  /** The URL of the page or OPML list through which the feed was found. */
  via?: string;
  publisher?: string;
  /** Epoch milliseconds up to which another tool has delivered the feed's items. */
  deliveredUntil?: number;
};

export const DEFAULT_CATEGORY = 'unknown';
const MAX_LABEL_LENGTH = 200;

function normalizeLabel(text: string | undefined): string | undefined {
  return truncateText(cleanText(text ?? ''), MAX_LABEL_LENGTH) || undefined;
}

function createFollowedRow(feed: Subscription, origin: FeedOrigin, now: number): NewFollowed {
  return {
    key: computeUrlKey(feed.url),
    url: feed.url,
    via_key: feed.via ? computeUrlKey(feed.via) : null,
    origin,
    dropped_at: null,
    name: normalizeLabel(feed.name) ?? null,
    category: normalizeLabel(feed.category) ?? DEFAULT_CATEGORY,
    site_url: feed.siteUrl ?? null,
    publisher: feed.publisher ?? null,
    delivered_until: feed.deliveredUntil ?? null,
    changed_at: now,
  };
}

/**
 * Returns the columns that change when an existing feed is subscribed again. Origin 'added' takes precedence over the
 * others.
 */
function computeRowChange(row: FollowedRow, feed: Subscription, origin: FeedOrigin): FollowedUpdate {
  const requested: FollowedUpdate = { dropped_at: null, publisher: feed.publisher };
  if (row.read_at === null) requested.delivered_until = feed.deliveredUntil;
  if (origin === 'added' || row.origin !== 'added') {
    const via_key = feed.via && computeUrlKey(feed.via);
    Object.assign(requested, {
      origin,
      via_key,
      site_url: feed.siteUrl,
      name: normalizeLabel(feed.name),
      category: normalizeLabel(feed.category),
    });
  }
  if (origin === 'added' && row.is_gone) Object.assign(requested, { is_gone: 0, failures: 0, failure: null });
  const isChanged = ([name, value]: [string, unknown]) =>
    value !== undefined && value !== row[name as keyof FollowedRow];
  return Object.fromEntries(Object.entries(requested).filter(isChanged));
}

/** Returns the row for each of `keys`, matching either the original URL or the URL that the feed has moved to. */
export async function getFollowedByUrlKey(db: Db, keys: readonly string[]): Promise<Map<string, FollowedRow>> {
  const moved = (await findFollowedByKeys(db, 'moved_key', keys)).map((row) => [row.moved_key as string, row] as const);
  return new Map([...moved, ...(await findFollowedByKeys(db, 'key', keys)).map((row) => [row.key, row] as const)]);
}

/** Starts polling `feeds`. Returns the URLs that are new to `origin`, and the keys of all feeds. */
export async function subscribeFeeds(
  tx: Db,
  feeds: readonly Subscription[],
  origin: FeedOrigin,
): Promise<{ added: string[]; keys: Set<string> }> {
  const now = Date.now();
  // If a feed is listed twice, its first name and its first category are used.
  const byKey = new Map<string, Subscription>();
  for (const feed of feeds) {
    const key = computeUrlKey(feed.url);
    const first = byKey.get(key) ?? feed;
    byKey.set(key, { ...first, name: first.name || feed.name, category: first.category || feed.category });
  }
  const existingRows = await getFollowedByUrlKey(tx, [...byKey.keys()]);
  const newRows = [...byKey]
    .filter(([key]) => !existingRows.has(key))
    .map(([, feed]) => createFollowedRow(feed, origin, now));
  const resumedRows: FollowedRow[] = [];
  const added = newRows.map(({ url }) => url);
  for (const [key, row] of existingRows) {
    const change = computeRowChange(row, byKey.get(key) as Subscription, origin);
    if (Object.keys(change).length === 0) continue;
    await updateFollowed(tx, row.key, { ...change, changed_at: now });
    if (!(change.is_gone ?? row.is_gone)) resumedRows.push(row);
    if (change.origin || change.is_gone === 0) added.push(row.url);
  }
  await insertFollowed(tx, newRows);
  const rowsToPoll = [...newRows, ...resumedRows];
  await addTasks(
    tx,
    FOLLOW_QUEUE,
    rowsToPoll.map((row) => createPollTask(row)),
  );
  return { added, keys: new Set([...newRows, ...existingRows.values()].map(({ key }) => key)) };
}

/** Makes `feeds` the only subscriptions of `origin`, whose sources `process` reads again on each run. */
export async function replaceSubscriptions(
  tx: Db,
  feeds: readonly Subscription[],
  origin: 'given' | 'mongodb',
): Promise<void> {
  const { keys } = await subscribeFeeds(tx, feeds, origin);
  await deleteTasksByKey(tx, FOLLOW_QUEUE, await dropUnlistedFeeds(tx, origin, keys, Date.now()));
}

/** Stores the state of `feeds` without polling them, in case they are later passed to `process`. */
export async function saveInactiveFeeds(tx: Db, feeds: readonly Subscription[]): Promise<void> {
  const now = Date.now();
  await insertFollowed(
    tx,
    feeds.map((feed) => ({ ...createFollowedRow(feed, 'given', now), dropped_at: now })),
  );
}

/** Deletes the feeds with these `keys`. Their items that are already in an outbox are still delivered. */
export async function unsubscribeFeeds(tx: Db, keys: readonly string[]): Promise<void> {
  await deleteTasksByKey(tx, FOLLOW_QUEUE, keys);
  await deleteFollowed(tx, keys);
}
