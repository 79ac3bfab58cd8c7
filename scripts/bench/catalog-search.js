// Times searches, similar feeds and lookups through the API, during a crawl. Build first.
//   node scripts/bench/catalog-search.js (--state-dir DIR | --store URL) [--rows 1000000] [--seconds 40] [--fill-only]
// An empty store is first filled with synthetic feeds, indexed and embedded. It is kept for the next run.
// --run measures `fountain run` instead of `serve` and `crawl`. It refreshes the feeds, so it needs a network namespace:
//   unshare -rn sh -c 'ip link set lo up && node scripts/bench/catalog-search.js --state-dir DIR --run'
import { fork } from 'node:child_process';
import { once } from 'node:events';
import { networkInterfaces } from 'node:os';
import { parseArgs } from 'node:util';
import { sql } from 'kysely';
import { sleep } from '../../dist/common/time.js';
import { prepareModel } from '../../dist/search/embedding/model-selection.js';
import { embedFeeds, indexFeeds } from '../../dist/search/indexing.js';
import { saveFeeds } from '../../dist/store/catalog/feeds.js';
import { getOwnerToken } from '../../dist/store/owner-token.js';
import { withStore } from '../../dist/store/store.js';
import { printResult, resolveScriptPath, startCommand } from './catalog-command.js';
import { createPicker, createSeededRandom, generateEntry, getWordByRank, sampleZipf } from './catalog-data.js';
import { getTreeMemory } from './support/process-tree.js';
import { generateLink } from './support/soak-server.js';

const SEARCH_COUNT = 1000;
/** After this many searches come one in another order, one for similar feeds and one lookup. */
const SEARCHES_PER_LOOKUP = 5;
const NEW_SITES_PER_SECOND = 100;
/** Five times the live rate. */
const POSTS_PER_SECOND = 210;
const ENGLISH_SEARCHES = [
  'gardening',
  'climate science',
  'cheap flights and hotels',
  'news about electric cars',
  'how to train a puppy',
  'independent film reviews',
  'saving for early retirement',
  'machine learning research papers',
];
/** Like the page, these start the processes for searches and for scans, and make each load the vectors. */
const PAGE_LOAD_PATHS = {
  'first search': 'api/feeds?search=history&related=true',
  'first count': 'api/count?search=history&related=true',
  statistics: 'api/stats',
};
const COMMAND_SEARCHES = ['sourdough baking', `${getWordByRank(3)} news`, getWordByRank(5000)];
const [text, boolean] = [{ type: 'string' }, { type: 'boolean' }];
const { values: flags } = parseArgs({
  options: {
    rows: { ...text, default: '1000000' },
    seconds: { ...text, default: '40' },
    'state-dir': text,
    store: text,
    'fill-only': boolean,
    run: boolean,
  },
});
if (
  flags.run &&
  !Object.values(networkInterfaces())
    .flat()
    .every(({ internal }) => internal)
)
  throw new Error('--run needs a network namespace with only a loopback interface');
if (!flags.store && !flags['state-dir']) throw new Error('name the store with --state-dir or --store');
const rows = Number(flags.rows);
const storeFlags = flags.store ? ['--store', flags.store] : ['--state-dir', flags['state-dir']];
const random = createSeededRandom(3);
const pick = createPicker(random);

async function timeJob(name, runJob) {
  const [startedAt, usage] = [performance.now(), process.cpuUsage()];
  await runJob();
  const { user, system } = process.cpuUsage(usage);
  const seconds = (performance.now() - startedAt) / 1000;
  printResult(name, `${seconds.toFixed(1)} s, ${((user + system) / 1e6).toFixed(1)} CPU s in Node`);
}

async function fillStore(store) {
  const [random, now] = [createSeededRandom(1), Date.now()];
  for (let done = 0; done < rows; done += 20_000) {
    const entries = Array.from({ length: Math.min(20_000, rows - done) }, (_, n) =>
      generateEntry(done + n, random, now),
    );
    await store.transaction((tx) => saveFeeds(tx, entries));
  }
  // Link counts are also Zipf-distributed. The synthetic words have no language to detect.
  await sql`update feeds set needs_language = 0, link_count = 100000 / (1 + id * 7919 % 1000003)`.execute(store.db);
  await prepareModel(store, { onNotice: console.log });
  await timeJob('indexing', () => indexFeeds(store));
  await timeJob('embedding', () => embedFeeds(store));
  if (flags.store) await sql`vacuum analyze`.execute(store.db);
}

function* generateRequests(hrefs) {
  const pickCommonWord = () =>
    pick(['the', 'and', 'blog', 'news', 'und', 'feed', 'example', getWordByRank(0), getWordByRank(3)]);
  const pickAnyWord = () => getWordByRank(sampleZipf(random));
  const kinds = {
    'a very common word': pickCommonWord,
    'any word': pickAnyWord,
    'English words': () => pick(ENGLISH_SEARCHES),
    'a rare word': () => getWordByRank(50_000 + Math.floor(random() * 100_000)),
    'two words': () => `${pick([pickCommonWord, pickAnyWord])()} ${pickAnyWord()}`,
    'a prefix': () => `${pickAnyWord().slice(0, pick([2, 3, 4, 5, 6]))}*`,
    'a word and a prefix': () => `${pickAnyWord()} ${pickAnyWord().slice(0, pick([1, 2, 3, 4, 5]))}*`,
    'a phrase, OR or -word': () =>
      pick([
        `"${pickCommonWord()} ${pickAnyWord()}"`,
        `${pickAnyWord()} OR ${pickAnyWord()}`,
        `${pickAnyWord()} -${pickAnyWord()}`,
      ]),
  };
  const generateFilters = () => [
    { language: pick(['en', 'de', 'fr', 'is']) },
    { live: true },
    { activeWithin: pick(['1w', '6w', '1y']) },
    { kind: pick(['site', 'podcast']) },
    { tag: getWordByRank(sampleZipf(random, 20_000)) },
    { frequency: pick(['daily', 'weekly']) },
  ];
  for (let index = 0; index < SEARCH_COUNT; index++) {
    const [kind, words] = pick(Object.entries(kinds));
    const parameters = Object.assign(
      { search: words(), related: true },
      ...generateFilters().filter(() => random() < 0.15),
    );
    yield { kind, path: `api/feeds?${new URLSearchParams(parameters)}` };
    if (index % SEARCHES_PER_LOOKUP > 0) continue;
    parameters.sort = pick(['popular', 'recent', 'trending', 'added']);
    yield {
      kind: 'in another order',
      isReportedSeparately: true,
      path: `api/feeds?${new URLSearchParams(parameters)}`,
    };
    const href = hrefs[(index / SEARCHES_PER_LOOKUP) % hrefs.length];
    yield { kind: 'similar', isReportedSeparately: true, path: `api/feeds?like=${encodeURIComponent(href)}` };
    yield { kind: 'lookup', isReportedSeparately: true, path: `api/v1/search?url=${new URL(href).host}` };
  }
}

function formatPercentiles(times) {
  const sorted = times.toSorted((a, b) => a - b);
  const getPercentile = (fraction) => sorted[Math.ceil(sorted.length * fraction) - 1].toFixed(1);
  return `p50 ${getPercentile(0.5)} ms, p95 ${getPercentile(0.95)} ms, slowest ${getPercentile(1)} ms of ${times.length}`;
}

/** Sends `requests` one at a time, as the owner, whom no rate limit delays. Stops after `--seconds`. */
async function timeRequests(url, token, requests) {
  const sendRequest = async (path) => {
    const startedAt = performance.now();
    const response = await fetch(url + path, { headers: { authorization: `Bearer ${token}` } });
    const body = await response.text();
    if (!response.ok) throw new Error(`${path}: ${body}`);
    return performance.now() - startedAt;
  };
  for (const [name, path] of Object.entries(PAGE_LOAD_PATHS))
    printResult(name, `${Math.round(await sendRequest(path))} ms`);
  const deadline = performance.now() + 1000 * Number(flags.seconds);
  const timed = [];
  for (const request of requests) {
    timed.push({ ...request, ms: await sendRequest(request.path) });
    if (performance.now() > deadline) break;
  }
  const summarize = (predicate) => formatPercentiles(timed.filter(predicate).map(({ ms }) => ms));
  printResult(
    'ranked search',
    summarize(({ isReportedSeparately }) => !isReportedSeparately),
  );
  for (const [kind, isReportedSeparately] of new Map(
    timed.map((timing) => [timing.kind, timing.isReportedSeparately]).sort(),
  )) {
    printResult(
      isReportedSeparately ? kind : `  ${kind}`,
      summarize((timing) => timing.kind === kind),
    );
  }
  for (const { path, ms } of timed.sort((a, b) => b.ms - a.ms).slice(0, 5)) printResult(`${Math.round(ms)} ms`, path);
}

/** Runs `callback` while a crawl of the synthetic sites at `port` writes to the same store. */
async function withConcurrentCrawl(port, callback) {
  const crawl = startCommand(['crawl', '--allow-private', ...storeFlags]);
  let site = Date.now() % 1e6;
  const addSite = () => crawl.child.stdin.write(`${generateLink(0, port, 0, site++)}\n`);
  const linkTimer = setInterval(addSite, 1000 / NEW_SITES_PER_SECOND);
  try {
    await sleep(2000);
    await callback();
  } finally {
    clearInterval(linkTimer);
    crawl.child.stdin.end();
    await crawl.peakMiB;
  }
  printResult('  the crawl', /^[\d,]+ feeds from.*/m.exec(crawl.log)[0]);
}

/** Runs `callback`, and prints the peak memory of the process `pid` and its subprocesses in that time. */
async function withMemorySamples(pid, callback) {
  let peak = getTreeMemory(pid);
  const timer = setInterval(() => {
    const sample = getTreeMemory(pid);
    if (sample.pssMiB > peak.pssMiB) peak = sample;
  }, 1000);
  await callback().finally(() => clearInterval(timer));
  printResult('  the process tree', `${peak.pssMiB} MiB PSS; RSS by process: ${peak.rssMiBByProcess.join(' + ')} MiB`);
}

async function timeServer(token, requests) {
  const web = fork(resolveScriptPath('support/soak-server.js'), ['serve']);
  const [{ port }] = await once(web, 'message');
  web.send({ sites: 50_000, posts: Number.MAX_SAFE_INTEGER, rate: POSTS_PER_SECOND });
  const command = flags.run ? ['run', '--allow-private', '--jetstream', `ws://127.0.0.1:${port}/subscribe`] : ['serve'];
  const server = startCommand([...command, '--port', '0', ...storeFlags]);
  try {
    const findUrl = () => /Serving (\S+)/.exec(server.log)?.[1];
    while (!findUrl()) await Promise.race([sleep(20), server.peakMiB]);
    printResult(`${command[0]} listens after`, `${server.seconds().toFixed(2)} s`);
    const measure = () => withMemorySamples(server.child.pid, () => timeRequests(findUrl(), token, requests));
    await (flags.run ? measure() : withConcurrentCrawl(port, measure));
  } finally {
    server.child.kill();
    await server.peakMiB.finally(() => web.disconnect());
  }
}

async function timeSearchCommand() {
  const results = [];
  for (const search of COMMAND_SEARCHES) {
    const command = startCommand(['search', search, ...storeFlags]);
    const peakMiB = await command.peakMiB;
    results.push(`${command.seconds().toFixed(2)} s (${peakMiB} MiB)`);
  }
  printResult('fountain search', results.join(', '));
}

const { hrefs, token } = await withStore({ stateDir: flags['state-dir'], store: flags.store }, async (store) => {
  const feeds = store.db.selectFrom('feeds').select('rss_href');
  if (!(await feeds.limit(1).executeTakeFirst())) await fillStore(store);
  const ids = Array.from({ length: SEARCH_COUNT / SEARCHES_PER_LOOKUP }, () => 1 + Math.floor(random() * rows));
  const examples = await feeds.where('id', 'in', ids).execute();
  return { hrefs: examples.map((feed) => feed.rss_href), token: await getOwnerToken(store.db) };
});

if (!flags['fill-only']) {
  await timeServer(token, generateRequests(hrefs));
  await timeSearchCommand();
}
