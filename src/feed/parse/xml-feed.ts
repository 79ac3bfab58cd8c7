import type { Feed, FeedFormat, Item, ParseOptions } from '../model.js';
import {
  deduplicate,
  ElementFields,
  type FieldReader,
  findPageUrl,
  parseNonNegativeInteger,
  readCategories,
  readChildren,
  readDate,
  readLine,
  readLink,
  readPerson,
  readTitle,
  readUrl,
} from './field-readers.js';
import { detectFullText, FULL_TEXT_SAMPLE_SIZE, type ItemBody } from './full-text.js';
import { BadFeedError, checkLimit } from './limits.js';
import type { Scope } from './namespaces.js';
import { type Element, XmlDocument } from './xml-document.js';
import { locateBodies, readAuthors, readItem } from './xml-item.js';

const WEEKDAYS = ['sun', 'mon', 'tue', 'wed', 'thu', 'fri', 'sat'];
const MAX_RECOMMENDATION_COUNT = 100;
const MAX_LANGUAGE_LENGTH = 64;
const AUTHOR_KEYS = ['author', 'atom:author', 'itunes:author', 'dc:creator', 'dc:author', 'managingeditor'];
const ITEM_END = /(?:^|:)(?:item|entry|channel)$/;

type FeedParts = {
  channel: ElementFields;
  scope: Scope;
  items: Item[];
  sampledBodies: ItemBody[][];
  hasChannel: boolean;
};

/** Parses the feed whose root element is the first in `utf8`. Returns undefined if it is not a feed. */
export function parseXmlFeed(utf8: Buffer, format: FeedFormat, options: ParseOptions, base?: string): Feed | undefined {
  const xml = new XmlDocument(utf8);
  const rootTag = xml.nextTag();
  if (typeof rootTag !== 'object') return undefined;
  const root = xml.openElement(rootTag, { prefixes: new Map(), base });
  if (format === 'atom' || root.key.startsWith('atom:')) xml.setDefaultPrefix('atom:');
  const parts = readParts(xml, root, options.bodies !== false);
  const feed = readChannel(format, readVersion(format, root, xml), parts);
  if (parts.hasChannel || feed.items.length > 0 || root.key === 'atom:feed') return feed;
  // RDF describes many things besides feeds, and other formats have a <feed> too.
  if (format !== 'rdf' && feed.title) return feed;
  if (format === 'rss') throw new BadFeedError('the feed has no channel');
  return undefined;
}

/** Accepts items at any depth. An unclosed item ends where the next begins. */
function readParts(xml: XmlDocument, root: Element, includesBodies: boolean): FeedParts {
  const parts: FeedParts = {
    channel: new ElementFields(xml),
    scope: root.scope,
    items: [],
    sampledBodies: [],
    hasChannel: false,
  };
  let item: { element: Element; fields: ElementFields } | undefined;
  const endItem = (isClosed: boolean) => {
    if (!item) return;
    const parsedItem = readItem(item.element, item.fields, includesBodies);
    if (isClosed || parsedItem.id || parsedItem.link || parsedItem.title) parts.items.push(parsedItem);
    if (parts.sampledBodies.length < Math.min(parts.items.length, FULL_TEXT_SAMPLE_SIZE))
      parts.sampledBodies.push(locateBodies(item.fields));
    checkLimit(parts.items.length, 'items');
    item = undefined;
  };
  for (let tag = xml.nextTag(); tag; tag = xml.nextTag()) {
    if (typeof tag === 'string') {
      if (ITEM_END.test(tag)) endItem(true);
      // Content after the root element is a cache comment, an error page or a second copy of the feed.
      else if (tag === root.tag.name) break;
      continue;
    }
    const element = xml.openElement(tag, item?.element.scope ?? parts.scope);
    if (element.key === 'item' || element.key === 'entry') {
      endItem(false);
      item = { element, fields: new ElementFields(xml) };
      if (tag.isEmpty) endItem(false);
    } else if (element.key === 'channel') {
      if (!parts.hasChannel) parts.scope = element.scope;
      parts.hasChannel = true;
    } else if (xml.closeElement(element)) {
      (item?.fields ?? parts.channel).add(element);
      if (element.key === 'language') xml.language ??= xml.text(element, MAX_LANGUAGE_LENGTH);
    }
  }
  endItem(false);
  return parts;
}

/** RSS and Atom 0.3 have a `version` attribute. Atom 1.0 and the RDF formats differ only in their namespace. */
function readVersion(format: FeedFormat, root: Element, xml: XmlDocument): string | undefined {
  const namespace = xml.attribute(root, 'xmlns') ?? '';
  if (format === 'rdf') return namespace.includes('netscape.com') ? '0.90' : '1.0';
  const declared = /^\d\.\d{1,2}/.exec(xml.attribute(root, 'version') ?? '')?.[0];
  if (format === 'rss') return declared;
  return namespace.includes('purl.org/atom') ? (declared ?? '0.3') : '1.0';
}

function readChannel(
  format: FeedFormat,
  version: string | undefined,
  { channel, scope, items, sampledBodies }: FeedParts,
): Feed {
  const links = channel.readAll(['link', 'atom:link'], readLink);
  const updated = channel.readFirst(
    ['lastbuilddate', 'updated', 'modified', 'atom:updated', 'dc:modified', 'pubdate', 'dc:date'],
    readDate,
  );
  if (format === 'atom') channel.xml.expansion.inheritAuthors(items, readAuthors(channel));
  const readList = (list: string, key: string) =>
    channel.readFirst([list], readChildren)?.readAll([key], readLine) ?? [];
  const hours = readList('skiphours', 'hour').map(Number);
  const days = readList('skipdays', 'day').map((day) => WEEKDAYS.indexOf(day.slice(0, 3).toLowerCase()));
  return {
    format,
    version,
    title: channel.readFirst(['title', 'dc:title', 'atom:title', 'itunes:title'], readTitle),
    subtitle: channel.readFirst(
      ['description', 'subtitle', 'tagline', 'dc:description', 'atom:subtitle', 'itunes:subtitle', 'itunes:summary'],
      readTitle,
    ),
    language: channel.readFirst(['language', 'dc:language'], readLine) ?? scope.language,
    link: findPageUrl(links),
    links,
    categories: readCategories(channel),
    rights: channel.readFirst(['copyright', 'rights', 'dc:rights'], readTitle),
    image:
      channel.readFirst(['image'], (image) => channel.getChildFields(image).readFirst(['url'], readUrl)) ??
      channel.readFirst(['logo', 'itunes:image', 'icon'], readUrl),
    generator: channel.readFirst(['generator'], readLine) ?? channel.readFirst(['admin:generatoragent'], readUrl),
    author: channel.readFirst(AUTHOR_KEYS, (element, fields) => readPerson(element, fields)?.name),
    podcastGuid: channel.readFirst(['podcast:guid'], readLine),
    hasFullText: detectFullText(sampledBodies),
    updated: updated?.value,
    updatedText: updated?.text,
    updatePeriod: channel.readFirst(['sy:updateperiod'], readLine),
    updateFrequency: channel.readFirst(['sy:updatefrequency'], readLine),
    ttlMinutes: parseNonNegativeInteger(channel.readFirst(['ttl'], readLine)),
    // Older versions of RSS count hours from 1 to 24.
    skipHours: deduplicate(
      hours.filter((hour) => Number.isInteger(hour) && hour >= 0 && hour <= 24).map((hour) => hour % 24),
    ),
    skipDays: deduplicate(days.filter((day) => day >= 0)),
    isAdult: channel.readFirst(['media:rating', 'media:adult', 'rating'], readAdultRating) ?? false,
    isUnlisted: channel.readFirst(['itunes:block', 'podcast:block'], readBlockFlag),
    newFeedUrl: channel.readFirst(['itunes:new-feed-url'], readAbsoluteUrl),
    blogrolls: limitRecommendations([
      ...channel.readAll(['source:blogroll'], readUrl),
      ...links.filter(({ rel }) => rel === 'blogroll').map(({ href }) => href),
    ]),
    podroll: limitRecommendations(
      channel.readFirst(['podcast:podroll'], readChildren)?.readAll(['podcast:remoteitem'], readRemoteFeedUrl),
    ),
    items,
  };
}

const readAdultRating: FieldReader<boolean> = (element, { xml }) =>
  /^(?:adult|true|nc-17|x{1,3})$|^RTA-5042/i.test(xml.text(element));

/** A block with an `id` applies only to that podcast directory. */
const readBlockFlag: FieldReader<boolean> = (element, { xml }) =>
  !xml.attribute(element, 'id') && xml.text(element).toLowerCase() === 'yes';

const readAbsoluteUrl: FieldReader<string> = (element, fields) =>
  /^https?:/i.test(fields.xml.text(element)) ? readUrl(element, fields) : undefined;

const readRemoteFeedUrl: FieldReader<string> = (element, { xml }) =>
  xml.expansion.resolve(xml.attribute(element, 'feedurl'), element.scope.base);

function limitRecommendations(hrefs: string[] = []): string[] | undefined {
  return hrefs.length > 0 ? deduplicate(hrefs).slice(0, MAX_RECOMMENDATION_COUNT) : undefined;
}
