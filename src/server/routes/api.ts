import { type Context, Hono } from 'hono';
import { EXPORT_FORMATS, type ExportFormat } from '../../catalog/export/format-types.js';
import { FORMATS } from '../../catalog/export/formats.js';
import type { FeedSelection } from '../../catalog/export/selected-feeds.js';
import { encodeFeeds } from '../../catalog/export/selection.js';
import { UsageError } from '../../common/errors.js';
import { getFeedDetails } from '../../search/catalog-feed.js';
import { validateChoice } from '../../search/query-builder.js';
import type { Backend } from '../backend.js';
import type { AppEnv } from '../middleware/access-control.js';
import { isCrossOrigin, isOwner } from '../middleware/owner.js';
import { getClient } from '../middleware/rate-limit.js';
import { limitConcurrency, readBody } from '../middleware/request-limits.js';
import {
  createIntegerParser,
  FILTER_PARAMETERS,
  parseBoolean,
  parseList,
  parseParameters,
  parseString,
  validateFilter,
} from './parameters.js';

const MAX_PAGE_SIZE = 200;
const MAX_OFFSET = 10_000;
const MAX_SELECTED_FEEDS = 10_000;

export const SEARCH_PARAMETERS = {
  ...FILTER_PARAMETERS,
  sort: parseString,
  limit: createIntegerParser(1, MAX_PAGE_SIZE),
  offset: createIntegerParser(0, MAX_OFFSET),
  cursor: parseString,
};
export const EXPORT_PARAMETERS = {
  ...FILTER_PARAMETERS,
  sort: parseString,
  limit: createIntegerParser(1),
  sample: createIntegerParser(1),
  seed: parseString,
  format: parseString,
  header: parseBoolean,
  id: parseList,
  url: parseList,
  maxId: createIntegerParser(0),
};

/** These also accept their parameters as a POST form, for queries that are too long for a URL. */
export const POST_PATHS = ['/api/feeds', '/api/count', '/api/export', '/api/subscriptions'];

async function* encodeChunks(chunks: AsyncIterable<string | Uint8Array>): AsyncIterable<Uint8Array> {
  for await (const chunk of chunks) yield typeof chunk === 'string' ? Buffer.from(chunk) : chunk;
}

/** The folders of imported OPML files are the user's own labels, which another website must not read. */
function redactFeed<Feed extends { folders: string[] | null }>(context: Context, feed: Feed): Feed {
  return isCrossOrigin(context) ? { ...feed, folders: null } : feed;
}

function parseSelection(idValues: string[] = [], urls: string[] = []): FeedSelection {
  const ids = idValues.flatMap((value) => value.split(',')).map((id) => createIntegerParser(1)([id], 'id'));
  const count = ids.length + urls.length;
  if (count > MAX_SELECTED_FEEDS)
    throw new UsageError(`id and url may select at most ${MAX_SELECTED_FEEDS} feeds, got ${count}`);
  return { ids, urls };
}

async function handleExport(context: Context<AppEnv>, backend: Backend): Promise<Response> {
  const {
    format: name = 'tsv',
    header,
    id,
    url,
    maxId = Infinity,
    ...parameters
  } = await parseParameters(context, EXPORT_PARAMETERS);
  validateChoice('format', name, EXPORT_FORMATS);
  const format = FORMATS[name as ExportFormat];
  const selection = (id || url) && { ...parseSelection(id, url), adult: parameters.adult };
  if (selection && Object.keys(parameters).some((other) => other !== 'adult'))
    throw new UsageError(`${id ? 'id' : 'url'} cannot be combined with any filter except adult`);
  const matchingIds = selection
    ? await backend.scanPool.call(getClient(context), 'resolveSelection', selection)
    : await backend.scanPool.call(getClient(context), 'selectIds', { ...validateFilter(parameters), ...format.filter });
  const ids = matchingIds.filter((feedId) => feedId <= maxId);
  const chunks = encodeFeeds(backend.store, ids, format, { header, omitsFolders: isCrossOrigin(context) });
  return context.body(ReadableStream.from(encodeChunks(chunks)), 200, {
    'content-type': format.contentType,
    'content-disposition': `attachment; filename="feeds.${format.extension}"`,
    'x-feed-count': String(ids.length),
  });
}

/** Creates the catalog routes, which public/openapi.json describes. */
export function createApiRoutes(backend: Backend): Hono<AppEnv> {
  return new Hono<AppEnv>()
    .post('*', limitConcurrency('uploads', { perClient: 8, total: 64 }))
    .on(['GET', 'POST'], '/feeds', async (context) => {
      const { offset, cursor, ...parameters } = await parseParameters(context, SEARCH_PARAMETERS);
      const page = await backend.searchPool.call(getClient(context), 'search', validateFilter(parameters), {
        offset,
        cursor,
      });
      return context.json({ ...page, feeds: page.feeds.map((feed) => redactFeed(context, feed)) });
    })
    .get('/feeds/:id{[0-9]{1,15}}', async (context) => {
      const { adult } = await parseParameters(context, { adult: parseBoolean });
      const feed = await getFeedDetails(backend.store, Number(context.req.param('id')));
      return feed && (adult || !feed.is_adult) ? context.json(redactFeed(context, feed)) : context.notFound();
    })
    .on(['GET', 'POST'], '/count', async (context) => {
      return context.json(
        await backend.scanPool.call(
          getClient(context),
          'countFeeds',
          validateFilter(await parseParameters(context, FILTER_PARAMETERS)),
        ),
      );
    })
    .on(['GET', 'POST'], '/export', limitConcurrency('downloads', { perClient: 2, total: 16 }), (context) =>
      handleExport(context, backend),
    )
    .post('/subscriptions', async (context) =>
      context.json({
        feeds: await backend.scanPool.call(getClient(context), 'parseSubscriptions', await readBody(context)),
      }),
    )
    .get('/stats', async (context) => context.json(await backend.getStats()))
    .get('/crawls', async (context) => {
      const crawls = await backend.listCrawls();
      return context.json({
        crawls: isOwner(context) ? crawls : crawls.map((crawl) => ({ ...crawl, outputs: [] })),
        activity: await backend.getActivity(),
      });
    });
}
