import { describe, expect, test } from 'vitest';
import { findUncompilableSources } from '../../src/alerts/java-regex/compile-check.js';
import { compilePatterns } from '../../src/alerts/java-regex/index.js';
import { INVALID, MATCHING, UNSUPPORTED } from '../fixtures/patterns/table.js';
import { findMatches } from './find-matches.js';

const tableOutcomes = compilePatterns(MATCHING.map(({ pattern }) => pattern));
const compilePattern = (source) => tableOutcomes.get(source) ?? compilePatterns([source]).get(source);
const compileAndMatch = (source, text, limits) => findMatches(compilePattern(source).pattern, text, limits);

test.each(MATCHING)('$pattern on $text', ({ pattern, text, matches }) => {
  expect(compileAndMatch(pattern, text)).toEqual({ kind: 'matches', matches });
});

test.each([...INVALID, ...UNSUPPORTED])('%s is rejected', (source, reason) => {
  expect(compilePattern(source)).toEqual({ kind: 'rejected', reason: expect.stringContaining(reason) });
});

test('a surrogate pair is never split', () => {
  expect(compileAndMatch('', '😀').matches.map(({ start }) => start)).toEqual([0, 2]);
  expect(compileAndMatch('\\B', 'a😀b').matches).toEqual([]);
  expect(compileAndMatch('(?<=\\p{So})x', '😀x').matches).toEqual([{ start: 2, end: 3 }]);
});

describe('limits', () => {
  test('the match count is capped, and the next search starts at offset 0', () => {
    const { pattern } = compilePattern('a');
    expect(findMatches(pattern, 'a'.repeat(500)).matches).toHaveLength(100);
    expect(findMatches(pattern, 'aaa', { maxMatches: 1 }).matches).toEqual([{ start: 0, end: 1 }]);
  });

  test('catastrophic backtracking times out, and the pattern remains usable', () => {
    const { pattern } = compilePattern('(a+)+$');
    expect(findMatches(pattern, `${'a'.repeat(100)}!`, { timeoutMs: 20 })).toEqual({ kind: 'timed-out' });
    expect(findMatches(pattern, 'aa').matches).toEqual([{ start: 0, end: 2 }]);
  });

  test('a stack overflow is reported as a timeout', () => {
    expect(compileAndMatch('(?:(a)|b)*c', 'ab'.repeat(5_000_000))).toEqual({ kind: 'timed-out' });
  });

  test.each([
    ['optional alternations', `x${'(a?|b?)'.repeat(40)}y`, 'xy'],
    ['wide alternations', `(${'[ab]|'.repeat(300)}c)`.repeat(5), 'ccccc'],
    ['boundaries', `${'\\b'.repeat(60)}.+`, 'e\u0301'],
  ])('a long run of %s does not stall the compiler', (_, source, text) => {
    expect(compileAndMatch(source, text).matches).toEqual([{ start: 0, end: text.length }]);
  });

  test('expressions that stall or fail in V8 are identified, and those after them are still checked', () => {
    const stalling = `${'(a?|b?)'.repeat(40)}y`;
    expect([...findUncompilableSources(['a', stalling, 'b', '(', 'c'], 200)]).toEqual([stalling, '(']);
  });

  test.each([
    ['length', 'a'.repeat(10_001), 'longer than 10000'],
    ['group nesting', `${'('.repeat(51)}${')'.repeat(51)}`, 'nested more than 50'],
    ['class nesting', `${'['.repeat(51)}a${']'.repeat(51)}`, 'nested more than 50'],
    ['counts', 'a{100001}', 'over 100000'],
    ['properties', '\\pL'.repeat(1001), 'too complex'],
  ])('a pattern over the limit on %s is rejected', (_, source, reason) => {
    expect(compilePattern(source).reason).toContain(reason);
  });
});
