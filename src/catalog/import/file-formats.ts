import { FountainError, getErrorMessage } from '../../common/errors.js';
import {
  type ByteStream,
  decompressIfGzip,
  type Input,
  isGzip,
  openInput,
  peekBytes,
  readAllBytes,
} from '../../common/input.js';
import { readLines } from '../../common/lines.js';
import { decodeText } from '../../feed/decode.js';
import { iterateListedFeeds, type ListedFeed, looksLikeOpml } from '../../feed/opml/opml-parser.js';
import { looksLikeFeed } from '../../feed/parse/parse-feed.js';
import { createUnfetchedRow } from '../../feed/row.js';
import { cleanText } from '../../feed/text.js';
import { InvalidRowError } from '../../sinks/tsv/fields.js';
import { detectHeaderLayout, detectRowLayout } from '../../sinks/tsv/layout.js';
import { createEmptyBatch, readTsv, type TsvBatch } from '../../sinks/tsv/reader.js';
import { readListRows, rejectBinaryFormat } from '../../sources/list/list-reader.js';
import { createListEntry } from '../../sources/list/outline-entries.js';
import { createRowOutline } from '../../sources/list/row-outline.js';
import { parseHeader } from '../../sources/list/table.js';
import { resolveReference } from '../../url/resolve.js';
import { type ImportDetails, normalizeFolders, parseRecord } from './record-parser.js';

/** `details` is parallel to `rows`. `isUrlList` is true if the file contains only URLs. */
export type FeedBatch = TsvBatch & { details?: ImportDetails[]; isUrlList?: boolean };

const HEAD_BYTES = 64 * 1024;
const MAX_JSON_LINE_LENGTH = 4 * 1024 * 1024;
const OUTLINES_PER_BATCH = 1000;
const CRAWL_HINT = '`fountain crawl --from` finds the feeds behind its links';

function createRowFromOutline({ href, attributes }: ListedFeed) {
  const cleanValue = (value = '') => cleanText(value) || null;
  const row = createUnfetchedRow(href);
  const title = cleanValue(attributes.title) ?? cleanValue(attributes.text);
  return {
    ...row,
    title: title === row.rss_href ? null : title,
    subtitle: cleanValue(attributes.description),
    site_href: resolveReference(attributes.htmlurl, undefined) ?? null,
    language: cleanValue(attributes.language),
  };
}

const createDetailedBatch = () => ({ ...createEmptyBatch(), details: [] as ImportDetails[] });

function addListedFeed(batch: ReturnType<typeof createDetailedBatch>, feed: ListedFeed): void {
  batch.rows.push(createRowFromOutline(feed));
  batch.details.push(feed.folders.length > 0 ? { folders: normalizeFolders([feed.folders.join('/')]) } : {});
  batch.lines.push(feed.line);
}

async function* readList(input: ByteStream): AsyncIterable<FeedBatch> {
  for await (const rows of readListRows(readLines(input))) {
    const batch = createDetailedBatch();
    for (const outline of rows.flatMap((row) => createRowOutline(row) ?? [])) {
      addListedFeed(batch, { ...outline, href: createListEntry(outline).rawUrl });
    }
    yield { ...batch, isUrlList: true };
  }
}

/** On a syntax error, yields the feeds before it and then throws. */
async function* readOutlines(input: ByteStream): AsyncIterable<FeedBatch> {
  let batch = createDetailedBatch();
  try {
    for (const feed of iterateListedFeeds(await readAllBytes(input, 'the OPML file'))) {
      addListedFeed(batch, feed);
      if (batch.rows.length < OUTLINES_PER_BATCH) continue;
      yield batch;
      batch = createDetailedBatch();
    }
  } catch (error) {
    yield batch;
    throw error;
  }
  yield batch;
}

/** `parse` returns undefined for a line that is not a record. Records are numbered from 1, like lines. */
async function* readRecords<Source>(
  batches: AsyncIterable<readonly Source[]>,
  parse: (source: Source) => unknown,
): AsyncIterable<FeedBatch> {
  let line = 0;
  for await (const sources of batches) {
    const batch = createDetailedBatch();
    for (const source of sources) {
      line++;
      try {
        const record = parse(source);
        if (record === undefined) continue;
        const { row, details } = parseRecord(record);
        batch.rows.push(row);
        batch.details.push(details);
        batch.lines.push(line);
      } catch (error) {
        if (!(error instanceof InvalidRowError)) throw error;
        batch.problems.push({ line, reason: error.message });
      }
    }
    yield batch;
  }
}

function parseJsonLine(line: string): unknown {
  try {
    return line.trim() ? JSON.parse(line) : undefined;
  } catch {
    // The message of `JSON.parse` quotes the line, which may contain a secret.
    throw new InvalidRowError(line.length >= MAX_JSON_LINE_LENGTH ? 'the line is over 4 MiB' : 'not valid JSON');
  }
}

/** Reads a file at `path` by row group. Other input is buffered, because Parquet's metadata is at its end. */
async function* readParquetRecords(input: ByteStream, path: string | undefined) {
  const [{ asyncBufferFromFile }, { readParquet }] = [await import('hyparquet'), await import('../export/parquet.js')];
  const file = path
    ? await asyncBufferFromFile(path)
    : new Uint8Array(await readAllBytes(input, 'the piped or gzipped Parquet')).buffer;
  try {
    yield* readParquet(file);
  } catch (error) {
    throw new FountainError(`it cannot be read as Parquet: ${getErrorMessage(error)}`);
  }
}

function isTableLine(line: string): boolean {
  if (detectHeaderLayout(line)) return true;
  // A comment after a URL may contain any number of commas.
  return line.includes('://') && !/^\S+ +#/.test(line) && detectRowLayout(line) !== undefined;
}

function readDetectedFormat(head: Buffer, input: ByteStream, path: string | undefined): AsyncIterable<FeedBatch> {
  if (head.subarray(0, 4).toString() === 'PAR1')
    return readRecords(readParquetRecords(input, path), (record) => record);
  if (looksLikeOpml(head)) return readOutlines(input);
  const text = decodeText(head);
  rejectBinaryFormat(text);
  if (/^[ \t]*\{.*"rss_href"/m.test(text)) return readRecords(readLines(input, MAX_JSON_LINE_LENGTH), parseJsonLine);
  if (/^\s*<(?:!doctype )?(?:html|netscape)/i.test(text))
    throw new FountainError(`it is a web page, not a list of feeds; ${CRAWL_HINT}`);
  if (looksLikeFeed(head) && !text.includes('"rss_href"')) throw new FountainError('it is a feed, not a list of feeds');
  if (/^\s*(?:\{|\[\s*[{"])/.test(text))
    throw new FountainError(`it is JSON, but not one record with an rss_href on each line; ${CRAWL_HINT}`);
  // Under a header such as `url,name`, a row is not one of the 17-column table, however wide it is.
  const firstTableLine = text
    .split(/\r\n?|\n/, 100)
    .find((line) => isTableLine(line) || (!/:\/\/|^#/.test(line) && parseHeader(line)?.attributeColumns));
  return firstTableLine && isTableLine(firstTableLine) ? readTsv(input) : readList(input);
}

/**
 * Reads TSV, CSV, JSON lines, Parquet, OPML or a URL list, optionally gzipped. The format is detected from the content.
 */
export async function* readFeedFile(file: string | Input, signal?: AbortSignal): AsyncIterable<FeedBatch> {
  const { bytes, size } = await openInput(file, signal);
  const stored = await peekBytes(bytes, ({ length }) => length >= 2);
  const { head, stream } = await peekBytes(decompressIfGzip(stored.stream), ({ length }) => length >= HEAD_BYTES);
  const path = typeof file === 'string' && size !== undefined && !isGzip(stored.head) ? file : undefined;
  try {
    yield* readDetectedFormat(head.subarray(0, HEAD_BYTES), stream, path);
  } finally {
    await stream[Symbol.asyncIterator]().return?.();
  }
}
