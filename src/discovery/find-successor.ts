// Finds the feed that has replaced a dead one on its site.
import { createStatusFailure, type Failure } from '../http/failure.js';
import type { Fetcher } from '../http/fetcher.js';
import { getFeedLikelihood, isSubfeedUrl } from '../url/feed-url-patterns.js';
import { getHostRole } from '../url/normalize-link.js';
import { getUrlSite } from '../url/site.js';
import { isHttpUrl, validateUrl } from '../url/validate.js';
import { discoverFeeds, type FoundFeed } from './find-feeds.js';

/** What is known about a dead feed. `titles` are its own title and the names that a user gave it. */
export type DeadFeed = {
  href: string;
  siteHref?: string | null;
  titles: readonly (string | null | undefined)[];
  isPodcast?: boolean;
};
/** A search that is not conclusive found the site or the local network unavailable, and may be repeated. */
export type SuccessorSearch = { successor?: FoundFeed; isConclusive: boolean };
type Candidate = Pick<FoundFeed, 'href' | 'title' | 'kind'> & { row: Pick<FoundFeed['row'], 'site_href'> };

/** Words of a URL that say nothing about which part of a site it covers. */
const GENERIC_WORD =
  /^(?:feeds?|rss|atom|rdf|xml|json|php|aspx?|cgi|html?|index|default|main|all|full|blog|posts?|articles|entries|latest|recent|syndication|format|type|alt|wp|old|legacy|new|v)?\d{0,2}$/;
const GENERIC_SUBDOMAIN = /^(?:www|feeds?|rss|blog)\.(?=.*\.)/;
const TOPIC_PATH = /comments|categor/i;

/** Whether `failure` shows that a feed no longer exists, as opposed to being unavailable or restricted. */
export function isDeadFeedFailure({ cause, status, isTransient }: Failure): boolean {
  return !isTransient && (status === 404 || status === 410 || cause === 'NotAFeed' || cause === 'DnsError');
}

/** Returns a key that is equal for the pages and feeds of one section of a site, such as `/tech/` and `/tech/rss`. */
function getSectionKey({ host, pathname, search }: URL): string {
  const words = `${pathname}${search}`.toLowerCase().split(/[^a-z\d%]+/);
  return [host.replace(GENERIC_SUBDOMAIN, ''), ...words.filter((word) => !GENERIC_WORD.test(word))].join(' ');
}

function getTitleKey(title: string | null | undefined): string {
  return (title ?? '').toLowerCase().replace(/\b(?:rss|atom|json|feed)\b|[^\p{L}\p{M}\d]+/gu, '');
}

const isTopicFeed = (url: URL) => TOPIC_PATH.test(url.pathname + url.search) || isSubfeedUrl(url, new URL('/', url));
const isOnFeedHost = ({ hostname }: URL) => getHostRole(hostname) === 'feed-host';

/** Returns the page to search: the feed's directory if that is within its site, else its site. */
export function getSuccessorPage({ href, siteHref }: DeadFeed): string | undefined {
  const url = new URL(href);
  const parsedSite = siteHref ? URL.parse(siteHref) : null;
  const site = parsedSite && isHttpUrl(parsedSite) && parsedSite.href !== href ? parsedSite : undefined;
  if (isOnFeedHost(url)) return site?.href;
  const isFeedPath = getFeedLikelihood(url) !== 'none';
  const path = isFeedPath ? url.pathname.replace(/(?<=\/)(?:(?:feeds?|rss|atom)\/.*|[^/]*\/?)$/, '') : url.pathname;
  const directory = url.origin + path;
  return !site || directory.startsWith(site.href) ? directory : site.href;
}

/**
 * Returns the one of `candidates` that has the dead feed's title or covers the same section of the same site. A site's
 * main feed never succeeds the feed of a section, a podcast or comments, and a tie gives no successor.
 */
export function selectSuccessor<Feed extends Candidate>(dead: DeadFeed, candidates: readonly Feed[]): Feed | undefined {
  const deadUrl = new URL(dead.href);
  const sectionKey = getSectionKey(deadUrl);
  // A feed host's path is usually the feed's title.
  const titles = [...dead.titles, isOnFeedHost(deadUrl) ? deadUrl.pathname : ''];
  const titleKeys = new Set(titles.map(getTitleKey).filter(Boolean));
  const isPodcast = dead.isPodcast || /podcast/i.test(deadUrl.pathname);
  const computeScore = ({ href, title, kind, row }: Feed) => {
    const [url, site] = [new URL(href), URL.parse(row.site_href ?? '')];
    if ((isPodcast && kind !== 'podcast') || isTopicFeed(url) !== isTopicFeed(deadUrl)) return 0;
    const coversSection = site !== null && getSectionKey(site) === sectionKey && (isPodcast || kind !== 'podcast');
    return (
      4 * Number(titleKeys.has(getTitleKey(title))) +
      2 * Number(getSectionKey(url) === sectionKey) +
      Number(coversSection)
    );
  };
  const [best, runnerUp] = candidates
    .map((feed) => ({ feed, score: computeScore(feed) }))
    .sort((a, b) => b.score - a.score);
  return best && best.score > (runnerUp?.score ?? 0) ? best.feed : undefined;
}

/** Runs one discovery on the site of `dead`. A feed with a secret has no successor, as a public feed is not its equal. */
export async function findSuccessor(
  fetcher: Fetcher,
  dead: DeadFeed,
  options?: { isUserProvided?: boolean },
): Promise<SuccessorSearch> {
  const page = validateUrl(new URL(dead.href)) ? undefined : getSuccessorPage(dead);
  if (!page) return { isConclusive: true };
  const { feeds, failure } = await discoverFeeds(fetcher, page, options);
  const successor = selectSuccessor(
    dead,
    feeds.filter(({ href, row }) => href !== dead.href && row.entry_count && !validateUrl(new URL(href))),
  );
  const isSiteUnavailable = failure?.status
    ? createStatusFailure(failure.status).isTransient
    : failure?.cause === 'ConnectionError' || failure?.cause === 'Timeout';
  const isUnverified = feeds.length === 0 && fetcher.connectivity.isUnverified(getUrlSite(page));
  return { successor, isConclusive: successor !== undefined || !(isSiteUnavailable || isUnverified) };
}
