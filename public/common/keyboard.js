import { getElement } from './dom.js';

/**
 * Makes `/` focus the search field, and the arrow keys move from there through the results.
 * @param {string} resultSelector Selects one focusable element of each result.
 */
export function addKeyboardShortcuts(resultSelector) {
  const searchField = getElement('search', HTMLInputElement);
  document.addEventListener('keydown', (event) => {
    const { key, target } = event;
    if (!(target instanceof HTMLElement)) return;
    if (key === '/' && !target.matches('input:not([type=checkbox])') && !event.ctrlKey && !event.metaKey) {
      event.preventDefault();
      searchField.focus();
    }
    const step = { ArrowDown: 1, ArrowUp: -1 }[key];
    if (!step) return;
    const focusTargets = /** @type {HTMLElement[]} */ ([searchField, ...document.querySelectorAll(resultSelector)]);
    if (!focusTargets.includes(target)) return;
    event.preventDefault();
    focusTargets[focusTargets.indexOf(target) + step]?.focus();
  });
}
