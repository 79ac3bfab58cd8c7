import { hash } from 'node:crypto';
import type { Feed, Item, Link } from '../../feed/model.js';
import { dropIfTooLongToInherit, MAX_INHERITED_LENGTH } from '../../feed/parse/limits.js';
import { truncateText } from '../../feed/text.js';
import { getItemTime } from '../../polling/item-fingerprint.js';
import type { KeyedItem } from '../../polling/item-identity.js';
import type { StoredItem } from '../../store/follow/followed-items.js';
import { stripCredentials } from '../../url/redact.js';

const METADATA_TEXT_FIELDS = ['title', 'subtitle', 'language', 'link', 'rights', 'image', 'updatedText'] as const;

export type FeedMetadata = { [Name in (typeof METADATA_TEXT_FIELDS)[number]]?: string } & {
  updated?: string;
  links: Link[];
};

/** A new item as stored in the outbox. Each output converts it to its own format on delivery. */
export type ItemRecord = {
  /** Stable across redeliveries of this item of this feed. */
  id: string;
  feedKey: string;
  /** The feed's configured URL, without credentials. */
  source: string;
  /** Start of the poll that found the item, in epoch milliseconds. */
  foundAt: number;
  feed: FeedMetadata;
  item: StoredItem;
  article?: { html?: string; text?: string };
};

/** A record that is not stored yet. `item` is serialized only on commit, since thousands may be pending. */
export type NewRecord = Omit<ItemRecord, 'item'> & {
  /** The page to fetch if an output requires the article. */
  link?: string;
  item: Item | StoredItem | ItemJson;
};
/** An item that is already serialized as JSON. */
export type ItemJson = string;

export function encodeRecord({ item, link: _, ...fields }: NewRecord): string {
  return `${JSON.stringify(fields).slice(0, -1)},"item":${typeof item === 'string' ? item : JSON.stringify(item)}}`;
}

/** An item that is not serialized yet keeps its `Date` objects, which JSON then converts to strings. */
export function decodeRecord({ item, link: _, ...fields }: NewRecord): ItemRecord {
  return { ...fields, item: typeof item === 'string' ? JSON.parse(item) : item };
}

/** The metadata is copied into every record of the feed, so its fields are truncated. */
function extractFeedMetadata(feed: Feed): FeedMetadata {
  const metadata: FeedMetadata = { updated: feed.updated?.toISOString(), links: dropIfTooLongToInherit(feed.links) };
  for (const name of METADATA_TEXT_FIELDS)
    metadata[name] = feed[name] && truncateText(feed[name], MAX_INHERITED_LENGTH);
  return metadata;
}

/** Returns a record per item, oldest first. Undated items come last, in reverse document order. */
export function createItemRecords(
  followed: { key: string; url: string },
  feed: Feed,
  newItems: readonly KeyedItem[],
  foundAt: number,
  encoded: ReadonlyMap<Item, ItemJson>,
): NewRecord[] {
  const source = stripCredentials(followed.url);
  const metadata = extractFeedMetadata(feed);
  const getSortTime = ({ item }: KeyedItem) => getItemTime(item) ?? Number.MAX_SAFE_INTEGER;
  return newItems
    .toReversed()
    .sort((a, b) => getSortTime(a) - getSortTime(b))
    .map(({ key, item }) => ({
      id: hash('sha256', `${source}\n${key}`).slice(0, 32),
      feedKey: followed.key,
      source,
      foundAt,
      feed: metadata,
      link: item.link,
      item: encoded.get(item) ?? item,
    }));
}
