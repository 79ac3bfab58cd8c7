// Notices appear above the results. Warnings and errors are fixed in the viewport. Each message is keyed by name, so
// no component overwrites another's.
import { createElement, getElement } from './dom.js';

/**
 * Shows `text` as the message `name`, or removes that message if `text` is empty.
 * @param {string} name
 * @param {string} [text]
 * @param {'notice' | 'warning' | 'error'} [level]
 */
export function showMessage(name, text = '', level = 'notice') {
  const list = getElement(`${level}s`);
  const line = list.querySelector(`[data-name="${name}"]`);
  if (!text) line?.remove();
  else if (!line) list.append(createElement('p', { 'data-name': name }, text));
  else if (line.textContent !== text) line.textContent = text;
}

/** @type {(name: string, text?: string) => void} */
export const showError = (name, text) => showMessage(name, text, 'error');
