import { hash } from 'node:crypto';
import type { Link, Person, Text } from '../../feed/model.js';
import type { ItemRecord } from './record.js';

const EVENT_TYPE = 'Microsoft.OpenData.RssFeeds.FeedItem';

/** A CloudEvent in RSS Bridge's schema. Missing values are null; times are ISO 8601 in UTC. */
export type ItemEvent = ReturnType<typeof createCloudEvent>;

/** Converts `text` to RSS Bridge's token format, a slug and a hash, which is safe in a topic name or a path. */
export function createSlugToken(text: string): string {
  const words = text.toLowerCase().replace(/[^a-z0-9]+/g, '-');
  const slug = words.replace(/^-/, '').slice(0, 80).replace(/-$/, '') || 'unknown';
  return `${slug}-${hash('sha1', text).slice(0, 12)}`;
}

function createFeedSlug(source: string): string {
  const { host, pathname, search } = new URL(source);
  return createSlugToken((host + pathname).replace(/(?<!\/)\/+$/, '') + search);
}

/** Percent-encodes the characters that `URL` leaves as they are but a CloudEvent's `source` URI does not allow. */
function encodeAsUri(url: string): string {
  const pathIndex = url.indexOf('/', 'https://'.length);
  const encodedPath = url.slice(pathIndex).replace(/[[\]{}|\\^`]|%(?![\da-f]{2})/gi, encodeURIComponent);
  return url.slice(0, pathIndex) + encodedPath;
}

const formatPerson = ({ name, href, email }: Person) => ({
  name: name ?? null,
  href: href ?? null,
  email: email ?? null,
});
const formatLink = ({ rel, href, type, title }: Link) => ({ rel, href, type: type ?? null, title: title ?? null });
const formatText = ({ value, type, language, base }: Text) => ({
  value,
  type,
  language: language ?? null,
  base: base ?? null,
});

/** Single-entry cache: the items of a feed are converted consecutively. */
let lastFeed = { source: '', uri: '', slug: '' };

export function createCloudEvent({ id, source, foundAt, feed, item }: ItemRecord) {
  if (lastFeed.source !== source) lastFeed = { source, uri: encodeAsUri(source), slug: createFeedSlug(source) };
  const itemToken = createSlugToken(item.id || item.link || item.title || source);
  const author = item.authors[0] ? formatPerson(item.authors[0]) : null;
  const contributors = item.contributors.map(formatPerson);
  const enclosures = item.enclosures.map(({ href, length, type }) => ({
    href,
    length: length ?? null,
    type: type ?? null,
  }));
  return {
    specversion: '1.0' as const,
    id,
    type: EVENT_TYPE,
    source: lastFeed.uri,
    subject: item.id || itemToken,
    time: new Date(foundAt).toISOString(),
    datacontenttype: 'application/json' as const,
    data: {
      feed_slug: lastFeed.slug,
      item: itemToken,
      author,
      publisher: item.publisher ? formatPerson(item.publisher) : null,
      summary: item.summary ? formatText(item.summary) : null,
      title: item.title ? formatText({ value: item.title, type: 'text/plain' }) : null,
      source: {
        author: author?.name ?? author?.email ?? null,
        author_detail: author,
        contributors,
        icon: feed.image ?? null,
        id: item.id ?? null,
        link: feed.link ?? null,
        links: feed.links.map(formatLink),
        logo: feed.image ?? null,
        rights: feed.rights ?? null,
        subtitle: feed.subtitle ?? null,
        title: feed.title ?? null,
        updated: feed.updated ?? null,
      },
      content: item.content.length > 0 ? item.content.map(formatText) : null,
      enclosures: enclosures.length > 0 ? enclosures : null,
      published: item.published ?? null,
      updated: item.updated ?? null,
      created: item.created ?? null,
      expired: item.expired ?? null,
      id: item.id ?? null,
      license: item.license ?? null,
      comments: item.comments ?? null,
      contributors,
      links: item.links.map(formatLink),
    },
  };
}
