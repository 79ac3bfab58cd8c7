import { addAbortListener } from 'node:events';
import { type Context, createContext, Script } from 'node:vm';
import { SECOND } from './time.js';

const CALL_SCRIPT = new Script('work()');
let context: Context | undefined;

/**
 * Returns the result of `work`, or undefined if it exceeds `timeoutMs`, the stack or a regex size limit. Only `vm` can
 * interrupt a running regex.
 */
export function runSyncWithTimeout<Result>(timeoutMs: number, work: () => Result): Result | undefined {
  context ??= createContext();
  context.work = work;
  try {
    return CALL_SCRIPT.runInContext(context, { timeout: timeoutMs });
  } catch (error) {
    const { code, message } = error as NodeJS.ErrnoException;
    if (code === 'ERR_SCRIPT_EXECUTION_TIMEOUT' || /(call stack size exceeded|Stack overflow|too large)$/.test(message))
      return undefined;
    throw error;
  } finally {
    context.work = undefined;
  }
}

/** Rejects as soon as `signal` aborts or `timeoutMs` elapses, even if `work` ignores the signal passed to it. */
export async function runAbortable<Value>(
  work: (signal: AbortSignal) => Promise<Value>,
  signal?: AbortSignal,
  timeoutMs?: number,
) {
  signal?.throwIfAborted();
  const controller = new AbortController();
  using _timer = timeoutMs
    ? setTimeout(() => controller.abort(new Error(`timed out after ${timeoutMs / SECOND} s`)), timeoutMs)
    : undefined;
  // Unlike `AbortSignal.any`, this detaches the signal of `work` from `signal` once the call has settled.
  using _abortListener = signal && addAbortListener(signal, () => controller.abort(signal.reason));
  return await new Promise<Value>((resolve, reject) => {
    addAbortListener(controller.signal, () => reject(controller.signal.reason));
    work(controller.signal).then(resolve, reject);
  });
}

/** `AbortSignal.any` for optional signals. */
export function combineSignals(...signals: (AbortSignal | undefined)[]): AbortSignal {
  return AbortSignal.any(signals.filter((signal) => signal !== undefined));
}
