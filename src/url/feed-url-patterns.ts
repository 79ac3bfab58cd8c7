import { readDataFile } from '../common/package-files.js';
import { getHostRole } from './normalize-link.js';

type PatternListName =
  'hints' | 'likely' | 'possible' | 'otherDocuments' | 'narrow' | 'notNarrow' | 'articles' | 'notArticles';

const rules = readDataFile<Record<PatternListName, string[]>>('feed-addresses');
const compilePatterns = (list: PatternListName) => new RegExp(rules[list].join('|'), 'i');
const LIKELY = compilePatterns('likely');
const POSSIBLE = compilePatterns('possible');
const OTHER_DOCUMENT = compilePatterns('otherDocuments');
const SUBFEED = compilePatterns('narrow');
const NOT_SUBFEED = compilePatterns('notNarrow');
const ARTICLE = compilePatterns('articles');
const NOT_ARTICLE = compilePatterns('notArticles');
const FEED_HOST = /^(?:feeds?\d?|rss(?:feeds?)?|atom)\./;
/** `{name}`, `{{`, `{%`, `<%`, `<?` or `%s`. A GUID or JSON in braces does not match. */
const PLACEHOLDER =
  /(?:\{|%7B)(?:\{|%7B|%20|%25|%(?![\da-f]{2})|[a-z_][\w.]{0,24}(?:\}|%7D))|%3C(?:\?|%(?![\da-f]{2}))|%s\b/i;
/** A prefilter: most URLs contain none of these words and need no further test. */
const HINT = compilePatterns('hints');

/** Estimates from `url` alone how likely it is to be a feed. */
export function getFeedLikelihood(url: URL): 'likely' | 'possible' | 'none' {
  const { pathname, search, hostname } = url;
  const pathAndQuery = pathname + search;
  const hasHint = HINT.test(pathAndQuery);
  if (hasHint && OTHER_DOCUMENT.test(pathAndQuery)) return 'none';
  if (hasHint && LIKELY.test(pathAndQuery)) return 'likely';
  const isOnFeedHost = FEED_HOST.test(hostname) || (pathname !== '/' && getHostRole(hostname) === 'feed-host');
  return isOnFeedHost || (hasHint && POSSIBLE.test(pathAndQuery)) ? 'possible' : 'none';
}

/** Matches sitemaps, oEmbed and similar documents, which share media types and extensions with feeds. */
export function isOtherDocument(url: URL): boolean {
  return OTHER_DOCUMENT.test(url.pathname + url.search);
}

/** Whether `url` contains a placeholder that the site's template did not expand. */
export function isTemplateUrl(url: URL): boolean {
  return PLACEHOLDER.test(url.href);
}

/** Counts the path segments that name a section of the site. `/posts.xml` and `/feed/` have none. */
export function getFeedPathDepth({ pathname }: URL): number {
  return pathname.split('/').filter((name) => name && !/^(?:feeds?|rss|atom)$|\./.test(name)).length;
}

/** Whether `feed` covers one article, tag or author, as opposed to the whole publisher or a section. */
export function isSubfeedUrl(feed: URL, page: URL): boolean {
  if (SUBFEED.test(feed.pathname + feed.search)) return !NOT_SUBFEED.test(feed.pathname);
  const path = page.pathname.replace(/\/$/, '');
  const isUnderPage =
    feed.host === page.host && ['/', '.'].some((separator) => feed.pathname.startsWith(path + separator));
  return isUnderPage && ARTICLE.test(path) && !NOT_ARTICLE.test(path);
}
