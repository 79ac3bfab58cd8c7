// Moves a feed without a redirect: to the URL that it announces, or to its successor once it has died.
import { fetchMovedFeed } from '../../discovery/announced-move.js';
import { createFeedEntry } from '../../discovery/catalog-entry.js';
import { classifyLink } from '../../discovery/classify-link.js';
import { isOwnFeed } from '../../discovery/feed-ownership.js';
import { findSuccessor } from '../../discovery/find-successor.js';
import type { RefetchResult } from '../../discovery/refetch-feed.js';
import { createRedirectState } from '../../http/fetch-result.js';
import type { Fetcher } from '../../http/fetcher.js';
import { getFeedsByUrl } from '../../store/catalog/feeds.js';
import { deleteFeeds } from '../../store/catalog/removals.js';
import { getUnsearchedFeed, setSuccessorSearched } from '../../store/catalog/successors.js';
import type { Db, Store } from '../../store/store.js';
import { getSite } from '../../url/site.js';
import { validateUrl } from '../../url/validate.js';
import { getUrlVariants } from '../../url/variants.js';

export type RelocationResult = RefetchResult & { isRelocated?: boolean; isSuccessorSearched?: boolean };

async function fetchRelocatedFeed(
  fetcher: Fetcher,
  { href, movedFrom = href }: RefetchResult,
  targetUrl: string,
): Promise<RelocationResult | undefined> {
  const location = { ...createRedirectState(href), permanentUrl: movedFrom };
  const moved = await fetchMovedFeed(fetcher, location, targetUrl);
  if (typeof moved === 'string' || validateUrl(new URL(moved.response.permanentUrl))) return undefined;
  const { feed, response } = moved;
  const entry = createFeedEntry(response.permanentUrl, feed, response, new Date());
  return { href: response.permanentUrl, movedFrom, entry, isRelocated: true };
}

/** Returns the result of the feed's new URL if it has one that parses, and otherwise `result`. */
export async function relocateFeed(store: Store, fetcher: Fetcher, result: RefetchResult): Promise<RelocationResult> {
  const { href, newFeedUrl, isDead } = result;
  if (newFeedUrl) return (await fetchRelocatedFeed(fetcher, result, newFeedUrl)) ?? result;
  const stored = isDead && (await store.execute((db) => getUnsearchedFeed(db, href)));
  if (!stored) return result;
  const { title, site_href: siteHref, kind } = stored;
  const { successor, isConclusive } = await findSuccessor(fetcher, {
    href,
    siteHref,
    titles: [title],
    isPodcast: kind === 'podcast',
  });
  if (!successor || successor.optOut) return { ...result, isSuccessorSearched: isConclusive };
  const relocated = await fetchRelocatedFeed(fetcher, result, successor.href);
  if (relocated?.entry) relocated.entry.isRatedAdult ||= successor.isAdult;
  return relocated ?? result;
}

/**
 * Any feed can name any URL, so its row passes nothing to another publisher's row, nor its publisher and rating to
 * another customer of its platform.
 */
async function mayInheritRow(db: Db, from: URL, to: URL): Promise<boolean> {
  const link = classifyLink(from);
  if (typeof link === 'object' && isOwnFeed(link, { href: to.href }, to.href)) return true;
  if (getSite(from.hostname) === getSite(to.hostname)) return false;
  return (await getFeedsByUrl(db, [to.href, ...getUrlVariants(to.href)])).size === 0;
}

/** Records the successor searches of `results`, and deletes the rows that must not move. Precedes `updateCatalog`. */
export async function prepareRelocations(tx: Db, results: readonly RelocationResult[]): Promise<void> {
  for (const { href, movedFrom, isRelocated } of results)
    if (isRelocated && movedFrom && !(await mayInheritRow(tx, new URL(movedFrom), new URL(href))))
      await deleteFeeds(tx, [movedFrom]);
  const searchedUrls = results.flatMap(({ href, isSuccessorSearched }) => (isSuccessorSearched ? href : []));
  const workingUrls = results.flatMap(({ href, movedFrom = href, entry }) => (entry?.format ? movedFrom : []));
  await setSuccessorSearched(tx, searchedUrls, true);
  await setSuccessorSearched(tx, workingUrls, false);
}
