import type pg from 'pg';
import { sleep } from '../../common/time.js';
import type { Lock } from '../engine.js';
import type { PostgresConnector } from './connector.js';

/** Lets the server detect a lock holder whose machine is unreachable. */
const KEEP_ALIVE_SQL = 'set tcp_keepalives_idle = 10; set tcp_keepalives_interval = 5; set tcp_keepalives_count = 3';
const SESSION_ID_SQL = `pid || ' ' || extract(epoch from backend_start)`;
const TERMINATE_SESSION_SQL = `select pg_terminate_backend(pid) from pg_stat_activity where ${SESSION_ID_SQL} = $1`;

/** Creates a Postgres advisory lock, held on a dedicated connection. */
export function createAdvisoryLock(connector: PostgresConnector, name: string, isShared: boolean): Lock {
  const tryLockSql = `select pg_try_advisory_lock${isShared ? '_shared' : ''}(hashtextextended(current_schema() || ' ' || $1, 0))
    as taken, ${SESSION_ID_SQL} as session from pg_stat_activity where pid = pg_backend_pid()`;
  let lockClient: pg.Client | undefined;
  let lastSession: string | undefined;
  return {
    async tryAcquire() {
      if (lockClient) return true;
      const client = await connector.connect();
      const onDisconnect = () => {
        if (lockClient === client) lockClient = undefined;
      };
      client.on('error', onDisconnect).on('end', onDisconnect);
      try {
        await client.query(KEEP_ALIVE_SQL);
        // After a network partition, the server may still keep the previous session and its lock.
        while (lastSession && (await client.query(TERMINATE_SESSION_SQL, [lastSession])).rowCount) await sleep(10);
        const { taken, session } = (await client.query(tryLockSql, [name])).rows[0];
        lastSession = taken ? session : undefined;
        if (taken) lockClient = client;
        return taken;
      } finally {
        if (lockClient !== client) await client.end();
      }
    },
    isHeld: () => lockClient !== undefined,
    release: async () => lockClient?.end(),
  };
}
