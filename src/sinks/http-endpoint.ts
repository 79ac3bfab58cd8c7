import { STATUS_CODES } from 'node:http';
import { getErrorMessage, UsageError } from '../common/errors.js';
import { SECOND } from '../common/time.js';
import { runAbortable } from '../common/timeout.js';
import { ServiceClient, type ServiceResponse } from '../http/service-client.js';

export type EndpointResponse =
  | { kind: 'response'; status: number; statusLine: string; headers: ServiceResponse['headers']; text: string }
  | { kind: 'unavailable'; reason: string };

const TIMEOUT_MS = 30 * SECOND;
const MAX_RESPONSE_BYTES = 1024 * 1024;
const JSON_HEADERS = { accept: 'application/json', 'content-type': 'application/json' };

/** A JSON service at a user-configured URL. Credentials in the URL are sent as Basic authentication. */
export class HttpEndpoint {
  /** The URL without credentials. */
  readonly url: URL;
  private readonly client: ServiceClient;

  constructor(
    href: string,
    name: string,
    private readonly timeoutMs = TIMEOUT_MS,
  ) {
    const url = URL.parse(href);
    if (!url || !/^https?:$/.test(url.protocol)) throw new UsageError(`${name} must be an http:// or https:// URL.`);
    this.client = new ServiceClient(new URL(url), { userAgent: 'Fountain', maxResponseBytes: MAX_RESPONSE_BYTES });
    this.url = Object.assign(url, { username: '', password: '', hash: '' });
  }

  /** Follows no redirect, which could send the record and the credentials to another host. */
  async request(
    method: 'GET' | 'POST' | 'PUT',
    path: string,
    body?: string,
    signal?: AbortSignal,
  ): Promise<EndpointResponse> {
    const sendRequest = async (requestSignal: AbortSignal): Promise<EndpointResponse> => {
      const request = { method, body, headers: JSON_HEADERS, signal: requestSignal };
      const response = await this.client.sendRequest(new URL(this.url.origin + path), request);
      if ('kind' in response) return { kind: 'unavailable', reason: response.reason };
      const { statusCode: status, headers, body: responseBody } = response;
      // For a write, the status determines the outcome even if the body is truncated.
      const text = await responseBody.text().catch((error) => (method === 'GET' ? Promise.reject(error) : ''));
      const statusLine = `HTTP ${status} ${STATUS_CODES[status] ?? ''}`.trim();
      return { kind: 'response', status, statusLine, headers, text };
    };
    return runAbortable(sendRequest, signal, this.timeoutMs).catch((error) => ({
      kind: 'unavailable',
      reason: getErrorMessage(error),
    }));
  }

  async close(): Promise<void> {
    this.client.closeConnection();
  }
}
