import { isFresh } from '../../catalog/output/output-candidates.js';
import { refetchFeed } from '../../discovery/refetch-feed.js';
import { getFeedsByUrl } from '../../store/catalog/feeds.js';
import type { Task } from '../../store/queue/tasks.js';
import type { TaskContext } from '../context.js';
import type { RefetchTask, TaskOutcome } from '../tasks.js';
import { getFeedProblem } from './feed-problem.js';

/** Updates a known feed's row and emits it. The row keeps its publisher, whichever link triggered the task. */
export async function handleRefetchTask(
  task: Task<RefetchTask>,
  { store, fetcher, batch, onProblem }: TaskContext,
): Promise<TaskOutcome> {
  const { href, publisher } = task.payload;
  // A discovery or another crawl may have fetched the feed while this task was queued.
  const storedFeed = (await store.execute((db) => getFeedsByUrl(db, [href]))).get(href);
  if (!storedFeed || !isFresh(storedFeed, Date.now())) {
    const { next, result } = await refetchFeed(task, fetcher);
    if (!result?.entry) return { next };
    batch.refetched.push(result);
    const problem = getFeedProblem(result.entry.row);
    if (problem) onProblem(problem);
  }
  batch.outputCandidates.push({ publisher, feeds: [href] });
  return {};
}
