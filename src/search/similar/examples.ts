// Resolves `like` to the feeds that results should be similar to.
import { UsageError } from '../../common/errors.js';
import { readRecords } from '../../store/catalog/records.js';
import { getFeedIdsByUrl } from '../../store/search/lookups.js';
import type { StoreReader } from '../../store/search/select.js';
import { TOPIC_COLUMNS, type TopicFields } from '../embedding/feed-vector.js';
import type { Subscription } from '../filter.js';
import { findSiteFeeds, getLookupUrls } from '../site-feeds.js';

/** `feeds` and `urlVariants` describe a sample of the examples. `ids` has all of them that are in the catalog. */
export type Examples = { ids: Set<number>; urlVariants: string[]; feeds: TopicFields[] };

/** These bound the cost of one search. A URL or id without a title may need a lookup of its site. */
const EXAMPLE_LIMITS = { totalCount: 5000, siteCount: 50, sampledCount: 300 };
const FEED_ID = /^\d{1,15}$/;

function sampleEvenly<Value>(values: readonly Value[], count: number): Value[] {
  const stride = Math.ceil(values.length / count);
  return values.filter((_, index) => index % stride === 0);
}

export async function loadExamples(store: StoreReader, like: readonly (string | Subscription)[]): Promise<Examples> {
  if (like.length > EXAMPLE_LIMITS.totalCount)
    throw new UsageError(`like takes at most ${EXAMPLE_LIMITS.totalCount} feeds, got ${like.length}`);
  const references = [...new Set(like)].map((value) => {
    const id = typeof value === 'string' && FEED_ID.test(value) ? Number(value) : undefined;
    return {
      value,
      id,
      urlVariants: id === undefined ? getLookupUrls(typeof value === 'string' ? value : value.href) : [],
    };
  });
  const [idsByUrl, feedsById] = await store.execute(
    async (db) =>
      [
        await getFeedIdsByUrl(
          db,
          references.flatMap(({ urlVariants }) => urlVariants),
        ),
        await readRecords(
          db,
          references.flatMap(({ id }) => id ?? []),
          ['rss_href'],
        ),
      ] as const,
  );
  const ids = new Set([...idsByUrl.values(), ...feedsById.map(({ id }) => id)]);
  const examples: (number | Subscription)[] = [];
  let siteCount = 0;
  for (const { value, id, urlVariants } of references) {
    const feedId = id ?? urlVariants.map((href) => idsByUrl.get(href)).find(Boolean);
    if (feedId !== undefined && ids.has(feedId)) examples.push(feedId);
    else if (typeof value !== 'string') examples.push(value);
    else {
      if (++siteCount > EXAMPLE_LIMITS.siteCount)
        throw new UsageError(`like takes at most ${EXAMPLE_LIMITS.siteCount} site URLs; give feed URLs instead`);
      const siteFeeds = id === undefined ? await findSiteFeeds(store, value) : [];
      if (siteFeeds.length === 0) throw new UsageError(`the catalog has no feed at ${value}; crawl or import it first`);
      for (const feed of siteFeeds) {
        ids.add(feed.id);
        examples.push(feed.id);
      }
    }
  }
  const sampled = sampleEvenly(examples, EXAMPLE_LIMITS.sampledCount);
  const sampledIds = sampled.filter((example) => typeof example === 'number');
  const feeds = [
    ...(await store.execute((db) => readRecords(db, sampledIds, TOPIC_COLUMNS))),
    ...sampled.flatMap((example) =>
      typeof example === 'number'
        ? []
        : { rss_href: example.href, title: example.title, subtitle: example.description },
    ),
  ];
  return { ids, feeds, urlVariants: feeds.flatMap(({ rss_href }) => getLookupUrls(rss_href)) };
}
