import type { Enclosure, Item, Link, Text } from '../model.js';
import {
  createBodyReader,
  type ElementFields,
  type FieldReader,
  findPageUrl,
  getLinkRelation,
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
import type { ItemBody } from './full-text.js';
import type { Element } from './xml-document.js';

const readHtmlBody = createBodyReader('text/html');
const readPlainBody = createBodyReader('text/plain');
const HTML_SUMMARY_KEYS = ['description', 'dc:description'];
const PLAIN_SUMMARY_KEYS = ['summary', 'atom:summary', 'itunes:summary', 'media:description'];
const HTML_CONTENT_KEYS = ['content:encoded', 'fullitem', 'body', 'xhtml:body'];
const PLAIN_CONTENT_KEYS = ['content', 'atom:content'];
const ENCLOSURE_KEYS = ['enclosure', 'media:content'];

export function readItem(element: Element, fields: ElementFields, includesBodies: boolean): Item {
  const { xml } = fields;
  for (const group of fields.readAll(['media:group'], (group) => xml.getChildren(group))) {
    for (const media of group) fields.add(media);
  }
  const title = fields.readFirst(['title', 'dc:title', 'atom:title', 'itunes:title', 'media:title'], readTitle);
  const links = fields.readAll(['link', 'atom:link'], readLink);
  const link =
    fields.readFirst(['feedburner:origlink'], readUrl) ??
    findPageUrl(links) ??
    fields.readFirst(['guid', 'id'], readPermalink);
  if (link && !links.some(({ href }) => href === link)) links.unshift({ href: link, rel: 'alternate' });
  const published = fields.readFirst(
    ['pubdate', 'published', 'issued', 'atom:published', 'dc:date', 'dc:issued'],
    readDate,
  );
  // An untitled item needs its body for a headline.
  const hasBodies = includesBodies || !title;
  return {
    id: fields.readFirst(['guid', 'id', 'atom:id'], readLine) ?? xml.attribute(element, 'rdf:about'),
    link,
    title,
    summary: hasBodies ? readSummary(fields) : undefined,
    content: hasBodies ? readContent(fields) : [],
    authors: includesBodies ? readAuthors(fields) : [],
    contributors: includesBodies
      ? fields.readAll(['contributor', 'atom:contributor', 'dc:contributor'], readPerson)
      : [],
    publisher: includesBodies ? fields.readFirst(['dc:publisher'], readPerson) : undefined,
    categories: readCategories(fields),
    links,
    enclosures: readEnclosures(
      fields,
      links.some(({ rel }) => rel === 'enclosure'),
    ),
    durationSeconds: includesBodies ? fields.readFirst(['itunes:duration', 'media:content'], readDuration) : undefined,
    image: includesBodies ? fields.readFirst(['itunes:image'], readUrl) : undefined,
    thumbnail: includesBodies ? readThumbnail(fields) : undefined,
    comments: includesBodies ? readCommentsUrl(fields, links) : undefined,
    license: fields.readFirst(['cc:license'], readUrl) ?? links.find(({ rel }) => rel === 'license')?.href,
    isReply: fields.has('thr:in-reply-to') || undefined,
    published: published?.value,
    publishedText: published?.text,
    updated: fields.readFirst(['updated', 'modified', 'atom:updated', 'dc:modified'], readDate)?.value,
    created: fields.readFirst(['created', 'dc:created'], readDate)?.value,
    expired: fields.readFirst(['expirationdate'], readDate)?.value,
  };
}

function readCommentsUrl(fields: ElementFields, links: readonly Link[]): string | undefined {
  const replies = links.find(({ rel, type }) => rel === 'replies' && type === 'text/html');
  return fields.readFirst(['comments'], readUrl) ?? replies?.href;
}

/** Reads seconds, `MM:SS` or `HH:MM:SS`. */
const readDuration: FieldReader<number> = (element, { xml }) => {
  const text = (element.key === 'media:content' ? xml.attribute(element, 'duration') : xml.text(element)) ?? '';
  if (!/^\d{1,7}(?::\d{1,2}){0,2}(?:\.\d+)?$/.test(text)) return undefined;
  return Math.round(text.split(':').reduce((total, part) => total * 60 + Number(part), 0)) || undefined;
};

function readThumbnail(fields: ElementFields): string | undefined {
  return (
    fields.readFirst(['media:thumbnail'], readUrl) ??
    fields.readFirst(['media:content'], (media) => fields.getChildFields(media).readFirst(['media:thumbnail'], readUrl))
  );
}

export function readAuthors(fields: ElementFields) {
  const authors = fields.readAll(['author', 'dc:creator', 'dc:author', 'atom:author'], readPerson);
  if (authors.length > 0) return authors;
  // An Atom entry that was copied from another feed has that feed's authors.
  const sourceAuthors = fields
    .readFirst(['source', 'atom:source'], readChildren)
    ?.readAll(['author', 'atom:author'], readPerson);
  return sourceAuthors?.length ? sourceAuthors : fields.readAll(['itunes:author', 'managingeditor'], readPerson);
}

const readPermalink: FieldReader<string> = (element, { xml }) =>
  xml.attribute(element, 'ispermalink')?.toLowerCase() === 'false'
    ? undefined
    : xml.expansion.resolve(xml.text(element), undefined);

function readSummary(fields: ElementFields): Text | undefined {
  return fields.readFirst(HTML_SUMMARY_KEYS, readHtmlBody) ?? fields.readFirst(PLAIN_SUMMARY_KEYS, readPlainBody);
}

function readContent(fields: ElementFields): Text[] {
  return [...fields.readAll(HTML_CONTENT_KEYS, readHtmlBody), ...fields.readAll(PLAIN_CONTENT_KEYS, readPlainBody)];
}

/** Returns the item's first content and first summary, without decoding them. */
export function locateBodies(fields: ElementFields): ItemBody[] {
  const locateBody = (kind: ItemBody['kind'], keys: string[]) =>
    fields.readFirst(keys, (element, { xml }) => {
      const length = element.end - element.tag.end;
      return length > 0 ? [{ kind, length, decode: () => xml.text(element) }] : undefined;
    }) ?? [];
  return [
    ...locateBody('content', [...HTML_CONTENT_KEYS, ...PLAIN_CONTENT_KEYS]),
    ...locateBody('summary', [...HTML_SUMMARY_KEYS, ...PLAIN_SUMMARY_KEYS]),
  ];
}

const readEnclosure: FieldReader<Enclosure> = (element, fields) => {
  const { xml } = fields;
  if (element.key.endsWith('link') && getLinkRelation(element, xml) !== 'enclosure') return undefined;
  const href = readUrl(element, fields);
  const length = parseNonNegativeInteger(xml.attribute(element, 'length') ?? xml.attribute(element, 'filesize'));
  return href ? { href, type: xml.attribute(element, 'type'), length } : undefined;
};

function readEnclosures(fields: ElementFields, hasEnclosureLink: boolean): Enclosure[] {
  const enclosures = fields.readAll(
    hasEnclosureLink ? ['link', 'atom:link', ...ENCLOSURE_KEYS] : ENCLOSURE_KEYS,
    readEnclosure,
  );
  if (enclosures.length < 2) return enclosures;
  const seen = new Set<string>();
  return enclosures.filter(({ href }) => !seen.has(href) && seen.add(href));
}
