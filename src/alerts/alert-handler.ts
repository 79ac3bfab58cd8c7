import type { TaskHandler } from '../queue/task-handler.js';
import { addToOutbox } from '../store/queue/outbox.js';
import type { AlertContext } from './context.js';
import { describeEntry, type EntryPayload, type ReportsResult, runEntryTask } from './entry-handler.js';
import { PatternMatcher } from './pattern-matcher.js';
import { commitPoll, handlePollFailure, type PollPayload, type PollResult, runPollTask } from './poll-handler.js';

/**
 * Creates the task handler. A poll task enqueues a task per new entry, and an entry task adds alerts to each outbox.
 */
export function createAlertHandler(
  context: AlertContext,
  outputs: readonly string[],
  onReports: () => void,
): TaskHandler<PollPayload | EntryPayload, PollResult | ReportsResult> {
  const matcher = new PatternMatcher(context.isStopped);
  let batchCounts = { entries: 0, reports: 0 };
  return {
    run({ payload, ...task }) {
      if (payload.kind === 'poll') return runPollTask({ ...task, payload }, context);
      return runEntryTask({ ...task, payload }, matcher, context);
    },
    async commit(tx, results) {
      const alerts = results.flatMap((result) => (result.kind === 'reports' ? result.alerts : []));
      batchCounts = { entries: 0, reports: alerts.length };
      for (const result of results)
        if (result.kind === 'polled') batchCounts.entries += await commitPoll(tx, context, result);
      for (const output of outputs) await addToOutbox(tx, output, alerts);
      return batchCounts.entries > 0;
    },
    onDeadLetter({ payload, ...task }, failure) {
      if (payload.kind === 'poll') return handlePollFailure({ ...task, payload }, failure, context);
      context.onNotice(`${describeEntry(payload)} could not be searched: ${failure.reason}`);
      return {};
    },
    onCommitted(results) {
      if (results.length === 0) return;
      context.counts.entries += batchCounts.entries;
      context.counts.reports += batchCounts.reports;
      if (batchCounts.reports > 0) onReports();
    },
  };
}
