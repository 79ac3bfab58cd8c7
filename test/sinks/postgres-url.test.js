import { execFileSync, spawnSync } from 'node:child_process';
import { chownSync, mkdtempSync, readFileSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterAll, beforeAll, expect, test, vi } from 'vitest';
import { formatTsv } from '../../src/sinks/tsv/fields.js';
import { parsePostgresUrl } from '../../src/store/postgres/connection-url.js';
import { PostgresConnector } from '../../src/store/postgres/connector.js';
import { runFountain } from '../support/command.js';
import {
  createDatabase,
  describeWith,
  getProgramPath,
  getServer,
  startPrivateServer,
  startTcpProxy,
} from '../support/servers.js';
import { createRow } from './row-fixtures.js';

const NO_HOME = { HOME: '/nonexistent', USER: 'me' };

test.each([
  [
    'postgres://a%40b:p%2Fq+r@db:6543/my%20feeds',
    {},
    { user: 'a@b', password: 'p/q+r', port: 6543, database: 'my feeds' },
  ],
  ['postgresql://jo:p#ss?@[::1]/x', {}, { host: '::1', port: 5432, password: 'p#ss?' }],
  ['postgres://db/x?dbname=y&user=jo&port=1&password=a+b', {}, { database: 'y', user: 'jo', port: 1, password: 'a+b' }],
  ['postgres://%2Frun%2Fpg/x?sslmode=require', {}, { host: '/run/pg', ssl: false }],
  ['postgres:///x?host=/run/pg', {}, { host: '/run/pg', user: 'me' }],
  ['postgres://', { PGHOST: 'db', PGUSER: 'jo', PGSSLMODE: 'disable' }, { host: 'db', database: 'jo', ssl: false }],
  ['postgres://db/x?hostaddr=192.0.2.1&connect_timeout=3', {}, { host: '192.0.2.1', connectionTimeoutMillis: 3000 }],
  ['postgres://db/x?statement_timeout=500', {}, { statement_timeout: 500 }],
  ['postgres://db/x?options=-c%20search_path%3Dfeeds', {}, { options: '-c search_path=feeds' }],
  [
    'postgres://db/x?options=-c+search_path%3Dc+-c+timezone%3DGMT+1',
    {},
    { options: '-c search_path=c -c timezone=GMT+1' },
  ],
])('%s', (url, env, expected) => {
  expect(parsePostgresUrl(url, { ...NO_HOME, ...env }).hosts[0][0]).toMatchObject(expected);
});

test.each([
  ['mysql://me:hunter2@db/x', /Invalid Postgres URL/],
  ['postgres://me:hunter2@db:port/x', /Invalid Postgres URL/],
  ['postgres://me:hunter2@db/x?sslmod=require', /unknown parameter: sslmod\. Correct or remove it/],
  ['postgres://me:hunter2@db/x?sslmode=strict', /sslmode must be/],
  ['postgres://me:hunter2@db/x?sslmode=verify-ca', /needs a CA certificate/],
  ['postgres://me:hunter2@db/x?sslrootcert=/nonexistent/ca.pem', /Cannot read the Postgres sslrootcert/],
])('rejects %s', (url, message) => {
  expect(() => parsePostgresUrl(url, NO_HOME)).toThrow(message);
  expect(() => parsePostgresUrl(url, NO_HOME)).not.toThrow('hunter2');
});

describeWith(['postgres', 'psql', 'openssl'], 'a server whose certificate is from a private CA', () => {
  let privateServer;
  let directory;
  let database;
  let closedPort;

  beforeAll(async () => {
    directory = mkdtempSync(join(tmpdir(), 'fountain-tls-'));
    privateServer = await startPrivateServer('postgres');
    const createCertificate = (name, subject, ...extraArgs) => {
      const key = ['-newkey', 'ec', '-pkeyopt', 'ec_paramgen_curve:P-256', '-nodes', '-keyout', `${name}.key`];
      const args = ['req', '-x509', ...key, '-subj', `/CN=${subject}`, '-out', `${name}.crt`, ...extraArgs];
      execFileSync(getProgramPath('openssl'), args, { cwd: directory, stdio: 'ignore' });
    };
    const signed = ['-CA', 'ca.crt', '-CAkey', 'ca.key', '-addext', 'basicConstraints=CA:false'];
    createCertificate('ca', 'Ours');
    createCertificate('other', 'Theirs');
    createCertificate('server', 'db.example', ...signed, '-addext', 'subjectAltName=DNS:db.example');
    createCertificate('client', 'by_certificate', ...signed);
    database = await createDatabase(privateServer);
    for (const role of ['tls_only', 'plain_only', 'by_certificate', 'by_password']) {
      await database.query(`create role ${role} login superuser password 'secret'`);
    }
    const [{ data_directory }] = await database.query('show data_directory');
    const { uid, gid } = statSync(data_directory);
    const writeServerFile = (name, content) => {
      writeFileSync(join(data_directory, name), content, { mode: 0o600 });
      chownSync(join(data_directory, name), uid, gid);
    };
    for (const name of ['server.crt', 'server.key', 'ca.crt'])
      writeServerFile(name, readFileSync(join(directory, name)));
    writeServerFile('postgresql.auto.conf', "ssl = on\nssl_ca_file = 'ca.crt'\n");
    const rules = [
      'hostssl all tls_only all trust',
      'hostnossl all plain_only all trust',
      'hostssl all by_certificate all cert',
      'host all by_password all scram-sha-256',
      'host all postgres all trust',
    ];
    writeServerFile('pg_hba.conf', rules.join('\n'));
    await privateServer.restart();
    const proxy = await startTcpProxy(privateServer.port);
    closedPort = new URL(proxy.rewriteUrl(database.url)).port;
    await proxy.close();
    vi.stubEnv('HOME', directory);
  }, 120_000);

  afterAll(async () => {
    vi.unstubAllEnvs();
    await privateServer?.remove();
    rmSync(directory, { recursive: true });
  });

  const USES_TLS = 'select ssl from pg_stat_ssl where pid = pg_backend_pid()';

  async function connectWithFountain(url) {
    try {
      const client = await new PostgresConnector(url).connect();
      const { rows } = await client.query(USES_TLS).finally(() => client.end());
      return rows[0].ssl ? 'tls' : 'plain';
    } catch {
      return 'refused';
    }
  }

  function connectWithPsql(url) {
    const { stdout } = spawnSync(getProgramPath('psql'), ['-XAtwc', USES_TLS, url], { encoding: 'utf8' });
    return { t: 'tls', f: 'plain' }[stdout.trim()] ?? 'refused';
  }

  test.each([
    ['postgres@OWN', 'tls'],
    ['postgres@OWN?sslmode=disable', 'plain'],
    ['postgres@OWN?sslmode=allow', 'plain'],
    ['tls_only@OWN?sslmode=allow', 'tls'],
    ['tls_only@OWN?sslmode=disable', 'refused'],
    ['plain_only@OWN', 'plain'],
    ['postgres@OWN?sslmode=require', 'tls'],
    ['postgres@OWN?ssl=true', 'tls'],
    ['postgres@OWN?sslmode=require&sslrootcert=DIR/other.crt', 'refused'],
    ['postgres@OWN?sslmode=verify-ca&sslrootcert=DIR/ca.crt', 'tls'],
    ['postgres@OWN?sslmode=verify-ca&sslrootcert=DIR/other.crt', 'refused'],
    ['postgres@OWN?sslmode=verify-full', 'refused'],
    ['postgres@OWN?sslmode=verify-full&sslrootcert=DIR/ca.crt', 'refused'],
    ['postgres@OWN?sslmode=verify-full&sslrootcert=DIR/ca.crt&host=db.example&hostaddr=127.0.0.1', 'tls'],
    ['by_certificate@OWN?sslcert=DIR/client.crt&sslkey=DIR/client.key', 'tls'],
    ['by_certificate@OWN', 'refused'],
    ['by_password:secret@OWN?channel_binding=require', 'tls'],
    ['by_password:secret@OWN?channel_binding=require&sslmode=disable', 'refused'],
    ['postgres@OWN?channel_binding=require', 'refused'],
    ['postgres@PLAIN', 'plain'],
    ['postgres@PLAIN?sslmode=require', 'refused'],
    ['postgres@CLOSED,OWN?sslmode=require', 'tls'],
    ['postgres@OWN?target_session_attrs=read-write', 'tls'],
    ['postgres@OWN?target_session_attrs=read-write&options=-cdefault_transaction_read_only%3Don', 'refused'],
  ])('%s results in %s, as with psql', async (address, expected) => {
    const url = `postgres://${address}`
      .replace('CLOSED', `127.0.0.1:${closedPort}`)
      .replace('OWN', `127.0.0.1:${privateServer.port}/postgres`)
      .replace('PLAIN', `127.0.0.1:${getServer('postgres').port}`)
      .replaceAll('DIR', directory);
    expect({ connectWithFountain: await connectWithFountain(url), connectWithPsql: connectWithPsql(url) }).toEqual({
      connectWithFountain: expected,
      connectWithPsql: expected,
    });
  });

  test.each([
    ['load', '--postgres'],
    ['import', '--store'],
  ])('%s %s accepts sslmode=require', async (command, flag) => {
    const url = `postgres://tls_only@127.0.0.1:${privateServer.port}/${database.name}?sslmode=require`;
    const result = await runFountain([command, '-', flag, url], { input: formatTsv([createRow(1)]) });
    expect(result).toMatchObject({ code: 0, stderr: expect.stringMatching(/^1 read, 1 added[^\n]*\n$/) });
  });
});
