// Compares the page scan with a full cheerio parse, in time and feed links found. Exits 1 if the scan misses a link.
// Usage: node scripts/bench/scan.js PAGES_DIRECTORY
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { loadBuffer } from 'cheerio';
import { listAnchors } from '../../dist/discovery/html/anchors.js';
import { findFeedAnchors } from '../../dist/discovery/html/feed-anchors.js';
import { HtmlPage } from '../../dist/discovery/html/html-scanner.js';
import { findSectionPages } from '../../dist/discovery/html/navigation.js';
import { scanPage } from '../../dist/discovery/html/scan-page.js';

const PAGE_URL = new URL('https://site.example/folder/page');
const FEED_TYPE = /^\s*application\/(?:rss\+xml|atom\+xml|feed\+json)/i;

function findLinksWithCheerio(bytes) {
  const $ = loadBuffer(bytes, { scriptingEnabled: false, encoding: { defaultEncoding: 'utf-8' } });
  const base = URL.parse($('base[href]').attr('href') ?? '', PAGE_URL) ?? PAGE_URL;
  return $('link[href]')
    .toArray()
    .filter(({ attribs: { type = '', rel = '', href } }) => FEED_TYPE.test(type) && rel !== 'service.post' && href)
    .map(({ attribs }) => new URL(attribs.href.replace(/^feed:/, ''), base).href.replace(/#.*/, ''));
}

const findLinksWithScanner = (bytes) => scanPage(new HtmlPage(bytes), PAGE_URL).feedLinks.map(({ url }) => url.href);

function scanAnchors(bytes) {
  const page = new HtmlPage(bytes);
  const anchors = listAnchors(page);
  findFeedAnchors(page, anchors, PAGE_URL, PAGE_URL);
  findSectionPages(anchors, PAGE_URL, PAGE_URL, { isMenuOnly: false });
}

function measureCpuTime(name, pages, parse) {
  const before = process.cpuUsage();
  const results = pages.map(parse);
  const { user, system } = process.cpuUsage(before);
  console.log(`${name}: ${((user + system) / 1000 / pages.length).toFixed(2)} ms of CPU per page`);
  return results;
}

const [pagesDirectory] = process.argv.slice(2);
if (!pagesDirectory) {
  console.error('usage: node scripts/bench/scan.js PAGES_DIRECTORY');
  process.exit(2);
}
const names = readdirSync(pagesDirectory).sort();
const pages = names.map((name) => readFileSync(join(pagesDirectory, name)));
const found = measureCpuTime('scan', pages, findLinksWithScanner);
measureCpuTime('anchors', pages, scanAnchors);
const expected = measureCpuTime('cheerio', pages, findLinksWithCheerio);
const missed = expected.flatMap((hrefs, index) =>
  hrefs.filter((href) => !found[index].includes(href)).map((href) => `missed in ${names[index]}: ${href}`),
);
console.log(`${pages.length} pages; feed links: cheerio ${expected.flat().length}, scan ${found.flat().length}`);
console.log(missed.join('\n') || 'none missed');
process.exitCode = missed.length > 0 ? 1 : 0;
