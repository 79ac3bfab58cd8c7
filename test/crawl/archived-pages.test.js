import { expect, test } from 'vitest';
import { decodeLinkMessage, encodeLinkMessage } from '../../src/cluster/link-messages.js';
import { getArchivedPageLink } from '../../src/crawl/archived-pages.js';

const SITE = 'https://site.example';

function createWatPage(path, feedPaths, metas = []) {
  const links = feedPaths.map(
    (href) => new Map(Object.entries({ rel: 'alternate', type: 'application/rss+xml', href })),
  );
  return { kind: 'summary', url: SITE + path, headers: {}, links, metas };
}

test.each([
  ['/contact/', ['/feed/', '/contact/feed/'], ['/feed/']],
  ['/blog/team', ['/blog/feed/', '/blog/comments/feed/', '/blog/team/feed/'], ['/blog/feed/']],
  ['/?page_id=2', ['/?feed=rss2', '/?feed=rss2&page_id=2'], ['/?feed=rss2']],
  ['/blog/', ['/blog/feed/', '/blog/comments/feed/', '/podcast.xml'], ['/blog/feed/', '/podcast.xml']],
  ['/news/', ['/news/feed/'], ['/news/feed/']],
  ['/', ['/feed/', '/podcast.xml'], ['/feed/', '/podcast.xml']],
])("the untitled links of %s are listed without a request, except the page's comments", (path, feedPaths, expected) => {
  const { advertised } = getArchivedPageLink(createWatPage(path, feedPaths));
  expect(advertised.filter(({ isUnsure }) => !isUnsure).map(({ href }) => href.slice(SITE.length))).toEqual(expected);
});

test('a noindex home page without a feed, and an uncounted link, reach a worker', () => {
  const noindex = new Map(Object.entries({ name: 'robots', content: 'noindex' }));
  expect(getArchivedPageLink(createWatPage('/article', [], [noindex]))).toBeUndefined();
  const homePage = { url: `${SITE}/`, advertised: [], isNoindex: true };
  expect(getArchivedPageLink(createWatPage('/', [], [noindex]))).toEqual(homePage);
  for (const link of [homePage, { url: `${SITE}/`, isUncounted: true }]) {
    const { value, headers } = encodeLinkMessage(link, 'stdin');
    expect(decodeLinkMessage({ value, headers: Object.entries(headers) }).links).toEqual([link]);
  }
});
