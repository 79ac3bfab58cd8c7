import { expect, test } from 'vitest';
import { DAY, HOUR, MINUTE } from '../../src/common/time.js';
import { computeFreshnessMs } from '../../src/polling/poll-feed.js';
import {
  computeInitialInterval,
  computeNextInterval,
  computeNextPollTime,
  POLL_BACKOFF,
} from '../../src/polling/schedule.js';
import { computeBackoffTime } from '../../src/queue/reschedule.js';

const FRIDAY_NOON = Date.UTC(2024, 2, 1, 12);
const createItemTimes = (gapMs) => Array.from({ length: 20 }, (_, index) => FRIDAY_NOON - gapMs * (index + 1));

test.each([
  ['undated', [], 30 * MINUTE],
  ['hourly', createItemTimes(HOUR), 15 * MINUTE],
  ['updated every minute', createItemTimes(MINUTE), 5 * MINUTE],
  ['monthly', createItemTimes(30 * DAY), 12 * HOUR],
  ['dated in the future', createItemTimes(-DAY), 30 * MINUTE],
])('the initial interval of a feed that is %s', (_, times, expected) => {
  expect(computeInitialInterval(times, FRIDAY_NOON)).toBe(expected);
});

test('new items shorten the interval and their absence lengthens it, within bounds', () => {
  const next = [
    computeNextInterval(HOUR, 2),
    computeNextInterval(HOUR, 0),
    computeNextInterval(6 * MINUTE, 1),
    computeNextInterval(12 * HOUR, 0),
  ];
  expect(next).toEqual([30 * MINUTE, 75 * MINUTE, 5 * MINUTE, 12 * HOUR]);
});

test.each([
  ['a short ttl', { ttlMinutes: 10 }, 0, HOUR],
  ['a long ttl', { ttlMinutes: 180 }, 0, 3 * HOUR],
  ['a ttl of a year', { ttlMinutes: 525_600 }, 0, DAY],
  ['max-age', {}, 2 * HOUR, 2 * HOUR],
  ['a max-age of a year', {}, 365 * DAY, 5 * HOUR],
  ['skipHours', { skipHours: [13, 14] }, 0, 3 * HOUR],
  ['skipDays', { skipDays: [5, 6] }, 0, 36 * HOUR],
  ['skipping every day', { skipDays: [0, 1, 2, 3, 4, 5, 6] }, 0, HOUR],
])('an hourly poll with %s', (_, hints, freshMs, expected) => {
  expect(computeNextPollTime(FRIDAY_NOON, HOUR, hints, freshMs) - FRIDAY_NOON).toBe(expected);
});

test('backoff is capped at a day, and Retry-After may exceed the cap', () => {
  const getDelay = (failures, retryAt) => computeBackoffTime({ retryAt }, failures, POLL_BACKOFF, 0);
  const delays = [getDelay(1), getDelay(3), getDelay(5000), getDelay(1, 2 * DAY)];
  expect(delays).toEqual([5 * MINUTE, 20 * MINUTE, DAY, 2 * DAY]);
});

test.each([
  [{}, 0],
  [{ 'cache-control': 'public, s-maxage=9, max-age=3600', age: '600' }, 50 * MINUTE],
  [{ 'cache-control': 'no-cache, max-age=3600' }, 0],
  [{ expires: 'Mon, 01 Jan 2001 02:00:00 GMT', date: 'Mon, 01 Jan 2001 00:00:00 GMT' }, 2 * HOUR],
  [{ expires: '-1' }, 0],
])('the freshness lifetime of %o', (headers, expected) => {
  expect(computeFreshnessMs(headers, FRIDAY_NOON)).toBe(expected);
});
