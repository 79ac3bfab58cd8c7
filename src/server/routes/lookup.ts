// The lookup API of feedsearch.dev, with its parameter and field names.
import { type Context, Hono } from 'hono';
import { toOutline } from '../../catalog/export/opml.js';
import { UsageError } from '../../common/errors.js';
import { OpmlWriter } from '../../feed/opml/opml-writer.js';
import { normalizeLink } from '../../url/normalize-link.js';
import type { Backend } from '../backend.js';
import type { LiveLookups, LookedUpFeed } from '../live-lookups.js';
import type { AppEnv } from '../middleware/access-control.js';
import { getClient } from '../middleware/rate-limit.js';
import { getFeedHeaders } from './feed-headers.js';
import { parseBoolean, parseParameters, parseString } from './parameters.js';

export const LOOKUP_PARAMETERS = {
  url: parseString,
  info: parseBoolean,
  favicon: parseBoolean,
  skip_crawl: parseBoolean,
  opml: parseBoolean,
  adult: parseBoolean,
};
const FORMAT_FIELDS = {
  rss: { version: 'rss20', content_type: 'application/rss+xml' },
  rdf: { version: 'rss10', content_type: 'application/rdf+xml' },
  atom: { version: 'atom10', content_type: 'application/atom+xml' },
  json: { version: 'https://jsonfeed.org/version/1', content_type: 'application/json' },
};

/** feedsearch.dev's names for the versions other than those of `FORMAT_FIELDS`. */
const VERSION_NAMES: Record<string, string> = {
  'rdf 0.90': 'rss090',
  'rss 0.91': 'rss091u',
  'rss 0.92': 'rss092',
  'atom 0.3': 'atom03',
  'json 1.1': 'https://jsonfeed.org/version/1.1',
};

function getFormatFields({ format, format_version }: LookedUpFeed) {
  if (!format) return { version: null, content_type: null };
  const { version, content_type } = FORMAT_FIELDS[format];
  return { version: VERSION_NAMES[`${format} ${format_version}`] ?? version, content_type };
}

const formatTimestamp = (iso: string | null) => iso && `${iso.slice(0, 19)}+00:00`;

/** A field that the catalog does not store is null, zero or empty, as feedsearch.dev returns for unknown values. */
function createFeedInfo(feed: LookedUpFeed, score: number) {
  return {
    url: feed.rss_href,
    self_url: feed.rss_href,
    site_url: feed.site_href,
    site_name: feed.title,
    title: feed.title,
    description: feed.subtitle,
    ...getFormatFields(feed),
    last_updated: formatTimestamp(feed.latest_article_published),
    last_seen: formatTimestamp(feed.fetched),
    item_count: feed.entry_count ?? 0,
    velocity: Number(((feed.posts_per_week ?? 0) / 7).toFixed(3)),
    is_podcast: feed.kind === 'podcast',
    score,
    favicon: feed.image_url ?? null,
    content_length: feed.content_length ?? 0,
    bozo: 0,
    is_push: Boolean(feed.hub_url),
    hubs: feed.hub_url ? [feed.hub_url] : [],
  };
}

function formatOpml(feeds: readonly LookedUpFeed[]): string {
  const opml = new OpmlWriter();
  const start = opml.formatHeader('Feeds');
  const outlines = feeds.map((feed) => opml.formatFeed(toOutline(feed)));
  return start + outlines.join('') + opml.formatFooter();
}

async function handleLookup(context: Context<AppEnv>, backend: Backend, liveLookups?: LiveLookups): Promise<Response> {
  const parameters = await parseParameters(context, LOOKUP_PARAMETERS, { ignoresUnknown: true });
  const { url = '', adult = false } = parameters;
  const link = normalizeLink(url);
  if (link === 'NotALink' || link === 'LinkTooLong') throw new UsageError('url must be a domain or an http(s) URL');
  if (link === 'SecretInLink') throw new UsageError('url contains a password or a token');
  // Includes adult feeds, so that a known site triggers no live lookup, whatever this client may see.
  let allFeeds: LookedUpFeed[] = await backend.searchPool.call(getClient(context), 'findSiteFeeds', url);
  if (allFeeds.length === 0 && liveLookups && !parameters.skip_crawl)
    allFeeds = await liveLookups.lookUpFeeds(url.trim(), context);
  const feeds = allFeeds.filter((feed) => adult || !feed.is_adult);
  if (parameters.opml)
    return context.body(formatOpml(feeds), 200, { ...getFeedHeaders(), 'content-type': 'text/xml; charset=utf-8' });
  const infos = feeds.map((feed, rank) => ({
    ...createFeedInfo(feed, feeds.length - rank),
    ...(parameters.favicon && { favicon_data_uri: null }),
  }));
  return context.json(parameters.info === false ? infos.map(({ url }) => ({ url })) : infos, 200, getFeedHeaders());
}

export function createLookupRoutes(backend: Backend, liveLookups?: LiveLookups): Hono<AppEnv> {
  return new Hono<AppEnv>().get('/search', (context) => handleLookup(context, backend, liveLookups));
}
