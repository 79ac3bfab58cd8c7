import type { Dispatcher } from 'undici';
import { SECOND } from '../../common/time.js';
import {
  createFailureFromError,
  createPermanentFailure,
  createTransientFailure,
  type Failure,
  isHttpParseError,
  isLocalResourceError,
} from '../failure.js';
import { type ResourceType, ResponseBody } from '../response-body.js';
import type { DownloadBudget } from './download-budget.js';

/** Names are in lower case; repeated headers are joined with commas. */
export type ResponseHeaders = Record<string, string | undefined>;
/** `cookies` are a redirect's `Set-Cookie` headers. */
export type HttpResponse = {
  kind: 'response';
  status: number;
  headers: ResponseHeaders;
  body: Buffer;
  cookies?: string[];
};
/** The request failed from a local resource error, the strict parser or its HTTP version, and must be retried after `delayMs`. */
export type Retry = { kind: 'retry'; reason: string; delayMs: number; needsLenientParser?: boolean };
/**
 * `waitForCapacity` returns a promise while there is no capacity for another body. `addBytes` receives the size of each
 * body.
 */
export type Backpressure = { waitForCapacity(): Promise<void> | undefined; addBytes(bytes: number): void };
export type ResponseOptions = {
  resourceType: ResourceType;
  timeoutMs: number;
  budget: DownloadBudget;
  backpressure?: Backpressure;
  isLenient: boolean;
};

type RequestController = { abort(reason: Error): void; pause(): void; resume(): void };

export const MAX_HEADER_BYTES = 65_536;
const EMPTY_BODY = Buffer.alloc(0);
const MEDIA_TYPE = /^\s*(?:image|audio|video|font)\/|^\s*application\/(?:pdf|zip)/i;
/** An error body is drained only to reuse the connection, up to this size. */
const MAX_DISCARDED_BYTES = 256 * 1024;
const HEADER_OVERFLOW = createPermanentFailure('BadResponse', `headers larger than ${MAX_HEADER_BYTES / 1024} KiB`);
const ABORT_REASON = new Error('response aborted by the client');

/** Handles one response through undici's `dispatch`, which avoids the overhead of streams. */
export class ResponseHandler implements Dispatcher.DispatchHandler {
  readonly #options: ResponseOptions;
  #resolve: ((outcome: HttpResponse | Failure | Retry) => void) | undefined;
  #controller: RequestController | undefined;
  #status: number | undefined;
  #headers: ResponseHeaders = {};
  #cookies: string[] | undefined;
  #body: ResponseBody | undefined;
  #discardedBytes = 0;
  #elapsedMs = 0;
  #isComplete = false;
  #isPaused = false;
  #wasPaused = false;

  constructor(options: ResponseOptions, resolve: (outcome: HttpResponse | Failure | Retry) => void) {
    this.#options = options;
    this.#resolve = resolve;
  }

  /** Counts `elapsedMs` toward the timeout, unless the response is paused. Returns true if it has timed out. */
  advanceTimeout(elapsedMs: number): boolean {
    const { timeoutMs } = this.#options;
    if (this.#isComplete) return false;
    if (this.#isPaused) this.#wasPaused = true;
    else this.#elapsedMs += elapsedMs;
    if (this.#elapsedMs <= timeoutMs) return false;
    const timeout = createTransientFailure(
      'Timeout',
      `no complete response within ${timeoutMs / SECOND} s`,
      this.#status,
    );
    this.#abortWith(this.#needsNoBody() ? this.#buildResponse() : timeout);
    return true;
  }

  pause(): void {
    this.#isPaused = true;
    this.#controller?.pause();
  }

  resume(): void {
    this.#isPaused = false;
    if (this.#resolve && !this.#isComplete) this.#controller?.resume();
  }

  onRequestStart(controller: RequestController): void {
    this.#controller = controller;
    if (!this.#resolve) controller.abort(ABORT_REASON);
  }

  onResponseStart(_: unknown, status: number, headers: Record<string, string | string[] | undefined>): void {
    if (status < 200) return;
    this.#status = status;
    const { 'set-cookie': cookies, 'content-encoding': encodings = '' } = headers;
    if (cookies && status >= 300) this.#cookies = [cookies].flat();
    let headerBytes = 0;
    for (const name in headers) {
      const value = headers[name];
      headerBytes += String(value).length;
      if (Array.isArray(value)) headers[name] = name === 'location' ? value[0] : [...new Set(value)].join(', ');
    }
    // undici limits only the headers of HTTP/1.1.
    if (headerBytes > MAX_HEADER_BYTES) return void this.#abortWith(HEADER_OVERFLOW);
    this.#headers = headers as ResponseHeaders;
    if (status >= 300) return;
    const { resourceType } = this.#options;
    if ((resourceType === 'link' || resourceType === 'page') && MEDIA_TYPE.test(this.#headers['content-type'] ?? '')) {
      this.#abortWith(createPermanentFailure('NotAFeed', 'a media file', status));
    } else this.#body = new ResponseBody(resourceType, status, String(encodings));
  }

  onResponseData(_: unknown, chunk: Buffer): void {
    if (!this.#resolve) return;
    if (!this.#body) {
      this.#discardedBytes += chunk.length;
      if (this.#discardedBytes > MAX_DISCARDED_BYTES) this.#abortWith(this.#buildResponse());
    } else if (this.#body.append(chunk)) this.#options.budget.add(this, chunk.length);
    else this.#abortWith(this.#buildResponse());
  }

  onResponseEnd(): void {
    if (!this.#resolve) return;
    this.#isComplete = true;
    const capacity = this.#body && this.#options.backpressure?.waitForCapacity();
    if (capacity) void capacity.then(() => this.onResponseEnd());
    else this.#settle(this.#buildResponse());
  }

  onResponseError(_: unknown, error: Error): void {
    if (this.#resolve) this.#settle(this.#needsNoBody() ? this.#buildResponse() : this.#classifyError(error));
  }

  #classifyError(error: Error): Failure | Retry {
    if (isLocalResourceError(error)) return { kind: 'retry', reason: error.message, delayMs: SECOND };
    // Servers close the connection of a client that stops reading.
    if (this.#wasPaused) return { kind: 'retry', reason: 'too many large downloads at once', delayMs: SECOND };
    if (!this.#options.isLenient && isHttpParseError(error)) {
      return { kind: 'retry', reason: error.message, delayMs: 0, needsLenientParser: true };
    }
    return { ...createFailureFromError(error), status: this.#status };
  }

  #needsNoBody(): boolean {
    return this.#status !== undefined && this.#status >= 300;
  }

  #buildResponse(): HttpResponse | Failure {
    const body = this.#body?.finish() ?? EMPTY_BODY;
    if (!Buffer.isBuffer(body)) return body;
    this.#options.backpressure?.addBytes(body.length);
    return { kind: 'response', status: this.#status ?? 0, headers: this.#headers, body, cookies: this.#cookies };
  }

  #abortWith(outcome: HttpResponse | Failure): void {
    this.#settle(outcome);
    this.#controller?.abort(ABORT_REASON);
  }

  #settle(outcome: HttpResponse | Failure | Retry): void {
    this.#options.budget.release(this);
    this.#body = undefined;
    this.#resolve?.(outcome);
    this.#resolve = undefined;
  }
}
