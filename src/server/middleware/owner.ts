import { hash, timingSafeEqual } from 'node:crypto';
import type { Context, MiddlewareHandler } from 'hono';
import { HTTPException } from 'hono/http-exception';
import type { AppEnv } from './access-control.js';

/** For feed readers and download links, which cannot set a header. */
export const TOKEN_PARAMETER = 'token';
/** For the page, which must leave `Authorization` to a proxy's own authentication. */
const TOKEN_HEADER = 'x-owner-token';

function getPresentedToken({ req }: Context): string | undefined {
  const bearerToken = /^bearer +(\S+)$/i.exec(req.header('authorization') ?? '')?.[1];
  return req.header(TOKEN_HEADER) ?? req.query(TOKEN_PARAMETER) ?? bearerToken;
}

const computeDigest = (token: string) => hash('sha256', token, 'buffer');

/** Whether the request carries the owner's token. Any other client is public: rate-limited, and shown no private data. */
export function isOwner(context: Context<AppEnv>): boolean {
  return context.get('isOwner') === true;
}

/** Whether another website's script sent the request. It may read a server that only the user's machine can reach. */
export function isCrossOrigin({ req }: Context): boolean {
  const origin = req.header('origin');
  if (origin === undefined || req.header('sec-fetch-site') === 'same-origin') return false;
  return URL.parse(origin)?.host !== req.header('host');
}

/** Sets the result of `isOwner`. The peer's IP address proves nothing, since a reverse proxy connects from loopback. */
export function identifyOwner(getOwnerToken: () => Promise<string | undefined>): MiddlewareHandler<AppEnv> {
  return async (context, next) => {
    const presentedToken = getPresentedToken(context);
    const ownerToken = presentedToken && (await getOwnerToken());
    if (ownerToken) context.set('isOwner', timingSafeEqual(computeDigest(presentedToken), computeDigest(ownerToken)));
    await next();
    const { headers } = context.res;
    headers.set('referrer-policy', 'no-referrer');
    if (isOwner(context)) headers.set('cache-control', 'private, no-cache');
    // Any origin may read what a client without a token gets from a public route, and nothing else.
    else if (!presentedToken && !context.get('isOwnerOnly')) headers.set('access-control-allow-origin', '*');
  };
}

/** Responds with 401 unless the request carries the owner's token. */
export const requireOwner: MiddlewareHandler<AppEnv> = async (context, next) => {
  context.set('isOwnerOnly', true);
  if (isOwner(context)) return next();
  context.header('www-authenticate', 'Bearer');
  throw new HTTPException(401, { message: "this URL requires the owner's token; `fountain urls` prints it" });
};

/** Returns the request's URL without the token, for links inside a response. */
export function getUrlWithoutToken({ req }: Context): URL {
  const url = new URL(req.url);
  url.searchParams.delete(TOKEN_PARAMETER);
  return url;
}
