import { UsageError } from '../common/errors.js';
import { type Clause, getClauseTerms, type Match, type SearchTerm } from '../store/search/term-matching.js';
import { isBareDomain } from '../url/parse.js';
import { getFeedKey } from '../url/variants.js';
import { createLanguageTerm, createSiteTerm, getUrlOwner, stripMirrorLabel } from './text/index-terms.js';
import { getAllStemTerms, getStopWordLanguages } from './text/stemming.js';
import {
  getWordTerms,
  isUnspacedScript,
  joinCompounds,
  normalizeText,
  splitWords,
  stripClitics,
} from './text/tokenizer.js';

/** A feed must match all `clauses` and none of `excluded`. */
export type ParsedSearch = {
  clauses: Clause[];
  excluded: Match[];
  /** The subset of `clauses` that are plain words. A related feed need not match these. */
  wordClauses: Clause[];
  /** The search without its exclusions, URLs and operators. */
  text: string;
};

type Token = { text: string; matches: Match[]; kind: 'words' | 'literal' | 'url'; isExcluded: boolean };

/** A quoted phrase, whose closing quote may be missing, or a run of other characters. A leading minus negates it. */
const TOKEN = /(?<minus>(?<=^|\s)-)?(?:["“”„«»](?<quoted>[^"“”„«»]*)["“”„«»]?|(?<bare>[^\s"“”„«»]+))/g;
const SCHEME = /^(?:https?|feed):/i;
const FILE_NAME = /^[^/]*\.(?:xml|rss|atom|rdf|json|php|html?)$/i;
const ENCLOSED_TEXT = /^[\s"'“”„«»‘’`(<[]*(.*?)[\s"'“”„«»‘’`)>\],.;:!?]{0,8}$/s;
export const MAX_SEARCH_LENGTH = 500;
/** These bound the cost of one search. The index reads all postings of a prefix. */
const SEARCH_LIMITS = { stemmedWordCount: 48, prefixCount: 8 };

/**
 * A word in an unspaced script may end inside a run of indexed text, so its last character needs no term of its own.
 */
function getFinalWordTerms(word: string, isPrefix: boolean): SearchTerm[] {
  const terms = getWordTerms(word);
  if (!isUnspacedScript(word)) return terms.map((text) => ({ text, isPrefix }));
  return terms.length === 1
    ? terms.map((text) => ({ text, isPrefix: true }))
    : terms.slice(0, -1).map((text) => ({ text }));
}

function parsePhrase(text: string): Match {
  const words = splitWords(text);
  const last = words.pop();
  const finalTerms = last ? getFinalWordTerms(last, text.trimEnd().endsWith('*')) : [];
  return { terms: [...words.flatMap(getWordTerms).map((term) => ({ text: term })), ...finalTerms], isPhrase: true };
}

/** Matches all words of `text`, in any position and inflection. A `*` makes the preceding word a prefix. */
function parseWords(text: string): Match {
  const terms = text.split('*').flatMap((part, partIndex, parts) =>
    splitWords(part).flatMap((word, index, words) => {
      const isPrefix = partIndex < parts.length - 1 && index === words.length - 1;
      const stems = isPrefix ? [] : getAllStemTerms(word);
      return getFinalWordTerms(word, isPrefix).map((term) => (stems.length > 0 ? { ...term, stems } : term));
    }),
  );
  return { terms };
}

/** Returns the URL that `text`, a search or one of its tokens, consists of, without the punctuation around it. */
export function extractUrl(text: string): string | undefined {
  const url = ENCLOSED_TEXT.exec(text)?.[1] ?? '';
  const isUrl = !/[\s*]/.test(url) && (SCHEME.test(url) || (isBareDomain(url) && !FILE_NAME.test(url)));
  return isUrl && getUrlOwner(url).publisher ? url : undefined;
}

function parseUrl(url: string): Match[] {
  const { publisher = '' } = getUrlOwner(url);
  const siteMatches = [...new Set([publisher, stripMirrorLabel(publisher)])].map((name) => ({
    terms: [{ text: createSiteTerm(name) }],
  }));
  // Without a scheme it may be a name, such as `node.js`.
  return SCHEME.test(url) ? siteMatches : [...siteMatches, parsePhrase(url)];
}

function parseBareToken(token: string): Match[] {
  const text = getFeedKey(token);
  const [normalized, joined, stripped] = [normalizeText(text), joinCompounds(text), stripClitics(text)];
  if (joined === normalized) return [parseWords(text)];
  return [stripped === normalized ? parsePhrase(text) : parseWords(stripped), parseWords(joined)];
}

function parseToken({ groups: { minus, quoted, bare = '' } = {} }: RegExpExecArray): Token {
  const text = quoted ?? bare;
  const url = extractUrl(text);
  const matches = url ? parseUrl(url) : quoted === undefined ? parseBareToken(bare) : [parsePhrase(quoted)];
  return {
    text,
    matches: matches.filter(({ terms }) => terms.length > 0),
    kind: url ? 'url' : quoted === undefined && !bare.includes('*') ? 'words' : 'literal',
    isExcluded: Boolean(minus),
  };
}

/** Groups the required tokens that `OR` joins. */
function groupAlternatives(tokens: readonly Token[]): Token[][] {
  const groups: Token[][] = [];
  let pendingGroup: Token[] | undefined;
  for (const [index, token] of tokens.entries()) {
    const isOr = token.text === 'OR' && token.kind === 'words';
    if (token.isExcluded) continue;
    if (pendingGroup) {
      pendingGroup.push(token);
      pendingGroup = undefined;
    } else if (isOr && tokens[index - 1]?.isExcluded === false && tokens[index + 1]?.isExcluded === false) {
      pendingGroup = groups.at(-1);
    } else groups.push([token]);
  }
  return groups;
}

/** Returns the languages in which `group` is a stop word. Those in `IT jobs` and `vitamin a` are names instead. */
function getOptionalLanguages(group: readonly Token[], isLast: boolean, hasLowerCase: boolean): readonly string[] {
  const [{ text, kind }] = group as [Token];
  const [word = '', ...otherWords] = splitWords(text);
  const isName =
    word.length === 1 ? isLast : hasLowerCase && text === text.toUpperCase() && text !== text.toLowerCase();
  return group.length > 1 || kind !== 'words' || otherWords.length > 0 || isName ? [] : getStopWordLanguages(word);
}

function validateCost(clauses: readonly Clause[]): void {
  const terms = getClauseTerms(clauses);
  const counts = [
    ['words', terms.filter(({ stems }) => stems).length, SEARCH_LIMITS.stemmedWordCount],
    ['prefixes', terms.filter(({ isPrefix }) => isPrefix).length, SEARCH_LIMITS.prefixCount],
  ] as const;
  for (const [name, count, maxCount] of counts)
    if (count > maxCount) throw new UsageError(`search may have at most ${maxCount} ${name}, got ${count}`);
}

/** Parses `search`, ignoring characters without meaning. Throws if it has no word or exceeds a limit. */
export function parseSearch(search: string): ParsedSearch {
  if (search.length > MAX_SEARCH_LENGTH)
    throw new UsageError(`search may have at most ${MAX_SEARCH_LENGTH} characters, got ${search.length}`);
  const tokens = [...search.matchAll(TOKEN)].map(parseToken).filter(({ matches }) => matches.length > 0);
  if (tokens.length === 0 && search.trim()) throw new UsageError(`search needs a letter or a digit, got "${search}"`);
  const groups = groupAlternatives(tokens);
  const optionalLanguages = groups.map((group, index) =>
    getOptionalLanguages(group, index === groups.length - 1, search !== search.toUpperCase()),
  );
  const hasContentWord = optionalLanguages.some((languages) => languages.length === 0);
  const clauses: Clause[] = [];
  const wordClauses: Clause[] = [];
  for (const [index, group] of groups.entries()) {
    const languages = (hasContentWord && optionalLanguages[index]) || [];
    // `die` is optional only in German feeds. An English or non-ASCII stop word has no such second meaning.
    if (languages.includes('en') || (languages.length > 0 && /[^ -~]/.test(group[0]?.text ?? ''))) continue;
    const clause = [
      ...group.flatMap(({ matches }) => matches),
      ...languages.map((language) => ({ terms: [{ text: createLanguageTerm(language) }] })),
    ];
    clauses.push(clause);
    if (group.every(({ kind }) => kind === 'words')) wordClauses.push(clause);
  }
  const excluded = tokens.flatMap(({ isExcluded, matches }) => (isExcluded ? matches : []));
  validateCost([...clauses, excluded]);
  const text = groups.flat().flatMap((token) => (token.kind === 'url' ? [] : token.text));
  return { clauses, excluded, wordClauses, text: text.join(' ') };
}
