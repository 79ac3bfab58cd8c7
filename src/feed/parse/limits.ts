import { resolveReference } from '../../url/resolve.js';
import type { Item, Person } from '../model.js';

/** The document starts as a feed, but exceeds a limit or is too malformed to parse. */
export class BadFeedError extends Error {}

const LIMITS = {
  'levels of nested elements': 1000,
  elements: 1_000_000,
  'fields in one element': 20_000,
  items: 100_000,
  'characters in resolved links and inherited values': 32_000_000,
};

/** Longer titles, names and other short fields are truncated. */
export const MAX_FIELD_LENGTH = 64 * 1024;
/** An inherited value is repeated in each item, so a longer one is not inherited. */
export const MAX_INHERITED_LENGTH = 1024;

export function checkLimit(count: number, limitName: keyof typeof LIMITS): void {
  if (count > LIMITS[limitName]) throw new BadFeedError(`more than ${LIMITS[limitName]} ${limitName}`);
}

export function dropIfTooLongToInherit<Value>(values: Value[]): Value[] {
  return JSON.stringify(values).length > MAX_INHERITED_LENGTH ? [] : values;
}

/**
 * Counts the characters that parsing adds to one document. A base URL or the feed's authors are repeated in every link
 * or item, so without a limit a few kilobytes of input could exhaust memory.
 */
export class ExpansionBudget {
  #characters = 0;

  add(characters: number): void {
    this.#characters += characters;
    checkLimit(this.#characters, 'characters in resolved links and inherited values');
  }

  resolve(reference: string | undefined, base: string | undefined): string | undefined {
    const href = resolveReference(reference, base);
    // `base` is parsed even if `reference` does not resolve.
    if (reference && href !== reference) this.add(Math.max(href?.length ?? 0, base?.length ?? 0));
    return href;
  }

  /** Assigns the feed's `authors` to the `items` that have none. */
  inheritAuthors(items: readonly Item[], authors: Person[]): void {
    if (dropIfTooLongToInherit(authors).length === 0) return;
    const { length } = JSON.stringify(authors);
    for (const item of items) {
      if (item.authors.length > 0) continue;
      item.authors = authors;
      this.add(length);
    }
  }
}
