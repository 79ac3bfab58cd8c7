import { once } from 'node:events';
import { createServer } from 'node:http';
import { type AddressInfo, isIPv6 } from 'node:net';
import { getRequestListener } from '@hono/node-server';
import { FountainError, getErrorMessage } from '../common/errors.js';
import { MINUTE, SECOND } from '../common/time.js';
import { type App, DEFAULT_HOST, type HostOptions } from './middleware/access-control.js';

export type HttpServer = {
  /** Such as `http://127.0.0.1:8080`. */
  url: string;
  close(): Promise<void>;
};

export type ListenOptions = HostOptions & {
  /** Default: any free port. */
  port?: number;
};

/** A connection without traffic for this long is closed, which also ends a stalled download. */
const IDLE_TIMEOUT_MS = 2 * MINUTE;
/** A client that sends its request more slowly than this gets status 408. */
const RECEIVE_TIMEOUTS = {
  headersTimeout: 20 * SECOND,
  requestTimeout: 40 * SECOND,
  connectionsCheckingInterval: 5 * SECOND,
};
const LISTEN_ERROR_MESSAGES: Record<string, string> = {
  EADDRINUSE: 'the port is in use',
  EADDRNOTAVAIL: 'this machine has no such IP address',
  ENOTFOUND: 'the host name does not resolve',
};

export async function startHttpServer(app: App, { port = 0, host = DEFAULT_HOST }: ListenOptions): Promise<HttpServer> {
  const server = createServer(
    RECEIVE_TIMEOUTS,
    getRequestListener(app.fetch, { overrideGlobalObjects: false }),
  ).setTimeout(IDLE_TIMEOUT_MS);
  const urlHost = isIPv6(host) ? `[${host}]` : host;
  try {
    await once(server.listen(port, host), 'listening');
  } catch (error) {
    const reason = LISTEN_ERROR_MESSAGES[(error as NodeJS.ErrnoException).code ?? ''] ?? getErrorMessage(error);
    throw new FountainError(`cannot listen on ${urlHost}:${port}: ${reason}`);
  }
  return {
    url: `http://${urlHost}:${(server.address() as AddressInfo).port}`,
    async close() {
      const closed = once(server.close(), 'close');
      server.closeAllConnections();
      await closed;
    },
  };
}
