import { hash } from 'node:crypto';
import { LRUCache } from 'lru-cache';
import type { Checkpoints, SourceContext } from '../source.js';

const OPT_OUT_KEY_PREFIX = 'opt-out ';
const PUBLICATION_KEY_PREFIX = 'publication ';
const PUBLICATION_LIMITS = { maxSize: 8_000_000, maxEntrySize: 500 };

/** An account opts out in either record, and withdraws each independently. */
export type AccountOptOut = 'profile' | 'declaration';

/** Hashed, so that the store names no account. */
const computeKey = (text: string) => hash('sha256', text, 'base64url').slice(0, 16);

/** It includes `did`, so that nobody can opt out another author's site. */
function computeSiteKey(did: string, site: string): string {
  return computeKey(`${did} ${site.toLowerCase().replace(/^https?:\/\/(?:www\.)?/, '')}`);
}

const computeAccountKey = (did: string, record: AccountOptOut) => computeKey(`${record}:${did}`);

/** What earlier records say about later ones: the URLs of publications, and the opt-outs of sites and accounts. */
export class RecordRegistry {
  #changes: Checkpoints | undefined;
  readonly #optOuts: Set<string>;
  readonly #sites = new LRUCache<string, string>({
    ...PUBLICATION_LIMITS,
    sizeCalculation: (site, key) => site.length + key.length,
    dispose: (_site, key) => this.#recordChange(PUBLICATION_KEY_PREFIX + key, undefined),
  });

  constructor(optOutKeys: Iterable<string> = [], sitesByKey: Iterable<[string, string]> = []) {
    this.#optOuts = new Set(optOutKeys);
    for (const [key, site] of sitesByKey) this.#sites.set(key, site);
  }

  static async load({ loadCheckpoints }: Pick<SourceContext, 'loadCheckpoints'>): Promise<RecordRegistry> {
    const optOuts = await loadCheckpoints(OPT_OUT_KEY_PREFIX);
    return new RecordRegistry(optOuts.keys(), await loadCheckpoints<string>(PUBLICATION_KEY_PREFIX));
  }

  /** Returns the checkpoints that have changed since the last call, if any. */
  drainChanges(): Checkpoints | undefined {
    const changes = this.#changes;
    this.#changes = undefined;
    return changes;
  }

  /** `atUri` is the publication's `at://` URI. */
  registerPublication(did: string, atUri: string, site: string, isOptedOut: boolean): void {
    const key = computeKey(atUri);
    if (isOptedOut || !site) this.deletePublication(atUri);
    else if (this.#sites.set(key, site).has(key)) this.#recordChange(PUBLICATION_KEY_PREFIX + key, site);
    this.#setOptOut(computeSiteKey(did, site), isOptedOut);
  }

  deletePublication(atUri: string): void {
    this.#sites.delete(computeKey(atUri));
  }

  /** Returns the site URL for `siteReference`, or undefined if it is unknown or its author has opted out. */
  resolveSite(did: string, siteReference: string): string | undefined {
    const site = siteReference.startsWith('at://') ? this.#sites.get(computeKey(siteReference)) : siteReference;
    return site && !this.#optOuts.has(computeSiteKey(did, site)) ? site : undefined;
  }

  setAccountOptOut(did: string, record: AccountOptOut, isOptedOut: boolean): void {
    this.#setOptOut(computeAccountKey(did, record), isOptedOut);
  }

  hasAccountOptedOut(did: string): boolean {
    return (['profile', 'declaration'] as const).some((record) => this.#optOuts.has(computeAccountKey(did, record)));
  }

  #setOptOut(key: string, isOptedOut: boolean): void {
    if (isOptedOut === this.#optOuts.has(key)) return;
    if (isOptedOut) this.#optOuts.add(key);
    else this.#optOuts.delete(key);
    this.#recordChange(OPT_OUT_KEY_PREFIX + key, isOptedOut || undefined);
  }

  #recordChange(key: string, value: string | true | undefined): void {
    this.#changes ??= {};
    this.#changes[key] = value;
  }
}
