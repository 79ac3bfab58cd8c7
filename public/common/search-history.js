import { getElement } from './dom.js';

/** @typedef {{ show(): void, hide(): void }} Results */
/**
 * @template Data
 * @typedef {object} SearchView `Data` is the part of a search that is too long for a URL.
 * @property {(data: Data | undefined, editedName?: string) => [URLSearchParams, Data?]} readForm
 * @property {(query: URLSearchParams, data?: Data) => void} writeForm
 * @property {(data?: Data) => Results} createResults Creates the results of the search in the form.
 */

const DEBOUNCE_MS = 150;
/** After a pause of this length, a keystroke starts a new history entry. */
const EDIT_TIMEOUT_MS = 10_000;
const MAX_CACHED_RESULTS = 20;

/**
 * Synchronizes the URL, the form and the results. Each search is a history entry, whose results Back restores.
 * @template Data
 */
export class SearchHistory {
  #view;
  /** By history entry ID, least recently shown first. @type {Map<number, Results>} */
  #cachedResults = new Map();
  /** @type {{ state: { id: number, data?: Data }, search: string, results: Results } | undefined} */
  #current;
  #debounceTimer = 0;
  /** The time of the last keystroke, or 0 if the next one starts a history entry. */
  #editedAt = 0;

  /** @param {SearchView<Data>} view */
  constructor(view) {
    this.#view = view;
  }

  /** Shows the search in the URL, and then follows the form and the browser's history. */
  start() {
    const form = getElement('filters', HTMLFormElement);
    form.addEventListener('submit', (event) => {
      event.preventDefault();
      this.#submit();
    });
    // A form with several text fields and no submit button has no implicit submission.
    form.addEventListener('keydown', (event) => {
      if (event.key !== 'Enter' || event.isComposing || !(event.target instanceof HTMLInputElement)) return;
      event.preventDefault();
      this.#submit(event.target.name, this.#editedAt > 0);
    });
    form.addEventListener('focusin', () => {
      this.#editedAt = 0;
    });
    form.addEventListener('beforeinput', ({ target }) => {
      if (!(target instanceof HTMLInputElement)) return;
      if (target.value && target.selectionStart === 0 && target.selectionEnd === target.value.length)
        this.#editedAt = 0;
    });
    form.addEventListener('input', ({ target }) => {
      clearTimeout(this.#debounceTimer);
      if (!(target instanceof HTMLInputElement) || target.type === 'checkbox') return this.#submit();
      this.#debounceTimer = window.setTimeout(() => {
        this.#submit(target.name, Date.now() - this.#editedAt < EDIT_TIMEOUT_MS);
        this.#editedAt = Date.now();
      }, DEBOUNCE_MS);
    });
    window.addEventListener('popstate', () => this.#showCurrentEntry());
    this.#showCurrentEntry();
  }

  /** @param {URLSearchParams} query @param {Data} [data] */
  navigate(query, data, replacesEntry = false) {
    const search = query.size > 0 ? `?${query}` : '';
    const isSameSearch = search === location.search && data === this.#current?.state.data;
    const method = replacesEntry || isSameSearch ? 'replaceState' : 'pushState';
    if (method === 'replaceState') this.#cachedResults.delete(history.state?.id);
    history[method]({ id: Math.random(), data }, '', location.pathname + search);
    this.#showCurrentEntry();
  }

  /** @param {string} [editedName] */
  #submit(editedName, replacesEntry = false) {
    const [query, data] = this.#view.readForm(this.#current?.state.data, editedName);
    this.navigate(query, data, replacesEntry);
  }

  #showCurrentEntry() {
    // The first entry has no state, and neither has one that a link to a fragment created.
    if (!history.state?.id)
      history.replaceState(this.#current?.search === location.search ? this.#current.state : { id: Math.random() }, '');
    const { state } = history;
    if (state.id === this.#current?.state.id) return;
    clearTimeout(this.#debounceTimer);
    this.#editedAt = 0;
    this.#current?.results.hide();
    this.#view.writeForm(new URLSearchParams(location.search), state.data);
    const results = this.#cachedResults.get(state.id) ?? this.#view.createResults(state.data);
    this.#cachedResults.delete(state.id);
    this.#cachedResults.set(state.id, results);
    for (const id of [...this.#cachedResults.keys()].slice(0, -MAX_CACHED_RESULTS)) this.#cachedResults.delete(id);
    this.#current = { state, search: location.search, results };
    results.show();
  }
}
