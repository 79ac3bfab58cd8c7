import type { FetcherOptions } from '../../http/fetcher.js';
import type { CatalogFilter } from '../../search/filter.js';
import { selectFeeds } from '../../search/select-feeds.js';
import { findFollowedByKeys } from '../../store/follow/followed.js';
import type { Store, StoreOptions } from '../../store/store.js';
import { computeUrlKey, getCandidateUrlKeys, parseUserUrl } from '../../url/user-input.js';
import { readSourceSpecs, resolveSources, type SourceSpec } from './resolve-sources.js';
import { withFollowStore } from './rss-bridge.js';
import { getFollowedByUrlKey, type Subscription, subscribeFeeds, unsubscribeFeeds } from './subscriptions.js';

export type AddOptions = StoreOptions &
  FetcherOptions & {
    /** Category for all added feeds, overriding their OPML folders. */
    category?: string;
    /** Also follows the catalog feeds that match this filter. */
    fromCatalog?: CatalogFilter;
  };
/** `source` is a file name or the host of a URL. */
export type FailedSource = { source: string; reason: string };
export type AddReport = { added: string[]; knownCount: number; failures: FailedSource[] };
export type RemoveReport = { removed: string[]; failures: FailedSource[] };

/**
 * Follows `inputs`: feeds, pages with feeds, and lists in files or at URLs. A running `process` detects the new feeds.
 */
export async function addFeeds(inputs: readonly string[], options: AddOptions = {}): Promise<AddReport> {
  const { category, fromCatalog, onNotice } = options;
  const sources = await readSourceSpecs(inputs, onNotice);
  return withFollowStore({ mustExist: fromCatalog && sources.length === 0, ...options }, async (store) => {
    const failures: FailedSource[] = [];
    const resolved = await resolveSources(sources, options);
    const resolvedFeeds = resolved.flatMap(({ label, feeds, error }): Subscription[] => {
      if (!error) return feeds;
      if (error.possibleFeed && error.isTransient) {
        onNotice?.(`${label} could not be checked (${error.reason}), and is followed as a feed`);
        return [error.possibleFeed];
      }
      failures.push({ source: label, reason: error.reason });
      return [];
    });
    const allFeeds = resolvedFeeds.concat(fromCatalog ? await selectCatalogFeeds(store, fromCatalog) : []);
    const feeds = category ? allFeeds.map((feed) => ({ ...feed, category })) : allFeeds;
    const { added, keys } = await store.transaction((tx) => subscribeFeeds(tx, feeds, 'added'));
    return { added, knownCount: keys.size - added.length, failures };
  });
}

/** Unfollows `inputs`, which may have any form that `addFeeds` accepts. */
export async function removeFeeds(
  inputs: readonly string[],
  options: StoreOptions & FetcherOptions = {},
): Promise<RemoveReport> {
  const sources = await readSourceSpecs(inputs, options.onNotice);
  return withFollowStore({ mustExist: true, ...options }, async (store) => {
    const removed = new Map<string, string>();
    const matchedLists = new Set<string | undefined>();
    const markForRemoval = async (keys: string[], { list }: SourceSpec) => {
      const rows = await store.execute(async (db) => {
        const directRows = [...(await getFollowedByUrlKey(db, keys)).values()];
        return directRows.length > 0 ? directRows : findFollowedByKeys(db, 'via_key', keys);
      });
      for (const { key, url } of rows) removed.set(key, url);
      if (list && rows.length > 0) matchedLists.add(list);
      return rows.length > 0;
    };
    const unmatchedSources: SourceSpec[] = [];
    for (const source of sources)
      if (!(await markForRemoval(getCandidateUrlKeys(source.rawUrl), source))) unmatchedSources.push(source);
    const notFollowedSources: SourceSpec[] = [];
    for (const source of await resolveSources(unmatchedSources, options)) {
      if (
        !(await markForRemoval(
          source.feeds.map(({ url }) => computeUrlKey(url)),
          source,
        ))
      )
        notFollowedSources.push(source);
    }
    // A list may also contain feeds that were never followed.
    const labels = new Set(
      notFollowedSources.filter(({ list }) => !matchedLists.has(list)).map(({ list, label }) => list ?? label),
    );
    const failures = [...labels].map((source) => ({
      source,
      reason: 'not followed; `fountain show` lists the feeds that are',
    }));
    await store.transaction((tx) => unsubscribeFeeds(tx, [...removed.keys()]));
    return { removed: [...removed.values()], failures };
  });
}

export async function selectCatalogFeeds(store: Store, filter: CatalogFilter): Promise<Subscription[]> {
  const feeds: Subscription[] = [];
  for await (const rows of selectFeeds(store, filter)) {
    for (const { rss_href } of rows) {
      const url = parseUserUrl(rss_href);
      if (url) feeds.push({ url });
    }
  }
  return feeds;
}
