/** @import { FeedPage } from '../../src/search/search.js' */
/** @import { FeedCounts } from '../../src/search/select-feeds.js' */
/** @import { CardActions } from './feed-card.js' */

import { getJson, sleep, updateParameters } from '../common/api-client.js';
import { getElement, setText } from '../common/dom.js';
import { formatCount, pluralize } from '../common/format.js';
import { showMessage } from '../common/messages.js';
import { startPolling } from '../common/polling.js';
import { ResultList } from '../common/result-list.js';
import { updateDownloadLinks } from './downloads.js';
import { renderFeedCard } from './feed-card.js';
import { isFilterParameter } from './filters.js';
import { fetchFeedPage, fetchFirstPage } from './first-page.js';
import { updateSelectionCheckboxes } from './selection.js';

/** A slow count is not started while the user types. */
const COUNT_DEBOUNCE_MS = 500;
const reloadButton = getElement('reload', HTMLButtonElement);

/** The results of one search. The list changes only on request, but its counts follow the catalog. */
export class FeedResults {
  #requestedQuery;
  /** The query that gave the first page. */
  #query;
  #list;
  /** The length of the complete list, if it is known. @type {number | undefined} */
  #listTotal;
  /** The current matches in the catalog. @type {FeedCounts | undefined} */
  #counts;
  #isReordered = false;

  /** @param {URLSearchParams} query @param {CardActions} actions */
  constructor(query, actions) {
    this.#requestedQuery = query;
    this.#query = query;
    /** @type {ResultList<FeedPage>} */
    this.#list = new ResultList({
      fetchPage: (previous, signal) =>
        previous ? this.#fetchNextPage(previous, signal) : this.#fetchFirstPage(signal),
      createCards(page, cards) {
        const shownIds = new Set(cards.map((card) => Number(card.dataset.id)));
        return page.feeds.filter(({ id }) => !shownIds.has(id)).map((feed) => renderFeedCard(feed, actions));
      },
      onRender: () => this.#render(),
    });
  }

  async show() {
    reloadButton.onclick = () => {
      scrollTo(0, 0);
      getElement('count', HTMLElement).focus();
      this.#reload();
    };
    const loading = this.#list.show();
    const { signal } = this.#list;
    await loading;
    if (this.#listTotal === undefined) await sleep(COUNT_DEBOUNCE_MS);
    startPolling(() => this.#updateCounts(), { signal, costFactor: 3 });
  }

  hide() {
    this.#list.hide();
  }

  async #reload() {
    await this.#list.reload();
    await this.#updateCounts();
  }

  /** @param {AbortSignal} signal */
  async #fetchFirstPage(signal) {
    const { query, page } = await fetchFirstPage(this.#requestedQuery, signal);
    this.#query = query;
    this.#listTotal = page.total ?? undefined;
    this.#counts = undefined;
    this.#isReordered = false;
    return page;
  }

  /** @param {FeedPage} previous @param {AbortSignal} signal */
  async #fetchNextPage({ next, cursor }, signal) {
    const page = await fetchFeedPage(updateParameters(this.#query, { offset: String(next), cursor }), signal);
    this.#listTotal = page.total ?? this.#listTotal;
    this.#isReordered ||= page.isRestarted;
    return page;
  }

  async #updateCounts() {
    const { page, signal } = this.#list;
    if (!page) return;
    /** @type {FeedCounts | void} The statistics report an outage. */
    const counts = await getJson('count', updateParameters(this.#query, { sort: '' }), { signal }).catch(() => {});
    if (!counts || signal.aborted || page !== this.#list.page) return;
    const hasChanged = counts.total !== this.#counts?.total;
    this.#counts = counts;
    this.#listTotal ??= counts.total;
    // Reloading an empty list disturbs nothing.
    if (this.#list.cards.length === 0 && counts.total > 0 && hasChanged) {
      await this.#list.reload();
      if (signal.aborted) return;
      this.#counts = this.#list.page?.total === counts.total ? counts : undefined;
    }
    this.#render();
  }

  /** Returns the number of feeds that the list has once all its pages are loaded, if that is known. */
  #getListLength() {
    const { page, cards } = this.#list;
    if (page?.next === null && !page.isCut) return cards.length;
    return this.#listTotal === undefined ? undefined : Math.max(this.#listTotal, cards.length);
  }

  #render() {
    const { page, cards, isLoading } = this.#list;
    const counts = page && this.#counts;
    const hasFilters = this.#requestedQuery.keys().some(isFilterParameter);
    setText('count', page ? this.#formatListLength() : isLoading ? 'Searching…' : '');
    const reloadLabel = page ? this.#formatReloadLabel() : '';
    setText('reload', reloadLabel);
    reloadButton.hidden = !reloadLabel;
    getElement('clear-filters', HTMLElement).hidden = !(page && cards.length === 0 && hasFilters);
    const endText = `The list ends after ${formatCount(cards.length)} feeds. Narrow the search, or download them all.`;
    setText('end', page?.isCut ? endText : '');
    showMessage('search', page && this.#formatSearchNotice(page));
    const unfetchedText = `The filters hide ${pluralize(counts?.unfetched ?? 0, 'feed')} not fetched yet. Run fountain refresh to fetch them.`;
    showMessage('unfetched', counts?.unfetched ? unfetchedText : '');
    updateDownloadLinks(page && this.#query, counts);
    updateSelectionCheckboxes();
  }

  #formatListLength() {
    const length = this.#getListLength();
    if (length === undefined) return `The first ${formatCount(this.#list.cards.length)} feeds`;
    if (length > 0) return pluralize(length, 'feed');
    return this.#requestedQuery.size > 0 ? 'No feed matches.' : 'No feeds yet. Run fountain crawl or fountain import.';
  }

  #formatReloadLabel() {
    const length = this.#getListLength() ?? 0;
    const difference = (this.#counts?.total ?? length) - length;
    if (difference > 0) return `${pluralize(difference, 'new feed')}: show ${difference === 1 ? 'it' : 'them'}`;
    if (difference < 0) return `${pluralize(-difference, 'feed')} removed: update the list`;
    return this.#isReordered ? 'The order has changed: update the list' : '';
  }

  /** @param {FeedPage} page */
  #formatSearchNotice({ correction, searchMode }) {
    const [typed, searched] = [this.#requestedQuery.get('search'), correction ?? this.#query.get('search')];
    return [
      searched !== typed && `No feed has “${typed}”, so these are the results for “${searched}”.`,
      this.#query.has('related') &&
        searchMode === 'words' &&
        'Searching by words only, without the model that finds related feeds.',
    ]
      .filter(Boolean)
      .join(' ');
  }
}
