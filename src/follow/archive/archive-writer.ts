import type { Text } from '../../feed/model.js';
import { cleanText, htmlToText, truncateText } from '../../feed/text.js';
import { normalizeLanguageCode } from '../../store/catalog/language-code.js';
import {
  type ArchiveFeedRow,
  insertArchiveItems,
  lockArchive,
  type NewArchiveFeed,
  type NewArchiveItem,
  saveArchiveFeeds,
} from '../../store/follow/archive.js';
import { findFollowedByKeys } from '../../store/follow/followed.js';
import type { Db, EngineName } from '../../store/store.js';
import { decodeRecord, type NewRecord } from '../items/record.js';
import { DEFAULT_CATEGORY } from '../subscriptions/subscriptions.js';
import { createTermGenerator } from './item-terms.js';

/** In characters. */
const MAX_TEXT_LENGTH = 500_000;

const convertToPlainText = ({ value, type }: Text) => (type === 'text/plain' ? cleanText(value) : htmlToText(value));
/** Postgres cannot store a NUL character. */
const toColumnValue = (text: string | undefined) => text?.replaceAll('\0', '') || null;

/** A page behind a paywall may have less text than the feed, and a content element less than the summary. */
function getLongestText(articleText: string, feedTexts: readonly (Text | undefined)[]): string {
  let longest = articleText;
  for (const text of feedTexts) {
    // Conversion never lengthens a text.
    const plainText = text && text.value.length > longest.length ? convertToPlainText(text) : '';
    if (plainText.length > longest.length) longest = plainText;
  }
  return longest;
}

function createArchiveItem(record: NewRecord, feedId: number): NewArchiveItem {
  const { id, foundAt, item, article } = decodeRecord(record);
  const date = item.published ?? item.updated ?? item.created;
  return {
    feed_id: feedId,
    key: id,
    found_at: foundAt,
    published_at: date ? new Date(date).getTime() : null,
    title: toColumnValue(item.title),
    link: toColumnValue(item.link),
    author: toColumnValue(item.authors.flatMap(({ name, email }) => name ?? email ?? []).join(', ')),
    enclosure: toColumnValue(item.enclosures[0]?.href),
    text: truncateText(
      getLongestText(toColumnValue(article?.text) ?? '', [...item.content, item.summary]),
      MAX_TEXT_LENGTH,
    ),
  };
}

/**
 * Archives `records` in the transaction that marks them as seen, so that a crash neither loses nor repeats one.
 * Returns the number that the archive did not have.
 */
export async function archiveRecords(tx: Db, engine: EngineName, records: readonly NewRecord[]): Promise<number> {
  const recordsByFeed = new Map(records.map((record) => [record.feedKey, record]));
  const followedRows = await findFollowedByKeys(tx, 'key', [...recordsByFeed.keys()]);
  const categories = new Map(followedRows.map(({ key, category }) => [key, category]));
  const newFeeds = [...recordsByFeed].map(
    ([key, { source, feed }]): NewArchiveFeed => ({
      key,
      url: source,
      title: toColumnValue(feed.title),
      language_code: normalizeLanguageCode(feed.language ?? null),
      category: categories.get(key) ?? DEFAULT_CATEGORY,
    }),
  );
  await lockArchive(tx, engine);
  const feeds = await saveArchiveFeeds(tx, engine, newFeeds);
  const termGenerators = new Map(feeds.values().map((feed) => [feed.id, createTermGenerator(feed)]));
  const items = records.map((record) => createArchiveItem(record, (feeds.get(record.feedKey) as ArchiveFeedRow).id));
  return insertArchiveItems(tx, engine, items, (item) => termGenerators.get(item.feed_id)?.(item) as string);
}
