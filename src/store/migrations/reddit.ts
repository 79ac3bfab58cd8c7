import { type Migration, runStatements } from './statements.js';

/** The part of a URL after its scheme. */
const buildAfterSchemeSql = (column: string) =>
  `substr(${column}, case when ${column} like 'https:%' then 9 else 8 end)`;

/** Matches the URLs whose host is reddit.com or a subdomain, not those that only contain it. */
function buildIsRedditSql(column: string, findFunction: string): string {
  const afterScheme = buildAfterSchemeSql(column);
  const host = `substr(${afterScheme}, 1, ${findFunction}(${afterScheme}, '/'))`;
  return `${column} like '%reddit.com/%' and '.' || ${host} like '%.reddit.com/'`;
}

/**
 * Removes Reddit's feeds, which ended in November 2026. robots.txt kept every refresh from noticing that. A crawl's
 * Postgres table gets the removals through its outbox, and a refresh's table from `removals`.
 */
export const removeRedditFeeds: Migration = (tx, engine) => {
  const now = Date.now();
  const isReddit = buildIsRedditSql('rss_href', engine === 'sqlite' ? 'instr' : 'strpos');
  const removed = "from removals where reason = 'discontinued'";
  const key = buildAfterSchemeSql('rss_href');
  const sentKeys = `select 'unread ' || rss_href ${removed}
    union select case when ${key} like 'www.%' then substr(${key}, 5) else ${key} end ${removed}`;
  const payload =
    engine === 'sqlite'
      ? `json_object('rss_href', rss_href, 'removedAt', ${now})`
      : `json_build_object('rss_href', rss_href, 'removedAt', ${now})::text`;
  return runStatements(tx, [
    `insert into removals (rss_href, reason, checked_at, publisher)
      select rss_href, 'discontinued', ${now}, publisher from feeds where ${isReddit} on conflict do nothing`,
    `delete from feed_terms where id in (select id from feeds where ${isReddit})`,
    `delete from feeds where ${isReddit}`,
    `delete from tasks where site = 'reddit.com' and payload like '{"kind":"refetch"%'`,
    `delete from outbox where key in (${sentKeys})`,
    `insert into outbox (output, payload)
      select substr(settings.key, length('synced ') + 1), ${payload} from settings, removals
      where settings.key like 'synced postgres://%' and reason = 'discontinued'`,
  ]);
};
