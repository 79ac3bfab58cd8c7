import type { Writable } from 'node:stream';
import { setImmediate } from 'node:timers/promises';
import type { FieldType } from '../../catalog/export/fields.js';
import type { Encoder } from '../../catalog/export/format-types.js';
import { createCsvEncoder } from '../../catalog/export/formats.js';
import { validateChoice } from '../../search/query-builder.js';
import { formatJsonLine, writeText } from '../../sinks/stream.js';
import { type StoreOptions, withStore } from '../../store/store.js';
import { DEFAULT_FEED_LIMIT, generateItemFeed } from './item-feed.js';
import { type ArchivedItem, ITEM_FORMATS, type ItemFilter } from './item-types.js';
import { prepareItemSearch, readMatches } from './search-items.js';

export type ItemExportOptions = StoreOptions &
  ItemFilter & {
    /** Default: `jsonl`. */
    format?: (typeof ITEM_FORMATS)[number];
  };

const BATCH_SIZE = 500;
const FIELD_TYPES: Record<keyof ArchivedItem, FieldType> = {
  id: 'text',
  title: 'text',
  link: 'text',
  published: 'timestamp',
  author: 'text',
  text: 'text',
  enclosure: 'text',
  feed: 'text',
  feed_title: 'text',
  category: 'text',
  language: 'text',
  found: 'timestamp',
};
const FIELDS = Object.keys(FIELD_TYPES) as (keyof ArchivedItem)[];

async function createItemEncoder(options: ItemExportOptions): Promise<Encoder<ArchivedItem>> {
  const { format } = options;
  if (format === 'csv') return createCsvEncoder(FIELDS, (item) => FIELDS.map((field) => item[field]));
  if (format === 'parquet') {
    return (await import('../../catalog/export/parquet.js')).createTableEncoder<ArchivedItem>({
      name: 'items',
      fields: FIELDS,
      getFieldType: (field) => FIELD_TYPES[field],
      highCardinalityFields: ['id', 'title', 'link', 'text', 'enclosure'],
      getTextLength: ({ text }) => text.length,
    });
  }
  if (format !== 'rss') return { add: (items) => items.map(formatJsonLine).join('') };
  const feedItems: ArchivedItem[] = [];
  return {
    add(items) {
      feedItems.push(...items);
      return '';
    },
    end: () => [generateItemFeed(feedItems, options, 'rss')],
  };
}

/** Writes the matching items to `output` without ending it: all of them, or 100 for `rss`, unless `limit` is set. */
export async function exportItems(output: Writable, options: ItemExportOptions = {}): Promise<{ exported: number }> {
  const { format, signal, limit = format === 'rss' ? DEFAULT_FEED_LIMIT : Infinity } = options;
  validateChoice('format', format, ITEM_FORMATS);
  const writeChunk = (chunk: string | Uint8Array) =>
    writeText(output, chunk, output === process.stdout ? 'stdout' : 'the stream');
  return withStore({ ...options, mustExist: true }, async (store) => {
    const search = await prepareItemSearch(store, options, signal);
    const encoder = await createItemEncoder(options);
    if (encoder.start) await writeChunk(encoder.start);
    let exported = 0;
    for (let cursor: string | null = ''; cursor !== null && exported < limit; await setImmediate()) {
      signal?.throwIfAborted();
      const { items, next } = await readMatches(store, search, Math.min(BATCH_SIZE, limit - exported), cursor);
      await writeChunk(encoder.add(items));
      exported += items.length;
      cursor = next;
    }
    for await (const chunk of encoder.end?.(async () => []) ?? []) await writeChunk(chunk);
    return { exported };
  });
}
