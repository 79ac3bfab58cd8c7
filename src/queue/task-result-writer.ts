import { FountainError, getErrorMessage } from '../common/errors.js';
import { computeBackoffMs } from '../common/retry.js';
import { DAY, HOUR } from '../common/time.js';
import { createPermanentFailure } from '../http/failure.js';
import { type HostBackoff, saveHostBackoffs } from '../store/queue/host-backoffs.js';
import { addDeadLetters } from '../store/queue/outbox.js';
import { continueTask, deleteTasks, type Task } from '../store/queue/tasks.js';
import type { Store } from '../store/store.js';
import type { TaskHandler, TaskResult } from './task-handler.js';

/** A task with the `TaskResult` that will be stored for it. */
export type CompletedTask<Payload, Result> = TaskResult<Payload, Result> & {
  task: Task<Payload>;
  /** How many times the task has thrown since its last result. */
  errorCount?: number;
  /** Set if the task is dead-lettered. */
  deadLetterReason?: string;
};

export type TaskResultWriterOptions<Payload, Result> = {
  store: Store;
  queue: string;
  handler: TaskHandler<Payload, Result>;
  onNotice?: (text: string) => void;
};

const MAX_ERROR_COUNT = 3;
const ERROR_BACKOFF = { initialDelayMs: HOUR, maxDelayMs: DAY };

/**
 * Commits task results. A task that keeps throwing, or whose result the store rejects, is dead-lettered without
 * affecting the others.
 */
export class TaskResultWriter<Payload, Result> {
  readonly #options: TaskResultWriterOptions<Payload, Result>;

  constructor(options: TaskResultWriterOptions<Payload, Result>) {
    this.#options = options;
  }

  handleError(task: Task<Payload>, error: unknown): CompletedTask<Payload, Result> {
    const errorCount = task.faults + 1;
    if (errorCount >= MAX_ERROR_COUNT) return this.#deadLetter(task, `it failed ${errorCount} times`, error);
    this.#options.onNotice?.(
      `a task for ${task.site} failed unexpectedly and will be retried: ${getErrorMessage(error)}`,
    );
    return { task, errorCount, next: { ...task, due: Date.now() + computeBackoffMs(errorCount, ERROR_BACKOFF) } };
  }

  /** Returns whether any task may have become ready. */
  async commit(
    batch: readonly CompletedTask<Payload, Result>[],
    hostBackoffs: readonly HostBackoff[] = [],
  ): Promise<boolean> {
    const { store, handler } = this.#options;
    const outcome = await this.#writeBatch(batch, hostBackoffs).then(
      (hasAddedTasks) => ({ hasAddedTasks }),
      (error: unknown) => ({ error }),
    );
    if ('hasAddedTasks' in outcome) {
      handler.onCommitted?.(getResults(batch));
      const now = Date.now();
      return outcome.hasAddedTasks || batch.some(({ next }) => next && (next.due ?? 0) <= now);
    }
    const { error } = outcome;
    // A store error such as a full disk is not caused by a task. Nor is an error that also occurs with an empty batch.
    if (error instanceof FountainError && !store.engine.isDataError(error.cause)) throw error;
    await store.transaction(async (tx) => {
      await saveHostBackoffs(tx, hostBackoffs, Date.now());
      await handler.commit(tx, []);
    });
    handler.onCommitted?.([]);
    for (const smallerBatch of this.#splitFailedBatch(batch, error)) await this.commit(smallerBatch);
    return true;
  }

  /**
   * Returns the batches to commit instead of a failed `batch`: its halves, or for a single task, a progressively
   * reduced result.
   */
  #splitFailedBatch(
    batch: readonly CompletedTask<Payload, Result>[],
    error: unknown,
  ): CompletedTask<Payload, Result>[][] {
    const [first] = batch;
    const half = Math.floor(batch.length / 2);
    if (half > 0) return [batch.slice(0, half), batch.slice(half)];
    if (!first) throw error;
    const { task, deadLetterReason, next, result } = first;
    if (!deadLetterReason)
      return [[this.#deadLetter(task, 'its result cannot be stored', (error as Error).cause ?? error)]];
    if (next || result !== undefined) return [[{ task, deadLetterReason }]];
    throw error;
  }

  #deadLetter(task: Task<Payload>, summary: string, error: unknown): CompletedTask<Payload, Result> {
    const { handler, onNotice } = this.#options;
    const deadLetterReason = `${summary}: ${getErrorMessage(error).replaceAll('\0', '').slice(0, 200)}`;
    onNotice?.(`a task for ${task.site} is set aside, as ${deadLetterReason}`);
    try {
      // The error message may contain a secret URL, and the failure is published, so it gets only `summary`.
      return {
        ...handler.onDeadLetter?.(task, createPermanentFailure('SetAside', summary)),
        task,
        errorCount: 0,
        deadLetterReason,
      };
    } catch {
      return { task, deadLetterReason };
    }
  }

  #writeBatch(
    batch: readonly CompletedTask<Payload, Result>[],
    hostBackoffs: readonly HostBackoff[],
  ): Promise<boolean> {
    const { store, queue, handler } = this.#options;
    const results = getResults(batch);
    const doneIds = batch.filter(({ next }) => !next).map(({ task }) => task.id);
    const deadLetters = batch.flatMap(({ task, deadLetterReason: reason }) =>
      reason ? { payload: JSON.stringify(task.payload), reason } : [],
    );
    return store.transaction(async (tx) => {
      await deleteTasks(tx, doneIds);
      for (const { task, next, result, errorCount = result === undefined ? task.faults : 0 } of batch)
        if (next) await continueTask(tx, task.id, next, errorCount);
      await addDeadLetters(tx, `queue ${queue}`, deadLetters, Date.now());
      await saveHostBackoffs(tx, hostBackoffs, Date.now());
      return results.length > 0 && handler.commit(tx, results);
    });
  }
}

function getResults<Result>(batch: readonly { result?: Result }[]): Result[] {
  return batch.map(({ result }) => result).filter((result) => result !== undefined);
}
