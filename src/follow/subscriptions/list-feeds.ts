import { OpmlWriter } from '../../feed/opml/opml-writer.js';
import { type FollowedRow, listFollowedRows } from '../../store/follow/followed.js';
import type { FeedOrigin } from '../../store/follow/tables.js';
import type { StoreOptions } from '../../store/store.js';
import { FOLLOW_QUEUE } from '../tasks.js';
import { withFollowStore } from './rss-bridge.js';
import { DEFAULT_CATEGORY } from './subscriptions.js';

/** Times are ISO 8601 in UTC. */
export type FollowedFeed = {
  url: string;
  movedTo: string | null;
  /** The feed that has replaced a dead one on its site. It is not followed. */
  successor: string | null;
  siteUrl: string | null;
  name: string | null;
  category: string;
  origin: FeedOrigin;
  state: 'new' | 'ok' | 'failing' | 'gone';
  /** The reason for the last failed poll, and the number of consecutive failures. */
  failure: string | null;
  failures: number;
  lastPoll: string | null;
  nextPoll: string | null;
};

function getFeedState(row: FollowedRow): FollowedFeed['state'] {
  if (row.is_gone) return 'gone';
  if (row.failures > 0) return 'failing';
  return row.polled_at === null ? 'new' : 'ok';
}

const compareStrings = (a: string, b: string) => Number(a > b) - Number(a < b);
const formatIsoTime = (time: number | null) => (time === null ? null : new Date(time).toISOString());

/** Returns the followed feeds and the sources of the last `process` run, sorted by category and URL. */
export async function listFeeds(options: StoreOptions = {}): Promise<FollowedFeed[]> {
  const rows = await withFollowStore({ mustExist: true, ...options }, (store) =>
    store.execute((db) => listFollowedRows(db, FOLLOW_QUEUE)),
  );
  const now = Date.now();
  return rows
    .sort((a, b) => compareStrings(a.category, b.category) || compareStrings(a.url, b.url))
    .map((row) => ({
      url: row.url,
      movedTo: row.moved_to,
      successor: row.successor || null,
      siteUrl: row.site_url,
      name: row.name ?? row.title,
      category: row.category,
      origin: row.origin,
      state: getFeedState(row),
      failure: row.failure,
      failures: row.failures,
      lastPoll: formatIsoTime(row.polled_at),
      nextPoll: formatIsoTime(row.due === null ? null : Math.max(row.due, now)),
    }));
}

/** Returns an OPML document with a folder per category. `addFeeds` restores the same list from it. */
export function formatFollowedOpml(feeds: readonly FollowedFeed[]): string {
  const opml = new OpmlWriter();
  const lines = feeds
    .toSorted((a, b) => compareStrings(a.category, b.category))
    .map(({ url, movedTo, siteUrl, name, category }) =>
      opml.formatFeed(
        { xmlUrl: movedTo ?? url, title: name, htmlUrl: siteUrl },
        category === DEFAULT_CATEGORY ? [] : [category],
      ),
    );
  return opml.formatHeader('Followed feeds') + lines.join('') + opml.formatFooter();
}
