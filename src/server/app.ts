import type { ErrorHandler } from 'hono';
import { HTTPException } from 'hono/http-exception';
import { secureHeaders } from 'hono/secure-headers';
import { FountainError, getErrorMessage, UsageError } from '../common/errors.js';
import { HOUR, SECOND } from '../common/time.js';
import type { Backend } from './backend.js';
import type { LiveLookups } from './live-lookups.js';
import { getActivityMetrics, getCatalogMetrics, getRunningCrawlMetrics } from './metrics/collectors.js';
import { createHealthResponse } from './metrics/health.js';
import { createMetricsResponse } from './metrics/prometheus.js';
import { type App, type AppEnv, restrictMethods } from './middleware/access-control.js';
import { identifyOwner, isOwner } from './middleware/owner.js';
import { limitRequestRate, TooManyRequestsError } from './middleware/rate-limit.js';
import { limitResponseTime } from './middleware/request-limits.js';
import { createApiRoutes, POST_PATHS } from './routes/api.js';
import { createItemRoutes } from './routes/items.js';
import { createLookupRoutes } from './routes/lookup.js';
import { createMergedFeedRoutes } from './routes/merged-feeds.js';
import { createSearchFeedRoutes } from './routes/search-feed.js';
import { createStaticRoutes } from './routes/static-files.js';

/** Allows a page load followed by fast typing. */
const PUBLIC_RATE_LIMIT = { burst: 100, intervalMs: 100 };
/** `responseMs` is below the 60-second timeout of common proxies. */
const RESPONSE_TIME_LIMITS = { responseMs: 50 * SECOND, transferMs: HOUR };

/** Only the page's own files load, and Trusted Types keep scripts from turning strings into markup. */
const SECURE_HEADERS = secureHeaders({
  // These take effect only over HTTPS, which a reverse proxy provides.
  strictTransportSecurity: false,
  crossOriginOpenerPolicy: false,
  originAgentCluster: false,
  contentSecurityPolicy: {
    defaultSrc: ["'none'"],
    scriptSrc: ["'self'"],
    styleSrc: ["'self'"],
    imgSrc: ["'self'"],
    connectSrc: ["'self'"],
    formAction: ["'self'"],
    baseUri: ["'none'"],
    frameAncestors: ["'none'"],
    requireTrustedTypesFor: ["'script'"],
  },
});

function createErrorHandler(onNotice?: (text: string) => void): ErrorHandler<AppEnv> {
  return (error, context) => {
    const sendError = (status: HTTPException['status'], message: string) =>
      // Clients of feedsearch.dev read `message`.
      context.json({ error: message, ...(context.req.path.startsWith('/api/v1/') && { message }) }, status);
    if (error instanceof TooManyRequestsError) context.header('retry-after', String(error.retryAfterSeconds));
    if (error instanceof HTTPException) return sendError(error.status, error.message);
    if (error instanceof UsageError) return sendError(400, error.message);
    // The message contains the store's file path or database name.
    if (error instanceof FountainError) {
      return sendError(503, isOwner(context) ? error.message : 'the catalog is temporarily unavailable');
    }
    // A client that disconnects during an upload is no fault of the server, and must not fill its log.
    if (!context.env.outgoing.destroyed) onNotice?.(`a request failed: ${getErrorMessage(error)}`);
    return sendError(500, 'the request failed');
  };
}

export type AppDependencies = { backend: Backend; liveLookups?: LiveLookups; onNotice?: (text: string) => void };

/** Adds all routes to `app`, after its `Host` check. */
export function addRoutes(app: App, { backend, liveLookups, onNotice }: AppDependencies): App {
  return (
    restrictMethods(app, POST_PATHS)
      .use(identifyOwner(() => backend.getOwnerToken()))
      .use(limitResponseTime(RESPONSE_TIME_LIMITS))
      // The page's files and /healthz cost no more than a rejection, and stay available when clients share a proxy's key.
      .on('ALL', ['/api/*', '/feeds/*', '/metrics'], limitRequestRate(PUBLIC_RATE_LIMIT))
      // Mounted before SECURE_HEADERS, since these routes set their own headers.
      .route('/feeds', createMergedFeedRoutes(backend.store))
      .route('/api', createSearchFeedRoutes(backend))
      .route('/api', createItemRoutes(backend))
      .route('/api/v1', createLookupRoutes(backend, liveLookups))
      .use(SECURE_HEADERS)
      .route('/', createStaticRoutes())
      .route('/api', createApiRoutes(backend))
      .get('/healthz', async (context) =>
        createHealthResponse(context, getRunningCrawlMetrics(await backend.listCrawls())),
      )
      .get('/metrics', async (context) => {
        const metrics = [
          ...getCatalogMetrics(await backend.getStats()),
          ...getRunningCrawlMetrics(await backend.listCrawls()),
          ...getActivityMetrics(await backend.getActivity()),
        ];
        return createMetricsResponse(metrics, { showsOutputs: isOwner(context) });
      })
      .notFound((context) => context.json({ error: 'not found' }, 404))
      .onError(createErrorHandler(onNotice))
  );
}
