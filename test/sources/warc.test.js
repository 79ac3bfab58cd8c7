import { randomBytes } from 'node:crypto';
import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { gzipSync } from 'node:zlib';
import * as fc from 'fast-check';
import { expect, test } from 'vitest';
import { InputSource } from '../../src/sources/input-source.js';
import { parsePart, resolveArchivePath } from '../../src/sources/warc/paths-file.js';
import { createTempDirectory } from '../support/command.js';
import { readInputs } from './read-source.js';
import {
  createFeedLinkTag,
  createPageRecords,
  createResponseRecord,
  createWarcRecord,
  gzipRecords,
  serveFiles,
} from './warc-fixtures.js';

const createSiteUrls = (count, from = 0) => Array.from({ length: count }, (_, n) => `http://s${from + n}.example/`);
const createRandomFiller = (bytes) => () => randomBytes(bytes).toString('base64');
const getAdvertisedHrefs = ({ links }) => links.flatMap(({ advertised }) => advertised.map(({ href }) => href));
const A = 'http://a.example/';
const FEED = `${A}feed.xml`;

function encodeChunked(bytes) {
  const chunks = [bytes.subarray(0, 20), bytes.subarray(20), Buffer.alloc(0)];
  return Buffer.concat(
    chunks.flatMap((item) => [`${item.length.toString(16)}\r\n`, item, '\r\n'].map((part) => Buffer.from(part))),
  );
}

function createWatRecord(url, headers, head, status = '200') {
  const summary = { 'Response-Message': { Status: status }, Headers: headers, 'HTML-Metadata': { Head: head } };
  const Envelope = {
    'WARC-Header-Metadata': { 'WARC-Type': 'response', 'WARC-Target-URI': url },
    'Payload-Metadata': { 'HTTP-Response-Metadata': summary },
  };
  return createWarcRecord('metadata', url, JSON.stringify({ Envelope }), { 'Content-Type': 'application/json' });
}

const WAT_LINK = { path: 'LINK@/href', url: 'feed.xml', rel: 'alternate', type: 'application/atom+xml' };
const RSS = '<rss version="2.0"><channel><title>A</title></channel></rss>';
const ENCODING_HEADERS = 'Transfer-Encoding: chunked\r\nContent-Encoding: gzip';

test.each([
  ['a page', createResponseRecord(`${A}2026/story`, createFeedLinkTag()), [FEED]],
  ["wget's brackets", createResponseRecord(`<${A}>`, createFeedLinkTag()), [FEED]],
  [
    'a chunked and gzipped body',
    createResponseRecord(A, encodeChunked(gzipSync(createFeedLinkTag())), { headers: ENCODING_HEADERS }),
    [FEED],
  ],
  [
    'a body that was stored decoded',
    createResponseRecord(A, createFeedLinkTag(), { headers: ENCODING_HEADERS }),
    [FEED],
  ],
  [
    'a Link header',
    createResponseRecord(A, 'Hi', { headers: 'Link: </feed.xml>; rel=alternate; type="application/rss+xml"' }),
    [FEED],
  ],
  ['a resource', createWarcRecord('resource', A, createFeedLinkTag(), { 'Content-Type': 'text/html' }), [FEED]],
  ['a feed', createResponseRecord(FEED, RSS), [FEED]],
  ['a comments feed', createResponseRecord(`${A}comments/feed/`, RSS), []],
  ['a tag in a comment', createResponseRecord(A, `<!-- ${createFeedLinkTag()} -->`), []],
  ['an error page', createResponseRecord(A, createFeedLinkTag(), { status: 404 }), []],
  ['a request', createWarcRecord('request', A, `GET / HTTP/1.1\r\n\r\n${createFeedLinkTag()}`), []],
  ["a WAT's page", createWatRecord(`${A}2026/story`, {}, { Base: A, Link: [WAT_LINK] }), [FEED]],
  ["a WAT's feed", createWatRecord(FEED, { 'CONTENT-type': 'application/rss+xml' }), [FEED]],
  ["a WAT's sitemap", createWatRecord(`${A}sitemap.xml`, { 'Content-Type': 'application/xml' }), []],
  ["a WAT's redirect", createWatRecord(A, {}, { Link: [WAT_LINK] }, '301'), []],
])('%s', async (_name, bytes, feeds) => {
  for (const stored of [bytes, gzipSync(bytes)]) {
    const result = await readInputs([[stored]]);
    expect([getAdvertisedHrefs(result), result.errors, result.progress.damagedRecords]).toEqual([feeds, [], 0]);
  }
});

test('reports why an archive without feeds yielded no links', async () => {
  const { notices } = await readInputs([[createResponseRecord(A, 'Hi')]]);
  expect(notices).toEqual(['the input yielded no links: no archived page advertises a feed']);
});

const createLengthCorruption = (length) => (url) =>
  gzipSync(createResponseRecord(url, createFeedLinkTag(), { 'Content-Length': length }));
const CORRUPTIONS = {
  'flipped bits': (_, member) => Buffer.from(member).fill(0x55, 30, 40),
  'a wrong checksum': (_, member) => Buffer.from(member).fill(0, member.length - 8, member.length - 4),
  'a truncated member': (_, member) => member.subarray(0, 60),
  zeros: (_, member) => Buffer.alloc(member.length),
  'too small a length': createLengthCorruption(30),
  'too large a length': createLengthCorruption(500),
  'a huge length': createLengthCorruption(9e12),
  'no length': createLengthCorruption('many'),
  'no record': () => gzipSync('Something else\r\n'),
};

test.each(Object.keys(CORRUPTIONS))('%s: counts and skips the corrupt record at any index', async (kind) => {
  const urls = createSiteUrls(12);
  const members = createPageRecords(urls).map((item) => gzipSync(item));
  const property = fc.asyncProperty(
    fc.integer({ min: 1, max: 11 }),
    fc.integer({ min: 1, max: 3000 }),
    async (index, size) => {
      const bytes = Buffer.concat(members.with(index, CORRUPTIONS[kind](urls[index], members[index])));
      const chunks = Array.from({ length: Math.ceil(bytes.length / size) }, (_, n) =>
        bytes.subarray(n * size, (n + 1) * size),
      );
      const result = await readInputs([chunks]);
      expect([result.urls, result.progress.damagedRecords]).toEqual([urls.toSpliced(index, 1), 1]);
    },
  );
  await fc.assert(property, {
    seed: 1,
    numRuns: 15,
    examples: [
      [11, 3000],
      [1, 1],
    ],
  });
});

function writeTempFile(bytes, name = 'pages.warc.gz') {
  const path = join(createTempDirectory(), name);
  writeFileSync(path, bytes);
  return path;
}

test('handles a corrupt first record, a large record and a single-member gzip archive', async () => {
  const records = [
    ...createPageRecords(createSiteUrls(2)),
    ...createPageRecords(createSiteUrls(1, 2), createRandomFiller(3e6)),
    ...createPageRecords(createSiteUrls(60, 3), createRandomFiller(9000)),
  ];
  const uncompressed = Buffer.concat(records);
  for (const bytes of [gzipRecords(records), uncompressed, gzipSync(uncompressed)]) {
    expect((await readInputs([writeTempFile(bytes)])).urls).toEqual(createSiteUrls(63));
  }
  expect((await readInputs([writeTempFile(gzipRecords(records).fill(0, 0, 20))])).urls).toEqual(createSiteUrls(62, 1));
  const truncated = await readInputs([writeTempFile(gzipSync(uncompressed).subarray(0, -2000))]);
  expect([truncated.urls, truncated.progress.damagedRecords]).toEqual([createSiteUrls(62), 1]);
});

test.each([
  ['honours', 206],
  ['ignores', 200],
])('resumes an interrupted download from a server that %s ranges', async (_name, status) => {
  const file = gzipRecords(createPageRecords(createSiteUrls(40), createRandomFiller(2000)));
  const server = await serveFiles({ '/a.warc.gz': file }, (_request, serverResponse, bytes) => {
    if (server.requests.length === 1)
      return serverResponse.write(bytes.subarray(0, 30_000), () => serverResponse.socket.end()) || true;
    if (status === 206) return false;
    serverResponse.removeHeader('content-range');
    return serverResponse.writeHead(200, { 'content-length': file.length }).end(file);
  });
  const { urls, errors, progress } = await readInputs([`${server.url}/a.warc.gz`]);
  expect([urls, errors, progress]).toEqual([
    createSiteUrls(40),
    [],
    { shareRead: 1, archivedPages: 40, damagedRecords: 0 },
  ]);
  expect(server.requests).toHaveLength(2);
});

function createCrawlTree(count) {
  const paths = Array.from({ length: count }, (_, n) => `crawl/one/${n}.warc.gz`);
  const files = paths.map((path, n) => [
    `/mirror/${path}`,
    gzipRecords(createPageRecords(createSiteUrls(10, n * 10), createRandomFiller(2000))),
  ]);
  return { '/mirror/crawl/one/warc.paths.gz': gzipSync(paths.join('\n')), ...Object.fromEntries(files) };
}

test('the parts of a paths file cover each archive once', async () => {
  const { url } = await serveFiles(createCrawlTree(5));
  const readPart = async (text) =>
    (await readInputs([`${url}/mirror/crawl/one/warc.paths.gz`], { part: parsePart(text) })).urls;
  expect(await readPart('2/3')).toEqual([...createSiteUrls(10, 10), ...createSiteUrls(10, 40)]);
  expect([...(await readPart('1/2')), ...(await readPart('2/2'))].sort()).toEqual(createSiteUrls(50).sort());
  for (const text of ['0/3', '4/3', '3']) expect(() => parsePart(text)).toThrow('expected INDEX/COUNT');
  await expect(readInputs([[A]], { part: parsePart('1/2') })).rejects.toThrow('--part requires a paths file');
});

test('a stopped run resumes inside its archive, and retries a failed archive', async () => {
  const files = createCrawlTree(4);
  let isFirstRun = true;
  const server = await serveFiles(files, ({ url }, serverResponse, bytes) => {
    if (isFirstRun && url.endsWith('/1.warc.gz')) return serverResponse.writeHead(403, { 'content-length': 0 }).end();
    return isFirstRun && url.endsWith('/2.warc.gz') && (serverResponse.write(bytes.subarray(0, 12_000)) || true);
  });
  const [from, checkpoints] = [[`${server.url}/mirror/crawl/one/warc.paths.gz`], new Map()];
  const first = await readInputs(from, { checkpoints, onBatch: (links, stop) => links.length > 10 && stop() });
  expect(first.errors).toEqual(['cannot read crawl/one/1.warc.gz: the server returned HTTP 403']);
  isFirstRun = false;
  server.requests.length = 0;
  const second = await readInputs(from, { checkpoints });
  expect([...first.urls, ...second.urls].sort()).toEqual(createSiteUrls(40).sort());
  expect(server.requests.slice(1).map(({ path, start }) => [path.at(-9), start > 0])).toEqual([
    ['2', true],
    ['1', false],
    ['3', false],
  ]);
});

test('the checkpoint key of a part matches the one in existing stores', () => {
  const source = new InputSource({ from: ['wat.paths.gz'], part: parsePart('3/32'), mode: { isListOnly: true } });
  expect(source.getCheckpointPrefix('stdout')).toBe('archive stdout e9dbd7e42daa8d82 ');
});

test('applies SSRF protection to a server that the user did not configure', async () => {
  const other = await serveFiles({ '/a.warc.gz': gzipRecords(createPageRecords([A])) });
  const { url } = await serveFiles({}, (_request, serverResponse) =>
    serverResponse.writeHead(302, { location: `${other.url}/a.warc.gz` }).end(),
  );
  const { errors } = await readInputs([`${url}/list?token=secret`]);
  expect([errors, other.requests]).toEqual([[expect.stringMatching(/\/list: not a public address/)], []]);
  expect((await readInputs([`${url}/list`], { web: { allowPrivate: true } })).urls).toEqual([A]);
});

test('resolves listed archives relative to the paths file, and otherwise at Common Crawl', () => {
  const directory = createTempDirectory();
  mkdirSync(join(directory, 'crawl-data/one'), { recursive: true });
  writeFileSync(join(directory, 'crawl-data/one/a.warc.gz'), '');
  const list = join(directory, 'crawl-data/one/warc.paths.gz');
  expect(resolveArchivePath('crawl-data/one/a.warc.gz', list)).toBe(join(directory, 'crawl-data/one/a.warc.gz'));
  expect(resolveArchivePath('crawl-data/one/b.warc.gz', list).href).toBe(
    'https://data.commoncrawl.org/crawl-data/one/b.warc.gz',
  );
  expect(resolveArchivePath(`${directory}/a.warc.gz`, new URL('http://a.example/list')).origin).toBe(
    'http://a.example',
  );
});
