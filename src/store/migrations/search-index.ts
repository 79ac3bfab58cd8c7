import { buildResetIndexSql } from './format-2.js';
import { buildHashSizeSql, type Migration, runStatements } from './statements.js';

/** Adds the tables of embeddings, and empties the search index, which the next search rebuilds with stems. */
export const upgradeSearchIndex: Migration = (tx, engine) => {
  const [integerKey, binary] = engine === 'sqlite' ? ['integer', 'blob'] : ['bigint', 'bytea'];
  return runStatements(tx, [
    ...buildResetIndexSql(engine),
    ...(engine === 'sqlite' ? [buildHashSizeSql('feed_search')] : []),
    `create table pending_vectors (id ${integerKey} primary key, revision integer not null)`,
    `create table feed_vectors (id ${integerKey} primary key, slot integer not null, vector ${binary} not null)`,
    `create table vector_blocks (block ${integerKey} primary key, version bigint not null, codes ${binary} not null)`,
    'create index vector_blocks_by_version on vector_blocks (version)',
    // Compressing random bits only costs time.
    ...(engine === 'postgres' ? ['alter table vector_blocks alter codes set storage external'] : []),
  ]);
};
