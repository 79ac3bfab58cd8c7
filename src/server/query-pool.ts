import { addAbortListener } from 'node:events';
import { HTTPException } from 'hono/http-exception';
import { LRUCache } from 'lru-cache';
import { FountainError } from '../common/errors.js';
import { MINUTE, SECOND } from '../common/time.js';
import type { RpcMethods, WorkerRpcClient } from '../common/worker-rpc.js';
import { type Client, RateLimiter, TooManyRequestsError } from './middleware/rate-limit.js';

export type QueryPoolOptions<Methods extends RpcMethods> = {
  createWorker(): WorkerRpcClient<Methods>;
  /** The worker of a call that runs for longer is killed. */
  timeoutMs: number;
  /** A public client may use `burst` ms of worker time, and then 1 ms per `intervalMs`. */
  timeBudget?: { burst: number; intervalMs: number };
};

type Slot<Methods extends RpcMethods> = {
  worker: WorkerRpcClient<Methods>;
  running?: { clientKey: string; isSlow: boolean };
  idleTimer?: NodeJS.Timeout;
};
type QueuedCall<Methods extends RpcMethods> = { clientKey: string; start(slot: Slot<Methods>): void };

const WORKER_COUNT = 3;
const MAX_CALLS_PER_CLIENT = { running: WORKER_COUNT - 1, queued: 100 };
const MAX_QUEUED_CALLS = 1000;
/** A call waits this long for a busy worker before it uses another, which may have to be started. */
const SLOW_CALL_MS = 300;
const SPARE_WORKER_IDLE_MS = 10 * MINUTE;
const DEFAULT_TIME_BUDGET = { burst: MINUTE, intervalMs: 2 };

/**
 * Runs clients' queries on worker processes. The client that has recently used the least worker time goes first, and
 * no client occupies every worker. Only the first worker runs, unless a slow call blocks it.
 */
export class QueryPool<Methods extends RpcMethods> {
  readonly #slots: [Slot<Methods>, ...Slot<Methods>[]];
  readonly #timeoutMs: number;
  readonly #timeBudget: RateLimiter;
  readonly #queue = new Set<QueuedCall<Methods>>();
  /** A client returns to its last worker, which holds its search cursors. */
  readonly #lastSlots = new LRUCache<string, Slot<Methods>>({ max: 1000, ttl: SPARE_WORKER_IDLE_MS });

  constructor({ createWorker, timeoutMs, timeBudget = DEFAULT_TIME_BUDGET }: QueryPoolOptions<Methods>) {
    const createSlot = () => ({ worker: createWorker() });
    this.#slots = [createSlot(), ...Array.from({ length: WORKER_COUNT - 1 }, createSlot)];
    this.#timeoutMs = timeoutMs;
    this.#timeBudget = new RateLimiter(timeBudget);
  }

  async call<Name extends keyof Methods>(client: Client, name: Name, ...args: Parameters<Methods[Name]>) {
    const slot = await this.#acquireSlot(client);
    const startedAt = performance.now();
    const message = `the query exceeded its time limit of ${this.#timeoutMs / SECOND} s`;
    const deadlineTimer = setTimeout(() => slot.worker.kill(new HTTPException(504, { message })), this.#timeoutMs);
    const slowTimer = setTimeout(() => {
      slot.running = { clientKey: client.key, isSlow: true };
      this.#dispatch();
    }, SLOW_CALL_MS);
    try {
      return await slot.worker.call(name, ...args);
    } finally {
      clearTimeout(deadlineTimer);
      clearTimeout(slowTimer);
      this.#timeBudget.charge(client.key, performance.now() - startedAt);
      this.#releaseSlot(slot);
    }
  }

  /** Stops running calls without waiting for them, since queries only read. */
  async close(): Promise<void> {
    await Promise.all(
      this.#slots.map(({ worker, running, idleTimer }) => {
        clearTimeout(idleTimer);
        if (running) worker.kill(new FountainError('Fountain is stopping'));
        return worker.close();
      }),
    );
  }

  /** Rejects if the client is over a limit, or if its request ends while it waits. */
  async #acquireSlot({ key: clientKey, isPublic, signal }: Client): Promise<Slot<Methods>> {
    signal?.throwIfAborted();
    if (isPublic) {
      this.#timeBudget.enforce(clientKey, 0);
      const queuedCount = [...this.#queue].filter((call) => call.clientKey === clientKey).length;
      if (queuedCount >= MAX_CALLS_PER_CLIENT.queued || this.#queue.size >= MAX_QUEUED_CALLS)
        throw new TooManyRequestsError('too many queries are waiting', SECOND);
    }
    const { promise, resolve, reject } = Promise.withResolvers<Slot<Methods>>();
    const call = { clientKey, start: resolve };
    using _abortListener = signal && addAbortListener(signal, () => this.#queue.delete(call) && reject(signal.reason));
    this.#queue.add(call);
    this.#dispatch();
    return await promise;
  }

  #releaseSlot(slot: Slot<Methods>): void {
    slot.running = undefined;
    if (slot !== this.#slots[0])
      slot.idleTimer = setTimeout(
        () => slot.worker.kill(new Error('the worker is idle')),
        SPARE_WORKER_IDLE_MS,
      ).unref();
    this.#dispatch();
  }

  #dispatch(): void {
    const getPriority = ({ clientKey }: QueuedCall<Methods>) => this.#timeBudget.getNextTokenTime(clientKey);
    for (const call of [...this.#queue].sort((a, b) => getPriority(a) - getPriority(b))) {
      const slot = this.#findFreeSlot(call.clientKey);
      if (!slot) continue;
      clearTimeout(slot.idleTimer);
      slot.running = { clientKey: call.clientKey, isSlow: false };
      this.#lastSlots.set(call.clientKey, slot);
      this.#queue.delete(call);
      call.start(slot);
    }
  }

  #findFreeSlot(clientKey: string): Slot<Methods> | undefined {
    const runningCount = this.#slots.filter(({ running }) => running?.clientKey === clientKey).length;
    if (runningCount >= MAX_CALLS_PER_CLIENT.running) return undefined;
    const candidates = [this.#lastSlots.get(clientKey) ?? this.#slots[0], ...this.#slots];
    const slot = candidates.find(({ running }) => !running?.isSlow);
    return slot?.running ? undefined : slot;
  }
}
