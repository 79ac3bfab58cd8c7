/** @import { ItemPage } from '../../src/follow/archive/item-types.js' */

import { createButton, createElement, createExternalLink } from '../common/dom.js';
import { formatRelativeTime } from '../common/format.js';

/**
 * @param {ItemPage['items'][number]} item
 * @param {(feedUrl: string) => void} onFeed
 */
export function renderArticleCard(item, onFeed) {
  const time = item.published ?? item.found;
  const feedName = item.feed_title ?? item.feed;
  return createElement(
    'li',
    {},
    createElement(
      'div',
      {},
      createElement('p', { class: 'title' }, createExternalLink(item.link ?? undefined, item.title ?? 'Untitled')),
      item.passage && createElement('p', { class: 'passage', dir: 'auto' }, item.passage),
    ),
    createElement(
      'p',
      { class: 'source notes' },
      createButton(feedName, { dir: 'auto', title: 'Show only this feed' }, () => onFeed(item.feed)),
      item.author && createElement('bdi', {}, item.author),
      createElement('time', { datetime: time, title: new Date(time).toLocaleString() }, formatRelativeTime(time)),
    ),
  );
}
