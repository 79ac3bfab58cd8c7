import { getFirstPathSegment, parseAndClassifyLink } from '../../discovery/classify-link.js';
import type { Headline } from '../../feed/row.js';
import { type FeedTerms, TITLE_PREFIX } from '../../store/search/term-matching.js';
import { getSite } from '../../url/site.js';
import { getFeedKey } from '../../url/variants.js';
import { addTermPrefix, analyzeTexts } from './text-terms.js';
import { getTextTerms, joinCompounds } from './tokenizer.js';

const MAX_NAME_LENGTH = 200;
const MAX_TAGS = 200;
/** In characters. These bound the size of one feed's index entry. */
const MAX_INDEXED_LENGTHS = { title: 300, subtitle: 1000, tags: 2000, url: 300 };

/** Field terms start with a colon. Punctuation is escaped, so that `C`, `C++` and `C#` stay distinct tags. */
function createFieldTerm(field: string, name: string): string {
  const folded = name.trim().normalize('NFC').toLowerCase().slice(0, MAX_NAME_LENGTH);
  const escapeCharacter = (character: string) => `_${character === ' ' ? '' : character.codePointAt(0)?.toString(36)}`;
  return `:${field}:${folded.replace(/[^\p{L}\p{N}]/gu, escapeCharacter)}`;
}

export const createTagTerm = (tag: string) => createFieldTerm('tag', tag);
export const createSiteTerm = (name: string) => createFieldTerm('site', name);
/** Identifies a complete title, whatever its letter case, accents and punctuation. */
export const createTitleTerm = (title: string) =>
  `:title:${getTextTerms(joinCompounds(title)).join('_').slice(0, MAX_NAME_LENGTH).toWellFormed()}`;
export const createLanguageTerm = (code: string) => `:language:${code}`;
export const createKindTerm = (kind: string) => `:kind:${kind}`;

/** Returns the publisher of `url`, if the URL identifies one, and the publisher's path prefix that contains it. */
export function getUrlOwner(url: string): { publisher?: string; pathPrefix?: string } {
  const link = parseAndClassifyLink(url);
  if (typeof link === 'string' || !link.publisher) return {};
  const pathPrefix = getFirstPathSegment(link);
  return { publisher: link.publisher, pathPrefix: pathPrefix && `${link.publisher}/${pathPrefix}` };
}

/** Returns `publisher` and its registrable domain, since `example.com` should find the feeds of `blog.example.com`. */
export function getPublisherAndDomain(publisher: string | null | undefined): string[] {
  return publisher ? [publisher, getSite(publisher.replace(/[:/].*/, ''))] : [];
}

/** Subdomain labels under which a site serves the same pages. */
const MIRROR_LABEL = /(?<=^|\.)(?:m|mobile|mobil|amp|touch|wap|www\d)\.(?=[^./]+\.[^./])(?<!\/.*)/;

/** Returns `example.com/news` for `m.example.com/news`. */
export const stripMirrorLabel = (publisher: string) => publisher.replace(MIRROR_LABEL, '');

/** The searchable columns of a stored feed. */
export type SearchableFeed = Record<'rss_href' | 'kind', string> &
  Record<
    'title' | 'subtitle' | 'site_href' | 'tags' | 'folders' | 'headlines' | 'language_code' | 'publisher',
    string | null
  >;

function getSiteNames({ rss_href, site_href, publisher }: SearchableFeed): Set<string> {
  const site = site_href ? getUrlOwner(site_href) : {};
  const publishers = new Set([publisher, getUrlOwner(rss_href).publisher, site.publisher]);
  return new Set([...[...publishers].flatMap(getPublisherAndDomain), ...(site.pathPrefix ? [site.pathPrefix] : [])]);
}

const parseJsonArray = <Value>(json: string | null): Value[] => (json ? JSON.parse(json) : []);

/**
 * Returns one indexed column: the literal terms of each of `texts` in order, then their other spellings and their
 * stems in `language`. Two spaces separate these, so that no phrase matches across them.
 */
export function computeColumnTerms(texts: readonly (string | null | undefined)[], language: string | null): string {
  const { literalTerms, otherTerms } = analyzeTexts(texts, language);
  return literalTerms + otherTerms;
}

export function computeFeedTerms(feed: SearchableFeed): FeedTerms {
  const language = feed.language_code;
  const title = feed.title?.slice(0, MAX_INDEXED_LENGTHS.title);
  const tags = parseJsonArray<string>(feed.tags);
  const labels = [...tags, ...parseJsonArray<string | string[]>(feed.folders).flat()]
    .join('\n')
    .slice(0, MAX_INDEXED_LENGTHS.tags);
  const urls = [feed.rss_href, feed.site_href].map(
    (href) => href && getFeedKey(href).slice(0, MAX_INDEXED_LENGTHS.url),
  );
  // Joined so that no phrase matches, or else `example.com` would find `not-example.com`.
  const urlWords = [...new Set(getTextTerms(urls.join(' ')))];
  const fieldTerms = [
    createKindTerm(feed.kind),
    ...(title ? [createTitleTerm(title)] : []),
    ...(feed.language_code ? [createLanguageTerm(feed.language_code)] : []),
    ...tags.slice(0, MAX_TAGS).map(createTagTerm),
    ...[...getSiteNames(feed)].map(createSiteTerm),
  ];
  const subtitle = feed.subtitle?.slice(0, MAX_INDEXED_LENGTHS.subtitle);
  const about = computeColumnTerms([title, subtitle, ...labels.split('\n')], language);
  const headlines = parseJsonArray<Headline>(feed.headlines).map((headline) => headline.title);
  return {
    title: addTermPrefix(computeColumnTerms([title], language), TITLE_PREFIX),
    about: `${about} ${urlWords.join('  ')}  ${fieldTerms.join(' ')} `,
    headlines: computeColumnTerms(headlines, language),
  };
}
