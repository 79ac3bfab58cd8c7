import { createRequire } from 'node:module';
import { readDataFile } from '../common/package-files.js';

// `import` would first scan the entire suffix list for export names, which doubles the load time.
const { getDomain }: typeof import('tldts') = createRequire(import.meta.url)('tldts');

const { perSecond } = readDataFile<{ perSecond: Record<string, number> }>('sites');
const LARGE_SITES = new Map(Object.entries(perSecond));
const HOSTNAME_ONLY = { extractHostname: false, validateHostname: false };

/**
 * Returns the registrable domain, the unit of rate limiting. A platform's customers share one, as they share its
 * servers.
 */
export function getSite(hostname: string): string {
  const name = hostname.endsWith('.') ? hostname.slice(0, -1) : hostname;
  return getDomain(name, HOSTNAME_ONLY) ?? name;
}

export function getUrlSite(href: string): string {
  return getSite(new URL(href).hostname);
}

export function isLargeSite(site: string): boolean {
  return LARGE_SITES.has(site);
}

export function getRequestsPerSecond(site: string): number {
  return LARGE_SITES.get(site) ?? 1;
}
