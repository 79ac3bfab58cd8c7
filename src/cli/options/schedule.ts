import { type Command, InvalidArgumentError } from 'commander';
import { parseDurationMs, parseTimeBound } from '../../common/duration.js';
import { UsageError } from '../../common/errors.js';
import { SECOND } from '../../common/time.js';

export type ScheduleFlags = { since?: string; interval?: number };

export function parseInterval(text: string): number {
  const intervalMs = parseDurationMs(text, ['second', 'minute', 'hour', 'day']) ?? 0;
  if (intervalMs < SECOND) throw new InvalidArgumentError('Expected at least 1s, such as 90s, 15m, 6h or 1d.');
  return intervalMs;
}

export const isPeriod = (text: string) => /^\s*[\d.]+ ?[a-z]+\s*$/i.test(text);

/** Parses a period before now, such as `7d`, or a date in any unambiguous format that a feed may use. */
export async function parseSinceDate(text: string): Promise<Date> {
  if (isPeriod(text)) return new Date(parseTimeBound(text, Date.now()));
  const { parseDate } = await import('../../feed/parse/dates.js');
  // A date such as 03/04/2024 is ambiguous: March 4 or April 3.
  const date = /^\s*\d{1,2}[./-]\d{1,2}[./-]/.test(text) ? undefined : parseDate(text);
  if (!date)
    throw new UsageError(
      `invalid --since "${text}": expected a period such as 7d, or a date such as 2024-03-04 or 2024-03-04T10:15:00+05:30`,
    );
  return date;
}

export function addScheduleFlags(command: Command): Command {
  return command
    .option('--since <when>', 'skip items dated before this: 7d, 2026-03-01')
    .option(
      '--interval <time>',
      "poll at this interval, such as 15m, instead of each feed's adaptive schedule",
      parseInterval,
    );
}
