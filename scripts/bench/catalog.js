// Times the catalog's commands on synthetic feeds. Build first.
//   node scripts/bench/catalog.js [--rows 1000000] [--postgres URL] [--store URL]
// `load` runs only with --postgres. Both URLs must name empty databases, which are left filled.
import { appendFileSync, mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { parseArgs } from 'node:util';
import { formatTsv } from '../../dist/sinks/tsv/fields.js';
import { printResult, startCommand } from './catalog-command.js';
import { createSeededRandom, generateRow } from './catalog-data.js';

const { values: flags } = parseArgs({
  options: { rows: { type: 'string', default: '1000000' }, postgres: { type: 'string' }, store: { type: 'string' } },
});
const rows = Number(flags.rows);
const directory = mkdtempSync(join(tmpdir(), 'fountain-bench-'));
const file = join(directory, 'feeds.tsv');
const storeFlags = flags.store ? ['--store', flags.store] : ['--state-dir', directory];

async function timeCommand(name, args, { isPerRow = true } = {}) {
  const run = startCommand(args);
  const peak = await run.peakMiB;
  const rate = isPerRow ? `${Math.round(rows / run.seconds())} rows/s, ` : '';
  printResult(name, `${run.seconds().toFixed(2)} s, ${run.cpuSeconds().toFixed(1)} CPU s, ${rate}${peak} MiB`);
}

function writeRows() {
  const [random, now] = [createSeededRandom(1), Date.now()];
  for (let done = 0; done < rows; done += 10_000) {
    const length = Math.min(10_000, rows - done);
    appendFileSync(file, formatTsv(Array.from({ length }, (_, index) => generateRow(done + index, random, now))));
  }
}

try {
  writeRows();
  await timeCommand('import', ['import', file, ...storeFlags]);
  await timeCommand('block', ['block', 'blocked.example', ...storeFlags], { isPerRow: false });
  await timeCommand('stats', ['stats', ...storeFlags], { isPerRow: false });
  for (const format of ['tsv', 'csv', 'opml'])
    await timeCommand(`export ${format}`, ['export', '--format', format, ...storeFlags]);
  await timeCommand('release', ['release', join(directory, 'release'), ...storeFlags]);
  if (flags.postgres) await timeCommand('load', ['load', file, '--postgres', flags.postgres]);
  await timeCommand('stats --detect', ['stats', '--detect', ...storeFlags]);
} finally {
  rmSync(directory, { recursive: true, force: true });
}
