import { X509Certificate } from 'node:crypto';
import tls, { type SecureContext } from 'node:tls';
import { LRUCache } from 'lru-cache';
import { HOUR } from '../../common/time.js';
import type { FetchResult } from '../fetch-result.js';
import { createSecureContext, getIssuerUrl } from './tls.js';

export type SecureContextResult = SecureContext | 'untrusted' | 'unavailable';

const MAX_INTERMEDIATES = 3;

let roots: X509Certificate[] | undefined;

function parseCertificate(bytes: Buffer | string): X509Certificate | undefined {
  try {
    return new X509Certificate(bytes);
  } catch {
    return undefined;
  }
}

function getTrustedRoots(): X509Certificate[] {
  roots ??= tls.getCACertificates().flatMap((pem) => parseCertificate(pem) ?? []);
  return roots;
}

function isSignedBy(certificate: X509Certificate, issuer: X509Certificate): boolean {
  return certificate.checkIssued(issuer) && certificate.verify(issuer.publicKey);
}

/** Fetches the intermediate certificates that a server omitted, as browsers do (RFC 5280, 4.2.2.1). */
export class IntermediateCertificateFetcher {
  readonly #fetch: (url: string) => Promise<FetchResult>;
  readonly #cache = new LRUCache<string, Promise<SecureContextResult>>({
    maxSize: 100,
    sizeCalculation: () => 1,
    ttl: HOUR,
  });

  constructor(fetch: (url: string) => Promise<FetchResult>) {
    this.#fetch = fetch;
  }

  /**
   * Returns a TLS context that verifies certificates from the issuer at `issuerUrl`, if that issuer chains to a trusted
   * root.
   */
  async getSecureContext(issuerUrl: string): Promise<SecureContextResult> {
    const pending = this.#cache.get(issuerUrl) ?? this.#fetchChain(issuerUrl);
    this.#cache.set(issuerUrl, pending, { noUpdateTTL: true });
    const result = await pending;
    if (result === 'unavailable') this.#cache.delete(issuerUrl);
    return result;
  }

  /** Node can add a certificate only as a trusted CA, so its chain to a root is verified first. */
  async #fetchChain(issuerUrl: string): Promise<SecureContextResult> {
    const chain: X509Certificate[] = [];
    for (let url: string | undefined = issuerUrl; url && chain.length < MAX_INTERMEDIATES;) {
      const outcome = await this.#fetch(url);
      if (outcome.kind === 'deferred' || (outcome.kind === 'failed' && outcome.isTransient)) return 'unavailable';
      const issuer = outcome.kind === 'fetched' ? parseCertificate(outcome.body) : undefined;
      const child = chain.at(-1);
      if (!issuer?.ca || issuer.subject === issuer.issuer || (child && !isSignedBy(child, issuer))) break;
      chain.push(issuer);
      const root = getTrustedRoots().find((root) => isSignedBy(issuer, root));
      if (root) return createSecureContext([root, ...chain].map(String));
      url = getIssuerUrl(issuer);
    }
    return 'untrusted';
  }
}
