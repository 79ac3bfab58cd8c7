import { readRecords } from '../../store/catalog/records.js';
import { getPublisherRows } from '../../store/search/candidates.js';
import { findBlogrollsContaining, findIdsByPublisher, getFeedIdsByUrl } from '../../store/search/lookups.js';
import { type StoreReader, withSearchContext } from '../../store/search/select.js';
import { getLivenessFactor } from '../../store/search/static-rank.js';
import { getTermSample } from '../../store/search/term-sample.js';
import type { Db } from '../../store/store.js';
import { computeFeedVector, splitEmbeddedWords, type TopicFields } from '../embedding/feed-vector.js';
import type { EmbeddingModel } from '../embedding/model.js';
import { addNeighbors, addScaled, computeDotProduct, computeLength, toUnitVector } from '../embedding/vector-math.js';
import type { Subscription } from '../filter.js';
import { getLookupUrls } from '../site-feeds.js';
import { getUrlOwner } from '../text/index-terms.js';
import { type Examples, loadExamples } from './examples.js';
import { addWeight, createModelSpace, createTermSpace, getTopEntries, type VectorSpace } from './vector-spaces.js';

type Suggestion = { id: number; publisher: string; score: number };

const MAX_RESULT_COUNT = 300;
/** Each topic costs one scan of the vector index. */
const MAX_TOPIC_COUNT = 16;
const MIN_CANDIDATES_PER_TOPIC = 60;
/** The score added for co-occurrence in many blogrolls. One blogroll adds half of it. */
const BLOGROLL_WEIGHT = 0.4;
/** Multiplies a feed's score once for each better feed of its publisher, and once if an example has that publisher. */
const SAME_PUBLISHER_FACTOR = 0.7;
/** The publisher's other feeds are read for this many examples. */
const SIBLING_LIMITS = { exampleCount: 20, feedCount: 20 };

const getPublisher = (feed: { rss_href: string; publisher?: string | null; site_href?: string | null }) =>
  feed.publisher ??
  getUrlOwner(feed.rss_href).publisher ??
  getUrlOwner(feed.site_href ?? '').publisher ??
  feed.rss_href;

/** Returns the words that most other feeds of the publisher of `feed` have too: its name and its slogan. */
async function findPublisherWords(db: Db, feed: TopicFields): Promise<Set<string>> {
  const ids = await findIdsByPublisher(db, getPublisher(feed), SIBLING_LIMITS.feedCount);
  const siblings = (await readRecords(db, ids, ['rss_href', 'title', 'subtitle'])).filter(
    ({ rss_href }) => rss_href !== feed.rss_href,
  );
  const counts = new Map<string, number>();
  for (const { title, subtitle } of siblings)
    for (const word of new Set(splitEmbeddedWords(`${title ?? ''} ${subtitle ?? ''}`.toLowerCase())))
      addWeight(counts, word, 1);
  return new Set([...counts].flatMap(([word, count]) => (2 * count > siblings.length ? word : [])));
}

/** Clusters `vectors` in one pass, and returns the centroids of the largest clusters, largest first. */
function findTopics(vectors: readonly Float32Array[], { topicCosine }: VectorSpace): Float32Array[] {
  const topics: { sum: Float32Array; length: number; size: number }[] = [];
  for (const vector of vectors.filter(computeLength)) {
    const cosines = topics.map(({ sum, length }) => computeDotProduct(sum, vector) / length);
    const bestCosine = Math.max(...cosines);
    const topic = bestCosine >= topicCosine ? topics[cosines.indexOf(bestCosine)] : undefined;
    if (topic) Object.assign(topic, { length: computeLength(addScaled(topic.sum, vector, 1)), size: topic.size + 1 });
    else topics.push({ sum: vector.slice(), length: 1, size: 1 });
  }
  topics.sort((a, b) => b.size - a.size);
  return topics.slice(0, MAX_TOPIC_COUNT).map(({ sum }) => toUnitVector(sum));
}

/** Counts, for each feed, the blogrolls that list it together with one of `examples`. */
async function countBlogrolls(db: Db, examples: Examples): Promise<Map<number, number>> {
  const counts = new Map<string, number>();
  for (const hrefs of await findBlogrollsContaining(db, examples.urlVariants))
    for (const href of hrefs) addWeight(counts, href, 1);
  const listed = getTopEntries(counts, MAX_RESULT_COUNT).map(([href, count]) => ({
    urlVariants: getLookupUrls(href),
    count,
  }));
  const idsByUrl = await getFeedIdsByUrl(
    db,
    listed.flatMap(({ urlVariants }) => urlVariants),
  );
  const countsById = new Map<number, number>();
  for (const { urlVariants, count } of listed) {
    const id = urlVariants.map((href) => idsByUrl.get(href)).find(Boolean);
    if (id) addWeight(countsById, id, count);
  }
  return countsById;
}

const sortByScore = (suggestions: Suggestion[]) => suggestions.sort((a, b) => b.score - a.score || a.id - b.id);

/** Sorts `suggestions` so that no publisher fills the list. */
function diversifyPublishers(suggestions: Suggestion[], examplePublishers: ReadonlySet<string>): Suggestion[] {
  const counts = new Map([...examplePublishers].map((publisher) => [publisher, 1]));
  return sortByScore(
    sortByScore(suggestions).map((suggestion) => {
      const score = suggestion.score * SAME_PUBLISHER_FACTOR ** (counts.get(suggestion.publisher) ?? 0);
      addWeight(counts, suggestion.publisher, 1);
      return { ...suggestion, score };
    }),
  );
}

/** Takes one id from each of `rankings` in turn. */
function interleaveRankings(rankings: readonly (readonly number[])[]): number[] {
  const rounds = Array.from({ length: MAX_RESULT_COUNT }, (_, rank) => rankings.flatMap((ids) => ids[rank] ?? []));
  return [...new Set(rounds.flat())].slice(0, MAX_RESULT_COUNT);
}

async function rankSimilarFeeds(db: Db, space: VectorSpace, examples: Examples): Promise<number[]> {
  const exampleVectors: Float32Array[] = [];
  for (const [index, feed] of examples.feeds.entries()) {
    const publisherWords = index < SIBLING_LIMITS.exampleCount ? await findPublisherWords(db, feed) : undefined;
    exampleVectors.push(computeFeedVector(feed, space.embedder, publisherWords));
  }
  const topics = findTopics(exampleVectors, space);
  const blogrollCounts = await countBlogrolls(db, examples);
  const candidateIds = new Set(blogrollCounts.keys());
  const countPerTopic = Math.max(Math.ceil(MAX_RESULT_COUNT / topics.length), MIN_CANDIDATES_PER_TOPIC);
  for (const topic of topics) {
    // The examples are among the nearest feeds.
    const nearestIds = await space.findCandidates(topic, countPerTopic + examples.feeds.length);
    for (const id of nearestIds.filter((id) => !examples.ids.has(id)).slice(0, countPerTopic)) candidateIds.add(id);
  }
  const ids = [...candidateIds.difference(examples.ids)];
  const vectors = await space.getVectors(ids);
  const now = Date.now();
  const feeds = (await getPublisherRows(db, ids)).map((feed) => {
    const blogrollCount = blogrollCounts.get(feed.id) ?? 0;
    const blogrollScore = (BLOGROLL_WEIGHT * blogrollCount) / (blogrollCount + 1);
    return { id: feed.id, publisher: getPublisher(feed), blogrollScore, liveness: getLivenessFactor(feed, now) };
  });
  const examplePublishers = new Set(examples.feeds.map(getPublisher));
  const computeCosine = (id: number, reference?: Float32Array) => {
    const vector = vectors.get(id);
    return vector && reference ? Math.max(computeDotProduct(reference, vector), 0) : 0;
  };
  const rankFeeds = (members: typeof feeds, reference?: Float32Array) =>
    diversifyPublishers(
      members.map(({ id, publisher, blogrollScore, liveness }) => ({
        id,
        publisher,
        score: (computeCosine(id, reference) + blogrollScore) * liveness,
      })),
      examplePublishers,
    ).map(({ id }) => id);
  if (topics.length === 0) return rankFeeds(feeds);
  // Each feed is suggested for its closest topic only.
  const feedsByTopic = Map.groupBy(feeds, ({ id, blogrollScore }) => {
    const cosines = topics.map((topic) => computeCosine(id, topic));
    const bestCosine = Math.max(...cosines);
    return bestCosine >= space.minCosine || blogrollScore > 0 ? topics[cosines.indexOf(bestCosine)] : undefined;
  });
  return interleaveRankings(
    topics.map((topic) => {
      const members = feedsByTopic.get(topic) ?? [];
      const otherPublishersFeeds = members.filter(({ publisher }) => !examplePublishers.has(publisher));
      const neighbors = rankFeeds(otherPublishersFeeds, topic).flatMap((id) => vectors.get(id) ?? []);
      return rankFeeds(members, addNeighbors(topic, neighbors));
    }),
  );
}

/** Returns the ids of the feeds most similar to `like`, best first, excluding the feeds in `like`. */
export async function findSimilarFeedIds(
  store: StoreReader,
  like: readonly (string | Subscription)[],
  model: EmbeddingModel | undefined,
): Promise<number[]> {
  const examples = await loadExamples(store, like);
  return withSearchContext(store, async (context) => {
    const { db } = context;
    const space = model
      ? createModelSpace(db, store.engine, model)
      : createTermSpace(context, await getTermSample(db, store.engine));
    return rankSimilarFeeds(db, space, examples);
  });
}
