// RSS and Atom feeds with the size, entry count, tag density and compressibility of some 100 real ones.
import { createArray, createTextGenerator, generateToLength } from './generate-text.js';
import { createRandomGenerator, sampleQuantiles } from './random.js';

const FEED_COUNT = 100;
// biome-ignore format: a table
const SIZE_QUANTILES_KB = [[0, 5], [0.1, 7], [0.25, 19], [0.5, 34], [0.75, 74], [0.9, 236], [0.98, 800], [1, 1600]];
const ATOM_FRACTION = 0.32;
const CDATA_FRACTION = 0.57;
const ENTRY_MARKUP_LENGTH = 450;
const NEWEST_ENTRY_TIME = Date.UTC(2025, 0, 1);
const DAY = 86_400_000;

const wrapInCdata = (html) => `<![CDATA[${html}]]>`;
const escapeHtml = (html) => html.replaceAll('&', '&amp;').replaceAll('<', '&lt;').replaceAll('>', '&gt;');

const formatRssItem = ({ title, url, date, author, tags, summary, content }) => `<item>
  <title>${title}</title><link>${url}</link><guid isPermaLink="false">${url}</guid>
  <pubDate>${date.toUTCString()}</pubDate><dc:creator>${author}</dc:creator>
  ${tags.map((tag) => `<category>${tag}</category>`).join('')}
  <description>${summary}</description><content:encoded>${content}</content:encoded>
</item>`;

const formatRss = ({ title, origin, about: description, entries }) => `<rss version="2.0"
  xmlns:content="http://purl.org/rss/1.0/modules/content/" xmlns:dc="http://purl.org/dc/elements/1.1/">
<channel><title>${title}</title><link>${origin}/</link><description>${description}</description>
<language>en-US</language><lastBuildDate>${entries[0].date.toUTCString()}</lastBuildDate>
${entries.map(formatRssItem).join('\n')}
</channel></rss>`;

const formatAtomEntry = ({ title, url, date, author, tags, summary, content }) => `<entry>
  <title>${title}</title><link rel="alternate" type="text/html" href="${url}"/><id>${url}</id>
  <published>${date.toISOString()}</published><updated>${date.toISOString()}</updated>
  <author><name>${author}</name></author>${tags.map((tag) => `<category term="${tag}"/>`).join('')}
  <summary type="html">${summary}</summary><content type="html">${content}</content>
</entry>`;

const formatAtom = ({
  title,
  origin,
  about: description,
  entries,
}) => `<feed xmlns="http://www.w3.org/2005/Atom" xml:lang="en">
<title>${title}</title><subtitle>${description}</subtitle><link href="${origin}/"/><id>${origin}/</id>
<updated>${entries[0].date.toISOString()}</updated>
${entries.map(formatAtomEntry).join('\n')}
</feed>`;

function generateFeed(length, feedIndex, { random, between }, { word, words, slug, sentence, paragraph }) {
  const origin = `https://${word()}-${word()}.example`;
  const wrap = random() < CDATA_FRACTION ? wrapInCdata : escapeHtml;
  const count = Math.ceil((length / 1000) ** 0.6 * (0.7 + 2.6 * random()));
  const entries = createArray(count, (n) => ({
    title: words(3, 10),
    url: `${origin}/${feedIndex}/${slug()}-${n}/`,
    date: new Date(NEWEST_ENTRY_TIME - Math.floor((feedIndex + n + random()) * DAY)),
    author: words(2, 2),
    tags: createArray(between(0, 4), word),
    summary: wrap(sentence()),
    content: wrap(generateToLength(length / count - ENTRY_MARKUP_LENGTH - 200, () => paragraph(origin))),
  }));
  const format = random() < ATOM_FRACTION ? formatAtom : formatRss;
  const title = `${words(1, 3)} ${feedIndex}`;
  return `<?xml version="1.0" encoding="UTF-8"?>\n${format({ title, origin, description: sentence(), entries })}\n`;
}

export function generateFeeds(seed) {
  const generator = createRandomGenerator(seed);
  const textGenerator = createTextGenerator(generator);
  return sampleQuantiles(FEED_COUNT, SIZE_QUANTILES_KB).map((kilobytes, feedIndex) =>
    generateFeed(kilobytes * 1000, feedIndex, generator, textGenerator),
  );
}
