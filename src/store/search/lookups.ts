// Lookups for a site's feeds and for similar feeds.

import { executeInBatches } from '../batches.js';
import { sql } from '../kysely.js';
import type { Db } from '../store.js';
import { readIds } from './query.js';
import type { SearchContext } from './query-planner.js';
import { ID_RANGE } from './static-rank.js';
import { buildIndexCondition, type Clause } from './term-matching.js';

/**
 * Returns up to `limit` feeds with the terms of `clause`: on SQLite those of the highest static rank, and on Postgres any.
 */
export function findIdsByClause({ db, engine }: SearchContext, clause: Clause, limit: number): Promise<number[]> {
  const feeds =
    engine === 'sqlite' ? sql`rowid % ${sql.lit(ID_RANGE)} as id from feed_search` : sql`id from feed_terms`;
  return readIds(db, sql`select ${feeds} where ${buildIndexCondition(engine, [clause])} limit ${limit}`);
}

export function findIdsByTerm(context: SearchContext, text: string, limit: number): Promise<number[]> {
  return findIdsByClause(context, [{ terms: [{ text }] }], limit);
}

/** Returns the feeds that crawls found for `publisher`, and those whose URL starts with it. Needs no search index. */
export function findIdsByPublisher(db: Db, publisher: string, limit: number): Promise<number[]> {
  const urlPrefixes = ['http://', 'https://', 'http://www.', 'https://www.'].map((prefix) => prefix + publisher);
  // `0` is the character after the slash.
  const prefixConditions = urlPrefixes.map((prefix) => sql`rss_href >= ${`${prefix}/`} and rss_href < ${`${prefix}0`}`);
  const selections = [sql`publisher = ${publisher}`, ...prefixConditions].map(
    (condition) => sql`select id from (select id from feeds where ${condition} limit ${limit}) some_feeds`,
  );
  return readIds(db, sql.join(selections, sql` union `));
}

/** Returns the feed id of each of `hrefs` that is in the catalog. */
export async function getFeedIdsByUrl(db: Db, hrefs: readonly string[]): Promise<Map<string, number>> {
  const query = db.selectFrom('feeds').select(['rss_href', 'id']);
  const feeds = await executeInBatches(hrefs, (batch) => query.where('rss_href', 'in', batch));
  return new Map(feeds.map(({ rss_href, id }) => [rss_href, id]));
}

const BLOGROLL_LIMITS = { listCount: 100, feedsPerList: 500 };

/** Returns the feed URLs of each blogroll that lists any of `hrefs`, within `BLOGROLL_LIMITS`. */
export async function findBlogrollsContaining(db: Db, hrefs: readonly string[]): Promise<string[][]> {
  const listsQuery = db.selectFrom('recommendations').select('list').distinct().limit(BLOGROLL_LIMITS.listCount);
  const rows = await executeInBatches(hrefs, (batch) => listsQuery.where('feed', 'in', batch));
  const lists = new Set(rows.map(({ list }) => list));
  const blogrolls: string[][] = [];
  for (const list of [...lists].slice(0, BLOGROLL_LIMITS.listCount)) {
    const feeds = db
      .selectFrom('recommendations')
      .select('feed')
      .where('list', '=', list)
      .limit(BLOGROLL_LIMITS.feedsPerList);
    blogrolls.push((await feeds.execute()).map(({ feed }) => feed));
  }
  return blogrolls;
}
