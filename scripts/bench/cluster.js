// Crawls the links on stdin with three workers on a private Postgres and Kafka, and prints what each part cost.
//   node scripts/bench/cluster.js OUT.tsv [--faults] [-- FLAGS FOR THE WORKERS] < links.txt
// With --faults, one worker is killed, one is added and Postgres is restarted in mid-run. Use only sites of your own.
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { parseArgs } from 'node:util';
import { getCpuSeconds, PrivateServers, startFountain, waitUntil } from './support/cluster.js';

const { values, positionals } = parseArgs({ allowPositionals: true, options: { faults: { type: 'boolean' } } });
const [file, ...workerFlags] = positionals;
const links = readFileSync(0);
const servers = new PrivateServers();
const workers = [];
const metrics = {};

function addWorker() {
  const worker = startFountain(['worker', file, '--queue', servers.queue, '--store', servers.store, ...workerFlags]);
  workers.push(worker);
}

function countAssignedShards() {
  const getLatestShardCount = ({ log }) => Number([...log.matchAll(/Assigned (\d+)/g)].at(-1)?.[1] ?? Number.NaN);
  return workers.reduce((sum, worker) => sum + getLatestShardCount(worker), 0);
}

/** Waits until every shard, including those of the killed worker, has completed one of its pending tasks. */
async function measureRecoverySeconds(killedAt) {
  await sleep(1000);
  const before = await servers.query('select shard, array_agg(id) ids from tasks where due = 0 group by shard');
  await waitUntil(async () => {
    const remainingIds = new Set((await servers.query('select id from tasks where due = 0')).map(({ id }) => id));
    return before.every(({ ids }) => ids.some((id) => !remainingIds.has(id)));
  });
  return (Date.now() - killedAt) / 1000;
}

async function injectFaults() {
  await waitUntil(async () => (await servers.countRows('feeds')) >= 200);
  metrics.tasksLeftAtKill = await servers.countRows('tasks');
  // Killing the worker that writes the TSV file is the worst case.
  const holdsFileLock = ({ child }) => readFileSync('/proc/locks', 'utf8').includes(` ${child.pid} `);
  const killedWorker = workers.find(holdsFileLock) ?? workers[0];
  metrics.killedTheWriter = holdsFileLock(killedWorker);
  killedWorker.cpu = getCpuSeconds(killedWorker.child.pid);
  killedWorker.child.kill('SIGKILL');
  const recoverySeconds = measureRecoverySeconds(Date.now());
  await sleep(2000);
  addWorker();
  await sleep(1000);
  metrics.tasksLeftAtRestart = await servers.countRows('tasks');
  await servers.restartPostgres();
  metrics.secondsToResume = await recoverySeconds;
}

async function isDone() {
  const [{ stored }] = await servers.query(
    "select coalesce(sum((value::json->>'queueLag')::int), 0) stored from settings where key like 'progress %'",
  );
  const remainingCount = (await servers.countRows('tasks where due = 0')) + (await servers.countRows('outbox'));
  return remainingCount === 0 && (values.faults || Number(stored) === 0);
}

try {
  await servers.start();
  const before = servers.getCpuSeconds();
  for (let count = 0; count < 3; count += 1) addWorker();
  await waitUntil(() => countAssignedShards() === 256);
  metrics.workersCpuToStart = workers.reduce((sum, { child }) => sum + getCpuSeconds(child.pid), 0);
  const publisher = startFountain(['crawl', '--queue', servers.queue], links);
  const childCpuBefore = getCpuSeconds('self', 'children');
  await once(publisher.child, 'exit');
  const publisherCpu = getCpuSeconds('self', 'children') - childCpuBefore;
  await waitUntil(async () => (await servers.countRows('feeds')) > 0);
  if (values.faults) await injectFaults();
  await waitUntil(isDone, 1000);
  for (const worker of workers) worker.cpu ??= getCpuSeconds(worker.child.pid);
  const after = servers.getCpuSeconds();
  const sizes = await servers.query(
    "select relname, pg_total_relation_size(oid) bytes from pg_class where relname in ('feeds', 'visited', 'sent', 'publishers')",
  );
  for (const { relname, bytes } of sizes) metrics[`${relname}BytesEach`] = bytes / (await servers.countRows(relname));
  Object.assign(metrics, {
    looks: await servers.countRows('visited'),
    publishers: await servers.countRows('publishers'),
    workersCpu: workers.reduce((sum, { cpu }) => sum + cpu, 0),
    publisherCpu,
    postgresCpu: after.postgres - before.postgres,
    kafkaCpu: after.kafka - before.kafka,
  });
  console.log(JSON.stringify(metrics, (_, value) => (typeof value === 'number' ? +value.toFixed(1) : value)));
} finally {
  for (const { child } of workers) child.kill();
  for (const [index, { done, log }] of workers.entries()) console.error(`worker ${index}: exit ${await done}\n${log}`);
  servers.remove();
}
