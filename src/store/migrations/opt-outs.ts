import { executeInBatches } from '../batches.js';
import { DIALECTS, type Migration, runStatements } from './statements.js';

/** In format 2, the `noindex` of a host with this many accounts did not apply to them. */
const MIN_SHARED_HOST_ACCOUNT_COUNT = 3;

const buildRemovalSql = (condition: string) => `insert into removals (rss_href, reason, checked_at, publisher)
  select rss_href, 'noindex', opt_outs.added_at, opt_outs.publisher from opt_outs cross join feeds where ${condition}
  on conflict do nothing`;

/** Format 2 could list further feeds of a publisher that had opted out. */
const DELIST_SQL = [
  buildRemovalSql('feeds.publisher = opt_outs.publisher'),
  ...['http://', 'https://', 'http://www.', 'https://www.'].map((prefix) =>
    buildRemovalSql(`rss_href >= '${prefix}' || opt_outs.publisher || '/'
      and rss_href < '${prefix}' || opt_outs.publisher || '0' and feeds.publisher is null
      and substr(rss_href, length('${prefix}' || opt_outs.publisher) + 2, 1) not in ('@', '~', '%')`),
  ),
  "delete from feeds where rss_href in (select rss_href from removals where reason = 'noindex')",
];

/**
 * Stores `noindex` by publisher; format 2 had it in the crawl history and on single feed URLs. Runs after the JSON
 * fields are renamed, and before the search index is emptied.
 */
export const createOptOuts: Migration = async (tx, engine) => {
  const { key, tableOptions } = DIALECTS[engine];
  const now = Date.now();
  await runStatements(tx, [
    `create table opt_outs (publisher ${key} primary key, added_at bigint not null) ${tableOptions}`,
    'alter table removals add column site_href text',
    'alter table removals add column disallowed_at bigint',
    ...(engine === 'postgres' ? [`alter table feeds alter site_href type ${key}`] : []),
    // Most site links are a prefix of the feed's URL, whose index finds them. Omitting those keeps imports fast.
    `create index feeds_by_site_link on feeds (substr(lower(site_href), 1, 300))
      where substr(rss_href, 1, length(rtrim(site_href, '/')) + 1) <> rtrim(site_href, '/') || '/'`,
    `insert into opt_outs select publisher, ${now} from removals where reason = 'noindex' and publisher is not null
      union select key, ${now} from visited where findings like '%"isNoindex":true%'`,
  ]);
  const histories = await tx
    .selectFrom('visited')
    .innerJoin('opt_outs', 'opt_outs.publisher', 'visited.key')
    .select(['key', 'findings'])
    .where('findings', 'like', '%"accountCount":%')
    .execute();
  const sharedHosts = histories
    .filter(({ findings }) => JSON.parse(findings).accountCount >= MIN_SHARED_HOST_ACCOUNT_COUNT)
    .map((history) => history.key);
  await executeInBatches(sharedHosts, (batch) => tx.deleteFrom('opt_outs').where('publisher', 'in', batch));
  await runStatements(tx, DELIST_SQL);
};
