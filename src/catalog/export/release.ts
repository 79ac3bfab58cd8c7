import { mkdir, realpath } from 'node:fs/promises';
import { join } from 'node:path';
import { asyncBufferFromFile } from 'hyparquet';
import { FountainError, getErrorMessage, UsageError } from '../../common/errors.js';
import { getUserTempDirectory } from '../../common/user-directory.js';
import { buildFeedQuery } from '../../search/query-builder.js';
import { selectIds } from '../../search/select-feeds.js';
import { createWriteError } from '../../sinks/stream.js';
import { type FeedRecord, readRecords } from '../../store/catalog/records.js';
import { getFeedIdsByUrl } from '../../store/search/lookups.js';
import { withSnapshot } from '../../store/snapshot.js';
import { tryFileLock } from '../../store/sqlite/file-lock.js';
import { type Store, withStore } from '../../store/store.js';
import { ReleaseStats, renderDataCard } from './data-card.js';
import { ALL_FIELDS } from './fields.js';
import { FORMATS } from './formats.js';
import { readParquet } from './parquet.js';
import { ThreadedParquetWriter } from './parquet-thread.js';
import { prepareDirectory, replaceFiles, type StagedFile } from './release-directory.js';
import { prepareSelection, readRecordBatches, type SelectionOptions } from './selection.js';

export type ReleaseOptions = SelectionOptions & {
  /** The data set's license, as an identifier such as `cc-by-4.0`. */
  license?: string;
  /** Keeps the folders and feed names of the OPML files and other lists that were imported. */
  includeLabels?: boolean;
  onProgress?(progress: { written: number; total: number }): void;
};
/** `added` and `gone` are relative to the previous release in the directory. */
export type ReleaseSummary = { feeds: number; added: number; gone: number };

const RELEASE_FILE_NAMES = ['feeds.tsv', 'feeds.parquet', 'feeds.opml', 'added.txt', 'gone.txt', 'README.md'] as const;

type ReleaseFiles = Record<(typeof RELEASE_FILE_NAMES)[number], StagedFile>;

type Comparison = { addedIds: Set<number>; gone: number };

const LICENSE_IDENTIFIER = /^[a-z\d][\w.+-]{0,63}$/i;

/** Removes what the user may have written: the folders, and the text of a feed that only a list describes. */
function removeLabels(feeds: readonly (FeedRecord & { has_list_title: number })[]): void {
  for (const feed of feeds) {
    feed.folders = null;
    if (feed.has_list_title) feed.title = feed.subtitle = null;
  }
}

const formatLines = (hrefs: readonly string[]) => hrefs.map((href) => `${href}\n`).join('');

async function* readFeedUrls(path: string): AsyncIterable<string[]> {
  try {
    for await (const rows of readParquet(await asyncBufferFromFile(path), ['rss_href']))
      yield rows.map(({ rss_href }) => rss_href as string);
  } catch (error) {
    throw new FountainError(
      `cannot compare with ${path}: ${getErrorMessage(error)}; restore it, or choose another directory`,
    );
  }
}

/** Writes the previous URLs that are not among `ids` to `goneFile`. Compares ids, which take a fifth of the memory. */
async function compareWithPrevious(
  store: Store,
  ids: readonly number[],
  previousUrls: AsyncIterable<string[]>,
  goneFile: StagedFile,
  signal?: AbortSignal,
): Promise<Comparison> {
  const addedIds = new Set(ids);
  let gone = 0;
  for await (const hrefs of previousUrls) {
    signal?.throwIfAborted();
    const idsByUrl = await store.execute((db) => getFeedIdsByUrl(db, hrefs));
    const goneUrls = hrefs.filter((href) => !addedIds.delete(idsByUrl.get(href) ?? 0));
    await goneFile.write(formatLines(goneUrls));
    gone += goneUrls.length;
  }
  return { addedIds, gone };
}

/** Reads the feeds in `ids` once for all files. `previousUrls` is undefined for the first release. */
async function writeFiles(
  files: ReleaseFiles,
  store: Store,
  ids: readonly number[],
  previousUrls: AsyncIterable<string[]> | undefined,
  options: ReleaseOptions,
): Promise<ReleaseSummary> {
  const date = new Date();
  const comparison =
    previousUrls && (await compareWithPrevious(store, ids, previousUrls, files['gone.txt'], options.signal));
  const outputs = await Promise.all(
    (['tsv', 'opml'] as const).map(async (name) => ({
      file: files[`feeds.${name}`],
      encoder: await FORMATS[name].createEncoder({ header: true }),
      accepts: ({ state }: FeedRecord) => FORMATS[name].filter?.failed !== false || state !== 'failed',
    })),
  );
  using parquetWriter = new ThreadedParquetWriter(files['feeds.parquet']);
  const stats = new ReleaseStats();
  let added = 0;
  for (const { file, encoder } of outputs) await file.write(encoder.start);
  for await (const feeds of readRecordBatches(store, ids, [...ALL_FIELDS, 'has_list_title'], options.signal)) {
    if (!options.includeLabels) removeLabels(feeds);
    const addedUrls = feeds.filter(({ id }) => comparison?.addedIds.has(id) ?? true).map((feed) => feed.rss_href);
    await Promise.all([
      parquetWriter.add(feeds),
      files['added.txt'].write(formatLines(addedUrls)),
      ...outputs.map(async ({ file, encoder, accepts }) => file.write(encoder.add(feeds.filter(accepts)))),
    ]);
    added += addedUrls.length;
    stats.add(feeds);
    options.onProgress?.({ written: stats.feeds, total: ids.length });
  }
  await parquetWriter.end();
  const read = (batch: number[]) => store.execute((db) => readRecords(db, batch, ALL_FIELDS));
  for (const { file, encoder } of outputs) for await (const chunk of encoder.end?.(read) ?? []) await file.write(chunk);
  const changes = { added, gone: comparison?.gone ?? 0 };
  await files['README.md'].write(renderDataCard({ stats, date, options, changes: previousUrls && changes }));
  return { feeds: stats.feeds, ...changes };
}

async function writeRelease(directory: string, store: Store, options: ReleaseOptions): Promise<ReleaseSummary> {
  const hasPreviousRelease = await prepareDirectory(directory, RELEASE_FILE_NAMES);
  const filter = await prepareSelection(store, options, ALL_FIELDS);
  const previousUrls = hasPreviousRelease ? readFeedUrls(join(directory, 'feeds.parquet')) : undefined;
  return replaceFiles(directory, RELEASE_FILE_NAMES, (files) =>
    withSnapshot(store, async (snapshot) =>
      writeFiles(files, snapshot, await selectIds(snapshot, filter), previousUrls, options),
    ),
  );
}

/** Writes the catalog to `directory` as a data set. On failure or abort, the previous release is unchanged. */
export async function createRelease(directory: string, options: ReleaseOptions = {}): Promise<ReleaseSummary> {
  buildFeedQuery(options, Date.now());
  const { license } = options;
  if (license !== undefined && !LICENSE_IDENTIFIER.test(license))
    throw new UsageError(`license must be an identifier such as cc-by-4.0 or cc0-1.0, got "${license}"`);
  return withStore({ ...options, mustExist: true }, async (store) => {
    try {
      await mkdir(directory, { recursive: true });
      const lock = tryFileLock(getUserTempDirectory() ?? directory, `release ${await realpath(directory)}`);
      if (!lock) throw new FountainError(`another release is being written to ${directory}`);
      return await writeRelease(directory, store, options).finally(() => lock.release());
    } catch (error) {
      throw (error as NodeJS.ErrnoException).syscall ? createWriteError(directory, error) : error;
    }
  });
}
