import { hash } from 'node:crypto';
import { Hono } from 'hono';
import { LRUCache } from 'lru-cache';
import { VERSION } from '../../common/package-files.js';
import type { OutputFormat } from '../../feed/generate/generate-feed.js';
import { CategoryMerger, compileRules, writeCategory } from '../../merge/category.js';
import { EXTENSIONS } from '../../merge/output-files.js';
import { getCategoryVersion, listCategories, listCategoryItems } from '../../store/follow/followed-items.js';
import type { Store } from '../../store/store.js';
import type { AppEnv } from '../middleware/access-control.js';
import { requireOwner, TOKEN_PARAMETER } from '../middleware/owner.js';
import { FEED_FORMATS, getFeedHeaders } from './feed-headers.js';

const MAX_ITEMS = 100;
/** More items are read than served, since some are duplicates. */
const ITEM_QUERY_LIMIT = 2 * MAX_ITEMS;
const MAX_CACHED_CHARACTERS = 16_000_000;

/** Returns the candidate interpretations of `file`: `NAME.xml`, `NAME.atom` or `NAME.json`, then a bare name as RSS. */
function parseFeedFileName(file: string): { category: string; format: OutputFormat }[] {
  const matchingFormats = FEED_FORMATS.filter((format) => file.endsWith(`.${EXTENSIONS[format]}`));
  const category = file.slice(0, file.lastIndexOf('.'));
  return [...matchingFormats.map((format) => ({ category, format })), { category: file, format: 'rss' }];
}

async function renderCategoryFeed(
  store: Store,
  category: string,
  format: OutputFormat,
  selfUrl: string,
): Promise<string> {
  const newest = await store.execute((db) => listCategoryItems(db, category, ITEM_QUERY_LIMIT));
  const bySource = Map.groupBy(newest, ({ source }) => source.name);
  const merge = new CategoryMerger(category, compileRules({ maxItems: MAX_ITEMS }));
  for (const [rank, [name, sourceItems]] of [...bySource].entries()) {
    const items = sourceItems.map(({ item }) => item);
    merge.addItems(items, { name, host: '', channel: { name: 'feed', symbol: 'web' } }, rank);
  }
  return writeCategory(merge.finish(), format, selfUrl);
}

/** Lists the categories of followed feeds at `/`, and serves each as a feed at `/NAME.xml`, `.atom` or `.json`. */
export function createMergedFeedRoutes(store: Store): Hono<AppEnv> {
  const bodyCache = new LRUCache<string, string>({
    maxSize: MAX_CACHED_CHARACTERS,
    sizeCalculation: (text) => text.length,
  });
  const routes = new Hono<AppEnv>().use(requireOwner);

  routes.get('/', async (context) => {
    const pathPrefix = context.req.path.replace(/\/?$/, '/');
    const token = context.req.query(TOKEN_PARAMETER);
    const query = token ? `?${new URLSearchParams({ [TOKEN_PARAMETER]: token })}` : '';
    const categories = (await store.execute(listCategories)).map((name) => {
      const paths = FEED_FORMATS.map((format) => [
        format,
        `${pathPrefix}${encodeURIComponent(name)}.${EXTENSIONS[format]}${query}`,
      ]);
      return { name, ...Object.fromEntries(paths) };
    });
    return context.json({ categories }, 200, getFeedHeaders());
  });

  routes.get('/:file', async (context) => {
    const { origin, pathname } = new URL(context.req.url);
    const file = context.req.param('file');
    // Postgres rejects a NUL character, which no category contains.
    for (const { category, format } of file.includes('\0') ? [] : parseFeedFileName(file)) {
      const version = await store.execute((db) => getCategoryVersion(db, category));
      if (version === undefined) continue;
      const etag = `"${hash('sha1', JSON.stringify([VERSION, version, origin, pathname]), 'base64url')}"`;
      const ifNoneMatch = context.req.header('if-none-match')?.trim();
      if (ifNoneMatch === '*' || ifNoneMatch?.includes(etag))
        return context.body(null, 304, { ...getFeedHeaders(), etag });
      const text = bodyCache.get(etag) ?? (await renderCategoryFeed(store, category, format, origin + pathname));
      bodyCache.set(etag, text);
      return context.body(text, 200, { ...getFeedHeaders(format), etag });
    }
    return context.json({ error: 'no followed feed is in this category' }, 404, getFeedHeaders());
  });

  return routes;
}
