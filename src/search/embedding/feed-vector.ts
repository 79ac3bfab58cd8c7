// What a feed is about. Its host name is left out, since a publisher's name and domain are no topic.
import type { Headline } from '../../feed/row.js';
import { addScaled, computeLength, toUnitVector } from './vector-math.js';

/** Maps words to vectors: the embedding model, or TF-IDF without one. */
export type Embedder = {
  embedWords(words: readonly string[], language?: string | null): Float32Array;
  /** Whether `word`, which may be an identifier from a URL, is a real word. */
  hasWord(word: string): boolean;
  removeBoilerplate(vector: Float32Array): Float32Array;
};

export const TOPIC_COLUMNS = [
  'rss_href',
  'title',
  'subtitle',
  'tags',
  'folders',
  'headlines',
  'language_code',
] as const;

export type TopicFields = {
  rss_href: string;
  title?: string | null;
  subtitle?: string | null;
  tags?: string[] | null;
  folders?: string[] | null;
  headlines?: Headline[] | null;
  language_code?: string | null;
};

const MAX_FIELD_LENGTH = 1000;
const FIELD_WEIGHTS = { title: 1, subtitle: 1, labels: 0.8, headlines: 0.6 };
/** The weight of a word that names or describes the publisher, rather than this feed. */
const PUBLISHER_WORD_WEIGHT = 0.1;
const TECHNICAL_PATH_WORD =
  /^(?:.{0,2}|feeds?|rss|xml|atom|rdf|json|php|html?|index|posts|default|category|tags?|topics?|sections?|videos|services|content|public|user|all)$/;

/** Keeps letter case, which a multilingual model uses. */
export function splitEmbeddedWords(text: string | null | undefined): string[] {
  return text?.slice(0, MAX_FIELD_LENGTH).match(/[\p{L}\p{N}\p{M}]+[+#]*/gu) ?? [];
}

/** Returns the words of each field. A path such as `/science/space/rss` counts as part of the title. */
export function getTopicWords(feed: TopicFields, embedder: Embedder): Record<keyof typeof FIELD_WEIGHTS, string[]> {
  const path = feed.rss_href.replace(/^[^/]*\/\/[^/]*|\?.*/g, '').toLowerCase();
  const isSectionName = (word: string) =>
    /^\D+$/.test(word) && !TECHNICAL_PATH_WORD.test(word) && embedder.hasWord(word);
  return {
    title: [...splitEmbeddedWords(feed.title), ...splitEmbeddedWords(path).filter(isSectionName)],
    subtitle: splitEmbeddedWords(feed.subtitle),
    labels: splitEmbeddedWords([...(feed.folders ?? []), ...(feed.tags ?? [])].join(' ')),
    headlines: splitEmbeddedWords(feed.headlines?.map(({ title }) => title).join(' ')),
  };
}

/** Returns the unit vector of `feed`. `publisherWords`, in lower case, count for less. */
export function computeFeedVector(
  feed: TopicFields,
  embedder: Embedder,
  publisherWords?: ReadonlySet<string>,
): Float32Array {
  const sum = embedder.embedWords([]);
  for (const [field, words] of Object.entries(getTopicWords(feed, embedder))) {
    if (words.length === 0) continue;
    const vector = embedder.embedWords(words, feed.language_code);
    // With the square root, a one-word field counts for less than a long one, but is not outweighed by it.
    const weight = FIELD_WEIGHTS[field as keyof typeof FIELD_WEIGHTS] / Math.sqrt(computeLength(vector) || 1);
    addScaled(sum, vector, weight);
    const sharedWords = publisherWords ? words.filter((word) => publisherWords.has(word.toLowerCase())) : [];
    if (sharedWords.length > 0)
      addScaled(sum, embedder.embedWords(sharedWords, feed.language_code), weight * (PUBLISHER_WORD_WEIGHT - 1));
  }
  return toUnitVector(embedder.removeBoilerplate(sum));
}
