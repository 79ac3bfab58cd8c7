// Throughput and soak tests of `fountain crawl`, on synthetic sites on loopback. Linux only, since it reads /proc.
//   scripts/bench/run soak known     links a second on stdin, and Jetstream events a second, when the sites are known
//   scripts/bench/run soak stdin     memory and handles over --links links (5,000,000)
//   scripts/bench/run soak firehose  memory and handles over --minutes (20) at --rate posts a second (4,200: 100 times the live rate)
//   scripts/bench/run soak run       the same for `fountain run`, with --sites listed feeds to refresh and four searches a second
import { fork, spawn, spawnSync } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, readdirSync, readFileSync, rmSync, statSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { Readable } from 'node:stream';
import { fileURLToPath } from 'node:url';
import { parseArgs } from 'node:util';
import { getTreeMemory } from './support/process-tree.js';
import { generateLink } from './support/soak-server.js';

const CLI = fileURLToPath(new URL('../../dist/cli.js', import.meta.url));
const createNumberOption = (value) => ({ type: 'string', default: String(value) });
const { values, positionals } = parseArgs({
  allowPositionals: true,
  options: {
    links: createNumberOption(5e6),
    minutes: createNumberOption(20),
    rate: createNumberOption(4200),
    sites: createNumberOption(50_000),
  },
});
const { links, minutes, rate, sites } = Object.fromEntries(
  Object.entries(values).map(([name, text]) => [name, Number(text)]),
);

const tempDirectory = mkdtempSync(join(tmpdir(), 'fountain-soak-'));
const serverProcess = fork(new URL('support/soak-server.js', import.meta.url), ['serve']);
const [{ port }] = await once(serverProcess, 'message');

function* generateLines(count, getLink) {
  for (let start = 0; start < count; start += 5000) {
    yield `${Array.from({ length: Math.min(5000, count - start) }, (_, n) => getLink(start + n)).join('\n')}\n`;
  }
}

function sampleProcess(pid) {
  const handles = readdirSync(`/proc/${pid}/fd`);
  const sockets = handles.filter((fd) =>
    statSync(`/proc/${pid}/fd/${fd}`, { throwIfNoEntry: false })?.isSocket(),
  ).length;
  const mib = getTreeMemory(pid).pssMiB;
  const [user, system] = readFileSync(`/proc/${pid}/stat`, 'utf8').split(') ')[1].split(' ').slice(11, 13).map(Number);
  return { mib, sockets, files: handles.length - sockets, cpu: (user + system) / 100 };
}

/** Crawls `input`, or a firehose with `streamOptions`, and samples the resource usage of the process. */
async function runCrawl({ input = [], streamOptions, command = ['crawl'], onSample }) {
  const source = streamOptions ? ['--jetstream', `ws://127.0.0.1:${port}/subscribe`] : [];
  if (streamOptions) serverProcess.send(streamOptions);
  const startedAt = Date.now();
  const child = spawn(process.execPath, [
    CLI,
    ...command,
    join(tempDirectory, 'feeds.tsv'),
    '--state-dir',
    tempDirectory,
    '--allow-private',
    ...source,
  ]);
  Readable.from(input).pipe(child.stdin);
  let log = '';
  child.stderr.on('data', (text) => {
    log = (log + text).slice(-2000);
  });
  const samples = [];
  let [isStopping, pendingSample] = [false, undefined];
  const sampler = setInterval(() => {
    try {
      samples.push(sampleProcess(child.pid));
    } catch {} // The process exited during the sample.
    if (!isStopping) pendingSample = Promise.all([pendingSample, onSample?.(log)]);
  }, 250);
  const exited = once(child, 'exit');
  // A stopping server refuses connections, which would count as failed searches.
  const stopChild = async () => {
    isStopping = true;
    await pendingSample;
    child.kill();
  };
  if (streamOptions) await Promise.race([once(serverProcess, 'message').then(stopChild), exited]);
  const [code] = await exited;
  clearInterval(sampler);
  if (code !== 0) throw new Error(`the crawl exited with code ${code}:\n${log}`);
  return {
    samples,
    seconds: (Date.now() - startedAt) / 1000,
    summary: log.slice(log.search(/^[\d,]+ feeds from/m)).trim(),
  };
}

function printResourceUsage({ samples, summary }) {
  const samplesPerPart = Math.ceil(samples.length / 5);
  const getPeak = (part, name) => Math.round(Math.max(...part.map((sample) => sample[name])));
  const parts = [0, 1, 2, 3, 4].map((index) => samples.slice(index * samplesPerPart, (index + 1) * samplesPerPart));
  console.log('Peaks in each fifth of the run:');
  console.table(
    parts.map((part) =>
      Object.fromEntries(['mib', 'sockets', 'files', 'cpu'].map((name) => [name, getPeak(part, name)])),
    ),
  );
  const getFileMib = (name) => (statSync(join(tempDirectory, name)).size / 2 ** 20).toFixed(0);
  console.log(`${summary}\nStore ${getFileMib('fountain.db')} MiB, TSV ${getFileMib('feeds.tsv')} MiB`);
}

const scenarios = {
  async known() {
    const [known, count] = [5000, 2e6];
    await runCrawl({ input: generateLines(known, (index) => generateLink(known, port, index, index)) });
    const input = [...generateLines(count, (index) => generateLink(known, port, index))];
    for (const [label, run] of [
      ['links on stdin', await runCrawl({ input })],
      ['Jetstream posts', await runCrawl({ streamOptions: { sites: known, posts: count, rate: 1e9 } })],
    ]) {
      const formatRate = (seconds) => Math.round(count / seconds).toLocaleString('en');
      console.log(
        `${label}: ${formatRate(run.seconds)} per second, ${formatRate(run.samples.at(-1).cpu)} per CPU second; ${run.summary}`,
      );
    }
  },
  stdin: async () =>
    printResourceUsage(await runCrawl({ input: generateLines(links, (index) => generateLink(sites, port, index)) })),
  firehose: async () =>
    printResourceUsage(await runCrawl({ streamOptions: { sites, posts: minutes * 60 * rate, rate } })),
  async run() {
    const input = [...generateLines(sites, (index) => `http://s${sites + index}.localhost:${port}/all.xml`)].join('');
    spawnSync(process.execPath, [CLI, 'import', '-', '--state-dir', tempDirectory], { input });
    const searchCounts = {};
    let serverUrl;
    const onSample = async (log) => {
      serverUrl ??= /Serving (\S+)/.exec(log)?.[1];
      if (!serverUrl) return;
      const outcome = await fetch(`${serverUrl}api/feeds?search=entry&related=true`)
        .then((response) => response.text().then(() => `HTTP ${response.status}`))
        .catch((error) => error.cause?.code ?? error.message);
      searchCounts[outcome] = (searchCounts[outcome] ?? 0) + 1;
    };
    const streamOptions = { sites, posts: minutes * 60 * rate, rate };
    printResourceUsage(await runCrawl({ streamOptions, command: ['run', '--port', '0'], onSample }));
    console.log('Searches by outcome:', searchCounts);
  },
};

try {
  await scenarios[positionals[0] ?? 'known']();
} finally {
  serverProcess.disconnect();
  rmSync(tempDirectory, { recursive: true });
}
