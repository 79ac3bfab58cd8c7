import { parseLinkHeader } from '../../http/response-headers.js';
import { getFeedLikelihood, isOtherDocument } from '../../url/feed-url-patterns.js';
import { resolveHref } from '../../url/resolve.js';
import type { Attributes, HtmlPage } from './html-scanner.js';
import { TagFinder } from './tag-finder.js';

export type FeedLink = {
  url: URL;
  via: 'header' | 'tag' | 'anchor';
  title?: string;
  /** The tag's `hreflang`. */
  language?: string;
  /** Whether the page explicitly declares a feed type. If so, a failure gets a row. */
  isAdvertised: boolean;
};

export type PageScan = {
  base: URL;
  feedLinks: FeedLink[];
  /** OPML files of the feeds that the publisher recommends. */
  blogrolls: string[];
  generator?: string;
  isRatedAdult: boolean;
  /** The page has a `noindex` directive. */
  isNoindex: boolean;
  /** The target of a `<meta http-equiv="refresh">` with a short delay. */
  refreshUrl?: URL;
};

export type HeadTag = [name: 'link' | 'meta' | 'base', attributes: Attributes];
export type PageHeaders = Partial<Record<'link' | 'refresh' | 'rating' | 'x-robots-tag', string>>;

const HEAD_TAGS = ['meta', 'link', 'base'] as const;
const headTagFinder = new TagFinder(HEAD_TAGS);
/**
 * A tag that matches none of these is not tokenized. An entity may hide a keyword, and a `<` indicates a malformed tag.
 */
const HINTS = {
  link: /xml|json|rss|atom|feed|blogroll|opml|&#|</i,
  meta: /generator|rating|refresh|:age|noindex|none|</i,
};
const FEED_TYPE =
  /^\s*(?:application|text)\/(?:x[-.])?(?:(?:rss|atom)(?:[+ -]xml)?|feed\+json|json\+feed|jsonfeed)\s*(?:;(?!.*type=entry)|$)/i;
const GENERAL_TYPE = /^\s*(?:application|text)\/(?:xml|rdf\+xml|json)\s*(?:;|$)/i;
const createRelPattern = (names: string) => new RegExp(`(?:^|\\s)(?:${names})(?:\\s|$)`, 'i');
const FEED_REL = createRelPattern('feed|service\\.feed');
const ALTERNATE_REL = createRelPattern('alternate');
const BLOGROLL_REL = createRelPattern('blogroll');
const OUTLINE_REL = createRelPattern('outline');
const REPLIES_REL = createRelPattern('replies');
/** Links to a feed's editing interface, its pages or its hub. */
const OTHER_REL = createRelPattern(
  'service\\.(?:post|edit)|edit(?:uri)?|search|hub|next|prev(?:ious)?|meta|stylesheet|preload',
);
const ADULT_RATING = /^\s*(?:adults?|mature|restricted|RTA-5042-1996-1400-1577-RTA|18\+)(?!\w)/i;
const ROBOT_NAMES = ['robots', 'fountain'];
/** Directives such as `max-snippet: 0` also have a colon, but name no crawler. */
const ROBOTS_DIRECTIVE = /^(?:(?!max-|unavailable_after)([a-z][\w-]*) ?:)?(.*)/s;
const NOINDEX = /^\s*none$|\bnoindex\b/;
const FEED_WORD = /\b(?:rss|atom|feeds?|syndicat\w+)\b/i;
const REFRESH = /^\s{0,99}(\d{0,9})(?:\.\d{0,9})?[;,\s]{1,99}(?:url\s*=\s*)?['"]?([^'"]+)/i;
const HTML_LANGUAGE = /<html\s(?:[^<>]{0,500}?[\s:])?lang\s*=\s*["']?([a-z]{2,3})\b/i;
const HTML_TAG_SEARCH_LENGTH = 4096;
const MAX_LANGUAGE_LENGTH = 12;
const MAX_REFRESH_DELAY_SECONDS = 10;
/** Bounds the work on a hostile page. Real pages have far fewer. */
const MAX_LINK_TAG_COUNT = 1000;

/** For an alternate link without a feed type, which may be a translation, a print version or an API record. */
function isProbableFeed(url: URL, type: string, title = ''): boolean {
  if (type && !GENERAL_TYPE.test(type)) return FEED_WORD.test(title) && getFeedLikelihood(url) === 'likely';
  const isJsonFile = /json/i.test(type) && url.pathname.endsWith('.json');
  return /xml/i.test(type) || isJsonFile || FEED_WORD.test(title) || getFeedLikelihood(url) === 'likely';
}

function parseFeedLink(attributes: Attributes, via: FeedLink['via'], base: URL): FeedLink | undefined {
  const [rel = '', type = '', title] = ['rel', 'type', 'title'].map((name) => attributes.get(name));
  const isAdvertised = FEED_TYPE.test(type);
  const isFeedRel = FEED_REL.test(rel);
  if (!(isAdvertised || isFeedRel || ALTERNATE_REL.test(rel)) || OTHER_REL.test(rel)) return undefined;
  const url = resolveHref(attributes.get('href'), base);
  if (!url) return undefined;
  const label = REPLIES_REL.test(rel) ? 'Comments on: this page' : title?.trim();
  const isFeed = isAdvertised || (!isOtherDocument(url) && (isFeedRel || isProbableFeed(url, type, title)));
  return isFeed
    ? { url, via, title: label, language: attributes.get('hreflang')?.slice(0, MAX_LANGUAGE_LENGTH), isAdvertised }
    : undefined;
}

function findLinksInHeader(header = ''): Attributes[] {
  return /xml|json|feed|blogroll|opml/i.test(header) ? parseLinkHeader(header) : [];
}

function findBlogrolls(links: readonly Attributes[], base: URL): string[] {
  return links.flatMap((link) => {
    const rel = link.get('rel') ?? '';
    const isBlogroll = BLOGROLL_REL.test(rel) || (OUTLINE_REL.test(rel) && /opml/i.test(link.get('type') ?? ''));
    return (isBlogroll && resolveHref(link.get('href'), base)?.href) || [];
  });
}

function* findHeadTags(page: HtmlPage): Iterable<HeadTag> {
  let parsedOffset = 0;
  let end = 0;
  for (const start of page.findCandidateOffsets(headTagFinder)) {
    const name = start >= end && HEAD_TAGS.find((tagName) => page.isTag(start, tagName));
    if (!name) continue;
    end = page.findTagEnd(start);
    if (name !== 'base' && !HINTS[name].test(page.getMarkup(start + 1, end))) continue;
    parsedOffset = page.skipTo(parsedOffset, start);
    if (parsedOffset === start) yield [name, page.parseAttributes(start, end)];
    else end = parsedOffset;
  }
}

function parseRefreshTarget(content: string, base: URL): URL | undefined {
  const [, seconds, target] = REFRESH.exec(content) ?? [];
  return Number(seconds) <= MAX_REFRESH_DELAY_SECONDS ? resolveHref(target, base) : undefined;
}

/** In `X-Robots-Tag`, the directives after a crawler's name and a colon apply to that crawler only. */
function hasNoindexDirective(directives = ''): boolean {
  let appliesToUs = true;
  for (const part of directives.toLowerCase().split(',')) {
    const [, crawler, directive = ''] = ROBOTS_DIRECTIVE.exec(part.trim()) ?? [];
    if (crawler) appliesToUs = ROBOT_NAMES.includes(crawler);
    if (appliesToUs && NOINDEX.test(directive)) return true;
  }
  return false;
}

/** Extracts feed links and metadata from a page's `link`, `meta` and `base` tags and its headers. */
export function scanTags(tags: Iterable<HeadTag>, url: URL, headers: PageHeaders = {}): PageScan {
  const links: Attributes[] = [];
  let baseHref: string | undefined;
  let { refresh } = headers;
  let isRatedAdult = ADULT_RATING.test(headers.rating ?? '');
  let isNoindex = hasNoindexDirective(headers['x-robots-tag']);
  let generator: string | undefined;
  for (const [name, attributes] of tags) {
    if (name === 'link' && links.length < MAX_LINK_TAG_COUNT) links.push(attributes);
    if (name === 'base') baseHref ??= attributes.get('href');
    if (name !== 'meta') continue;
    const key = (attributes.get('name') ?? attributes.get('property') ?? attributes.get('http-equiv') ?? '')
      .trim()
      .toLowerCase();
    const content = attributes.get('content') ?? '';
    if (key === 'generator') generator = `${generator ?? ''} ${content}`.slice(0, 200);
    if (key === 'rating' || key === 'og:restrictions:age') isRatedAdult ||= ADULT_RATING.test(content);
    if (key === 'refresh') refresh ??= content;
    if (ROBOT_NAMES.includes(key)) isNoindex ||= hasNoindexDirective(content);
  }
  const base = resolveHref(baseHref, url) ?? url;
  const headerLinks = findLinksInHeader(headers.link);
  return {
    base,
    feedLinks: [
      ...headerLinks.flatMap((link) => parseFeedLink(link, 'header', url) ?? []),
      ...links.flatMap((link) => parseFeedLink(link, 'tag', base) ?? []),
    ],
    blogrolls: [...findBlogrolls(headerLinks, url), ...findBlogrolls(links, base)],
    generator,
    isRatedAdult,
    isNoindex,
    refreshUrl: refresh === undefined ? undefined : parseRefreshTarget(refresh, base),
  };
}

/** Returns the primary subtag of the page's `<html lang>`. */
export function findPageLanguage(page: HtmlPage): string | undefined {
  return HTML_LANGUAGE.exec(page.getMarkup(0, HTML_TAG_SEARCH_LENGTH))?.[1];
}

/** Extracts feed links and metadata from a page's headers and from anywhere in its markup. */
export function scanPage(page: HtmlPage, url: URL, headers?: PageHeaders): PageScan {
  return scanTags(findHeadTags(page), url, headers);
}
