/** @import { CatalogFeed, FeedDetails } from '../../src/search/catalog-feed.js' */

import { getJson, requestWithRetries } from '../common/api-client.js';
import { createButton, createDescriptionList, createElement, createExternalLink, setChildren } from '../common/dom.js';
import { formatRelativeTime, getLanguageName, pluralize } from '../common/format.js';
import { createSelectionCheckbox } from './selection.js';

/** @typedef {{ onTag(tag: string): void, onSimilar(href: string): void }} CardActions */

const STATE_LABELS = { live: '', empty: 'no entries', failed: 'failed', unfetched: 'not fetched' };

/** @param {CatalogFeed} feed */
const getDisplayUrl = (feed) => feed.rss_href.replace(/^https?:\/\/(?:www\.)?/, '');

/** @type {(text: string | false, variant?: string) => HTMLElement | false | ''} */
const createBadge = (text, variant = '') => (text ? createElement('span', { class: `badge ${variant}` }, text) : false);

/** @param {CatalogFeed} feed */
function renderSummary(feed) {
  const notes = [
    feed.title && getDisplayUrl(feed).split('/')[0],
    feed.language_code && getLanguageName(feed.language_code),
    feed.frequency,
    feed.latest_article_published && `article ${formatRelativeTime(feed.latest_article_published)}`,
    feed.link_count > 0 && pluralize(feed.link_count, 'link'),
    feed.weekly_accounts > 0 && `shared by ${pluralize(feed.weekly_accounts, 'account')} this week`,
  ];
  return createElement(
    'summary',
    {},
    createElement('span', { class: 'title', dir: 'auto' }, feed.title ?? getDisplayUrl(feed)),
    feed.subtitle && createElement('span', { class: 'subtitle', dir: 'auto' }, feed.subtitle),
    feed.matchedHeadline && createElement('q', { class: 'matched-headline', dir: 'auto' }, feed.matchedHeadline.title),
    createElement(
      'span',
      { class: 'notes' },
      createBadge(feed.kind !== 'site' && feed.kind),
      createBadge(STATE_LABELS[feed.state], feed.state === 'failed' ? 'bad' : 'plain'),
      createBadge(feed.is_adult && 'adult', 'bad'),
      notes.filter(Boolean).join(' · '),
    ),
  );
}

/** @type {(feed: FeedDetails, actions: CardActions) => (HTMLElement | false)[]} */
function renderDetails(feed, { onTag }) {
  const headlines = feed.headlines.map(({ title, link, published }) =>
    createElement(
      'li',
      {},
      createExternalLink(link, title),
      published && createElement('time', { datetime: published }, formatRelativeTime(published)),
    ),
  );
  const tags = (feed.tags ?? []).map((tag) => createButton(tag, { class: 'tag', dir: 'auto' }, () => onTag(tag)));
  const items = feed.entry_count ? `, ${pluralize(feed.entry_count, 'item')}` : '';
  return [
    headlines.length > 0 && createElement('ul', { class: 'headlines', 'aria-label': 'Latest headlines' }, headlines),
    createDescriptionList('facts', [
      ['Feed', createExternalLink(feed.rss_href)],
      ['Site', feed.site_href && createExternalLink(feed.site_href)],
      ['Fetched', feed.fetched ? formatRelativeTime(feed.fetched) + items : 'never'],
      ['Problem', feed.exception_class && [feed.exception_class, feed.exception_text].filter(Boolean).join(': ')],
      ['Folders', feed.folders?.join(', ')],
      ['Tags', tags.length > 0 && tags],
    ]),
  ];
}

/**
 * The Clipboard API needs HTTPS, so the fallback is a text field with `href` selected.
 * @param {string} href
 */
function createCopyButton(href) {
  const label = 'Copy URL';
  const copy = createButton(label, {}, async () => {
    try {
      await navigator.clipboard.writeText(href);
      copy.textContent = 'Copied';
      setTimeout(() => setChildren(copy, label), 2000);
    } catch {
      const field = createElement('input', { readonly: '', value: href, 'aria-label': 'Feed URL' });
      copy.replaceWith(field);
      field.focus();
      field.select();
    }
  });
  return copy;
}

/**
 * Renders one result, which loads its details when it is expanded.
 * @param {CatalogFeed} feed
 * @param {CardActions} actions
 */
export function renderFeedCard(feed, actions) {
  const body = createElement('div', { class: 'details' });
  const card = createElement('details', {}, renderSummary(feed), body);
  let abortController = new AbortController();
  card.addEventListener('toggle', async () => {
    abortController.abort();
    if (!card.open) return;
    abortController = new AbortController();
    const { signal } = abortController;
    /** @type {() => Promise<FeedDetails>} */
    const fetchDetails = () =>
      getJson(`feeds/${feed.id}`, new URLSearchParams({ adult: `${feed.is_adult}` }), { signal });
    const details = await requestWithRetries(fetchDetails, signal, (message) => setChildren(body, message));
    if (details) setChildren(body, renderDetails(details, actions));
  });
  const similar = createButton('Similar', {}, () => actions.onSimilar(feed.rss_href));
  return createElement(
    'li',
    { 'data-id': String(feed.id) },
    createElement('label', {}, createSelectionCheckbox(feed.rss_href, feed.title ?? getDisplayUrl(feed))),
    card,
    createElement('div', { class: 'actions' }, similar, createCopyButton(feed.rss_href)),
  );
}
