import { DAY } from '../../common/time.js';
import type { EngineName } from '../engine.js';
import { DIALECTS, type Migration, runStatements } from './statements.js';

export const upgradeCatalog: Migration = (tx, engine) => {
  const { key, tableOptions } = DIALECTS[engine];
  return runStatements(tx, [
    'alter table feeds add column posts_per_week double precision',
    'alter table feeds add column folders text',
    // Format 1 stored neither opt-outs nor posting frequency, and a 304 response would hide both from every refresh.
    'update feeds set etag = null, last_modified = null where etag is not null or last_modified is not null',
    `create table blocks (kind ${key} not null, key ${key} not null, added_at bigint not null, part_of ${key},
      primary key (kind, key)) ${tableOptions}`,
    `create table removals (rss_href ${key} primary key, reason ${key} not null, checked_at bigint not null,
      moved_to ${key}, publisher ${key}) ${tableOptions}`,
  ]);
};

/** Format 1 stored the number of these stages that a discovery had started. */
const STAGES = `link platform unsure-link page-again first-anchors home home-anchors first-guesses more-anchors
  last-guesses last-anchors foreign-anchors narrow`.split(/\s+/);

// Inside a JSON string every quote is escaped, so these patterns match only the names of fields.
const buildRenamePrintsSql = (column: string) => `replace(${column}, '"prints":', '"fingerprints":')`;
const VISIT_PAYLOAD_SQL = STAGES.reduce(
  (text, name, index) => `replace(${text}, '"stage":${index + 1},', '"stage":"${name}",')`,
  `replace(${buildRenamePrintsSql('payload')}, '"stage":0,', '')`,
);

/** A feed's URL without its scheme and `www.`: the key under which format 1 marked every row as sent. */
const FEED_KEY_SQL = `substr(rss_href, case when rss_href like 'https://www.%' then 13 when rss_href like 'http://www.%' then 12
  when rss_href like 'https:%' then 9 else 8 end)`;
const buildMarkUnreadSql = (table: string) => `update ${table} set key = 'unread ' || unread.href
  from (select min(rss_href) as href, ${FEED_KEY_SQL} as feed_key from feeds
    where format is null and exception_class is not null group by 2) as unread
  where ${table}.key = unread.feed_key`;

export const upgradeCrawl: Migration = (tx, engine) =>
  runStatements(tx, [
    'alter table held rename to sent',
    'alter table looks rename to visited',
    ...['sent', 'outbox'].map(buildMarkUnreadSql),
    // Two long URLs exceed the size limit of a Postgres index entry, so the pair is not the primary key.
    `create table recommendations (id ${DIALECTS[engine].serial}, list ${DIALECTS[engine].key} not null, feed ${DIALECTS[engine].key} not null,
      publisher text)`,
    'create index recommendations_by_list on recommendations (list)',
    'create index recommendations_by_feed on recommendations (feed)',
    `update visited set findings = ${buildRenamePrintsSql('findings')} where findings like '%"prints":%'`,
    `update visited set findings = case
      when findings like '{"movedTo":%' then '{"kind":"moved",' || substr(findings, 2)
      when findings like '{"main":%' then '{"kind":"feeds",' || substr(findings, 10, length(findings) - 10)
      else '{"kind":"nothing"}' end where key like 'http://%' or key like 'https://%'`,
    `update tasks set payload = ${VISIT_PAYLOAD_SQL} where payload like '{"kind":"visit"%'`,
  ]);

/** Format 1 distinguished task kinds by a space in the key, or by a missing key. */
export const upgradeFollow: Migration = (tx) =>
  runStatements(tx, [
    `update tasks set key = 'article:' || replace(key, ' ', ':') where queue = 'follow' and key like '% %'`,
    `update tasks set key = coalesce('alert-poll:' || key, 'alert-entry:' || id) where queue like 'alerts %'`,
  ]);

export const upgradeQueue: Migration = (tx) => {
  const maxBackoffUntil = Date.now() + DAY;
  return runStatements(tx, [
    'alter table tasks add column faults integer not null default 0',
    // Format 1 allowed a host backoff of 30 days, and deferred the host's tasks for as long.
    `update tasks set due = ${maxBackoffUntil} where due in (select until from pauses where until > ${maxBackoffUntil})`,
    `update pauses set until = ${maxBackoffUntil} where until > ${maxBackoffUntil}`,
  ]);
};

const TERM_COLUMNS = 'title, about, headlines';
const formatTermValues = (row: string) => `${row}.position, ${row}.title, ${row}.about, ${row}.headlines`;

/** Each engine keeps its own index of `feed_terms` up to date. */
const SEARCH_INDEX = {
  sqlite: [
    'drop table feed_search',
    `create virtual table feed_search using fts5(${TERM_COLUMNS}, content = feed_terms, content_rowid = position,
      detail = none, columnsize = 0, tokenize = "ascii tokenchars ':_'")`,
    `create trigger feed_terms_added after insert on feed_terms begin
      insert into feed_search (rowid, ${TERM_COLUMNS}) values (${formatTermValues('new')}); end`,
    `create trigger feed_terms_dropped after delete on feed_terms begin
      insert into feed_search (feed_search, rowid, ${TERM_COLUMNS}) values ('delete', ${formatTermValues('old')}); end`,
  ],
  postgres: [
    `create index feed_search on feed_terms
      using gin (array_to_tsvector(array_remove(string_to_array(title || about || headlines, ' '), '')))`,
  ],
};

/** Empties the search index, and marks every feed for indexing. */
export const buildResetIndexSql = (engine: EngineName) => [
  'drop table feed_terms',
  `create table feed_terms (position ${engine === 'sqlite' ? 'integer' : 'bigint'} primary key,
      id bigint not null unique, title ${DIALECTS[engine].key} not null, about ${DIALECTS[engine].key} not null,
      headlines ${DIALECTS[engine].key} not null)`,
  ...SEARCH_INDEX[engine],
  'update feeds set needs_terms = 1 where needs_terms = 0',
];

/** Adds trends, and empties the search index, which the next search rebuilds with headlines and OPML folders. */
export const upgradeSearch: Migration = (tx, engine) =>
  runStatements(tx, [
    ...['publishers', 'feeds'].flatMap((table) => [
      `alter table ${table} add column weekly_accounts integer not null default 0`,
      `alter table ${table} add column trend double precision not null default 0`,
    ]),
    'alter table publishers add column sketch text',
    'alter table publishers add column trend_day integer',
    'create index publishers_by_trend_day on publishers (trend_day) where trend_day is not null',
    'create index feeds_by_trend on feeds (trend desc, id) where trend > 0',
    ...buildResetIndexSql(engine),
  ]);
