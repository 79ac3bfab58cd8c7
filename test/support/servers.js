// The real servers and programs that tests run against. See docs/development/testing.md.
import { execFile, spawnSync } from 'node:child_process';
import { randomBytes } from 'node:crypto';
import { mkdtemp, rm } from 'node:fs/promises';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { promisify } from 'node:util';
import { describe, test } from 'vitest';

export { startTcpProxy } from './tcp-proxy.js';

const SCRIPT = fileURLToPath(new URL('../../scripts/servers', import.meta.url));
const SERVERS = ['postgres', 'kafka', 'hbase', 'mongodb'];
const execFileAsync = promisify(execFile);

function parseStatus(line) {
  const address = / running (.+)/.exec(line ?? '')?.[1];
  return address && JSON.parse(address);
}

function findProgram(name) {
  if (name !== 'feedparser') {
    return spawnSync('sh', ['-c', 'command -v "$0"', name], { encoding: 'utf8' }).stdout.trim();
  }
  // The system's package is invisible to a Python from pyenv or a virtual environment.
  return ['python3', '/usr/bin/python3'].find((python) => spawnSync(python, ['-c', 'import feedparser']).status === 0);
}

const dependencyCache = new Map();

function findDependency(name) {
  if (!dependencyCache.has(name)) {
    const readStatus = () => spawnSync(SCRIPT, ['status', name], { encoding: 'utf8' }).stdout;
    dependencyCache.set(name, SERVERS.includes(name) ? parseStatus(readStatus()) : findProgram(name));
  }
  return dependencyCache.get(name);
}

function describeMissingDependency(name) {
  return SERVERS.includes(name) ? `${name} is not running (scripts/servers start ${name})` : `${name} is not installed`;
}

function requireDependency(name) {
  const value = findDependency(name);
  if (!value) throw new Error(describeMissingDependency(name));
  return value;
}

/**
 * Returns a running server's connection details, for use inside `describeWith`. postgres and mongodb: `{ url, port }`.
 * hbase: `{ url, port, classpath }`, where `url` is the REST gateway. kafka: `{ broker, port, tlsBroker, tlsPort,
 * caFile, username, password, connectionString, connectionTopic }`.
 */
export const getServer = requireDependency;

/** Returns the path of a program. For `feedparser`, it is a Python interpreter that can import it. */
export const getProgramPath = requireDependency;

/**
 * `describe` for tests that need servers or programs. If one is missing, the suite is skipped with a message, or fails
 * in CI.
 */
export function describeWith(dependencies, title, body) {
  const missing = [dependencies].flat().filter((name) => !findDependency(name));
  if (missing.length === 0) return describe(title, body);
  const reason = missing.map(describeMissingDependency).join(', and ');
  test(title, (context) => {
    if (process.env.CI && process.env.CI !== 'false') throw new Error(reason);
    process.stderr.write(`Skipped "${title}": ${reason}\n`);
    context.skip(reason);
  });
}

/** Returns a random name that is valid for a database, a table, a topic or a consumer group. */
export function createUniqueName(prefix = 'test') {
  return `${prefix}_${randomBytes(6).toString('hex')}`;
}

async function query(url, sql, values) {
  const { default: pg } = await import('pg');
  const client = new pg.Client(url);
  await client.connect();
  try {
    return (await client.query(sql, values)).rows;
  } finally {
    await client.end();
  }
}

/** Creates an empty Postgres database: `{ name, url, query(sql, values) -> rows, drop() }`. */
export async function createDatabase(postgres = getServer('postgres')) {
  const name = createUniqueName();
  const url = new URL(name, postgres.url).href;
  await query(postgres.url, `create database ${name}`);
  return {
    name,
    url,
    query: (sql, values) => query(url, sql, values),
    drop: () => query(postgres.url, `drop database if exists ${name} with (force)`),
  };
}

/** Starts a server that a test may stop and restart on the same ports. It has the fields of `getServer(name)`. */
export async function startPrivateServer(name, variables = {}) {
  // Not under TMPDIR, which the user that runs Postgres for root may be unable to enter.
  const directory = await mkdtemp(join('/tmp', 'fountain-private-'));
  const env = { ...process.env, ...variables, FOUNTAIN_SERVERS_DIR: directory };
  const runAction = (action) => execFileAsync(SCRIPT, [action, name], { env });
  return {
    ...parseStatus((await runAction('start')).stdout),
    start: () => runAction('start'),
    stop: () => runAction('stop'),
    restart: () => runAction('stop').then(() => runAction('start')),
    remove: () => runAction('stop').then(() => rm(directory, { recursive: true })),
  };
}

/** Reads every message of `topic` with `kcat`: `{ key, payload, headers, partition, offset }`. */
export async function readTopic(topic, { kafka = getServer('kafka'), overTls = false } = {}) {
  const credentials = [`sasl.username=${kafka.username}`, `sasl.password=${kafka.password}`, 'sasl.mechanism=PLAIN'];
  const tls = ['security.protocol=SASL_SSL', `ssl.ca.location=${kafka.caFile}`, ...credentials].flatMap((x) => [
    '-X',
    x,
  ]);
  const source = overTls ? ['-b', kafka.tlsBroker, ...tls] : ['-b', kafka.broker];
  const { stdout } = await execFileAsync('kcat', [...source, '-CJeq', '-t', topic], { maxBuffer: 2 ** 28 });
  return stdout.split('\n').flatMap((line) => (line ? [JSON.parse(line)] : []));
}

/** Reads `table` with HBase's own scanner: `{ rowKey: { 'family:column': value } }`. */
export async function scanTable(table, hbase = getServer('hbase')) {
  const headers = { accept: 'application/json', 'content-type': 'application/json' };
  const response = await fetch(`${hbase.url}${table}/scanner`, { method: 'PUT', headers, body: '{"batch":1000}' });
  if (response.status !== 201) throw new Error(`Cannot scan ${table}: HTTP ${response.status}`);
  const scanner = response.headers.get('location');
  const decode = (base64) => Buffer.from(base64, 'base64').toString();
  const rows = {};
  for (let page = await fetch(scanner, { headers }); page.status !== 204; page = await fetch(scanner, { headers })) {
    for (const { key, Cell } of (await page.json()).Row) {
      const cells = Object.fromEntries(Cell.map((cell) => [decode(cell.column), decode(cell.$)]));
      rows[decode(key)] = { ...rows[decode(key)], ...cells };
    }
  }
  await fetch(scanner, { method: 'DELETE' });
  return rows;
}
