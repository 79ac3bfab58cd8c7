import { expect, onTestFinished, test, vi } from 'vitest';
import { computeBackoffMs, OutageMonitor, withRetries } from '../../src/common/retry.js';

test.for([
  [0, 250],
  [1, 250],
  [2, 500],
  [4, 2000],
  [7, 10_000],
  [5000, 10_000],
])('after %i failures the delay is %i ms', ([failureCount, expected]) => {
  expect(computeBackoffMs(failureCount, { initialDelayMs: 250, maxDelayMs: 10_000 })).toBe(expected);
});

test('withRetries retries with growing delays until the operation resolves', async () => {
  const operation = vi.fn().mockRejectedValueOnce('first').mockRejectedValueOnce('second').mockResolvedValue('value');
  const onFailure = vi.fn();
  expect(await withRetries(operation, { backoff: { initialDelayMs: 1, maxDelayMs: 9, factor: 3 }, onFailure })).toBe(
    'value',
  );
  expect(onFailure.mock.calls).toEqual([
    ['first', 1],
    ['second', 3],
  ]);
});

test('withRetries stops when onFailure throws or the signal aborts', async () => {
  const operation = vi.fn().mockRejectedValue(new Error('unavailable'));
  const backoff = { initialDelayMs: 60_000, maxDelayMs: 60_000 };
  const rethrowError = (error) => {
    throw error;
  };
  await expect(withRetries(operation, { backoff, onFailure: rethrowError })).rejects.toThrow('unavailable');
  const signal = AbortSignal.abort(new Error('stopped'));
  await expect(withRetries(operation, { backoff, onFailure: () => {}, signal })).rejects.toThrow('stopped');
  expect(operation).toHaveBeenCalledTimes(2);
});

test('OutageMonitor reports an outage and its end once, and ignores one shorter than noticeDelayMs', () => {
  vi.useFakeTimers();
  onTestFinished(() => vi.useRealTimers());
  const notices = [];
  const monitor = new OutageMonitor('the broker', (notice) => notices.push(notice), 1000);
  monitor.recordFailure('brief');
  monitor.recordSuccess();
  for (const notice of ['first', 'second', 'third']) {
    vi.advanceTimersByTime(1000);
    monitor.recordFailure(notice);
  }
  expect(monitor.failureCount).toBe(3);
  monitor.recordSuccess();
  monitor.recordSuccess();
  expect([notices, monitor.failureCount]).toEqual([['second', 'the broker is available again'], 0]);
});
