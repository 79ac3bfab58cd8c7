import { getFeedLikelihood, isOtherDocument } from '../../url/feed-url-patterns.js';
import { getHostRole } from '../../url/normalize-link.js';
import { resolveHref } from '../../url/resolve.js';
import { getSite } from '../../url/site.js';
import { extractSubscribedUrl } from '../../url/subscribe-url.js';
import { type Anchor, type AnchorMarkup, parseAnchor } from './anchors.js';
import type { HtmlPage } from './html-scanner.js';
import type { FeedLink } from './scan-page.js';

const HINT = /rss|atom|feed(?!back)|\.xml|\.rdf|syndicat|apple\.com/i;
/** A show's page there names its feed. */
const PODCAST_DIRECTORY_PAGE = /^https?:\/\/(?:podcasts|itunes)\.apple\.com\/(?:\w\w\/)?podcast\//;
const FEED_LABEL = /\b(?:rss|atom|(?:web|news|xml|json)[ -]?feeds?|feeds?|syndicat\w+)(?:\b|\d)/i;
const BARE_LABEL = /^rss\b.{0,8}$/i;
const FEED_PHRASE = /\b(?:rss|atom)[ -]feeds?\b/i;
const RSS_ICON = /[^a-z]rss(?:[^a-z]|icon)/i;
const FEED_ICON = /[^a-z]feed(?:[^a-z]|icon)/i;
/** A slug of five words or more: an article about feeds, unless it is under a feed path prefix. */
const ARTICLE_NAME = /\/(?:[^/-]+-){4}[^/]+\/?$/;
const FEED_PATH_PREFIX = /\/(?:rss|feeds?)\//i;
const URL_SCORES = { likely: 4, possible: 1, none: 0 };
const MIN_SCORE = 2;
const SUBSCRIBE_PARAMETERS = ['url', 'feedurl', 'feed', 'uri'];
const MAX_ANCHOR_COUNT = 1000;
const ICON_SEARCH_LENGTH = 300;
const MAX_LABEL_LENGTH = 40;
const MAX_SENTENCE_LENGTH = 100;

/** Yields the anchors that contain a `HINT`. Some may be inside a comment or script. */
function* findHintedAnchors(page: HtmlPage, anchors: readonly AnchorMarkup[]): Iterable<Anchor> {
  let tagEnd = 0;
  for (const anchorMarkup of anchors) {
    if (anchorMarkup.start < tagEnd || !HINT.test(anchorMarkup.markup)) continue;
    const anchor = parseAnchor(page, anchorMarkup);
    tagEnd = anchor.tagEnd;
    yield anchor;
  }
}

/** Returns the feed URL embedded in a feed reader's subscribe URL, or else `url`. */
function unwrapSubscribeUrl(url: URL, site: string): URL {
  if (getSite(url.hostname) === site) return url;
  const inner = [
    extractSubscribedUrl(url.href),
    ...SUBSCRIBE_PARAMETERS.map((name) => url.searchParams.get(name)),
  ].find((text) => text?.startsWith('http'));
  const feed = inner ? URL.parse(inner) : null;
  return feed && getFeedLikelihood(feed) !== 'none' ? feed : url;
}

/** Scores an anchor by its type, label and icon. */
function scoreAnchorLabel({ text, attributes, content }: Anchor): number {
  if (/^application\/(?:rss|atom|feed)/i.test(attributes.get('type') ?? '')) return 4;
  if (/^\s*feed:/i.test(attributes.get('href') ?? '')) return 4;
  if (text.length > MAX_LABEL_LENGTH) return text.length <= MAX_SENTENCE_LENGTH && FEED_PHRASE.test(text) ? 2 : 0;
  const labels = [text, attributes.get('title'), attributes.get('aria-label')];
  if (labels.some((label = '') => label.length <= MAX_LABEL_LENGTH && FEED_LABEL.test(label))) return 3;
  const iconMarkup = ` ${attributes.get('class')} ${attributes.get('id')} ${content.slice(0, ICON_SEARCH_LENGTH)} `;
  return RSS_ICON.test(iconMarkup) || (text === '' && FEED_ICON.test(iconMarkup)) ? 2 : 0;
}

function scoreAnchor(anchor: Anchor, url: URL, site: string): number {
  if (PODCAST_DIRECTORY_PAGE.test(url.href)) return MIN_SCORE;
  const likelihood = getFeedLikelihood(url);
  const hasFeedPathPrefix = FEED_PATH_PREFIX.test(url.pathname);
  const isArticle = anchor.text !== '' && !hasFeedPathPrefix && ARTICLE_NAME.test(url.pathname);
  const isHomePage = url.pathname === '/' && !url.search;
  if (likelihood !== 'likely' && isArticle && !BARE_LABEL.test(anchor.text)) return 0;
  if (likelihood === 'none' && isHomePage) return 0;
  const urlScore = URL_SCORES[likelihood] + Number(likelihood !== 'none' && /\.(?:xml|rss|atom)$/i.test(url.pathname));
  // An image link to a feed path prefix is a feed icon.
  const labelScore = scoreAnchorLabel(anchor) || Number(hasFeedPathPrefix && anchor.text === '');
  if (getSite(url.hostname) === site) return urlScore + labelScore;
  if (getHostRole(url.hostname) === 'feed-host') return Math.max(urlScore + labelScore - 1, MIN_SCORE);
  // A feed on another site is usually a third party's, so both its URL and its label must suggest a feed.
  return urlScore && labelScore ? urlScore + labelScore - 1 : 0;
}

/**
 * Returns the anchors that may link to a feed, highest score first. `isFeedList` lowers the minimum score.
 * Anchors to `knownUrls`, such as those in a footer that an earlier page had too, may be in a comment or script.
 */
export function findFeedAnchors(
  page: HtmlPage,
  anchors: readonly AnchorMarkup[],
  url: URL,
  base: URL,
  { isFeedList = false, knownUrls = new Set<string>() } = {},
): FeedLink[] {
  const site = getSite(url.hostname);
  const scored = new Map<string, { feedLink: FeedLink; score: number }>();
  let count = 0;
  let parsedOffset = 0;
  for (const anchor of findHintedAnchors(page, anchors)) {
    if (++count > MAX_ANCHOR_COUNT) break;
    const { attributes, text } = anchor;
    const resolvedUrl = resolveHref(attributes.get('href'), base);
    if (!resolvedUrl || resolvedUrl.href === url.href || isOtherDocument(resolvedUrl)) continue;
    const target = unwrapSubscribeUrl(resolvedUrl, site);
    const score = scoreAnchor(anchor, target, site);
    if (score < (isFeedList ? 1 : MIN_SCORE) || score <= (scored.get(target.href)?.score ?? 0)) continue;
    // Tokenizing the page up to an anchor is the main cost, so it is done only for those that would be requested.
    if (!knownUrls.has(target.href)) {
      if (parsedOffset < anchor.start) parsedOffset = page.skipTo(parsedOffset, anchor.start);
      if (parsedOffset !== anchor.start) continue;
    }
    const title = text || attributes.get('title');
    scored.set(target.href, { feedLink: { url: target, via: 'anchor', title, isAdvertised: false }, score });
  }
  return [...scored.values()].sort((a, b) => b.score - a.score).map(({ feedLink }) => feedLink);
}
