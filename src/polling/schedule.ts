import { DAY, HOUR, MINUTE } from '../common/time.js';
import type { Feed } from '../feed/model.js';

/** A feed's own scheduling hints. They are stored between polls, since an unchanged feed is not parsed. */
export type ScheduleHints = Partial<Pick<Feed, 'ttlMinutes' | 'skipHours' | 'skipDays'>>;

const INTERVAL_MS = { min: 5 * MINUTE, undated: 30 * MINUTE, max: 12 * HOUR };
/** Servers often send a cache lifetime meant for images, so it has a lower cap than the feed's own `ttl`. */
const MAX_FRESHNESS_MS = 5 * HOUR;
const MAX_POLL_DELAY_MS = DAY;
export const POLL_BACKOFF = { initialDelayMs: INTERVAL_MS.min, maxDelayMs: MAX_POLL_DELAY_MS };
const POLLS_PER_ITEM = 4;
const RECENT_ITEM_COUNT = 10;

function clampInterval(intervalMs: number): number {
  return Math.round(Math.min(Math.max(intervalMs, INTERVAL_MS.min), INTERVAL_MS.max));
}

export function getScheduleHints({ ttlMinutes, skipHours, skipDays }: Feed): ScheduleHints {
  return { ttlMinutes, ...(skipHours.length > 0 && { skipHours }), ...(skipDays.length > 0 && { skipDays }) };
}

/** Returns the initial poll interval for `itemTimes`, the item dates in epoch milliseconds. */
export function computeInitialInterval(itemTimes: readonly number[], now: number): number {
  const recent = itemTimes
    .filter((time) => time <= now)
    .sort((a, b) => b - a)
    .slice(0, RECENT_ITEM_COUNT);
  const oldest = recent.at(-1);
  return oldest === undefined ? INTERVAL_MS.undated : clampInterval((now - oldest) / recent.length / POLLS_PER_ITEM);
}

/**
 * Shrinks the interval faster than it grows it, as a late item costs more than an extra 304. About one poll in four
 * finds new items.
 */
export function computeNextInterval(intervalMs: number, newItemCount: number): number {
  return clampInterval(newItemCount > 0 ? intervalMs / 2 : intervalMs * 1.25);
}

/**
 * Returns `now` plus the maximum of `intervalMs`, `ttl` and `freshnessMs`, advanced past `skipHours` and `skipDays`.
 */
export function computeNextPollTime(
  now: number,
  intervalMs: number,
  hints: ScheduleHints = {},
  freshnessMs = 0,
): number {
  const ttlMs = Math.min((hints.ttlMinutes ?? 0) * MINUTE, MAX_POLL_DELAY_MS);
  const due = now + Math.max(intervalMs, ttlMs, Math.min(freshnessMs, MAX_FRESHNESS_MS));
  for (let time = due; time < due + 7 * DAY; time += HOUR) {
    const date = new Date(time);
    if (!hints.skipHours?.includes(date.getUTCHours()) && !hints.skipDays?.includes(date.getUTCDay())) return time;
  }
  // Hints that skip every hour of the week are ignored.
  return due;
}
