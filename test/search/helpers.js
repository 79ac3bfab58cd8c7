import { LinkCounter } from '../../src/crawl/output/link-counter.js';

export const createHeadlines = (...titles) => titles.map((title) => ({ title }));

/** Counts `links` to `publisher`, as a crawl does at `now`. */
export function recordLinks(catalog, publisher, links, now = Date.now()) {
  const counter = new LinkCounter();
  for (const link of links) counter.countLink(publisher, link, now);
  return catalog.store.transaction(counter.drain(now));
}

export const createPosts = (length) =>
  Array.from({ length }, (_, accountBucket) => ({ url: 'https://a.example/', accountBucket }));

/** Records one link to `publisher` from each of the first `accountCount` account buckets. */
export const recordAccountLinks = (catalog, publisher, accountCount, now) =>
  recordLinks(catalog, publisher, createPosts(accountCount), now);
