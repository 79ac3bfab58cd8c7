import type { BackoffOptions } from '../common/retry.js';
import { MINUTE, SECOND } from '../common/time.js';

type RetryPolicy = { backoff: BackoffOptions; maxAttempts: number };

const DEFAULT_BACKOFF = { initialDelayMs: SECOND / 2, maxDelayMs: 30 * SECOND };
/** A server that has never responded is more likely a mistyped URL than an outage. */
const MAX_ATTEMPTS = { beforeFirstResponse: 3, afterFirstResponse: 8 };

const COMMON_CRAWL_HOSTNAME = 'data.commoncrawl.org';
/** By status. See https://status.commoncrawl.org, which permits one retry a second. */
const COMMON_CRAWL_POLICIES = new Map<number | undefined, RetryPolicy>([
  // Its rate limit. The attempts span a day.
  [403, { backoff: { initialDelayMs: 2 * SECOND, maxDelayMs: 10 * MINUTE }, maxAttempts: 150 }],
  // Overload, which affects all clients.
  [503, { backoff: { initialDelayMs: SECOND, maxDelayMs: 5 * SECOND, factor: 1.2 }, maxAttempts: 1000 }],
]);

/** Returns the policy of a service that documents `status` as temporary. */
export function getThrottlingPolicy({ hostname }: URL, status: number | undefined): RetryPolicy | undefined {
  return hostname === COMMON_CRAWL_HOSTNAME ? COMMON_CRAWL_POLICIES.get(status) : undefined;
}

export function getRetryPolicy(url: URL, status: number | undefined, hasResponded: boolean): RetryPolicy {
  const maxAttempts = hasResponded ? MAX_ATTEMPTS.afterFirstResponse : MAX_ATTEMPTS.beforeFirstResponse;
  return getThrottlingPolicy(url, status) ?? { backoff: DEFAULT_BACKOFF, maxAttempts };
}
