// Has a release write the fixtures of its store format. Needs a built checkout of it, sqlite3, psql and pg_dump:
//   RELEASE=../fountain-0.2.0 FORMAT=2 npx vitest run --config test/upgrade/generate.config.js
import { execFileSync } from 'node:child_process';
import { copyFileSync, mkdirSync, writeFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { join, resolve } from 'node:path';
import { onTestFinished, test } from 'vitest';
import { createEmptyDatabase } from '../store/engines.js';
import { startJetstreamServer } from '../support/jetstream.js';
import { startMockWeb } from '../support/mock-web.js';
import { runBaseScenario } from './base-scenario.js';
import { createOriginalPages } from './base-sites.js';
import { createRealTempDirectory, getFixturePath, getPlaceholders } from './dump.js';
import { runExtendedScenario } from './extended-scenario.js';
import { BROKEN_TLS_HOST, createExtendedPages } from './extended-sites.js';

const FORMAT = Number(process.env.FORMAT);
const DIST = resolve(process.env.RELEASE, 'dist');
const ENGINES = ['sqlite', 'postgres'];
const release = createRequire(import.meta.url)(join(DIST, 'index.js'));

const rejectsTls = (host) => host === BROKEN_TLS_HOST;
const runProgram = (program, ...args) => execFileSync(program, args, { encoding: 'utf8' });

async function createContext(engine, pages) {
  const [directory, jetstream, web] = [
    createRealTempDirectory(),
    await startJetstreamServer(),
    await startMockWeb(pages, { rejectsTls }),
  ];
  onTestFinished(jetstream.close);
  const store = engine === 'postgres' ? (await createEmptyDatabase()).url : undefined;
  const storeOptions = { store, stateDir: directory };
  const executeSql = (sql) =>
    store
      ? runProgram('psql', '-v', 'ON_ERROR_STOP=1', '-c', sql, store)
      : runProgram('sqlite3', '-cmd', '.timeout 10000', join(directory, 'fountain.db'), sql);
  const options = { ...web.options, ...storeOptions };
  const cliPath = join(DIST, 'cli.js');
  return { release, cliPath, engine, web, pages, directory, jetstream, storeOptions, options, executeSql };
}

function writeFixture(name, tsvNames, { storeOptions: { store }, directory, jetstream, tableUrl }) {
  let sql = store
    ? runProgram('pg_dump', '--inserts', '--no-owner', '--no-privileges', store).replace(
        /^(?:--.*|\\.*|SET .*|)\n/gm,
        '',
      )
    : runProgram('sqlite3', join(directory, 'fountain.db'), '.dump');
  for (const [placeholder, value] of getPlaceholders({ directory, jetstreamUrl: jetstream.url, tableUrl }))
    sql = sql.replaceAll(value, placeholder);
  mkdirSync(getFixturePath(FORMAT, ''), { recursive: true });
  writeFileSync(getFixturePath(FORMAT, `${name}.sql`), `-- Made at ${Date.now()} by generate.js\n${sql}`);
  for (const tsvName of tsvNames) copyFileSync(join(directory, tsvName), getFixturePath(FORMAT, `${name}-${tsvName}`));
}

test.each(ENGINES)('base fixture on %s', async (engine) => {
  const context = await createContext(engine, createOriginalPages());
  await runBaseScenario(context);
  writeFixture(engine, ['outbox.tsv'], context);
});

test.runIf(FORMAT >= 2).each(ENGINES)('extended fixture on %s', async (engine) => {
  const context = {
    ...(await createContext(engine, createExtendedPages())),
    tableUrl: (await createEmptyDatabase()).url,
  };
  await runExtendedScenario(context);
  writeFixture(`${engine}-extended`, ['table.tsv', 'tasks.tsv', 'archive.tsv'], context);
});
