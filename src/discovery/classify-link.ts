import { getFeedLikelihood } from '../url/feed-url-patterns.js';
import { getHostRole, normalizeLink, type SkipCause } from '../url/normalize-link.js';
import { getSite } from '../url/site.js';
import { stripWww } from '../url/variants.js';
import { matchPlatform, type PlatformMatch } from './platforms.js';

/** A normalized link with its site and publisher. */
export type ClassifiedLink = {
  url: URL;
  site: string;
  /** Absent if the URL does not identify one: on a shortener, a feed host or a video page. */
  publisher?: string;
  /** The path of the publisher's home page: `/`, or the account's. */
  homePath: string;
  isFeedLike: boolean;
  platform?: Extract<PlatformMatch, { kind: 'derived' | 'in-page' }>;
  /** The platform was inferred from the path alone, so normal discovery follows if the derived feed does not exist. */
  isPlatformUncertain?: boolean;
};

const ACCOUNT_PATH = /^\/(?:(@|%40)|~|%7E)([^/]+?)(?:\.(?:rss|atom|xml|json))?(?=\/|$)/i;
const MASTODON_POST = /^\/(?:@(\w+)|users\/(\w+)\/statuses)\/\d{15,}(?:\/|$)/;
const MASTODON_REMOTE = /^\/(?:deck\/)?@(\w+)@([\w-]+(?:\.[\w-]+)+)(?:\/|$)/;
const MAX_ALIAS_DEPTH = 4;

function classifyByHost(url: URL, site: string, isFeedLike: boolean): ClassifiedLink {
  const host = stripWww(url.host);
  const post = MASTODON_POST.exec(url.pathname);
  if (post) {
    const homePath = `/@${post[1] ?? post[2]}`;
    const publisher = host + homePath.toLowerCase();
    const platform = {
      kind: 'derived' as const,
      publisher,
      feeds: [`${url.origin}${homePath}.rss`],
      fallsBack: true,
    };
    return { url, site, publisher, homePath, isFeedLike, platform, isPlatformUncertain: true };
  }
  const account = ACCOUNT_PATH.exec(url.pathname);
  if (!account) return { url, site, publisher: host, homePath: '/', isFeedLike };
  const homePath = account[1] ? `/@${account[2]}` : `/~${account[2]}/`;
  return { url, site, publisher: host + homePath.toLowerCase().replace(/\/$/, ''), homePath, isFeedLike };
}

export function classifyLink(url: URL, aliasDepth = 0): ClassifiedLink | SkipCause {
  const site = getSite(url.hostname);
  const role = getHostRole(url.hostname);
  const match = role === 'shortener' ? { kind: role } : matchPlatform(url, site);
  if (match?.kind === 'shortener') return { url, site, homePath: '/', isFeedLike: false };
  const remote = match ? null : MASTODON_REMOTE.exec(url.pathname);
  const alias = match?.kind === 'alias' ? match.link : remote && `https://${remote[2]}/@${remote[1]}`;
  if (alias) {
    const target = aliasDepth < MAX_ALIAS_DEPTH ? URL.parse(alias) : null;
    return target ? classifyLink(target, aliasDepth + 1) : 'NotALink';
  }
  const likelihood = getFeedLikelihood(url);
  if (match?.kind === 'derived') {
    // An account may be named "rss", and a link may be the feed that the rule derives.
    const isDerivedFeed = (feed: string) =>
      `${feed.replace(/^https:\/\/[^/]+/, '')}/`.startsWith(url.pathname + url.search);
    // A direct link to the feed is stronger evidence than a rule with `isGuess`.
    const isUnverifiedFeed = match.isGuess === true && match.feeds.includes(url.href);
    const isFeedLike = (likelihood === 'likely' && !match.feeds.some(isDerivedFeed)) || isUnverifiedFeed;
    return { url, site, publisher: match.publisher, homePath: '/', isFeedLike, platform: match };
  }
  if (match?.kind === 'in-page') {
    const page = match.page ? URL.parse(match.page) : url;
    if (!page) return 'NotALink';
    return {
      url: page,
      site: getSite(page.hostname),
      publisher: match.publisher,
      homePath: '/',
      isFeedLike: false,
      platform: match,
    };
  }
  if (match && likelihood !== 'likely') return 'FeedlessHost';
  if (match || role === 'feed-host') return { url, site, homePath: '/', isFeedLike: true };
  return classifyByHost(url, site, likelihood !== 'none');
}

export function parseAndClassifyLink(text: string, options?: { keepsSecrets?: boolean }): ClassifiedLink | SkipCause {
  const url = normalizeLink(text, options);
  return typeof url === 'string' ? url : classifyLink(url);
}

/** Whether the URL is the publisher's home page. With a query it may be an article or a search. */
export function isHomePage({ pathname, search }: URL, { homePath }: ClassifiedLink): boolean {
  const normalizePath = (path: string) => path.replace(/\/(?:index\.(?:html?|php))?$/, '').toLowerCase();
  return search === '' && normalizePath(pathname) === normalizePath(homePath);
}

/** Returns the top-level path prefix of a link, if its host is a single publisher. */
export function getFirstPathSegment({ url, homePath, platform }: ClassifiedLink): string | undefined {
  if (homePath !== '/' || platform) return undefined;
  return /^\/(?:([^/]+)\/|([^/.]+)$)/.exec(url.pathname)?.slice(1).join('').toLowerCase();
}

/** Whether the path looks like a shortener's code: short, with digits or upper-case letters among its letters. */
export function isShortCode({ url }: ClassifiedLink): boolean {
  return /^\/(?:\w{1,2}\/)?(?=[\w-]*[A-Za-z])(?=[\w-]*[A-Z\d])[\w-]{2,12}$/.test(url.pathname);
}
