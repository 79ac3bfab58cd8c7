import { UsageError } from '../common/errors.js';
import { findIdsByPublisher, findIdsByTerm, getFeedIdsByUrl } from '../store/search/lookups.js';
import { type StoreReader, withSearchContext } from '../store/search/select.js';
import { normalizeLink } from '../url/normalize-link.js';
import { getSite } from '../url/site.js';
import { getDuplicateUrls, getFeedKey } from '../url/variants.js';
import { type FeedDetails, getFeedDetailsByIds } from './catalog-feed.js';
import { createSiteTerm, getPublisherAndDomain, getUrlOwner, stripMirrorLabel } from './text/index-terms.js';

const MAX_FEEDS = 100;
const MAX_PARENT_LABEL_COUNT = 5;

/** Returns the URL variants under which the catalog may store `urlText`, or none if it is not a URL. */
export function getLookupUrls(urlText: string): string[] {
  const cleaned = normalizeLink(urlText);
  // An import may have added a URL that a crawl would skip.
  const url = typeof cleaned === 'string' ? URL.parse(urlText) : cleaned;
  if (!url) return [];
  return [...new Set([urlText, url.href, ...getDuplicateUrls(url.href)])];
}

/**
 * Returns 0 for a feed of `publisher`, 1 for one of its subdomains, and 2 for a feed that only claims to belong to it.
 */
function getOwnershipDistance(publisher: string | undefined, feed: FeedDetails): number {
  const owners = [feed.publisher, getUrlOwner(feed.rss_href).publisher];
  return owners.includes(publisher) ? 0 : owners.flatMap(getPublisherAndDomain).includes(publisher ?? '') ? 1 : 2;
}

/** Returns `urlText` with its host name mapped by `mapHost`, or undefined if that leaves it unchanged. */
function replaceHost(urlText: string, mapHost: (hostname: string) => string): string | undefined {
  const url = normalizeLink(urlText);
  if (typeof url === 'string' || mapHost(url.hostname) === url.hostname) return undefined;
  return Object.assign(new URL(url), { hostname: mapHost(url.hostname) }).href;
}

/**
 * Returns the feeds for `urlText`, best first: the feed at that exact URL, else those under its path prefix, else those
 * of its site or account. Excludes failed feeds, and adult feeds if `adult` is false.
 */
export async function findSiteFeeds(
  store: StoreReader,
  urlText: string,
  { adult = true } = {},
): Promise<FeedDetails[]> {
  const url = normalizeLink(urlText);
  if (url === 'NotALink') throw new UsageError(`"${urlText}" is not a web URL`);
  const isHomePage = typeof url !== 'string' && url.pathname + url.search === '/';
  const { publisher, pathPrefix } = getUrlOwner(urlText);
  const { exact, underPathPrefix, onSite } = await withSearchContext(store, async (context) => {
    const findIdsBySiteName = async (name?: string) =>
      name ? findIdsByTerm(context, createSiteTerm(name), MAX_FEEDS) : [];
    return {
      exact: isHomePage ? [] : [...(await getFeedIdsByUrl(context.db, getLookupUrls(urlText))).values()],
      underPathPrefix: await findIdsBySiteName(pathPrefix),
      onSite: publisher
        ? [...(await findIdsByPublisher(context.db, publisher, MAX_FEEDS)), ...(await findIdsBySiteName(publisher))]
        : [],
    };
  });
  const feeds = (await getFeedDetailsByIds(store, [...new Set([...exact, ...underPathPrefix, ...onSite])]))
    .filter((feed) => feed.state !== 'failed' && (adult || !feed.is_adult))
    .map((feed) => ({ feed, distance: getOwnershipDistance(publisher, feed) }))
    .sort(
      (a, b) =>
        a.distance - b.distance ||
        Number(b.feed.state === 'live') - Number(a.feed.state === 'live') ||
        getFeedKey(a.feed.rss_href).length - getFeedKey(b.feed.rss_href).length,
    );
  const mainSiteUrl = publisher && feeds.length === 0 ? replaceHost(urlText, stripMirrorLabel) : undefined;
  if (mainSiteUrl) return findSiteFeeds(store, mainSiteUrl, { adult });
  const filterByIds = (ids: number[]) => feeds.filter(({ feed }) => ids.includes(feed.id));
  const [exactFeeds, pathPrefixFeeds] = [filterByIds(exact), filterByIds(underPathPrefix)];
  // A third party's claim to a path prefix must not hide the site's own feeds.
  const fallbackFeeds =
    pathPrefixFeeds[0] && pathPrefixFeeds[0].distance === feeds[0]?.distance ? pathPrefixFeeds : feeds;
  return (exactFeeds.length > 0 ? exactFeeds : fallbackFeeds).slice(0, MAX_FEEDS).map(({ feed }) => feed);
}

/** Returns the feeds of the closest parent domain of `urlText` that has its own, as opposed to its subdomains'. */
export async function findParentSiteFeeds(store: StoreReader, urlText: string): Promise<FeedDetails[]> {
  const parentUrl = replaceHost(urlText, (hostname) => {
    const site = getSite(hostname);
    return hostname === site ? site : hostname.split('.').slice(1).slice(-MAX_PARENT_LABEL_COUNT).join('.');
  });
  if (!parentUrl) return [];
  const { publisher } = getUrlOwner(parentUrl);
  const feeds = (await findSiteFeeds(store, parentUrl)).filter((feed) => getOwnershipDistance(publisher, feed) === 0);
  return feeds.length > 0 ? feeds : findParentSiteFeeds(store, parentUrl);
}
