// Shared by the cluster benchmarks: private servers, the CLI, and CPU time from /proc.
import { execFile, execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, readFileSync, rmSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { fileURLToPath } from 'node:url';
import { promisify } from 'node:util';
import pg from 'pg';

const CLI = fileURLToPath(new URL('../../../dist/cli.js', import.meta.url));
const SERVERS_SCRIPT = fileURLToPath(new URL('../../servers', import.meta.url));
const TICKS_PER_SECOND = 100;

/** Returns the CPU time of process `pid` or, if `scope` is 'children', of its reaped children. */
export function getCpuSeconds(pid, scope = 'own') {
  const fields = readFileSync(`/proc/${pid}/stat`, 'utf8').split(') ').pop().split(' ').map(Number);
  const fieldIndex = scope === 'own' ? 11 : 13;
  return (fields[fieldIndex] + fields[fieldIndex + 1]) / TICKS_PER_SECOND;
}

function getProcessTreeCpuSeconds(pid) {
  try {
    const childPids = readFileSync(`/proc/${pid}/task/${pid}/children`, 'utf8').split(' ').filter(Boolean);
    return childPids.reduce(
      (sum, child) => sum + getProcessTreeCpuSeconds(child),
      getCpuSeconds(pid) + getCpuSeconds(pid, 'children'),
    );
  } catch {
    return 0;
  }
}

export async function waitUntil(condition, intervalMs = 500) {
  const deadline = Date.now() + 600_000;
  while (!(await condition())) {
    if (Date.now() > deadline) throw new Error(`timed out after 600 s waiting for ${condition}`);
    await sleep(intervalMs);
  }
}

export function startFountain(args, input = '') {
  const child = spawn(process.execPath, [CLI, ...args], { stdio: ['pipe', 'ignore', 'pipe'] });
  const run = { child, log: '', done: once(child, 'close').then(([code, signal]) => code ?? signal) };
  child.stderr.on('data', (text) => {
    run.log += text;
  });
  child.stdin.end(input);
  return run;
}

export class PrivateServers {
  directory = mkdtempSync('/tmp/fountain-bench-');
  #options = { env: { ...process.env, FOUNTAIN_SERVERS_DIR: this.directory } };
  #pool;
  #cpuBeforeRestart = 0;

  async start() {
    const [postgres, kafka] = [
      await this.#runServersScript('start', 'postgres'),
      await this.#runServersScript('start', 'kafka'),
    ];
    const parseEndpoint = ({ stdout }) => JSON.parse(/\{.*\}/.exec(stdout)[0]);
    this.store = parseEndpoint(postgres).url;
    this.queue = `kafka://${parseEndpoint(kafka).broker}/links`;
    this.#pool = new pg.Pool({ connectionString: this.store, allowExitOnIdle: true }).on('error', () => {});
  }

  async restartPostgres() {
    this.#cpuBeforeRestart = this.getCpuSeconds().postgres;
    await this.#runServersScript('stop', 'postgres');
    await sleep(2000);
    await this.#runServersScript('start', 'postgres');
  }

  /** Retries `sql` while Postgres restarts or a table does not exist yet. */
  async query(sql) {
    let result;
    await waitUntil(async () => {
      result = await this.#pool.query(sql).catch(() => undefined);
      return result;
    });
    return result.rows;
  }

  async countRows(table) {
    return Number((await this.query(`select count(*) from ${table}`))[0].count);
  }

  getCpuSeconds() {
    const getServerCpuSeconds = (name) =>
      getProcessTreeCpuSeconds(readFileSync(`${this.directory}/${name}/${name}.pid`, 'utf8').trim());
    return { postgres: this.#cpuBeforeRestart + getServerCpuSeconds('postgres'), kafka: getServerCpuSeconds('kafka') };
  }

  remove() {
    execFileSync(SERVERS_SCRIPT, ['stop', 'postgres', 'kafka'], this.#options);
    rmSync(this.directory, { recursive: true });
  }

  #runServersScript(...args) {
    return promisify(execFile)(SERVERS_SCRIPT, args, this.#options);
  }
}
