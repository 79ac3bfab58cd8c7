import type { Writable } from 'node:stream';
import { buildFeedQuery, validateChoice } from '../../search/query-builder.js';
import { countStaleFeeds, selectIds } from '../../search/select-feeds.js';
import { writeText } from '../../sinks/stream.js';
import { withStore } from '../../store/store.js';
import { EXPORT_FORMATS, type ExportFormat } from './format-types.js';
import { FORMATS } from './formats.js';
import { encodeFeeds, prepareSelection, type SelectionOptions } from './selection.js';

export type ExportOptions = SelectionOptions & {
  /** Default: `tsv`. */
  format?: ExportFormat;
  /** Writes the column names as the first line of a TSV. */
  header?: boolean;
};

export type ExportSummary = {
  exported: number;
  /** The number of feeds that `activeWithin` excluded but that were not fetched in that period. They need a refresh. */
  stale: number;
};

/** Writes the catalog to `output` without ending it. On abort, rejects with the signal's reason. */
export async function exportFeeds(output: Writable, options: ExportOptions = {}): Promise<ExportSummary> {
  const { format = 'tsv' } = options;
  validateChoice('format', format, EXPORT_FORMATS);
  const requestedFilter = { ...options, ...FORMATS[format].filter };
  buildFeedQuery(requestedFilter, Date.now());
  return withStore({ ...options, mustExist: true }, async (store) => {
    const filter = await prepareSelection(store, requestedFilter, FORMATS[format].fields);
    const ids = await selectIds(store, filter);
    for await (const chunk of encodeFeeds(store, ids, FORMATS[format], options)) {
      await writeText(output, chunk, output === process.stdout ? 'stdout' : 'the stream');
    }
    return { exported: ids.length, stale: await countStaleFeeds(store, filter) };
  });
}
