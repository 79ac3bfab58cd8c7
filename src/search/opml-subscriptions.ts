import { existsSync } from 'node:fs';
import { buffer } from 'node:stream/consumers';
import { FountainError, getErrorMessage } from '../common/errors.js';
import { readInput } from '../common/input.js';
import { iterateListedFeeds } from '../feed/opml/opml-parser.js';
import type { Subscription } from './filter.js';

/** Returns the feeds that an OPML file lists, in the form that `like` takes. */
export function parseOpmlSubscriptions(opml: Uint8Array): Subscription[] {
  const subscriptions = Array.from(iterateListedFeeds(opml), ({ href, attributes }) => ({
    href,
    title: attributes.title || attributes.text,
    description: attributes.description,
  }));
  if (subscriptions.length === 0) throw new FountainError('the OPML file lists no feeds');
  return subscriptions;
}

/** A `name` ending in `.opml` counts as a path even if the file is missing, so that the error names the cause. */
function isFilePath(name: string): boolean {
  return !/^(?:https?|feed):|^\d+$/i.test(name) && (existsSync(name) || /\.opml$/i.test(name));
}

/** Replaces each file path in `references` with the feeds that the file lists. */
export async function expandOpmlFiles(
  references: readonly (string | Subscription)[],
): Promise<(string | Subscription)[]> {
  const lists: (string | Subscription)[][] = [];
  for (const reference of references) {
    try {
      lists.push(
        typeof reference === 'string' && isFilePath(reference)
          ? parseOpmlSubscriptions(await buffer(readInput(reference)))
          : [reference],
      );
    } catch (error) {
      throw new FountainError(`cannot read ${reference}: ${getErrorMessage(error)}`, { cause: error });
    }
  }
  return lists.flat();
}
