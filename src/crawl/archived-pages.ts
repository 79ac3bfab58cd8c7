import { getAdvertisedFeeds, type HeadTag } from '../discovery/advertised-feeds.js';
import { looksLikeFeed } from '../feed/parse/parse-feed.js';
import type { RawLink } from '../sources/link.js';
import type { ArchivedPage } from '../sources/warc/pages.js';

/** Makes an archived feed advertise itself, so that it passes the same filters as a feed that a page links to. */
function createSelfLinkTag(url: URL, type: string): HeadTag {
  return ['link', new Map(Object.entries({ rel: 'alternate', type, href: url.href }))];
}

function getPageContent(page: ArchivedPage, url: URL): { body: Buffer } | { tags: HeadTag[] } {
  if (page.kind === 'full') {
    return looksLikeFeed(page.body) ? { tags: [createSelfLinkTag(url, 'application/rss+xml')] } : { body: page.body };
  }
  const type = page.headers['content-type'] ?? '';
  if (/xml|rss|atom|feed/i.test(type) && !/html/i.test(type)) return { tags: [createSelfLinkTag(url, type)] };
  const tags: HeadTag[] = page.base ? [['base', new Map([['href', page.base]])]] : [];
  return {
    tags: [
      ...tags,
      ...page.links.map((tag): HeadTag => ['link', tag]),
      ...page.metas.map((tag): HeadTag => ['meta', tag]),
    ],
  };
}

/** Converts an archived page or feed to a link. Returns undefined if it has neither a feed nor an opt-out. */
export function getArchivedPageLink(page: ArchivedPage): RawLink | undefined {
  const url = URL.parse(page.url);
  if (!url) return undefined;
  const { feeds, blogrolls, isRatedAdult, isNoindex } = getAdvertisedFeeds({
    url,
    headers: page.headers,
    ...getPageContent(page, url),
  });
  if (feeds.length === 0 && !isNoindex) return undefined;
  return {
    url: url.href,
    advertised: feeds,
    ...(isRatedAdult && { isRatedAdult }),
    ...(isNoindex && { isNoindex }),
    ...(blogrolls.length > 0 && { blogrolls }),
  };
}
