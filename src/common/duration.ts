import { UsageError } from './errors.js';
import { DAY, HOUR, MINUTE, SECOND, WEEK } from './time.js';

const UNITS = {
  second: { pattern: /^s(?:econds?)?$/, ms: SECOND },
  minute: { pattern: /^m(?:in|inutes?)?$/, ms: MINUTE },
  hour: { pattern: /^h(?:ours?)?$/, ms: HOUR },
  day: { pattern: /^d(?:ays?)?$/, ms: DAY },
  week: { pattern: /^w(?:eeks?)?$/, ms: WEEK },
  month: { pattern: /^mo(?:nths?)?$/, ms: 30 * DAY },
  year: { pattern: /^y(?:ears?)?$/, ms: 365 * DAY },
};

/**
 * Parses a duration such as `15m` or `1.5 days` into milliseconds. Returns undefined unless its unit is one of
 * `allowedUnits`, so that a caller that expects months can reject the ambiguous `6m`.
 */
export function parseDurationMs(text: string, allowedUnits: readonly (keyof typeof UNITS)[]): number | undefined {
  const [, count, suffix = ''] = /^(\d{1,5}(?:\.\d+)?) ?([a-z]+)$/.exec(text.trim().toLowerCase()) ?? [];
  const unit = allowedUnits.find((name) => UNITS[name].pattern.test(suffix));
  return unit && Math.round(Number(count) * UNITS[unit].ms);
}

export function parsePeriodMs(text: string): number {
  const durationMs = text === '0' ? 0 : parseDurationMs(text, ['hour', 'day', 'week', 'month', 'year']);
  if (durationMs === undefined) {
    throw new UsageError(`"${text}" is not a period; expected a value such as 36h, 10d, 6w, 3mo or 1y`);
  }
  return durationMs;
}

const ISO_DATE = /^(\d{4}-\d\d-\d\d)(?:[T ](\d\d:\d\d(?::\d\d(?:\.\d+)?)?)(Z|[+-]\d\d:\d\d)?)?$/i;

/** Parses the value of a `since` or `until` option, a period before `now` or an ISO date (UTC by default), as epoch milliseconds. */
export function parseTimeBound(text: string | Date, now: number): number {
  if (typeof text !== 'string') return text.getTime();
  if (!/^\d+[-/]/.test(text.trim())) return now - parsePeriodMs(text);
  const [, date = '', timeOfDay = '00:00', zone = 'Z'] = ISO_DATE.exec(text.trim()) ?? [];
  const time = Date.parse(`${date}T${timeOfDay}${zone}`);
  // `Date.parse` rolls 30 February over into March.
  if (Number.isNaN(time) || !new Date(date).toISOString().startsWith(date)) {
    throw new UsageError(`"${text}" is not a date; expected a value such as 2026-03-01`);
  }
  return time;
}
