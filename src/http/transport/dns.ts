import { Resolver } from 'node:dns';
import { lookup } from 'node:dns/promises';
import { readFileSync } from 'node:fs';
import { isIP } from 'node:net';
import { join } from 'node:path';
import { createPermanentFailure, createTransientFailure, type Failure } from '../failure.js';
import { isOutOfFileDescriptors } from './file-descriptors.js';

/** `family` 6 requests IPv6 addresses, after those first returned proved unreachable. */
export type DnsLookup = (hostname: string, family?: 6) => Promise<string[] | Failure>;
type SystemLookup = (name: string) => Promise<string[]>;

const HOSTS_FILE =
  process.platform === 'win32' ? join(process.env.SystemRoot ?? '', 'System32/drivers/etc/hosts') : '/etc/hosts';
export const TOO_MANY_OPEN_FILES = createTransientFailure('DnsError', 'too many open files');
const NAME_NOT_FOUND_CODES = new Set(['ENOTFOUND', 'ENODATA', 'EBADNAME']);
/** System lookups queue for a small thread pool and cannot be cancelled, so their number is capped. */
const MAX_PENDING_SYSTEM_LOOKUPS = { afterNotFound: 32, afterTimeout: 2 };

const lookUpWithSystemResolver: SystemLookup = async (name) =>
  (await lookup(name, { all: true })).map(({ address }) => address);

export function parseHostsFile(text: string): Map<string, string[]> {
  const hosts = new Map<string, string[]>();
  for (const line of text.toLowerCase().split('\n')) {
    const [address = '', ...names] = line.replace(/#.*/, '').trim().split(/\s+/);
    if (isIP(address)) for (const name of names) hosts.set(name, [...(hosts.get(name) ?? []), address]);
  }
  return hosts;
}

function readHostsFile(): Map<string, string[]> {
  try {
    return parseHostsFile(readFileSync(HOSTS_FILE, 'utf8'));
  } catch {
    return new Map();
  }
}

/**
 * Queries the name servers directly, which is many times faster than `getaddrinfo`. Falls back to the system resolver,
 * which also handles search domains, mDNS, VPN names, and Windows machines whose servers c-ares misreads.
 */
export class DnsResolver {
  readonly #resolver = new Resolver({ timeout: 2500, tries: 3 });
  readonly #hosts = readHostsFile();
  readonly #systemLookup: SystemLookup | undefined;
  #pendingSystemLookupCount = 0;
  #haveServersResponded = false;
  /** True once the system resolver has resolved a name while the name servers have never responded. */
  #useSystemResolverOnly = false;

  constructor(servers?: string[], systemLookup = servers ? undefined : lookUpWithSystemResolver) {
    if (servers) this.#resolver.setServers(servers);
    this.#systemLookup = systemLookup;
  }

  readonly lookup: DnsLookup = async (hostname, family) => {
    const name = hostname.replace(/^\[|[\].]$/g, '');
    if (isIP(name)) return [name];
    const staticAddresses =
      this.#hosts.get(name) ?? (/(?:^|\.)localhost$/.test(name) ? ['127.0.0.1', '::1'] : undefined);
    if (staticAddresses) return staticAddresses;
    const result = this.#useSystemResolverOnly
      ? await this.#querySystemResolver(name)
      : await this.#resolve(name, family);
    if (typeof result !== 'string') return result;
    if (result === 'EMFILE') return TOO_MANY_OPEN_FILES;
    return NAME_NOT_FOUND_CODES.has(result)
      ? createPermanentFailure('DnsError', 'no such host')
      : createTransientFailure('DnsError', `DNS lookup failed: ${result}`);
  };

  cancel(): void {
    this.#resolver.cancel();
  }

  /** Returns the IP addresses of `name`, or an error code. */
  async #resolve(name: string, family?: 6): Promise<string[] | string> {
    let result = family ? 'ENODATA' : await this.#queryNameServers('resolve4', name);
    if (result === 'ENODATA') result = await this.#queryNameServers('resolve6', name);
    // c-ares reports a socket that it could not open as ECONNREFUSED.
    if (result === 'ECONNREFUSED' && isOutOfFileDescriptors()) return 'EMFILE';
    if (typeof result !== 'string') this.#haveServersResponded = true;
    if (typeof result !== 'string' || family || !this.#shouldFallBackToSystem(result)) return result;
    const systemResult = await this.#querySystemResolver(name);
    if (typeof systemResult === 'string') return result === 'ECONNREFUSED' ? systemResult : result;
    this.#useSystemResolverOnly = !this.#haveServersResponded && !NAME_NOT_FOUND_CODES.has(result);
    return systemResult;
  }

  #shouldFallBackToSystem(code: string): boolean {
    if (!this.#systemLookup || code === 'ECANCELLED') return false;
    if (NAME_NOT_FOUND_CODES.has(code))
      return this.#pendingSystemLookupCount < MAX_PENDING_SYSTEM_LOOKUPS.afterNotFound;
    if (code === 'ECONNREFUSED' || code === 'EREFUSED') return true;
    return !this.#haveServersResponded && this.#pendingSystemLookupCount < MAX_PENDING_SYSTEM_LOOKUPS.afterTimeout;
  }

  #queryNameServers(method: 'resolve4' | 'resolve6', name: string): Promise<string[] | string> {
    return new Promise((resolve) => {
      this.#resolver[method](name, (error, addresses) => {
        resolve(error ? (error.code ?? 'unknown') : addresses.length > 0 ? addresses : 'ENODATA');
      });
    });
  }

  async #querySystemResolver(name: string): Promise<string[] | string> {
    this.#pendingSystemLookupCount += 1;
    const result = await this.#systemLookup?.(name).catch((error: NodeJS.ErrnoException) => error.code);
    this.#pendingSystemLookupCount -= 1;
    return result ?? 'unknown';
  }
}
