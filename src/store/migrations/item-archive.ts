import { buildHashSizeSql, DIALECTS, type Migration, runStatements } from './statements.js';

/** SQLite keeps only the index, with positions. Postgres indexes without positions, and keeps the terms for phrases. */
const SEARCH_INDEX = {
  sqlite: [
    `create virtual table archive_search using fts5(terms, content = '', contentless_delete = 1,
      tokenize = "ascii tokenchars ':_'")`,
    buildHashSizeSql('archive_search'),
  ],
  postgres: [
    'create table archive_search (rowid bigint primary key, terms text collate "C" not null)',
    `create index archive_search_by_term on archive_search
      using gin (array_to_tsvector(array_remove(string_to_array(terms, ' '), '')))`,
  ],
};

export const createArchiveTables: Migration = (tx, engine) => {
  const { serial, key } = DIALECTS[engine];
  return runStatements(tx, [
    `create table archive_feeds (id ${serial}, key ${key} not null unique, url text not null, title text,
      language_code text, category ${key} not null, indexed_by ${key})`,
    `create table archive_items (id ${engine === 'sqlite' ? 'integer' : 'bigint'} primary key, feed_id bigint not null,
      key ${key} not null, found_at bigint not null, published_at bigint, title text, link text, author text,
      enclosure text, text text not null)`,
    'create unique index archive_items_by_key on archive_items (feed_id, key)',
    'create index archive_items_by_age on archive_items (found_at)',
    ...SEARCH_INDEX[engine],
    'alter table followed add column has_undelivered_items integer not null default 0',
  ]);
};
