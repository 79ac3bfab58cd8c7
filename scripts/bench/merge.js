// Times `fountain merge` and a plain fetch and feedparser script on the same generated feeds. Needs Linux's 127/8.
// Usage: node scripts/bench/merge.js [--sources 1000] [--items 20] [--categories 10] [--runs 3]
import { fork, spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { fileURLToPath } from 'node:url';
import { parseArgs } from 'node:util';

const DEFAULTS = { sources: '1000', items: '20', categories: '10', runs: '3' };
const [CONCURRENCY, MAX_ITEMS] = ['256', '5000'];
const REPORT_USAGE = `data:text/javascript,import { writeSync } from 'node:fs';
  process.on('exit', () => writeSync(1, JSON.stringify(process.resourceUsage())));`;
const resolvePath = (path) => fileURLToPath(new URL(path, import.meta.url));

async function measureCommand(args, outputDirectory) {
  rmSync(outputDirectory, { recursive: true, force: true });
  const env = Object.fromEntries(Object.entries(process.env).filter(([name]) => !/_proxy$/i.test(name)));
  const startedAt = performance.now();
  const child = spawn(process.execPath, ['--import', REPORT_USAGE, ...args], { env, stdio: ['ignore', 'pipe', 2] });
  const [usage, [code]] = await Promise.all([text(child.stdout), once(child, 'close')]);
  const wall = (performance.now() - startedAt) / 1000;
  if (code !== 0) throw new Error(`${args[0]} exited with code ${code}`);
  const { userCPUTime, systemCPUTime, maxRSS } = JSON.parse(usage);
  const counts = readdirSync(outputDirectory)
    .filter((name) => !name.startsWith('.'))
    .map((name) => readFileSync(join(outputDirectory, name), 'latin1').split('<item>').length - 1);
  return {
    wall,
    cpu: (userCPUTime + systemCPUTime) / 1e6,
    mib: maxRSS / 1024,
    items: counts.reduce((a, b) => a + b, 0),
  };
}

function computeMedian(runs, metric) {
  return runs.map((run) => run[metric]).sort((a, b) => a - b)[Math.floor(runs.length / 2)];
}

const options = Object.entries(DEFAULTS).map(([name, value]) => [name, { type: 'string', default: value }]);
const { values } = parseArgs({ options: Object.fromEntries(options) });
const tempDirectory = mkdtempSync(join(tmpdir(), 'fountain-bench-'));
const server = fork(resolvePath('support/merge-server.js'), [values.sources, values.items]);
try {
  const [{ urls, bytes }] = await once(server, 'message');
  const [sourcesFile, outputDirectory] = [join(tempDirectory, 'sources.json'), join(tempDirectory, 'out')];
  writeFileSync(
    sourcesFile,
    JSON.stringify(urls.map((url, index) => ({ url, category: `category-${index % values.categories}` }))),
  );
  const flags = ['--allow-private', '--quiet', '--concurrency', CONCURRENCY, '--max-items', MAX_ITEMS];
  const commands = {
    fountain: [resolvePath('../../dist/cli.js'), 'merge', sourcesFile, '--out', outputDirectory, ...flags],
    plain: [resolvePath('support/merge-baseline.js'), sourcesFile, outputDirectory, CONCURRENCY, MAX_ITEMS],
  };
  const runs = { fountain: [], plain: [] };
  for (let round = 0; round < values.runs; round++) {
    for (const [name, args] of Object.entries(commands)) runs[name].push(await measureCommand(args, outputDirectory));
  }
  console.log(`${urls.length} sources, ${(bytes / 1e6).toFixed(0)} MB of feeds; the median of ${values.runs} run(s)`);
  for (const [name, measured] of Object.entries(runs)) {
    const [wall, cpu, mib, items] = ['wall', 'cpu', 'mib', 'items'].map((metric) => computeMedian(measured, metric));
    console.log(
      `${name.padEnd(9)} ${wall.toFixed(2)} s wall, ${cpu.toFixed(2)} s CPU, ${mib.toFixed(0)} MiB, ${items} items`,
    );
  }
  const formatSpeedup = (metric) =>
    (computeMedian(runs.plain, metric) / computeMedian(runs.fountain, metric)).toFixed(2);
  console.log(
    `fountain is ${formatSpeedup('wall')} times as fast by wall time, and ${formatSpeedup('cpu')} times by CPU`,
  );
  if (computeMedian(runs.plain, 'items') !== computeMedian(runs.fountain, 'items'))
    throw new Error(
      `item counts differ: baseline ${computeMedian(runs.plain, 'items')}, fountain ${computeMedian(runs.fountain, 'items')}`,
    );
} finally {
  server.kill();
  rmSync(tempDirectory, { recursive: true, force: true });
}
