import { crc32 } from 'node:zlib';
import type { Item } from '../feed/model.js';

/** Concatenated short hashes of an item's link, title, date and text. Identifies the item when its key changes. */
export type ItemFingerprint = string;

export const [LINK, TITLE, DATE, TEXT] = [0, 1, 2, 3];
const FIELD_HASH_LENGTH = 4;
const MISSING_FIELD_HASH = '.'.repeat(FIELD_HASH_LENGTH);
export const EMPTY_FINGERPRINT: ItemFingerprint = MISSING_FIELD_HASH.repeat(4);

/** Returns the item's publication time in epoch milliseconds, else its update or creation time. */
export function getItemTime(item: Item): number | undefined {
  return (item.published ?? item.updated ?? item.created)?.getTime();
}

export const stripScheme = (url = '') => url.replace(/^https?:\/\//i, '');
export const getItemText = (item: Item) => (item.summary ?? item.content[0])?.value ?? '';

const hashBuffer = Buffer.alloc(3);

export function computeFingerprint(item: Item): ItemFingerprint {
  let fingerprint = '';
  const link = stripScheme(item.link ?? item.enclosures[0]?.href);
  for (const value of [link, item.title, getItemTime(item)?.toString(), getItemText(item)]) {
    if (value) hashBuffer.writeUIntBE(crc32(value) >>> 8, 0, 3);
    fingerprint += value ? hashBuffer.toString('base64url') : MISSING_FIELD_HASH;
  }
  return fingerprint;
}

/** Returns the hash of the field at `index`, or undefined if the item lacks that field. */
export function getFieldHash(fingerprint: ItemFingerprint, index: number): string | undefined {
  const fieldHash = fingerprint.slice(index * FIELD_HASH_LENGTH, (index + 1) * FIELD_HASH_LENGTH);
  return fieldHash === MISSING_FIELD_HASH ? undefined : fieldHash;
}

/** Compares link, title, date and text. The result for a field is 'unknown' if either item lacks it. */
export function compareFingerprints(left: ItemFingerprint, right: ItemFingerprint): ('same' | 'differs' | 'unknown')[] {
  return [LINK, TITLE, DATE, TEXT].map((index) => {
    const [leftHash, rightHash] = [getFieldHash(left, index), getFieldHash(right, index)];
    if (!leftHash || !rightHash) return 'unknown';
    return leftHash === rightHash ? 'same' : 'differs';
  });
}
