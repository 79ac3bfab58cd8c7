import { createHash } from 'node:crypto';
import { resolveReference } from '../../url/resolve.js';
import type { Enclosure, Item, Person, Text } from '../model.js';
import { getHeadline } from '../row.js';
import { cleanText, escapeXml, stripInvalidXml } from '../text.js';

export type FeedInput = { title: string; link: string; description: string; selfUrl?: string; items: Item[] };
export type OutputFormat = 'rss' | 'atom' | 'json';

type Channel = ReturnType<typeof createChannel>;
type Entry = ReturnType<typeof createEntry>;

const UNTITLED = 'Untitled';
const UNKNOWN_TYPE = 'application/octet-stream';
const IRI = /^[a-z][a-z\d+.-]*:[^\s<>"{}|\\^`]+$/i;
const EMAIL = /^[\w.+-]+@[\w-]+\.[\w.-]+$/;
const MARKUP = /[<>&\r]/;
const DECLARATION = '<?xml version="1.0" encoding="utf-8"?>\n';
const ATOM_NAMESPACE = 'http://www.w3.org/2005/Atom';
const PLAYABLE_EXTENSION = /\.(?:mp[34]|m4[abv]|aac|og[agv]|opus|flac|wav|mov|webm)(?:$|[?#])/i;
const MEDIA_NAMESPACES = {
  'xmlns:itunes': 'http://www.itunes.com/dtds/podcast-1.0.dtd',
  'xmlns:media': 'http://search.yahoo.com/mrss/',
};
const RSS_ATTRIBUTES = {
  version: '2.0',
  'xmlns:atom': ATOM_NAMESPACE,
  'xmlns:content': 'http://purl.org/rss/1.0/modules/content/',
  'xmlns:dc': 'http://purl.org/dc/elements/1.1/',
  ...MEDIA_NAMESPACES,
};

/** Generates a valid feed from any items. The output is deterministic: the clock is never read. */
export function generateFeed(feed: FeedInput, format: OutputFormat): string {
  const channel = createChannel(feed);
  if (format === 'json') return `${JSON.stringify(toJsonFeed(channel), null, 2)}\n`;
  return DECLARATION + (format === 'rss' ? toRss(channel) : toAtom(channel));
}

function createChannel(feed: FeedInput) {
  const title = cleanText(feed.title) || UNTITLED;
  const selfUrl = resolveReference(feed.selfUrl, undefined);
  const entries = feed.items.map(createEntry);
  const ids = new Set<string>();
  for (const [index, entry] of entries.entries()) {
    // Items from different sources may share an id such as "1", and readers would show only one of them.
    if (ids.has(entry.id)) entry.id = createUrn(entry.id, entry.link, entry.title);
    if (ids.has(entry.id)) entry.id = createUrn(entry.id, index);
    ids.add(entry.id);
  }
  const newest = entries.reduce((time, { updated }) => Math.max(time, updated?.getTime() ?? 0), 0);
  return {
    title,
    description: cleanText(feed.description) || title,
    link: resolveReference(feed.link, undefined) ?? selfUrl,
    selfUrl,
    updated: newest ? new Date(newest) : undefined,
    entries,
  };
}

function createEntry(item: Item) {
  const title = cleanText(item.title ?? '') || undefined;
  const link = resolveReference(item.link, undefined);
  const summary = toHtml(item.summary);
  const content = toHtml(item.content.find(({ type }) => type !== 'text/plain') ?? item.content[0]);
  const published = toValidDate(item.published);
  return {
    id: cleanText(item.id ?? '') || link || createUrn(title, summary, content, published),
    title,
    headline: title ?? (cleanText(getHeadline(item)) || UNTITLED),
    link,
    summary,
    content,
    published,
    updated: toValidDate(item.updated) ?? published,
    authors: item.authors.flatMap(normalizeAuthor),
    categories: item.categories.map(cleanText).filter(Boolean),
    comments: resolveReference(item.comments, undefined),
    // RSS allows one enclosure, and podcast apps play the first.
    enclosures: item.enclosures
      .toSorted((a, b) => getEnclosureRank(a) - getEnclosureRank(b))
      .flatMap(({ href, type, length }) => {
        const url = resolveReference(href, undefined);
        return url ? [{ url, type: cleanText(type ?? '') || UNKNOWN_TYPE, length }] : [];
      }),
    durationSeconds: item.durationSeconds,
    image: resolveReference(item.image, undefined),
    thumbnail: resolveReference(item.thumbnail, undefined),
  };
}

/** Ranks audio and video first, and images last. */
function getEnclosureRank({ href, type = '' }: Enclosure): number {
  if (/^(?:audio|video)\//i.test(type) || PLAYABLE_EXTENSION.test(href)) return 0;
  return /^image\//i.test(type) ? 2 : 1;
}

function toHtml(text: Text | undefined): string | undefined {
  const value = stripInvalidXml(text?.value ?? '').trim();
  return (text?.type === 'text/plain' ? value.split(/\r?\n/).map(escapeXml).join('<br>') : value) || undefined;
}

function normalizeAuthor({ name, email, href }: Person) {
  const displayName = cleanText(name ?? '') || cleanText(email ?? '');
  const uri = resolveReference(href, undefined);
  return displayName ? [{ name: displayName, email: email && EMAIL.test(email) ? email : undefined, uri }] : [];
}

function toValidDate(date: Date | undefined): Date | undefined {
  return date && date.getTime() >= 0 && date.getUTCFullYear() <= 9999 ? date : undefined;
}

function createUrn(...parts: unknown[]): string {
  return `urn:sha256:${createHash('sha256').update(JSON.stringify(parts)).digest('hex')}`;
}

type Attributes = Record<string, string | number | undefined>;

function formatTagStart(name: string, attributes?: Attributes): string {
  let tag = `<${name}`;
  for (const key in attributes)
    if (attributes[key] !== undefined) tag += ` ${key}="${escapeXml(`${attributes[key]}`)}"`;
  return tag;
}

function formatEmptyElement(name: string, attributes: Attributes): string {
  return `${formatTagStart(name, attributes)}/>\n`;
}

/** Returns an empty string if `text` is empty. CDATA avoids the cost of escaping a long article. */
function formatTextElement(name: string, text: string | undefined, attributes?: Attributes): string {
  if (!text) return '';
  const content = MARKUP.test(text) ? `<![CDATA[${text.replaceAll(']]>', ']]]]><![CDATA[>')}]]>` : text;
  return `${formatTagStart(name, attributes)}>${content}</${name}>\n`;
}

/** Concatenates instead of joining, so that V8 does not copy an article at each nesting level. */
function formatParentElement(name: string, children: string[], attributes?: Attributes): string {
  return `${children.reduce((xml, child) => xml + child, `${formatTagStart(name, attributes)}>\n`)}</${name}>\n`;
}

function formatMediaElements({ durationSeconds, image, thumbnail }: Entry): string[] {
  return [
    formatTextElement('itunes:duration', durationSeconds?.toString()),
    image ? formatEmptyElement('itunes:image', { href: image }) : '',
    thumbnail ? formatEmptyElement('media:thumbnail', { url: thumbnail }) : '',
  ];
}

function toRssItem(entry: Entry): string {
  return formatParentElement('item', [
    formatTextElement('title', entry.title ?? (entry.summary || entry.content ? undefined : entry.headline)),
    formatTextElement('link', entry.link),
    formatTextElement('guid', entry.id, { isPermaLink: `${entry.id === entry.link}` }),
    formatTextElement('pubDate', (entry.published ?? entry.updated)?.toUTCString()),
    // RSS's own <author> must be an email address.
    ...entry.authors.map(({ name }) => formatTextElement('dc:creator', name)),
    ...entry.categories.map((name) => formatTextElement('category', name)),
    formatTextElement('comments', entry.comments),
    ...entry.enclosures
      .slice(0, 1)
      .map((enclosure) => formatEmptyElement('enclosure', { ...enclosure, length: enclosure.length ?? 0 })),
    ...formatMediaElements(entry),
    formatTextElement('description', entry.summary ?? entry.content),
    formatTextElement('content:encoded', entry.summary && entry.content),
  ]);
}

function toRss({ title, description, link, selfUrl, updated, entries }: Channel): string {
  const channel = formatParentElement('channel', [
    formatTextElement('title', title),
    // RSS requires a link.
    formatTextElement('link', link ?? 'about:blank'),
    formatTextElement('description', description),
    formatTextElement('lastBuildDate', updated?.toUTCString()),
    selfUrl ? formatEmptyElement('atom:link', { href: selfUrl, rel: 'self', type: 'application/rss+xml' }) : '',
    ...entries.map(toRssItem),
  ]);
  return formatParentElement('rss', [channel], RSS_ATTRIBUTES);
}

function formatAtomLink(href: string | undefined, rel: string, attributes?: Attributes): string {
  return href ? formatEmptyElement('link', { href, rel, ...attributes }) : '';
}

function toAtomEntry(entry: Entry): string {
  return formatParentElement('entry', [
    formatTextElement('id', IRI.test(entry.id) ? entry.id : createUrn(entry.id, entry.link)),
    formatTextElement('title', entry.headline, { type: 'text' }),
    // A fixed fallback date, because the feed's date would make an undated entry appear edited.
    formatTextElement('updated', (entry.updated ?? new Date(0)).toISOString()),
    formatTextElement('published', entry.published?.toISOString()),
    ...entry.authors.map(({ name, uri, email }) =>
      formatParentElement('author', [
        formatTextElement('name', name),
        formatTextElement('uri', uri),
        formatTextElement('email', email),
      ]),
    ),
    ...entry.categories.map((term) => formatEmptyElement('category', { term })),
    formatAtomLink(entry.link, 'alternate'),
    ...entry.enclosures.map(({ url, type, length }) => formatAtomLink(url, 'enclosure', { type, length })),
    ...formatMediaElements(entry),
    formatTextElement('summary', entry.summary, { type: 'html' }),
    // An entry without a link must have content.
    formatTextElement('content', entry.content ?? (entry.link ? undefined : getBodyHtml(entry)), { type: 'html' }),
  ]);
}

function toAtom({ title, description, link, selfUrl, updated = new Date(0), entries }: Channel): string {
  const children = [
    formatTextElement('id', selfUrl ?? createUrn(link, title)),
    formatTextElement('title', title, { type: 'text' }),
    formatTextElement('subtitle', description, { type: 'text' }),
    formatTextElement('updated', updated.toISOString()),
    // Atom requires an author for each entry. The feed's author applies to entries that have none.
    formatParentElement('author', [formatTextElement('name', title)]),
    formatAtomLink(link, 'alternate'),
    formatAtomLink(selfUrl, 'self'),
    ...entries.map(toAtomEntry),
  ];
  return formatParentElement('feed', children, { xmlns: ATOM_NAMESPACE, ...MEDIA_NAMESPACES });
}

function toJsonFeed({ title, description, link, selfUrl, entries }: Channel): unknown {
  return {
    version: 'https://jsonfeed.org/version/1.1',
    title,
    description,
    home_page_url: link,
    feed_url: selfUrl,
    items: entries.map((entry) => ({
      id: entry.id,
      url: entry.link,
      title: entry.title,
      content_html: getBodyHtml(entry),
      image: entry.image ?? entry.thumbnail,
      date_published: entry.published,
      date_modified: entry.updated,
      authors: entry.authors.map(({ name, uri }) => ({ name, url: uri })),
      tags: entry.categories,
      attachments: entry.enclosures.map(({ url, type, length }, index) => ({
        url,
        mime_type: type,
        size_in_bytes: length,
        duration_in_seconds: index === 0 ? entry.durationSeconds : undefined,
      })),
    })),
  };
}

function getBodyHtml({ content, summary, headline }: Entry): string {
  return content ?? summary ?? escapeXml(headline);
}
