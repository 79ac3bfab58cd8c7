import { Hono } from 'hono';
import { etag } from 'hono/etag';
import { DEFAULT_FEED_LIMIT, generateItemFeed } from '../../follow/archive/item-feed.js';
import type { ItemFilter } from '../../follow/archive/item-types.js';
import { EXTENSIONS } from '../../merge/output-files.js';
import type { Backend } from '../backend.js';
import type { AppEnv } from '../middleware/access-control.js';
import { requireOwner } from '../middleware/owner.js';
import { getClient } from '../middleware/rate-limit.js';
import { FEED_FORMATS, getFeedHeaders } from './feed-headers.js';
import { createIntegerParser, parseList, parseParameters, parseString } from './parameters.js';
import { getPageUrl } from './search-feed.js';

const MAX_PAGE_SIZE = 100;

/** `/items/days` and the feeds accept `sort` and ignore it, so that one query string serves all routes. */
export const ITEM_FILTER_PARAMETERS = {
  search: parseString,
  since: parseString,
  until: parseString,
  category: parseList,
  feed: parseList,
  sort: (values: string[], name: string) => parseString(values, name) as ItemFilter['sort'],
};
export const ITEM_FEED_PARAMETERS = { ...ITEM_FILTER_PARAMETERS, limit: createIntegerParser(1, MAX_PAGE_SIZE) };
export const ITEM_PAGE_PARAMETERS = { ...ITEM_FEED_PARAMETERS, cursor: parseString };

/** Serves searches of the item archive, to the owner only. */
export function createItemRoutes(backend: Backend): Hono<AppEnv> {
  const routes = new Hono<AppEnv>()
    .get('/items', requireOwner, async (context) => {
      const filter = await parseParameters(context, ITEM_PAGE_PARAMETERS);
      const page = await backend.searchPool.call(getClient(context), 'getItemPage', filter);
      return context.json(page, 200, getFeedHeaders());
    })
    .get('/items/days', requireOwner, async (context) => {
      const filter = await parseParameters(context, ITEM_FILTER_PARAMETERS);
      const days = await backend.scanPool.call(getClient(context), 'countItemsByDay', filter);
      return context.json({ days }, 200, getFeedHeaders());
    });
  for (const format of FEED_FORMATS) {
    routes.get(`/items.${EXTENSIONS[format]}`, requireOwner, etag(), async (context) => {
      const parameters = await parseParameters(context, ITEM_FEED_PARAMETERS);
      const filter = { limit: DEFAULT_FEED_LIMIT, ...parameters, sort: 'newest' as const };
      const { items } = await backend.searchPool.call(getClient(context), 'getItemPage', filter);
      const pageUrl = getPageUrl(context, 'articles');
      return context.body(generateItemFeed(items, filter, format, pageUrl), 200, getFeedHeaders(format));
    });
  }
  return routes;
}
