/** @import { FeedCounts } from '../../src/search/select-feeds.js' */

import { MAX_QUERY_LENGTH, queryApi, updateParameters } from '../common/api-client.js';
import { createElement, getElement, setLinkTarget, setText } from '../common/dom.js';
import { formatCount, formatError, pluralize } from '../common/format.js';
import { showError, showMessage } from '../common/messages.js';

/**
 * Saves the export only once it is complete. A navigation would replace the page with the browser's error page.
 * @param {URLSearchParams} query
 * @param {number} [expectedCount]
 */
async function downloadExport(query, expectedCount) {
  showError('download');
  showMessage('download', 'Downloading…', 'warning');
  try {
    const { headers, body } = await queryApi('export', query);
    const href = URL.createObjectURL(body);
    createElement('a', { href, download: `feeds.${query.get('format')}` }).click();
    setTimeout(() => URL.revokeObjectURL(href), 60_000);
    const feedCount = Number(headers.get('x-feed-count'));
    const warning = `The catalog has just changed, so the file has ${pluralize(feedCount, 'feed')}.`;
    showMessage('download', feedCount === (expectedCount ?? feedCount) ? '' : warning, 'warning');
  } catch (error) {
    showMessage('download', '', 'warning');
    showError('download', `The download failed. ${formatError(error)}`);
  }
}

export function clearDownloadMessages() {
  showMessage('download', '', 'warning');
  showError('download');
}

/**
 * Sets the link `id` to download the export for `query`, or disables it if `query` is undefined.
 * @param {string} id
 * @param {URLSearchParams} [query]
 * @param {number} [expectedCount] The feed count that the link's label states.
 */
export function setExportLink(id, query, expectedCount) {
  const link = getElement(id, HTMLAnchorElement);
  setLinkTarget(link, query && (String(query).length > MAX_QUERY_LENGTH ? '#' : `api/export?${query}`));
  link.onclick = (event) => {
    event.preventDefault();
    if (query) downloadExport(query, expectedCount);
  };
}

/**
 * Sets the download links to the results of `query`, or disables them if `query` is undefined.
 * @param {URLSearchParams} [query]
 * @param {FeedCounts} [counts]
 */
export function updateDownloadLinks(query, counts) {
  // With `maxId`, a file omits the feeds that were added after its label was counted.
  const maxId = counts ? String(counts.maxId) : '';
  const { total = 0, failed = 0 } = counts ?? {};
  const failedText = failed > 0 ? `, without ${formatCount(failed)} that failed` : '';
  setText('opml', counts ? `OPML (${pluralize(total - failed, 'feed')}${failedText})` : 'OPML');
  setText('csv', counts ? `CSV (${pluralize(total, 'feed')})` : 'CSV');
  setExportLink('opml', query && updateParameters(query, { format: 'opml', maxId }), counts && total - failed);
  setExportLink('csv', query && updateParameters(query, { format: 'csv', maxId }), counts && total);
  const hasFeedUrl = query && String(query).length <= MAX_QUERY_LENGTH;
  setLinkTarget(
    getElement('search-feed', HTMLAnchorElement),
    hasFeedUrl && `api/new.xml?${updateParameters(query, { sort: '' })}`,
  );
}
