import { describe, expect, test } from 'vitest';
import { isFresh } from '../../src/catalog/output/output-candidates.js';
import { DAY } from '../../src/common/time.js';
import { computeRequestBudget, decideRequest } from '../../src/crawl/frontier/request-policy.js';
import { computeHistoryUpdate } from '../../src/crawl/history/update-history.js';
import { parseAndClassifyLink } from '../../src/discovery/classify-link.js';
import { createDiscoveryState } from '../../src/discovery/strategy/state.js';

const SITE = 'https://site.example';
const createLink = (href) => parseAndClassifyLink(new URL(href, SITE).href);
const createParsedRequest = (href) => ({ link: createLink(href), request: { source: 'stdin' } });
const FEED = { href: `${SITE}/feed.xml`, fingerprints: ['a'] };
const BLOG_FEED = { href: `${SITE}/blog/feed.xml`, fingerprints: ['b'] };
const main = { feeds: [FEED] };
const feedless = { main: { feeds: [] } };
const dead = { ...feedless, deadOrigins: [SITE] };
const createPrefixResults = (...names) => names.map((name) => ({ name, feeds: [] }));
const expectVisit = (scope) => ({ kind: 'visit', scope });
const expectKnown = (...feeds) => ({
  kind: 'known',
  results: feeds.map((list) => expect.objectContaining({ feeds: list })),
});
const moved = { kind: 'moved', movedTo: 'https://other.example/' };

describe('decideRequest', () => {
  test.each([
    ['a new publisher is visited', '/', {}, expectVisit('publisher')],
    ['a known publisher costs no request', '/', { publisherHistory: { main } }, expectKnown([FEED])],
    [
      "this run's discovery in progress is reused",
      '/',
      { publisherHistory: { main: { ...main, claimedBy: 'ours' } } },
      expectKnown([FEED]),
    ],
    [
      "another queue's discovery in progress is not reused",
      '/',
      { publisherHistory: { main: { ...main, claimedBy: 'x' } } },
      expectVisit('publisher'),
    ],
    [
      'a quick discovery without feeds is repeated in full',
      '/',
      { publisherHistory: { main: { feeds: [], isQuick: true } } },
      expectVisit('publisher'),
    ],
    [
      'the home page is visited after a path prefix with its own feed',
      '/',
      { publisherHistory: { main: { ...main, isPrefixScoped: true } } },
      expectVisit('prefix'),
    ],
    ['a known redirect is followed', '/a1', { linkHistory: moved }, moved],
    ['a short link is requested', 'https://bit.ly/a1', {}, expectVisit('link')],
    ['a short link is requested only once', 'https://bit.ly/a1', { linkHistory: { kind: 'empty' } }, expectKnown()],
    ['a known feed is not fetched', '/feed.xml', { publisherHistory: { main } }, expectKnown([FEED])],
    ['an unknown feed is fetched', '/other.rss', { publisherHistory: { main } }, expectVisit('link')],
    ['a dead origin gets no request', '/', { publisherHistory: dead }, expectKnown()],
    [
      'a variant of a dead origin is visited',
      'http://www.site.example/',
      { publisherHistory: dead },
      expectVisit('publisher'),
    ],
    ['a new path prefix is visited', '/blog/a', { publisherHistory: { main } }, expectVisit('prefix')],
    [
      'a sixth path prefix is not visited',
      '/blog/a',
      { publisherHistory: { main, prefixResults: createPrefixResults(...'abcde') } },
      expectKnown([FEED]),
    ],
    [
      'a path prefix adds its feeds',
      '/blog/a',
      { publisherHistory: { main, prefixResults: [{ name: 'blog', feeds: [BLOG_FEED] }] } },
      expectKnown([FEED], [BLOG_FEED]),
    ],
    [
      'a short code on a feedless site is probed',
      '/aB3',
      { publisherHistory: { ...feedless, prefixResults: createPrefixResults('ab3') } },
      expectVisit('link'),
    ],
    [
      'a short code is not probed after three without a redirect',
      '/aB3',
      { publisherHistory: { ...feedless, prefixResults: createPrefixResults('ab3'), probeCount: 3 } },
      expectKnown([]),
    ],
  ])('%s', (_, href, findings, expected) => {
    expect(decideRequest(createParsedRequest(href), findings, 'ours')).toEqual(expected);
  });
});

describe('computeHistoryUpdate records', () => {
  test.each([
    ['the feeds of a discovery', '/', { page: SITE, found: [FEED] }, { publisherHistory: { main, requestCount: 0 } }],
    ['a dead origin', '/', { endReason: 'host-is-dead' }, { publisherHistory: { ...dead, requestCount: 0 } }],
    ['nothing for a URL that SSRF protection refused', '/', { endReason: 'unreachable' }, {}],
    [
      'a redirect',
      '/a1',
      { endReason: 'moved', movedTo: moved.movedTo },
      { publisherHistory: { mayBeShortener: true, probeCount: 0 }, linkHistory: moved },
    ],
    [
      'a linked feed',
      '/feed.xml',
      { endReason: 'link-is-feed', found: [FEED] },
      { publisherHistory: { linkedFeeds: [FEED] }, linkHistory: { kind: 'feeds', feeds: [FEED] } },
    ],
  ])('%s', (_, href, outcome, expected) => {
    expect(
      computeHistoryUpdate(
        { ...createDiscoveryState({ link: href, scope: 'publisher' }), ...outcome },
        createParsedRequest(href),
        {},
      ),
    ).toEqual(expected);
  });
});

test.each([
  ['a new publisher', {}, [], 12],
  ['a feedless publisher with earlier requests', { ...feedless, requestCount: 9 }, [], 3],
  ['a publisher with a feed', { main, requestCount: 9 }, [], 12],
  ['a publisher with two more path prefixes queued', {}, [`${SITE}/a/1`, `${SITE}/a/2`, `${SITE}/b/1`], 10],
])('the request budget for %s', (_, publisher, coalescedUrls, expected) => {
  expect(computeRequestBudget(createLink('/'), publisher, coalescedUrls)).toBe(expected);
});

test('a catalog row is fresh for a day', () => {
  expect([DAY - 1, DAY].map((now) => isFresh({ checkedAt: 0 }, now))).toEqual([true, false]);
});

test('a link to a release is visited although a link to its repository gave no feed', () => {
  const repository = 'https://github.com/ann/moths';
  const dropped = [{ href: `${repository}/releases.atom`, reason: 'unverified' }];
  const getDecisionKind = (href, main) =>
    decideRequest(createParsedRequest(href), { publisherHistory: { main } }, '').kind;
  expect(getDecisionKind(`${repository}/issues/1`, { feeds: [], dropped })).toBe('known');
  expect(getDecisionKind(`${repository}/releases/tag/v1`, { feeds: [], dropped })).toBe('visit');
  expect(getDecisionKind(`${repository}/releases/tag/v1`, { feeds: [] })).toBe('known');
});
