import { getFeedUrl, type Outline } from '../../feed/opml/opml-parser.js';
import { cleanText } from '../../feed/text.js';
import { replaceUrlsWithHosts } from '../../url/redact.js';
import { parseUserUrl } from '../../url/user-input.js';

/** An entry of a source list. Unless `isFeed`, `rawUrl` may refer to a page or another list. */
export type ListEntry = {
  rawUrl: string;
  isFeed: boolean;
  name?: string;
  category?: string;
  siteUrl?: string;
  line: number;
};

/** Converts `entry`, a URL or an object with a `url`, to an outline. */
export function createOutline(entry: unknown, line: number): Outline {
  const pairs = typeof entry === 'object' && entry ? Object.entries(entry) : [['url', entry] as const];
  const scalarPairs = pairs.filter(([, value]) => typeof value === 'string' || typeof value === 'number');
  const { name, category, ...otherAttributes } = Object.fromEntries(
    scalarPairs.map(([key, value]) => [key.trim().toLowerCase(), `${value}`]),
  );
  const folder = cleanText(category ?? '');
  return {
    attributes: { url: '', ...otherAttributes, ...(name && { text: name }) },
    folders: folder ? [folder] : [],
    line,
  };
}

export function createListEntry(outline: Outline): ListEntry {
  const { attributes, folders, line } = outline;
  const feed = getFeedUrl(outline);
  const rawUrl = (feed ?? (attributes.url || attributes.htmlurl || '')).trim();
  // Many exporters use the URL as the name when there is none.
  const name = [attributes.text, attributes.title].find(
    (text) => text?.trim() && text !== rawUrl && !/^\s*\w+:\/\//.test(text),
  );
  return {
    rawUrl,
    isFeed: feed !== undefined,
    name: name && replaceUrlsWithHosts(cleanText(name)),
    category: folders.at(-1),
    siteUrl: feed && attributes.htmlurl ? parseUserUrl(attributes.htmlurl) : undefined,
    line,
  };
}

/** Returns an entry for each outline that refers to a feed or a page. The `htmlUrl` of a folder is not a source. */
export function extractListEntries(outlines: readonly Outline[]): ListEntry[] {
  return outlines
    .filter(({ attributes, folders }, index) => {
      const isFolder = (outlines[index + 1]?.folders.length ?? 0) > folders.length;
      return attributes.xmlurl || attributes.url !== undefined || (attributes.htmlurl && !isFolder);
    })
    .map(createListEntry);
}
