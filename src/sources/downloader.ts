import { FountainError } from '../common/errors.js';
import type { ByteStream, OpenedInput, ResumePoint } from '../common/input.js';
import { createFailureFromError, createPermanentFailure } from '../http/failure.js';
import type { FetcherOptions } from '../http/options.js';
import {
  destroyResponse,
  getResponseHeader,
  type RetryContext,
  ServiceClient,
  type ServiceResponse,
} from '../http/service-client.js';

/** Returns the body's start offset in the file, and the file's size and version. */
function getContentRange(response: ServiceResponse): Omit<OpenedInput, 'bytes'> {
  const [, start = 0, totalSize] =
    /^bytes (\d+)-\d+\/(\d+)?/.exec(getResponseHeader(response, 'content-range') ?? '') ?? [];
  const size =
    Number(response.statusCode === 206 ? totalSize : getResponseHeader(response, 'content-length')) || undefined;
  const validator = getResponseHeader(response, 'etag') ?? getResponseHeader(response, 'last-modified');
  return { start: Number(start), size, version: size || validator ? `${size} ${validator}` : undefined };
}

/** Downloads files of any size from the user-configured `serviceUrl`, and resumes interrupted downloads. */
export class Downloader {
  readonly #client: ServiceClient;
  readonly #context: RetryContext;

  constructor(serviceUrl: URL | undefined, options: FetcherOptions, context: RetryContext) {
    this.#client = new ServiceClient(serviceUrl, options);
    this.#context = context;
  }

  /** Returns a buffered response of at most `maxBytes`, whatever its status. */
  async getBuffered(url: URL, maxBytes: number): Promise<{ status: number; body: Buffer }> {
    const readBody = async ({ statusCode, body }: ServiceResponse) => {
      const chunks: Buffer[] = [];
      let size = 0;
      for await (const chunk of body as ByteStream) {
        size += chunk.length;
        if (size > maxBytes)
          return createPermanentFailure('TooLarge', `the response is larger than ${maxBytes / 2 ** 20} MiB`);
        chunks.push(chunk);
      }
      return { status: statusCode, body: Buffer.concat(chunks) };
    };
    return this.#client.getWithRetries<{ status: number; body: Buffer }>(url, {}, readBody, this.#context);
  }

  /**
   * Streams a file, from `position` if its version is unchanged. An interrupted download resumes with a range request.
   */
  async open(url: URL, position?: ResumePoint): Promise<OpenedInput> {
    const response = await this.#requestFromOffset(url, position?.offset ?? 0);
    const { start, size, version } = getContentRange(response);
    const offset = position && position.version === version ? position.offset : 0;
    if (start <= offset) return { bytes: this.#streamBody(url, response, offset), start: offset, size, version };
    destroyResponse(response);
    if (!position) throw new FountainError('the server sent a partial response to a request for the complete file');
    return this.open(url);
  }

  async #requestFromOffset(url: URL, offset: number): Promise<ServiceResponse> {
    const range = offset > 0 ? { range: `bytes=${offset}-` } : undefined;
    const headers = { 'accept-encoding': 'identity', ...range };
    const response = await this.#client.getWithRetries(url, headers, async (response) => response, this.#context);
    if (response.statusCode < 300) return response;
    destroyResponse(response);
    if (response.statusCode === 416 && range) return this.#requestFromOffset(url, 0);
    throw new FountainError(`the server returned HTTP ${response.statusCode}`);
  }

  async *#streamBody(url: URL, first: ServiceResponse, start: number): ByteStream {
    const { version } = getContentRange(first);
    let offset = start;
    for (let response = first, failureCount = 1; ; response = await this.#requestFromOffset(url, offset)) {
      let { start: position, version: currentVersion } = getContentRange(response);
      if (currentVersion !== version || position > offset) {
        destroyResponse(response);
        throw new FountainError('the file changed on the server during the download');
      }
      try {
        for await (const chunk of response.body as ByteStream) {
          position += chunk.length;
          // A server without range support restarts at the first byte.
          if (position <= offset) continue;
          const unreadBytes = chunk.subarray(offset - position);
          [offset, failureCount] = [position, 1];
          yield unreadBytes;
        }
        return;
      } catch (error) {
        const failure = { ...createFailureFromError(error as Error), isTransient: true };
        await this.#client.waitBeforeRetry(url, failure, failureCount++, this.#context);
      }
    }
  }

  closeConnection(): void {
    this.#client.closeConnection();
  }
}
