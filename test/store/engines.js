import { describe, onTestFinished } from 'vitest';
import { openStore } from '../../src/store/store.js';
import { createTempDirectory } from '../support/command.js';
import { createDatabase, describeWith } from '../support/servers.js';

export async function createEmptyDatabase() {
  const database = await createDatabase();
  onTestFinished(database.drop);
  return database;
}

/** Opens a store, and closes it when the test ends. */
export async function openTestStore(options) {
  const store = await openStore(options);
  onTestFinished(() => store.close());
  return store;
}

/**
 * Runs the tests on each engine. `body` receives a function that returns the options of a store that does not exist
 * yet.
 */
export function describeOnBothEngines(title, body) {
  describe(`${title} on SQLite`, () => body(async () => ({ stateDir: createTempDirectory() })));
  describeWith('postgres', `${title} on Postgres`, () =>
    body(async () => ({ store: (await createEmptyDatabase()).url })),
  );
}
