import { UsageError } from '../common/errors.js';
import { MINUTE, SECOND, sleep } from '../common/time.js';
import { getSite } from '../url/site.js';
import { createStatusFailure, type Failure, isNoResponseFailure } from './failure.js';
import { createDeferred, type Deferred, STOPPED } from './fetch-result.js';
import type { FetcherOptions } from './options.js';
import { PolitenessPolicy } from './politeness/policy.js';
import { RequestThrottle } from './politeness/request-throttle.js';
import type { ResourceType } from './response-body.js';
import { detectBotChallenge, parseRetryAfter } from './response-headers.js';
import { ConnectionPool } from './transport/connection-pool.js';
import { DnsResolver, TOO_MANY_OPEN_FILES } from './transport/dns.js';
import { getMaxSocketCount } from './transport/file-descriptors.js';
import type { Backpressure, HttpResponse, Retry } from './transport/response-handler.js';

export type HttpRequest = {
  url: URL;
  headers: string[];
  resourceType: ResourceType;
  isUserProvided?: boolean;
  isProbe?: boolean;
};

type SenderDependencies = {
  backpressure?: Backpressure;
  /** Called when a request starts to wait in the throttle. */
  onIdle(): void;
  /** Called with each backoff that a server requested. */
  onBackoff(host: string, backoffUntil: number): void;
  /** Called when `mayRequest` returns false. */
  onRequestDenied(): void;
};

const DEFAULTS = { concurrency: 384, timeoutMs: 30 * SECOND };
const MAX_LOCAL_RETRIES = 5;

function getResponseFailure({ status, headers }: HttpResponse): Failure | undefined {
  const challengeService = detectBotChallenge(headers);
  if (status < 400 && !challengeService) return undefined;
  const failure = createStatusFailure(status);
  if (challengeService) failure.reason += `: a bot challenge by ${challengeService}`;
  if (failure.isTransient) failure.retryAt = parseRetryAfter(headers['retry-after'], Date.now());
  return failure;
}

/** Sends single requests, throttled per host and site. It follows no redirects. */
export class RequestSender {
  readonly concurrency: number;
  readonly politeness: PolitenessPolicy;
  readonly throttle: RequestThrottle;
  readonly pool: ConnectionPool;
  readonly #dns = new DnsResolver();
  readonly #options: FetcherOptions;
  readonly #dependencies: SenderDependencies;
  requestCount = 0;
  /** Requests that are in flight or waiting in the throttle. */
  activeCount = 0;
  isClosed = false;

  constructor(options: FetcherOptions, dependencies: SenderDependencies) {
    const { concurrency = DEFAULTS.concurrency, timeoutMs = DEFAULTS.timeoutMs, allowPrivate = false } = options;
    if (!(concurrency >= 1)) throw new UsageError(`invalid concurrency ${concurrency}: must be at least 1`);
    const maxSockets = getMaxSocketCount();
    this.#options = options;
    this.#dependencies = dependencies;
    this.concurrency = Math.min(concurrency, maxSockets);
    this.politeness = new PolitenessPolicy(options.speed, dependencies.onBackoff);
    this.throttle = new RequestThrottle(this.politeness, this.concurrency, dependencies.onIdle);
    this.pool = new ConnectionPool({
      lookup: options.lookup ?? this.#dns.lookup,
      allowPrivate,
      timeoutMs,
      maxSockets,
      backpressure: dependencies.backpressure,
    });
  }

  async send(request: HttpRequest): Promise<HttpResponse | Failure | Deferred> {
    const host = request.url.hostname;
    this.activeCount += 1;
    await this.throttle.acquireHost(host);
    try {
      for (let retryCount = 0; ; retryCount += 1) {
        const outcome = await this.#sendOnce(request, host);
        if (this.isClosed) return STOPPED;
        if (outcome.kind !== 'retry') return outcome;
        if (retryCount === MAX_LOCAL_RETRIES)
          return createDeferred(Date.now() + MINUTE, outcome.reason, { isLocalFailure: true });
        // Only a local resource error has a delay.
        if (outcome.delayMs > 0) this.pool.closeAllIdleConnections();
        await sleep(outcome.delayMs / (this.#options.speed ?? 1));
      }
    } finally {
      this.throttle.releaseHost(host);
      this.activeCount -= 1;
    }
  }

  /** Returns whether the host of `url` accepts a connection. No request is sent. */
  async probeConnection(url: URL): Promise<boolean> {
    const connection = await this.pool.getConnection(url, getSite(url.hostname));
    return !('kind' in connection) && !this.isClosed && this.pool.probeConnection(connection);
  }

  close(): void {
    this.isClosed = true;
    this.throttle.close();
    this.#dns.cancel();
    this.pool.close();
  }

  async #sendOnce(request: HttpRequest, host: string): Promise<HttpResponse | Failure | Deferred | Retry> {
    const { url, headers, resourceType, isUserProvided = false, isProbe } = request;
    const site = getSite(host);
    const backoff = this.throttle.getDeferral(site, host, isUserProvided);
    if (backoff) return backoff;
    const connection = await this.pool.getConnection(url, site);
    if (connection === TOO_MANY_OPEN_FILES) return { kind: 'retry', reason: connection.reason, delayMs: SECOND };
    if ('kind' in connection) return connection;
    const ipAddress = connection.ipAddresses[0] ?? host;
    const deferred = await this.throttle.acquire(site, host, ipAddress, isUserProvided);
    if (deferred) return deferred;
    if (this.#options.mayRequest?.() === false) {
      this.#dependencies.onRequestDenied();
      this.throttle.release(ipAddress);
      return STOPPED;
    }
    this.requestCount += 1;
    const outcome = await this.pool.send(connection, url.pathname + url.search, headers, resourceType);
    this.throttle.release(ipAddress);
    const failure =
      outcome.kind === 'response' ? getResponseFailure(outcome) : outcome.kind === 'failed' ? outcome : undefined;
    if (!(isProbe && failure && isNoResponseFailure(failure))) {
      this.politeness.recordRequestEnd(site, host, failure, Date.now(), {
        isRobots: resourceType === 'robots',
        isUserProvided,
      });
    }
    return failure ?? outcome;
  }
}
