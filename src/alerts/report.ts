import { truncateText } from '../feed/text.js';
import type { Span } from './java-regex/index.js';

/** `before + text + after` is an excerpt of the entry's title, its body, or its linked page. */
export type AlertMatch = { where: 'title' | 'text' | 'page'; before: string; text: string; after: string };

export type Alert = {
  /** Stable across redeliveries of the report. */
  id: string;
  /** The outline's name, else the feed's title, else its host. */
  feed: string;
  pattern: string;
  title: string | null;
  link: string | null;
  /** ISO 8601. */
  published: string | null;
  matches: AlertMatch[];
};

const CONTEXT_LENGTH = 60;
const MATCH_LENGTH = 300;

function getContextBefore(text: string, end: number): string {
  if (end <= CONTEXT_LENGTH) return text.slice(0, end);
  return `…${text.slice(end - CONTEXT_LENGTH, end).replace(/^(?:\S{0,20} |\p{Surrogate})/u, '')}`;
}

function getContextAfter(text: string, start: number): string {
  if (text.length - start <= CONTEXT_LENGTH) return text.slice(start);
  return `${text.slice(start, start + CONTEXT_LENGTH).replace(/(?: \S{0,20}|\p{Surrogate})$/u, '')}…`;
}

/**
 * Returns each span with its context. Empty matches, as of a lookaround-only pattern, count only if there are no
 * others.
 */
export function createMatchExcerpts(where: AlertMatch['where'], text: string, spans: readonly Span[]): AlertMatch[] {
  const nonEmptySpans = spans.filter(({ start, end }) => end > start);
  return (nonEmptySpans.length > 0 ? nonEmptySpans : spans).map(({ start, end }) => ({
    where,
    before: getContextBefore(text, start),
    text: truncateText(text.slice(start, end), MATCH_LENGTH),
    after: getContextAfter(text, end),
  }));
}

/** Drops page matches whose excerpt also occurs in the entry, since a page usually repeats its entry. */
export function deduplicateMatches(matches: readonly AlertMatch[]): AlertMatch[] {
  const getExcerptKey = (match: AlertMatch) => [match.before, match.text, match.after].join('\n');
  const entryExcerptKeys = new Set(matches.filter(({ where }) => where !== 'page').map(getExcerptKey));
  return matches.filter((match) => match.where !== 'page' || !entryExcerptKeys.has(getExcerptKey(match)));
}
