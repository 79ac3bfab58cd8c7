// The baseline for `fountain merge`: the same job with fetch and feedparser.
// Usage: node merge-baseline.js SOURCES.json OUT CONCURRENCY MAX_ITEMS
import { mkdir, readFile, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { Readable } from 'node:stream';
import FeedParser from 'feedparser';
import pLimit from 'p-limit';

const [sourcesFile, outputDirectory, concurrency, maxItems] = process.argv.slice(2);
const categories = new Map();

await pLimit(Number(concurrency)).map(JSON.parse(await readFile(sourcesFile, 'utf8')), async ({ url, category }) => {
  if (!categories.has(category)) categories.set(category, new Map());
  const response = await fetch(url, { signal: AbortSignal.timeout(120_000) });
  for await (const item of Readable.fromWeb(response.body).pipe(new FeedParser({ addmeta: false }))) {
    const { title, link, guid, pubdate, author, summary, description } = item;
    categories
      .get(category)
      .set(guid, { title, link, guid, pubdate, author, summary, description, tags: item.categories });
  }
});

const escapeXml = (text) => text.replaceAll('&', '&amp;').replaceAll('<', '&lt;').replaceAll('>', '&gt;');
const formatElement = (name, text) => (text ? `<${name}>${escapeXml(text)}</${name}>` : '');
const NAMESPACES =
  'xmlns:dc="http://purl.org/dc/elements/1.1/" xmlns:content="http://purl.org/rss/1.0/modules/content/"';

await mkdir(outputDirectory, { recursive: true });
for (const [name, itemsByGuid] of categories) {
  const newest = [...itemsByGuid.values()].sort((a, b) => b.pubdate - a.pubdate).slice(0, Number(maxItems));
  const items = newest.map(({ title, link, guid, pubdate, author, summary, description, tags }) => {
    const fields = { title, link, guid, pubDate: pubdate.toUTCString(), 'dc:creator': author, description: summary };
    if (description !== summary) fields['content:encoded'] = description;
    const pairs = [...Object.entries(fields), ...tags.map((tag) => ['category', tag])];
    return `<item>${pairs.map((pair) => formatElement(...pair)).join('')}</item>\n`;
  });
  const channel = `${formatElement('title', name)}${formatElement('description', name)}<link>about:blank</link>${items.join('')}`;
  await writeFile(
    join(outputDirectory, `${name}.xml`),
    `<rss version="2.0" ${NAMESPACES}><channel>${channel}</channel></rss>`,
  );
}
