import { expect, test } from 'vitest';
import { planVariantMerges } from '../../src/catalog/merge-variants.js';
import { computeRefreshIntervalMs } from '../../src/catalog/refresh/scheduler.js';
import { estimatePostsPerWeek } from '../../src/feed/row.js';
import { getDuplicateUrls } from '../../src/url/variants.js';

const DAY = 86_400_000;
const NOW = Date.UTC(2026, 5, 1);
const getTimeDaysAgo = (days) => NOW - days * DAY;
const createDaySequence = (days, count, since = 0) => Array.from({ length: count }, (_, index) => since + index * days);

test.each([
  ['weekly', createDaySequence(7, 10, 3), 1],
  ['twice a day', createDaySequence(0.5, 20), 14],
  ['weekly under a pinned entry', [3000, ...createDaySequence(7, 10)], 1],
  ['weekly until five years ago', createDaySequence(7, 10, 1825), 0.0335],
  ['daily now, and monthly before', [...createDaySequence(1, 50), ...createDaySequence(30, 10, 60)], 7],
  ['one entry', [3], undefined],
  ['all dated now', [0, 0, 0], undefined],
  ['no dates', [], undefined],
])('posts per week: %s', (_, days, expected) =>
  expect(estimatePostsPerWeek(days.map(getTimeDaysAgo), NOW)).toBe(expected),
);

test.each([
  ['never fetched', { checked_at: 0 }, 0],
  ['hourly', { article_at: getTimeDaysAgo(0), posts_per_week: 168 }, 1],
  ['weekly', { article_at: getTimeDaysAgo(2), posts_per_week: 1 }, 7],
  ['daily, but inactive for 40 days', { article_at: getTimeDaysAgo(40), posts_per_week: 7 }, 10],
  ['dormant', { article_at: getTimeDaysAgo(900) }, 30],
  ['undated', { added_at: getTimeDaysAgo(900) }, 7],
  ['failing since yesterday', { state: 'failed', article_at: getTimeDaysAgo(1), posts_per_week: 7 }, 1],
  ['long dead', { state: 'failed', added_at: getTimeDaysAgo(900) }, 90],
])('days until a feed is due: %s', (_, feed, days) => {
  const defaults = { state: 'live', checked_at: NOW, article_at: 0, added_at: NOW, posts_per_week: null };
  expect(computeRefreshIntervalMs({ ...defaults, ...feed })).toBe(days * DAY);
});

test('a URL has seven variants, which keep its query', () => {
  expect(new Set(getDuplicateUrls('https://a.example/feed?x=/')).size).toBe(7);
  expect(getDuplicateUrls('https://a.example/feed?x=/')).toContain('http://www.a.example/feed/?x=/');
});

const createVariant = (href, title = 'One', isConfirmed = true) => ({
  href,
  headlines: title ? [{ title, link: new URL('/one', href).href }] : [],
  isConfirmed,
});

test.each([
  [
    'https wins over a shorter http',
    [createVariant('http://a.example/f'), createVariant('https://www.a.example/f/')],
    ['https://www.a.example/f/'],
  ],
  ['other items', [createVariant('http://a.example/f'), createVariant('https://a.example/f', 'Two')], []],
  ['no items', [createVariant('http://a.example/f', ''), createVariant('https://a.example/f', '')], []],
  [
    'the preferred URL is unconfirmed',
    [createVariant('http://a.example/f'), createVariant('https://a.example/f', 'One', false)],
    [],
  ],
  [
    'a copy on another site',
    [createVariant('http://a.example/f'), { ...createVariant('http://a.example/f'), href: 'https://b.example/f' }],
    [],
  ],
])('twins: %s', (_, feeds, expectedTargets) =>
  expect(planVariantMerges(feeds).map(({ to }) => to)).toEqual(expectedTargets),
);
