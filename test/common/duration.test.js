import { expect, test } from 'vitest';
import { parseDurationMs } from '../../src/common/duration.js';

test.each([
  ['90s', ['second'], 90_000],
  [' 15 MIN ', ['minute', 'month'], 900_000],
  ['1.5 hours', ['hour'], 5_400_000],
  ['2mo', ['minute', 'month'], 5_184_000_000],
  ['6m', ['day', 'month'], undefined],
  ['6', ['second'], undefined],
  ['-1d', ['day'], undefined],
])('parses %j with units %j as %s ms', (text, allowedUnits, expected) => {
  expect(parseDurationMs(text, allowedUnits)).toBe(expected);
});
