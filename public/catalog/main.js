// The entry point of the Feeds view.
/** @import { Subscriptions } from './opml-input.js' */

import { updateParameters } from '../common/api-client.js';
import { getElement, setPageTitle } from '../common/dom.js';
import { pluralize } from '../common/format.js';
import { addKeyboardShortcuts } from '../common/keyboard.js';
import { showError } from '../common/messages.js';
import { ownerToken } from '../common/owner-token.js';
import { SearchHistory } from '../common/search-history.js';
import { pollCatalogStats } from '../stats/live-stats.js';
import { clearDownloadMessages } from './downloads.js';
import { addLanguageOptions, filterForm, formatTagValue, isFilterParameter } from './filters.js';
import { addOpmlListeners } from './opml-input.js';
import { FeedResults } from './results.js';
import { initializeSelection } from './selection.js';

/** @type {SearchHistory<Subscriptions>} */
const searchHistory = new SearchHistory({ readForm, writeForm, createResults });

/**
 * Typing in the search field starts a new search, which ends a search for similar feeds.
 * @type {(subscriptions?: Subscriptions, editedName?: string) => [URLSearchParams, Subscriptions?]}
 */
function readForm(subscriptions, editedName) {
  const query = filterForm.read();
  return editedName === 'search' && query.has('search')
    ? [updateParameters(query, { like: '' })]
    : [query, subscriptions];
}

/** @type {(query: URLSearchParams, subscriptions?: Subscriptions) => void} */
function writeForm(query, subscriptions) {
  const label = subscriptions && `Like the ${pluralize(subscriptions.feeds.length, 'feed')} in ${subscriptions.file}`;
  filterForm.write(query, label ? [{ label, remove: () => searchHistory.navigate(filterForm.read()) }] : []);
  const [search, tag, like] = ['search', 'tag', 'like'].map((name) => query.get(name));
  const optionLabels = [...filterForm.element.querySelectorAll('select')].map(
    (select) => select.value && select.selectedOptions[0]?.text,
  );
  setPageTitle([search, tag && `Tag ${tag}`, like && `Similar to ${like}`, label, ...optionLabels]);
  showError('file');
  clearDownloadMessages();
}

/** @param {Subscriptions} [subscriptions] */
function createResults(subscriptions) {
  const parameters = filterForm.read();
  // Unlike in the API, `related` defaults to true.
  const isRelated = parameters.has('search') && !parameters.has('related');
  const query = updateParameters(parameters, { related: isRelated ? 'true' : '' });
  for (const value of subscriptions?.feeds ?? []) query.append('like', value);
  return new FeedResults(query, {
    onTag: (tag) => startNewSearch({ tag: formatTagValue(tag) }),
    onSimilar: (href) => startNewSearch({ like: href }),
  });
}

/**
 * Replaces `search`, `tag` and `like` with `parameters`, and keeps the other filters.
 * @param {Record<string, string>} parameters
 * @param {Subscriptions} [subscriptions]
 */
function startNewSearch(parameters, subscriptions) {
  const query = updateParameters(filterForm.read(), { search: '', tag: '', like: '', ...parameters });
  searchHistory.navigate(query, subscriptions);
  scrollTo(0, 0);
  getElement('count', HTMLElement).focus();
}

getElement('clear-filters').addEventListener('click', () => {
  searchHistory.navigate(new URLSearchParams([...filterForm.read()].filter(([name]) => !isFilterParameter(name))));
  getElement('count', HTMLElement).focus();
});
getElement('views', HTMLElement).hidden = !ownerToken;
addKeyboardShortcuts('summary');
addOpmlListeners((subscriptions) => startNewSearch({}, subscriptions));
initializeSelection();
searchHistory.start();
pollCatalogStats({
  onStats: ({ languages }) => addLanguageOptions(Object.keys(languages)),
  onReconnect: clearDownloadMessages,
});
