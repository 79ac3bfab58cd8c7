import { LRUCache } from 'lru-cache';
import { computeBackoffMs } from '../../common/retry.js';
import { MINUTE, SECOND } from '../../common/time.js';
import { getSite } from '../../url/site.js';
import type { Failure } from '../failure.js';
import { isLoopbackUrl } from '../transport/proxy.js';
import { type ConnectivitySignal, mayBeLocalFailure, NO_RESPONSE, type SuspectFailure } from './classify.js';
import { SuspectFailures } from './suspect-failures.js';

/** If this many probe URLs all fail, the network is down, however few other requests have failed. */
const PROBE_URL_COUNT = 5;
/** The first failures of an outage look like any other, so each is delayed briefly to see whether more follow. */
const CORRELATION_DELAY_MS = { max: SECOND, min: 50 };
/** Within this time of an `online` signal, a few suspect failures trigger no probe. */
const ONLINE_TTL_MS = 5 * SECOND;
const PROBE_BACKOFF = { initialDelayMs: SECOND, maxDelayMs: 15 * SECOND };
const FIRST_RESPONSE_TIMEOUT_MS = 35 * SECOND;
const MAX_OUTAGE_PAUSE_MS = 10 * MINUTE;
const RETRY_DELAY_MS = { min: 15 * SECOND, max: 15 * MINUTE };
/** Long enough for a discovery that has seen an unverified outcome to end. */
const UNVERIFIED_SITE_OPTIONS = { maxSize: 20_000, sizeCalculation: () => 1, ttl: 5 * MINUTE };
const MAX_RETRY_TIME_COUNT = 1000;

/**
 * `site`: the site caused the outcome. `retry`: the network was down and has reconnected. `unknown`: it may still be
 * down.
 */
export type FailureAttribution = 'site' | 'retry' | 'unknown';

/**
 * `down`: the network worked earlier in this run, so work pauses until it reconnects. `indeterminate`: it never worked,
 * or the pause has expired. Work continues, so that the run ends, but suspect failures are deferred.
 */
type ConnectivityState = 'up' | 'checking' | 'down' | 'indeterminate';

export type ConnectivityMonitorOptions = {
  /** Returns whether `probeUrl`, which responded earlier, gives an `online` signal now. */
  probe(probeUrl: URL, isNoResponse: boolean): Promise<boolean>;
  /** Whether any request is in progress that may still give an `online` signal. */
  hasActiveRequests(): boolean;
  /** Loads URLs on different sites that responded in earlier runs. Called only when no site gives an `online` signal. */
  loadProbeUrls?(): Promise<string[]>;
  onReconnect(): void;
  onNotice?(text: string): void;
  speed?: number;
};

/**
 * Distinguishes site failures from local network outages. A suspect failure is attributed to its site once a later
 * outcome is `online`.
 */
export class ConnectivityMonitor {
  readonly #options: ConnectivityMonitorOptions;
  readonly #speed: number;
  /** The URLs of the latest `online` signals, by hostname, oldest first. */
  readonly #probeUrls = new Map<string, URL>();
  readonly #waiters = new Set<() => void>();
  readonly #suspects = new SuspectFailures();
  readonly #unverifiedSites = new LRUCache<string, true>(UNVERIFIED_SITE_OPTIONS);
  /** The latest results of `getRetryTime`, oldest first. */
  readonly #retryTimes: number[] = [];
  #state: ConnectivityState = 'up';
  #onlineCount = 0;
  #lastOnlineAt = 0;
  #outageStartedAt = 0;
  #reconnectedAt = 0;
  #nextAdmissionAt = 0;
  #probeTimer: NodeJS.Timeout | undefined;
  #isClosed = false;

  constructor(options: ConnectivityMonitorOptions) {
    this.#options = options;
    this.#speed = options.speed ?? 1;
  }

  /** Whether suspect failures are being deferred, because the network is not known to work. */
  get isPossiblyOffline(): boolean {
    return this.#state === 'down' || this.#state === 'indeterminate';
  }

  /** The origins of the latest `online` signals in this run. */
  get probeUrls(): string[] {
    return [...this.#probeUrls.values()].map(({ origin }) => origin);
  }

  /**
   * Returns whether a task may start. An outage admits tasks at a low rate, since they may be the only way to detect
   * its end.
   */
  tryAdmitTask(now: number): boolean {
    if (this.#state !== 'down') return true;
    if (now < this.#nextAdmissionAt) return false;
    this.#nextAdmissionAt = now + PROBE_BACKOFF.initialDelayMs / this.#speed;
    return true;
  }

  /**
   * Returns when to retry a request whose failure could not be attributed. The delay grows with the duration of the
   * outage. Requests that fail within a second share one time, by which `isOutageRetryTime` recognizes their tasks.
   */
  getRetryTime(now: number): number {
    const retryAt = now + Math.min(RETRY_DELAY_MS.min + 2 * (now - this.#outageStartedAt), RETRY_DELAY_MS.max);
    const latestRetryAt = this.#retryTimes.at(-1) ?? 0;
    if (Math.abs(retryAt - latestRetryAt) < SECOND) return latestRetryAt;
    if (this.#retryTimes.push(retryAt) > MAX_RETRY_TIME_COUNT) this.#retryTimes.shift();
    return retryAt;
  }

  /** Whether a task that is due at `time` was deferred by an outage, and so may run as soon as that ends. */
  isOutageRetryTime(time: number): boolean {
    return this.#retryTimes.includes(time);
  }

  /**
   * Whether a recent suspect outcome was attributed to `site` with no evidence that the network worked. Such a result
   * may be reported, but must not keep a later run from requesting the site.
   */
  isUnverified(site: string): boolean {
    return this.#unverifiedSites.has(site);
  }

  /** Whether the local network may have caused `failure` of a request for `href`, or of one of its redirects. */
  isUnverifiedFailure(href: string, failure: Failure): boolean {
    const url = URL.parse(href);
    return url !== null && this.isUnverified(getSite(url.hostname)) && mayBeLocalFailure(url, failure);
  }

  /**
   * Records the `signal` from a request to `url`. Returns it if it must pass through `attributeFailure` before its
   * outcome is used.
   */
  recordSignal(url: URL, signal: ConnectivitySignal): SuspectFailure | undefined {
    if (signal === 'online') return void this.#recordOnline(url);
    if (signal) this.#suspects.add(url, signal);
    return signal?.isHarmless ? undefined : signal;
  }

  async attributeFailure(url: URL, suspect: SuspectFailure, startedAt: number): Promise<FailureAttribution> {
    const onlineCount = this.#onlineCount;
    const isUnresolvedIn = (state: ConnectivityState) => this.#onlineCount === onlineCount && this.#state === state;
    if (isUnresolvedIn('up')) await this.#waitForChange(CORRELATION_DELAY_MS.min);
    if (isUnresolvedIn('up') && (suspect === NO_RESPONSE || this.#options.hasActiveRequests()))
      await this.#waitForChange(CORRELATION_DELAY_MS.max);
    const isRecentlyOnline = Date.now() - this.#lastOnlineAt < ONLINE_TTL_MS;
    if (isUnresolvedIn('up') && !(isRecentlyOnline && this.#suspects.hasFewSites)) void this.#checkConnectivity();
    while (!this.#isClosed && (isUnresolvedIn('checking') || isUnresolvedIn('down'))) await this.#waitForChange();
    if (this.#isClosed || isUnresolvedIn('indeterminate')) return 'unknown';
    if (startedAt <= this.#reconnectedAt) return 'retry';
    const isOnline = this.#onlineCount !== onlineCount || isRecentlyOnline;
    const isVerified = isOnline && this.#probeUrls.keys().some((hostname) => hostname !== suspect.redirectHost);
    if (!isVerified && !isLoopbackUrl(url)) this.#unverifiedSites.set(getSite(url.hostname), true);
    return 'site';
  }

  close(): void {
    this.#isClosed = true;
    clearTimeout(this.#probeTimer);
    this.#wakeWaiters();
  }

  #recordOnline(url: URL): void {
    this.#onlineCount += 1;
    this.#lastOnlineAt = Date.now();
    this.#probeUrls.set(url.hostname, url);
    if (this.#probeUrls.size > PROBE_URL_COUNT) this.#probeUrls.delete(this.#probeUrls.keys().next().value ?? '');
    if (this.isPossiblyOffline) {
      this.#options.onNotice?.('network connectivity restored');
      this.#options.onReconnect();
      this.#reconnectedAt = this.#lastOnlineAt;
      clearTimeout(this.#probeTimer);
    }
    this.#suspects.clear();
    this.#setState('up');
  }

  async #checkConnectivity(): Promise<void> {
    const onlineCount = this.#onlineCount;
    const isResolved = () => this.#onlineCount !== onlineCount || this.#isClosed;
    this.#state = 'checking';
    const deadline = Date.now() + FIRST_RESPONSE_TIMEOUT_MS;
    const mayGetFirstSignal = () =>
      onlineCount === 0 && !isResolved() && this.#options.hasActiveRequests() && Date.now() < deadline;
    const probeUrls = await this.#collectProbeUrls();
    const isTestable = () =>
      this.#suspects.haveSharedSymptom ||
      probeUrls.length >= PROBE_URL_COUNT ||
      (probeUrls.length > 0 && this.#suspects.hasManySites);
    // The requests in progress may add the same symptom or an `online` signal, in any order.
    while (!isTestable() && mayGetFirstSignal()) await this.#waitForChange(CORRELATION_DELAY_MS.min);
    // Too few probe URLs cannot prove an outage, but any one of them can verify the failures.
    if (!isResolved() && !isTestable())
      await this.#probeUntilOnline(probeUrls.filter((url) => !this.#suspects.has(url)));
    if (isResolved()) return;
    if (!isTestable()) return this.#setState('up');
    // Without probe URLs, try http on the sites that failed over https.
    await this.#probeUntilOnline(probeUrls.length > 0 ? probeUrls : this.#suspects.httpFallbackUrls);
    // Dead sites fail faster than live sites respond.
    while (mayGetFirstSignal()) await this.#waitForChange(SECOND);
    if (isResolved()) return;
    this.#outageStartedAt = Date.now();
    this.#reportOutage(onlineCount > 0 ? 'down' : 'indeterminate');
    if (probeUrls.length > 0) this.#scheduleProbe(1);
  }

  #scheduleProbe(attempt: number): void {
    const onlineCount = this.#onlineCount;
    const probeAgain = async () => {
      await this.#probeUntilOnline(await this.#collectProbeUrls());
      if (this.#onlineCount !== onlineCount || this.#isClosed) return;
      if (this.#state === 'down' && Date.now() - this.#outageStartedAt > MAX_OUTAGE_PAUSE_MS / this.#speed)
        this.#reportOutage('indeterminate');
      this.#scheduleProbe(attempt + 1);
    };
    this.#probeTimer = setTimeout(probeAgain, computeBackoffMs(attempt, PROBE_BACKOFF) / this.#speed);
  }

  /** Returns one URL per site and scheme. Sites without a suspect failure come first. */
  async #collectProbeUrls(): Promise<URL[]> {
    const storedUrls = (await this.#options.loadProbeUrls?.().catch(() => [])) ?? [];
    const urls = [...this.#probeUrls.values()].reverse().concat(storedUrls.flatMap((href) => URL.parse(href) ?? []));
    const getKey = (url: URL) => url.protocol + getSite(url.hostname);
    return urls
      .filter((url, index) => urls.findIndex((other) => getKey(other) === getKey(url)) === index)
      .sort((a, b) => Number(this.#suspects.has(a)) - Number(this.#suspects.has(b)))
      .slice(0, 2 * PROBE_URL_COUNT);
  }

  /** Starts a probe of each URL in turn, with a short stagger, until one is `online`. */
  async #probeUntilOnline(probeUrls: readonly URL[]): Promise<void> {
    const onlineCount = this.#onlineCount;
    const probes: Promise<void>[] = [];
    for (const probeUrl of probeUrls) {
      if (this.#onlineCount !== onlineCount || this.#isClosed) return;
      const probe = this.#options.probe(probeUrl, this.#suspects.areAllNoResponse).then(
        (isOnline) => void (isOnline && this.#recordOnline(probeUrl)),
        () => {},
      );
      probes.push(probe);
      await Promise.race([probe, this.#waitForChange(PROBE_BACKOFF.initialDelayMs)]);
    }
    await Promise.all(probes);
  }

  #reportOutage(state: 'down' | 'indeterminate'): void {
    const symptom = this.#suspects.areAllNoResponse
      ? 'no site responds'
      : 'all sites return the same response, as behind a captive portal';
    this.#options.onNotice?.(
      state === 'down'
        ? `${symptom}: probable network outage; pausing requests`
        : `${symptom}: connectivity is unverified, so failed requests are deferred and not recorded`,
    );
    this.#setState(state);
  }

  #setState(state: ConnectivityState): void {
    this.#state = state;
    this.#wakeWaiters();
  }

  /** Resolves at the next `online` signal or state change, or after `timeoutMs`. */
  #waitForChange(timeoutMs?: number): Promise<void> {
    return new Promise((resolve) => {
      const done = () => {
        clearTimeout(timer);
        this.#waiters.delete(done);
        resolve();
      };
      const timer = timeoutMs === undefined ? undefined : setTimeout(done, timeoutMs / this.#speed);
      this.#waiters.add(done);
      if (this.#isClosed) done();
    });
  }

  #wakeWaiters(): void {
    if (this.#waiters.size > 0) for (const waiter of [...this.#waiters]) waiter();
  }
}
