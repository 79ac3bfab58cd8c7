// Installs and builds the other crawlers, outside the checkout.
import { spawnSync } from 'node:child_process';
import { cpSync, existsSync, writeFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { fileURLToPath } from 'node:url';
import envPaths from 'env-paths';
import { FountainError } from '../../../dist/common/errors.js';

const CACHE_DIRECTORY = resolve(process.env.FOUNTAIN_BENCH_CACHE || envPaths('fountain-bench', { suffix: '' }).cache);
const PYTHONS = process.env.PYTHON ? [process.env.PYTHON] : ['python3', 'python3.14', 'python3.13', 'python3.12'];

const getVenvDirectory = (packages) => join(CACHE_DIRECTORY, packages.join('_').replaceAll('==', '-'));
const isSupportedPython = (python) =>
  spawnSync(python, ['-c', 'import sys; sys.exit(sys.version_info < (3, 12))']).status === 0;
const runCommand = (program, ...args) => spawnSync(program, args, { stdio: ['ignore', 2, 2] }).status === 0;

export const getPythonPath = (packages) => join(getVenvDirectory(packages), 'bin/python');

export function installPython(packages) {
  const venvDirectory = getVenvDirectory(packages);
  const markerFile = join(venvDirectory, 'installed');
  if (existsSync(markerFile) && existsSync(getPythonPath(packages))) return;
  const python = PYTHONS.find(isSupportedPython);
  if (!python)
    throw new FountainError(`${packages[0]} is run with Python 3.12 or later: set PYTHON to the path of one.`);
  console.error(`Installing ${packages.join(' and ')} into ${venvDirectory}`);
  const installed =
    runCommand(python, '-m', 'venv', '--clear', venvDirectory) &&
    runCommand(getPythonPath(packages), '-m', 'pip', 'install', '--quiet', '--disable-pip-version-check', ...packages);
  if (!installed) throw new FountainError(`${packages[0]} could not be installed.`);
  writeFileSync(markerFile, '');
}

const COMPILERS = {
  colly: { toolchain: 'Go', command: ['go', 'build', '-o', 'peer', '.'], program: 'peer' },
  rust: {
    toolchain: 'Rust',
    command: ['cargo', 'build', '--release', '--target-dir', 'target'],
    program: 'target/release/peer',
  },
};

export const getProgramPath = (name) => join(CACHE_DIRECTORY, name, COMPILERS[name].program);

/** Builds rivals/NAME. The compilers' own caches make that quick after the first time. */
export function compileTool(name) {
  const { needs: toolchain, command } = COMPILERS[name];
  const cwd = join(CACHE_DIRECTORY, name);
  cpSync(fileURLToPath(new URL(`rivals/${name}`, import.meta.url)), cwd, { recursive: true, preserveTimestamps: true });
  const { status } = spawnSync(command[0], command.slice(1), { cwd, stdio: ['ignore', 2, 2] });
  if (status !== 0)
    throw new FountainError(`${name} could not be built. It needs a recent ${toolchain} (${command[0]}).`);
}
