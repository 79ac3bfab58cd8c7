// Synthetic feeds whose words, tags and languages are as skewed as real ones.
const SYLLABLES = 'ba ko mi ren tu sal vi dor ne pla qui zo hem fi lu gar'.split(' ');
const FUNCTION_WORDS = {
  en: 'the and of a about blog news from with for',
  de: 'und der die über mit für aus das ein nachrichten',
  fr: 'et le la les des sur pour une avec actualités',
  es: 'y el la los sobre para una con del noticias',
};
const VOCABULARY_SIZE = 200_000;
const DAY = 86_400_000;

/** Mulberry32. */
export function createSeededRandom(seed) {
  let state = seed;
  return () => {
    state = (state + 0x6d2b79f5) | 0;
    let mixed = Math.imul(state ^ (state >>> 15), 1 | state);
    mixed = (mixed + Math.imul(mixed ^ (mixed >>> 7), 61 | mixed)) ^ mixed;
    return ((mixed ^ (mixed >>> 14)) >>> 0) / 2 ** 32;
  };
}

/** Returns the word of `rank`; lower ranks are more common. */
export function getWordByRank(rank) {
  return [...(rank + 16).toString(16)].map((digit) => SYLLABLES[Number.parseInt(digit, 16)]).join('');
}

/** Returns a Zipf-distributed rank below `size`. */
export const sampleZipf = (random, size = VOCABULARY_SIZE) => Math.floor(size ** random()) - 1;

export const createPicker = (random) => (values) => values[Math.floor(random() * values.length)];

function createTextGenerator(language, random) {
  const functionWords = FUNCTION_WORDS[language].split(' ');
  return (length) =>
    Array.from({ length }, () =>
      random() < 0.35 ? functionWords[sampleZipf(random, 11)] : getWordByRank(sampleZipf(random)),
    ).join(' ');
}

export function generateRow(feedIndex, random, now) {
  const pick = createPicker(random);
  const language = pick(['en', 'en', 'en', 'en', 'en', 'en', 'de', 'de', 'fr', 'es']);
  const generateText = createTextGenerator(language, random);
  const site = `https://${getWordByRank(Math.floor(random() * VOCABULARY_SIZE))}${feedIndex}.example/`;
  const hasFailed = random() < 0.08;
  const article = new Date(now - Math.floor(3000 ** random() * DAY));
  const unlessFailed = (value) => (hasFailed ? null : value);
  return {
    rss_href: site + pick(['feed/', 'rss.xml', 'index.xml', 'atom.xml']),
    language: unlessFailed(random() < 0.25 ? null : pick([language, `${language}-${language === 'en' ? 'US' : 'CH'}`])),
    title: unlessFailed(generateText(3)),
    subtitle: unlessFailed(random() < 0.2 ? null : generateText(4 + Math.floor(random() * 14))),
    site_href: unlessFailed(site),
    tags: unlessFailed(
      random() < 0.4 ? null : Array.from({ length: 4 }, () => getWordByRank(sampleZipf(random, 20_000))),
    ),
    sy_updateperiod: unlessFailed('hourly'),
    sy_updatefrequency: unlessFailed('1'),
    updated_text: unlessFailed(String(Math.floor(article / 1000))),
    updated: unlessFailed(article.toISOString()),
    latest_article_published_text: unlessFailed(String(Math.floor(article / 1000))),
    latest_article_published: unlessFailed(article.toISOString()),
    entry_count: unlessFailed(Math.floor(random() * 40)),
    status_code: hasFailed ? '404' : '200',
    fetched: new Date(now - Math.floor(random() * DAY)).toISOString(),
    exception_class: hasFailed ? 'HttpError' : null,
    exception_text: hasFailed ? 'HTTP 404' : null,
  };
}

/** Uses no random numbers, so that the text that the search benchmarks query stays the same. */
function generateMetadata({ site_href, title, updated }, feedIndex) {
  return {
    generator: `https://wordpress.org/?v=6.${feedIndex % 9}`,
    image_url: feedIndex % 2 ? `${site_href}uploads/icon-${feedIndex}.png` : null,
    author: feedIndex % 3 ? null : title,
    rights: feedIndex % 4 ? null : `Copyright ${title}`,
    hub_url: feedIndex % 8 ? null : 'https://hub.example/',
    podcast_guid: feedIndex % 20 ? null : `917393e3-1b1e-5cef-ace4-${String(feedIndex).padStart(12, '0')}`,
    format_version: '2.0',
    content_length: 2000 + ((feedIndex * 7919) % 400_000),
    has_full_text: feedIndex % 5 < 3,
    supports_conditional_get: feedIndex % 5 > 0,
    oldest_entry_published: new Date(Date.parse(updated) - 90 * DAY).toISOString(),
  };
}

/** Returns a feed as a crawl saves it, with five headlines of eight words. */
export function generateEntry(feedIndex, random, now) {
  const row = generateRow(feedIndex, random, now);
  const generateText = createTextGenerator(row.language?.slice(0, 2) ?? 'en', random);
  const headline = (_, index) => ({ title: generateText(8), link: `${row.site_href}${index}`, published: row.updated });
  return {
    row,
    checkedAt: now - Math.floor(random() * 100 * DAY),
    publisher: new URL(row.rss_href).host,
    kind: random() < 0.1 ? 'podcast' : 'site',
    isRatedAdult: random() < 0.01,
    headlines: row.title ? Array.from({ length: 5 }, headline) : undefined,
    metadata: row.title ? generateMetadata(row, feedIndex) : undefined,
    discoveredVia: 'tag',
    postsPerWeek: row.title ? 0.02 * 2000 ** random() : undefined,
  };
}
