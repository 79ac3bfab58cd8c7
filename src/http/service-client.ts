import { addAbortListener } from 'node:events';
import type { Client, Dispatcher } from 'undici';
import { FountainError } from '../common/errors.js';
import { computeBackoffMs } from '../common/retry.js';
import { HOUR, MINUTE, SECOND, sleep } from '../common/time.js';
import { isHttpUrl } from '../url/validate.js';
import { createFailureFromError, createPermanentFailure, createStatusFailure, type Failure } from './failure.js';
import type { FetcherOptions } from './options.js';
import { isRedirect, MAX_REDIRECTS, parseLocationHeader } from './redirects/redirect-rules.js';
import { formatBasicAuthorization } from './request-headers.js';
import { parseRetryAfter } from './response-headers.js';
import { getRetryPolicy, getThrottlingPolicy } from './service-retry.js';
import {
  abortConnection,
  type ConnectOptions,
  createConnector,
  getProxyHeaders,
  getServiceConnectOptions,
} from './transport/connect.js';
import { ConnectionPool } from './transport/connection-pool.js';
import { DnsResolver } from './transport/dns.js';
import { isLoopbackUrl } from './transport/proxy.js';
import { buildUserAgent } from './user-agent.js';

export type ServiceResponse = Dispatcher.ResponseData;
export type ServiceRequest = {
  method?: 'GET' | 'HEAD' | 'POST' | 'PUT';
  headers?: Record<string, string>;
  body?: string;
  signal: AbortSignal;
};
export type RetryContext = { signal: AbortSignal; onNotice(text: string): void };
type ServiceClientOptions = FetcherOptions & { maxResponseBytes?: number };

const IDLE_TIMEOUT_MS = MINUTE;

/** Omits the credentials and query, which may be secret. */
export function formatOriginAndPath({ origin, pathname }: URL): string {
  return origin + pathname;
}

export function getResponseHeader({ headers }: ServiceResponse, name: string): string | undefined {
  return headers[name]?.toString();
}

export function destroyResponse({ body }: ServiceResponse): void {
  body.on('error', () => {}).destroy();
}

function getRetryTime(response: ServiceResponse): number | undefined {
  // Bluesky sends the end of its rate limit in `RateLimit-Reset`, in epoch seconds.
  const resetAt = response.statusCode === 429 ? Number(getResponseHeader(response, 'ratelimit-reset')) * SECOND : 0;
  return parseRetryAfter(getResponseHeader(response, 'retry-after'), Date.now()) ?? (resetAt || undefined);
}

/**
 * Sends one request at a time to the user-configured `serviceUrl`, which may be private and whose credentials are sent
 * as Basic authentication. SSRF protection applies to any other origin. Unlike the fetcher, it streams response bodies.
 */
export class ServiceClient {
  readonly #serviceUrl: URL | undefined;
  readonly #options: ServiceClientOptions;
  #connection: { client: Client; connectOptions: ConnectOptions } | undefined;
  #hasResponded = false;

  constructor(serviceUrl: URL | undefined, options: ServiceClientOptions) {
    this.#serviceUrl = serviceUrl;
    this.#options = options;
  }

  /** Neither follows a redirect nor retries. */
  async sendRequest(url: URL, request: ServiceRequest): Promise<ServiceResponse | Failure> {
    const { method = 'GET', body, signal } = request;
    const serviceUrl = url.origin === this.#serviceUrl?.origin ? this.#serviceUrl : undefined;
    if (this.#connection?.connectOptions.url.origin !== url.origin) {
      this.closeConnection();
      const connectOptions = await this.#resolveConnectOptions(url, serviceUrl !== undefined);
      if ('kind' in connectOptions) return connectOptions;
      const { Client } = await import('undici');
      const client = new Client(url.origin, {
        connect: createConnector(connectOptions),
        headersTimeout: IDLE_TIMEOUT_MS,
        bodyTimeout: IDLE_TIMEOUT_MS,
        maxResponseSize: this.#options.maxResponseBytes,
      });
      this.#connection = { client, connectOptions };
    }
    const { client, connectOptions } = this.#connection;
    const forwardProxy = url.protocol === 'http:' ? connectOptions.proxy : undefined;
    const headers = Object.entries({ 'user-agent': buildUserAgent(this.#options), ...request.headers }).flat();
    if (forwardProxy) headers.push(...getProxyHeaders(forwardProxy));
    if (serviceUrl?.username || serviceUrl?.password)
      headers.push('authorization', formatBasicAuthorization(serviceUrl));
    const path = (forwardProxy ? url.origin : '') + url.pathname + url.search;
    // undici does not abort a request that is still connecting.
    using _abortListener = addAbortListener(signal, () => this.closeConnection());
    return await client.request({ path, method, headers, body, signal });
  }

  /** Sends a GET request, follows redirects and retries transient failures. Any other status is passed to `read`. */
  async getWithRetries<Value extends object>(
    url: URL,
    headers: Record<string, string>,
    read: (response: ServiceResponse) => Promise<Value | Failure>,
    context: RetryContext,
  ): Promise<Value> {
    for (let failureCount = 1; ; failureCount++) {
      const result = await this.#followRedirects(url, { headers, signal: context.signal })
        .then((response) => ('kind' in response ? response : read(response)))
        .catch(createFailureFromError);
      if (!('kind' in result)) return result;
      await this.waitBeforeRetry(url, result, failureCount, context);
    }
  }

  /** Resolves after the backoff delay. Throws if `failure` is permanent or `failureCount` has reached the limit. */
  async waitBeforeRetry(url: URL, failure: Failure, failureCount: number, context: RetryContext): Promise<void> {
    const { reason, isTransient, retryAt = 0 } = failure;
    context.signal.throwIfAborted();
    const { backoff, maxAttempts } = getRetryPolicy(url, failure.status, this.#hasResponded);
    const delayMs = Math.max(computeBackoffMs(failureCount, backoff), retryAt - Date.now());
    if (!isTransient || failureCount >= maxAttempts || delayMs > HOUR) throw new FountainError(reason);
    context.onNotice(`${formatOriginAndPath(url)}: ${reason}; trying again in ${(delayMs / SECOND).toFixed(1)} s`);
    this.closeConnection();
    await sleep(delayMs / (this.#options.speed ?? 1), context.signal);
  }

  closeConnection(): void {
    if (!this.#connection) return;
    this.#connection.client.destroy(null, () => {});
    abortConnection(this.#connection.connectOptions);
    this.#connection = undefined;
  }

  async #followRedirects(firstUrl: URL, request: ServiceRequest): Promise<ServiceResponse | Failure> {
    let url: URL | null = firstUrl;
    for (let redirectCount = 0; url && isHttpUrl(url) && redirectCount <= MAX_REDIRECTS; redirectCount++) {
      const response = await this.sendRequest(url, request);
      if ('kind' in response) return response;
      this.#hasResponded = true;
      const failure = createStatusFailure(response.statusCode);
      const isRetryable =
        (failure.isTransient && failure.status !== 501) || getThrottlingPolicy(url, failure.status) !== undefined;
      if (!isRetryable && !isRedirect(response.statusCode)) return response;
      destroyResponse(response);
      if (isRetryable) return { ...failure, isTransient: true, retryAt: getRetryTime(response) };
      url = parseLocationHeader(getResponseHeader(response, 'location'), url.href);
    }
    return createPermanentFailure('BadRedirect', `invalid redirect target, or more than ${MAX_REDIRECTS} redirects`);
  }

  async #resolveConnectOptions(url: URL, isConfigured: boolean): Promise<ConnectOptions | Failure> {
    const { lookup, allowPrivate = false } = this.#options;
    if (isConfigured && (!lookup || isLoopbackUrl(url))) return getServiceConnectOptions(url);
    const pool = new ConnectionPool({
      lookup: lookup ?? new DnsResolver().lookup,
      allowPrivate: allowPrivate || isConfigured,
      timeoutMs: IDLE_TIMEOUT_MS,
      maxSockets: 1,
    });
    return pool.getConnection(url, url.hostname).finally(() => pool.close());
  }
}
