import { generateFeed, type OutputFormat } from '../../feed/generate/generate-feed.js';
import type { Item } from '../../feed/model.js';
import type { ArchivedItem, ItemFilter } from './item-types.js';

/** The item count of a feed, unless a limit is given. */
export const DEFAULT_FEED_LIMIT = 100;

/** The feed's own URL is omitted, since it may contain a token and this feed goes to a feed reader. */
function createFeedItem({ id, title, link, published, found, author, text, enclosure, ...item }: ArchivedItem): Item {
  const authorName = author ?? item.feed_title;
  return {
    id: `urn:fountain:item:${id}`,
    title: title ?? undefined,
    link: link ?? undefined,
    summary: text ? { type: 'text/plain', value: text } : undefined,
    published: new Date(published ?? found),
    authors: authorName ? [{ name: authorName }] : [],
    enclosures: enclosure ? [{ href: enclosure }] : [],
    categories: [item.category],
    ...{ content: [], contributors: [], links: [] },
  };
}

/** Generates the feed of a search. `link` is the page that shows the search. */
export function generateItemFeed(
  items: readonly ArchivedItem[],
  { search }: ItemFilter,
  format: OutputFormat,
  link = '',
): string {
  const title = search ? `Articles: ${search}` : 'Articles';
  const description = 'Items of followed feeds that Fountain has archived';
  return generateFeed({ title, description, link, items: items.map(createFeedItem) }, format);
}
