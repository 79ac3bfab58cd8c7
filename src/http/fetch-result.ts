import type { Failure } from './failure.js';
import type { ResponseHeaders } from './transport/response-handler.js';

/** The progress of a request through its redirects. Serializable, so that a task can continue it on another site. */
export type RedirectState = {
  url: string;
  /** The URL after the leading run of permanent redirects. */
  permanentUrl: string;
  redirectCount: number;
};

/** A 2xx, or a 304 (with an empty body) to a conditional request. */
export type FetchSuccess = { kind: 'fetched'; status: number; headers: ResponseHeaders; body: Buffer } & RedirectState;
export type FetchFailure = Failure & RedirectState;
/** A redirect that `shouldFollowRedirect` declined. Pass it to `Fetcher.get` to continue. */
export type UnfollowedRedirect = { kind: 'redirected' } & RedirectState;
/** No result yet: the host is in backoff, the local network is down, or the fetcher was closed. Retry at `retryAt`. */
export type Deferred = {
  kind: 'deferred';
  retryAt: number;
  reason: string;
  isStopped: boolean;
  isLocalFailure: boolean;
};

export type FetchResult = FetchSuccess | FetchFailure | UnfollowedRedirect | Deferred;

/** The fetcher was closed. The request is due immediately in the next run. */
export const STOPPED: Deferred = {
  kind: 'deferred',
  retryAt: 0,
  reason: 'stopped',
  isStopped: true,
  isLocalFailure: true,
};

export function createDeferred(retryAt: number, reason: string, { isLocalFailure = false } = {}): Deferred {
  return { kind: 'deferred', retryAt, reason, isStopped: false, isLocalFailure };
}

export function createRedirectState(url: string): RedirectState {
  return { url, permanentUrl: url, redirectCount: 0 };
}

export function pickRedirectState({ url, permanentUrl, redirectCount }: RedirectState): RedirectState {
  return { url, permanentUrl, redirectCount };
}
