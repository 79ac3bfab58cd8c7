import { computeBackoffMs } from '../common/retry.js';
import { HOUR, MINUTE, SECOND } from '../common/time.js';
import { runSyncWithTimeout } from '../common/timeout.js';
import { findMatchSpans, type Pattern } from './java-regex/index.js';
import { type AlertMatch, createMatchExcerpts } from './report.js';

export type TextField = { where: AlertMatch['where']; text: string };
/** After a timeout, `matches` holds the matches of the fields before `timedOutIn`. */
export type MatchResult = { matches: AlertMatch[]; timedOutIn?: TextField['where'] };

type MatchRequest = {
  pattern: Pattern;
  textFields: readonly TextField[];
  /** Number of fields searched so far. */
  searchedCount: number;
  /** CPU time of the time slices that timed out on this request. */
  cpuTimeMs: number;
  result: MatchResult;
  resolve(result?: MatchResult): void;
};

const MATCH_TIMEOUT_MS = SECOND;
/** New searches start for this long; then the event loop handles I/O and signals. */
const TIME_SLICE_MS = 20;
const MAX_MATCH_COUNT = 300;
const TIMEOUTS_BEFORE_BACKOFF = 3;
const PATTERN_BACKOFF = { initialDelayMs: 10 * SECOND, maxDelayMs: 10 * MINUTE };
const TIMEOUT_COUNT_TTL_MS = HOUR;

/**
 * Matches patterns against text. A match blocks the event loop, so a pattern that keeps timing out is put in backoff.
 * Each timeout starts a watchdog thread, which costs more than most matches, so queued requests share one.
 */
export class PatternMatcher {
  readonly #timeoutStats = new WeakMap<Pattern, { timeoutCount: number; lastTimeoutAt: number }>();
  readonly #isStopped: () => boolean;
  #queue: MatchRequest[] = [];

  constructor(isStopped: () => boolean) {
    this.#isStopped = isStopped;
  }

  /** Returns the time until which `pattern` is in backoff, or 0. */
  getBackoffUntil(pattern: Pattern): number {
    const { timeoutCount = 0, lastTimeoutAt = 0 } = this.#timeoutStats.get(pattern) ?? {};
    return timeoutCount < TIMEOUTS_BEFORE_BACKOFF
      ? 0
      : lastTimeoutAt + computeBackoffMs(timeoutCount - TIMEOUTS_BEFORE_BACKOFF + 1, PATTERN_BACKOFF);
  }

  /** Resolves to undefined if `pattern` is in backoff when the request is dequeued, or if the run is stopped. */
  search(pattern: Pattern, textFields: readonly TextField[]): Promise<MatchResult | undefined> {
    return new Promise((resolve) => {
      if (
        this.#queue.push({ pattern, textFields, searchedCount: 0, cpuTimeMs: 0, result: { matches: [] }, resolve }) ===
        1
      )
        setImmediate(this.#runTimeSlice);
    });
  }

  readonly #runTimeSlice = (): void => {
    const endsAt = Date.now() + TIME_SLICE_MS;
    const cpuUsageAtStart = process.cpuUsage();
    let finishedCount = 0;
    const isInTime = runSyncWithTimeout(MATCH_TIMEOUT_MS + TIME_SLICE_MS, () => {
      for (let search = this.#queue[0]; search && Date.now() < endsAt; search = this.#queue[finishedCount]) {
        if (!this.#searchNextField(search)) finishedCount++;
      }
      return true;
    });
    const interrupted = isInTime ? undefined : this.#queue[finishedCount];
    if (interrupted) {
      const { user, system } = process.cpuUsage(cpuUsageAtStart);
      interrupted.cpuTimeMs += (user + system) / 1000;
      // Time that elapsed while the machine was suspended or overloaded is not attributed to the pattern.
      const isStalled = Date.now() > endsAt + MATCH_TIMEOUT_MS / 2 && interrupted.cpuTimeMs < MATCH_TIMEOUT_MS / 4;
      if (!isStalled) this.#recordTimeout(this.#queue[finishedCount++] as MatchRequest);
    }
    this.#queue = this.#queue.slice(finishedCount);
    if (this.#queue.length > 0) setImmediate(this.#runTimeSlice);
  };

  /** Searches the next field. Returns whether the request has more to do. */
  #searchNextField(search: MatchRequest): boolean {
    const { pattern, textFields, result, resolve } = search;
    const textField = result.matches.length < MAX_MATCH_COUNT && textFields[search.searchedCount];
    if (!textField || this.#isStopped() || this.getBackoffUntil(pattern) > Date.now()) {
      resolve(textField ? undefined : result);
      return false;
    }
    const spans = findMatchSpans(pattern, textField.text);
    if (!spans) {
      this.#recordTimeout(search);
      return false;
    }
    result.matches.push(...createMatchExcerpts(textField.where, textField.text, spans));
    search.searchedCount++;
    return true;
  }

  #recordTimeout(search: MatchRequest): void {
    const { pattern, textFields, searchedCount, result, resolve } = search;
    const { timeoutCount = 0, lastTimeoutAt = 0 } = this.#timeoutStats.get(pattern) ?? {};
    const now = Date.now();
    this.#timeoutStats.set(pattern, {
      timeoutCount: now - lastTimeoutAt < TIMEOUT_COUNT_TTL_MS ? timeoutCount + 1 : 1,
      lastTimeoutAt: now,
    });
    resolve({ ...result, timedOutIn: textFields[searchedCount]?.where });
  }
}
