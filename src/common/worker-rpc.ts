// RPC to a worker thread or process. The caller holds a `WorkerRpcClient`, and the worker calls `serveRpcMethods`.
import { type ChildProcess, fork } from 'node:child_process';
import type { EventEmitter } from 'node:events';
import { parentPort, Worker, workerData } from 'node:worker_threads';
import { FountainError, getErrorMessage, UsageError } from './errors.js';

export type RpcMethods = Record<string, (...args: never[]) => Promise<unknown>>;
type RpcRequest = { id: number; name: string; args: never[] };
/** A response without an `id` is the uncaught error of a worker process. */
type RpcResponse = { id?: number; value?: unknown; error?: string; isUsageError?: boolean };

export type WorkerRpcOptions = {
  /** Runs the worker as a process, which unlike a thread can be killed inside native code such as an SQLite query. */
  isProcess?: boolean;
};

/** Not a command-line argument, since the data may hold a password. */
const WORKER_DATA_VARIABLE = 'FOUNTAIN_RPC_WORKER_DATA';
/** By default, the young generation grows to tens of MiB and the old one to four times its live size, in each process. */
const PROCESS_V8_FLAGS = ['--max-old-space-size=1024', '--max-semi-space-size=4', '--heap-growing-percent=60'];
const THREAD_RESOURCE_LIMITS = { maxYoungGenerationSizeMb: 24 };

function postMessage(worker: Worker | ChildProcess, message: object | 'close'): void {
  if (worker instanceof Worker) worker.postMessage(message);
  // A failed send means that the process has exited, which rejects its calls.
  else worker.send(message, () => {});
}

/** Starts the worker on the first call. If it exits, its pending calls reject and the next call starts a new one. */
export class WorkerRpcClient<Methods extends RpcMethods> {
  readonly #createWorker: () => Worker | ChildProcess;
  readonly #pendingCalls = new Map<number, PromiseWithResolvers<unknown>>();
  #worker: Worker | ChildProcess | undefined;
  #exited: Promise<void> | undefined;
  #lastId = 0;
  #isClosed = false;

  constructor(file: URL, data: unknown, { isProcess = false }: WorkerRpcOptions = {}) {
    // The parent's `execArgv`, such as `--input-type`, does not apply to the worker's module.
    this.#createWorker = () =>
      isProcess
        ? fork(file, {
            env: { ...process.env, [WORKER_DATA_VARIABLE]: JSON.stringify(data) },
            execArgv: PROCESS_V8_FLAGS,
            // Ctrl-C must not reach a worker that is still loading.
            detached: process.platform !== 'win32',
            serialization: 'advanced',
            stdio: ['ignore', 'ignore', 'ignore', 'ipc'],
          })
        : new Worker(file, { workerData: data, execArgv: [], resourceLimits: THREAD_RESOURCE_LIMITS });
  }

  async call<Name extends keyof Methods>(
    name: Name,
    ...args: Parameters<Methods[Name]>
  ): Promise<Awaited<ReturnType<Methods[Name]>>> {
    if (this.#isClosed) throw new FountainError('Fountain is stopping');
    const [id, result] = [++this.#lastId, Promise.withResolvers<unknown>()];
    this.#worker ??= this.#startWorker();
    postMessage(this.#worker, { id, name, args });
    this.#pendingCalls.set(id, result);
    return (await result.promise.finally(() => this.#pendingCalls.delete(id))) as Awaited<ReturnType<Methods[Name]>>;
  }

  /** Ends the worker immediately, and rejects its pending calls with `reason`. */
  kill(reason: Error): void {
    const worker = this.#worker;
    this.#worker = undefined;
    if (worker instanceof Worker) void worker.terminate();
    else worker?.kill('SIGKILL');
    for (const { reject } of this.#pendingCalls.values()) reject(reason);
  }

  async close(): Promise<void> {
    this.#isClosed = true;
    if (this.#worker) postMessage(this.#worker, 'close');
    await this.#exited;
  }

  #startWorker(): Worker | ChildProcess {
    const worker = this.#createWorker();
    const { promise, resolve } = Promise.withResolvers<void>();
    this.#exited = promise;
    const onFailure = (message: string) => this.#worker === worker && this.kill(new FountainError(message));
    (worker as EventEmitter)
      .on('message', ({ id, value, error, isUsageError }: RpcResponse) => {
        if (id === undefined) return onFailure(String(error));
        const call = this.#pendingCalls.get(id);
        if (error === undefined) return call?.resolve(value);
        return call?.reject(isUsageError ? new UsageError(error) : new FountainError(error));
      })
      .on('error', (error) => onFailure(getErrorMessage(error)))
      // A process that could not be spawned emits only `close`.
      .on(worker instanceof Worker ? 'exit' : 'close', () => {
        onFailure('a worker exited unexpectedly');
        resolve();
      });
    return worker;
  }
}

/** Returns the `data` of the worker's client. A worker process must call this before anything that may throw. */
export function initializeWorker(): unknown {
  if (parentPort) return workerData;
  // A service manager signals every process of the service, but the parent decides when its workers end.
  for (const signal of ['SIGINT', 'SIGTERM']) process.on(signal, () => {});
  process.on('disconnect', () => process.exit());
  process.on('uncaughtException', (error) => process.send?.({ error: getErrorMessage(error) }, () => process.exit(1)));
  return JSON.parse(process.env[WORKER_DATA_VARIABLE] ?? 'null');
}

/**
 * Handles calls sequentially. On close it aborts `closeController`, rejects the queued calls and then runs `cleanUp`.
 */
export function serveRpcMethods(
  methods: RpcMethods,
  cleanUp: () => unknown,
  closeController = new AbortController(),
): void {
  const sendResponse = (response: RpcResponse) =>
    void (parentPort ? parentPort.postMessage(response) : process.send?.(response));
  const disconnect = () => (parentPort ? parentPort.close() : process.disconnect?.());
  async function handleRequest({ id, name, args }: RpcRequest): Promise<RpcResponse> {
    try {
      closeController.signal.throwIfAborted();
      return { id, value: await methods[name]?.(...args) };
    } catch (error) {
      return { id, error: getErrorMessage(error), isUsageError: error instanceof UsageError };
    }
  }
  let callQueue = Promise.resolve();
  ((parentPort ?? process) as EventEmitter).on('message', (message: RpcRequest | 'close') => {
    if (message === 'close') {
      closeController.abort();
      callQueue = callQueue.then(cleanUp).then(disconnect);
    } else callQueue = callQueue.then(async () => sendResponse(await handleRequest(message)));
  });
}
