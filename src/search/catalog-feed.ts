import {
  COLUMNS,
  type FeedFormat,
  type FeedMetadata,
  type FeedRow,
  METADATA_COLUMNS,
  type Via,
} from '../feed/model.js';
import type { Headline } from '../feed/row.js';
import { readRecords } from '../store/catalog/records.js';
import type { FeedKind, FeedState } from '../store/catalog/tables.js';
import type { StoreReader } from '../store/search/select.js';
import { formatFrequency } from './filter.js';

/** A feed's 17 columns, and the catalog's additional fields. */
export type CatalogFeed = FeedRow &
  FeedMetadata & {
    /** The feed's primary key in this store. */
    id: number;
    kind: FeedKind;
    state: FeedState;
    /** The declared language without its region, or the detected one. */
    language_code: string | null;
    is_adult: boolean;
    /**
     * The number of links to its publisher that crawls have seen. An account counts once a day, and a listed URL once.
     */
    link_count: number;
    /** The estimated number of accounts that linked to its publisher in the last seven days. */
    weekly_accounts: number;
    posts_per_week: number | null;
    /** A label for `posts_per_week`, such as "about weekly". */
    frequency: string | null;
    /** The paths of the OPML folders that it was imported from. */
    folders: string[] | null;
    added_at: string;
    /** How a crawl first found it. */
    discovered_via: Via | null;
    /** In search results: the headline that contains the search's words. */
    matchedHeadline?: Headline;
  };

export type FeedDetails = CatalogFeed & {
  format: FeedFormat | null;
  headlines: Headline[];
  /** The site or account that publishes it. Null until a crawl has found the feed. */
  publisher: string | null;
  first_seen: string;
  /** When a link to its publisher was last seen. */
  last_seen: string | null;
};

const SUMMARY_COLUMNS = [
  ...COLUMNS,
  'kind',
  'state',
  'language_code',
  'is_adult',
  'link_count',
  'weekly_accounts',
  'posts_per_week',
  'folders',
  'added_at',
  ...METADATA_COLUMNS,
  'discovered_via',
] as const;
const DETAIL_COLUMNS = [...SUMMARY_COLUMNS, 'format', 'headlines', 'first_seen', 'last_seen', 'publisher'] as const;

function addFrequency<Feed extends { posts_per_week: number | null }>(feed: Feed) {
  return { ...feed, frequency: formatFrequency(feed.posts_per_week) };
}

/** Like `getFeedDetailsByIds`, without the detail columns. */
export async function getCatalogFeedsByIds(store: StoreReader, ids: readonly number[]): Promise<CatalogFeed[]> {
  return (await store.execute((db) => readRecords(db, ids, SUMMARY_COLUMNS))).map(addFrequency);
}

/** Returns the feeds in the order of `ids`, skipping ids that no longer exist. */
export async function getFeedDetailsByIds(store: StoreReader, ids: readonly number[]): Promise<FeedDetails[]> {
  const feeds = await store.execute((db) => readRecords(db, ids, DETAIL_COLUMNS));
  return feeds.map((feed) => addFrequency({ ...feed, headlines: feed.headlines ?? [] }));
}

export async function getFeedDetails(store: StoreReader, id: number): Promise<FeedDetails | undefined> {
  return (await getFeedDetailsByIds(store, [id]))[0];
}
