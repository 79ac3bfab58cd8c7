import { stringify } from 'csv-stringify/sync';
import { COLUMNS } from '../../feed/model.js';
import type { CatalogFilter } from '../../search/filter.js';
import { formatRowFields, formatTsv } from '../../sinks/tsv/fields.js';
import type { FeedRecordField } from '../../store/catalog/records.js';
import { ALL_FIELDS } from './fields.js';
import type { Encoder, ExportFormat, FeedRecordWithId } from './format-types.js';
import { createOpmlEncoder, OPML_FIELDS } from './opml.js';

export type Format = {
  contentType: string;
  extension: string;
  /** The fields that the encoder reads. */
  fields: readonly FeedRecordField[];
  createEncoder(options: { header?: boolean }): Encoder | Promise<Encoder>;
  /** Conditions that the format adds to the user's filter. */
  filter?: CatalogFilter;
};

const withUtf8Charset = (mediaType: string) => `${mediaType}; charset=utf-8`;
const createLineEncoderFactory = (formatLine: (feed: FeedRecordWithId) => string) => (): Encoder => ({
  add: (feeds) => feeds.map((feed) => `${formatLine(feed)}\n`).join(''),
});

export function createCsvEncoder<Row>(columns: readonly string[], getFields: (row: Row) => unknown[]): Encoder<Row> {
  return {
    // Without the byte order mark, Excel decodes the file as Windows-1252.
    start: `\ufeff${columns.join()}\r\n`,
    // Where a semicolon is the spreadsheet's separator, an unquoted one would start a new cell.
    add: (rows) =>
      stringify(rows.map(getFields), { escape_formulas: true, record_delimiter: 'windows', quoted_match: /;|^\\N$/ }),
  };
}

export const FORMATS: Record<ExportFormat, Format> = {
  tsv: {
    contentType: withUtf8Charset('text/tab-separated-values'),
    extension: 'tsv',
    fields: COLUMNS,
    createEncoder: ({ header }) => ({ start: header ? `${COLUMNS.join('\t')}\n` : '', add: formatTsv }),
  },
  csv: {
    contentType: withUtf8Charset('text/csv'),
    extension: 'csv',
    fields: COLUMNS,
    createEncoder: () => createCsvEncoder<FeedRecordWithId>(COLUMNS, formatRowFields),
  },
  jsonl: {
    contentType: withUtf8Charset('application/jsonl'),
    extension: 'jsonl',
    fields: ALL_FIELDS,
    createEncoder: createLineEncoderFactory(({ id: _, ...feed }) => JSON.stringify(feed)),
  },
  parquet: {
    contentType: 'application/vnd.apache.parquet',
    extension: 'parquet',
    fields: ALL_FIELDS,
    createEncoder: async () => (await import('./parquet.js')).createParquetEncoder(),
  },
  opml: {
    contentType: withUtf8Charset('text/x-opml'),
    extension: 'opml',
    fields: [...OPML_FIELDS, 'folders'],
    createEncoder: createOpmlEncoder,
    filter: { failed: false },
  },
  urls: {
    contentType: withUtf8Charset('text/plain'),
    extension: 'txt',
    fields: ['rss_href'],
    createEncoder: createLineEncoderFactory((feed) => feed.rss_href),
  },
};
