import { getHostRole } from '../url/normalize-link.js';
import { type ClassifiedLink, classifyLink } from './classify-link.js';
import { isPlatformFeed } from './platforms.js';
import type { Via } from './strategy/state.js';

/** The fields that identify a feed's owner. */
export type FeedOwner = { rss_href: string; site_href?: string | null; publisher?: string | null };
type BlockMatcher = { size: number; has(url: URL): boolean; hasPublisher(publisher: string): boolean };

/** Whether a feed has a blocked URL, or is a blocked publisher's feed on another host. */
export function isBlockedFeed(blocks: BlockMatcher, { rss_href, site_href, publisher }: FeedOwner): boolean {
  if (blocks.size === 0) return false;
  const isBlockedUrl = (href: string) => {
    const url = URL.parse(href);
    return url !== null && blocks.has(url);
  };
  if (isBlockedUrl(rss_href) || (site_href && isBlockedUrl(site_href))) return true;
  if (!publisher || !blocks.hasPublisher(publisher)) return false;
  // A blocked page may have linked to a third party's feed, which names its own site.
  return !site_href || isPlatformFeed(rss_href) || getHostRole(new URL(rss_href).hostname) === 'feed-host';
}

function getUrlPublisher(href?: string | null): string | undefined {
  const url = href ? URL.parse(href) : null;
  const link = url && classifyLink(url);
  return typeof link === 'object' ? link?.publisher : undefined;
}

/** Returns the publishers whose opt-out applies to a feed: its recorded one, and those of its URL and site link. */
export function getOwningPublishers({ rss_href, site_href, publisher }: FeedOwner): string[] {
  return [publisher, getUrlPublisher(rss_href), getUrlPublisher(site_href)].filter((name) => typeof name === 'string');
}

/**
 * Whether a feed belongs to the link's publisher, so that the publisher's ratings, opt-outs and counts apply to it. Any
 * page can link to any feed, so the feed's URL or its `siteHref` must have the same publisher.
 */
export function isOwnFeed(
  link: ClassifiedLink,
  { href, via }: { href: string; via?: Via },
  siteHref?: string | null,
): boolean {
  const { publisher } = link;
  if (!publisher) return false;
  if (via === 'platform' && !link.isPlatformUncertain) return true;
  if (getUrlPublisher(href) === publisher || getUrlPublisher(siteHref) === publisher) return true;
  // A subdomain such as feeds.example.com. If a feed there has a `siteHref`, that decides, as it may be a customer's.
  return !siteHref && new URL(href).host.endsWith(`.${publisher}`);
}
