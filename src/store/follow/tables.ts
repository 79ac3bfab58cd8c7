import type { Generated } from 'kysely';

/** `added` feeds stay until they are removed. The others are polled while `process` is given them. */
export type FeedOrigin = 'added' | 'given' | 'mongodb';

/** Times are epoch milliseconds. */
export type FollowTables = {
  followed: {
    /** A hash of `url`, which may be secret or too long for an index. Also the key of the feed's task. */
    key: string;
    url: string;
    /** The target of a permanent redirect, and its hash. */
    moved_to: string | null;
    moved_key: string | null;
    /** The hash of the page or OPML URL through which the feed was found. */
    via_key: string | null;
    /** The list's `htmlUrl`, or else the feed's own link. */
    site_url: string | null;
    /** The URL of a dead feed's successor. Empty if the search found none, and null before it. */
    successor: string | null;
    origin: FeedOrigin;
    /** When `process` was first run without this feed; null while it is polled. */
    dropped_at: number | null;
    name: string | null;
    title: string | null;
    category: string;
    /** MongoDB's `publisherName`. */
    publisher: string | null;
    /** An output's first poll skips items up to this time, which another tool has delivered. */
    delivered_until: number | null;
    polled_at: number | null;
    /** When the last poll that succeeded began. */
    read_at: number | null;
    failures: Generated<number>;
    failure: string | null;
    is_gone: Generated<number>;
    /** The date of the newest item, and when the items, name or category last changed. */
    newest_at: Generated<number>;
    changed_at: number;
    /** JSON: validators, interval and hints. */
    polling: string | null;
    /** 1 if the feed changed while only `fountain run` polled it, so the outputs of `process` may lack its items. */
    has_undelivered_items: Generated<number>;
  };
  /** The large columns, which a poll of an unchanged feed never reads. Both are JSON. */
  followed_items: { key: string; seen: string; newest: string };
};

export type ArchiveTables = {
  /** The feeds that have archived items. A row outlives its row in `followed`, whose `key` it shares. */
  archive_feeds: {
    id: Generated<number>;
    key: string;
    /** Without credentials. */
    url: string;
    title: string | null;
    language_code: string | null;
    category: string;
    /** The engine whose index has the feed's items under `category`; null while they are being reindexed. */
    indexed_by: string | null;
  };
  archive_items: {
    /** The item's time, to the second, plus a sequence number. The index thus returns matches in time order. */
    id: number;
    feed_id: number;
    /** The id of the item's event. */
    key: string;
    found_at: number;
    published_at: number | null;
    title: string | null;
    link: string | null;
    author: string | null;
    enclosure: string | null;
    text: string;
  };
  /** The full-text index. `rowid` is the item's id. */
  archive_search: { rowid: number; terms: string };
};

export type AlertTables = {
  /** One row for each URL and pattern in an alerts file. */
  alert_watches: {
    /** The task queue of the file. */
    queue: string;
    /** A hash of the URL and the pattern. */
    key: string;
    /** When the file last listed the rule, in epoch milliseconds. */
    listed_at: number;
    /** JSON: where the feed was found, and the validators of the document that `seen` covers. */
    polling: string;
    seen: string;
  };
};
