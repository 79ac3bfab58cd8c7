import { parsePeriodMs, parseTimeBound } from '../common/duration.js';
import { UsageError } from '../common/errors.js';
import { normalizeLanguageCode } from '../store/catalog/language-code.js';
import type { FeedQuery } from '../store/search/query.js';
import type { Clause } from '../store/search/term-matching.js';
import {
  type CatalogFilter,
  FEED_KINDS,
  FEED_ORDERS,
  FEED_STATES,
  FREQUENCIES,
  type OneOrMore,
  POSTS_PER_WEEK,
  toArray,
} from './filter.js';
import { parseSearch } from './query-parser.js';
import { createKindTerm, createLanguageTerm, createTagTerm } from './text/index-terms.js';

const MAX_VALUES = 100;

export function validateChoice(name: string, value: string | undefined, choices: readonly string[]): void {
  if (value !== undefined && !choices.includes(value))
    throw new UsageError(`${name} must be one of ${choices.join(', ')}, got "${value}"`);
}

const splitAtCommas = (text: string) => text.split(',');

/** A tag may contain a comma, so one that a space follows, or that is inside double quotes, separates nothing. */
function splitTags(text: string): string[] {
  const quotedTag = /^"(.*)"$/s.exec(text.trim())?.[1];
  return quotedTag === undefined ? text.split(/,(?!\s)/) : [quotedTag];
}

/** Returns the values of filter `name`, given as an array, as comma-separated text, or both. */
function parseValues(name: string, input: OneOrMore<string> | undefined, split = splitAtCommas): string[] {
  const values = toArray(input).flatMap((text) => split(text).flatMap((value) => value.trim() || []));
  if (values.length > MAX_VALUES)
    throw new UsageError(`${name} may have at most ${MAX_VALUES} values, got ${values.length}`);
  if (values.length === 0 && toArray(input).length > 0) throw new UsageError(`${name} needs a value`);
  return values;
}

function parseChoices<Choice extends string>(
  name: string,
  input: OneOrMore<string> | undefined,
  choices: readonly Choice[],
): Choice[] {
  const values = parseValues(name, input).map((value) => value.toLowerCase());
  for (const value of values) validateChoice(name, value, choices);
  return values as Choice[];
}

function parseLanguage(language: string): string | null {
  if (language.toLowerCase() === 'unknown') return null;
  const code = normalizeLanguageCode(language);
  if (code === null) throw new UsageError(`"${language}" is not a language; expected a code such as de or pt`);
  return code;
}

const createOrClause = (terms: string[]): Clause[] =>
  terms.length > 0 ? [terms.map((text) => ({ terms: [{ text }] }))] : [];

/** Validates `filter` and converts it to a store query. */
export function buildFeedQuery(filter: CatalogFilter, now: number): FeedQuery {
  const { activeWithin, addedSince, sort = 'best', limit, sample } = filter;
  validateChoice('sort', sort, FEED_ORDERS);
  for (const [name, count] of Object.entries({ limit, sample })) {
    if (count !== undefined && !(Number.isSafeInteger(count) && count > 0))
      throw new UsageError(`${name} must be a positive integer, got ${count}`);
  }
  if (filter.seed !== undefined && sample === undefined) throw new UsageError('seed needs sample');
  const { clauses, excluded } = parseSearch(filter.search ?? '');
  const languages = parseValues('language', filter.language).map(parseLanguage);
  // The index has no term for an unknown language.
  const languageTerms = languages.every((code) => code !== null) ? languages.map(createLanguageTerm) : [];
  const kinds = parseChoices('kind', filter.kind, FEED_KINDS);
  // `a,b` also matches the one tag that is spelled so.
  const tags = new Set([...parseValues('tag', filter.tag, splitTags), ...toArray(filter.tag)].map(createTagTerm));
  const canRank = clauses.length > 0 || toArray(filter.like).length > 0;
  return {
    isLive: filter.live,
    excludesFailed: filter.failed === false,
    excludesAdult: filter.adult === false,
    activeSince: activeWithin === undefined ? undefined : Math.max(Math.floor(now - parsePeriodMs(activeWithin)), 1),
    addedSince: addedSince === undefined ? undefined : Math.floor(parseTimeBound(addedSince, now)),
    languages,
    kinds,
    states: parseChoices('state', filter.state, FEED_STATES),
    postsPerWeek: parseChoices('frequency', filter.frequency, FREQUENCIES).map((name) => POSTS_PER_WEEK[name]),
    clauses: [...clauses, ...createOrClause([...tags])],
    excluded,
    facets: [...createOrClause(languageTerms), ...createOrClause(kinds.map(createKindTerm))],
    order: sort === 'best' && !canRank ? 'popular' : sort,
  };
}
