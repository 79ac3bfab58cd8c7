// Times a first poll of many followed feeds, a second that finds them unchanged, and a third with new items.
// Needs Linux's 127/8.
// Usage: node scripts/bench/poll.js [--feeds 30000] [--hosts 10000] [--items 20] [--delay-ms 100] [--store URL] [--cli FILE]
// --samples DIR serves the feeds in DIR instead of synthetic ones. --alerts times `alerts` over entries and their
// pages, or with --no-pages over entries that link to none. --archive polls into the archive instead of stdout.
import { fork, spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { fileURLToPath } from 'node:url';
import { parseArgs } from 'node:util';

const DEFAULTS = {
  cli: fileURLToPath(new URL('../../dist/cli.js', import.meta.url)),
  feeds: '30000',
  hosts: '10000',
  items: '20',
  'delay-ms': '100',
  store: '',
  samples: '',
};
const USAGE_TO_FD_3 = `data:text/javascript,import { writeSync } from 'node:fs';
  process.on('exit', () => writeSync(3, JSON.stringify(process.resourceUsage())));`;
const NEWLINE = 10;
const resolvePath = (path) => fileURLToPath(new URL(path, import.meta.url));

async function countLines(stream) {
  let lineCount = 0;
  for await (const chunk of stream) {
    for (let offset = chunk.indexOf(NEWLINE); offset >= 0; offset = chunk.indexOf(NEWLINE, offset + 1)) lineCount++;
  }
  return lineCount;
}

async function measureCommand(step, args, expectedItems) {
  const store = values.store ? ['--store', values.store] : [];
  const command = ['--import', USAGE_TO_FD_3, values.cli, ...args, '--state-dir', tempDirectory, ...store];
  const startedAt = performance.now();
  // An empty environment, so that no variable redirects the items or the requests.
  const child = spawn(process.execPath, [...process.execArgv, ...command, '--allow-private', '--quiet'], {
    env: {},
    stdio: ['ignore', 'pipe', 'inherit', 'pipe'],
  });
  const [items, usage, [code]] = await Promise.all([
    countLines(child.stdout),
    text(child.stdio[3]),
    once(child, 'close'),
  ]);
  const seconds = (performance.now() - startedAt) / 1000;
  if (code !== 0 || items !== (expectedItems ?? items))
    throw new Error(`${step}: exit code ${code}, ${items} items, expected ${expectedItems}`);
  const { userCPUTime, systemCPUTime, maxRSS } = JSON.parse(usage);
  const cpu = (userCPUTime + systemCPUTime) / 1e6;
  console.log(
    `${step}: ${seconds.toFixed(1)} s, ${cpu.toFixed(1)} s CPU (${(systemCPUTime / 1e6).toFixed(1)} in the kernel), ${Math.round(maxRSS / 1024)} MiB, ${items} items`,
  );
}

const { values } = parseArgs({
  options: {
    ...Object.fromEntries(Object.entries(DEFAULTS).map(([name, value]) => [name, { type: 'string', default: value }])),
    alerts: { type: 'boolean' },
    archive: { type: 'boolean' },
    'no-pages': { type: 'boolean' },
  },
});
if (values.alerts && values.samples)
  throw new Error(
    '--alerts cannot be combined with --samples: it would request the real pages that the samples link to',
  );
const hosts = Math.min(values.hosts, values.feeds);
const tempDirectory = mkdtempSync(join(tmpdir(), 'fountain-bench-'));
const server = fork(
  resolvePath('support/poll-server.js'),
  [values.feeds, hosts, values.items, values['delay-ms'], values.samples, values['no-pages'] ? '' : 'pages'],
  {
    execArgv: [],
  },
);
try {
  const [{ urls, bytes }] = await Promise.race([
    once(server, 'message'),
    once(server, 'exit').then(() => Promise.reject(new Error(`the feed server exited; try --hosts below ${hosts}`))),
  ]);
  console.log(`${urls.length} feeds of ${values.samples || `${Math.round(bytes / 1024)} KiB`} on ${hosts} hosts`);
  const opmlFile = join(tempDirectory, 'feeds.opml');
  writeFileSync(
    opmlFile,
    `<opml><body>${urls.map((url) => `<outline xmlUrl="${url}" pattern="Story [05] "/>\n`).join('')}</body></opml>`,
  );
  if (values.alerts)
    await measureCommand(`alerts on ${urls.length * values.items} entries`, ['alerts', opmlFile, '--once', '--json']);
  else {
    await measureCommand('add', ['add', opmlFile], 0);
    const args = ['process', '--once', ...(values.archive ? ['--archive'] : [])];
    await measureCommand('first poll', args, values.samples || values.archive ? undefined : urls.length * values.items);
    if (values.archive && !values.store)
      console.log(`store: ${Math.round(statSync(join(tempDirectory, 'fountain.db')).size / 2 ** 20)} MiB`);
    await measureCommand('second poll', args, 0);
    server.send('add items');
    await once(server, 'message');
    await measureCommand('third poll', args);
  }
} finally {
  server.kill();
  rmSync(tempDirectory, { recursive: true, force: true });
}
