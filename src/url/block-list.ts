import { getDuplicateKey, stripWww } from './variants.js';

/**
 * `site`: a hostname, including its subdomains. `publisher`: a host, or a host and an account path. `feed`: a URL,
 * including its variants.
 */
export type Block = { kind: 'site' | 'publisher' | 'feed'; key: string };

/** Each account on a host is a separate publisher. */
const ACCOUNT_PATH = /^\/[@~]/;
const MAX_PUBLISHER_PATH_LENGTH = 256;

/** The sites, publishers and feeds that are neither requested nor output. */
export class BlockList {
  readonly #keys = { site: new Set<string>(), publisher: new Set<string>(), feed: new Set<string>() };
  readonly size: number;

  constructor(blocks: readonly Block[] = []) {
    for (const { kind, key } of blocks)
      this.#keys[kind].add(kind === 'feed' ? getDuplicateKey(key) : key.toLowerCase());
    this.size = blocks.length;
  }

  has(url: URL): boolean {
    if (this.size === 0) return false;
    const host = stripWww(url.host.replace(/\.(?=$|:)/, ''));
    return (
      this.#hasSite(url.hostname.replace(/\.$/, '')) ||
      this.#hasAccount(host, url.pathname) ||
      this.#keys.feed.has(getDuplicateKey(`http://${host}${url.pathname}${url.search}`))
    );
  }

  /** For a publisher whose feed URL is not under its own path, as on YouTube. */
  hasPublisher(publisher: string): boolean {
    return this.#keys.publisher.has(publisher.toLowerCase()) || this.#hasSite(publisher.replace(/[:/].*/s, ''));
  }

  #hasSite(hostname: string): boolean {
    for (let start = 0; start >= 0; start = hostname.indexOf('.', start) + 1 || -1) {
      if (this.#keys.site.has(hostname.slice(start))) return true;
    }
    return false;
  }

  #hasAccount(host: string, pathname: string): boolean {
    const publishers = this.#keys.publisher;
    if (publishers.size === 0) return false;
    const path = pathname.slice(0, MAX_PUBLISHER_PATH_LENGTH).toLowerCase().replace('%40', '@').replace('%7e', '~');
    if (publishers.has(host) && !ACCOUNT_PATH.test(path)) return true;
    const segmentEnds = [...path.matchAll(/(?!^)\/|\.(?:rss|atom|xml|json)$|$/g)];
    return segmentEnds.some(({ index }) => publishers.has(host + path.slice(0, index)));
  }
}
