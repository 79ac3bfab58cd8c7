// Synthetic items, written through the archive's own analysis and storage. Their words follow Zipf's law.
import { createTermGenerator } from '../../../dist/follow/archive/item-terms.js';
import { insertArchiveItems, lockArchive, saveArchiveFeeds } from '../../../dist/store/follow/archive.js';
import { getWordByRank, sampleZipf } from '../catalog-data.js';

export const FEED_COUNT = 5000;
export const CATEGORY_COUNT = 20;
export const VOCABULARY_SIZE = 100_000;
const BATCH_SIZE = 20_000;
/** Texts repeat after this many items, since generating and analyzing them costs more than storing them. */
const DISTINCT_ARTICLE_COUNT = 200_000;
const HOUR = 3_600_000;
export const DAY = 24 * HOUR;
const WORDS = Array.from({ length: VOCABULARY_SIZE }, (_, rank) => getWordByRank(rank));
const FUNCTION_WORDS = 'the of and to a in for on with from'.split(' ');

export const getFeedUrl = (feedIndex) => `https://site${feedIndex}.example/feed`;

function generateText(wordCount, random) {
  let text = '';
  for (let index = 0; index < wordCount; index++)
    text += ` ${random() < 0.35 ? FUNCTION_WORDS[sampleZipf(random, 11)] : WORDS[sampleZipf(random, VOCABULARY_SIZE)]}`;
  return text.slice(1);
}

/** Archives `itemCount` items, each with a headline and a summary, found at even intervals from `startTime` on. */
export async function generateItems(store, { itemCount, startTime, dayCount, random, onProgress }) {
  const engine = store.engine.name;
  const newFeeds = Array.from({ length: FEED_COUNT }, (_, feedIndex) => ({
    key: `feed ${feedIndex}`,
    url: getFeedUrl(feedIndex),
    title: `Site ${feedIndex}`,
    language_code: 'en',
    category: `category ${sampleZipf(() => (feedIndex + 0.5) / FEED_COUNT, CATEGORY_COUNT + 1)}`,
  }));
  const feeds = [...(await store.transaction((tx) => saveArchiveFeeds(tx, engine, newFeeds))).values()];
  const termGenerators = new Map(feeds.map((feed) => [feed.id, createTermGenerator(feed)]));
  const generateArticle = () => {
    const feed = feeds[Math.floor(random() * FEED_COUNT)];
    const link = `${feed.url}/${Math.floor(random() * 2 ** 40)}`;
    const fields = { title: generateText(8, random), link, author: null, text: generateText(30, random) };
    termsByLink.set(link, Buffer.from(termGenerators.get(feed.id)(fields)).toString());
    return { feed_id: feed.id, enclosure: null, ...fields };
  };
  const termsByLink = new Map();
  const articles = [];
  for (let start = 0; start < itemCount; start += BATCH_SIZE) {
    const items = Array.from({ length: Math.min(BATCH_SIZE, itemCount - start) }, (_, offset) => {
      const foundAt = Math.floor(startTime + ((start + offset) / itemCount) * dayCount * DAY);
      const articleIndex = (start + offset) % DISTINCT_ARTICLE_COUNT;
      articles[articleIndex] ??= generateArticle();
      const key = `${foundAt}-${offset}`.padEnd(32, '0');
      return { key, found_at: foundAt, published_at: foundAt - Math.floor(random() * HOUR), ...articles[articleIndex] };
    });
    await store.transaction(async (tx) => {
      await lockArchive(tx, engine);
      await insertArchiveItems(tx, engine, items, ({ link }) => termsByLink.get(link));
    });
    onProgress?.(start + items.length);
  }
}
