import type { Generated } from 'kysely';

/** Times are epoch milliseconds. */
export type CrawlTables = {
  /** The feeds that are in each output or its outbox. */
  sent: { output: string; key: string };
  visited: { key: string; expires: number; findings: string };
  /** `list` is the URL of a blogroll, or of a feed with a podroll. `feed` is the URL as listed. */
  recommendations: { id: Generated<number>; list: string; feed: string; publisher: string | null };
  publishers: {
    key: string;
    link_count: number;
    first_seen: number;
    last_seen: number;
    adult_links: number;
    /** One bit for each bucket of accounts that labelled a link as adult. */
    adult_voters: number;
    /** A serialized `AccountSketch`. */
    sketch: Generated<string | null>;
    weekly_accounts: Generated<number>;
    trend: Generated<number>;
    /** The epoch day for which `weekly_accounts` and `trend` were computed, or null once both are 0. */
    trend_day: Generated<number | null>;
  };
};
