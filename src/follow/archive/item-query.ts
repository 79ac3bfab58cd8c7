import { parseTimeBound } from '../../common/duration.js';
import { UsageError } from '../../common/errors.js';
import { toArray } from '../../search/filter.js';
import { validateChoice } from '../../search/query-builder.js';
import { parseSearch } from '../../search/query-parser.js';
import { getFirstItemId } from '../../store/follow/archive.js';
import { type ItemQuery, listArchiveFeeds } from '../../store/follow/archive-search.js';
import { type Clause, restrictToTitle } from '../../store/search/term-matching.js';
import type { Store } from '../../store/store.js';
import { stripCredentials } from '../../url/redact.js';
import { parseUserUrl } from '../../url/user-input.js';
import { getDuplicateKey, stripWww } from '../../url/variants.js';
import { createCategoryTerm, createFeedTerm } from './item-terms.js';
import { ITEM_ORDERS, type ItemFilter } from './item-types.js';

/** `tiers` are disjoint, and in rank order. `searchClauses` are those of the search words alone. */
export type ItemSearch = { all: ItemQuery; tiers: ItemQuery[]; searchClauses: Clause[] };

/** No feed has this id. */
const MISSING_FEED_ID = 0;

const createTermClause = (terms: readonly string[]): Clause => terms.map((text) => ({ terms: [{ text }] }));

type ArchiveFeed = Awaited<ReturnType<typeof listArchiveFeeds>>[number];

/** Returns a test of whether `reference` is a feed's name, its URL, or the domain of its URL. */
function createFeedPredicate(reference: string): (feed: ArchiveFeed) => boolean {
  const lowerCaseName = reference.trim().toLowerCase();
  const href = parseUserUrl(reference);
  const url = href ? new URL(stripCredentials(href)) : undefined;
  const domain = url && url.href === `${url.origin}/` ? `.${stripWww(url.host)}` : undefined;
  const matchesUrl = (feedUrl: string | null) => {
    if (!url || !feedUrl) return false;
    if (domain) return `.${new URL(feedUrl).host}`.endsWith(domain);
    return getDuplicateKey(stripCredentials(feedUrl)) === getDuplicateKey(url.href);
  };
  return (feed) =>
    [feed.name, feed.title].some((name) => name?.toLowerCase() === lowerCaseName) ||
    [feed.url, feed.moved_to].some(matchesUrl);
}

async function buildFeedClause(store: Store, references: readonly string[]): Promise<Clause> {
  const predicates = references.map(createFeedPredicate);
  const feeds = (await store.execute(listArchiveFeeds)).filter((feed) => predicates.some((matches) => matches(feed)));
  return createTermClause([MISSING_FEED_ID, ...feeds.map(({ id }) => id)].map(createFeedTerm));
}

function parseIdBound(name: string, bound: string | Date, now: number): number {
  const time = parseTimeBound(bound, now);
  if (Number.isNaN(time)) throw new UsageError(`${name} is an invalid Date`);
  return getFirstItemId(time);
}

/** Validates `filter`, and converts it to queries of the index. */
export async function buildItemSearch(store: Store, filter: ItemFilter, now: number): Promise<ItemSearch> {
  const { search = '', since, until, sort, limit } = filter;
  validateChoice('sort', sort, ITEM_ORDERS);
  if (limit !== undefined && !(Number.isSafeInteger(limit) && limit > 0))
    throw new UsageError(`limit must be a positive integer, got ${limit}`);
  const { clauses, excluded: excludedMatches } = parseSearch(search);
  const [categories, feeds] = [toArray(filter.category), toArray(filter.feed)];
  const filterClauses = [
    ...(categories.length > 0 ? [createTermClause(categories.map(createCategoryTerm))] : []),
    ...(feeds.length > 0 ? [await buildFeedClause(store, feeds)] : []),
  ];
  const createQuery = (required: Clause[], higherTier?: Clause[]): ItemQuery => ({
    clauses: [...required, ...filterClauses],
    excluded: [...(excludedMatches.length > 0 ? [[excludedMatches]] : []), ...(higherTier ? [higherTier] : [])],
    minId: since === undefined ? 0 : parseIdBound('since', since, now),
    endId: until === undefined ? Number.MAX_SAFE_INTEGER : parseIdBound('until', until, now),
  });
  const all = createQuery(clauses);
  if (sort !== 'best' || clauses.length === 0) return { all, tiers: [all], searchClauses: clauses };
  const inTitle = clauses.map(restrictToTitle);
  // A repeated word has the title's prefix twice. Repeated words have no order, so they match no phrase.
  const inTitleOrRepeated = inTitle.map((clause) => [
    ...clause,
    ...restrictToTitle(clause.filter(({ isPhrase, terms }) => !isPhrase || terms.length === 1)),
  ]);
  const tiers = [
    createQuery(inTitle),
    createQuery(inTitleOrRepeated, inTitle),
    createQuery(clauses, inTitleOrRepeated),
  ];
  return { all, tiers, searchClauses: clauses };
}
