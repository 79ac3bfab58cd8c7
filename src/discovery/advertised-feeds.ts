import type { AdvertisedFeed } from '../sources/link.js';
import { classifyLink, isHomePage } from './classify-link.js';
import { HtmlPage } from './html/html-scanner.js';
import { type FeedLink, type HeadTag, type PageHeaders, scanPage, scanTags } from './html/scan-page.js';
import { selectCandidates } from './strategy/candidates.js';
import { getCommentsLikelihood } from './strategy/comment-feeds.js';
import { selectBlogrolls } from './strategy/recommendations.js';
import { type DiscoveryRequest, MAX_FEEDS_PER_PAGE } from './strategy/state.js';

export type { HeadTag };

/** An archived page: its body, or the tags that the archive lists for it. Header names are in lower case. */
export type PageContent = { url: URL; headers?: PageHeaders & { 'content-type'?: string } } & (
  | { body: Buffer }
  | { tags: Iterable<HeadTag> }
);

export type PageAdvertisement = {
  feeds: AdvertisedFeed[];
  blogrolls: string[];
  isRatedAdult: boolean;
  /** Set only for a home page, whose `noindex` applies to the publisher. */
  isNoindex?: boolean;
};

/**
 * WordPress serves a page's comments at its URL plus `feed/`, and advertises that beside the feeds of the whole site.
 * Only the title distinguishes it from a section's feed, and a WAT omits titles.
 */
function mayBePageComments({ pathname, searchParams }: URL, page: URL, feedLinks: readonly FeedLink[]): boolean {
  if (searchParams.has('feed') && (searchParams.has('p') || searchParams.has('page_id'))) return true;
  const pathPrefix = page.pathname.replace(/\/?$/, '/');
  if (!pathname.startsWith(pathPrefix) || !/^feed(?:\/\w*)?\/?$/.test(pathname.slice(pathPrefix.length))) return false;
  // A blog's home page advertises its own comments feed, or only feeds below itself.
  const paths = feedLinks.map(({ url }) => url.pathname);
  return !paths.includes(`${pathPrefix}comments/feed/`) && paths.some((path) => !path.startsWith(pathPrefix));
}

function toAdvertisedFeed(request: DiscoveryRequest, page: URL, feedLinks: readonly FeedLink[]): AdvertisedFeed {
  const { href, title, isAdvertised, isSubfeed } = request;
  const url = new URL(href);
  const isUnsure =
    !isAdvertised ||
    getCommentsLikelihood(url, title) === 'likely' ||
    (!title && mayBePageComments(url, page, feedLinks));
  return { href, title, isUnsure: isUnsure || undefined, isSubfeed };
}

/** Returns what `page` advertises, by the rules of a live discovery but without any request. */
export function getAdvertisedFeeds(page: PageContent): PageAdvertisement {
  const { url, headers } = page;
  const link = classifyLink(url);
  if (typeof link === 'string') return { feeds: [], blogrolls: [], isRatedAdult: false };
  const { platform } = link;
  if (platform?.kind === 'derived' && !link.isPlatformUncertain) {
    const feeds = platform.feeds.map((href) => ({ href, isUnsure: platform.isGuess }));
    return { feeds, blogrolls: [], isRatedAdult: false };
  }
  const scan =
    'body' in page
      ? scanPage(new HtmlPage(page.body, headers?.['content-type']), url, headers)
      : scanTags(page.tags, url, headers);
  const { siteFeeds, subfeeds } = selectCandidates(scan.feedLinks, url);
  return {
    feeds: (siteFeeds.length > 0 ? siteFeeds : subfeeds.slice(0, MAX_FEEDS_PER_PAGE)).map((request) =>
      toAdvertisedFeed(request, url, scan.feedLinks),
    ),
    blogrolls: selectBlogrolls(scan.blogrolls),
    isRatedAdult: scan.isRatedAdult,
    isNoindex: isHomePage(url, link) ? scan.isNoindex : undefined,
  };
}
