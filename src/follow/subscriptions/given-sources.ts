import type { FetcherOptions } from '../../http/fetcher.js';
import { findFollowedByKeys } from '../../store/follow/followed.js';
import type { Store } from '../../store/store.js';
import { getCandidateUrlKeys } from '../../url/user-input.js';
import { resolveSources, type SourceSpec } from './resolve-sources.js';
import { getFollowedByUrlKey, replaceSubscriptions, type Subscription } from './subscriptions.js';

/** Subscribes to `sources` with origin 'given', replacing those of the previous `process` run. */
export async function subscribeGivenSources(
  store: Store,
  sources: readonly SourceSpec[],
  options: FetcherOptions & { signal?: AbortSignal },
): Promise<void> {
  const keys = sources.flatMap(({ rawUrl }) => getCandidateUrlKeys(rawUrl));
  const rows = await store.execute((db) => getFollowedByUrlKey(db, keys));
  // A URL that has already been parsed as a feed needs no lookup.
  const checked = sources.map((source): SourceSpec => {
    const { rawUrl, label, name, category } = source;
    const row = getCandidateUrlKeys(rawUrl)
      .map((key) => rows.get(key))
      .find((candidate) => candidate?.read_at);
    return row ? { label, feeds: [{ url: row.url, name, category }] } : source;
  });
  const resolved = await resolveSources(checked, options);
  if (options.signal?.aborted) return;
  const feedLists: Subscription[][] = [];
  for (const { rawUrl, label, feeds, error } of resolved) {
    const previousRows = error
      ? await store.execute((db) => findFollowedByKeys(db, 'via_key', getCandidateUrlKeys(rawUrl)))
      : [];
    if (!error) feedLists.push(feeds);
    else if (previousRows.length > 0) {
      options.onNotice?.(`${label}: ${error.reason}; polling the feeds that it resolved to before`);
      feedLists.push(previousRows.filter((row) => row.dropped_at === null).map((row) => ({ url: row.url })));
    } else if (error.possibleFeed) feedLists.push([error.possibleFeed]);
    else options.onNotice?.(`${label} is skipped: ${error.reason}`);
  }
  await store.transaction((tx) => replaceSubscriptions(tx, feedLists.flat(), 'given'));
}
