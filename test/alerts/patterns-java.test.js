import { beforeAll, expect, test } from 'vitest';
import { compilePatterns } from '../../src/alerts/java-regex/index.js';
import { generateCases } from '../fixtures/patterns/generate.js';
import { runJavaMatcher } from '../fixtures/patterns/run-java-matcher.js';
import { INVALID, MATCHING, UNSUPPORTED } from '../fixtures/patterns/table.js';
import { describeWith } from '../support/servers.js';
import { findMatches } from './find-matches.js';

const SEED = Number(process.env.PATTERN_SEED ?? 1);
const PATTERN_COUNT = Number(process.env.PATTERN_COUNT ?? 3000);

describeWith('java', 'patterns against java.util.regex', () => {
  let generated;
  let javaVersion;
  let javaResults;
  const getJavaResult = (pattern, text = '') => javaResults.get(JSON.stringify([pattern, text]));

  beforeAll(async () => {
    generated = await generateCases(SEED, PATTERN_COUNT);
    const cases = [
      ...MATCHING.map(({ pattern, text }) => [pattern, text]),
      ...[...INVALID, ...UNSUPPORTED].map(([pattern]) => [pattern, '']),
      ...generated,
    ];
    const { version, results } = runJavaMatcher(cases);
    javaVersion = version;
    javaResults = new Map(cases.map((pair, index) => [JSON.stringify(pair), results[index]]));
  });

  // The differences that docs/reference/patterns.md lists.
  const differsInOldJava = (pattern, text) => javaVersion < 19 && /\\b/i.test(pattern) && /(?!\w)\p{L}/u.test(text);
  const canMatchInsideSurrogatePair = (pattern, text) =>
    /\(\?<[=!]|\\B/.test(pattern) && /[\u{10000}-\u{10ffff}]/u.test(text);
  const splitsSurrogatePair = (text, index) => text.codePointAt(index - 1) > 0xffff;

  test('Java returns the matches in the table', () => {
    for (const { pattern, text, matches } of MATCHING) {
      if (!differsInOldJava(pattern, text)) expect(getJavaResult(pattern, text), pattern).toEqual(matches);
    }
  });

  test('Java rejects the invalid patterns and accepts the unsupported ones', () => {
    for (const [pattern] of INVALID) expect(getJavaResult(pattern), pattern).toBe('rejected');
    for (const [pattern] of UNSUPPORTED) expect(getJavaResult(pattern), pattern).not.toBe('rejected');
  });

  test('a generated pattern is rejected or matches as in Java', () => {
    const outcomes = compilePatterns(generated.map(([source]) => source));
    let comparedCount = 0;
    for (const [source, text] of generated) {
      const { pattern } = outcomes.get(source);
      if (!pattern) continue;
      const javaResult = getJavaResult(source, text);
      expect(javaResult, source).not.toBe('rejected');
      if (differsInOldJava(source, text) || canMatchInsideSurrogatePair(source, text)) continue;
      const expected = javaResult.filter(({ start, end }) => start < end || !splitsSurrogatePair(text, start));
      if (expected.some(({ start }) => splitsSurrogatePair(text, start))) continue;
      expect(findMatches(pattern, text).matches, JSON.stringify([source, text])).toEqual(expected);
      comparedCount++;
    }
    expect(comparedCount).toBeGreaterThan(generated.length / 2);
  });
});
