// The index terms of an archived item. The analysis is the catalog's.
import {
  createLanguageTerm,
  createSiteTerm,
  createTagTerm,
  getPublisherAndDomain,
  getUrlOwner,
} from '../../search/text/index-terms.js';
import { addTermPrefix, analyzeTexts } from '../../search/text/text-terms.js';
import type { ArchiveFeedRow, NewArchiveItem } from '../../store/follow/archive.js';
import { ANY_ITEM_TERM } from '../../store/follow/archive-search.js';
import { TITLE_PREFIX } from '../../store/search/term-matching.js';

/** Prefixes the words that a text repeats, which rank between those of the title and the others. */
const REPEATED_PREFIX = TITLE_PREFIX.repeat(2);
/** In characters. These bound the size of one item's index entry. */
export const MAX_INDEXED_LENGTHS = { title: 1000, text: 100_000 };

export const createFeedTerm = (feedId: number) => `:feed:${feedId}`;
export const createCategoryTerm = (category: string) => `:category${createTagTerm(category)}`;

/** Returns a function that computes the space-delimited terms of an item of `feed`. */
export function createTermGenerator(
  feed: Pick<ArchiveFeedRow, 'id' | 'url' | 'category' | 'language_code'>,
): (item: Pick<NewArchiveItem, 'title' | 'link' | 'author' | 'text'>) => string {
  const language = feed.language_code;
  const getSiteTerms = (publisher?: string) => getPublisherAndDomain(publisher).map(createSiteTerm);
  const feedSiteTerms = getSiteTerms(getUrlOwner(feed.url).publisher);
  const feedTerms = [createFeedTerm(feed.id), createCategoryTerm(feed.category), ...feedSiteTerms];
  if (language) feedTerms.push(createLanguageTerm(language));
  const fieldTermsByPublisher = new Map<string | undefined, string>();
  const joinFieldTerms = (publisher?: string) => [...new Set([...feedTerms, ...getSiteTerms(publisher)])].join(' ');
  return (item) => {
    const title = analyzeTexts([item.title?.slice(0, MAX_INDEXED_LENGTHS.title)], language);
    const author = analyzeTexts([item.author?.slice(0, MAX_INDEXED_LENGTHS.title)], language);
    const text = analyzeTexts([item.text.slice(0, MAX_INDEXED_LENGTHS.text)], language);
    const { publisher } = item.link ? getUrlOwner(item.link) : {};
    const fieldTerms = fieldTermsByPublisher.getOrInsertComputed(publisher, joinFieldTerms);
    // A term that no phrase contains follows each text, so that no phrase matches across two.
    const literalTerms = [title, author, text].reduce((all, part) => `${all}${part.literalTerms} ${ANY_ITEM_TERM}`, '');
    const titleTerms = addTermPrefix(title.literalTerms + title.otherTerms, TITLE_PREFIX);
    const otherTerms = title.otherTerms + author.otherTerms + text.otherTerms;
    const repeatedTerms = addTermPrefix(text.repeatedTerms, REPEATED_PREFIX);
    return `${literalTerms}${titleTerms}${otherTerms}${repeatedTerms} ${fieldTerms} `;
  };
}
