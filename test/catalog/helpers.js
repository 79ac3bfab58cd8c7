import { Readable, Writable } from 'node:stream';
import { describe, onTestFinished } from 'vitest';
import { exportFeeds, importFeeds } from '../../src/catalog/index.js';
import { createUnfetchedRow } from '../../src/feed/row.js';
import { saveFeeds } from '../../src/store/catalog/feeds.js';
import { openStore } from '../../src/store/store.js';
import { createTempDirectory } from '../support/command.js';
import { createDatabase, describeWith } from '../support/servers.js';

export const getIsoDaysAgo = (days) => new Date(Date.now() - days * 86_400_000).toISOString();
export const getFeedUrl = (name) => `https://${name}.example/feed`;
const getFeedName = (href) => new URL(href).hostname.replace('.example', '');

/** Creates a live feed's catalog entry. Snake-case keys are columns of its row. */
export function createEntry(
  name,
  { kind = 'site', isRatedAdult = false, headlines, publisher = name, ...columns } = {},
) {
  const row = {
    ...createUnfetchedRow(getFeedUrl(name)),
    entry_count: 3,
    status_code: '200',
    fetched: getIsoDaysAgo(0),
    ...columns,
  };
  return { row, checkedAt: Date.parse(row.fetched) || 0, kind, isRatedAdult, headlines, publisher };
}

export const FAILED_COLUMNS = {
  entry_count: null,
  status_code: '404',
  exception_class: 'HttpError',
  exception_text: 'HTTP 404',
};

/** Creates an empty catalog on `engine`, which is deleted when the test finishes. */
export async function createCatalog(engine = 'sqlite') {
  const database = engine === 'postgres' ? await createDatabase() : undefined;
  if (database) onTestFinished(database.drop);
  const storeOptions = database ? { store: database.url } : { stateDir: createTempDirectory() };
  const store = await openStore(storeOptions);
  onTestFinished(() => store.close());

  async function exportText(options) {
    let text = '';
    const write = (chunk, _, done) => {
      text += chunk;
      done();
    };
    const summary = await exportFeeds(new Writable({ write }), { ...storeOptions, ...options });
    return { text, lines: text.split('\n').filter(Boolean), ...summary };
  }

  return {
    storeOptions,
    store,
    flags: database ? ['--store', database.url] : ['--state-dir', storeOptions.stateDir],
    exportText,
    save: (...entries) => store.transaction((tx) => saveFeeds(tx, entries.flat())),
    listFeeds: async (filter) =>
      (await exportText({ ...filter, format: 'jsonl' })).lines.map((line) => JSON.parse(line)),
    listNames: async (filter) => (await exportText({ ...filter, format: 'urls' })).lines.map(getFeedName),
    async importContent(content) {
      const problems = [];
      const onProblem = ({ line, reason }) => problems.push(line ? `${line}: ${reason}` : reason);
      return { ...(await importFeeds([Readable.from([content])], { ...storeOptions, onProblem })), problems };
    },
  };
}

/** Runs the same tests on both engines. `body` receives a function that creates a catalog. */
export function describeOnBothEngines(title, body) {
  describe(`${title} on SQLite`, () => body(() => createCatalog('sqlite')));
  describeWith('postgres', `${title} on Postgres`, () => body(() => createCatalog('postgres')));
}
