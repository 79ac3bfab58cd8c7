import { isatty } from 'node:tty';
import { UsageError } from '../../common/errors.js';
import type { TimeLeft } from '../../queue/slowest-site.js';

const CLEAR_LINE = '\r\x1b[K';
let isStatusShown = false;
let isStdoutPatched = false;
let isLog = false;

function clearStatus(): void {
  if (isStatusShown) process.stderr.write(CLEAR_LINE);
  isStatusShown = false;
}

/** Otherwise stdout data on the same terminal would start in the middle of the status line. */
function clearStatusOnStdoutWrite(): void {
  if (isStdoutPatched || !isatty(1)) return;
  isStdoutPatched = true;
  const write = process.stdout.write.bind(process.stdout);
  process.stdout.write = ((...args: Parameters<typeof write>) => {
    clearStatus();
    return write(...args);
  }) as typeof write;
}

/** Throws if `format` is binary and stdout is a terminal. The error suggests a file named `fileStem`. */
export function assertPrintableFormat(format: string | undefined, fileStem: string): void {
  if (format === 'parquet' && isatty(1))
    throw new UsageError(`--format parquet is binary and stdout is a terminal; redirect it with > ${fileStem}.parquet`);
}

function isUserTyping(): boolean {
  return isatty(0) && process.stdin.readableFlowing !== null && process.stdin.readable;
}

/** Replaces the control and bidirectional characters in untrusted `text`, which a terminal would interpret. */
export function sanitizeForTerminal(text: string): string {
  return text.replace(/[\p{Cc}\u2028\u2029\u202a-\u202e\u2066-\u2069]+/gu, ' ');
}

/** From now on, every line that does not go to a terminal starts with a timestamp. */
export function enableTimestamps(): void {
  isLog = !process.stderr.isTTY;
}

/** Writes a line to stderr, replacing the status line if one is shown. */
export function printLine(text: string, hasTimestamp = isLog): void {
  clearStatus();
  const prefix = hasTimestamp ? `${new Date().toISOString().slice(0, 19)}Z ` : '';
  process.stderr.write(`${prefix}${sanitizeForTerminal(text)}\n`);
}

export function printError(message: string): void {
  for (const line of `fountain: ${message}`.split('\n')) printLine(line);
}

export function formatCount(count: number): string {
  return String(Math.round(count)).replace(/\B(?=(?:\d{3})+$)/g, ',');
}

/** Returns text such as `3 added, 1 rejected`. */
export function formatCounts(counts: readonly (readonly [name: string, count: number])[]): string {
  return counts.map(([name, count]) => `${formatCount(count)} ${name}`).join(', ');
}

export function formatDuration(ms: number): string {
  const seconds = Math.round(ms / 1000);
  if (seconds < 120) return `${seconds} s`;
  return seconds < 7200 ? `${Math.round(seconds / 60)} min` : `${(seconds / 3600).toFixed(1)} h`;
}

/** Returns text such as `6 min left (168 queued for example.org)`, or undefined if the time is unknown. */
export function formatTimeLeft({ msLeft, slowestSite }: TimeLeft): string | undefined {
  const siteText = slowestSite ? ` (${formatCount(slowestSite.taskCount)} queued for ${slowestSite.site})` : '';
  return msLeft === undefined ? undefined : `${formatDuration(msLeft)} left${siteText}`;
}

/** Progress on stderr: one line that is redrawn on a terminal, a timestamped line every ten seconds elsewhere. */
export class StatusLine {
  readonly #isQuiet: boolean;
  #printedAt = performance.now();

  constructor(isQuiet = false) {
    this.#isQuiet = isQuiet;
  }

  show(text: string): void {
    if (this.#isQuiet) return;
    if (process.stderr.isTTY) {
      if (isUserTyping()) return;
      clearStatusOnStdoutWrite();
      isStatusShown = true;
      process.stderr.write(CLEAR_LINE + sanitizeForTerminal(text).slice(0, (process.stderr.columns || 80) - 1));
    } else if (performance.now() - this.#printedAt >= 10_000) {
      this.#printedAt = performance.now();
      printLine(text, true);
    }
  }

  /** Replaces the status with the run's summary. */
  end(...lines: string[]): void {
    clearStatus();
    if (!this.#isQuiet) for (const line of lines) printLine(line);
  }
}

export function formatIndexingProgress(indexedCount: number, total?: number): string {
  return `Indexing new feeds: ${formatCount(indexedCount)} ${total === undefined ? 'done' : `of ${formatCount(total)}`}`;
}
