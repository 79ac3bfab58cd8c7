// The entry point of the Articles view.

import { parseJson, RequestError, requestWithRetries, sendRequest, updateParameters } from '../common/api-client.js';
import { getElement, setPageTitle } from '../common/dom.js';
import { FilterForm } from '../common/filter-form.js';
import { addKeyboardShortcuts } from '../common/keyboard.js';
import { showError } from '../common/messages.js';
import { ownerToken } from '../common/owner-token.js';
import { SearchHistory } from '../common/search-history.js';
import { ArticleResults } from './results.js';

const filterForm = new FilterForm({ feed: 'From', until: 'Before' }, (name, value) =>
  name === 'since' ? `Since ${value}` : value,
);

/** @type {SearchHistory<never>} */
const searchHistory = new SearchHistory({
  readForm: () => [filterForm.read()],
  writeForm(query) {
    filterForm.write(query);
    setPageTitle([...['search', 'category', 'feed', 'day'].map((name) => query.get(name)), 'Articles']);
  },
  createResults: () => new ArticleResults(filterForm.read(), changeFilters),
});

/** @param {Record<string, string>} changes */
function changeFilters(changes) {
  searchHistory.navigate(updateParameters(filterForm.read(), changes));
  scrollTo(0, 0);
  getElement('count', HTMLElement).focus({ preventScroll: true });
}

/** Returns the followed categories, or null if the server rejects the token. @returns {Promise<string[] | null>} */
async function fetchCategories() {
  try {
    /** @type {{ categories: { name: string }[] }} */
    const { categories } = await parseJson((await sendRequest('feeds', {})).body);
    return categories.map(({ name }) => name);
  } catch (error) {
    if (error instanceof RequestError && error.status === 401) return null;
    throw error;
  }
}

const showLoadError = (message = '') => showError('categories', message);
const categories = ownerToken
  ? await requestWithRetries(fetchCategories, new AbortController().signal, showLoadError)
  : null;
getElement('owner-only', HTMLElement).hidden = categories !== null;
if (categories !== undefined) showLoadError();
if (categories) {
  getElement('articles', HTMLElement).hidden = false;
  filterForm.addOptions(getElement('category', HTMLSelectElement), categories);
  addKeyboardShortcuts('#results .title a');
  searchHistory.start();
}
