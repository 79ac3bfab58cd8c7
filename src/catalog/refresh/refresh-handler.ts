import { createFailedRefetch, type RefetchPayload, refetchFeed } from '../../discovery/refetch-feed.js';
import type { Fetcher } from '../../http/fetcher.js';
import { createBlockListLoader } from '../../queue/block-list-cache.js';
import type { TaskHandler } from '../../queue/task-handler.js';
import type { FeedFilter } from '../../search/filter.js';
import { getValidatorsByUrl, type StoredValidators } from '../../store/catalog/refresh.js';
import { getRemovalsByUrl } from '../../store/catalog/removals.js';
import type { Task } from '../../store/queue/tasks.js';
import type { Store } from '../../store/store.js';
import { validateUrl } from '../../url/validate.js';
import { delistFeeds } from '../listing/apply-policy.js';
import { updateCatalog } from '../update-catalog.js';
import { prepareRelocations, type RelocationResult, relocateFeed } from './relocation.js';
import { createRefreshTask } from './scheduler.js';
import { TableOutbox } from './table-outbox.js';

export type RefreshOutcome = 'updated' | 'unchanged' | 'failed' | 'forbidden' | 'removed';
/** `commit` sets `isRemoved`, and `moveCount`: the redirects and merges of the whole batch, on its first result. */
export type RefreshResult = RelocationResult & { isRemoved?: boolean; moveCount?: number };

export type RefreshHandlerOptions = {
  store: Store;
  fetcher: Fetcher;
  /** The id of a sink from `openRefreshSink`. Every change is added to its outbox. */
  output?: string;
  /** A feed that does not match is not added to `output`. */
  filter?: FeedFilter;
  onCommitted?(results: readonly RefreshResult[]): void;
};

export function classifyRefreshResult({ entry, isRemoved }: RefreshResult): RefreshOutcome {
  const cause = entry?.row.exception_class;
  if (isRemoved) return 'removed';
  if (cause) return cause === 'RobotsDisallowed' ? 'forbidden' : 'failed';
  return entry ? 'updated' : 'unchanged';
}

const isDiscontinued = (href: string) => validateUrl(new URL(href)) === 'FeedlessHost';

/** Creates the handler that fetches catalog feeds again. Run it on a `Worker` of `REFRESH_QUEUE`. */
export function createRefreshHandler(options: RefreshHandlerOptions): TaskHandler<RefetchPayload, RefreshResult> {
  const { store, fetcher, output, filter } = options;
  const outbox = output === undefined ? undefined : new TableOutbox(output, filter);
  const getBlockList = createBlockListLoader();
  const pendingTasks = new WeakMap<Task<RefetchPayload>, { validators?: StoredValidators }>();

  return {
    async prepare(tasks) {
      const hrefs = tasks.map(({ payload }) => payload.href);
      const validatorsByUrl = await store.execute((db) => getValidatorsByUrl(db, hrefs));
      const missingUrls = hrefs.filter((href) => !validatorsByUrl.has(href));
      const removals = await store.execute((db) => getRemovalsByUrl(db, missingUrls));
      for (const task of tasks) {
        const { href } = task.payload;
        if (validatorsByUrl.has(href) || removals.get(href)?.reason === 'unlisted')
          pendingTasks.set(task, { validators: validatorsByUrl.get(href) });
      }
    },

    async run(task) {
      // The feed was removed from the catalog after its task was enqueued.
      if (!pendingTasks.has(task)) return {};
      if (isDiscontinued(task.payload.href)) return { result: { href: task.payload.href } };
      const { next, result } = await refetchFeed(task, fetcher, pendingTasks.get(task)?.validators);
      return {
        next: next && { ...next, ...createRefreshTask(next.payload) },
        result: result && (await relocateFeed(store, fetcher, result)),
      };
    },

    onDeadLetter: ({ payload: { href } }, failure) => ({ result: createFailedRefetch(href, failure) }),

    async commit(tx, results) {
      await prepareRelocations(tx, results);
      const blockList = await getBlockList(tx);
      const hrefs = results.map(({ href }) => href);
      const discontinued = hrefs.filter(isDiscontinued).map((href) => ({ href, reason: 'discontinued' as const }));
      await delistFeeds(tx, discontinued, Date.now());
      const refetched = results.filter(({ href }) => !isDiscontinued(href));
      const { moves, blockedUrls } = await updateCatalog(tx, { refetched }, blockList, Date.now());
      const removals = await getRemovalsByUrl(tx, [...hrefs, ...moves.map(({ from }) => from)]);
      for (const [index, result] of results.entries()) {
        result.isRemoved = blockedUrls.has(result.href) || (removals.get(result.href)?.reason ?? 'moved') !== 'moved';
        result.moveCount = index === 0 ? moves.length : 0;
      }
      await outbox?.add(tx, hrefs, [...removals.values()]);
      return false;
    },

    onCommitted: options.onCommitted,
  };
}
