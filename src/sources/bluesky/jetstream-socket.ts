import WebSocket from 'ws';
import { getErrorMessage } from '../../common/errors.js';
import { SECOND } from '../../common/time.js';
import { parseRetryAfter } from '../../http/response-headers.js';
import { abortConnection, createConnector, getServiceConnectOptions } from '../../http/transport/connect.js';
import { MAX_EVENT_BYTES } from './jetstream-cursor.js';

export type Disconnect = { reason: string; retryAt?: number };

type SocketOptions = {
  signal: AbortSignal;
  idleTimeoutMs: number;
  userAgent?: string;
  offersCompression: boolean;
  /** If set, the server is pinged, and its pings and pongs reset the idle timeout as events do. */
  onHeartbeat?(): void;
  /** Returns a `Disconnect` to close the connection. */
  onFrame(frame: string, isCompressed: boolean): Disconnect | undefined;
};

// Idle time is counted in ticks, so that a stall of this process is not attributed to the server.
const MAX_IDLE_TICKS = 4;

/**
 * Receives frames until the connection closes. Rejects only for an invalid proxy, or with an error thrown by `onFrame`.
 */
export function receiveFrames(
  url: URL,
  { signal, idleTimeoutMs, userAgent, offersCompression, onFrame, onHeartbeat }: SocketOptions,
): Promise<Disconnect> {
  return new Promise((resolve, reject) => {
    const connectOptions = getServiceConnectOptions(url);
    const socket = new WebSocket(url, {
      // `ws` passes this to `http.request`, which accepts the callback form that its types omit.
      createConnection: createConnector(connectOptions) as never,
      headers: userAgent ? { 'user-agent': userAgent } : {},
      maxPayload: MAX_EVENT_BYTES,
      perMessageDeflate: offersCompression,
      // Otherwise one invalid byte would close the connection at the same event on every replay.
      skipUTF8Validation: true,
    });
    let idleTicks = 0;
    const watchdog = setInterval(() => {
      if (++idleTicks > MAX_IDLE_TICKS) closeSocket({ reason: `idle timeout after ${idleTimeoutMs / SECOND} s` });
      else if (onHeartbeat && socket.readyState === WebSocket.OPEN) socket.ping();
    }, idleTimeoutMs / MAX_IDLE_TICKS);
    const onAbort = () => closeSocket({ reason: 'stopped' });

    function closeSocket(disconnect: Disconnect): void {
      clearInterval(watchdog);
      signal.removeEventListener('abort', onAbort);
      for (const event of ['message', 'ping', 'pong']) socket.removeAllListeners(event);
      socket.terminate();
      abortConnection(connectOptions);
      resolve(disconnect);
    }

    signal.addEventListener('abort', onAbort);
    socket.on('error', (error) => closeSocket({ reason: getErrorMessage(error) }));
    socket.on('close', (code) => closeSocket({ reason: `connection closed with code ${code}` }));
    socket.on('unexpected-response', (_request, { statusCode, headers }) => {
      closeSocket({ reason: `HTTP ${statusCode}`, retryAt: parseRetryAfter(headers['retry-after'], Date.now()) });
    });
    for (const event of onHeartbeat ? ['open', 'ping', 'pong'] : []) {
      socket.on(event, () => {
        idleTicks = 0;
        onHeartbeat?.();
      });
    }
    socket.on('message', (data) => {
      idleTicks = 0;
      try {
        const disconnect = onFrame(data.toString(), socket.extensions !== '');
        if (disconnect) closeSocket(disconnect);
      } catch (error) {
        reject(error);
        onAbort();
      }
    });
  });
}
