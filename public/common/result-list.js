import { requestWithRetries } from './api-client.js';
import { getElement, setChildren } from './dom.js';
import { showError } from './messages.js';

/**
 * @template Page
 * @typedef {object} PageSource
 * @property {(previous: Page | undefined, signal: AbortSignal) => Promise<Page>} fetchPage
 * @property {(page: Page, cards: HTMLElement[]) => HTMLElement[]} createCards Creates those that follow `cards`.
 * @property {() => void} onRender Called whenever the list has changed.
 */

const listElement = getElement('results');
const moreButton = getElement('more', HTMLButtonElement);

/**
 * The cards of one search, loaded page by page. A hidden list keeps its cards and focus, and sends no requests.
 * @template {{ next: unknown }} Page
 */
export class ResultList {
  /** The last page that was loaded. @type {Page | undefined} */
  page;
  /** @type {HTMLElement[]} */
  cards = [];
  isLoading = false;
  #source;
  #abortController = new AbortController();
  #pageRequest = new AbortController();
  /** @type {HTMLElement | undefined} */
  #focusedElement;

  /** @param {PageSource<Page>} source */
  constructor(source) {
    this.#source = source;
  }

  /** Aborts when the list is hidden. */
  get signal() {
    return this.#abortController.signal;
  }

  async show() {
    this.#abortController = new AbortController();
    showError('search');
    moreButton.onclick = () => this.#loadMore();
    // The previous search's cards stay, dimmed, until the first page arrives.
    if (!this.page) return this.reload();
    setChildren(listElement, this.cards);
    this.#render();
    this.#focusedElement?.focus({ preventScroll: true });
  }

  hide() {
    this.#abortController.abort();
    this.isLoading = false;
    const { activeElement } = document;
    const hasFocus = activeElement instanceof HTMLElement && listElement.contains(activeElement);
    this.#focusedElement = hasFocus ? activeElement : undefined;
  }

  /** Replaces the cards with a new first page. */
  async reload() {
    this.#pageRequest.abort();
    this.page = undefined;
    this.cards = [];
    await this.#loadPage();
  }

  async #loadMore() {
    if (this.isLoading) return;
    const cardCount = this.cards.length;
    await this.#loadPage();
    /** @type {HTMLElement | null | undefined} */
    const focusTarget = this.cards[cardCount]?.querySelector('summary, a');
    // The user may have moved on during the retries.
    if (document.activeElement === moreButton || document.activeElement === document.body) focusTarget?.focus();
  }

  async #loadPage() {
    this.#pageRequest = new AbortController();
    const signal = AbortSignal.any([this.signal, this.#pageRequest.signal]);
    const previous = this.page;
    this.isLoading = true;
    this.#render();
    const handleError = (/** @type {string} */ message) => {
      showError('search', message);
      if (previous) return;
      this.isLoading = false;
      setChildren(listElement);
      this.#render();
    };
    const page = await requestWithRetries(() => this.#source.fetchPage(previous, signal), signal, handleError);
    if (signal.aborted) return;
    this.isLoading = false;
    if (page) {
      const newCards = this.#source.createCards(page, this.cards);
      showError('search');
      if (!previous) setChildren(listElement);
      listElement.append(...newCards);
      this.cards.push(...newCards);
      this.page = page;
    }
    this.#render();
  }

  #render() {
    listElement.setAttribute('aria-busy', String(this.isLoading && !this.page));
    moreButton.hidden = (this.page?.next ?? null) === null;
    moreButton.setAttribute('aria-disabled', String(this.isLoading));
    this.#source.onRender();
  }
}
