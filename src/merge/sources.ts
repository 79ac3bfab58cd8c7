import type { FetcherOptions } from '../http/fetcher.js';
import type { SourceResponses } from '../polling/source-lookup.js';
import { createListEntry, createOutline, extractListEntries, type ListEntry } from '../sources/list/outline-entries.js';

export type Source = { name: string; url: string; category: string };
export type SourceInput = string | { url: string; name?: string; category?: string };

/** Applies the default name and category. An entry without a URL gets an empty one, and fails when analysed. */
export function createSourceFromEntry({ rawUrl, name, category }: ListEntry): Source {
  return { name: name?.normalize() || 'Unknown', url: rawUrl, category: category?.normalize() || 'unknown' };
}

export function normalizeSource(input: SourceInput): Source {
  return createSourceFromEntry(createListEntry(createOutline(input, 0)));
}

/** Reads the sources of the list file or URL `list`. A feed or page URL yields itself as the only source. */
export async function readListSources(
  list: string,
  options: FetcherOptions & { signal?: AbortSignal },
  responses?: SourceResponses,
): Promise<Source[]> {
  const { readList } = await import('../follow/subscriptions/read-list.js');
  return extractListEntries(await readList(list, options, responses)).map(createSourceFromEntry);
}
