// Matches java.util.regex patterns with JavaScript's RegExp engine. See docs/reference/patterns.md.

import { adaptWordBoundaries } from './anchors.js';
import { findUncompilableSources } from './compile-check.js';
import { PatternError } from './scanner.js';
import { translatePattern } from './translate.js';

export type Pattern = {
  /** The original Java pattern. */
  readonly source: string;
  readonly expression: RegExp;
};
export type CompileOutcome = { kind: 'pattern'; pattern: Pattern } | { kind: 'rejected'; reason: string };

/** Offsets in UTF-16 code units, as for `String.slice`. */
export type Span = { start: number; end: number };

const MAX_PATTERN_LENGTH = 10_000;
const MAX_TRANSLATED_LENGTH = 500_000;
const MAX_PROPERTY_COUNT = 1_000;
const MAX_COMPILE_CPU_MS = 2000;
const TOO_COMPLEX: CompileOutcome = { kind: 'rejected', reason: 'the pattern is too complex; split it into several' };
/** A text for which `\b` is rewritten. The expression has the same structure for all such texts. */
const COMBINING_MARK_SAMPLE = 'e\u0301\u0430\u0306';

/** Only parses the expression: V8 compiles it on first use. */
function parsePattern(source: string): CompileOutcome {
  if (source.length > MAX_PATTERN_LENGTH) {
    return { kind: 'rejected', reason: `the pattern is longer than ${MAX_PATTERN_LENGTH} characters` };
  }
  try {
    const translated = translatePattern(source);
    if (translated.length > MAX_TRANSLATED_LENGTH || translated.split('\\p').length > MAX_PROPERTY_COUNT)
      return TOO_COMPLEX;
    return { kind: 'pattern', pattern: { source, expression: new RegExp(translated, 'gu') } };
  } catch (error) {
    if (error instanceof PatternError) return { kind: 'rejected', reason: error.message };
    throw error;
  }
}

/** The sources of the expressions that a search may compile for `outcome`. */
function getExpressionSources(outcome: CompileOutcome): string[] {
  if (outcome.kind === 'rejected') return [];
  const { expression } = outcome.pattern;
  return [expression.source, (adaptWordBoundaries(COMBINING_MARK_SAMPLE, expression) ?? expression).source];
}

/**
 * Returns the outcome for each of `sources`. A pattern is accepted only if it matches as in Java and compiles in time.
 * Each call starts a subprocess, so pass all patterns at once.
 */
export function compilePatterns(sources: readonly string[]): Map<string, CompileOutcome> {
  const outcomes = new Map([...new Set(sources)].map((source) => [source, parsePattern(source)]));
  const expressionSources = new Set([...outcomes.values()].flatMap(getExpressionSources));
  const uncompilable = findUncompilableSources([...expressionSources], MAX_COMPILE_CPU_MS);
  for (const [source, outcome] of outcomes)
    if (getExpressionSources(outcome).some((text) => uncompilable.has(text))) outcomes.set(source, TOO_COMPLEX);
  return outcomes;
}

function splitsSurrogatePair(text: string, index: number): boolean {
  return (text.codePointAt(index - 1) ?? 0) > 0xffff;
}

/**
 * Returns the first `maxMatches` matches that Java's `Matcher.find()` would, or undefined if `pattern` cannot be
 * adapted to `text`. Backtracking is unbounded, so call it under a timeout.
 */
export function findMatchSpans(pattern: Pattern, text: string, maxMatches = 100): Span[] | undefined {
  const expression = adaptWordBoundaries(text, pattern.expression);
  if (!expression) return undefined;
  const spans: Span[] = [];
  expression.lastIndex = 0;
  while (spans.length < maxMatches) {
    const start = expression.exec(text)?.index;
    if (start === undefined) break;
    const end = expression.lastIndex;
    if (!splitsSurrogatePair(text, start)) spans.push({ start, end });
    if (start === end) expression.lastIndex += splitsSurrogatePair(text, end + 1) ? 2 : 1;
  }
  return spans;
}
