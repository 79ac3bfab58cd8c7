// The types and the upsert clause that the bulk loaders of both engines share.
import { METADATA_COLUMNS } from '../../../feed/model.js';
import { createUnfetchedRow } from '../../../feed/row.js';
import type { EngineName, Store } from '../../store.js';
import { type CatalogEntry, CONTENT_COLUMNS, toFeedColumns } from '../feeds.js';

export type LoadCounts = { added: number; updated: number };
export type FeedColumns = ReturnType<typeof toFeedColumns>;

/** Merges imported feeds into the catalog, in input order. The write lock is held only briefly, for each commit. */
export type FeedLoader = (
  store: Store,
  batches: AsyncIterable<readonly CatalogEntry[]>,
  onCommit: (rows: number, loaded: LoadCounts) => void,
) => Promise<void>;

export const COLUMN_NAMES = Object.keys(
  toFeedColumns({ row: createUnfetchedRow(''), checkedAt: 0, kind: 'site', isRatedAdult: false }, 0),
);

/**
 * The newer fetch wins, and for the same fetch the more complete record. Any metadata wins over a bare URL. A feed that
 * robots.txt disallowed in a request of this store (`checked_at` is set) gets no text from any file.
 */
const SHOULD_REPLACE = `(excluded.fetched > coalesce(feeds.fetched, '')
    and (feeds.fetched is not null or excluded.checked_at > feeds.checked_at)
    and (feeds.checked_at = 0 or coalesce(feeds.exception_class, '') <> 'RobotsDisallowed')
  or excluded.fetched = feeds.fetched and feeds.format is null and excluded.format is not null
  or excluded.fetched = feeds.fetched and feeds.content_length is null and excluded.content_length is not null
  or coalesce(feeds.fetched, feeds.title, feeds.exception_class) is null
    and coalesce(excluded.title, excluded.exception_class) is not null)`;
const DETAIL_COLUMNS = ['headlines', 'format', 'posts_per_week'];

const JSON_ARRAY_SQL = {
  sqlite: { items: (list: string) => `select value from json_each(${list})`, joined: 'json_group_array(value)' },
  postgres: {
    items: (list: string) => `select value from json_array_elements_text(${list}::json)`,
    joined: 'array_to_json(array_agg(value))::text',
  },
};

/**
 * Merges an imported row into the existing one. OPML folders, flags and counts are combined, whichever row is newer.
 */
export function buildOnConflictClause(engine: EngineName): string {
  const { items, joined } = JSON_ARRAY_SQL[engine];
  const addsFolder = `excluded.folders is not null
    and exists (${items('excluded.folders')} except ${items('feeds.folders')})`;
  const allFolders = `select ${joined} from (${items('feeds.folders')} union ${items('excluded.folders')} order by 1) paths`;
  const additions: [column: string, condition: string, value?: string][] = [
    ['folders', addsFolder, `(${allFolders})`],
    ['publisher', 'feeds.publisher is null and excluded.publisher is not null'],
    ['discovered_via', 'feeds.discovered_via is null and excluded.discovered_via is not null'],
    ['is_adult', 'excluded.is_adult > feeds.is_adult'],
    ['is_rated_adult', 'excluded.is_adult > feeds.is_adult'],
    ['link_count', 'excluded.link_count > feeds.link_count'],
    ['last_seen', 'excluded.last_seen > coalesce(feeds.last_seen, 0)'],
    ['first_seen', 'excluded.first_seen < feeds.first_seen'],
    ['added_at', 'excluded.added_at < feeds.added_at'],
  ];
  const changes: typeof additions = [
    ...CONTENT_COLUMNS.filter((column) => column !== 'needs_terms').map((column): [string, string] => [
      column,
      SHOULD_REPLACE,
    ]),
    ...DETAIL_COLUMNS.map((column): [string, string] => [
      column,
      `excluded.${column} is not null and ${SHOULD_REPLACE}`,
    ]),
    // A record with `content_length` has all metadata, so its nulls replace stored values too.
    ...METADATA_COLUMNS.map((column): [string, string] => [
      column,
      `(excluded.${column} is not null or excluded.content_length is not null) and ${SHOULD_REPLACE}`,
    ]),
    ['kind', `excluded.kind <> 'site' and ${SHOULD_REPLACE}`],
    ...additions,
  ];
  const assignments = changes.map(
    ([column, condition, value = `excluded.${column}`]) =>
      `${column} = case when ${condition} then ${value} else feeds.${column} end`,
  );
  return `on conflict (rss_href) do update set ${assignments.join(', ')}, needs_terms = 1, revision = feeds.revision + 1
    where ${[SHOULD_REPLACE, ...additions.map(([, condition]) => condition)].join(' or ')}`;
}
