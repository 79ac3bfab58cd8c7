import { hash } from 'node:crypto';
import type { Feed } from '../../feed/model.js';
import { getFingerprintLinkKey } from '../../url/tracking.js';
import { getFeedKey } from '../../url/variants.js';

/** Short hashes. Two feeds of a publisher are duplicates if they share any. */
export type FeedFingerprints = string[];

const NEWEST_ITEM_COUNT = 5;

const computeShortHash = (text: string) => hash('sha1', text, 'base64url').slice(0, 11);

export function computeFeedFingerprints(feed: Feed, finalUrl: string): FeedFingerprints {
  // Item IDs differ between formats, so links are compared.
  const linkKeys = feed.items.map(({ link }) => (link ? getFingerprintLinkKey(link) : ''));
  const areDistinct = !linkKeys.includes('') && new Set(linkKeys).size === linkKeys.length;
  const itemKeys = areDistinct
    ? linkKeys
    : feed.items.map(
        ({ title, published, updated, id }, index) =>
          `${linkKeys[index]} ${title ?? (published ?? updated)?.getTime() ?? id}`,
      );
  const fingerprints = [computeShortHash(getFeedKey(finalUrl))];
  const title = (feed.title ?? '').toLowerCase().replace(/\b(?:rss|atom|json|feed|\d\.\d+)\b|[^\p{L}\d]+/gu, '');
  fingerprints.push(
    computeShortHash(itemKeys.length > 0 ? itemKeys.toSorted().join('\n') : `${title} ${feed.link ?? finalUrl}`),
  );
  // Duplicates are often truncated to different lengths. The title distinguishes a busy section from the site feed.
  if (itemKeys.length >= NEWEST_ITEM_COUNT)
    fingerprints.push(computeShortHash(`${title}\n${itemKeys.slice(0, NEWEST_ITEM_COUNT).sort().join('\n')}`));
  return fingerprints;
}

export function areDuplicateFeeds(first: FeedFingerprints | undefined, second: FeedFingerprints | undefined): boolean {
  return first?.some((fingerprint) => second?.includes(fingerprint)) ?? false;
}
