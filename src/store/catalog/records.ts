import type { FeedFormat, FeedMetadata, FeedRow, Via } from '../../feed/model.js';
import type { Headline } from '../../feed/row.js';
import { type RawBuilder, sql } from '../kysely.js';
import type { Db } from '../store.js';
import type { FeedKind, FeedState } from './tables.js';

export const SEARCHABLE_COLUMNS = [
  'rss_href',
  'site_href',
  'publisher',
  'kind',
  'language_code',
  'title',
  'subtitle',
  'tags',
  'folders',
  'headlines',
] as const;

/** Numbers need no quoting, and a literal list is far cheaper than one parameter per id. */
export function formatIdList(ids: readonly number[]): RawBuilder<number> {
  return sql.raw(`(${ids.length > 0 ? ids.map(Number).join() : 'null'})`);
}

/** Returns `rows` in the order of `ids`, skipping the ids that have no row. */
export function orderByIds<Row extends { id: number }>(rows: readonly Row[], ids: readonly number[]): Row[] {
  const rowsById = new Map<number, Row>();
  for (const row of rows) rowsById.set(row.id, row);
  return ids.map((id) => rowsById.get(id)).filter((row) => row !== undefined);
}

/** Every published field of a feed. Timestamps are ISO 8601 in UTC. */
export type FeedRecord = FeedRow &
  FeedMetadata & {
    kind: FeedKind;
    state: FeedState;
    language_code: string | null;
    is_adult: boolean;
    link_count: number;
    format: FeedFormat | null;
    publisher: string | null;
    posts_per_week: number | null;
    folders: string[] | null;
    headlines: Headline[] | null;
    first_seen: string;
    last_seen: string | null;
    added_at: string;
    discovered_via: Via | null;
  };

export type FeedRecordField = keyof FeedRecord;

/** The published fields, and those that only a search or a release reads. */
type DecodedColumns = FeedRecord & { weekly_accounts: number; has_list_title: number };
export type FeedColumn = keyof DecodedColumns;

const parseJson = (text: unknown) => JSON.parse(text as string);
const formatIsoTime = (time: unknown) => new Date(time as number).toISOString();

/** Converts the non-null values of the columns that are stored in another form. */
const COLUMN_DECODERS: Partial<Record<FeedColumn, (stored: unknown) => unknown>> = {
  tags: parseJson,
  folders: parseJson,
  headlines: parseJson,
  is_adult: Boolean,
  has_full_text: Boolean,
  supports_conditional_get: Boolean,
  first_seen: formatIsoTime,
  last_seen: formatIsoTime,
  added_at: formatIsoTime,
};

/** Converts `columns` of `rows`, in place, from their stored form to their form in a record. */
export function decodeColumns<Row extends object, Column extends FeedColumn>(rows: Row[], columns: readonly Column[]) {
  for (const column of columns) {
    const decode = COLUMN_DECODERS[column];
    if (!decode) continue;
    for (const row of rows as Record<string, unknown>[]) if (row[column] !== null) row[column] = decode(row[column]);
  }
  return rows as unknown as (Omit<Row, Column> & Pick<DecodedColumns, Column>)[];
}

/** Returns `columns` of the feeds, in the order of `ids`, skipping ids that no longer exist. */
export async function readRecords<Column extends FeedColumn>(
  db: Db,
  ids: readonly number[],
  columns: readonly Column[],
): Promise<(Pick<DecodedColumns, Column> & { id: number })[]> {
  const query = db.selectFrom('feeds').select(['id', ...(columns as readonly FeedColumn[])]);
  const rows: { id: number }[] = await query.where('id', 'in', formatIdList(ids)).execute();
  decodeColumns(rows, columns);
  return orderByIds(rows, ids) as (Pick<DecodedColumns, Column> & { id: number })[];
}
