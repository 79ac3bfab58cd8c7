// Runs each tool in turn in a fresh copy of the same test web, and prints the comparison. See scripts/bench/run.
import { spawnSync } from 'node:child_process';
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { Command, InvalidArgumentError } from 'commander';
import { parsePositiveInteger } from '../../../dist/cli/options/common.js';
import { FountainError, UsageError } from '../../../dist/common/errors.js';
import { readCases } from './cases.js';
import { formatReport, listFailures } from './report.js';
import { TOOLS } from './tools.js';

const resolvePath = (path) => fileURLToPath(new URL(path, import.meta.url));

function parseToolList(text) {
  const tools = text.split(',').map((name) => name.trim().toLowerCase());
  if (tools.every((name) => Object.hasOwn(TOOLS, name))) return tools;
  throw new InvalidArgumentError(`The tools are ${Object.keys(TOOLS).join(', ')}.`);
}

function readOptions([scenario, ...args]) {
  const flags = new Command('scripts/bench/run')
    .option('--tools <names>', '', parseToolList, scenario === 'web' ? ['fountain', 'baseline'] : ['fountain'])
    .option('--sites <n>', '', parsePositiveInteger, 1000)
    .option('--seed <n>', '', parsePositiveInteger, 1)
    .option('--limit <seconds>', '', parsePositiveInteger)
    .option('--corpus <dir>')
    .option('--cases <dir>', '', resolvePath('../../../test/cases'))
    .option('--json')
    .exitOverride(() => process.exit(2))
    .parse(args, { from: 'user' })
    .opts();
  if (flags.corpus && !['pages', 'feeds'].every((name) => existsSync(join(flags.corpus, name)))) {
    throw new UsageError(`invalid --corpus ${flags.corpus}: expected a directory that contains pages/ and feeds/`);
  }
  if (scenario === 'cases' && !(existsSync(flags.cases) && readCases(flags.cases).length > 0)) {
    throw new UsageError(`invalid --cases ${flags.cases}: expected a directory of .json cases`);
  }
  if (scenario === 'firehose' && flags.tools.some((tool) => !TOOLS[tool].isOurs)) {
    throw new UsageError('Only fountain reads the firehose.');
  }
  return { ...flags, scenario, limitSeconds: flags.limit ?? Math.max(300, flags.sites) };
}

function measureTool(tool, options) {
  console.error(`Running ${tool}`);
  const args = [process.execPath, resolvePath('scenario.js'), JSON.stringify({ ...options, tool })];
  const { status, stdout } = spawnSync(resolvePath('isolate'), args, { stdio: ['ignore', 'pipe', 'inherit'] });
  if (status !== 0) process.exit(status ?? 1); // the child process has printed the error
  const { stderr, ...metrics } = JSON.parse(stdout);
  if (metrics.exit !== 0) console.error(`${tool} failed (exit: ${metrics.exit}). ${stderr}`);
  const { isOurs, version } = TOOLS[tool];
  if (isOurs) for (const line of listFailures(metrics, TOOLS[tool])) console.error(`  ${line}`);
  return { tool, isOurs, version, ...metrics };
}

try {
  const options = readOptions(process.argv.slice(2));
  // Inside the test web there is no package registry.
  for (const tool of options.tools) TOOLS[tool].install?.();
  const runs = options.tools.map((tool) => measureTool(tool, options));
  console.log(options.json ? runs.map((run) => JSON.stringify(run)).join('\n') : formatReport(options, runs));
  process.exitCode = runs.every((run) => (run.isOurs ? run.passed : run.exit === 0)) ? 0 : 1;
} catch (error) {
  if (!(error instanceof FountainError)) throw error;
  console.error(error.message);
  process.exitCode = error instanceof UsageError ? 2 : 1;
}
