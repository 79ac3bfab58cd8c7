import { createCipheriv } from 'node:crypto';
import { gzipSync } from 'node:zlib';
import { afterAll, expect, test } from 'vitest';
import { FountainError } from '../../src/common/errors.js';
import { sleep } from '../../src/common/time.js';
import { getArchivedPageLink } from '../../src/crawl/archived-pages.js';
import { readArchive } from '../../src/sources/warc/archive-reader.js';
import { ScanPool } from '../../src/sources/warc/scan-pool.js';
import { SCAN_WORKER_FILE } from './read-source.js';
import { createFeedLinkTag, createPageRecords, createResponseRecord, gzipRecords } from './warc-fixtures.js';

const pool = new ScanPool(SCAN_WORKER_FILE, 2);
afterAll(() => pool[Symbol.asyncDispose]());

const cipher = createCipheriv('aes-128-ctr', Buffer.alloc(16), Buffer.alloc(16));
const createSeededBytes = (length) => cipher.update(Buffer.alloc(length));
const URLS = Array.from({ length: 40 }, (_, index) => `http://s${index}.example/`);
const RECORDS = createPageRecords(URLS, () => createSeededBytes(50_000).toString('base64'));
const MEMBERS = RECORDS.map((record) => gzipSync(record));
const ARCHIVE = Buffer.concat(MEMBERS);

function* splitIntoChunks(bytes, chunkBytes = 100_003) {
  for (let offset = 0; offset < bytes.length; offset += chunkBytes) yield bytes.subarray(offset, offset + chunkBytes);
}

function openArchive(chunks, { start = 0, scanPool = pool, scanPage = getArchivedPageLink } = {}) {
  const counts = { records: 0, pages: 0, corrupt: 0 };
  const bytes = (async function* () {
    yield* chunks;
  })();
  return { counts, batches: readArchive({ bytes, start }, scanPage, counts, scanPool) };
}

const getUrls = (batches) => batches.flatMap(({ links }) => links.map(({ url }) => url));

/** Replaces record 20 with a page that is stored without compression and ends with `payload`. */
function createArchiveWithPayload(payload) {
  const record = createResponseRecord(URLS[20], Buffer.concat([Buffer.from(createFeedLinkTag()), payload]));
  return Buffer.concat(MEMBERS.with(20, gzipSync(record, { level: 0 })));
}

const createNestedArchive = () =>
  Buffer.concat(Array(8000).fill(gzipRecords(createPageRecords(['http://nested.example/']))));
const replaceMember = (index, member) => Buffer.concat(MEMBERS.with(index, member));

test.each([
  ['a corrupt first member', () => replaceMember(0, Buffer.from(MEMBERS[0]).fill(0, 0, 20)), URLS.slice(1), 1],
  ['a truncated member', () => replaceMember(21, MEMBERS[21].subarray(0, 9000)), URLS.toSpliced(21, 1), 1],
  [
    'a wrong record length',
    () => replaceMember(10, gzipSync(createResponseRecord(URLS[10], 'Hi', { 'Content-Length': 90_000 }))),
    URLS.toSpliced(10, 1),
    1,
  ],
  ['a truncated end', () => ARCHIVE.subarray(0, -100), URLS.slice(0, -1), 1],
  ['a member larger than a segment', () => createArchiveWithPayload(createSeededBytes(3e6)), URLS, 0],
  ['an archive inside a record', () => createArchiveWithPayload(createNestedArchive()), URLS, 0],
  ['a single member', () => gzipSync(Buffer.concat(RECORDS)), URLS, 0],
  ['records that span members', () => gzipRecords([...splitIntoChunks(Buffer.concat(RECORDS), 65_280)]), URLS, 0],
  ['no compression', () => Buffer.concat(RECORDS), URLS, 0],
])('reads an archive with %s in order', async (_name, createArchive, expectedUrls, corrupt) => {
  const { batches, counts } = openArchive(splitIntoChunks(createArchive()));
  expect(getUrls(await Array.fromAsync(batches))).toEqual(expectedUrls);
  expect(counts).toEqual({ records: expectedUrls.length, pages: expectedUrls.length, corrupt });
});

test('scans no page of a valid archive on the main thread', async () => {
  const { batches } = openArchive(splitIntoChunks(ARCHIVE), { scanPage: () => expect.unreachable() });
  expect(getUrls(await Array.fromAsync(batches))).toEqual(URLS);
});

test('reading from any reported offset yields exactly the remaining links', async () => {
  const archive = createArchiveWithPayload(createSeededBytes(3e6));
  const batches = await Array.fromAsync(openArchive(splitIntoChunks(archive)).batches);
  const resumableBatches = [...batches.entries()].filter(([, { offset }]) => offset !== undefined);
  expect(resumableBatches.length).toBeGreaterThan(3);
  for (const [index, { offset }] of resumableBatches) {
    const resumed = openArchive(splitIntoChunks(archive.subarray(offset)), { start: offset });
    expect(getUrls([...batches.slice(0, index + 1), ...(await Array.fromAsync(resumed.batches))])).toEqual(URLS);
  }
});

test('reads ahead by a bounded amount while the consumer waits, and closes the input when it ends', async () => {
  let bytesRead = 0;
  const closed = Promise.withResolvers();
  function* generateEndlessArchive() {
    try {
      for (; ; bytesRead += ARCHIVE.length) yield* MEMBERS;
    } finally {
      closed.resolve();
    }
  }
  const { batches } = openArchive(generateEndlessArchive());
  await batches.next();
  await sleep(1000);
  await batches.return();
  await closed.promise;
  expect(bytesRead).toBeLessThan(24 * 2 ** 20);
});

test('passes on the error of the input, and of a worker module that cannot be loaded', async () => {
  function* generateFailingArchive() {
    yield* MEMBERS;
    throw new FountainError('connection lost');
  }
  await expect(Array.fromAsync(openArchive(generateFailingArchive()).batches)).rejects.toBeInstanceOf(FountainError);
  await using scanPool = new ScanPool(new URL('./missing.js', import.meta.url), 1);
  await expect(Array.fromAsync(openArchive(MEMBERS, { scanPool }).batches)).rejects.toThrow('missing.js');
});
