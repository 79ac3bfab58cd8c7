import { request } from 'node:http';
import type { Socket } from 'node:net';
import { MAX_HEADER_BYTES, type ResponseHandler } from './response-handler.js';

/**
 * Sends one request using Node's lenient HTTP parser, which accepts the malformed headers and framing that browsers
 * accept. The connection is not reused, so a wrong length cannot desynchronize responses.
 */
export function sendLenientRequest(socket: Socket, path: string, headers: string[], handler: ResponseHandler): void {
  const onError = (error: Error) => handler.onResponseError(undefined, error);
  const clientRequest = request({
    path,
    headers: [...headers, 'connection', 'close'],
    createConnection: () => socket,
    insecureHTTPParser: true,
    maxHeaderSize: MAX_HEADER_BYTES,
  });
  clientRequest.on('error', onError).on('response', (response) => {
    handler.onRequestStart({
      abort: () => socket.destroy(),
      pause: () => response.pause(),
      resume: () => response.resume(),
    });
    handler.onResponseStart(undefined, response.statusCode ?? 0, response.headersDistinct);
    response
      .on('data', (chunk) => handler.onResponseData(undefined, chunk))
      .on('end', () => handler.onResponseEnd())
      .on('error', onError);
  });
  clientRequest.end();
}
