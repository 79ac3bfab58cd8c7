// Stores as SQL dumps. Machine-specific values are placeholders, and timestamps are shifted on restore.
import { hash } from 'node:crypto';
import { readFileSync, realpathSync } from 'node:fs';
import { join } from 'node:path';
import { DatabaseSync } from 'node:sqlite';
import { createEmptyDatabase } from '../store/engines.js';
import { createTempDirectory } from '../support/command.js';

const [MINUTE, YEAR] = [60_000, 365 * 86_400_000];
/** The age of a restored store: first retries are due, and nothing has expired. */
export const AGE_MS = 10 * MINUTE;
const TSV_FILES = ['visits', 'outbox', 'firehose', 'table', 'refetch', 'tasks', 'archive'].map((name) => `${name}.tsv`);

export const getFixturePath = (format, name) => new URL(`format-${format}/${name}`, import.meta.url);
export const createRealTempDirectory = () => realpathSync(createTempDirectory());

/** Returns `[placeholder, value]` pairs. Queue names are hashes of file paths. */
export function getPlaceholders({ directory, jetstreamUrl, tableUrl }) {
  const getCrawlQueue = (name) => hash('sha256', `tsv:${join(directory, name)}`, 'base64url').slice(0, 8);
  const table = tableUrl && new URL(tableUrl);
  return [
    ['{folder}', directory],
    ['{jetstream}', new URL(jetstreamUrl).host],
    ['{queue of alerts.opml}', hash('sha256', join(directory, 'alerts.opml')).slice(0, 12)],
    ...TSV_FILES.map((name) => [`{queue of ${name}}`, getCrawlQueue(name)]),
    ...(table ? [['{database}', table.host + table.pathname]] : []),
  ];
}

/** Shifts the epoch milliseconds and microseconds near the creation time of the dump, so that it is `AGE_MS` old. */
function shiftTimestamps(sql) {
  const createdAt = Number(/^-- Made at (\d+)/.exec(sql)[1]);
  const shiftMs = Date.now() - AGE_MS - createdAt;
  return sql.replace(/\b(\d{13})(\d{3})?\b/g, (number, ms, microseconds = '') =>
    Math.abs(ms - createdAt) < YEAR / 4 ? `${Number(ms) + shiftMs}${microseconds}` : number,
  );
}

/** Creates a store from the dump `name` of `format`, runs `extraSql` in it, and returns its store options. */
export async function restoreStore({ format, engine, name = engine, extraSql = '', ...values }) {
  let sql = shiftTimestamps(readFileSync(getFixturePath(format, `${name}.sql`), 'utf8')) + extraSql;
  for (const [placeholder, value] of getPlaceholders(values)) sql = sql.replaceAll(placeholder, value);
  if (engine === 'postgres') {
    const database = await createEmptyDatabase();
    await database.query(sql);
    return { store: database.url };
  }
  // The dump writes the shadow tables of the search index, which defensive mode forbids.
  using database = new DatabaseSync(join(values.directory, 'fountain.db'), { defensive: false });
  database.exec(sql);
  return { stateDir: values.directory };
}
