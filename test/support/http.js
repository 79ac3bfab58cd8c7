// Servers that the fetcher reaches without a proxy. Every hostname resolves to loopback.
import { execFile } from 'node:child_process';
import { createSocket } from 'node:dgram';
import { once } from 'node:events';
import { createServer } from 'node:http';
import { promisify } from 'node:util';
import { onTestFinished, vi } from 'vitest';
import { Fetcher } from '../../src/http/fetcher.js';

export const PAGE_OPTIONS = { resourceType: 'page', ignoresRobots: true };
export const FEED_OPTIONS = { resourceType: 'feed', ignoresRobots: true };
export const OBEY_ROBOTS_OPTIONS = { resourceType: 'page' };

export const waitUntil = (assertion, timeout = 30_000) => vi.waitFor(assertion, { timeout, interval: 20 });

/** `handle(request, response)` responds for every host. `log` holds `{ host, path, headers, at }`. */
export async function startHttpServer(handle) {
  vi.stubEnv('no_proxy', '*');
  vi.stubEnv('npm_config_no_proxy', '*');
  const site = { log: [], connections: 0 };
  const server = createServer((request, response) => {
    const { headers, url: path } = request;
    request.host = headers.host.replace(/:\d+$/, '');
    site.log.push({ host: request.host, path, headers, at: Date.now() });
    handle(request, response);
  });
  server.on('connection', () => site.connections++);
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => {
    vi.unstubAllEnvs();
    server.close().closeAllConnections();
  });
  site.port = server.address().port;
  site.url = (host, path = '/') => `http://${host}:${site.port}${path}`;
  site.paths = () => site.log.map(({ path }) => path);
  return site;
}

export function createTestFetcher(options, dependencies) {
  const fetcher = new Fetcher(
    { allowPrivate: true, speed: 1000, lookup: async () => ['127.0.0.1'], ...options },
    dependencies,
  );
  onTestFinished(() => fetcher.close());
  return fetcher;
}

/**
 * Runs `script` in a subprocess and parses its JSON output. Node reads its CA certificates and limits only at startup.
 */
export async function runScript(script, urls, { env = {}, openFiles }) {
  const shell = `${openFiles ? `ulimit -n ${openFiles};` : ''} exec "$@"`;
  const args = ['-c', shell, 'sh', process.execPath, '--input-type=module', '-e', script, ...urls];
  return JSON.parse((await promisify(execFile)('/bin/sh', args, { env })).stdout);
}

/** Fetches `urls` in a subprocess, and returns the `cause` or `kind` of each result. */
export function fetchInSubprocess(urls, { probeUrls = [], isConcurrent = false, ...limits }) {
  const script = `
    import { Fetcher } from '${new URL('../../dist/http/fetcher.js', import.meta.url)}';
    const options = { allowPrivate: true, speed: 100, lookup: async () => ['127.0.0.1'] };
    const fetcher = new Fetcher(options, { loadProbeUrls: async () => ${JSON.stringify(probeUrls)} });
    const outcomes = [];
    for (const url of process.argv.slice(1)) {
      outcomes.push(fetcher.get(url, { resourceType: 'page' }).then(({ kind, cause }) => cause ?? kind));
      if (!${isConcurrent}) await outcomes.at(-1);
    }
    console.log(JSON.stringify(await Promise.all(outcomes)));
    fetcher.close();`;
  return runScript(script, urls, limits);
}

/** Starts a name server. `zone` maps a name to `{ a, aaaa }` (bytes) or `{ rcode }`; other names are NXDOMAIN. */
export async function startDnsServer(zone) {
  const queriedNames = [];
  const socket = createSocket('udp4').on('message', (query, from) => {
    const labels = [];
    let offset = 12;
    for (; query[offset] > 0; offset += query[offset] + 1)
      labels.push(query.toString('latin1', offset + 1, offset + 1 + query[offset]));
    const name = labels.join('.').toLowerCase();
    queriedNames.push(name);
    const type = query.readUInt16BE(offset + 1);
    const entry = zone[name] ?? { rcode: 3 };
    const data = type === 1 ? entry.a : entry.aaaa;
    const header = [query[0], query[1], 0x81, 0x80 | (entry.rcode ?? 0), 0, 1, 0, data ? 1 : 0, 0, 0, 0, 0];
    const answer = data ? [0xc0, 12, 0, type, 0, 1, 0, 0, 0, 0, 0, data.length, ...data] : [];
    socket.send(Buffer.from([...header, ...query.subarray(12, offset + 5), ...answer]), from.port, from.address);
  });
  await once(socket.bind(0, '127.0.0.1'), 'listening');
  const close = () => socket[Symbol.asyncDispose]();
  onTestFinished(close);
  return { queriedNames, close, servers: [`127.0.0.1:${socket.address().port}`] };
}
