import {
  COLUMNS,
  type FeedFormat,
  type FeedMetadata,
  type FeedRow,
  METADATA_COLUMNS,
  type Via,
} from '../../feed/model.js';
import { type Headline, isLive } from '../../feed/row.js';
import { dedupeByKey, executeInBatches } from '../batches.js';
import { sql } from '../kysely.js';
import type { Db } from '../store.js';
import { normalizeLanguageCode } from './language-code.js';
import { decodeColumns } from './records.js';
import { deleteFeedTerms, deleteRemovals } from './removals.js';
import type { FeedKind, FeedState, OptOut } from './tables.js';

export type { Headline };

/** The result of one attempt to fetch a feed. JSON-serializable. */
export type CatalogEntry = {
  row: FeedRow;
  /** 0 for a feed with no fetch attempt yet. */
  checkedAt: number;
  publisher?: string;
  kind: FeedKind;
  isRatedAdult: boolean;
  format?: FeedFormat;
  headlines?: Headline[];
  etag?: string;
  lastModified?: string;
  postsPerWeek?: number;
  metadata?: FeedMetadata;
  discoveredVia?: Via;
  folders?: string[];
  /** The feed itself opts out of listing. */
  optOut?: OptOut;
  /** Values imported from another catalog. */
  history?: { languageCode?: string; linkCount?: number; firstSeen?: number; lastSeen?: number; addedAt?: number };
};

export type StoredFeed = { row: FeedRow; checkedAt: number; isAdult: boolean };

/** The columns that every fetch attempt updates. */
const FETCH_RESULT_COLUMNS = [
  'entry_count',
  'status_code',
  'fetched',
  'exception_class',
  'exception_text',
  'state',
  'etag',
  'last_modified',
  'checked_at',
] as const;

/** The columns that a successful fetch replaces. */
export const CONTENT_COLUMNS = [
  ...new Set([
    ...COLUMNS.slice(1),
    ...FETCH_RESULT_COLUMNS,
    ...(['language_code', 'article_at', 'has_list_title', 'needs_terms', 'needs_language'] as const),
  ]),
];

const setFromExcluded = (columns: readonly string[]) =>
  Object.fromEntries(columns.map((column) => [column, sql.ref(`excluded.${column}`)]));

const COMMON_UPDATE = {
  publisher: sql<string>`coalesce(feeds.publisher, excluded.publisher)`,
  discovered_via: sql<Via>`coalesce(feeds.discovered_via, excluded.discovered_via)`,
  is_rated_adult: sql<number>`feeds.is_rated_adult | excluded.is_rated_adult`,
  is_adult: sql<number>`feeds.is_adult | excluded.is_adult`,
};
const FAILURE_UPDATE = { ...setFromExcluded(FETCH_RESULT_COLUMNS), ...COMMON_UPDATE };
const SUCCESS_UPDATE = {
  ...setFromExcluded([...CONTENT_COLUMNS, ...METADATA_COLUMNS, 'headlines', 'format', 'kind', 'posts_per_week']),
  ...COMMON_UPDATE,
  revision: sql<number>`feeds.revision + 1`,
};

export function isDisallowedByRobots(row: Pick<FeedRow, 'exception_class'>): boolean {
  return row.exception_class === 'RobotsDisallowed';
}

export function getFeedState(row: FeedRow): FeedState {
  if (row.exception_class) return isDisallowedByRobots(row) ? 'unfetched' : 'failed';
  if (isLive(row)) return 'live';
  if (Number(row.status_code) >= 400) return 'failed';
  return row.fetched === null && row.entry_count === null ? 'unfetched' : 'empty';
}

/** Whether the entry has text although it shows no sign of a parsed feed. */
function hasListTitle({ row, format }: CatalogEntry): boolean {
  const wasParsed = (row.entry_count ?? format ?? row.updated ?? row.latest_article_published) !== null;
  return !wasParsed && (row.title ?? row.subtitle) !== null;
}

const toFlag = (value: boolean | null = null) => (value === null ? null : Number(value));

/**
 * Returns the column values of a new feed. They are listed explicitly, as spreading `row` doubles the cost of a bulk
 * load.
 */
export function toFeedColumns(entry: CatalogEntry, now: number) {
  const { row, headlines, folders, history, metadata } = entry;
  return {
    rss_href: row.rss_href,
    language: row.language,
    title: row.title,
    subtitle: row.subtitle,
    site_href: row.site_href,
    tags: row.tags && JSON.stringify(row.tags),
    sy_updateperiod: row.sy_updateperiod,
    sy_updatefrequency: row.sy_updatefrequency,
    updated_text: row.updated_text,
    updated: row.updated,
    latest_article_published_text: row.latest_article_published_text,
    latest_article_published: row.latest_article_published,
    entry_count: row.entry_count,
    status_code: row.status_code,
    fetched: row.fetched,
    exception_class: row.exception_class,
    exception_text: row.exception_text,
    headlines: headlines ? JSON.stringify(headlines) : null,
    folders: folders ? JSON.stringify(folders) : null,
    posts_per_week: entry.postsPerWeek ?? null,
    publisher: entry.publisher ?? null,
    format: entry.format ?? null,
    generator: metadata?.generator ?? null,
    image_url: metadata?.image_url ?? null,
    author: metadata?.author ?? null,
    rights: metadata?.rights ?? null,
    hub_url: metadata?.hub_url ?? null,
    podcast_guid: metadata?.podcast_guid ?? null,
    format_version: metadata?.format_version ?? null,
    content_length: metadata?.content_length ?? null,
    has_full_text: toFlag(metadata?.has_full_text),
    supports_conditional_get: toFlag(metadata?.supports_conditional_get),
    oldest_entry_published: metadata?.oldest_entry_published ?? null,
    discovered_via: entry.discoveredVia ?? null,
    has_list_title: Number(hasListTitle(entry)),
    kind: entry.kind,
    state: getFeedState(row),
    language_code: history?.languageCode ?? normalizeLanguageCode(row.language),
    article_at: row.latest_article_published ? Date.parse(row.latest_article_published) : 0,
    etag: entry.etag ?? null,
    last_modified: entry.lastModified ?? null,
    checked_at: entry.checkedAt,
    added_at: history?.addedAt ?? now,
    first_seen: history?.firstSeen ?? now,
    last_seen: history?.lastSeen ?? null,
    link_count: history?.linkCount ?? 0,
    is_rated_adult: Number(entry.isRatedAdult),
    is_adult: Number(entry.isRatedAdult),
    needs_terms: 1,
    needs_language: Number(Boolean(row.title || row.subtitle || headlines?.length)),
  };
}

/** Deletes feeds from the search index immediately. Returns the URLs of those that had any text. */
async function deleteFromSearchIndex(db: Db, hrefs: readonly string[]): Promise<string[]> {
  const query = db.selectFrom('feeds').select(['id', 'rss_href']).where(sql`coalesce(fetched, title)`, 'is not', null);
  const rows = await executeInBatches(hrefs, (batch) => query.where('rss_href', 'in', batch));
  await deleteFeedTerms(db, rows);
  return rows.map(({ rss_href }) => rss_href);
}

async function upsertFeeds(db: Db, entries: readonly CatalogEntry[], update: typeof FAILURE_UPDATE): Promise<void> {
  const insert = db.insertInto('feeds').onConflict((on) => on.column('rss_href').doUpdateSet(update));
  await executeInBatches(entries, (batch) =>
    insert.values(batch.map((entry) => toFeedColumns(entry, entry.checkedAt))),
  );
}

/**
 * Inserts or updates feeds that the listing policy allows. A failed feed keeps its title, dates and headlines, and one
 * that robots.txt disallows loses them. Returns the URLs of the feeds that lost their text.
 */
export async function saveFeeds(db: Db, entries: readonly CatalogEntry[]): Promise<string[]> {
  const getHref = ({ row }: CatalogEntry) => row.rss_href;
  const { failed = [], replacing = [] } = Object.groupBy(dedupeByKey(entries, getHref), ({ row }) =>
    row.exception_class && !isDisallowedByRobots(row) ? 'failed' : 'replacing',
  );
  const disallowedUrls = await deleteFromSearchIndex(
    db,
    replacing.filter(({ row }) => isDisallowedByRobots(row)).map(getHref),
  );
  await deleteRemovals(db, entries.map(getHref));
  await upsertFeeds(db, failed, FAILURE_UPDATE);
  await upsertFeeds(db, replacing, SUCCESS_UPDATE);
  return disallowedUrls;
}

export async function getFeedsByUrl(db: Db, hrefs: readonly string[]): Promise<Map<string, StoredFeed>> {
  const fields = [...COLUMNS, 'is_adult'] as const;
  const query = db.selectFrom('feeds').select(fields).select('checked_at');
  const rows = await executeInBatches(hrefs, (batch) => query.where('rss_href', 'in', batch));
  return new Map(
    decodeColumns(rows, fields).map(({ checked_at, is_adult, ...row }) => [
      row.rss_href,
      { row, checkedAt: checked_at, isAdult: is_adult },
    ]),
  );
}
