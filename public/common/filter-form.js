import { createButton, createElement, getElement, setChildren } from './dom.js';

/** @typedef {{ label: string, remove(): void }} Chip */

/** The spellings that the API accepts, by the value of a checkbox. @type {Record<string, RegExp>} */
const BOOLEAN_PATTERNS = { true: /^(?:true|t|yes|y|1|on|enabled)$/i, false: /^(?:false|f|no|n|0|off|disabled)$/i };

/** @param {Element} field @returns {field is HTMLInputElement & { type: 'checkbox' }} */
const isCheckbox = (field) => field instanceof HTMLInputElement && field.type === 'checkbox';

/** Converts between the form `#filters` and a query. A parameter that has no field is shown as a removable chip. */
export class FilterForm {
  element = getElement('filters', HTMLFormElement);
  #fields = [...this.element.querySelectorAll('input'), ...this.element.querySelectorAll('select')];
  #chipParameters = new URLSearchParams();
  #chipLabels;
  #formatOption;

  /**
   * @param {Record<string, string>} chipLabels The label of each parameter that has no field.
   * @param {(name: string, value: string) => string} formatOption Labels a value that a `<select>` does not list.
   */
  constructor(chipLabels, formatOption) {
    this.#chipLabels = new Map(Object.entries(chipLabels));
    this.#formatOption = formatOption;
  }

  read() {
    const entries = this.#fields.map((field) => [field.name, isCheckbox(field) && !field.checked ? '' : field.value]);
    return new URLSearchParams([...entries.filter(([, value]) => value?.trim()), ...this.#chipParameters]);
  }

  /** @param {URLSearchParams} query @param {Chip[]} [otherChips] */
  write(query, otherChips = []) {
    this.#chipParameters = new URLSearchParams(
      [...query].filter(([name, value]) => value && this.#chipLabels.has(name)),
    );
    for (const field of this.#fields) {
      const [first = '', ...others] = query.getAll(field.name);
      if (isCheckbox(field)) field.checked = Boolean(BOOLEAN_PATTERNS[field.value]?.test(first));
      else if (field instanceof HTMLSelectElement) {
        const value = [first, ...others].join();
        this.addOptions(field, [value]);
        field.value = value;
      } else {
        // An assignment would end an IME composition.
        if (field.value !== first) field.value = first;
        for (const other of others) this.#chipParameters.append(field.name, other);
      }
    }
    const parameterChips = [...this.#chipParameters].map(([name, value]) => ({
      label: `${this.#chipLabels.get(name) ?? `Or ${name}`} ${value}`,
      remove: () => {
        this.#chipParameters.delete(name, value);
        this.element.requestSubmit();
      },
    }));
    setChildren(getElement('chips'), [...otherChips, ...parameterChips].map(renderChip));
  }

  /**
   * Inserts the missing `values`, by label if `select` has `data-sorted`. No option is replaced, since it may be open.
   * @param {HTMLSelectElement} select
   * @param {string[]} values
   */
  addOptions(select, values) {
    for (const value of values) {
      const options = [...select.options];
      if (options.some((option) => option.value === value)) continue;
      const label = this.#formatOption(select.name, value);
      const successor = options
        .slice(1)
        .find(({ text }) => 'sorted' in select.dataset && text.localeCompare(label) > 0);
      select.add(new Option(label, value), successor ?? null);
    }
  }
}

/** @type {(chip: Chip, index: number) => HTMLElement} */
function renderChip({ label, remove }, index) {
  const button = createButton('×', { 'aria-label': `Remove: ${label}` }, () => {
    remove();
    const buttons = [...getElement('chips').querySelectorAll('button')];
    (buttons[index] ?? buttons.at(-1) ?? getElement('search', HTMLElement)).focus();
  });
  return createElement('li', { class: 'chip' }, createElement('bdi', {}, label), button);
}
