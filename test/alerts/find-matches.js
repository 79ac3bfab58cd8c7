import { findMatchSpans } from '../../src/alerts/java-regex/index.js';
import { runSyncWithTimeout } from '../../src/common/timeout.js';

/** Finds the matches of `pattern` in `text`, with a timeout of `timeoutMs`. */
export function findMatches(pattern, text, { maxMatches, timeoutMs = 1000 } = {}) {
  const matches = runSyncWithTimeout(timeoutMs, () => findMatchSpans(pattern, text, maxMatches));
  return matches ? { kind: 'matches', matches } : { kind: 'timed-out' };
}
