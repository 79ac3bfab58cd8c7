import { readDataFile } from '../../common/package-files.js';
import type { Feed, Item } from '../../feed/model.js';

type PatternListName = 'words' | 'titles' | 'columnTitles' | 'itemTitles' | 'addresses' | 'addressWords' | 'itemLinks';

const rules = readDataFile<Record<PatternListName, string[]>>('comments');
const compilePatterns = (list: PatternListName) => new RegExp(rules[list].join('|'), 'i');
const WORD = compilePatterns('words');
const TITLE = compilePatterns('titles');
const COLUMN_TITLE = compilePatterns('columnTitles');
const ITEM_TITLE = compilePatterns('itemTitles');
const COMMENTS_URL = compilePatterns('addresses');
const COMMENTS_URL_WORD = compilePatterns('addressWords');
const ITEM_LINK = compilePatterns('itemLinks');
const PAGE_FRAGMENT_LINK = /#[^#\d]*\d|\w\/comments\/\d+\/?$/;
/** WordPress serves an article's comments at its URL plus `feed/`. */
const ARTICLE_FEED_PATH = /(?:\/\d{4}\/[^?]+|-[^/-]+-[^/-]+)\/feed(?:\/atom)?\/?$/;
const MAX_SAMPLED_ITEM_COUNT = 20;
const MAX_SAMPLED_TEXT_LENGTH = 500;

/** Only a `certain` feed is dropped without a request. A `likely` one is kept only if its items are articles. */
export type CommentsLikelihood = 'certain' | 'likely' | 'possible' | 'none';

const isCommentsTitle = (name: string) => TITLE.test(name) && !COLUMN_TITLE.test(name);

/**
 * Estimates from `url` and the page's `label` for it whether a feed holds comments. A column named "Comment" is not
 * `certain`.
 */
export function getCommentsLikelihood(url: URL, label = ''): CommentsLikelihood {
  // WordPress generates "Site » Comments Feed", in which the site name is irrelevant.
  const isGenerated = label.includes('»');
  const name = label.slice(label.lastIndexOf('»') + 1).trim();
  const pathAndQuery = url.pathname + url.search;
  if (isCommentsTitle(name)) return 'certain';
  if (COMMENTS_URL.test(pathAndQuery)) {
    const mayNameColumn = !isGenerated && name !== '' && (/^comments$/i.test(name) || !WORD.test(name));
    return mayNameColumn && pathAndQuery.includes('/comments/feed') ? 'likely' : 'certain';
  }
  if (COMMENTS_URL_WORD.test(pathAndQuery)) return 'possible';
  if (isGenerated && TITLE.test(name)) return 'certain';
  return WORD.test(name) ? 'possible' : 'none';
}

const matchesPattern = (pattern: RegExp, text = '') => pattern.test(text.slice(0, MAX_SAMPLED_TEXT_LENGTH));
const linksToComment = ({ link, id }: Item) => matchesPattern(ITEM_LINK, link) || matchesPattern(ITEM_LINK, id);
const looksLikeComment = ({ isReply, title }: Item) => isReply === true || matchesPattern(ITEM_TITLE, title);

function isTrueForMajority(items: readonly Item[], predicate: (item: Item) => boolean): boolean {
  return items.filter(predicate).length * 2 > items.length;
}

function haveFragmentLinks(items: readonly Item[]): boolean {
  const pages = new Set(items.map(({ link }) => link?.split('#')[0]));
  const shareOnePage = items.length > 1 && pages.size === 1 && !pages.has(undefined);
  return shareOnePage || isTrueForMajority(items, ({ link }) => matchesPattern(PAGE_FRAGMENT_LINK, link));
}

function isArticleFeed({ link = '' }: Feed, url: URL): boolean {
  return (
    url.href.startsWith(link) && /^\/?feed\b/.test(url.href.slice(link.length)) && ARTICLE_FEED_PATH.test(url.pathname)
  );
}

/** Classifies a parsed feed by its items. A keyword counts only if the items agree or there are none. */
export function isCommentsFeed(feed: Feed, url: URL, likelihood: CommentsLikelihood): boolean {
  const title = feed.title?.slice(0, MAX_SAMPLED_TEXT_LENGTH) ?? '';
  const items = feed.items.slice(0, MAX_SAMPLED_ITEM_COUNT);
  if (likelihood === 'certain' || isCommentsTitle(title)) return true;
  if (items.length === 0) {
    const isNamedTwice = likelihood === 'possible' && WORD.test(title);
    return likelihood === 'likely' || isNamedTwice || TITLE.test(title) || isArticleFeed(feed, url);
  }
  if (isTrueForMajority(items, linksToComment) || items.every(looksLikeComment)) return true;
  const isSuspect = likelihood !== 'none' || WORD.test(title);
  return isSuspect && (isTrueForMajority(items, looksLikeComment) || haveFragmentLinks(items));
}
