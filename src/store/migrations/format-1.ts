import { DIALECTS, type Migration, runStatements } from './statements.js';

export const createAlertTables: Migration = (tx, engine) => {
  const { key } = DIALECTS[engine];
  return runStatements(tx, [
    `create table alert_watches (queue ${key} not null, key ${key} not null, listed_at bigint not null,
      polling text not null, seen text not null, primary key (queue, key))`,
  ]);
};

const INSERT_TERMS_SQL = 'insert into feed_search (rowid, terms) values (new.id, new.terms);';
const DELETE_TERMS_SQL = "insert into feed_search (feed_search, rowid, terms) values ('delete', old.id, old.terms);";

/** Each engine keeps its own index of `feed_terms` up to date. */
const SEARCH_INDEX = {
  sqlite: [
    `create virtual table feed_search using fts5(terms, content = feed_terms, content_rowid = id, detail = none,
      columnsize = 0, tokenize = "ascii tokenchars ':_'")`,
    `create trigger feed_terms_added after insert on feed_terms begin ${INSERT_TERMS_SQL} end`,
    `create trigger feed_terms_dropped after delete on feed_terms begin ${DELETE_TERMS_SQL} end`,
  ],
  postgres: ["create index feed_search on feed_terms using gin (array_to_tsvector(string_to_array(trim(terms), ' ')))"],
};

export const createCatalogTables: Migration = (tx, engine) => {
  const { serial, key } = DIALECTS[engine];
  return runStatements(tx, [
    `create table feeds (id ${serial}, rss_href ${key} not null unique,
      kind ${key} not null, state ${key} not null, language_code ${key}, article_at bigint not null,
      checked_at bigint not null, added_at bigint not null, is_rated_adult integer not null,
      is_adult integer not null default 0, link_count bigint not null default 0, first_seen bigint not null,
      last_seen bigint, needs_terms integer not null, needs_language integer not null,
      revision integer not null default 0, publisher ${key}, format text, etag text, last_modified text,
      language text, title text, subtitle text, site_href text, tags text, sy_updateperiod text,
      sy_updatefrequency text, updated_text text, updated text, latest_article_published_text text,
      latest_article_published text, entry_count integer, status_code text, fetched ${key}, exception_class ${key},
      exception_text text, headlines text)`,
    'create index feeds_by_publisher on feeds (publisher) where publisher is not null',
    // Covering indexes for filters and statistics, so that neither reads the wide rows.
    'create index feeds_by_links on feeds (link_count desc, id, state, is_adult, article_at)',
    'create index feeds_by_article on feeds (article_at desc, id, state, is_adult)',
    'create index feeds_by_group on feeds (language_code, kind, state, exception_class, id, article_at)',
    'create index feeds_by_age on feeds (added_at)',
    'create index feeds_needing_terms on feeds (id) where needs_terms = 1',
    'create index feeds_needing_language on feeds (id) where needs_language = 1',
    `create table feed_terms (id ${engine === 'sqlite' ? 'integer' : 'bigint'} primary key, terms text not null)`,
    ...SEARCH_INDEX[engine],
  ]);
};

export const createFollowTables: Migration = (tx, engine) => {
  const { key } = DIALECTS[engine];
  return runStatements(tx, [
    `create table followed (key ${key} primary key, url text not null, moved_to text, moved_key ${key}, via_key ${key},
      origin text not null, dropped_at bigint, name text, title text, category ${key} not null, publisher text,
      delivered_until bigint, polled_at bigint, read_at bigint, failures integer not null default 0, failure text,
      is_gone integer not null default 0, newest_at bigint not null default 0, changed_at bigint not null, polling text)`,
    'create index followed_by_category on followed (category, newest_at, changed_at) where dropped_at is null',
    'create index followed_by_move on followed (moved_key) where moved_key is not null',
    `create table followed_items (key ${key} primary key, seen text not null, newest text not null)`,
  ]);
};

export const createQueueTables: Migration = (tx, engine) => {
  const { serial, key, tableOptions } = DIALECTS[engine];
  return runStatements(tx, [
    `create table tasks (id ${serial}, queue ${key} not null, due bigint not null, shard integer not null,
      site ${key} not null, subject text not null, key ${key}, attempts integer not null, payload text not null)`,
    `create index tasks_in_turn on tasks (queue, due, shard, site${engine === 'postgres' ? ', id' : ''})`,
    'create unique index tasks_by_key on tasks (queue, key) where key is not null',
    `create table outbox (id ${serial}, output ${key} not null, key text, payload text not null)`,
    'create index outbox_in_turn on outbox (output, id)',
    `create table rejected (id ${serial}, output text not null, payload text not null, reason text not null,
      at bigint not null)`,
    `create table held (output ${key} not null, key ${key} not null, primary key (output, key)) ${tableOptions}`,
    `create table settings (key ${key} primary key, value text not null)`,
    `create table pauses (host ${key} primary key, until bigint not null)`,
    `create table looks (key ${key} primary key, expires bigint not null, findings text not null) ${tableOptions}`,
    `create table publishers (key ${key} primary key, link_count bigint not null, first_seen bigint not null,
      last_seen bigint not null, adult_links bigint not null, adult_voters integer not null) ${tableOptions}`,
  ]);
};
