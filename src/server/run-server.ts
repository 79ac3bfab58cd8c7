import { addRefresh, type RefreshProgress, type RefreshSummary } from '../catalog/refresh/refresh.js';
import { UsageError } from '../common/errors.js';
import { addCrawl, type CrawlOptions } from '../crawl/crawl.js';
import { addBackgroundPolling } from '../follow/background-polling.js';
import type { FollowCounts } from '../follow/handlers/handler-types.js';
import type { ArchiveOptions } from '../follow/items/outputs.js';
import { Runner } from '../queue/runner.js';
import type { RunActivity } from '../store/queue/activity.js';
import type { CrawlProgress } from '../store/queue/progress.js';
import { withStore } from '../store/store.js';
import { addActivityMonitor } from './activity-monitor.js';
import { type ServeOptions, startServer } from './serve.js';

export type RunServerOptions = Omit<
  CrawlOptions,
  'links' | 'from' | 'part' | 'follows' | 'appview' | 'firehose' | 'maxFeeds'
> &
  ServeOptions &
  ArchiveOptions & {
    /** Called with the server's `url` and `ownerUrl` once it is listening. */
    onListening?(url: string, ownerUrl?: string): void;
    onRefreshProgress?(progress: RefreshProgress): void;
    /** Called every two seconds. */
    onActivity?(activity: RunActivity): void;
  };
export type RunServerResult = { crawl: CrawlProgress; refresh: RefreshSummary; polls: FollowCounts };

/** Crawls the firehose, refreshes the catalog, archives the followed feeds and serves both, until `signal` aborts. */
export async function runServer(options: RunServerOptions = {}): Promise<RunServerResult> {
  if (options.fetch === false)
    throw new UsageError('--no-fetch applies only to web archives; pass it to `fountain crawl`');
  const setUp = async (runner: Runner) => {
    let refresh: RefreshProgress | undefined;
    const finishRefresh = await addRefresh(runner, {
      ...options,
      isContinuous: true,
      onProgress: (progress) => {
        refresh = progress;
        options.onRefreshProgress?.(progress);
      },
    });
    const finishCrawl = await addCrawl(runner, { ...options, firehose: true });
    const polls = await addBackgroundPolling(runner, options);
    addActivityMonitor(runner, () => ({ refresh, polls }), options.onActivity);
    // A client chooses the URL of a lookup, so it must not use a fetcher that reaches private IP addresses.
    const lookupFetcher = options.allowPrivate ? undefined : runner.fetcher;
    const server = await startServer({ ...options, signal: runner.signal }, lookupFetcher);
    runner.onClose(server.close);
    if (!runner.signal.aborted) options.onListening?.(server.url, server.ownerUrl);
    return async () => ({ crawl: await finishCrawl(), refresh: await finishRefresh(), polls });
  };
  return withStore(options, (store) => Runner.run(store, options, setUp));
}
