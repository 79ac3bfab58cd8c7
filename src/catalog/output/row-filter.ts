import { type FeedFilter, isRestrictiveFilter, pickFilter } from '../../search/filter.js';
import { buildFeedQuery } from '../../search/query-builder.js';
import { computeFeedTerms } from '../../search/text/index-terms.js';
import { loadLanguageDetector } from '../../search/text/language-detection.js';
import { findMatchingFeedsByUrl, needsIndex, needsLanguage } from '../../store/search/query.js';
import { createTextPredicate } from '../../store/search/term-matching.js';
import type { Db } from '../../store/store.js';

/** Returns the subset of `hrefs` whose catalog feeds pass the filter. */
export type RowFilter = (db: Db, hrefs: readonly string[]) => Promise<Set<string>>;

/** Filters as an export does, but works on feeds that were just saved, before indexing and language detection. */
export async function createRowFilter(options: FeedFilter): Promise<RowFilter> {
  const filter = pickFilter(options);
  if (!isRestrictiveFilter(filter)) return async (_, hrefs) => new Set(hrefs);
  const detectLanguage = needsLanguage(buildFeedQuery(filter, Date.now())) ? await loadLanguageDetector() : undefined;
  return async (db, hrefs) => {
    // A crawl may run for weeks, so relative periods are resolved on each call.
    const query = buildFeedQuery(filter, Date.now());
    const matchesTerms = createTextPredicate(query.clauses, query.excluded);
    const passing = (await findMatchingFeedsByUrl(db, hrefs, { ...query, languages: [] })).filter((feed) => {
      const language = (feed.needs_language === 1 && detectLanguage?.(feed)) || feed.language_code;
      if (query.languages.length > 0 && !query.languages.includes(language)) return false;
      return !needsIndex(query) || matchesTerms(computeFeedTerms({ ...feed, language_code: language }));
    });
    return new Set(passing.map((feed) => feed.rss_href));
  };
}
