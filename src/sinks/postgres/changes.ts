import type { FeedRow } from '../../feed/model.js';

/** A row for `rss_feeds`, with related changes to apply. Times are epoch milliseconds. */
export type TableRow = FeedRow & {
  /** The feed's previous URL, whose row is renamed or deleted. */
  movedFrom?: string;
  /** Default: when the row was fetched. */
  movedAt?: number;
  /** When robots.txt was found to disallow the feed. Data fetched earlier is cleared. */
  forbiddenAt?: number;
  /** The row updates an existing row, and is never inserted. */
  isUpdateOnly?: boolean;
};

/** A feed that was blocked or has opted out. */
export type TableRemoval = { rss_href: string; removedAt: number };

/** The outbox payload of a Postgres output. */
export type TableChange = TableRow | TableRemoval;

/** Returns whether `change` may insert a feed, as opposed to only updating or deleting one. */
export function isFeedInsert(change: TableChange): boolean {
  return !('removedAt' in change || change.isUpdateOnly);
}
