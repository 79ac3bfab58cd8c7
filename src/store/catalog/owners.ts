// Finds the feeds that may belong to a site or publisher, from indexes alone. Callers apply the exact rule.
import { domainToUnicode } from 'node:url';
import { getUrlVariants } from '../../url/variants.js';
import { type RawBuilder, sql } from '../kysely.js';
import type { Db } from '../store.js';

const OWNER_COLUMNS = ['id', 'rss_href', 'site_href', 'publisher'] as const;

/** The key and the condition of the partial index `feeds_by_site_link`, which a query must repeat exactly. */
const SITE_LINK = sql`substr(lower(site_href), 1, 300)`;
const HAS_SEPARATE_SITE_LINK = sql`substr(rss_href, 1, length(rtrim(site_href, '/')) + 1) <> rtrim(site_href, '/') || '/'`;

/** An imported site link may have a Unicode hostname. */
const getHostForms = (host: string) => [...new Set([host, domainToUnicode(host) || host])];

/** A wildcard in `substring` only adds candidates. */
const buildContainsCondition = (column: RawBuilder<unknown>, substring: string) =>
  sql<boolean>`${column} like ${`%${substring.replaceAll('\\', '_')}%`}`;

const selectByUnion = (db: Db, idQueries: RawBuilder<unknown>[]) =>
  db
    .selectFrom('feeds')
    .select(OWNER_COLUMNS)
    .where(sql<boolean>`id in (${sql.join(idQueries, sql` union all `)})`);

export function getFeedOwners(db: Db, afterId: number, limit: number) {
  return db.selectFrom('feeds').select(OWNER_COLUMNS).where('id', '>', afterId).orderBy('id').limit(limit).execute();
}

/** Returns the feeds that have `hostname` anywhere in their URL, site link or publisher. Scans three indexes. */
export function findFeedsContainingHostname(db: Db, hostname: string) {
  return selectByUnion(db, [
    sql`select id from feeds where rss_href > '' and ${buildContainsCondition(sql`rss_href`, hostname)}`,
    sql`select id from feeds where publisher > '' and ${buildContainsCondition(sql`lower(publisher)`, hostname)}`,
    ...getHostForms(hostname).map(
      (form) =>
        sql`select id from feeds where ${HAS_SEPARATE_SITE_LINK} and ${SITE_LINK} > '' and ${buildContainsCondition(SITE_LINK, form)}`,
    ),
  ]).execute();
}

/** Splits a publisher into its host and the last segment of its account's path, which may be empty. */
function splitPublisher(publisher: string): { host: string; account: string } {
  const [host = '', ...segments] = publisher.toLowerCase().split('/');
  return { host, account: segments.at(-1)?.replace(/^[@~]/, '') ?? '' };
}

/** Returns the feeds that name `publisher`, or whose URL or site link is on its host and contains its account. */
export function findFeedsOfPublisher(db: Db, publisher: string) {
  const { host, account } = splitPublisher(publisher);
  const origins = getHostForms(host).flatMap((form) => [`http://${form}`, ...getUrlVariants(`http://${form}`)]);
  // `0` is the character after `/`.
  const buildOriginCondition = (column: RawBuilder<unknown>, origin: string) =>
    sql`${column} >= ${origin} and ${column} < ${`${origin}0`} and ${buildContainsCondition(sql`lower(${column})`, account)}`;
  return selectByUnion(db, [
    sql`select id from feeds where publisher = ${publisher}`,
    ...origins.flatMap((origin) => [
      sql`select id from feeds where ${buildOriginCondition(sql`rss_href`, origin)}`,
      sql`select id from feeds where ${HAS_SEPARATE_SITE_LINK} and ${buildOriginCondition(SITE_LINK, origin)}`,
    ]),
  ]).execute();
}
