// Times `crawl --no-fetch` on a synthetic WARC, against decompression alone. Exits 1 if a feed is missed.
// `--archive` reads an existing file instead. `--scaling` lists the archives in a paths file, and times that on one core
// and on two (with taskset); `--archive` may then be repeated.
// Usage: node scripts/bench/archive.js [--pages 5000] [--seed 1] [--corpus DIR] [--archive FILE] [--scaling]
import { deepStrictEqual } from 'node:assert';
import { appendFileSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join, resolve } from 'node:path';
import { fileURLToPath } from 'node:url';
import { parseArgs } from 'node:util';
import { gzipSync } from 'node:zlib';
import { startProcess } from './web/measure.js';
import { loadCorpus } from './web/sites/corpus.js';

const CLI = fileURLToPath(new URL('../../dist/cli.js', import.meta.url));
const FEED_LINK = '<link rel="alternate" type="application/rss+xml" href="/feed.xml">';
const DECOMPRESS_SCRIPT =
  'fs.createReadStream(process.argv[1]).pipe(zlib.createGunzip({ chunkSize: 2 ** 20 })).resume()';

function createWarcRecord(type, url, block) {
  const head = `WARC/1.0\r\nWARC-Type: ${type}\r\nWARC-Target-URI: ${url}\r\nContent-Length: ${block.length}\r\n\r\n`;
  return gzipSync(Buffer.from(`${head}${block}\r\n\r\n`, 'latin1'), { level: 3 });
}

/** Writes `pageCount` pages in Common Crawl's layout, and returns the feed URLs that every other page advertises. */
function writeArchive(path, pageCount, pages) {
  const feedUrls = [];
  for (let index = 0; index < pageCount; index++) {
    const url = `https://s${index}.example/2026/story`;
    const [firstChunk, ...otherChunks] = pages[index % pages.length];
    if (index % 2 === 0) feedUrls.push(new URL('/feed.xml', url).href);
    const page = firstChunk + (index % 2 === 0 ? FEED_LINK : '') + otherChunks.join('');
    const records = [
      createWarcRecord('request', url, 'GET /2026/story HTTP/1.1\r\n\r\n'),
      createWarcRecord('response', url, `HTTP/1.1 200 OK\r\nContent-Type: text/html\r\n\r\n${page}`),
      createWarcRecord('metadata', url, 'fetchTimeMs: 100\r\n'),
    ];
    appendFileSync(path, Buffer.concat(records));
  }
  return feedUrls;
}

async function measureCommand(name, command) {
  const { exit, cpu, wall, mib, stderr } = await startProcess(command, { ca: '', limitSeconds: 3600 }).done;
  if (exit !== 0) throw new Error(`${name} exited with code ${exit}: ${stderr}`);
  console.log(`${name}: ${cpu.toFixed(1)} CPU s, ${wall.toFixed(1)} s, ${Math.round(mib)} MiB`);
  return wall;
}

/** Crawls `input` into a new store, optionally on the CPUs in `cpuList`. Returns the time and the sorted feed URLs. */
async function measureCrawl(name, input, cpuList) {
  const directory = mkdtempSync(join(tempDirectory, 'crawl-'));
  const tsv = join(directory, 'feeds.tsv');
  const seconds = await measureCommand(name, [
    ...(cpuList ? ['taskset', '--cpu-list', cpuList] : []),
    ...[process.execPath, CLI, 'crawl', tsv, '--no-fetch', '--from', input, '--state-dir', join(directory, 'state')],
  ]);
  return { seconds, feedUrls: (readFileSync(tsv, 'utf8').match(/^http[^\t]+/gm) ?? []).sort() };
}

async function measureFile(archive) {
  await measureCommand('zlib alone', [process.execPath, '--eval', DECOMPRESS_SCRIPT, archive]);
  return (await measureCrawl('crawl --no-fetch', archive)).feedUrls;
}

async function measureScaling(archives) {
  const pathsFile = join(tempDirectory, 'warc.paths');
  writeFileSync(pathsFile, archives.join('\n'));
  const oneCore = await measureCrawl('one core', pathsFile, '0');
  const twoCores = await measureCrawl('two cores', pathsFile, '0,1');
  deepStrictEqual(twoCores.feedUrls, oneCore.feedUrls);
  console.log(`two cores read at ${(oneCore.seconds / twoCores.seconds).toFixed(2)} times the rate of one`);
  return twoCores.feedUrls;
}

const createStringOption = (value) => ({ type: 'string', default: value });
const { values } = parseArgs({
  options: {
    pages: createStringOption('5000'),
    seed: createStringOption('1'),
    corpus: createStringOption(),
    archive: { type: 'string', multiple: true },
    scaling: { type: 'boolean' },
  },
});
const tempDirectory = mkdtempSync(join(tmpdir(), 'fountain-archive-'));
try {
  const archives = values.archive?.map((path) => resolve(path)) ?? [join(tempDirectory, 'pages.warc.gz')];
  const expectedUrls = values.archive
    ? []
    : writeArchive(archives[0], Number(values.pages), loadCorpus(values.corpus, Number(values.seed)).pages);
  const foundUrls = new Set(await (values.scaling ? measureScaling(archives) : measureFile(archives[0])));
  const missedCount = expectedUrls.filter((url) => !foundUrls.has(url)).length;
  console.log(`${foundUrls.size} feeds${values.archive ? '' : `, ${missedCount} missed`}`);
  process.exitCode = missedCount > 0 ? 1 : 0;
} finally {
  rmSync(tempDirectory, { recursive: true });
}
