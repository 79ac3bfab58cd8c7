// Parses a URL as libpq does. The driver's parser differs: it treats `sslmode=require` as `verify-full`, never tries
// TLS by default, and supports only one host.
import { existsSync, readFileSync } from 'node:fs';
import { homedir, userInfo } from 'node:os';
import { join } from 'node:path';
import { unescape as percentDecode } from 'node:querystring';
import type { ConnectionOptions } from 'node:tls';
import type { ClientConfig } from 'pg';
import { FountainError, getErrorMessage, UsageError } from '../../common/errors.js';
import { SECOND } from '../../common/time.js';

export type PostgresUrl = {
  /** Identifies the database in messages, without credentials. */
  label: string;
  /** For each host, the client configurations to try, in order of preference. */
  hosts: ClientConfig[][];
  needsWritable: boolean;
  needsChannelBinding: boolean;
};

type Settings = Partial<Record<string, string>>;

/** The supported parameters, with the environment variables that provide their defaults. */
const ENV_VARIABLES: Record<string, string> = {
  host: 'PGHOST',
  hostaddr: 'PGHOSTADDR',
  port: 'PGPORT',
  dbname: 'PGDATABASE',
  user: 'PGUSER',
  password: 'PGPASSWORD',
  options: 'PGOPTIONS',
  application_name: 'PGAPPNAME',
  connect_timeout: 'PGCONNECT_TIMEOUT',
  target_session_attrs: 'PGTARGETSESSIONATTRS',
  channel_binding: 'PGCHANNELBINDING',
  sslmode: 'PGSSLMODE',
  sslrootcert: 'PGSSLROOTCERT',
  sslcert: 'PGSSLCERT',
  sslkey: 'PGSSLKEY',
  sslcrl: 'PGSSLCRL',
  sslpassword: '',
  // Parameters of the driver, not of libpq.
  statement_timeout: '',
  lock_timeout: '',
  idle_in_transaction_session_timeout: '',
  query_timeout: '',
  ssl_min_protocol_version: 'PGSSLMINPROTOCOLVERSION',
};
/** Tuning parameters that affect neither the endpoint nor the security of the connection. */
const IGNORED_PARAMETERS =
  /^(?:keepalives\w*|tcp_user_timeout|client_encoding|fallback_application_name|load_balance_hosts|sslcompression|sslsni|sslnegotiation|ssl_max_protocol_version|krbsrvname|gsslib|uselibpqcompat)=|^gssencmode=(?:disable|prefer)$/;
/** Whether each connection attempt uses TLS. `no-verify` is the driver's name for `require`. */
const TLS_ATTEMPTS: Record<string, boolean[]> = {
  disable: [false],
  allow: [false, true],
  prefer: [true, false],
  require: [true],
  'no-verify': [true],
  'verify-ca': [true],
  'verify-full': [true],
};
const SSL_ALIASES: Settings = { true: 'require', 1: 'require', false: 'disable', 0: 'disable', 'no-verify': 'require' };
/** `URLSearchParams` encodes a space as `+`. Next to a switch in `options`, a `+` is unambiguous. */
const PLUS_FOR_SPACE = /(?<=(?:^|\+)-c)\+|\+(?=-[c-])/g;
const SOCKET_DIRECTORIES = ['/var/run/postgresql', '/tmp'];
const URL_PATTERN = /^postgres(?:ql)?:\/\/(?:([^:/]*)(?::([^/]*))?@)?([^/?]*)(?:\/([^?]*))?(?:\?(.*))?$/is;
const HOST_AND_PORT = /^(?:\[([^\]]+)\]|([^:]*))(?::(\d*))?$/;

const createMalformedUrlError = () =>
  new UsageError('Invalid Postgres URL: expected postgres://USER:PASSWORD@HOST:5432/DATABASE.');

function parseSettings(url: string, env: NodeJS.ProcessEnv): Settings {
  const [isUrl, user, password, hostList = '', dbname, query = ''] = URL_PATTERN.exec(url) ?? [];
  if (!isUrl) throw createMalformedUrlError();
  const endpoints = hostList.split(',').map((endpoint) => HOST_AND_PORT.exec(endpoint));
  if (endpoints.includes(null)) throw createMalformedUrlError();
  const host = endpoints.map((endpoint) => endpoint?.[1] ?? endpoint?.[2]).join();
  const urlSettings: Settings = {
    user,
    password,
    dbname,
    host,
    port: endpoints.map((endpoint) => endpoint?.[3]).join(),
  };
  for (const pair of query.split('&')) {
    const [, name = '', value = ''] = /^([^=]*)=?(.*)$/s.exec(pair) ?? [];
    if (name === 'ssl') urlSettings.sslmode = SSL_ALIASES[value] ?? value;
    else if (name === 'options') urlSettings.options = value.replace(PLUS_FOR_SPACE, ' ');
    else if (Object.hasOwn(ENV_VARIABLES, name)) urlSettings[name] = value;
    else if (pair && !IGNORED_PARAMETERS.test(pair)) {
      throw new UsageError(`The Postgres URL has an unknown parameter: ${name}. Correct or remove it.`);
    }
  }
  return Object.fromEntries(
    Object.entries(ENV_VARIABLES).map(([name, variable]) => [
      name,
      percentDecode(urlSettings[name] ?? '') || env[variable] || undefined,
    ]),
  );
}

function createTlsOptions(settings: Settings, mode: string, home: string): ConnectionOptions {
  function readTlsFile(name: string, defaultFileName: string): Buffer | undefined {
    const path = settings[name] ?? join(home, '.postgresql', defaultFileName);
    try {
      return settings[name] || existsSync(path) ? readFileSync(path) : undefined;
    } catch (error) {
      throw new FountainError(`Cannot read the Postgres ${name}: ${getErrorMessage(error)}`);
    }
  }
  const trustsSystem = settings.sslrootcert === 'system';
  const ca = trustsSystem ? undefined : readTlsFile('sslrootcert', 'root.crt');
  if (trustsSystem && mode !== 'verify-full') throw new UsageError('sslrootcert=system needs sslmode=verify-full.');
  if (!ca && mode === 'verify-ca')
    throw new UsageError('sslmode=verify-ca needs a CA certificate in sslrootcert=FILE.');
  const cert = readTlsFile('sslcert', 'postgresql.crt');
  return {
    ca,
    cert,
    key: cert && readTlsFile('sslkey', 'postgresql.key'),
    passphrase: settings.sslpassword,
    crl: ca && readTlsFile('sslcrl', 'root.crl'),
    minVersion: settings.ssl_min_protocol_version as ConnectionOptions['minVersion'],
    // In any mode, a given CA certificate is verified against. Only `verify-full` also checks the host name.
    rejectUnauthorized: ca !== undefined || mode === 'verify-full',
    ...(mode !== 'verify-full' && { checkServerIdentity: () => undefined }),
  };
}

/** Without a host, libpq uses the Unix socket. If there is none, as in a container, this falls back to `localhost`. */
function getDefaultHost(port: number): string {
  return SOCKET_DIRECTORIES.find((directory) => existsSync(join(directory, `.s.PGSQL.${port}`))) ?? 'localhost';
}

export function parsePostgresUrl(url: string, env = process.env): PostgresUrl {
  const settings = parseSettings(url, env);
  const mode = settings.sslmode ?? (settings.sslrootcert === 'system' ? 'verify-full' : 'prefer');
  const tlsAttempts = Object.hasOwn(TLS_ATTEMPTS, mode) ? TLS_ATTEMPTS[mode] : undefined;
  if (!tlsAttempts)
    throw new UsageError(`sslmode must be disable, allow, prefer, require, verify-ca or verify-full, got "${mode}".`);
  const tls = mode === 'disable' ? undefined : createTlsOptions(settings, mode, env.HOME ?? homedir());
  const user = settings.user ?? env.USER ?? userInfo().username;
  const common: ClientConfig = {
    user,
    password: settings.password,
    database: settings.dbname ?? user,
    options: settings.options,
    application_name: settings.application_name ?? 'fountain',
    connectionTimeoutMillis: Math.max(Number(settings.connect_timeout ?? 10) || 0, 0) * SECOND,
    enableChannelBinding: settings.channel_binding !== 'disable',
    statement_timeout: Number(settings.statement_timeout) || undefined,
    lock_timeout: Number(settings.lock_timeout) || undefined,
    idle_in_transaction_session_timeout: Number(settings.idle_in_transaction_session_timeout) || undefined,
    query_timeout: Number(settings.query_timeout) || undefined,
    keepAlive: true,
    keepAliveInitialDelayMillis: 10 * SECOND,
  };
  const [names = [], ipAddresses = [], ports = []] = ['host', 'hostaddr', 'port'].map((name) =>
    (settings[name] ?? '').split(','),
  );
  const endpoints = (ipAddresses.length > names.length ? ipAddresses : names).map((_, index) => {
    const port = Number(ports[ports.length > 1 ? index : 0] || 5432);
    if (!Number.isInteger(port) || port < 1 || port > 65535) throw createMalformedUrlError();
    return { name: names[index], host: ipAddresses[index] || names[index] || getDefaultHost(port), port };
  });
  const hosts = endpoints.map(({ name, host, port }) =>
    (host.startsWith('/') ? [false] : tlsAttempts).map((usesTls) => ({
      ...common,
      host,
      port,
      ssl: usesTls && { ...tls, host: name || host },
    })),
  );
  const endpointLabels = endpoints.map(
    ({ name, port }, index) => `${name || ipAddresses[index] || 'localhost'}:${port}`,
  );
  return {
    label: `postgres://${endpointLabels.join()}/${common.database}`,
    hosts,
    needsWritable: /^(?:read-write|primary)$/.test(settings.target_session_attrs ?? ''),
    needsChannelBinding: settings.channel_binding === 'require',
  };
}
