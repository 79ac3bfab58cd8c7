import type { RunningServer, ServeOptions } from './serve.js';

export type { RunActivity } from '../store/queue/activity.js';
export type { OwnerUrlOptions, OwnerUrls } from './owner-urls.js';
export type { RunServerOptions, RunServerResult } from './run-server.js';
export type { RunningServer, ServeOptions };

/** Serves the web page, the JSON API and the merged feeds, until `close()` is called or `signal` aborts. */
export const serve = async (options?: ServeOptions): Promise<RunningServer> =>
  (await import('./serve.js')).startServer(options);

/** Returns the owner's token, and the server's private URLs with that token in them. */
export const getOwnerUrls: typeof import('./owner-urls.js').getOwnerUrls = async (options) =>
  (await import('./owner-urls.js')).getOwnerUrls(options);

/** Crawls the firehose, refreshes the catalog and serves it, until `signal` aborts. */
export const runServer: typeof import('./run-server.js').runServer = async (options) =>
  (await import('./run-server.js')).runServer(options);
