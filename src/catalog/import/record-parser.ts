// Parses the records that `export` writes as JSON lines or Parquet.

import { sanitizeMetadata } from '../../feed/metadata.js';
import { COLUMNS, DISCOVERY_METHODS, type FeedFormat, type FeedMetadata, type FeedRow } from '../../feed/model.js';
import { type Headline, MAX_HEADLINE_LENGTH, MAX_HEADLINES } from '../../feed/row.js';
import { cleanText, truncateText } from '../../feed/text.js';
import { FEED_KINDS } from '../../search/filter.js';
import { InvalidRowError, parseRowFields, parseTimestampField } from '../../sinks/tsv/fields.js';
import type { CatalogEntry } from '../../store/catalog/feeds.js';
import { normalizeLanguageCode } from '../../store/catalog/language-code.js';
import { resolveReference } from '../../url/resolve.js';

/** The fields of an imported feed beyond the 17 columns. */
export type ImportDetails = Partial<Omit<CatalogEntry, 'row' | 'checkedAt'>>;

const FORMATS: readonly FeedFormat[] = ['rss', 'rdf', 'atom', 'json'];
const TIMESTAMP_COLUMNS = new Set(['updated', 'latest_article_published', 'fetched']);
const BOOLEAN_VALUES = new Map(Object.entries({ true: true, 1: true, false: false, 0: false }));
const MAX_FOLDERS = 100;
const MAX_NAME_LENGTH = 512;
const MAX_CONTENT_LENGTH = 2 ** 31 - 1;

/** Parses `value` unless it is null or undefined. Throws if `parse` returns undefined, naming the `expected` type. */
function parseOptionalField<Value>(
  name: string,
  value: unknown,
  expected: string,
  parse: (value: never) => Value | undefined,
) {
  if (value === null || value === undefined) return undefined;
  const result = parse(value as never);
  if (result === undefined) throw new InvalidRowError(`${name} is not ${expected}`);
  return result;
}

const parseName = (value: unknown) =>
  typeof value === 'string' ? truncateText(cleanText(value), MAX_NAME_LENGTH) : undefined;
const parseBoolean = (value: unknown) => BOOLEAN_VALUES.get(String(value).toLowerCase());

function parseNonNegativeNumber(value: unknown): number | undefined {
  const amount = typeof value === 'string' && value.trim() ? Number(value) : value;
  return typeof amount === 'number' && amount >= 0 && amount < 2 ** 53 ? amount : undefined;
}

/** pandas writes timestamps as epoch milliseconds. */
function toTimestampText(value: unknown): string {
  return (typeof value === 'number' && new Date(value).toJSON()) || String(value ?? '');
}

function parseTime(name: string, value: unknown): number | undefined {
  return Date.parse(parseTimestampField(name, toTimestampText(value)) ?? '') || undefined;
}

/** Cleans and deduplicates OPML folder `paths`, keeping at most `MAX_FOLDERS`. */
export function normalizeFolders(paths: readonly unknown[]): string[] {
  return [...new Set(paths.flatMap((path) => parseName(path) || []))].slice(0, MAX_FOLDERS);
}

function parseHeadlines(list: unknown): Headline[] | undefined {
  if (!Array.isArray(list) || list.some((headline) => typeof headline?.title !== 'string')) return undefined;
  return list.slice(0, MAX_HEADLINES).map(({ title, link, published }) => ({
    title: truncateText(cleanText(title), MAX_HEADLINE_LENGTH),
    link: typeof link === 'string' ? resolveReference(link, undefined) : undefined,
    published: parseTimestampField('headlines', toTimestampText(published)) ?? undefined,
  }));
}

function toCellText(column: string, value: unknown): string {
  if (TIMESTAMP_COLUMNS.has(column)) return toTimestampText(value);
  if (typeof value !== 'object' || value === null) return String(value ?? '');
  if (column === 'tags') return JSON.stringify(value, (_, part) => (typeof part === 'bigint' ? String(part) : part));
  throw new InvalidRowError(`${column} is not text`);
}

const parseText = (value: unknown) => (typeof value === 'string' ? value : undefined);
const parseUrl = (value: unknown) =>
  typeof value === 'string' ? (resolveReference(value, undefined) ?? null) : undefined;

/** pandas reads a column of versions as numbers, so `2.0` may arrive as 2. */
function parseVersion(value: unknown): string | undefined {
  if (typeof value !== 'number') return parseText(value);
  return Number.isInteger(value) ? value.toFixed(1) : String(value);
}

function parseContentLength(value: unknown): number | undefined {
  const byteCount = parseNonNegativeNumber(value);
  return byteCount !== undefined && byteCount <= MAX_CONTENT_LENGTH ? Math.round(byteCount) : undefined;
}

function parseMetadata(record: Record<string, unknown>): FeedMetadata {
  const getField = <Value>(name: keyof FeedMetadata, expected: string, parse: (value: never) => Value | undefined) =>
    parseOptionalField(name, record[name], expected, parse) ?? null;
  return sanitizeMetadata({
    generator: getField('generator', 'text', parseText),
    image_url: getField('image_url', 'text', parseUrl),
    author: getField('author', 'text', parseText),
    rights: getField('rights', 'text', parseText),
    hub_url: getField('hub_url', 'text', parseUrl),
    podcast_guid: getField('podcast_guid', 'text', parseText),
    format_version: getField('format_version', 'text', parseVersion),
    content_length: getField('content_length', 'a byte count under 2 GiB', parseContentLength),
    has_full_text: getField('has_full_text', 'true or false', parseBoolean),
    supports_conditional_get: getField('supports_conditional_get', 'true or false', parseBoolean),
    oldest_entry_published: parseTimestampField(
      'oldest_entry_published',
      toTimestampText(record.oldest_entry_published),
    ),
  });
}

/** Throws if a field is invalid. `state` is ignored, because it is derived from the row. */
export function parseRecord(input: unknown): { row: FeedRow; details: ImportDetails } {
  if (typeof input !== 'object' || input === null || Array.isArray(input))
    throw new InvalidRowError('not a JSON object');
  const record = input as Record<string, unknown>;
  const getField = <Value>(name: string, expected: string, parse: (value: never) => Value | undefined) =>
    parseOptionalField(name, record[name], expected, parse);
  const getChoice = <Choice>(name: string, choices: readonly Choice[]) =>
    getField(name, `one of ${choices.join(', ')}`, (value: Choice) => (choices.includes(value) ? value : undefined));
  const linkCount = getField('link_count', 'a count', parseNonNegativeNumber);
  const details: ImportDetails = {
    kind: getChoice('kind', FEED_KINDS),
    format: getChoice('format', FORMATS),
    isRatedAdult: getField('is_adult', 'true or false', parseBoolean),
    publisher: getField('publisher', 'text', parseName) || undefined,
    postsPerWeek: getField('posts_per_week', 'a number', parseNonNegativeNumber),
    folders: getField('folders', 'a list', (list: unknown) =>
      Array.isArray(list) ? normalizeFolders(list) : undefined,
    ),
    headlines: getField('headlines', 'a list of headlines', parseHeadlines),
    metadata: parseMetadata(record),
    discoveredVia: getChoice('discovered_via', DISCOVERY_METHODS),
    history: {
      languageCode: normalizeLanguageCode(getField('language_code', 'text', parseName) ?? null) ?? undefined,
      linkCount: linkCount && Math.round(linkCount),
      firstSeen: parseTime('first_seen', record.first_seen),
      lastSeen: parseTime('last_seen', record.last_seen),
      addedAt: parseTime('added_at', record.added_at),
    },
  };
  return { row: parseRowFields(COLUMNS.map((column) => toCellText(column, record[column]))), details };
}
