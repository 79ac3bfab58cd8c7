import { setImmediate } from 'node:timers/promises';
import type { CatalogFilter } from '../../search/filter.js';
import { detectLanguages } from '../../search/indexing.js';
import { prepareFilter } from '../../search/select-feeds.js';
import { splitIntoBatches } from '../../store/batches.js';
import { type FeedColumn, readRecords } from '../../store/catalog/records.js';
import type { Store, StoreOptions } from '../../store/store.js';
import type { Chunk } from './format-types.js';
import type { Format } from './formats.js';

export type SelectionOptions = StoreOptions &
  CatalogFilter & {
    /** Reports progress of the language detection and indexing that a filter or format requires. Each feed needs them once. */
    onCatchUp?(done: number, total: number): void;
  };

/** Like `prepareFilter`, but also detects the pending languages if `fields` has `language_code`. */
export async function prepareSelection(
  store: Store,
  options: SelectionOptions,
  fields: readonly FeedColumn[],
): Promise<CatalogFilter> {
  const { signal, onCatchUp } = options;
  if (fields.includes('language_code')) await detectLanguages(store, { signal, onProgress: onCatchUp });
  return prepareFilter(store, options, options);
}

/** Yields the feeds in `ids` in batches, with only `fields` set. */
export async function* readRecordBatches<Field extends FeedColumn>(
  store: Store,
  ids: readonly number[],
  fields: readonly Field[],
  signal?: AbortSignal,
) {
  for (const batch of splitIntoBatches(ids)) {
    signal?.throwIfAborted();
    yield await store.execute((db) => readRecords(db, batch, fields));
    // SQLite queries are synchronous, so yield to the event loop for signals and other requests.
    await setImmediate();
  }
}

/** Yields the chunks of one file in `format` that holds the feeds in `ids`. */
export async function* encodeFeeds(
  store: Store,
  ids: readonly number[],
  format: Format,
  options: { header?: boolean; omitsFolders?: boolean; signal?: AbortSignal },
): AsyncIterable<Chunk> {
  const encoder = await format.createEncoder(options);
  if (encoder.start) yield encoder.start;
  for await (const feeds of readRecordBatches(store, ids, format.fields, options.signal)) {
    if (options.omitsFolders) for (const feed of feeds) feed.folders = null;
    const chunk = encoder.add(feeds);
    if (chunk.length > 0) yield chunk;
  }
  yield* encoder.end?.((batch) => store.execute((db) => readRecords(db, batch, format.fields))) ?? [];
}
