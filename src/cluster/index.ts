export type { MoveOptions, MoveSummary } from '../store/postgres/move-store.js';
export type { EnqueueOptions } from './enqueue-tasks.js';
export type { PublishOptions, PublishProgress } from './link-producer.js';
export type { ClusterWorkerOptions } from './worker.js';

// Each function imports its modules lazily, so that importing the library stays fast.

/** Publishes links from a list or the firehose to a Kafka topic, for the workers to crawl. */
export const publishLinks: typeof import('./link-producer.js').publishLinks = async (options) =>
  (await import('./link-producer.js')).publishLinks(options);

/** Runs the tasks of the shards assigned to this worker until `signal` aborts. */
export const runWorker: typeof import('./worker.js').runWorker = async (options) =>
  (await import('./worker.js')).runWorker(options);

/** Queues the catalog's due feeds for the workers to refresh. Returns the count of ready tasks. */
export const queueRefresh: typeof import('./enqueue-tasks.js').queueRefresh = async (options) =>
  (await import('./enqueue-tasks.js')).queueRefresh(options);

/** Makes every followed feed due for the workers to poll. Returns the count of ready tasks. */
export const queuePolls: typeof import('./enqueue-tasks.js').queuePolls = async (options) =>
  (await import('./enqueue-tasks.js')).queuePolls(options);

/** Copies the SQLite store into an empty Postgres database. */
export const moveStore: typeof import('../store/postgres/move-store.js').moveStore = async (options) =>
  (await import('../store/postgres/move-store.js')).moveStore(options);
