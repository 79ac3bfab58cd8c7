import { setTimeout } from 'node:timers/promises';

export const SECOND = 1000;
export const MINUTE = 60 * SECOND;
export const HOUR = 60 * MINUTE;
export const DAY = 24 * HOUR;
export const WEEK = 7 * DAY;

/** Resolves after `delayMs`, or early and without an error when `signal` aborts. */
export async function sleep(delayMs: number, signal?: AbortSignal): Promise<void> {
  await setTimeout(Math.max(delayMs, 0), undefined, { signal }).catch(() => {});
}

/** Runs `callback` now, and again `intervalMs` after each run, until `signal` aborts. */
export async function repeatUntilAborted(
  intervalMs: number,
  signal: AbortSignal,
  callback: () => unknown,
): Promise<void> {
  for (; !signal.aborted; await sleep(intervalMs, signal)) await callback();
}

/** Extrapolates linearly from `samples` of the remaining work, oldest first. */
export function estimateRemainingMs(samples: readonly { at: number; left: number }[]): number | undefined {
  const [first, last] = [samples[0], samples.at(-1)];
  if (!first || !last || last.left >= first.left) return undefined;
  return (last.left * (last.at - first.at)) / (first.left - last.left);
}

/** Formats `time` as `2026-03-01 10:15 UTC`. */
export function formatUtcMinute(time: number | string | Date): string {
  return `${new Date(time).toISOString().slice(0, 16).replace('T', ' ')} UTC`;
}
