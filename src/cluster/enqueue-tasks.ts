import { type DueOptions, enqueueDueFeeds, REFRESH_QUEUE } from '../catalog/refresh/scheduler.js';
import { FountainError, UsageError } from '../common/errors.js';
import { FOLLOW_QUEUE } from '../follow/tasks.js';
import { resolveKafkaUrlSettings } from '../sinks/kafka/settings.js';
import { countTasks, releaseTasks } from '../store/queue/tasks.js';
import { type Store, type StoreOptions, withStore } from '../store/store.js';
import { type ClusterConfig, readClusterConfig } from './cluster-config.js';

/** Tasks are written to the store, where each worker reads those of its shards. `queue` identifies the cluster. */
export type EnqueueOptions = StoreOptions & { queue: string };

async function enqueueForWorkers(
  options: EnqueueOptions,
  queue: string,
  addTasks: (store: Store, config: ClusterConfig | undefined) => Promise<unknown>,
): Promise<number> {
  const { topic } = resolveKafkaUrlSettings(options.queue, process.env);
  if (!options.store) throw new UsageError("--queue needs the workers' --store postgres://…");
  return withStore(options, async (store) => {
    const config = (await readClusterConfig(store))?.setup;
    if (config && config.topic !== topic) {
      throw new FountainError(`invalid --queue topic "${topic}": this store's workers consume "${config.topic}"`);
    }
    if (!config)
      options.onNotice?.('no worker has run on this store yet; the tasks stay queued until `fountain worker` starts');
    await addTasks(store, config);
    return (await store.execute((db) => countTasks(db, queue))).ready;
  });
}

export function queueRefresh(options: EnqueueOptions & DueOptions): Promise<number> {
  return enqueueForWorkers(options, REFRESH_QUEUE, (store) => enqueueDueFeeds(store, options));
}

export function queuePolls(options: EnqueueOptions): Promise<number> {
  return enqueueForWorkers(options, FOLLOW_QUEUE, (store, config) => {
    if (config?.['item outputs'] === '') {
      throw new FountainError("this store's workers do not poll: start them with an item output, such as --stdout");
    }
    return store.execute((db) => releaseTasks(db, FOLLOW_QUEUE, Number.MAX_SAFE_INTEGER));
  });
}
