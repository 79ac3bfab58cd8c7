import { createRequire } from 'node:module';
import { isIP } from 'node:net';
import type { SecureContext } from 'node:tls';
import { LRUCache } from 'lru-cache';
import type * as undici from 'undici';
import { HOUR, MINUTE, SECOND } from '../../common/time.js';
import { createPermanentFailure, type Failure } from '../failure.js';
import type { ResourceType } from '../response-body.js';
import { type ConnectOptions, connect, getProxyHeaders } from './connect.js';
import type { DnsLookup } from './dns.js';
import { DownloadBudget } from './download-budget.js';
import { mayRequireHttp2 } from './http2-fallback.js';
import { isPublicIpAddress } from './ip-address.js';
import { sendLenientRequest } from './lenient-request.js';
import { getProxyUrl } from './proxy.js';
import {
  type Backpressure,
  type HttpResponse,
  MAX_HEADER_BYTES,
  ResponseHandler,
  type ResponseOptions,
  type Retry,
} from './response-handler.js';
import type { SecureSocket, TlsSettings } from './tls.js';

// The entire package takes three times as long to load as the `Client` class alone.
const Client: typeof undici.Client = createRequire(import.meta.url)('undici/lib/dispatcher/client.js');

const MAX_BUFFERED_DOWNLOAD_BYTES = 64 * 2 ** 20;
const IDLE_TIMEOUT_MS = 5 * SECOND;
const PROBE_TIMEOUT_MS = 10 * SECOND;
/** The hostname of a busy origin is resolved again after this time. */
const CONNECTION_TTL_MS = 5 * MINUTE;
const CONNECTION_CLOSED = new Error('connection closed');
// One timeout covers the entire request and response, so undici's own timeouts are disabled.
const CLIENT_OPTIONS = {
  headersTimeout: 0,
  bodyTimeout: 0,
  maxHeaderSize: MAX_HEADER_BYTES,
  keepAliveMaxTimeout: IDLE_TIMEOUT_MS,
};

/** The single connection to an origin, with the options to reopen it. */
export type PooledConnection = ConnectOptions & {
  origin: string;
  site: string;
  client?: undici.Client;
  openedAt: number;
  lastUsedAt: number;
};

/** The workarounds that an origin has been found to need. `usesHttp2` is undefined until it has been probed. */
type OriginSettings = TlsSettings & { isLenient?: boolean };

export type ConnectionPoolOptions = {
  lookup: DnsLookup;
  allowPrivate: boolean;
  timeoutMs: number;
  maxSockets: number;
  backpressure?: Backpressure;
};

/** One connection per origin, with SSRF protection. The caller sends one request at a time on a connection. */
export class ConnectionPool {
  readonly #options: ConnectionPoolOptions;
  readonly #connectionsBySite = new Map<string, Map<string, PooledConnection>>();
  /** Least recently used first. */
  readonly #idleConnections = new Set<PooledConnection>();
  readonly #activeConnections = new Map<PooledConnection, ResponseHandler | undefined>();
  readonly #originSettings = new LRUCache<string, OriginSettings>({
    maxSize: 5000,
    sizeCalculation: () => 1,
    ttl: HOUR,
  });
  readonly #budget = new DownloadBudget(MAX_BUFFERED_DOWNLOAD_BYTES);
  readonly #hasProxy = Object.keys(process.env).some((name) => /^(?:https?|all)_proxy$/i.test(name));
  readonly #tickTimer: NodeJS.Timeout;

  constructor(options: ConnectionPoolOptions) {
    this.#options = options;
    // Timeouts are counted in ticks, so that a stall of this process does not count against the servers.
    const tickMs = Math.min(options.timeoutMs / 4, SECOND / 2);
    this.#tickTimer = setInterval(() => this.#checkTimeouts(tickMs), tickMs).unref();
  }

  async getConnection(url: URL, site: string): Promise<PooledConnection | Failure> {
    const { origin, hostname } = url;
    const existing = this.#connectionsBySite.get(site)?.get(origin);
    if (existing && Date.now() - existing.openedAt < CONNECTION_TTL_MS) return existing;
    if (existing) this.#evict(existing);
    const proxy = this.#hasProxy ? (URL.parse(getProxyUrl(origin)) ?? undefined) : undefined;
    const ipAddresses = await this.#resolveAllowedAddresses(hostname, proxy !== undefined);
    if (!Array.isArray(ipAddresses)) return ipAddresses;
    // This machine may have no IPv4 route, or the site's IPv4 addresses may be unreachable.
    const resolveFallbackAddresses = async () => {
      const fallbackAddresses = await this.#resolveAllowedAddresses(hostname, false, 6);
      return Array.isArray(fallbackAddresses)
        ? fallbackAddresses.filter((ipAddress) => !ipAddresses.slice(0, 3).includes(ipAddress))
        : [];
    };
    const now = Date.now();
    return {
      url,
      origin,
      site,
      ipAddresses,
      resolveFallbackAddresses,
      proxy,
      isClosed: false,
      openedAt: now,
      lastUsedAt: now,
    };
  }

  /** Sets the TLS context that verifies the incomplete certificate chain of `origin`. */
  setSecureContext(origin: string, secureContext: SecureContext): void {
    this.#updateSettings(origin, { secureContext });
  }

  async send(
    connection: PooledConnection,
    path: string,
    headers: string[],
    resourceType: ResourceType,
  ): Promise<HttpResponse | Failure | Retry> {
    const isReused = connection.socket?.destroyed === false;
    this.#markActive(connection);
    let outcome = await this.#dispatch(connection, path, headers, resourceType);
    // A server may close an idle connection just as it is reused, which is not a failure of the site.
    if (isReused && outcome.kind === 'failed' && outcome.cause === 'ConnectionError' && !outcome.status) {
      outcome = await this.#dispatch(connection, path, headers, resourceType);
    }
    const isUpgraded = this.#shouldProbeHttp2(connection, outcome) && (await this.#tryEnableHttp2(connection));
    this.#activeConnections.delete(connection);
    this.#idleConnections.add(connection);
    connection.lastUsedAt = Date.now();
    if (isUpgraded) {
      this.#evict(connection);
      return { kind: 'retry', reason: 'the server refused HTTP/1.1', delayMs: 0 };
    }
    if (outcome.kind === 'retry' && outcome.needsLenientParser) {
      this.#updateSettings(connection.origin, { isLenient: true, usesHttp2: false });
    } else if (outcome.kind === 'failed' && outcome.cause === 'TlsError')
      this.#originSettings.delete(connection.origin);
    return outcome;
  }

  /** Returns whether a new connection succeeds. It is closed immediately. */
  async probeConnection(connection: PooledConnection): Promise<boolean> {
    return (await this.#openProbe(connection, this.#originSettings.get(connection.origin))) !== undefined;
  }

  /** Closes a site's idle connections. */
  closeIdleConnections(site: string): void {
    for (const connection of this.#connectionsBySite.get(site)?.values() ?? [])
      if (this.#idleConnections.has(connection)) this.#evict(connection);
  }

  closeAllIdleConnections(): void {
    for (const connection of this.#idleConnections) this.#evict(connection);
  }

  close(): void {
    clearInterval(this.#tickTimer);
    for (const [connection, handler] of this.#activeConnections) {
      this.#destroySocket(connection);
      handler?.onResponseError(undefined, CONNECTION_CLOSED);
    }
    this.closeAllIdleConnections();
  }

  #updateSettings(origin: string, changes: OriginSettings): void {
    this.#originSettings.set(origin, { ...this.#originSettings.get(origin), ...changes });
  }

  /** Opens and closes a second connection to the origin, and returns its ALPN protocol if it succeeded. */
  async #openProbe(connection: PooledConnection, tlsSettings?: TlsSettings): Promise<{ isHttp2: boolean } | undefined> {
    const probe: PooledConnection = { ...connection, socket: undefined, tlsSettings, isClosed: false };
    const timer = setTimeout(() => this.#destroySocket(probe), PROBE_TIMEOUT_MS);
    this.#activeConnections.set(probe, undefined);
    const socket = await connect(probe).catch(() => undefined);
    this.#activeConnections.delete(probe);
    clearTimeout(timer);
    socket?.destroy();
    return socket && { isHttp2: (socket as SecureSocket).alpnProtocol === 'h2' };
  }

  #shouldProbeHttp2(connection: PooledConnection, outcome: HttpResponse | Failure | Retry): boolean {
    const { url, socket, isClosed, tlsSettings } = connection;
    if (url.protocol !== 'https:' || isClosed || tlsSettings?.usesHttp2 !== undefined) return false;
    return mayRequireHttp2(outcome, (socket as SecureSocket | undefined)?.authorized === true);
  }

  /** A handshake shows whether the server supports HTTP/2, so that no other server gets the request twice. */
  async #tryEnableHttp2(connection: PooledConnection): Promise<boolean> {
    const probe = await this.#openProbe(connection, { ...connection.tlsSettings, usesHttp2: true });
    if (probe) this.#updateSettings(connection.origin, { usesHttp2: probe.isHttp2 });
    return probe?.isHttp2 ?? false;
  }

  async #resolveAllowedAddresses(hostname: string, isProxied: boolean, family?: 6): Promise<string[] | Failure> {
    const { lookup, allowPrivate } = this.#options;
    if (allowPrivate) return isProxied ? [] : lookup(hostname, family);
    const ipAddresses = await lookup(hostname, family);
    if (!Array.isArray(ipAddresses)) return ipAddresses;
    const allowed = ipAddresses.filter(isPublicIpAddress);
    // A proxy selects the IP address itself, so all of them must be public.
    if (isProxied ? allowed.length === ipAddresses.length : allowed.length > 0) return allowed;
    const interceptor = isIP(hostname) || hostname.startsWith('[') ? undefined : ipAddresses[0];
    return {
      ...createPermanentFailure('PrivateAddress', 'not a public address; --allow-private permits it'),
      interceptor,
    };
  }

  #markActive(connection: PooledConnection): void {
    connection.isClosed = false;
    this.#activeConnections.set(connection, undefined);
    if (this.#idleConnections.delete(connection)) return;
    // The connection is new, or was evicted while its request waited.
    this.#connectionsBySite.getOrInsertComputed(connection.site, () => new Map()).set(connection.origin, connection);
    for (const oldest of this.#idleConnections) {
      if (this.#idleConnections.size + this.#activeConnections.size <= this.#options.maxSockets) break;
      this.#evict(oldest);
    }
  }

  #dispatch(
    connection: PooledConnection,
    originPath: string,
    originHeaders: string[],
    resourceType: ResourceType,
  ): Promise<HttpResponse | Failure | Retry> {
    const { origin, proxy, url } = connection;
    const settings = this.#originSettings.get(origin);
    const isLenient = settings?.isLenient ?? false;
    const isForwarded = proxy && url.protocol === 'http:';
    const path = isForwarded ? origin + originPath : originPath;
    const headers = isForwarded ? [...originHeaders, ...getProxyHeaders(proxy)] : originHeaders;
    const { timeoutMs } = this.#options;
    const responseOptions: ResponseOptions = {
      resourceType,
      timeoutMs,
      budget: this.#budget,
      backpressure: this.#options.backpressure,
      isLenient,
    };
    connection.tlsSettings = settings;
    return new Promise((resolve) => {
      const handler = new ResponseHandler(responseOptions, resolve);
      this.#activeConnections.set(connection, handler);
      if (!isLenient)
        return void this.#getClient(connection).dispatch({ origin, path, method: 'GET', headers }, handler);
      connection.socket?.destroy(CONNECTION_CLOSED);
      connect(connection)
        .then((socket) => sendLenientRequest(socket, path, ['host', url.host, ...headers], handler))
        .catch((error) => handler.onResponseError(undefined, error));
    });
  }

  #getClient(connection: PooledConnection): undici.Client {
    connection.client ??= new Client(connection.origin, {
      ...CLIENT_OPTIONS,
      connect: (_, done) =>
        void connect(connection).then(
          (socket) => done(null, socket),
          (error) => done(error, null),
        ),
    });
    return connection.client;
  }

  #checkTimeouts(elapsedMs: number): void {
    for (const [connection, handler] of this.#activeConnections)
      if (handler?.advanceTimeout(elapsedMs)) this.#destroySocket(connection);
    const idleCutoff = Date.now() - IDLE_TIMEOUT_MS;
    for (const connection of this.#idleConnections) {
      if (connection.lastUsedAt >= idleCutoff) break;
      this.#evict(connection);
    }
  }

  #destroySocket(connection: PooledConnection): void {
    connection.isClosed = true;
    connection.socket?.destroy(CONNECTION_CLOSED);
  }

  #evict(connection: PooledConnection): void {
    const connections = this.#connectionsBySite.get(connection.site);
    connections?.delete(connection.origin);
    if (connections?.size === 0) this.#connectionsBySite.delete(connection.site);
    this.#idleConnections.delete(connection);
    this.#destroySocket(connection);
  }
}
