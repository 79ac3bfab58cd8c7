import type { Context, MiddlewareHandler } from 'hono';
import { HTTPException } from 'hono/http-exception';
import { SECOND } from '../../common/time.js';
import { runAbortable } from '../../common/timeout.js';
import type { AppEnv } from './access-control.js';
import { getClient, TooManyRequestsError } from './rate-limit.js';

const MAX_BODY_MIB = 2;
/** A request that has waited this long for its client to send or read data may lose its slot to another. */
const STALL_MS = 2 * SECOND;

/**
 * Responds with 504 if no response has started after `responseMs`, and closes the connection if it has not ended after
 * `transferMs`. The variable `signal` aborts at the first deadline, or when the connection closes.
 */
export function limitResponseTime(limits: { responseMs: number; transferMs: number }): MiddlewareHandler<AppEnv> {
  const message = `the request exceeded its time limit of ${limits.responseMs / SECOND} s`;
  return async (context, next) => {
    const { outgoing } = context.env;
    const controller = new AbortController();
    const abort = () => controller.abort(new HTTPException(504, { message }));
    const transferTimer = setTimeout(() => outgoing.destroy(), limits.transferMs).unref();
    const abortIfUnfinished = () => {
      clearTimeout(transferTimer);
      if (!outgoing.writableFinished) abort();
    };
    outgoing.once('close', abortIfUnfinished);
    using _responseTimer = setTimeout(abort, limits.responseMs);
    context.set('signal', controller.signal);
    await runAbortable(next, controller.signal);
  };
}

/**
 * Limits the concurrent requests of public clients. A request counts until its response is fully sent. When all slots
 * are taken, a new request replaces the one that has been stalled the longest.
 */
export function limitConcurrency(
  requestKind: string,
  limits: { perClient: number; total: number },
): MiddlewareHandler<AppEnv> {
  const openRequests = new Set<AppEnv['Bindings'] & { clientKey: string; progressAt: number }>();
  const closeStalledRequest = () => {
    const [request] = [...openRequests]
      .filter(({ incoming, outgoing }) => !incoming.complete || outgoing.writableNeedDrain)
      .sort((a, b) => a.progressAt - b.progressAt);
    if (!request || performance.now() - request.progressAt < STALL_MS) return false;
    request.outgoing.destroy();
    return openRequests.delete(request);
  };
  return async (context, next) => {
    const { incoming, outgoing } = context.env;
    const { key, isPublic } = getClient(context);
    if (isPublic && !outgoing.destroyed) {
      const clientRequestCount = [...openRequests].filter(({ clientKey }) => clientKey === key).length;
      if (clientRequestCount >= limits.perClient || (openRequests.size >= limits.total && !closeStalledRequest()))
        throw new TooManyRequestsError(`too many concurrent ${requestKind}`, STALL_MS);
      const request = { incoming, outgoing, clientKey: key, progressAt: performance.now() };
      openRequests.add(request);
      outgoing.on('drain', () => Object.assign(request, { progressAt: performance.now() }));
      outgoing.once('close', () => openRequests.delete(request));
    }
    await next();
  };
}

/** Returns the request body. Throws an error with status 413 as soon as it exceeds the size limit. */
export async function readBody(context: Context<AppEnv>): Promise<Buffer> {
  const chunks: Buffer[] = [];
  let byteCount = 0;
  // Destroying the request would also close the connection before the error is sent.
  for await (const chunk of context.env.incoming.iterator({ destroyOnReturn: false })) {
    chunks.push(chunk);
    byteCount += chunk.length;
    context.set('bodyByteCount', byteCount);
    if (byteCount > MAX_BODY_MIB * 2 ** 20)
      throw new HTTPException(413, { message: `the request body exceeds ${MAX_BODY_MIB} MiB` });
  }
  return Buffer.concat(chunks);
}
