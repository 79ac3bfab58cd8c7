/** @import { FeedPage } from '../../src/search/search.js' */

import { getJson, updateParameters } from '../common/api-client.js';

/** @type {(query: URLSearchParams, signal: AbortSignal) => Promise<FeedPage>} */
export const fetchFeedPage = (query, signal) => getJson('feeds', query, { signal });

/**
 * Returns the first page and the query that gave it. If no feed has the words as typed, the last word may be incomplete,
 * so it is tried as a prefix. That test ignores the filters, so that a filter never widens the search.
 * @param {URLSearchParams} query
 * @param {AbortSignal} signal
 */
export async function fetchFirstPage(query, signal) {
  const result = { query, page: await fetchFeedPage(query, signal) };
  const search = query.get('search') ?? '';
  const hasMatches = result.page.feeds.length > 0 && !result.page.correction;
  if (hasMatches || !/(?:^|\s)[\p{L}\p{N}]+$/u.test(search)) return result;
  const unfiltered = await fetchFeedPage(new URLSearchParams({ search, adult: 'true', limit: '1' }), signal);
  if (unfiltered.feeds.length > 0) return result;
  const prefixQuery = updateParameters(query, { search: `${search}*`, related: '' });
  const prefixPage = await fetchFeedPage(prefixQuery, signal);
  return prefixPage.feeds.length > 0 ? { query: prefixQuery, page: prefixPage } : result;
}
