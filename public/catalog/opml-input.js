import { parseJson, sendRequest } from '../common/api-client.js';
import { getElement } from '../common/dom.js';
import { formatError } from '../common/format.js';
import { showError } from '../common/messages.js';

/** @typedef {{ file: string, feeds: string[] }} Subscriptions The name of an OPML file, and its values for `like`. */

/**
 * Calls `onLoad` for each OPML file that the user chooses, or drops on the page.
 * @param {(subscriptions: Subscriptions) => void} onLoad
 */
export function addOpmlListeners(onLoad) {
  /** @param {File | undefined} file */
  async function loadFile(file) {
    if (!file) return;
    try {
      const { body } = await sendRequest('api/subscriptions', { method: 'POST', body: file });
      onLoad({ file: file.name, feeds: (await parseJson(body)).feeds });
    } catch (error) {
      showError('file', `${file.name}: ${formatError(error)}`);
    }
  }

  const picker = getElement('subscriptions', HTMLInputElement);
  picker.addEventListener('change', async () => {
    await loadFile(picker.files?.[0]);
    picker.value = '';
  });
  for (const name of /** @type {const} */ (['dragover', 'drop'])) {
    document.addEventListener(name, (event) => {
      if (!event.dataTransfer?.types.includes('Files')) return;
      event.preventDefault();
      if (name === 'drop') loadFile(event.dataTransfer.files[0]);
    });
  }
}
