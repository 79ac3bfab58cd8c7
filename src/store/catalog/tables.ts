import type { Generated } from 'kysely';
import type { FeedFormat, FeedMetadata, FeedRow, Via } from '../../feed/model.js';

export type FeedKind = 'site' | 'podcast' | 'social' | 'video';
/** The result of the last fetch. A feed that robots.txt disallows is `unfetched`. */
export type FeedState = 'live' | 'empty' | 'failed' | 'unfetched';
/** `unlisted` comes from the feed's `itunes:block` or `podcast:block`, and `noindex` from its home page. */
export type OptOut = 'unlisted' | 'noindex';
export type ExclusionReason = OptOut | 'blocked';
export type RemovalReason = ExclusionReason | 'moved' | 'discontinued';

/** Times are epoch milliseconds, and flags are 0 or 1. */
export type CatalogTables = {
  feeds: Omit<FeedRow & FeedMetadata, 'tags' | 'has_full_text' | 'supports_conditional_get'> & {
    id: Generated<number>;
    /** JSON, like `headlines` and `folders`. */
    tags: string | null;
    headlines: string | null;
    /** The paths of the OPML folders that it was imported from, such as `Tech/Linux`. */
    folders: string | null;
    posts_per_week: number | null;
    publisher: string | null;
    format: FeedFormat | null;
    has_full_text: number | null;
    supports_conditional_get: number | null;
    discovered_via: Via | null;
    /** Whether `title` and `subtitle` come from an imported list, where the user may have written them. */
    has_list_title: Generated<number>;
    kind: FeedKind;
    state: FeedState;
    /** The declared language without its region, unless language detection has overridden it. */
    language_code: string | null;
    /** `latest_article_published`, or 0. */
    article_at: number;
    etag: string | null;
    last_modified: string | null;
    /** The time of the last fetch attempt, or 0. Also set if robots.txt disallowed the fetch. */
    checked_at: number;
    /** Whether a refresh has searched for the successor of this feed since it died. */
    is_successor_searched: Generated<number>;
    added_at: number;
    /**
     * From the rating of the feed or its page. `is_adult` also reflects the labels of posts that link to its publisher.
     */
    is_rated_adult: number;
    is_adult: Generated<number>;
    link_count: Generated<number>;
    /** The number of accounts that linked to its publisher in the last seven days, and its ratio to the baseline. */
    weekly_accounts: Generated<number>;
    trend: Generated<number>;
    first_seen: number;
    last_seen: Generated<number | null>;
    /** Writers only set these two flags, so that a crawl pays for neither indexing nor language detection. */
    needs_terms: number;
    needs_language: number;
    /** Incremented when the text changes, so that data derived from an older revision cannot clear a flag. */
    revision: Generated<number>;
  };
  /** `part_of` is the key of the site or publisher block that caused a feed on another host to be blocked. */
  blocks: { kind: 'site' | 'publisher' | 'feed'; key: string; added_at: number; part_of: string | null };
  /** The publishers whose home page has `noindex`. */
  opt_outs: { publisher: string; added_at: number };
  /** Feeds removed from the catalog. `checked_at` is when `reason` was last confirmed. */
  removals: {
    rss_href: string;
    reason: RemovalReason;
    checked_at: number;
    moved_to: string | null;
    disallowed_at: number | null;
    site_href: string | null;
    publisher: string | null;
  };
  /** A feed's indexed terms in order, delimited by spaces. `position` orders feeds by static rank. */
  feed_terms: { position: number; id: number; title: string; about: string; headlines: string };
};
