import type { FetchSuccess } from '../../http/fetch-result.js';
import { getFeedLikelihood } from '../../url/feed-url-patterns.js';
import { resolveHref } from '../../url/resolve.js';
import { isHomePage } from '../classify-link.js';
import { type AnchorMarkup, listAnchors } from '../html/anchors.js';
import { findClientRedirect } from '../html/client-redirect.js';
import { findFeedAnchors } from '../html/feed-anchors.js';
import { HtmlPage } from '../html/html-scanner.js';
import { findBasePath, findSectionPages } from '../html/navigation.js';
import { findPageLanguage, type PageScan, scanPage } from '../html/scan-page.js';
import { checkFeedUrl } from './candidates.js';
import { createAnchorRequests, createDeclaredRequests, takePossibleSiteFeed } from './page-requests.js';
import { recordBlogrolls } from './recommendations.js';
import type { DiscoveryContext } from './record-feed.js';
import { type DiscoveryRequest, type DiscoveryState, recordDroppedFeed } from './state.js';

/** A page with this many feed anchors is a feed list, whatever its URL. */
const MIN_FEED_LIST_LENGTH = 5;
const MAX_SECTION_PAGE_COUNT = 4;

/** WordPress often omits its generator tag, but its feed URLs end in `/feed/`. */
function detectGenerator({ generator, feedLinks }: PageScan): string | undefined {
  return generator ?? (feedLinks.some(({ url }) => /.\/feed\/$/.test(url.pathname)) ? 'wordpress' : undefined);
}

/** Records the base path and the section index pages that the anchors of the page at `url` show. */
function recordNavigation(
  state: DiscoveryState,
  anchors: readonly AnchorMarkup[],
  url: URL,
  base: URL,
  { link }: DiscoveryContext,
): void {
  const isHome = isHomePage(url, link);
  if (!isHome && link.homePath === '/') state.basePath ??= findBasePath(anchors, url, base);
  const basePage = state.basePath ? [url.origin + state.basePath] : [];
  // An account or a path prefix is searched without the rest of its host.
  const pathPrefix = state.scope === 'prefix' ? `/${url.pathname.split('/', 2)[1]}` : link.homePath;
  const sectionPages = findSectionPages(anchors, url, base, { isMenuOnly: !isHome }).filter((href) =>
    new URL(href).pathname.startsWith(pathPrefix),
  );
  const allPages = new Set([...basePage, ...(state.sectionPages ?? []), ...sectionPages]);
  state.sectionPages = [...allPages].slice(0, MAX_SECTION_PAGE_COUNT);
}

/** Processes a page of the link's publisher. Returns the target if the page is only a client-side redirect. */
export function processPage(
  state: DiscoveryState,
  request: DiscoveryRequest,
  fetched: FetchSuccess,
  context: DiscoveryContext,
): URL | undefined {
  const { link } = context;
  const { platform, publisher, isFeedLike } = link;
  // On a platform, the rule takes precedence over the page.
  if (platform?.kind === 'derived' && !platform.fallsBack) return undefined;
  const url = new URL(fetched.url);
  const page = new HtmlPage(fetched.body, fetched.headers['content-type']);
  const extractedUrl = platform?.kind === 'in-page' ? resolveHref(platform.extract(page.getMarkup()), url) : undefined;
  if (extractedUrl && !publisher) return extractedUrl;
  // A shortener's page, or that of a video whose channel is not named, belongs to no publisher.
  const hasNoPublisher = !publisher && !isFeedLike;
  const scan = scanPage(page, url, fetched.headers);
  if (!extractedUrl && (hasNoPublisher || scan.feedLinks.length === 0)) {
    const target = findClientRedirect(page, scan, hasNoPublisher && !platform);
    if (target && !state.tried.includes(target.href)) return target;
  }
  state.page ??= fetched.url;
  state.generator ??= detectGenerator(scan);
  state.isRatedAdult ||= scan.isRatedAdult;
  if (hasNoPublisher) return undefined;
  if (isHomePage(url, link) || isHomePage(new URL(request.href), link)) state.isNoindex = scan.isNoindex;
  recordBlogrolls(state, scan.blogrolls);
  if (extractedUrl) {
    const rejection = checkFeedUrl(extractedUrl, undefined, context);
    if (rejection) recordDroppedFeed(state, rejection);
    else state.pending.push({ via: 'platform', href: extractedUrl.href });
    return undefined;
  }
  const declared = createDeclaredRequests(state, scan, url, context);
  state.pending.push(...(declared.length > 0 ? declared : takePossibleSiteFeed(state, url)));
  if (declared.length > 1) state.language ??= findPageLanguage(page);
  const advertisesItself = scan.feedLinks.some((feedLink) => feedLink.isAdvertised && feedLink.url.href === url.href);
  if (advertisesItself && declared.length === 0 && request.via === 'link' && !isFeedLike) {
    state.pending.push({ via: 'tag', href: url.href, isNegotiated: true, isFromFeedList: true });
  }
  const scansAnchors = !state.isQuick && platform?.kind !== 'in-page' && (state.scope !== 'link' || isFeedLike);
  const isFallback = declared.length === 0 || request.via !== 'link';
  if (!scansAnchors || !(isFallback || state.listsAllFeeds)) return undefined;
  const anchors = listAnchors(page);
  const isFeedList = request.via === 'link' && getFeedLikelihood(url) === 'likely';
  const knownUrls = new Set([...state.tried, ...(state.anchors ?? []).map(({ href }) => href)]);
  const feedAnchors = findFeedAnchors(page, anchors, url, scan.base, { isFeedList, knownUrls });
  if (isFallback) {
    state.anchors = [...createAnchorRequests(state, feedAnchors, url, context), ...(state.anchors ?? [])];
    if (state.scope !== 'link') recordNavigation(state, anchors, url, scan.base, context);
  } else if (isFeedList || feedAnchors.length >= MIN_FEED_LIST_LENGTH)
    state.pending.push(...createAnchorRequests(state, feedAnchors, url, context));
  return undefined;
}
