import { type HttpServer, type ListenOptions, startHttpServer } from '../listen.js';
import { createHostCheckedApp, restrictMethods } from '../middleware/access-control.js';
import { createHealthResponse } from './health.js';
import { createMetricsResponse, type Metric } from './prometheus.js';

/** Serves `/healthz` and `/metrics` for a long-running command. Every client is public. */
export function serveMetrics(options: ListenOptions, getMetrics: () => Metric[]): Promise<HttpServer> {
  const app = restrictMethods(createHostCheckedApp(options))
    .get('/healthz', (context) => createHealthResponse(context, getMetrics()))
    .get('/metrics', () => createMetricsResponse(getMetrics()));
  return startHttpServer(app, options);
}
