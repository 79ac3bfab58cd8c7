import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { onTestFinished } from 'vitest';

export const CLI = fileURLToPath(new URL('../../dist/cli.js', import.meta.url));

/** Creates a directory that is removed when the test ends. */
export function createTempDirectory() {
  const directory = mkdtempSync(join(tmpdir(), 'fountain-test-'));
  onTestFinished(() => rmSync(directory, { recursive: true, force: true }));
  return directory;
}

/** Spawns the built CLI. `stdout` and `stderr` accumulate as it runs; `input: null` leaves stdin open. */
export function startFountain(args, { input = '', env = {}, cwd } = {}) {
  const inheritedEnv = Object.entries(process.env).filter(([name]) => !/_proxy$|^STATE_DIR$|^FOUNTAIN_/i.test(name));
  const child = spawn(process.execPath, [CLI, ...args], { cwd, env: { ...Object.fromEntries(inheritedEnv), ...env } });
  const run = { child, stdout: '', stderr: '' };
  for (const name of ['stdout', 'stderr']) {
    child[name].setEncoding('utf8').on('data', (text) => {
      run[name] += text;
    });
  }
  child.stdin.on('error', () => {});
  if (input !== null) child.stdin.end(input);
  onTestFinished(() => child.kill('SIGKILL'));
  run.done = once(child, 'close').then(([code]) => ({ code, stdout: run.stdout, stderr: run.stderr }));
  run.stop = (signal = 'SIGTERM') => child.kill(signal) && run.done;
  return run;
}

export function runFountain(args, options) {
  return startFountain(args, options).done;
}
