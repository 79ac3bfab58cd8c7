import pLimit from 'p-limit';
import type { Fetcher } from '../http/fetcher.js';
import { getRequestsPerSecond, getUrlSite } from '../url/site.js';
import { parseUserUrl } from '../url/user-input.js';

/** A site that is waiting for its rate limit holds no request slot, so more sites than slots are active. */
const SITES_PER_SLOT = 2;
const SOURCES_PER_REQUEST = 3;

function getSourceSite(url: string): string {
  const href = parseUserUrl(url);
  return href ? getUrlSite(href) : '';
}

/**
 * Runs `callback` for all `sources` concurrently, roughly in order. A site occupies one slot regardless of its source
 * count, so a site with many sources delays no other.
 */
export async function forEachBySite<Source extends { url: string }>(
  fetcher: Fetcher,
  sources: readonly Source[],
  callback: (source: Source, index: number) => Promise<void>,
): Promise<void> {
  const sourcesBySite = Map.groupBy(sources.entries(), ([, { url }]) => getSourceSite(url));
  await pLimit(fetcher.concurrency * SITES_PER_SLOT).map(sourcesBySite, async ([site, entries]) => {
    const siteConcurrency = Math.ceil(SOURCES_PER_REQUEST * getRequestsPerSecond(site));
    await pLimit(siteConcurrency).map(entries, ([index, source]) => callback(source, index));
    fetcher.closeIdleConnections(site);
  });
}
