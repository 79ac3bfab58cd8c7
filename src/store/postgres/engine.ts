import { hash } from 'node:crypto';
import { join } from 'node:path';
import pg from 'pg';
import { FountainError, getErrorMessage, UsageError } from '../../common/errors.js';
import { getUserTempDirectory } from '../../common/user-directory.js';
import type { Engine } from '../engine.js';
import { kysely } from '../kysely.js';
import type { Tables } from '../tables.js';
import { createAdvisoryLock } from './advisory-lock.js';
import { PostgresConnector } from './connector.js';
import { classifyPostgresError, isTransientPostgresError } from './errors.js';

/** Times and counts are bigints that fit a JavaScript number. */
const types = new pg.TypeOverrides();
types.setTypeParser(pg.types.builtins.INT8, Number);

async function limitStatementTime(client: pg.ClientBase, timeoutMs: number): Promise<void> {
  await client.query(`set statement_timeout = ${Math.ceil(timeoutMs)}`);
  // Postgres before 14, or on Windows, rejects this setting, and then only the timeout applies.
  await client.query("set client_connection_check_interval = '1s'").catch(() => {});
}

export async function openPostgres(
  url: string,
  {
    stateDir,
    idleTransactionTimeoutMs,
    statementTimeoutMs,
  }: { stateDir?: string; idleTransactionTimeoutMs?: number; statementTimeoutMs?: number },
): Promise<Engine> {
  if (!/^postgres(?:ql)?:/.test(url)) throw new UsageError('--store must be a postgres:// URL');
  const connector = new PostgresConnector(url);
  const { label } = connector;
  const pool = connector.createPool({
    types,
    max: 4,
    idle_in_transaction_session_timeout: idleTransactionTimeoutMs,
    onConnect: statementTimeoutMs ? (client) => limitStatementTime(client, statementTimeoutMs) : undefined,
  });
  try {
    (await pool.connect()).release();
  } catch (error) {
    await pool.end();
    throw new FountainError(`cannot open the store at ${label}: ${getErrorMessage(error)}`, { cause: error });
  }
  return {
    name: 'postgres',
    db: new kysely.Kysely<Tables>({ dialect: new kysely.PostgresDialect({ pool: { ...pool, options: {} } }) }),
    label,
    get localDirectory() {
      const parent = stateDir || getUserTempDirectory();
      return parent && join(parent, `store-${hash('sha256', label).slice(0, 16)}`);
    },
    createLock: (name, isShared) => createAdvisoryLock(connector, name, isShared),
    isTransient: (error) => !(error instanceof FountainError) && isTransientPostgresError(error),
    isEngineError: (error) => error instanceof pg.DatabaseError,
    isDataError: (error) => classifyPostgresError(error) === 'row',
  };
}
