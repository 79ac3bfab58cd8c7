import { addAbortListener, EventEmitter } from 'node:events';
import { BlockList } from '../url/block-list.js';
import { type UrlFilterOptions, validateRequestUrl } from '../url/validate.js';
import { classifyConnectivity } from './connectivity/classify.js';
import { ConnectivityMonitor } from './connectivity/monitor.js';
import { createPermanentFailure, createTransientFailure, type Failure } from './failure.js';
import {
  createDeferred,
  createRedirectState,
  type Deferred,
  type FetchResult,
  pickRedirectState,
  type RedirectState,
  STOPPED,
} from './fetch-result.js';
import type { FetcherOptions, FetchOptions } from './options.js';
import type { PolitenessPolicy } from './politeness/policy.js';
import type { RequestThrottle } from './politeness/request-throttle.js';
import { RobotsCache } from './politeness/robots-cache.js';
import { buildCookieHeader, createRedirectCookieCache } from './redirects/cookies.js';
import { RedirectChain, URL_REJECTION_FAILURES } from './redirects/redirect-chain.js';
import { ACCEPT_HEADERS, buildRequestHeaders, ContentNegotiator } from './request-headers.js';
import { type HttpRequest, RequestSender } from './request-sender.js';
import { IntermediateCertificateFetcher } from './transport/intermediate-certificates.js';
import type { Backpressure, HttpResponse } from './transport/response-handler.js';
import { buildUserAgent } from './user-agent.js';

export type { FetcherOptions, FetchOptions };

export type FetcherDependencies = {
  /** Returns the current block list. Called for every request. */
  getBlockList?(): BlockList;
  /** Delays the decompression of bodies while the caller holds too many bytes. */
  backpressure?: Backpressure;
  /** Loads URLs that responded in earlier runs, for the connectivity monitor. */
  loadProbeUrls?(): Promise<string[]>;
};

type FetcherEvents = {
  /** A request has started to wait in the throttle, so its slot is free for another task. */
  idle: [];
  /** A server requested a backoff, which must be persisted. */
  pause: [host: string, until: number];
};

const EMPTY_BLOCK_LIST = new BlockList();
const ROBOTS_FETCH_OPTIONS: FetchOptions = { resourceType: 'robots', ignoresRobots: true };
/** Over https, the issuer's server might itself need the certificate that is being fetched. */
const CERTIFICATE_FETCH_OPTIONS: FetchOptions = {
  resourceType: 'certificate',
  ignoresRobots: true,
  shouldFollowRedirect: (target) => target.protocol === 'http:',
};

/**
 * The HTTP client of all commands, with politeness, SSRF protection and size limits. Expected failures are returned,
 * not thrown. `close` aborts all requests.
 */
export class Fetcher extends EventEmitter<FetcherEvents> {
  readonly concurrency: number;
  readonly politeness: PolitenessPolicy;
  readonly throttle: RequestThrottle;
  readonly connectivity: ConnectivityMonitor;
  readonly #userAgent: string;
  readonly #sender: RequestSender;
  readonly #robotsCache: RobotsCache;
  readonly #intermediateCertificates = new IntermediateCertificateFetcher((url) =>
    this.get(url, CERTIFICATE_FETCH_OPTIONS),
  );
  readonly #contentNegotiator = new ContentNegotiator();
  readonly #redirectCookies = createRedirectCookieCache();
  readonly #getBlockList: () => BlockList;

  constructor(options: FetcherOptions = {}, dependencies: FetcherDependencies = {}) {
    super();
    this.#getBlockList = dependencies.getBlockList ?? (() => EMPTY_BLOCK_LIST);
    this.#userAgent = buildUserAgent(options);
    this.#sender = new RequestSender(options, {
      backpressure: dependencies.backpressure,
      onIdle: () => this.emit('idle'),
      onBackoff: (host, backoffUntil) => this.emit('pause', host, backoffUntil),
      onRequestDenied: () => this.close(),
    });
    ({ concurrency: this.concurrency, politeness: this.politeness, throttle: this.throttle } = this.#sender);
    this.#robotsCache = new RobotsCache(this.#userAgent, (url) => this.get(url, ROBOTS_FETCH_OPTIONS));
    this.connectivity = new ConnectivityMonitor({
      probe: (probeUrl, isNoResponse) => this.#probeConnectivity(probeUrl, isNoResponse),
      hasActiveRequests: () => this.#sender.activeCount > 0,
      loadProbeUrls: dependencies.loadProbeUrls,
      // A captive portal's page served as robots.txt was cached as having no rules.
      onReconnect: () => this.#robotsCache.clear(),
      onNotice: options.onNotice,
      speed: options.speed,
    });
  }

  get requestCount(): number {
    return this.#sender.requestCount;
  }

  get blocks(): BlockList {
    return this.#getBlockList();
  }

  async get(target: string | RedirectState, options: FetchOptions): Promise<FetchResult> {
    const route = typeof target === 'string' ? createRedirectState(target) : pickRedirectState(target);
    const url = URL.parse(route.url);
    if (!url) return { ...URL_REJECTION_FAILURES.NotALink, ...route };
    const isUserProvided = options.isUserProvided ?? false;
    const urlFilter: UrlFilterOptions = { blocks: this.blocks, isUserProvided };
    // The page's URL has already been validated, and a blocked publisher may share its robots.txt with others.
    const rejection = validateRequestUrl(url, options.resourceType === 'robots' ? {} : urlFilter);
    if (rejection) return { ...URL_REJECTION_FAILURES[rejection], ...route };
    const chain = new RedirectChain(route, url, options, urlFilter);
    if (route.redirectCount > 0) chain.cookies = this.#redirectCookies.get(route.permanentUrl) ?? [];
    for (;;) {
      const response = await this.#requestUrl(chain, options, isUserProvided);
      const outcome = response.kind === 'deferred' ? response : chain.handleResponse(response);
      if (!outcome) continue;
      if (chain.cookies.length > 0) {
        this.#redirectCookies.delete(route.permanentUrl);
        if (outcome.kind === 'redirected') this.#redirectCookies.set(outcome.permanentUrl, chain.cookies);
      }
      return outcome;
    }
  }

  /** Closes the idle connections of a `site` that has no more tasks. */
  closeIdleConnections(site: string): void {
    this.#sender.pool.closeIdleConnections(site);
  }

  close(): void {
    this.connectivity.close();
    this.#sender.close();
  }

  /** Requests the current URL of the chain, and retries if the outcome was caused by a local network outage. */
  async #requestUrl(
    { url, cookies }: RedirectChain,
    options: FetchOptions,
    isUserProvided: boolean,
  ): Promise<HttpResponse | Failure | Deferred> {
    const { resourceType, validators } = options;
    const cookie = cookies.length > 0 ? await buildCookieHeader(cookies, url.href) : undefined;
    const send = (accept: string) => {
      const headers = buildRequestHeaders(url, { userAgent: this.#userAgent, accept, validators, cookie });
      return this.#sendRequest({ url, headers, resourceType, isUserProvided });
    };
    for (;;) {
      const robotsRejection = options.ignoresRobots ? undefined : await this.#checkRobotsRules(url);
      if (robotsRejection) return robotsRejection;
      const { generation } = this.#robotsCache;
      const startedAt = Date.now();
      const response = await this.#contentNegotiator.negotiate(url, options.prefersFeed ? 'feed' : resourceType, send);
      if (response.kind === 'deferred') return response;
      const suspect = this.connectivity.recordSignal(url, classifyConnectivity(url, resourceType, response));
      if (!suspect) {
        // The request may have been allowed only because a captive portal had replaced robots.txt.
        const areRulesStale = !options.ignoresRobots && generation !== this.#robotsCache.generation;
        const rejection = areRulesStale ? await this.#checkRobotsRules(url) : undefined;
        return rejection?.kind === 'failed' && rejection.cause === 'RobotsDisallowed' ? rejection : response;
      }
      const attribution = await this.throttle.waitIdle(this.connectivity.attributeFailure(url, suspect, startedAt));
      if (this.#sender.isClosed) return STOPPED;
      if (attribution === 'site') return response;
      if (attribution === 'unknown')
        return createDeferred(this.connectivity.getRetryTime(Date.now()), 'probable network outage', {
          isLocalFailure: true,
        });
    }
  }

  async #checkRobotsRules(url: URL): Promise<Failure | Deferred | undefined> {
    const rules = await this.#robotsCache.getRules(url.origin, (pending) => this.throttle.waitIdle(pending));
    if (rules.kind !== 'rules') return rules;
    if (rules.crawlDelayMs > 0) this.politeness.setCrawlDelay(url.hostname, rules.crawlDelayMs, Date.now());
    return rules.isAllowed(url) ? undefined : createPermanentFailure('RobotsDisallowed', 'forbidden by robots.txt');
  }

  /** Sends `request`. If the server omitted intermediate certificates, fetches them and sends it again. */
  async #sendRequest(request: HttpRequest): Promise<HttpResponse | Failure | Deferred> {
    const response = await this.#sender.send(request);
    if (response.kind !== 'failed' || !response.issuerUrl) return response;
    const secureContext = await this.throttle.waitIdle(
      this.#intermediateCertificates.getSecureContext(response.issuerUrl),
    );
    if (secureContext === 'untrusted') return response;
    if (secureContext === 'unavailable') {
      return this.#sender.isClosed
        ? STOPPED
        : createTransientFailure('TlsError', 'a missing intermediate certificate could not be fetched');
    }
    this.#sender.pool.setSecureContext(request.url.origin, secureContext);
    return this.#sender.send(request);
  }

  /** Returns whether `probeUrl`, which responded earlier, gives a response that a captive portal could not forge. */
  async #probeConnectivity(probeUrl: URL, isNoResponse: boolean): Promise<boolean> {
    if (this.blocks.has(probeUrl)) return false;
    for (const [url, resourceType] of [
      [new URL('/robots.txt', probeUrl.origin), 'robots'] as const,
      [probeUrl, 'link'] as const,
    ]) {
      const headers = buildRequestHeaders(url, { userAgent: this.#userAgent, accept: ACCEPT_HEADERS[resourceType] });
      const response = await this.#sendRequest({ url, headers, resourceType, isProbe: true });
      // A host in backoff gets no request. A portal would also accept a connection, but cannot present a valid
      // certificate.
      if (response.kind === 'deferred')
        return (isNoResponse || url.protocol === 'https:') && this.#sender.probeConnection(url);
      const connectivitySignal = classifyConnectivity(url, resourceType, response);
      if (connectivitySignal === 'online' || (isNoResponse && response.kind === 'response' && !connectivitySignal))
        return true;
      // Some sites serve a page for every unknown path, including robots.txt. Only then is `probeUrl` itself requested.
      if (response.kind !== 'response' || response.status !== 200) break;
    }
    return false;
  }
}

/**
 * Runs `callback` with a fetcher and closes it afterwards. If `signal` aborts, requests are aborted and the call
 * rejects.
 */
export async function withFetcher<Value>(
  { signal, ...options }: FetcherOptions & { signal?: AbortSignal },
  callback: (fetcher: Fetcher) => Promise<Value>,
): Promise<Value> {
  signal?.throwIfAborted();
  const fetcher = new Fetcher(options);
  using _abortListener = signal && addAbortListener(signal, () => fetcher.close());
  try {
    const value = await callback(fetcher);
    signal?.throwIfAborted();
    return value;
  } finally {
    fetcher.close();
  }
}
