import { gunzipSync } from 'node:zlib';
import { load } from 'cheerio';
import FeedParser from 'feedparser';
import { beforeAll, expect, test } from 'vitest';
import { getExceededLimits, isComplete, scoreRows } from '../../scripts/bench/web/score.js';
import { buildSites } from '../../scripts/bench/web/sites/build-sites.js';
import { generateFeeds } from '../../scripts/bench/web/sites/generate-feeds.js';

const COMMON_PATHS = ['/feed', '/rss.xml'];
let web;
let sites;

function fetchUrl(url) {
  const { status = 200, headers = {}, body } = web.respond(new URL(url)) ?? { status: 404 };
  if (status === 301) return fetchUrl(new URL(headers.location, url).href);
  return { url, status, text: headers['content-encoding'] ? gunzipSync(body).toString() : body };
}

async function readFeed(url) {
  const response = fetchUrl(url);
  if (response.status !== 200) return response;
  const parser = new FeedParser({ strict: true });
  const ids = [];
  await new Promise((resolve, reject) => {
    parser
      .on('data', ({ guid }) => ids.push(guid))
      .on('end', resolve)
      .on('error', reject)
      .end(response.text);
  });
  return { ...response, title: parser.meta.title, ids };
}

/** Finds the feeds of `host` with parsers other than Fountain's. */
async function discoverFeeds(host) {
  const page = fetchUrl(`https://${host}/2025/story-1`);
  if (page.status !== 200) return { declared: [], hidden: [] };
  const $ = load(page.text);
  const selectHrefs = (selector) =>
    $(selector)
      .toArray()
      .map(({ attribs }) => attribs.href);
  const readFeeds = (paths) => Promise.all(paths.map((path) => readFeed(new URL(path, page.url).href)));
  const declared = await readFeeds(selectHrefs('link[type*="xml"]'));
  const candidates = declared.length ? [] : await readFeeds([...selectHrefs('a[href$=".rss"]'), ...COMMON_PATHS]);
  return { declared, hidden: candidates.filter(({ status }) => status === 200) };
}

const getFeeds = (group) => sites.flatMap((site) => site[group]);
const isComments = ({ title }) => title?.startsWith('Comments');
const toRow = ({ url, status }) => ({ rss_href: url, exception_class: status === 200 ? '' : 'HttpError' });
const getExpectedFeeds = () => [...getFeeds('declared'), ...getFeeds('hidden')].filter((feed) => !isComments(feed));

beforeAll(async () => {
  web = buildSites({ sites: 60, seed: 1 });
  sites = await Promise.all(web.hosts.filter((host) => !host.startsWith('www.')).map(discoverFeeds));
});

test('generated sites serve exactly the feeds that the scorer expects', () => {
  const scores = scoreRows(web, getExpectedFeeds().map(toRow));
  expect(Math.min(scores.declaredOf, scores.hiddenOf, scores.deadOf)).toBeGreaterThan(0);
  expect(scores).toMatchObject({ declared: scores.declaredOf, hidden: scores.hiddenOf, dead: scores.deadOf });
  expect(scores).toMatchObject({ wrong: 0, repeated: 0 });
  expect(getFeeds('hidden')).toHaveLength(scores.hiddenOf);
});

test('every feed has entries, and shares none with another', () => {
  const live = getExpectedFeeds().filter(({ status }) => status === 200);
  expect(live.filter(({ title, ids }) => !title || ids.length === 0)).toEqual([]);
  const ids = live.flatMap((feed) => feed.ids);
  expect(new Set(ids).size).toBe(ids.length);
});

test('a missed feed, a comments feed and a repeated row each count against a tool', () => {
  const [first, ...others] = getExpectedFeeds().map(toRow);
  expect(isComplete(scoreRows(web, others))).toBe(false);
  const scores = scoreRows(web, [first, first, ...others, toRow(getFeeds('declared').find(isComments))]);
  expect(isComplete(scores)).toBe(true);
  expect(Object.keys(getExceededLimits('web', scores))).toEqual(['wrong', 'repeated']);
});

test('generation is deterministic for a seed', () => {
  const [once, again, other] = [1, 1, 2].map((seed) => generateFeeds(seed)[0]);
  expect(again).toBe(once);
  expect(other).not.toBe(once);
});
