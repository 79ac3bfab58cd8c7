import { expect, test } from 'vitest';
import { getSuccessorPage, selectSuccessor } from '../../src/discovery/find-successor.js';

const resolveUrl = (path) => new URL(path, 'https://site.example').href;
const createFeed = (path, { title = 'Other', kind = 'site', site = '/' } = {}) => ({
  href: resolveUrl(path),
  title,
  kind,
  row: { site_href: resolveUrl(site) },
});

test.for([
  ['the main feed', '/feed/', [createFeed('/blog/index.xml')], 0],
  ['the main feed, beside a section', '/rss2.xml', [createFeed('/sport/feed'), createFeed('/atom.xml')], 1],
  ['the main feed on a feed host', '/feed', [createFeed('https://feeds.feedburner.com/Mine')], 0],
  ['the same section', '/sport/rss.xml', [createFeed('/feed'), createFeed('/sport/feed')], 1],
  ['the same title', '/garden.rss', [createFeed('/a.xml'), createFeed('/b.xml', { title: 'My Garden (RSS)' })], 1],
  [
    'the title in a feed host path',
    'https://feeds.feedburner.com/TideNotes',
    [createFeed('/feed', { title: 'Tide notes' })],
    0,
  ],
  ['not the main feed for a section', '/alice/feed.xml', [createFeed('/feed')], undefined],
  ['not the main feed for a tag', '/tag/roses/feed', [createFeed('/feed', { title: 'My Garden' })], undefined],
  ['not the main feed for comments', '/comments/feed', [createFeed('/feed', { title: 'My Garden' })], undefined],
  ['not a blog for a podcast', '/podcast.xml', [createFeed('/feed', { title: 'My Garden' })], undefined],
  ['not a podcast for a blog', '/feed', [createFeed('/show.xml', { kind: 'podcast' })], undefined],
  [
    'not the feed of another site',
    '/feed',
    [createFeed('https://buyer.example/feed', { site: 'https://buyer.example' })],
    undefined,
  ],
  ['not one of two equals', '/feed', [createFeed('/en.xml'), createFeed('/de.xml')], undefined],
])('selects %s', ([, path, candidates, expectedIndex]) => {
  expect(selectSuccessor({ href: resolveUrl(path), titles: ['my garden'] }, candidates)).toBe(
    candidates[expectedIndex],
  );
});

test.for([
  ['/feed/', undefined, '/'],
  ['/feeds/posts/default?alt=rss', undefined, '/'],
  ['/notes/index.xml', '/', '/notes/'],
  ['/notes/', undefined, '/notes/'],
  ['/rss/notes.xml', '/notes', '/notes'],
  ['https://feeds.feedburner.com/Mine', '/', '/'],
  ['https://feeds.feedburner.com/Mine', undefined, undefined],
])('the search for %s of site %s starts at %s', ([path, site, expected]) => {
  expect(getSuccessorPage({ href: resolveUrl(path), siteHref: site && resolveUrl(site) })).toBe(
    expected && resolveUrl(expected),
  );
});
