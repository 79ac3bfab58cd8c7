/** @import { ItemPage } from '../../src/follow/archive/item-types.js' */
/** @import { DayCount } from './day-plot.js' */

import { getJson, requestWithRetries, updateParameters } from '../common/api-client.js';
import { getElement, setChildren, setLinkTarget, setText } from '../common/dom.js';
import { pluralize } from '../common/format.js';
import { showError } from '../common/messages.js';
import { ownerToken } from '../common/owner-token.js';
import { ResultList } from '../common/result-list.js';
import { renderArticleCard } from './article-card.js';
import { addDays, renderDayPlot, sumCounts } from './day-plot.js';

const EMPTY_ARCHIVE_TEXT = 'No articles yet. Follow feeds with fountain add, and keep fountain run running.';

/** The articles that match one search, and the plot of their days. */
export class ArticleResults {
  /** Omits the selected day, so that the plot and the feed cover the other days too. */
  #query;
  #selectedDay;
  #changeFilters;
  #list;
  /** @type {DayCount[] | undefined} */
  #days;

  /** @param {URLSearchParams} parameters @param {(changes: Record<string, string>) => void} changeFilters */
  constructor(parameters, changeFilters) {
    const day = parameters.get('day');
    this.#query = updateParameters(parameters, { day: '', sort: '' });
    this.#selectedDay = day;
    this.#changeFilters = changeFilters;
    const listQuery = updateParameters(parameters, day ? { day: '', since: day, until: addDays(day, 1) } : {});
    /** @type {ResultList<ItemPage>} */
    this.#list = new ResultList({
      fetchPage: (previous, signal) =>
        getJson('items', updateParameters(listQuery, { cursor: previous?.next ?? '' }), { signal }),
      createCards: ({ items }) => items.map((item) => renderArticleCard(item, (feed) => changeFilters({ feed }))),
      onRender: () => this.#render(),
    });
  }

  async show() {
    showError('plot');
    const loading = this.#list.show();
    const { signal } = this.#list;
    await loading;
    if (this.#days || !this.#list.page) return;
    /** @type {() => Promise<{ days: DayCount[] }>} */
    const fetchDays = () => getJson('items/days', this.#query, { signal });
    const response = await requestWithRetries(fetchDays, signal, (message) => showError('plot', message));
    if (!response) return;
    showError('plot');
    this.#days = response.days;
    this.#render();
  }

  hide() {
    this.#list.hide();
  }

  #render() {
    const { page, isLoading } = this.#list;
    setText('count', page ? this.#formatCount(page) : isLoading ? 'Searching…' : '');
    const feedQuery = updateParameters(this.#query, { token: ownerToken ?? '' });
    setLinkTarget(getElement('search-feed', HTMLAnchorElement), page && `api/items.xml?${feedQuery}`);
    // The previous plot stays, dimmed, while the next loads, so that the list does not shift.
    const isPending = !this.#days && Boolean(page || isLoading);
    getElement('plot').setAttribute('aria-busy', String(isPending));
    if (isPending) return;
    const onSelect = (/** @type {string} */ day) => this.#changeFilters({ day: day === this.#selectedDay ? '' : day });
    const plot = renderDayPlot(this.#days ?? [], this.#selectedDay, onSelect);
    getElement('plot', HTMLElement).hidden = !plot;
    setChildren(getElement('days'), plot);
  }

  /** @param {ItemPage} page */
  #formatCount(page) {
    const { length } = this.#list.cards;
    if (length === 0) return this.#query.size > 0 || this.#selectedDay ? 'No article matches.' : EMPTY_ARCHIVE_TEXT;
    if (page.next === null) return pluralize(length, 'article');
    const total = sumCounts((this.#days ?? []).filter(({ day }) => day === (this.#selectedDay ?? day)));
    return total > length ? pluralize(total, 'article') : `The first ${pluralize(length, 'article')}`;
  }
}
