// Decides whether two observed items are the same. Ambiguous cases count as distinct: a duplicate is better than a
// loss.
import { unescape as percentDecode } from 'node:querystring';
import { DAY } from '../common/time.js';
import type { Item } from '../feed/model.js';
import {
  compareFingerprints,
  DATE,
  getFieldHash,
  getItemText,
  getItemTime,
  type ItemFingerprint,
  LINK,
  stripScheme,
  TEXT,
  TITLE,
} from './item-fingerprint.js';

/** An item of the latest document. `key` identifies it within its feed. */
export type ObservedItem = { key: string; item: Item; fingerprint: ItemFingerprint };

/** Field pairs that may identify an item. Link and title are not sufficient: a weather feed keeps both constant. */
const MATCH_FIELD_PAIRS = [
  [TITLE, DATE],
  [LINK, DATE],
  [TITLE, TEXT],
  [LINK, TEXT],
];
/** A shorter text, such as "Read more", does not identify an item. */
const MIN_DISTINCTIVE_TEXT_LENGTH = 16;

const isHomePage = (link = '') => /^https?:\/\/[^/]+\/?$/i.test(link);

/**
 * Returns whether an item with the key of a previous one is a different item rather than an edit, as in a feed of
 * incidents that all link to one page. `isKeyReused` is true if the feed has used this key for several items before.
 */
export function isDistinctItem(
  { item, fingerprint }: ObservedItem,
  previousFingerprint: ItemFingerprint,
  isKeyReused: boolean,
): boolean {
  const [link, title, date, text] = compareFingerprints(fingerprint, previousFingerprint);
  const differenceCount = [title, date, text].filter((comparison) => comparison === 'differs').length;
  const isDissimilar = differenceCount > 0 && ![title, date, text].includes('same');
  if (isKeyReused || isHomePage(item.id || item.link))
    return isDissimilar || differenceCount > 1 || (title === 'differs' && text !== 'same');
  if (item.id) return isDissimilar && link === 'differs';
  return isDissimilar || (differenceCount > 1 && date !== 'same');
}

/** Returns the match keys of `fingerprint`. After an id scheme change, two items must share one to be the same item. */
export function getMatchKeys(fingerprint: ItemFingerprint): string[] {
  const pairs = MATCH_FIELD_PAIRS.map((pair, index) => [
    index,
    ...pair.map((field) => getFieldHash(fingerprint, field)),
  ]);
  return [fingerprint, ...pairs.filter((pair) => !pair.includes(undefined)).map((pair) => pair.join(''))];
}

function keyContainsHeadline({ id, link, title = '' }: Item): boolean {
  const normalizeText = (text: string) => text.toLowerCase().normalize('NFD').replace(/\p{M}/gu, '');
  const key = normalizeText(percentDecode(stripScheme(id || link)));
  const words = normalizeText(title).match(/[\p{L}\p{N}]{3,}/gu) ?? [];
  return words.length > 0 && words.filter((word) => key.includes(word)).length >= words.length / 2;
}

/**
 * Returns a lookup for the id of the only entry with a given link or text hash. It returns undefined for none or
 * several.
 */
function createUniqueFieldIndex(
  entries: Iterable<readonly [string, ItemFingerprint]>,
): (index: number, fingerprint: ItemFingerprint) => string | undefined {
  const idsByFieldHash = new Map<string, string | undefined>();
  for (const [id, fingerprint] of entries) {
    for (const index of [LINK, TEXT]) {
      const fieldHash = getFieldHash(fingerprint, index);
      if (fieldHash) idsByFieldHash.set(index + fieldHash, idsByFieldHash.has(index + fieldHash) ? undefined : id);
    }
  }
  return (index, fingerprint) => idsByFieldHash.get(`${index}${getFieldHash(fingerprint, index)}`);
}

/**
 * Maps each item whose key changed only because its headline was corrected to its previous id. Such an item shares the
 * date, and a unique text or link, with a removed entry.
 */
export function findCorrectedHeadlines<Observed extends ObservedItem>(
  unmatchedItems: readonly Observed[],
  removedEntries: ReadonlyMap<string, ItemFingerprint>,
  storedEntries: ReadonlyMap<string, ItemFingerprint>,
): Map<Observed, string> {
  const findStoredId = createUniqueFieldIndex(storedEntries);
  const findNewKey = createUniqueFieldIndex(unmatchedItems.map(({ key, fingerprint }) => [key, fingerprint]));
  const corrected = new Map<Observed, string>();
  for (const observed of unmatchedItems) {
    const { item, fingerprint } = observed;
    const findUniqueId = (index: number) => findNewKey(index, fingerprint) && findStoredId(index, fingerprint);
    const idByText = getItemText(item).length >= MIN_DISTINCTIVE_TEXT_LENGTH ? findUniqueId(TEXT) : undefined;
    const idByLink = isHomePage(item.link) ? undefined : findUniqueId(LINK);
    const id = idByText ?? idByLink;
    const previousFingerprint = id && removedEntries.get(id);
    if (!previousFingerprint) continue;
    const [, title, date, text] = compareFingerprints(fingerprint, previousFingerprint);
    // With one stored entry, its text may be the feed's boilerplate, so only an equal time of day is conclusive.
    const isConclusive = storedEntries.size > 1 || (date === 'same' && (getItemTime(item) as number) % DAY !== 0);
    if (!isConclusive || title !== 'differs' || date === 'differs' || text === 'differs') continue;
    if (idByText === idByLink || (date === 'same' && keyContainsHeadline(item))) corrected.set(observed, id);
  }
  return corrected;
}
