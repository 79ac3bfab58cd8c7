import { hash } from 'node:crypto';
import type { Item } from '../feed/model.js';
import {
  computeFingerprint,
  EMPTY_FINGERPRINT,
  getItemText,
  getItemTime,
  type ItemFingerprint,
  stripScheme,
} from './item-fingerprint.js';
import { findCorrectedHeadlines, getMatchKeys, isDistinctItem, type ObservedItem } from './item-similarity.js';

/**
 * The items seen in a feed, most recently seen first; `''` before the first poll. Each entry is the hash of an item's
 * key followed by its fingerprint. An entry with an empty fingerprint marks a key that the feed reuses for several
 * items.
 */
export type SeenItems = string;
/** `key` identifies the item within its feed. */
export type KeyedItem = { key: string; item: Item };

/** Number of entries retained beyond the current document's, in case removed items reappear. */
export const MAX_REMOVED_ITEM_COUNT = 300;

const ID_LENGTH = 8;
const ENTRY_LENGTH = ID_LENGTH + EMPTY_FINGERPRINT.length;

const hashItemKey = (key: string) => hash('sha1', key, 'base64url').slice(0, ID_LENGTH);
const getReuseMarkerId = (key: string) => hashItemKey(`${key}\nreused`);
const hashItemContent = (item: Item) =>
  hash('sha1', [item.title, getItemText(item), item.enclosures[0]?.href].join('\n'), 'base64url');
const getContentKey = (item: Item) => `${getItemTime(item)} ${hashItemContent(item)}`;

/**
 * Keys each item by id, else link, else content hash. Colliding keys are disambiguated, and exact duplicates are
 * dropped.
 */
function assignItemKeys(items: readonly Item[]): { keyed: KeyedItem[]; reusedKeys: Set<string> } {
  const keyed = items.map((item) => ({ item, key: stripScheme(item.id || item.link) || hashItemContent(item) }));
  const firstContents = new Map<string, string>();
  const reusedKeys = new Set<string>();
  for (const getDiscriminator of [(item: Item) => stripScheme(item.link), getContentKey]) {
    const counts = new Map<string, number>();
    for (const { key } of keyed) counts.set(key, (counts.get(key) ?? 0) + 1);
    if (counts.size === keyed.length) return { keyed, reusedKeys };
    for (const keyedItem of keyed.filter(({ key }) => counts.get(key) !== 1)) {
      const content = getContentKey(keyedItem.item);
      if (!firstContents.has(keyedItem.key)) firstContents.set(keyedItem.key, content);
      if (firstContents.get(keyedItem.key) !== content) reusedKeys.add(keyedItem.key);
      keyedItem.key += `\n${getDiscriminator(keyedItem.item)}`;
    }
  }
  return { keyed: [...new Map(keyed.map((keyedItem) => [keyedItem.key, keyedItem])).values()], reusedKeys };
}

function parseSeenItems(seen: SeenItems): Map<string, ItemFingerprint> {
  const entries = new Map<string, ItemFingerprint>();
  for (let offset = 0; offset < seen.length; offset += ENTRY_LENGTH) {
    entries.set(seen.slice(offset, offset + ID_LENGTH), seen.slice(offset + ID_LENGTH, offset + ENTRY_LENGTH));
  }
  return entries;
}

/** Returns the `items` that are not in `seen`, in document order, and the updated `seen`. Dates alone never decide. */
export function findNewItems(items: readonly Item[], seen: SeenItems = ''): { newItems: KeyedItem[]; seen: SeenItems } {
  const storedEntries = parseSeenItems(seen);
  const removedEntries = new Map(storedEntries);
  const { keyed, reusedKeys } = assignItemKeys(items);
  const currentEntries = new Map<string, ItemFingerprint>();
  const unmatchedItems: ObservedItem[] = [];
  for (const { key, item } of keyed) {
    const observed = { key, item, fingerprint: computeFingerprint(item) };
    const id = hashItemKey(key);
    const previousFingerprint = removedEntries.get(id);
    removedEntries.delete(id);
    currentEntries.set(id, observed.fingerprint);
    if (previousFingerprint === undefined) unmatchedItems.push(observed);
    else if (
      previousFingerprint !== observed.fingerprint &&
      isDistinctItem(observed, previousFingerprint, storedEntries.has(getReuseMarkerId(key)))
    ) {
      // The previous item is stored under another id, and this one needs a distinct key for its event id.
      removedEntries.set(hashItemKey(key + previousFingerprint), previousFingerprint);
      reusedKeys.add(key);
      unmatchedItems.push({ ...observed, key: `${key}\n${getContentKey(item)}` });
    }
  }
  for (const key of reusedKeys) currentEntries.set(getReuseMarkerId(key), EMPTY_FINGERPRINT);
  const newItems = excludeRekeyedItems(
    unmatchedItems,
    keyed.length - unmatchedItems.length,
    removedEntries,
    storedEntries,
  );
  const entries = [...currentEntries, ...[...removedEntries].filter(([id]) => !currentEntries.has(id))].map(
    ([id, fingerprint]) => id + fingerprint,
  );
  const maxEntryCount = Math.max(currentEntries.size + MAX_REMOVED_ITEM_COUNT, storedEntries.size);
  return { newItems: newItems.map(({ key, item }) => ({ key, item })), seen: entries.slice(0, maxEntryCount).join('') };
}

/** Removes from `unmatchedItems` those that were seen before under another key. */
function excludeRekeyedItems(
  unmatchedItems: ObservedItem[],
  knownCount: number,
  removedEntries: Map<string, ItemFingerprint>,
  storedEntries: ReadonlyMap<string, ItemFingerprint>,
): ObservedItem[] {
  if (unmatchedItems.length === 0 || removedEntries.size === 0) return unmatchedItems;
  const exactMatches = matchRemovedItems(unmatchedItems, removedEntries, (fingerprint) => [fingerprint]);
  const similarMatches = matchRemovedItems(unmatchedItems, removedEntries, getMatchKeys);
  // One similar item may be a coincidence. If most of the feed is similar, its id scheme has changed.
  const isNewScheme = similarMatches.size >= 2 && similarMatches.size > knownCount;
  const corrected = findCorrectedHeadlines(unmatchedItems, removedEntries, storedEntries);
  // Otherwise both entries would have the same text hash, and a second correction would not be detected.
  for (const id of corrected.values()) removedEntries.set(id, EMPTY_FINGERPRINT);
  return unmatchedItems.filter(
    (observed) =>
      !exactMatches.has(observed) && !(isNewScheme && similarMatches.has(observed)) && !corrected.has(observed),
  );
}

/** Returns the items that share a match key with a removed entry. Each removed entry matches at most one item. */
function matchRemovedItems(
  unmatchedItems: readonly ObservedItem[],
  removedEntries: ReadonlyMap<string, ItemFingerprint>,
  getKeys: (fingerprint: ItemFingerprint) => string[],
): Set<ObservedItem> {
  const matched = new Set<ObservedItem>();
  const idsByMatchKey = new Map<string, string[]>();
  for (const [id, fingerprint] of removedEntries) {
    if (fingerprint === EMPTY_FINGERPRINT) continue;
    for (const matchKey of getKeys(fingerprint)) idsByMatchKey.getOrInsertComputed(matchKey, () => []).push(id);
  }
  const claimedIds = new Set<string>();
  const claimId = (ids: string[] = []) => {
    for (let id = ids.pop(); id; id = ids.pop()) if (!claimedIds.has(id)) return claimedIds.add(id);
    return undefined;
  };
  // Exact matches go first, so that a similar new item cannot claim the entry of an old one.
  for (const observed of unmatchedItems) if (claimId(idsByMatchKey.get(observed.fingerprint))) matched.add(observed);
  for (const observed of unmatchedItems.toReversed()) {
    if (
      !matched.has(observed) &&
      getKeys(observed.fingerprint).some((matchKey) => claimId(idsByMatchKey.get(matchKey)))
    )
      matched.add(observed);
  }
  return matched;
}
