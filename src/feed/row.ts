import { DAY, MINUTE, SECOND, WEEK } from '../common/time.js';
import type { Feed, FeedRow, Item } from './model.js';
import { cleanText, htmlToText, truncateText } from './text.js';

/** Older entries than these do not reflect the current posting rate. */
export const MAX_SAMPLED_ENTRIES = 50;

/** Estimates the posting rate from the entry timestamps `times`. Returns undefined if they span under a minute. */
export function estimatePostsPerWeek(times: readonly number[], now: number): number | undefined {
  const newest = times.toSorted((a, b) => b - a).slice(0, MAX_SAMPLED_ENTRIES);
  // One pinned entry from years ago must not make a weekly blog look yearly.
  const withinLastYear = newest.filter((time) => now - time < 365 * DAY);
  const sample = withinLastYear.length >= 3 ? withinLastYear : newest;
  const [last = 0, first = 0] = [sample[0], sample.at(-1)];
  // Some feeds date every entry with the time of the request.
  if (last - first < MINUTE) return undefined;
  const intervalCount = sample.length - 1;
  const overdueMs = Math.max(now - last - (last - first) / intervalCount, 0);
  return Number(((intervalCount * WEEK) / (last - first + overdueMs)).toPrecision(3));
}

export type Headline = { title: string; link?: string; published?: string };

const MAX_TAGS = 32;
export const MAX_HEADLINES = 5;
export const MAX_HEADLINE_LENGTH = 200;
/** The number of characters of a body that are scanned for an excerpt. */
const EXCERPT_SOURCE_LENGTH = 8192;

/** In UTF-16 code units. Quoted and encoded, each takes at most six bytes of the TSV reader's 1 MiB row limit. */
const MAX_ROW_TEXT_LENGTH = 150_000;
const TRUNCATED_LENGTH = { column: 8192, tag: 200 };
const TEXT_COLUMNS = [
  'language',
  'title',
  'subtitle',
  'site_href',
  'sy_updateperiod',
  'sy_updatefrequency',
  'status_code',
  'exception_class',
  'exception_text',
] as const;

const toCell = (text: string | undefined) => cleanText(text ?? '') || null;
const formatEpochSeconds = (date: Date | undefined) => (date ? String(Math.floor(date.getTime() / SECOND)) : null);

/** Creates the row of a feed that is known but has not been fetched. */
export function createUnfetchedRow(href: string): FeedRow {
  return {
    rss_href: cleanText(href),
    language: null,
    title: null,
    subtitle: null,
    site_href: null,
    tags: null,
    sy_updateperiod: null,
    sy_updatefrequency: null,
    updated_text: null,
    updated: null,
    latest_article_published_text: null,
    latest_article_published: null,
    entry_count: null,
    status_code: null,
    fetched: null,
    exception_class: null,
    exception_text: null,
  };
}

const getLength = (text: string | null) => text?.length ?? 0;

/** Unrolled, because a loop over the column names slows down bulk loads. */
function getTextLength(row: FeedRow): number {
  let length = getLength(row.language) + getLength(row.title) + getLength(row.subtitle) + getLength(row.site_href);
  length += getLength(row.sy_updateperiod) + getLength(row.sy_updatefrequency) + getLength(row.status_code);
  length += getLength(row.exception_class) + getLength(row.exception_text);
  if (row.tags) for (const tag of row.tags) length += tag.length + 1;
  return length;
}

/** Returns `row`, with its text columns truncated if together they exceed `MAX_ROW_TEXT_LENGTH`. */
export function truncateRow(row: FeedRow): FeedRow {
  if (getTextLength(row) <= MAX_ROW_TEXT_LENGTH) return row;
  // Cloned, because a slice would retain the whole string in memory.
  const truncate = (text: string, maxLength: number) => structuredClone(truncateText(text, maxLength));
  const truncated = {
    ...row,
    tags: row.tags?.slice(0, MAX_TAGS).map((tag) => truncate(tag, TRUNCATED_LENGTH.tag)) ?? null,
  };
  for (const column of TEXT_COLUMNS) truncated[column] &&= truncate(truncated[column], TRUNCATED_LENGTH.column);
  return truncated;
}

export function createFeedRow(href: string, feed: Feed, fetch: { status: number; at: Date }): FeedRow {
  const times = getEntryTimes(feed, fetch.at);
  const latest = times.length > 0 ? new Date(times.reduce((a, b) => Math.max(a, b))) : undefined;
  return truncateRow({
    ...createUnfetchedRow(href),
    language: toCell(feed.language),
    title: toCell(feed.title),
    subtitle: toCell(feed.subtitle),
    site_href: toCell(feed.link),
    tags: collectTags([feed]) ?? collectTags(feed.items),
    sy_updateperiod: toCell(feed.updatePeriod),
    sy_updatefrequency: toCell(feed.updateFrequency),
    updated_text: formatEpochSeconds(feed.updated),
    updated: feed.updated?.toISOString() ?? null,
    latest_article_published_text: formatEpochSeconds(latest),
    latest_article_published: latest?.toISOString() ?? null,
    entry_count: feed.items.length,
    status_code: String(fetch.status),
    fetched: fetch.at.toISOString(),
  });
}

/** Creates the row of a failed fetch. `fetchedAt` is undefined if no request was made. */
export function createFailureRow(
  href: string,
  failure: { cause: string; reason: string; status?: number },
  fetchedAt: Date | undefined,
): FeedRow {
  return {
    ...createUnfetchedRow(href),
    status_code: failure.status === undefined ? null : String(failure.status),
    fetched: fetchedAt?.toISOString() ?? null,
    exception_class: toCell(failure.cause),
    exception_text: toCell(failure.reason),
  };
}

/** Whether the last fetch parsed and had an entry. */
export function isLive(row: Pick<FeedRow, 'exception_class' | 'entry_count'>): boolean {
  return !row.exception_class && (row.entry_count ?? 0) > 0;
}

/** Returns the five newest items that have any text. Undated items come last, in document order. */
export function getLatestHeadlines(feed: Feed, now: Date): Headline[] {
  const newestFirst = feed.items
    .map((item) => ({ item, time: getItemDate(item, now)?.getTime() ?? -1 }))
    .sort((a, b) => b.time - a.time);
  const headlines: Headline[] = [];
  for (const { item, time } of newestFirst) {
    const title = getHeadline(item);
    if (!title) continue;
    headlines.push({ title, link: item.link, published: time < 0 ? undefined : new Date(time).toISOString() });
    if (headlines.length === MAX_HEADLINES) break;
  }
  return headlines;
}

/** Returns the item's title, else an excerpt of its body. */
export function getHeadline({ title, summary, content }: Item): string {
  if (title) return truncateText(title, MAX_HEADLINE_LENGTH);
  for (const body of summary ? [summary, ...content] : content) {
    const start = body.value.slice(0, EXCERPT_SOURCE_LENGTH);
    const text = body.type === 'text/plain' ? cleanText(start) : htmlToText(start.replace(/<[a-z/][^<>]*$/i, ''));
    // Cloned, because a slice would retain the whole body in memory.
    if (text) return structuredClone(truncateText(text, MAX_HEADLINE_LENGTH));
  }
  return '';
}

/** Returns the timestamps of the entries that are dated at most one day after `now`. */
export function getEntryTimes(feed: Feed, now: Date): number[] {
  return feed.items.map((item) => getItemDate(item, now)?.getTime()).filter((time) => time !== undefined);
}

function getItemDate({ published, updated }: Item, now: Date): Date | undefined {
  const maxTime = now.getTime() + DAY;
  if (published && published.getTime() <= maxTime) return published;
  return updated && updated.getTime() <= maxTime ? updated : undefined;
}

function collectTags(sources: readonly { categories: string[] }[]): string[] | null {
  const tags = new Set<string>();
  for (const { categories } of sources) {
    for (const category of categories) {
      const tag = cleanText(category);
      if (tag && tags.add(tag).size === MAX_TAGS) return [...tags];
    }
  }
  return tags.size > 0 ? [...tags] : null;
}
