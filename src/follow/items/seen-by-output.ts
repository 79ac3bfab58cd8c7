import type { Item } from '../../feed/model.js';
import { getItemTime } from '../../polling/item-fingerprint.js';
import { findNewItems, type KeyedItem, type SeenItems } from '../../polling/item-identity.js';

/**
 * The items of a feed that each output has seen, most recently polled first. Outputs with identical state share an
 * entry. State is per output, so that a run to one output never consumes the items of another.
 */
export type SeenByOutput = { outputs: string[]; seen: SeenItems }[];
export type NewItemGroup = { outputs: string[]; newItems: KeyedItem[]; isFirstPoll: boolean };
/** In epoch milliseconds. Neither excludes undated items. */
export type Cutoffs = { since?: number; deliveredUntil?: number };

const MAX_ENTRY_COUNT = 8;

/** Returns the `items` that are new to each of `outputs`, and the updated seen state. */
export function findNewItemsByOutput(
  outputs: readonly string[],
  items: readonly Item[],
  previous: SeenByOutput,
  { since = -1, deliveredUntil = -1 }: Cutoffs = {},
): { groups: NewItemGroup[]; seenByOutput: SeenByOutput } {
  const findEntry = (output: string) => previous.find((entry) => entry.outputs.includes(output));
  const groups: NewItemGroup[] = [];
  const seenByOutput: SeenByOutput = [];
  for (const entry of new Set(outputs.map(findEntry))) {
    const groupOutputs = outputs.filter((output) => findEntry(output) === entry);
    const { newItems, seen } = findNewItems(items, entry?.seen);
    const minTime = entry ? since : Math.max(since, deliveredUntil + 1);
    const selected = newItems.filter(({ item }) => (getItemTime(item) ?? Infinity) >= minTime);
    groups.push({ outputs: groupOutputs, newItems: selected, isFirstPoll: !entry });
    const identicalEntry = seenByOutput.find((other) => other.seen === seen);
    if (identicalEntry) identicalEntry.outputs.push(...groupOutputs);
    else seenByOutput.push({ outputs: [...groupOutputs], seen });
  }
  for (const entry of previous) {
    const inactiveOutputs = entry.outputs.filter((output) => !outputs.includes(output));
    if (inactiveOutputs.length > 0) seenByOutput.push({ outputs: inactiveOutputs, seen: entry.seen });
  }
  return { groups, seenByOutput: seenByOutput.slice(0, MAX_ENTRY_COUNT) };
}
