import { isIP } from 'node:net';
import type { HttpBindings } from '@hono/node-server';
import { Hono } from 'hono';
import { UsageError } from '../../common/errors.js';
import { isLoopbackUrl } from '../../http/transport/proxy.js';

export type HostOptions = {
  /** The IP address to listen on. Default: `127.0.0.1`. */
  host?: string;
  /** Host names that the server accepts, in addition to `localhost` and IP addresses. */
  allowedHosts?: readonly string[];
};

export type AppEnv = {
  Bindings: HttpBindings;
  /** Set by `identifyOwner`, `requireOwner`, `limitResponseTime` and `readBody`. */
  Variables: { isOwner?: boolean; isOwnerOnly?: boolean; signal?: AbortSignal; bodyByteCount?: number };
};
export type App = Hono<AppEnv>;

export const DEFAULT_HOST = '127.0.0.1';

/** Parses a `Host` header or host name. Returns null if it is invalid. */
function parseHost(host: string): URL | null {
  const text = isIP(host) === 6 ? `[${host}]` : host;
  return /[/?#@\\]/.test(text) ? null : URL.parse(`http://${text}`);
}

const getHostname = ({ hostname }: URL) => hostname.replace(/^\[|[\].]$/g, '');

function parseAllowedHost(name: string): string {
  const url = name.includes('*') ? null : parseHost(name.trim());
  if (!url) throw new UsageError(`invalid --allowed-host "${name}": expected a host name such as feeds.example.org`);
  return getHostname(url);
}

/** Creates an app that rejects any `Host` header that is not allowed, which prevents DNS rebinding. */
export function createHostCheckedApp({ host = DEFAULT_HOST, allowedHosts = [] }: HostOptions): App {
  const listenUrl = parseHost(host);
  if (!listenUrl) throw new UsageError(`invalid --host "${host}": expected an IP address such as 0.0.0.0`);
  const isExposed = !isLoopbackUrl(listenUrl) || allowedHosts.length > 0;
  const allowedNames = new Set([getHostname(listenUrl), ...allowedHosts.map(parseAllowedHost)]);
  const isAllowedHost = (url: URL) =>
    isLoopbackUrl(url) || allowedNames.has(getHostname(url)) || (isExposed && isIP(getHostname(url)) > 0);

  return new Hono<AppEnv>().use(async (context, next) => {
    const requestedHost = parseHost(context.req.header('host') ?? '');
    if (!requestedHost || !isAllowedHost(requestedHost)) {
      return context.json({ error: 'the Host header is not allowed; see --allowed-host' }, 403);
    }
    return next();
  });
}

/** Allows only GET and HEAD, and also POST on `postPaths`, which accept a long query as a form. */
export function restrictMethods(app: App, postPaths: readonly string[] = []): App {
  return app.use(async (context, next) => {
    const { method, path } = context.req;
    const allowedMethods = postPaths.includes(path) ? ['GET', 'HEAD', 'POST'] : ['GET', 'HEAD'];
    if (allowedMethods.includes(method)) return next();
    return context.json({ error: 'this server is read-only' }, 405, { allow: allowedMethods.join(', ') });
  });
}
