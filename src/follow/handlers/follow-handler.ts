import { randomUUID } from 'node:crypto';
import type { Failure } from '../../http/failure.js';
import { createTaskForUrl } from '../../queue/reschedule.js';
import type { TaskHandler } from '../../queue/task-handler.js';
import { findFollowedByKeys, updateFollowed } from '../../store/follow/followed.js';
import { saveFeedItems } from '../../store/follow/followed-items.js';
import { createTaskKey } from '../../store/follow/task-keys.js';
import { addToOutbox } from '../../store/queue/outbox.js';
import { addTasks, type NewTask, type Task } from '../../store/queue/tasks.js';
import type { Db } from '../../store/store.js';
import { ARCHIVE_OUTPUT_ID, createArchiveOutput, type ItemOutput } from '../items/outputs.js';
import { decodeRecord, encodeRecord, type NewRecord } from '../items/record.js';
import { readBackgroundPolling } from '../queue-handover.js';
import { FOLLOW_QUEUE, type FollowTask } from '../tasks.js';
import { createArticleResult, runArticleTask } from './article-handler.js';
import {
  createFollowCounts,
  type FollowCounts,
  type FollowHandlerOptions,
  type FollowResult,
  type FollowTaskResult,
} from './handler-types.js';
import { PollHandler } from './poll-handler.js';

export type { FollowCounts, FollowHandlerOptions };

/** Handles the poll and article tasks of `FOLLOW_QUEUE`. */
export class FollowHandler implements TaskHandler<FollowTask, FollowResult> {
  readonly #options: FollowHandlerOptions;
  /** The configured outputs, and the archive if `fountain run` requires it. */
  #outputs: readonly ItemOutput[];
  #pollHandler: PollHandler;
  #uncommittedArchivedCount = 0;
  readonly counts: FollowCounts;
  archivedCount = 0;

  constructor(options: FollowHandlerOptions) {
    this.#options = options;
    this.#outputs = options.outputs;
    this.#pollHandler = new PollHandler(options);
    this.counts = options.counts ?? createFollowCounts();
  }

  async prepare(): Promise<void> {
    const { store, outputs } = this.#options;
    if (outputs.some(({ id }) => id === ARCHIVE_OUTPUT_ID)) return;
    const backgroundPolling = await readBackgroundPolling(store);
    this.#outputs = backgroundPolling ? [...outputs, createArchiveOutput(backgroundPolling)] : outputs;
    this.#pollHandler = new PollHandler({ ...this.#options, outputs: this.#outputs });
  }

  run({ payload, ...task }: Task<FollowTask>): Promise<FollowTaskResult> {
    if (payload.kind === 'poll') return this.#pollHandler.run({ ...task, payload });
    return runArticleTask(this.#options.fetcher, { ...task, payload });
  }

  async commit(tx: Db, results: readonly FollowResult[]): Promise<boolean> {
    const { store, isBackground } = this.#options;
    for (const { feedKey, change, items } of results) {
      if (!feedKey || !change) continue;
      if (isBackground ? items : change.read_at) change.has_undelivered_items = Number(isBackground ?? false);
      await updateFollowed(tx, feedKey, change);
    }
    // Discard the items of a feed that was removed during its poll.
    const polled = results.flatMap(({ items }) => items ?? []);
    const keys = polled.map(({ key }) => key);
    const followedKeys = new Set((await findFollowedByKeys(tx, 'key', keys)).map(({ key }) => key));
    const activeResults = results.filter(({ items }) => !items || followedKeys.has(items.key));
    await saveFeedItems(
      tx,
      polled.filter(({ key }) => followedKeys.has(key)),
    );
    const { recordsByOutput, articleTasks } = this.#routeRecords(activeResults.flatMap(({ batches }) => batches ?? []));
    this.#uncommittedArchivedCount = 0;
    for (const [output, records] of recordsByOutput) {
      if (output === ARCHIVE_OUTPUT_ID) {
        const { archiveRecords } = await import('../archive/archive-writer.js');
        this.#uncommittedArchivedCount = await archiveRecords(tx, store.engine.name, records);
      } else await addToOutbox(tx, output, records, ({ feedKey }) => feedKey, encodeRecord);
    }
    await addTasks(tx, FOLLOW_QUEUE, articleTasks);
    return articleTasks.length > 0;
  }

  onDeadLetter({ payload, ...task }: Task<FollowTask>, failure: Failure): FollowTaskResult {
    return payload.kind === 'poll'
      ? this.#pollHandler.onDeadLetter({ ...task, payload }, failure)
      : createArticleResult(payload);
  }

  onCommitted(results: readonly FollowResult[]): void {
    for (const { counter, items, batches = [] } of results) {
      this.counts[counter] += 1;
      if (items) this.counts.items += Math.max(...batches.map(({ records }) => records.length));
    }
    this.archivedCount += this.#uncommittedArchivedCount;
    this.#uncommittedArchivedCount = 0;
    for (const { delivery } of this.#outputs) delivery?.notify();
  }

  /** Routes each record directly to an output's outbox, or to an article task if that output requires the article. */
  #routeRecords(batches: NonNullable<FollowResult['batches']>) {
    const recordsByOutput = new Map<string, NewRecord[]>();
    const articleTasks: NewTask<FollowTask>[] = [];
    for (const { outputs, records } of batches) {
      const articleOutputs = this.#outputs.filter(({ id, articleFormats }) => articleFormats && outputs.includes(id));
      const articleOutputIds = articleOutputs.map(({ id }) => id);
      const articleFormats = {
        html: articleOutputs.some((articleOutput) => articleOutput.articleFormats?.html),
        text: articleOutputs.some((articleOutput) => articleOutput.articleFormats?.text),
      };
      for (const record of records) {
        const link = articleOutputIds.length > 0 ? record.link : undefined;
        if (link) {
          const task = createTaskForUrl<FollowTask>(link, {
            kind: 'article',
            record: decodeRecord(record),
            outputs: articleOutputIds,
            articleFormats,
          });
          articleTasks.push({ ...task, key: createTaskKey('article', record.feedKey, randomUUID()) });
        }
        for (const output of outputs)
          if (!link || !articleOutputIds.includes(output))
            recordsByOutput.getOrInsertComputed(output, () => []).push(record);
      }
    }
    return { recordsByOutput, articleTasks };
  }
}
