import { gunzipSync } from 'node:zlib';
import {
  type AsyncBuffer,
  parquetMetadataAsync,
  parquetReadObjects,
  parquetSchema,
  type SchemaElement,
} from 'hyparquet';
import { ByteWriter, ParquetWriter } from 'hyparquet-writer';
import { snappyCompressor } from 'hysnappy';
import { VERSION } from '../../common/package-files.js';
import type { Headline } from '../../feed/row.js';
import type { FeedRecord, FeedRecordField } from '../../store/catalog/records.js';
import { ALL_FIELDS, type FieldType, getFieldType } from './fields.js';
import type { Encoder } from './format-types.js';

type ColumnType = { schema(name: string): SchemaElement[]; value?(field: never): unknown };

/** A row group is buffered until it is written, so it is limited in characters as well as rows. */
const ROW_GROUP_LIMITS = { rows: 2500, characters: 8_000_000 };
const TEXT = { type: 'BYTE_ARRAY', converted_type: 'UTF8' } as const;
const TIME = {
  type: 'INT64',
  converted_type: 'TIMESTAMP_MILLIS',
  logical_type: { type: 'TIMESTAMP', isAdjustedToUTC: true, unit: 'MILLIS' },
} as const;

const createOptionalElement = (name: string, element: Partial<SchemaElement>): SchemaElement => ({
  name,
  repetition_type: 'OPTIONAL',
  ...element,
});
const createScalarSchema = (element: Partial<SchemaElement>) => (name: string) => [
  createOptionalElement(name, element),
];
const createListSchema =
  (...element: SchemaElement[]) =>
  (name: string): SchemaElement[] => [
    createOptionalElement(name, { converted_type: 'LIST', num_children: 1 }),
    { name: 'list', repetition_type: 'REPEATED', num_children: 1 },
    ...element,
  ];

/** Uses Node's buffer pool. The library allocates a buffer per string, which is three times slower. */
const encodeText = (text: string) => Buffer.from(text);
/** Values of these fields rarely repeat, so dictionary encoding is skipped. */
const HIGH_CARDINALITY_FIELDS: readonly FeedRecordField[] = [
  'rss_href',
  'title',
  'subtitle',
  'site_href',
  'publisher',
  'image_url',
  'author',
  'rights',
  'podcast_guid',
  'headlines',
];

function parseEpochMs(time: string | undefined): bigint | null {
  const millis = Date.parse(time ?? '');
  return Number.isNaN(millis) ? null : BigInt(millis);
}

const COLUMN_TYPES: Record<FieldType, ColumnType> = {
  text: { schema: createScalarSchema(TEXT) },
  integer: { schema: createScalarSchema({ type: 'INT32' }) },
  count: { schema: createScalarSchema({ type: 'INT64' }), value: BigInt },
  number: { schema: createScalarSchema({ type: 'DOUBLE' }) },
  boolean: { schema: createScalarSchema({ type: 'BOOLEAN' }) },
  timestamp: { schema: createScalarSchema(TIME), value: parseEpochMs },
  list: { schema: createListSchema(createOptionalElement('element', TEXT)) },
  headlines: {
    schema: createListSchema(
      createOptionalElement('element', { num_children: 3 }),
      createOptionalElement('title', TEXT),
      createOptionalElement('link', TEXT),
      createOptionalElement('published', TIME),
    ),
    value: (headlines: Headline[]) =>
      headlines.map(({ title, link, published }) => ({
        title: encodeText(title),
        link: link && encodeText(link),
        published: parseEpochMs(published),
      })),
  },
};

function getTextLength({ title, subtitle, tags, headlines }: FeedRecord): number {
  let length = (title?.length ?? 0) + (subtitle?.length ?? 0);
  for (const tag of tags ?? []) length += tag.length;
  for (const headline of headlines ?? []) length += headline.title.length + (headline.link?.length ?? 0);
  return length;
}

/** The columns of a Parquet file. `highCardinalityFields` are text fields. */
export type ParquetTable<Row> = {
  name: string;
  fields: readonly (keyof Row & string)[];
  getFieldType(field: keyof Row): FieldType;
  highCardinalityFields: readonly (keyof Row)[];
  getTextLength(row: Row): number;
};

export function createParquetEncoder() {
  const highCardinalityFields = HIGH_CARDINALITY_FIELDS;
  return createTableEncoder<FeedRecord>({
    name: 'feeds',
    fields: ALL_FIELDS,
    getFieldType,
    highCardinalityFields,
    getTextLength,
  });
}

export function createTableEncoder<Row>(table: ParquetTable<Row>) {
  const bytes = new ByteWriter();
  const schema = table.fields.flatMap((field) => COLUMN_TYPES[table.getFieldType(field)].schema(field));
  const file = new ParquetWriter({
    writer: bytes,
    schema: [{ name: table.name, num_children: table.fields.length }, ...schema],
    compressors: { SNAPPY: snappyCompressor() },
    statistics: false,
    createdBy: `fountain version ${VERSION}`,
  });
  let rowGroup: Row[] = [];
  let characters = 0;

  function writeRowGroup(): void {
    const columnData = table.fields.map((name) => {
      const isHighCardinality = table.highCardinalityFields.includes(name) || table.getFieldType(name) === 'timestamp';
      const { value = isHighCardinality ? encodeText : undefined } = COLUMN_TYPES[table.getFieldType(name)];
      const data = rowGroup.map((row) => (value && row[name] !== null ? value(row[name] as never) : row[name]));
      return { name, data, offsetIndex: false, encoding: isHighCardinality ? ('PLAIN' as const) : undefined };
    });
    file.write({ columnData, rowGroupSize: rowGroup.length });
    [rowGroup, characters] = [[], 0];
  }

  function drainBytes(): Uint8Array {
    const written = bytes.getBytes().slice();
    bytes.index = 0;
    return written;
  }

  return {
    add(rows: readonly Row[]) {
      for (const row of rows) {
        characters += table.getTextLength(row);
        if (rowGroup.push(row) >= ROW_GROUP_LIMITS.rows || characters >= ROW_GROUP_LIMITS.characters) writeRowGroup();
      }
      return drainBytes();
    },
    *end() {
      if (rowGroup.length > 0) writeRowGroup();
      file.finish();
      yield drainBytes();
    },
  } satisfies Encoder<Row>;
}

/** Returns a parser that formats timestamps as ISO 8601, as in JSON lines. */
const createTimestampParser = (unitsPerMs: bigint) => (time: bigint) =>
  new Date(Number(time / unitsPerMs)).toISOString();
const PARSERS = {
  timestampFromMilliseconds: createTimestampParser(1n),
  timestampFromMicroseconds: createTimestampParser(1000n),
  timestampFromNanoseconds: createTimestampParser(1_000_000n),
};
const COMPRESSORS = { GZIP: (bytes: Uint8Array) => gunzipSync(bytes) };

/** Yields the rows of `file` by row group, with the same value types as parsed JSON lines. */
export async function* readParquet(
  file: AsyncBuffer,
  requestedColumns: readonly string[] = ALL_FIELDS,
): AsyncIterable<Record<string, unknown>[]> {
  const metadata = await parquetMetadataAsync(file);
  const columns = parquetSchema(metadata)
    .children.map(({ element }) => element.name)
    .filter((name) => requestedColumns.includes(name));
  let rowStart = 0;
  for (const { num_rows } of metadata.row_groups) {
    const rowEnd = rowStart + Number(num_rows);
    const options = { file, metadata, columns, rowStart, rowEnd, parsers: PARSERS, compressors: COMPRESSORS };
    const rows = await parquetReadObjects(options);
    for (const row of rows)
      for (const name of columns) if (typeof row[name] === 'bigint') row[name] = Number(row[name]);
    yield rows;
    rowStart = rowEnd;
  }
}
