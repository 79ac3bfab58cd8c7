import { createHash } from 'node:crypto';
import type { Item } from '../feed/model.js';
import { getMergeLinkKey } from '../url/tracking.js';

/** A URI or a UUID identifies the same item in any feed; an id such as "12" does not. */
const GLOBAL_ID = /^(?:https?:\/\/|urn:|tag:|yt:|at:\/\/)\S|^[\da-f]{8}(?:-[\da-f]{4}){3}-[\da-f]{12}$/i;

function hashParts(...parts: unknown[]): string {
  return createHash('sha256').update(JSON.stringify(parts)).digest('hex').slice(0, 32);
}

function getContentKey({ title, published, enclosures, summary, content }: Item): string {
  return `${title ?? (summary ?? content[0])?.value.slice(0, 500)} ${published?.getTime()} ${enclosures[0]?.href}`;
}

/** Returns the `values` that a source uses for different items, as when all episodes of a podcast link to one page. */
function findReusedValues(
  values: readonly (string | undefined)[],
  contentKeys: readonly string[],
): Set<string | undefined> {
  const firstContentKeys = new Map<string | undefined, string | undefined>();
  const reusedValues = new Set<string | undefined>();
  for (const [index, value] of values.entries()) {
    if (!firstContentKeys.has(value)) firstContentKeys.set(value, contentKeys[index]);
    else if (firstContentKeys.get(value) !== contentKeys[index]) reusedValues.add(value);
  }
  return reusedValues;
}

export type ItemIdentity = {
  /** Two items that share any key are duplicates. */
  keys: string[];
  /** Returns an id that is unique across sources and stable across runs. */
  id(): string;
};

/** Returns the identity of each of one source's `items`, for deduplication across all sources. */
export function computeIdentities(items: readonly Item[], host: string): ItemIdentity[] {
  const linkKeys = items.map(({ link }) => link && getMergeLinkKey(link));
  const ids = items.map(({ id }) => id);
  const contentKeys = items.map(getContentKey);
  const reusedLinkKeys = findReusedValues(linkKeys, contentKeys);
  const reusedIds = findReusedValues(
    ids,
    contentKeys.map((content, index) => linkKeys[index] ?? content),
  );
  return items.map(({ id, link, title }, index) => {
    const linkKey = linkKeys[index];
    const uniqueId = reusedIds.has(id) ? undefined : id;
    // A home page does not identify an item.
    const isUniqueLink = linkKey && !reusedLinkKeys.has(linkKey) && /[/?#]/.test(linkKey);
    const keys = [isUniqueLink ? linkKey : `${linkKey} ${contentKeys[index]}`];
    if (uniqueId && GLOBAL_ID.test(uniqueId)) return { keys: [...keys, `id ${uniqueId}`], id: () => uniqueId };
    if (uniqueId) keys.push(`id ${uniqueId} ${title ?? contentKeys[index]}`);
    // Readers such as newsboat treat equal ids as one item across all of their feeds.
    const deriveId = () =>
      `urn:fountain:${uniqueId ? hashParts(host, uniqueId, linkKey ?? title) : hashParts(keys[0])}`;
    return { keys, id: !uniqueId && link && isUniqueLink ? () => link : deriveId };
  });
}
