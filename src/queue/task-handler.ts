import type { Failure } from '../http/failure.js';
import type { NewTask, Task } from '../store/queue/tasks.js';
import type { Db } from '../store/store.js';

/** The outcome of running a task. Without `next`, the task is complete. */
export type TaskResult<Payload, Result> = { next?: NewTask<Payload>; result?: Result };

/** Handles the tasks of one queue. The worker schedules them and commits their results in batches. */
export interface TaskHandler<Payload, Result> {
  /** Called with each batch of tasks as it is loaded, to prefetch their data in one query. */
  prepare?(tasks: readonly Task<Payload>[]): Promise<void>;
  /** Sends requests to `task.site` only: a request to another site is returned as `next`, under that site. */
  run(task: Task<Payload>): Promise<TaskResult<Payload, Result>>;
  /** Called in the transaction that completes the tasks, and again if that fails. Returns whether it added tasks. */
  commit(tx: Db, results: readonly Result[]): Promise<boolean>;
  onCommitted?(results: readonly Result[]): void;
  /**
   * Returns the final result of a task that keeps throwing or whose result cannot be stored, as for a permanent
   * `failure`.
   */
  onDeadLetter?(task: Task<Payload>, failure: Failure): TaskResult<Payload, Result>;
}
