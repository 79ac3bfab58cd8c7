// Runs the CLI for the catalog benchmarks.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { fileURLToPath } from 'node:url';

const REPORT_MEMORY = `data:text/javascript,import{isMainThread}from'node:worker_threads';
  if(isMainThread)process.on('exit',()=>console.error('peak',process.resourceUsage().maxRSS,'cpu',Object.values(process.cpuUsage()).reduce((a,b)=>a+b)))`;

export const resolveScriptPath = (name) => fileURLToPath(new URL(name, import.meta.url));
export const printResult = (name, measurements) => console.log(name.padEnd(26), measurements);

export function startCommand(args) {
  const startedAt = performance.now();
  const stdio = ['pipe', 'ignore', 'pipe'];
  const child = spawn(process.execPath, ['--import', REPORT_MEMORY, resolveScriptPath('../../dist/cli.js'), ...args], {
    stdio,
  });
  const run = { child, log: '', seconds: () => (performance.now() - startedAt) / 1000 };
  run.cpuSeconds = () => Number(/cpu (\d+)/.exec(run.log)[1]) / 1e6;
  child.stderr.on('data', (chunk) => {
    run.log += chunk;
  });
  run.peakMiB = once(child, 'close').then(([code]) => {
    if (code !== 0) throw new Error(`${args[0]} failed: ${run.log}`);
    return Math.round(Number(/peak (\d+)/.exec(run.log)[1]) / 1024);
  });
  return run;
}
