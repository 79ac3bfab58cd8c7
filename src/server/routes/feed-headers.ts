import type { OutputFormat } from '../../feed/generate/generate-feed.js';

const CONTENT_TYPES = { rss: 'application/rss+xml', atom: 'application/atom+xml', json: 'application/feed+json' };

export const FEED_FORMATS = Object.keys(CONTENT_TYPES) as OutputFormat[];

export function getFeedHeaders(format?: OutputFormat): Record<string, string> {
  return {
    // Item markup is untrusted, so a browser that renders the feed must not run or load any of it.
    'content-security-policy': "default-src 'none'; sandbox",
    'x-content-type-options': 'nosniff',
    'cache-control': 'private, no-cache',
    ...(format && { 'content-type': `${CONTENT_TYPES[format]}; charset=utf-8` }),
  };
}
