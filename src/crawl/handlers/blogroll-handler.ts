import { FountainError } from '../../common/errors.js';
import { createSkipProblem } from '../../discovery/link-problem.js';
import { fetchForTask } from '../../discovery/refetch-feed.js';
import { getFeedUrl, iterateOutlines } from '../../feed/opml/opml-parser.js';
import type { Task } from '../../store/queue/tasks.js';
import { normalizeLink } from '../../url/normalize-link.js';
import { getSite } from '../../url/site.js';
import { validateUrl } from '../../url/validate.js';
import { type CrawlContext, type TaskContext, tryMarkStarted } from '../context.js';
import type { DiscoveryResult } from '../history/records.js';
import type { WriteBatch } from '../output/write-batch.js';
import type { BlogrollTask, CrawlRequest, ParsedRequest, TaskOutcome } from '../tasks.js';

const MAX_BLOGROLL_ENTRY_COUNT = 1000;

type BlogrollEntry = { feed?: string; site?: string; title?: string };

/** Adds a task for each blogroll and podroll of a discovery result, unless the depth in `mode.blogrolls` is used up. */
export function enqueueBlogrolls(
  { blogrolls = [], podrolls = [] }: Pick<DiscoveryResult, 'blogrolls' | 'podrolls'>,
  { request: { source, mode }, link: { publisher } }: ParsedRequest,
  batch: WriteBatch,
  context: CrawlContext,
): void {
  if (!mode?.blogrolls) return;
  const lists = [
    ...blogrolls.map((href) => ({ href })),
    ...podrolls.map(({ href, feeds }) => ({ href, feedUrls: feeds })),
  ];
  for (const list of lists) {
    const url = URL.parse(list.href);
    const getKey = (depth: number) => `blogroll ${depth} ${list.href}`;
    const key = getKey(mode.blogrolls);
    if (!url || validateUrl(url) || !tryMarkStarted(context, key)) continue;
    // A list is read again only if it is reached by a shorter path, which leaves more depth.
    for (let depth = 1; depth < mode.blogrolls; depth++) tryMarkStarted(context, getKey(depth));
    const payload: BlogrollTask = { kind: 'blogroll', ...list, publisher, source, mode };
    batch.tasks.push({ site: getSite(url.hostname), concurrencyKey: list.href, key, payload });
  }
}

/** Parses an OPML blogroll. After a syntax error, returns the entries that precede it. */
function parseBlogroll(href: string, url: string, body: Uint8Array, { onProblem }: TaskContext): BlogrollEntry[] {
  const entries: BlogrollEntry[] = [];
  const resolveUrl = (reference?: string) => (reference && URL.parse(reference, url)?.href) || undefined;
  try {
    for (const outline of iterateOutlines(body)) {
      const { htmlurl, title, text, type, url: pageUrl } = outline.attributes;
      const [feed, site] = [getFeedUrl(outline), htmlurl ?? (type === 'link' ? pageUrl : undefined)].map(resolveUrl);
      if (!feed && !site) continue;
      if (entries.length === MAX_BLOGROLL_ENTRY_COUNT) {
        onProblem({
          link: href,
          cause: 'TooLarge',
          reason: `blogroll has more than ${MAX_BLOGROLL_ENTRY_COUNT} entries; the rest are ignored`,
        });
        break;
      }
      entries.push({ feed, site, title: (title ?? text)?.slice(0, 200) });
    }
  } catch (error) {
    if (!(error instanceof FountainError)) throw error;
    onProblem({ link: href, cause: 'BadFeed', reason: `cannot parse the blogroll: ${error.message}` });
  }
  return entries;
}

/** Records the publisher's recommendations, and returns a crawl request for each listed site and feed. */
function recordBlogrollEntries(
  { href: list, publisher, source, mode }: BlogrollTask,
  entries: BlogrollEntry[],
  context: TaskContext,
): CrawlRequest[] {
  const sharedFields = { source, mode: { ...mode, blogrolls: (mode?.blogrolls ?? 1) - 1 }, isRecommended: true };
  const sites = entries.flatMap(({ site }) => (site ? { ...sharedFields, url: site } : []));
  const feeds = entries.flatMap(({ feed, title }) => {
    const url = feed && normalizeLink(feed);
    if (url instanceof URL) return { ...sharedFields, url: url.href, advertised: [{ href: url.href, title }] };
    if (feed && url) context.onProblem(createSkipProblem(feed, url));
    return [];
  });
  if (entries.length > 0) context.batch.recommendations.push({ list, publisher, feeds: feeds.map(({ url }) => url) });
  return [...sites, ...feeds];
}

export async function handleBlogrollTask(task: Task<BlogrollTask>, context: TaskContext): Promise<TaskOutcome> {
  const { payload } = task;
  const { href, feedUrls } = payload;
  if (feedUrls)
    return {
      followUpRequests: recordBlogrollEntries(
        payload,
        feedUrls.map((feed) => ({ feed })),
        context,
      ),
    };
  const outcome = await fetchForTask(task, context.fetcher);
  if (outcome.kind === 'next') return { next: outcome.next };
  if (outcome.kind === 'fetched')
    return {
      followUpRequests: recordBlogrollEntries(
        payload,
        parseBlogroll(href, outcome.url, outcome.body, context),
        context,
      ),
    };
  context.onProblem({ link: href, cause: outcome.cause, reason: outcome.reason, status: outcome.status });
  return {};
}
