import { isIP } from 'node:net';
import type { Context, MiddlewareHandler } from 'hono';
import { HTTPException } from 'hono/http-exception';
import ipaddr from 'ipaddr.js';
import { SECOND } from '../../common/time.js';
import { KeyedTokenBucket } from '../../common/token-bucket.js';
import { isPublicIpAddress } from '../../http/transport/ip-address.js';
import type { AppEnv } from './access-control.js';
import { isOwner } from './owner.js';

const MAX_CLIENT_COUNT = 50_000;
const BODY_BYTES_PER_TOKEN = 32 * 1024;

/**
 * Returns the rate-limit key of a client. A `peer` with a private IP address is trusted as the operator's proxy;
 * earlier `X-Forwarded-For` entries are untrusted. An IPv6 client is identified by its /64 prefix.
 */
export function resolveClientKey(peer: string, forwardedFor = ''): string {
  let client = peer;
  for (const hop of forwardedFor.split(',').reverse()) {
    if (!isIP(hop.trim()) || isPublicIpAddress(client)) break;
    client = hop.trim();
  }
  const ipAddress = ipaddr.process(client);
  return ipAddress instanceof ipaddr.IPv6 ? ipAddress.parts.slice(0, 4).join(':') : ipAddress.toString();
}

export type Client = {
  /** Identifies the client in rate limits and queues. */
  key: string;
  /** Whether limits apply, as they do to anyone but the owner. */
  isPublic: boolean;
  /** Aborts when the client's request has ended. */
  signal?: AbortSignal;
};

export function getClient(context: Context<AppEnv>): Client {
  const { env, req } = context;
  const signal = context.get('signal');
  if (isOwner(context)) return { key: 'owner', isPublic: false, signal };
  const forwardedFor = req.header('x-forwarded-for') ?? req.header('x-real-ip');
  return { key: resolveClientKey(env.incoming.socket.remoteAddress ?? '::', forwardedFor), isPublic: true, signal };
}

export class TooManyRequestsError extends HTTPException {
  readonly retryAfterSeconds: number;

  constructor(message: string, delayMs: number) {
    super(429, { message });
    this.retryAfterSeconds = Math.ceil(delayMs / SECOND);
  }
}

/** A token bucket per client: `burst` tokens, then one per `intervalMs`. Times are of the monotonic clock. */
export class RateLimiter {
  readonly #buckets: KeyedTokenBucket;

  constructor({ burst, intervalMs }: { burst: number; intervalMs: number }) {
    this.#buckets = new KeyedTokenBucket({
      capacity: burst,
      getRefillIntervalMs: () => intervalMs,
      maxKeyCount: MAX_CLIENT_COUNT,
    });
  }

  /** The more tokens a client has recently used, the later this is. */
  getNextTokenTime(clientKey: string): number {
    return this.#buckets.getNextTokenTime(clientKey);
  }

  /** Consumes tokens even if that overdraws the bucket, for a cost that is known only afterwards. */
  charge(clientKey: string, tokenCount: number): void {
    this.#buckets.consumeToken(clientKey, performance.now(), tokenCount);
  }

  /** Throws if the bucket is empty, and otherwise charges `tokenCount`. */
  enforce(clientKey: string, tokenCount = 1): void {
    const delayMs = this.getNextTokenTime(clientKey) - performance.now();
    if (delayMs > 0) throw new TooManyRequestsError('too many requests; retry after the Retry-After delay', delayMs);
    this.charge(clientKey, tokenCount);
  }
}

/** Limits the request rate of public clients. A long body counts as several requests. */
export function limitRequestRate(limit: { burst: number; intervalMs: number }): MiddlewareHandler<AppEnv> {
  const rateLimiter = new RateLimiter(limit);
  return async (context, next) => {
    const { key, isPublic } = getClient(context);
    if (!isPublic) return next();
    rateLimiter.enforce(key);
    await next();
    // Chunked encoding declares no length, so only the handler knows the size.
    rateLimiter.charge(key, Math.floor((context.get('bodyByteCount') ?? 0) / BODY_BYTES_PER_TOKEN));
  };
}
