import type { Item } from '../../feed/model.js';
import { getItemTime } from '../../polling/item-fingerprint.js';
import { serializeItem, type TimestampedItem } from '../../store/follow/followed-items.js';
import { stripCredentials } from '../../url/redact.js';

/** Limits on what is stored per feed for the merged feeds. */
const NEWEST_ITEM_LIMITS = { items: 50, characters: 256 * 1024 };

/**
 * Serializes a feed's newest items as JSON, with `feedUrls` redacted because they may contain secrets. `encoded` holds
 * each item's unredacted JSON, so that the outbox need not serialize it again.
 */
export function serializeNewestItems(
  items: readonly Item[],
  feedUrls: readonly string[],
  now: number,
): { json: string; newestAt: number; encoded: Map<Item, string> } {
  const newest: TimestampedItem[] = items.map((item) => ({ timestamp: Math.min(getItemTime(item) ?? 0, now), item }));
  newest.sort((a, b) => b.timestamp - a.timestamp);
  const serializedItems: string[] = [];
  const encoded = new Map<Item, string>();
  let remainingLength = NEWEST_ITEM_LIMITS.characters;
  for (const { timestamp, item } of newest.slice(0, NEWEST_ITEM_LIMITS.items)) {
    let json = serializeItem(item);
    if (json.length <= remainingLength) encoded.set(item, json);
    else json = serializeItem({ ...item, content: [] });
    if (json.length > remainingLength) continue;
    remainingLength -= json.length;
    serializedItems.push(`{"timestamp":${timestamp},"item":${json}}`);
  }
  const json = [...new Set(feedUrls)].reduce(redactFeedUrl, `[${serializedItems.join(',')}]`);
  return { json, newestAt: newest[0]?.timestamp ?? 0, encoded };
}

/**
 * Replaces each complete occurrence of `feedUrl` with its origin. The parser uses it as the base of texts and
 * `#fragment` links.
 */
function redactFeedUrl(json: string, feedUrl: string): string {
  const escapedUrl = JSON.stringify(stripCredentials(feedUrl)).slice(1, -1);
  const root = `${new URL(feedUrl).origin}/`;
  const [firstPart = '', ...otherParts] = json.split(escapedUrl);
  return [firstPart, ...otherParts.flatMap((part) => [/^(?:["#< ]|\\")/.test(part) ? root : escapedUrl, part])].join(
    '',
  );
}
