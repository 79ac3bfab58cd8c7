import { randomUUID } from 'node:crypto';
import { type Context, Hono } from 'hono';
import { etag } from 'hono/etag';
import { generateFeed } from '../../feed/generate/generate-feed.js';
import type { Item } from '../../feed/model.js';
import { EXTENSIONS } from '../../merge/output-files.js';
import type { CatalogFeed } from '../../search/catalog-feed.js';
import { type CatalogFilter, toArray } from '../../search/filter.js';
import { getOrCreateSetting, SERVER_SETTING_KEYS } from '../../store/queue/settings.js';
import type { Backend } from '../backend.js';
import type { AppEnv } from '../middleware/access-control.js';
import { getUrlWithoutToken } from '../middleware/owner.js';
import { getClient } from '../middleware/rate-limit.js';
import { FEED_FORMATS, getFeedHeaders } from './feed-headers.js';
import { FILTER_PARAMETERS, parseParameters, validateFilter } from './parameters.js';

const MAX_ITEMS = 100;

/** The item's ID survives a move of the feed to another URL, and differs from those of other stores. */
function createFeedItem(feed: CatalogFeed, storeId: string): Item {
  const { id, rss_href, site_href, title, subtitle, tags, added_at } = feed;
  return {
    id: `urn:fountain:${storeId}:feed:${id}`,
    link: site_href ?? rss_href,
    title: title ?? rss_href,
    summary: { type: 'text/plain', value: [subtitle, `Feed: ${rss_href}`].filter(Boolean).join('\n') },
    published: new Date(added_at),
    categories: tags ?? [],
    ...{ content: [], authors: [], contributors: [], links: [], enclosures: [] },
  };
}

/** Returns the URL of the page `view` with the request's query, as the client sees it, using the `X-Forwarded-*` headers. */
export function getPageUrl(context: Context, view = ''): string {
  const getForwardedHeader = (name: string) => context.req.header(`x-forwarded-${name}`)?.split(',')[0]?.trim();
  const { host, search } = getUrlWithoutToken(context);
  const pathPrefix = (getForwardedHeader('prefix') ?? '').replace(/\/?$/, '/');
  return `${getForwardedHeader('proto') ?? 'http'}://${getForwardedHeader('host') ?? host}${pathPrefix}${view}${search}`;
}

function formatTitle({
  search,
  like,
  related: _,
  ...filters
}: Pick<CatalogFilter, 'search' | 'like' | 'related'>): string {
  const likeUrls = toArray(like).map((feed) => (typeof feed === 'string' ? feed : feed.href));
  const labels = [
    search,
    likeUrls.length > 0 && `like ${likeUrls.length === 1 ? likeUrls[0] : `${likeUrls.length} feeds`}`,
    ...Object.entries(filters).map(([name, value]) => `${name} ${value}`),
  ].filter(Boolean);
  return labels.length > 0 ? `New feeds: ${labels.join(', ')}` : 'New feeds';
}

/** Serves any search as a feed of its most recently added matches. */
export function createSearchFeedRoutes(backend: Backend): Hono<AppEnv> {
  const routes = new Hono<AppEnv>();
  for (const format of FEED_FORMATS) {
    routes.get(`/new.${EXTENSIONS[format]}`, etag(), async (context) => {
      const parameters = await parseParameters(context, FILTER_PARAMETERS);
      const filter = { ...validateFilter(parameters), failed: false, sort: 'added' as const, limit: MAX_ITEMS };
      const { feeds } = await backend.searchPool.call(getClient(context), 'search', filter, {});
      const storeId = await backend.store.execute((db) =>
        getOrCreateSetting(db, SERVER_SETTING_KEYS.storeId, randomUUID),
      );
      const items = feeds.map((feed) => createFeedItem(feed, storeId));
      // On the page, unlike here, `related` defaults to true.
      const isExactByDefault = parameters.search && parameters.related === undefined;
      const link = getPageUrl(context) + (isExactByDefault ? '&related=false' : '');
      const description = 'Feeds that Fountain has newly found';
      const feed = { title: formatTitle(parameters), description, link, items };
      return context.body(generateFeed(feed, format), 200, getFeedHeaders(format));
    });
  }
  return routes;
}
