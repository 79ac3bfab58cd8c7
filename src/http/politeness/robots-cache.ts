import { LRUCache } from 'lru-cache';
import { DAY, MINUTE } from '../../common/time.js';
import { type Failure, isNoResponseFailure } from '../failure.js';
import type { Deferred, FetchResult } from '../fetch-result.js';
import { getProductToken } from '../user-agent.js';
import { NO_RULES, parseRobotsRules, type RobotsRules } from './robots-rules.js';

/** Large enough that a task that redirects to another site and back still finds its rules cached. */
const CACHE_OPTIONS = { maxSize: 16 * 2 ** 20 };
/** Caps the cache at 50,000 origins without `max`, which would preallocate all entries in every fetcher. */
const MIN_ENTRY_BYTES = Math.ceil(CACHE_OPTIONS.maxSize / 50_000);

type RobotsResult = RobotsRules | Failure | Deferred;

function toRobotsResult(outcome: FetchResult, token: string): RobotsResult {
  if (outcome.kind === 'fetched') return parseRobotsRules(outcome.body.toString(), token);
  if (outcome.kind === 'deferred') return outcome;
  if (outcome.kind === 'redirected') return NO_RULES;
  // If the connection failed, a request for the page would fail in the same way.
  if (isNoResponseFailure(outcome) || outcome.cause === 'TlsError' || outcome.cause === 'PrivateAddress')
    return outcome;
  if (!outcome.isTransient) return NO_RULES;
  return { ...outcome, cause: 'RobotsUnreachable', reason: `robots.txt: ${outcome.reason}`, status: undefined };
}

/** Fetches each origin's robots.txt and caches it for up to a day. */
export class RobotsCache {
  readonly #token: string;
  readonly #fetch: (url: string) => Promise<FetchResult>;
  readonly #cache = new LRUCache<string, { rules: RobotsRules | Failure; expiresAt: number }>(CACHE_OPTIONS);
  readonly #pending = new Map<string, Promise<RobotsResult>>();
  /** Incremented by `clear`. Rules that were requested in an earlier generation may be a captive portal's. */
  generation = 0;

  constructor(userAgent: string, fetch: (url: string) => Promise<FetchResult>) {
    this.#token = getProductToken(userAgent);
    this.#fetch = fetch;
  }

  /** If another caller is already fetching the rules of `origin`, that promise is awaited through `waitIdle`. */
  async getRules(
    origin: string,
    waitIdle: (pending: Promise<RobotsResult>) => Promise<RobotsResult>,
  ): Promise<RobotsResult> {
    const entry = this.#cache.get(origin);
    if (entry && entry.expiresAt > Date.now()) return entry.rules;
    const pending = this.#pending.get(origin);
    if (pending) return waitIdle(pending);
    const loading = this.#load(origin).finally(() => this.#pending.delete(origin));
    this.#pending.set(origin, loading);
    return loading;
  }

  async #load(origin: string): Promise<RobotsResult> {
    const { generation } = this;
    const outcome = await this.#fetch(`${origin}/robots.txt`);
    const rules = toRobotsResult(outcome, this.#token);
    if (rules.kind === 'deferred') return rules;
    if (generation !== this.generation && rules === NO_RULES) return this.#load(origin);
    this.#cacheRules(origin, rules);
    // Sites redirect `example.com/robots.txt` to `www.`, where the page request will be redirected too.
    const target = outcome.kind === 'fetched' ? /^(https?:\/\/[^/]+)\/robots\.txt$/.exec(outcome.url)?.[1] : undefined;
    if (target && target !== origin) this.#cacheRules(target, rules);
    return rules;
  }

  clear(): void {
    this.#cache.clear();
    this.generation += 1;
  }

  #cacheRules(origin: string, rules: RobotsRules | Failure): void {
    const [ttlMs, size] = rules.kind === 'rules' ? [DAY, rules.size] : [MINUTE, 0];
    this.#cache.set(
      origin,
      { rules, expiresAt: Date.now() + ttlMs },
      { size: Math.min(Math.max(size, MIN_ENTRY_BYTES), CACHE_OPTIONS.maxSize / 2) },
    );
  }
}
