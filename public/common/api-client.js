import { formatError } from './format.js';
import { ownerToken } from './owner-token.js';

/** Proxies reject URLs of 8 KB or more. */
export const MAX_QUERY_LENGTH = 4000;
/** The server ends a slow request itself after 50 seconds. */
const IDLE_TIMEOUT_MS = 55_000;
const RETRY_DELAY_MS = 2000;

/** @typedef {RequestInit & { idleTimeoutMs?: number }} RequestOptions */

export class RequestError extends Error {
  /** @param {string} message @param {number} [status] */
  constructor(message, status) {
    super(message);
    this.status = status;
    /** Whether a retry may succeed. 504 is the response to a query that is too slow. */
    this.isTransient = status === undefined || status === 429 || (status >= 500 && status !== 504);
  }
}

/** @type {(delayMs: number) => Promise<void>} */
export const sleep = (delayMs) => new Promise((resolve) => setTimeout(resolve, delayMs));

/**
 * Reads the complete response, and rejects if no data arrives for `idleTimeoutMs`.
 * @param {string} url
 * @param {RequestOptions} options
 */
async function fetchComplete(url, { idleTimeoutMs = IDLE_TIMEOUT_MS, ...options }) {
  const timeout = new AbortController();
  const signal = AbortSignal.any([timeout.signal, ...(options.signal ? [options.signal] : [])]);
  let timer = 0;
  const restartTimer = () => {
    clearTimeout(timer);
    timer = window.setTimeout(() => timeout.abort(), idleTimeoutMs);
  };
  const progressMonitor = new TransformStream({
    transform(chunk, controller) {
      restartTimer();
      controller.enqueue(chunk);
    },
  });
  try {
    restartTimer();
    const response = await fetch(url, { ...options, signal });
    return { response, body: await new Response(response.body?.pipeThrough(progressMonitor)).blob() };
  } catch {
    throw new RequestError(timeout.signal.aborted ? 'The server is not responding' : 'The server is unreachable');
  } finally {
    clearTimeout(timer);
  }
}

/** @param {Blob} body */
export const parseJson = async (body) => JSON.parse(await body.text());

/**
 * `url` is relative, so that the page works under any path.
 * @param {string} url
 * @param {RequestOptions} options
 */
export async function sendRequest(url, options) {
  const headers = new Headers(ownerToken ? { 'x-owner-token': ownerToken } : {});
  const { response, body } = await fetchComplete(url, { ...options, headers });
  if (response.ok) return { headers: response.headers, body };
  // A proxy's error page is not JSON.
  const { error } = await parseJson(body).catch(() => ({}));
  const fallback = response.status === 413 ? 'The request is too large for the server' : 'The server is unreachable';
  throw new RequestError(error ?? fallback, response.status);
}

/**
 * @param {string} path
 * @param {URLSearchParams} [parameters]
 * @param {RequestOptions} [options]
 */
export function queryApi(path, parameters = new URLSearchParams(), options = {}) {
  const isLong = String(parameters).length > MAX_QUERY_LENGTH;
  return isLong
    ? sendRequest(`api/${path}`, { ...options, method: 'POST', body: parameters })
    : sendRequest(`api/${path}?${parameters}`, options);
}

/** @type {<Result>(path: string, parameters?: URLSearchParams, options?: RequestOptions) => Promise<Result>} */
export const getJson = async (path, parameters, options) => parseJson((await queryApi(path, parameters, options)).body);

/**
 * Calls `request` again after each transient error. Returns undefined after a permanent error, or if `signal` aborts.
 * @template Result
 * @param {() => Promise<Result>} request
 * @param {AbortSignal} signal
 * @param {(message: string) => void} onError
 */
export async function requestWithRetries(request, signal, onError) {
  while (!signal.aborted) {
    try {
      const result = await request();
      return signal.aborted ? undefined : result;
    } catch (error) {
      if (signal.aborted) break;
      onError(formatError(error));
      if (!(error instanceof RequestError && error.isTransient)) break;
      await sleep(RETRY_DELAY_MS);
    }
  }
}

/**
 * Returns a copy of `parameters` with `changes` applied. An empty value removes its parameter.
 * @param {URLSearchParams} parameters
 * @param {Record<string, string>} changes
 */
export function updateParameters(parameters, changes) {
  const others = [...parameters].filter(([name]) => !(name in changes));
  return new URLSearchParams([...others, ...Object.entries(changes).filter(([, value]) => value)]);
}
