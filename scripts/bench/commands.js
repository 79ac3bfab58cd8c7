// Times every command, library call and HTTP route on a small and a large input. Needs Linux's 127/8.
// Usage: scripts/bench/run commands [--feeds 2000] [--rows 200000] [--postgres URL]
// The small input is one feed and 100 catalog rows. The jobs on Postgres run only with --postgres, a scratch database.
import { fork, spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { Writable } from 'node:stream';
import { fileURLToPath } from 'node:url';
import { parseArgs } from 'node:util';
import * as fountain from '../../dist/index.js';
import { formatTsv } from '../../dist/sinks/tsv/fields.js';
import { createSeededRandom, generateRow } from './catalog-data.js';

const CLI = fileURLToPath(new URL('../../dist/cli.js', import.meta.url));
const createStringOption = (value) => ({ type: 'string', default: value });
const { values: flags } = parseArgs({
  options: { feeds: createStringOption('2000'), rows: createStringOption('200000'), postgres: createStringOption('') },
});
const { MODEL_CACHE_DIR } = process.env;
const tempDirectory = mkdtempSync(join(tmpdir(), 'fountain-bench-'));
const createNullStream = () => new Writable({ write: (_chunk, _encoding, done) => done() });

function writeInputs(directory, urls, rowCount) {
  const [random, now] = [createSeededRandom(5), Date.now()];
  const outlines = urls.map((url) => `<outline xmlUrl="${url}" pattern="(?i)quiet river stone"/>`);
  const contents = {
    'feeds.tsv': formatTsv(Array.from({ length: rowCount }, (_, index) => generateRow(index, random, now))),
    'feeds.opml': `<opml><body><outline text="news">${outlines.join('\n')}</outline></body></opml>`,
  };
  mkdirSync(directory);
  for (const [name, text] of Object.entries(contents)) writeFileSync(join(directory, name), text);
  return Object.keys(contents).map((name) => join(directory, name));
}

/** Returns each operation as CLI arguments and as a library call, ordered so that each finds the state it needs. */
function createOperations({ urls, tsv, opml, directory }) {
  const fetchOptions = { allowPrivate: true };
  const [catalog, crawled] = ['catalog', 'crawled'].map((name) => ({ stateDir: join(directory, name) }));
  const getStoreFlags = ({ stateDir }) => ['--state-dir', stateDir];
  const crawlFlags = [...getStoreFlags(crawled), '--allow-private'];
  const [out, file, { postgres }] = [join(directory, 'merged'), join(directory, 'out.tsv'), flags];
  const [dataset, backupFile] = [join(directory, 'dataset'), join(directory, 'backup.db')];
  const search = () => fountain.searchFeeds({ ...catalog, search: 'blog' });
  const postgresOperations = [
    ['load', ['load', tsv, '--postgres', postgres], () => fountain.load(tsv, { postgres })],
    [
      'export --postgres',
      ['export', '--postgres', postgres, ...getStoreFlags(catalog)],
      () => fountain.exportTable(postgres, catalog),
    ],
  ];
  const callForEachUrl = (call) => Promise.all(urls.map((url) => call(url, fetchOptions)));
  return [
    ['--help', ['--help']],
    ['find', ['find', ...urls, '--allow-private'], () => callForEachUrl(fountain.findFeeds)],
    ['readFeed', undefined, () => callForEachUrl(fountain.readFeed)],
    ['crawl', ['crawl', file, ...crawlFlags], () => fountain.crawl({ ...fetchOptions, ...crawled, links: urls, file })],
    [
      'refresh',
      ['refresh', '--older-than', '0', ...crawlFlags],
      () => fountain.refresh({ ...fetchOptions, ...crawled, olderThan: '0' }),
    ],
    ['import', ['import', tsv, ...getStoreFlags(catalog)], () => fountain.importFeeds([tsv], catalog)],
    ['export', ['export', ...getStoreFlags(catalog)], () => fountain.exportFeeds(createNullStream(), catalog)],
    ['stats', ['stats', ...getStoreFlags(catalog)], () => fountain.catalogStats(catalog)],
    ['search, first', ['search', 'blog', ...getStoreFlags(catalog)], search],
    ['search, again', ['search', 'blog', ...getStoreFlags(catalog)], search],
    ['release', ['release', dataset, ...getStoreFlags(catalog)], () => fountain.release(dataset, catalog)],
    ['backup', ['backup', backupFile, ...getStoreFlags(catalog)], () => fountain.backup(backupFile, catalog)],
    ['why', ['why', urls[0], ...getStoreFlags(crawled)], () => fountain.why(urls[0], crawled)],
    ['block', ['block', 'spam.example', ...getStoreFlags(catalog)], () => fountain.block(['spam.example'], catalog)],
    [
      'unblock',
      ['unblock', 'spam.example', ...getStoreFlags(catalog)],
      () => fountain.unblock(['spam.example'], catalog),
    ],
    ...(postgres ? postgresOperations : []),
    ['add', ['add', opml, ...crawlFlags], () => fountain.addFeeds([opml], { ...fetchOptions, ...crawled })],
    [
      'process',
      ['process', '--once', ...crawlFlags],
      () => fountain.processFeeds({ ...fetchOptions, ...crawled, once: true, stream: createNullStream() }),
    ],
    [
      'process --archive',
      ['process', '--once', '--archive', ...crawlFlags],
      () => fountain.processFeeds({ ...fetchOptions, ...crawled, once: true, archive: true }),
    ],
    [
      'items',
      ['items', 'river', ...getStoreFlags(crawled)],
      () => fountain.searchItems({ ...crawled, search: 'river' }),
    ],
    [
      'items --format parquet',
      ['items', '--format', 'parquet', ...getStoreFlags(crawled)],
      () => fountain.exportItems(createNullStream(), { ...crawled, format: 'parquet' }),
    ],
    ['repair', ['repair', opml, '--allow-private'], () => fountain.repair(opml, fetchOptions)],
    ['urls', ['urls', ...getStoreFlags(crawled)], () => fountain.getOwnerUrls(crawled)],
    ['show', ['show', ...getStoreFlags(crawled)], () => fountain.listFeeds(crawled)],
    [
      'alerts',
      ['alerts', opml, '--once', ...crawlFlags],
      () => fountain.alerts(opml, { ...fetchOptions, ...crawled, once: true, printers: [() => {}] }),
    ],
    ['merge', ['merge', opml, '--out', out, '--allow-private'], () => fountain.merge(opml, { ...fetchOptions, out })],
    ['remove', ['remove', opml, ...getStoreFlags(crawled)], () => fountain.removeFeeds([opml], crawled)],
  ];
}

async function runCommand(args, input) {
  const child = spawn(process.execPath, [CLI, ...args], {
    env: { MODEL_CACHE_DIR },
    stdio: ['pipe', 'ignore', 'pipe'],
  });
  child.stdin.on('error', () => {}).end(input);
  const [log, [code]] = await Promise.all([child.stderr.toArray(), once(child, 'close')]);
  if (code !== 0) throw new Error(`fountain ${args[0]} exited with code ${code}: ${Buffer.concat(log)}`);
}

const timings = {};
async function timeOperation(name, column, action) {
  const startedAt = performance.now();
  await action();
  timings[name] = { ...timings[name], [column]: Math.round(performance.now() - startedAt) };
}

async function timeRoutes(stateDir, size, paths) {
  const server = await fountain.serve({ stateDir, port: 0 });
  const { token } = await fountain.getOwnerUrls({ stateDir });
  for (const path of paths) {
    const fetchRoute = async () => {
      const response = await fetch(new URL(path, server.url), { headers: { authorization: `Bearer ${token}` } });
      if (!response.ok) throw new Error(`${path}: HTTP ${response.status}`);
      await response.arrayBuffer();
    };
    await timeOperation(`GET ${path}`, `first, ${size}`, fetchRoute);
    await timeOperation(`GET ${path}`, `again, ${size}`, fetchRoute);
  }
  await server.close();
}

const FOLLOWED_ROUTES = [
  '/feeds',
  '/feeds/news.xml',
  '/api/items?search=river',
  '/api/items/days?search=river',
  '/api/items.xml?search=river',
];
const CATALOG_ROUTES = [
  '/',
  '/healthz',
  '/metrics',
  '/api/stats',
  '/api/crawls',
  '/api/feeds',
  '/api/feeds?search=blog',
  '/api/feeds?search=gardening&related=true',
  '/api/feeds?like=1',
  '/api/feeds?sort=trending',
  '/api/feeds/1',
  '/api/count?search=blog',
  '/api/new.xml?search=blog',
  '/api/v1/search?url=unknown.example',
  '/api/export?format=csv',
];
const feedServer = fork(new URL('support/merge-server.js', import.meta.url), [flags.feeds, '3']);
const [{ urls: allUrls }] = await once(feedServer, 'message');
try {
  for (const [size, urls, rowCount] of [
    ['small', allUrls.slice(0, 1), 100],
    ['large', allUrls, Number(flags.rows)],
  ]) {
    const [tsv, opml] = writeInputs(join(tempDirectory, size), urls, rowCount);
    const directory = join(tempDirectory, size, 'command');
    mkdirSync(directory);
    for (const [name, args] of createOperations({ urls, tsv, opml, directory })) {
      if (name === 'remove') await timeRoutes(join(directory, 'crawled'), size, FOLLOWED_ROUTES);
      if (args) await timeOperation(name, `command, ${size}`, () => runCommand(args, urls.join('\n')));
    }
    await timeRoutes(join(directory, 'catalog'), size, CATALOG_ROUTES);
    mkdirSync(join(tempDirectory, size, 'call'));
    for (const [name, , call] of createOperations({ urls, tsv, opml, directory: join(tempDirectory, size, 'call') })) {
      if (call) await timeOperation(name, `call, ${size}`, call);
    }
  }
} finally {
  feedServer.disconnect();
  rmSync(tempDirectory, { recursive: true });
}
console.log('Milliseconds:');
for (const isRoute of [false, true])
  console.table(Object.fromEntries(Object.entries(timings).filter(([name]) => name.startsWith('GET') === isRoute)));
