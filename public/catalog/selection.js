// The feeds that the user has selected, by URL. The selection persists across searches and reloads, until the tab is closed.

import { queryApi } from '../common/api-client.js';
import { createElement, getElement, setText } from '../common/dom.js';
import { formatCount, pluralize } from '../common/format.js';
import { startPolling } from '../common/polling.js';
import { setExportLink } from './downloads.js';

const STORAGE_KEY = `selected URLs ${location.pathname}`;

/**
 * A browser may deny access to storage, and the selection then lasts until a reload.
 * @template Value
 * @param {() => Value} callback
 */
function tryStorage(callback) {
  try {
    return callback();
  } catch {
    return undefined;
  }
}

/** @type {Set<string>} */
const selectedUrls = new Set(tryStorage(() => JSON.parse(sessionStorage.getItem(STORAGE_KEY) ?? '[]')));
/** The selected feeds that the catalog did not have at the last check. They stay selected, as they may return. */
let missingCount = 0;

/** @param {string} format */
function createExportQuery(format) {
  return new URLSearchParams([['format', format], ['adult', 'true'], ...[...selectedUrls].map((url) => ['url', url])]);
}

function renderSelection() {
  const feedCount = Math.max(selectedUrls.size - missingCount, 0);
  const missingText = missingCount > 0 ? `, without ${formatCount(missingCount)} no longer in the catalog` : '';
  getElement('selection', HTMLElement).hidden = selectedUrls.size === 0;
  setText('selection-count', `${pluralize(feedCount, 'feed')} selected${missingText}`);
  setExportLink('selection-opml', feedCount > 0 ? createExportQuery('opml') : undefined, feedCount);
}

function saveSelection() {
  tryStorage(() => sessionStorage.setItem(STORAGE_KEY, JSON.stringify([...selectedUrls])));
  if (selectedUrls.size === 0) missingCount = 0;
  renderSelection();
}

async function countMissingFeeds() {
  const selectedCount = selectedUrls.size;
  if (selectedCount === 0) return;
  // The statistics report an outage.
  const response = await queryApi('export', createExportQuery('urls')).catch(() => undefined);
  if (!response || selectedCount !== selectedUrls.size) return;
  missingCount = selectedCount - Number(response.headers.get('x-feed-count'));
  renderSelection();
}

/** Applies the selection to the cards on the page. */
export function updateSelectionCheckboxes() {
  for (const checkbox of getElement('results').querySelectorAll('input'))
    checkbox.checked = selectedUrls.has(checkbox.value);
}

/** @type {(url: string, name: string) => HTMLInputElement} */
export function createSelectionCheckbox(url, name) {
  const checkbox = createElement('input', { type: 'checkbox', value: url, 'aria-label': `Select ${name}` });
  checkbox.addEventListener('change', () => {
    selectedUrls[checkbox.checked ? 'add' : 'delete'](url);
    saveSelection();
  });
  return checkbox;
}

export function initializeSelection() {
  getElement('clear-selection').addEventListener('click', () => {
    selectedUrls.clear();
    updateSelectionCheckboxes();
    saveSelection();
    getElement('count', HTMLElement).focus();
  });
  renderSelection();
  startPolling(countMissingFeeds, { costFactor: 3 });
}
