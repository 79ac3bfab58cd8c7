// The pages and feeds that the test sites serve: read from a directory, or generated.
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { generateFeeds } from './generate-feeds.js';
import { generatePages } from './generate-pages.js';

// Files are handled as latin1 so that their bytes, in whatever encoding, pass through unchanged.
const readAll = (directory) =>
  readdirSync(directory)
    .sort()
    .map((name) => readFileSync(join(directory, name), 'latin1'));
const toLatin1Bytes = (text) => Buffer.from(text).toString('latin1');
const isUtf8 = (text) => !Buffer.from(text, 'latin1').toString().includes('\ufffd');
const FEED_LINKS_AND_REDIRECTS =
  /<link\b[^>]*(?:(?:rss|atom|rdf|feed)\+(?:xml|json)|(?:text|application)\/xml["'])[^>]*>|<base\b[^>]*>|<meta\b[^>]*http-equiv=["']?refresh[^>]*>/gi;

/** Splits `page` before its </head> and </body>, ignoring those inside comments and scripts. */
function splitPage(page) {
  const tags = [...page.matchAll(/<!--.*?-->|<(script|style|noscript|textarea|template)\b.*?<\/\1|<\/(head|body)>/gis)];
  const [head, body] = ['head', 'body'].map((name) => tags.find((tag) => tag[2]?.toLowerCase() === name)?.index);
  return head < body ? [[page.slice(0, head), page.slice(head, body), page.slice(body)]] : [];
}

export const getTitle = (feed) => feed.match(/<title[^>]*>(.*?)<\/title>/is)[1].trim();

const isUsableFeed = (feed) =>
  isUtf8(feed) &&
  feed.length > 4000 &&
  /^(?:<\?xml[^>]*>)?\s*<(?:rss|feed|rdf)/.test(feed) &&
  /<title[^>]*>\s*(?!<\/|comment)\S/i.test(feed);

/** Returns feeds, and pages that are split into three parts and stripped of feed links. */
export function loadCorpus(directory, seed) {
  const loadFiles = (name, generate) =>
    directory ? readAll(join(directory, name)) : generate(seed).map(toLatin1Bytes);
  const pages = loadFiles('pages', generatePages)
    .filter(isUtf8)
    .flatMap((page) => splitPage(page.replace(FEED_LINKS_AND_REDIRECTS, '')));
  const feeds = loadFiles('feeds', generateFeeds).filter(isUsableFeed);
  if (pages.length === 0 || new Set(feeds.map(getTitle)).size < 2) {
    throw new Error(
      `${directory} needs a complete HTML page, and two XML feeds of over 4 kB with different titles, in UTF-8`,
    );
  }
  return { pages, feeds };
}
