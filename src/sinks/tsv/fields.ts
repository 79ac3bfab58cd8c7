import { stringify } from 'csv-stringify/sync';
import { SECOND } from '../../common/time.js';
import type { FeedRow } from '../../feed/model.js';
import { parseDate } from '../../feed/parse/dates.js';
import { truncateRow } from '../../feed/row.js';
import { cleanText } from '../../feed/text.js';

/** A line that cannot be parsed as a row. */
export class InvalidRowError extends Error {}

const MAX_COUNT = 2 ** 31 - 1;
// The output of `toISOString`, for days that exist in every year. These need no parsing.
const CANONICAL_TIMESTAMP =
  /^(?:19[7-9]\d|[2-9]\d{3})-(?:(?:0[1-9]|1[0-2])-(?:0[1-9]|1\d|2[0-8])|(?:0[13-9]|1[0-2])-(?:29|30)|(?:0[13578]|1[02])-31)T(?:[01]\d|2[0-3]):[0-5]\d:[0-5]\d\.\d{3}Z$/;
const OUT_OF_RANGE =
  /^(?:[+-]?\d{5,}|-\d{4}|0\d{3}|1[0-8]\d\d|19[0-6]\d|1970-01-01|9999-12-31)[-/T ]|\b1[6-9]\d\d\b| BC$|^-?infinity$/;
const AMBIGUOUS_DATE = /^(0?[1-9]|1[0-2])[/-](0?[1-9]|1[0-2])[/-]\d{2,4}(?!\d)/;
const NULL_LITERAL = /^(?:null|none|nan|nat|n\/?a|-)$/i;
const INTEGER = /^(?:\d+|\d{1,3}(?:[,. ']\d{3})+)$/;

const normalizeText = (value: string | null | undefined) => (value ? cleanText(value) || null : null);
const normalizeTags = (tags: readonly string[]) => tags.map(cleanText).filter(Boolean);
const stripZeroFraction = (value: string) => value.replace(/^(\d+)[.,]00?$/, '$1');
const quoteForMessage = (value: string) => JSON.stringify(cleanText(value).slice(0, 60));

function normalizeTimestamp(value: string | null): string | null {
  if (!value || CANONICAL_TIMESTAMP.test(value)) return value || null;
  return parseDate(value)?.toISOString() ?? null;
}

/** Returns a row's 17 values for TSV and Postgres: normalized single-line text, or null. */
export function formatRowFields(originalRow: FeedRow): (string | null)[] {
  const row = truncateRow(originalRow);
  const count = row.entry_count;
  return [
    normalizeText(row.rss_href),
    normalizeText(row.language),
    normalizeText(row.title),
    normalizeText(row.subtitle),
    normalizeText(row.site_href),
    row.tags && JSON.stringify(normalizeTags(row.tags)),
    normalizeText(row.sy_updateperiod),
    normalizeText(row.sy_updatefrequency),
    normalizeText(row.updated_text),
    normalizeTimestamp(row.updated),
    normalizeText(row.latest_article_published_text),
    normalizeTimestamp(row.latest_article_published),
    Number.isInteger(count) && Math.abs(count as number) <= MAX_COUNT ? String(count) : null,
    normalizeText(row.status_code),
    normalizeTimestamp(row.fetched),
    normalizeText(row.exception_class),
    normalizeText(row.exception_text),
  ];
}

function isAmbiguousDate(date: string): boolean {
  const match = AMBIGUOUS_DATE.exec(date);
  return match !== null && Number(match[1]) !== Number(match[2]);
}

export function parseTimestampField(column: string, field = ''): string | null {
  if (!field || CANONICAL_TIMESTAMP.test(field)) return field || null;
  const value = stripZeroFraction(cleanText(field));
  if (isAmbiguousDate(value))
    throw new InvalidRowError(
      `${column} ${quoteForMessage(value)} has an ambiguous day and month order; use YYYY-MM-DD`,
    );
  const date = normalizeTimestamp(value);
  if (date || !value || NULL_LITERAL.test(value) || OUT_OF_RANGE.test(value)) return date;
  throw new InvalidRowError(`${column} ${quoteForMessage(value)} is not a date`);
}

/** Other tools write the publisher's original date text here, so `pairedTimestamp` takes precedence over parsing it. */
function parseEpochField(field: string | undefined, pairedTimestamp: string | null): string | null {
  if (!field || /^\d{1,12}$/.test(field)) return field || null;
  const value = stripZeroFraction(cleanText(field));
  if (!value || /^\d{1,12}$/.test(value)) return value || null;
  const date = parseDate(pairedTimestamp ?? (isAmbiguousDate(value) ? undefined : value));
  return date ? String(Math.floor(date.getTime() / SECOND)) : null;
}

function parseCountField(field = ''): number | null {
  if (/^\d{1,9}$/.test(field)) return Number(field);
  const value = stripZeroFraction(cleanText(field));
  if (!value || NULL_LITERAL.test(value)) return null;
  const count = Number(value.replace(/\D/g, ''));
  if (INTEGER.test(value) && count <= MAX_COUNT) return count;
  throw new InvalidRowError(`entry_count ${quoteForMessage(value)} is not a count`);
}

function parseTagsField(field = ''): string[] | null {
  let tags: unknown;
  try {
    tags = field ? JSON.parse(field) : null;
  } catch {
    const value = cleanText(field);
    if (value !== field) return parseTagsField(value);
    if (NULL_LITERAL.test(value)) return null;
  }
  if (tags === null) return null;
  if (!Array.isArray(tags)) throw new InvalidRowError(`tags ${quoteForMessage(field)} is not a JSON array`);
  if (tags.every((tag) => typeof tag === 'string')) return normalizeTags(tags);
  // Python's feedparser writes each tag as an object with a `term`.
  const names = tags.map((tag) => tag?.term ?? tag).map((name) => (typeof name === 'object' ? '' : String(name)));
  return normalizeTags(names);
}

/** Parses 17 fields into a row, also accepting other tools' formats. Throws `InvalidRowError`. */
export function parseRowFields(fields: readonly (string | undefined)[]): FeedRow {
  const href = normalizeText(fields[0]);
  if (!href) throw new InvalidRowError('rss_href is empty');
  if (!/[.:]/.test(href)) throw new InvalidRowError(`rss_href ${quoteForMessage(href)} is not a URL`);
  const updated = parseTimestampField('updated', fields[9]);
  const published = parseTimestampField('latest_article_published', fields[11]);
  const status = normalizeText(fields[13]);
  return {
    rss_href: href,
    language: normalizeText(fields[1]),
    title: normalizeText(fields[2]),
    subtitle: normalizeText(fields[3]),
    site_href: normalizeText(fields[4]),
    tags: parseTagsField(fields[5]),
    sy_updateperiod: normalizeText(fields[6]),
    sy_updatefrequency: normalizeText(fields[7]),
    updated_text: parseEpochField(fields[8], updated),
    updated,
    latest_article_published_text: parseEpochField(fields[10], published),
    latest_article_published: published,
    entry_count: parseCountField(fields[12]),
    status_code: status && status.length > 3 ? stripZeroFraction(status) : status,
    fetched: parseTimestampField('fetched', fields[14]),
    exception_class: normalizeText(fields[15]),
    exception_text: normalizeText(fields[16]),
  };
}

/** Formats `rows` as TSV lines. Whatever its content, each row is one line that Postgres COPY accepts. */
export function formatTsv(rows: readonly FeedRow[]): string {
  const records = rows.map(formatRowFields);
  // Unquoted `\N` is other tools' null marker. `quoted_match` is slow, so it is set only when needed.
  const hasNullMarker = records.some((fields) => fields.includes('\\N'));
  return stringify(records, { delimiter: '\t', quoted_match: hasNullMarker ? /^\\N$/ : undefined });
}
