// Runs one command in one scenario, inside `isolate`, and prints its metrics as JSON.
import { mkdirSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { createCaseWeb, findMismatches, readCases, withUrlsOnly } from './cases.js';
import { JETSTREAM_URL, serveJetstream } from './jetstream.js';
import { startProcess } from './measure.js';
import { serveWeb } from './network.js';
import { readRows } from './read-tsv.js';
import { getExceededLimits, isComplete, scoreRows } from './score.js';
import { buildSites } from './sites/build-sites.js';
import { addFaultyHosts } from './sites/faulty-hosts.js';
import { TOOLS } from './tools.js';

const workDirectory = process.env.TESTWEB_WORK;
if (!workDirectory) throw new Error('The test web runs only in its own namespace: use scripts/bench/run');
const options = JSON.parse(process.argv[2]);
const { scenario, tool, limitSeconds } = options;
const dir = join(workDirectory, 'run');
const out = join(dir, 'feeds.tsv');

function startTool(input) {
  const command = TOOLS[tool].command({ scenario, out, dir, jetstream: JETSTREAM_URL });
  return startProcess(command, { ca: join(workDirectory, 'ca.pem'), input, limitSeconds });
}

function computeMetrics(web, traffic, { exit, stderr, wall, cpu, mib }) {
  const { rows, live, broken } = readRows(out);
  const scores = scoreRows(
    web,
    rows.filter((row) => !row.rss_href.includes('//rough-')),
  );
  const found = scores.declared + scores.hidden;
  const metrics = {
    ...scores,
    errorRows: rows.length - live.length,
    broken,
    ...traffic,
    exit,
    wallSeconds: wall,
    cpuSeconds: cpu,
    peakMib: Math.round(mib),
    feedsPerCpuSecond: found / cpu,
    feedsPerSecond: found / wall,
  };
  const exceeded = getExceededLimits(scenario, metrics);
  const passed = isComplete(scores, TOOLS[tool]) && Object.keys(exceeded).length === 0 && exit === 0;
  return { ...metrics, exceeded, passed, stderr };
}

async function runCrawl(web) {
  const traffic = await serveWeb(web, workDirectory);
  return computeMetrics(web, traffic, await startTool(web.links).done);
}

async function runCases(cases) {
  const web = createCaseWeb(cases);
  await serveWeb(web, workDirectory);
  const { exit, stderr } = await startTool(web.links).done;
  const { live, broken } = readRows(out);
  const failed = cases
    .map((testCase) => ({ id: testCase.id, faults: findMismatches(testCase, live) }))
    .filter(({ faults }) => faults.length);
  const addressesRight = cases.filter((testCase) => findMismatches(withUrlsOnly(testCase), live).length === 0).length;
  const passed = failed.length === 0 && broken === 0 && exit === 0;
  return {
    right: cases.length - failed.length,
    addressesRight,
    of: cases.length,
    failed,
    broken,
    exit,
    passed,
    stderr,
  };
}

async function runFirehose(web) {
  const traffic = await serveWeb(web, workDirectory);
  const jetstream = await serveJetstream();
  const deadline = Date.now() + limitSeconds * 1000;
  const waitUntil = async (condition) => {
    while (!condition() && Date.now() < deadline) await sleep(250);
  };
  let crawler = startTool();
  const killCrawler = async () => {
    crawler.signal('SIGKILL');
    await crawler.done;
    crawler = undefined; // it stays down while the next batch is published
  };
  const faults = [
    jetstream.sendMalformedMessages,
    () => jetstream.dropConnections(0),
    killCrawler,
    () => jetstream.dropConnections(2),
    killCrawler,
    jetstream.stallConnections,
    () => {},
  ];

  // One batch of links is published before each injected fault, whether or not the crawler is running.
  await waitUntil(jetstream.hasListeners);
  const batchSize = Math.ceil(web.links.length / faults.length);
  for (const [faultIndex, fault] of faults.entries()) {
    for (const [n, link] of web.links.slice(faultIndex * batchSize, (faultIndex + 1) * batchSize).entries()) {
      jetstream.publish(link);
      jetstream.publish();
      if (n % Math.ceil(batchSize / 40) === 0) await sleep(50);
    }
    crawler ??= startTool();
    if (faultIndex < faults.length - 1) await waitUntil(jetstream.hasListeners);
    await fault();
  }
  const keepAliveTimer = setInterval(jetstream.publish, 100);
  await waitUntil(() => isComplete(scoreRows(web, readRows(out).rows), TOOLS[tool]));
  clearInterval(keepAliveTimer);
  crawler.signal('SIGTERM');
  return computeMetrics(web, traffic, await crawler.done);
}

const scenarios = {
  web: () => runCrawl(buildSites(options)),
  rough: () => runCrawl(addFaultyHosts(buildSites(options))),
  cases: () => runCases(readCases(options.cases)),
  firehose: () => runFirehose(buildSites(options)),
};
for (const signal of ['SIGINT', 'SIGTERM']) process.on(signal, () => process.exit(1));
mkdirSync(dir);
try {
  process.stdout.write(JSON.stringify(await scenarios[scenario]()), () => process.exit(0));
} catch (error) {
  console.error(`The test web failed: ${error.message}`);
  process.exit(1);
}
