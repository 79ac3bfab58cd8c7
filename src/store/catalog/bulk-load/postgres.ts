import { sql } from '../../kysely.js';
import type { Store } from '../../store.js';
import { toFeedColumns } from '../feeds.js';
import { buildOnConflictClause, COLUMN_NAMES, type FeedColumns, type FeedLoader, type LoadCounts } from './upsert.js';

const COMMIT_THRESHOLDS = { rows: 2000, characters: 4_000_000 };

async function upsertRows(store: Store, rows: readonly FeedColumns[]): Promise<LoadCounts> {
  const columnNames = sql.raw(COLUMN_NAMES.join());
  const json = JSON.stringify(rows);
  // A row that was inserted, not updated, has no `xmax`.
  const query = sql<LoadCounts>`
    with written as (
      insert into feeds (${columnNames}) select ${columnNames} from json_populate_recordset(null::feeds, ${json})
      ${sql.raw(buildOnConflictClause('postgres'))} returning xmax = 0 as is_new)
    select count(*) filter (where is_new) as added, count(*) filter (where not is_new) as updated from written`;
  return (await store.transaction((tx) => query.execute(tx))).rows[0] as LoadCounts;
}

export const loadIntoPostgres: FeedLoader = async (store, batches, onCommit) => {
  /** An upsert cannot affect a row twice, so a feed's second row goes into a second round. */
  const rounds: FeedColumns[][] = [];
  const occurrenceCounts = new Map<string, number>();
  let characters = 0;
  async function commit(): Promise<void> {
    for (const rows of rounds.splice(0)) onCommit(rows.length, await upsertRows(store, rows));
    occurrenceCounts.clear();
    characters = 0;
  }
  for await (const entries of batches) {
    for (const row of entries.map((entry) => toFeedColumns(entry, Date.now()))) {
      const roundIndex = occurrenceCounts.get(row.rss_href) ?? 0;
      occurrenceCounts.set(row.rss_href, roundIndex + 1);
      if (!rounds[roundIndex]?.push(row)) rounds.push([row]);
      characters +=
        row.rss_href.length +
        (row.title?.length ?? 0) +
        (row.subtitle?.length ?? 0) +
        (row.tags?.length ?? 0) +
        (row.headlines?.length ?? 0);
    }
    if (occurrenceCounts.size >= COMMIT_THRESHOLDS.rows || characters >= COMMIT_THRESHOLDS.characters) await commit();
  }
  await commit();
};
