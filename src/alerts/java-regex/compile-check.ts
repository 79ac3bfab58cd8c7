// Neither a `vm` timeout nor `Worker.terminate` interrupts V8's regex compiler, so it is tried in a subprocess first.
import { spawnSync } from 'node:child_process';
import { FountainError } from '../../common/errors.js';

// A second thread enforces the limit, so it counts CPU time and still applies if the parent process is killed.
const WATCHDOG_SCRIPT = `
  const { completedCount, maxCpuMs } = require('node:worker_threads').workerData;
  const getCpuMs = () => (process.cpuUsage().user + process.cpuUsage().system) / 1000;
  for (let lastCount, startMs; ; Atomics.wait(completedCount, 0, lastCount, 50)) {
    const count = Atomics.load(completedCount, 0);
    if (count !== lastCount) [lastCount, startMs] = [count, getCpuMs()];
    else if (getCpuMs() - startMs > maxCpuMs) process.kill(process.pid, 'SIGKILL');
  }`;

// V8 compiles lazily: separately for Latin-1 and two-byte text, first to bytecode and then to machine code.
const CHECK_SCRIPT = `
  const { readFileSync, writeSync } = require('node:fs');
  const { sources, maxCpuMs, watchdogScript } = JSON.parse(readFileSync(0, 'utf8'));
  const completedCount = new Int32Array(new SharedArrayBuffer(4));
  const { Worker } = require('node:worker_threads');
  new Worker(watchdogScript, { eval: true, workerData: { completedCount, maxCpuMs } }).once('online', () => {
    writeSync(1, '>');
    for (const source of sources) {
      for (const text of ['\\u0100', '\\u0100', '\\xff', '\\xff']) text.search(new RegExp(source, 'gu'));
      Atomics.add(completedCount, 0, 1);
      writeSync(1, '.');
    }
    process.exit();
  });`;

/** Returns the `sources` (for the flags `gu`) that fail to compile, or need more than `maxCpuMs` of CPU time to. */
export function findUncompilableSources(sources: readonly string[], maxCpuMs: number): Set<string> {
  const uncompilable = new Set<string>();
  for (let remaining = sources; remaining.length > 0;) {
    const { stdout, stderr, error } = spawnSync(process.execPath, ['--input-type=commonjs', '-e', CHECK_SCRIPT], {
      input: JSON.stringify({ sources: remaining, maxCpuMs, watchdogScript: WATCHDOG_SCRIPT }),
      env: { ...process.env, NODE_OPTIONS: '' },
      encoding: 'utf8',
      maxBuffer: Infinity,
    });
    if (!stdout?.startsWith('>'))
      throw new FountainError(`cannot start ${process.execPath} to check patterns: ${error?.message ?? stderr}`);
    const [failedSource, ...unchecked] = remaining.slice(stdout.length - 1);
    if (failedSource !== undefined) uncompilable.add(failedSource);
    remaining = unchecked;
  }
  return uncompilable;
}
