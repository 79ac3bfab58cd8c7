import { getElement } from '../common/dom.js';
import { FilterForm } from '../common/filter-form.js';
import { getLanguageName } from '../common/format.js';

export const filterForm = new FilterForm({ like: 'Similar to', addedSince: 'Added since' }, (name, value) => {
  if (name === 'language') return value.split(',').map(getLanguageName).join(', ');
  return name === 'activeWithin' ? `Past ${value}` : value;
});

/** @param {string[]} codes */
export const addLanguageOptions = (codes) => filterForm.addOptions(getElement('language', HTMLSelectElement), codes);

/** Returns the `tag` parameter that selects exactly `tag`. Outside quotes, a comma separates alternatives. */
export const formatTagValue = (/** @type {string} */ tag) => (/[,"]/.test(tag) ? `"${tag}"` : tag);

/** Whether the parameter `name` can only remove results of a search. @param {string} name */
export const isFilterParameter = (name) => !['search', 'related', 'sort', 'adult'].includes(name);
