import { isUtf8 } from 'node:buffer';
import type { Link, Person, Text } from '../model.js';
import { cleanText, decodeEntities, htmlToText, titleToText } from '../text.js';
import { parseDate } from './dates.js';
import { checkLimit } from './limits.js';
import type { Element, XmlDocument } from './xml-document.js';

const MAX_KEYWORDS = 100;
const NO_ELEMENTS: readonly Element[] = [];
const EMAIL = /(?:mailto:)?(?<![\w.+-])([\w.+-]{1,64}@[\w-]{1,63}(?:\.[\w-]{1,63}){1,8})/;
const XHTML_WRAPPER = /^<(?:([\w.-]+):)?div(?:\s[^<>]*)?(?:\/>|>(.*)<\/(?:\1:)?div>)$/s;
const TAG_PREFIX = /(<\/?)([\w.-]+):/g;
/** Atom content is base64-encoded unless its media type is text or XML. */
const TEXT_TYPE = /^text\/|[/+]xml\b|html|^[^/]*$/;
const BASE64 = /^[A-Za-z\d+/\s]+(?:=\s*){0,2}$/;
const REGISTERED_RELATION = 'http://www.iana.org/assignments/relation/';

/** The child elements of a channel, item or person, indexed by key. */
export class ElementFields {
  private readonly byKey = new Map<string, Element[]>();
  private count = 0;

  constructor(
    readonly xml: XmlDocument,
    elements: readonly Element[] = [],
  ) {
    for (const element of elements) this.add(element);
  }

  add(element: Element): void {
    checkLimit(++this.count, 'fields in one element');
    const sameKeyElements = this.byKey.get(element.key);
    if (sameKeyElements) sameKeyElements.push(element);
    else this.byKey.set(element.key, [element]);
  }

  has(key: string): boolean {
    return this.byKey.has(key);
  }

  getChildFields(element: Element): ElementFields {
    return new ElementFields(this.xml, this.xml.getChildren(element));
  }

  /** Returns the first truthy result of `read`, trying `keys` in order. */
  readFirst<Value>(keys: readonly string[], read: FieldReader<Value>): Value | undefined {
    for (const key of keys) {
      for (const element of this.byKey.get(key) ?? NO_ELEMENTS) {
        const value = read(element, this);
        if (value) return value;
      }
    }
    return undefined;
  }

  /** Returns every truthy result of `read` for `keys`. */
  readAll<Value>(keys: readonly string[], read: FieldReader<Value>): Value[] {
    const values: Value[] = [];
    for (const key of keys) {
      for (const element of this.byKey.get(key) ?? NO_ELEMENTS) {
        const value = read(element, this);
        if (value) values.push(value);
      }
    }
    return values;
  }
}

export type FieldReader<Value> = (element: Element, fields: ElementFields) => Value | undefined;

export const readLine: FieldReader<string> = (element, { xml }) => cleanText(xml.text(element));

export const readChildren: FieldReader<ElementFields> = (element, fields) => fields.getChildFields(element);

export const readTitle: FieldReader<string> = (element, { xml }) => {
  const type = xml.attribute(element, 'type');
  if (type === 'xhtml') return htmlToText(unwrapXhtml(xml.source(element)));
  return type === 'text' ? cleanText(decodeEntities(xml.text(element))) : titleToText(xml.text(element));
};

export const readDate: FieldReader<{ value: Date; text: string }> = (element, { xml }) => {
  const text = xml.text(element);
  const parsed = parseDate(text, element.scope.language ?? xml.language);
  return parsed && { value: parsed, text };
};

/** Reads a URL from `href`, `url`, `rdf:resource` or the element's text. */
export const readUrl: FieldReader<string> = (element, { xml }) => {
  const attributeValue =
    xml.attribute(element, 'href') ?? xml.attribute(element, 'url') ?? xml.attribute(element, 'rdf:resource');
  // URLs are often entity-escaped even inside CDATA.
  const reference = attributeValue ?? (element.hasMarkup ? undefined : xml.text(element).replaceAll('&amp;', '&'));
  return xml.expansion.resolve(reference, element.scope.base);
};

export function getLinkRelation(element: Element, xml: XmlDocument): string {
  return xml.attribute(element, 'rel')?.toLowerCase().replace(REGISTERED_RELATION, '') ?? 'alternate';
}

export const readLink: FieldReader<Link> = (element, fields) => {
  const href = readUrl(element, fields);
  if (!href) return undefined;
  const { xml } = fields;
  const rel = getLinkRelation(element, xml);
  return { href, rel, type: xml.attribute(element, 'type'), title: xml.attribute(element, 'title') };
};

/** Returns the alternate link in `links`, preferring one of an HTML type. */
export function findPageUrl(links: readonly Link[]): string | undefined {
  const alternates = links.filter(({ rel }) => rel === 'alternate');
  return (alternates.find(({ type }) => !type || type.includes('html')) ?? alternates[0])?.href;
}

const readCategory: FieldReader<string> = (element, { xml }) =>
  titleToText(xml.attribute(element, 'term') ?? xml.attribute(element, 'text') ?? xml.text(element));

const readKeywords: FieldReader<string[]> = (element, fields) =>
  readLine(element, fields)
    ?.split(',', MAX_KEYWORDS)
    .map((keyword) => keyword.trim())
    .filter(Boolean);

const readPodcastCategories: FieldReader<string[]> = (element, { xml }) =>
  [element, ...xml.getChildren(element)].flatMap((categoryElement) => xml.attribute(categoryElement, 'text') ?? []);

export function readCategories(fields: ElementFields): string[] {
  const categories = fields.readAll(['category', 'dc:subject', 'atom:category', 'media:category'], readCategory);
  for (const names of fields.readAll(['itunes:category'], readPodcastCategories)) categories.push(...names);
  categories.push(...(fields.readFirst(['itunes:keywords'], readKeywords) ?? []));
  return deduplicate(categories);
}

/** Reads an Atom person construct, or RSS's "jo@example.com (Jo)" and its variants. */
export const readPerson: FieldReader<Person> = (element, fields) => {
  const parts = element.hasMarkup ? fields.getChildFields(element) : undefined;
  const name = parts?.readFirst(['name', 'atom:name', 'itunes:name'], readTitle);
  const email = parts?.readFirst(['email', 'atom:email', 'itunes:email'], readLine);
  const href = parts?.readFirst(['uri', 'atom:uri', 'url'], readUrl);
  if (name || email || href) return { name, email, href };
  const text = readTitle(element, fields);
  const match = text?.includes('@') && EMAIL.exec(text);
  if (!text || !match) return text ? { name: text } : undefined;
  const rest = cleanText(text.replace(match[0], '').replace(/<>|\(\)/, ''));
  return { name: rest.replace(/^\((.*)\)$|^"(.*)"$/, '$1$2') || undefined, email: match[1] };
};

/** Removes the wrapping `div` and its namespace prefix from Atom XHTML content. */
function unwrapXhtml(source: string): string {
  const [wrapped, prefix, content = ''] = XHTML_WRAPPER.exec(source) ?? [];
  if (!wrapped) return source;
  return (
    prefix ? content.replace(TAG_PREFIX, (tag, start, tagPrefix) => (tagPrefix === prefix ? start : tag)) : content
  ).trim();
}

/** Returns an empty string for binary content, such as an image. */
function decodeBase64Text(encoded: string): string {
  const bytes = Buffer.from(encoded, 'base64');
  return isUtf8(bytes) && !bytes.includes(0) ? bytes.toString() : '';
}

export function createBodyReader(defaultType: Text['type']): FieldReader<Text> {
  return (element, { xml }) => {
    const declared = xml.attribute(element, 'type')?.toLowerCase();
    const mode = xml.attribute(element, 'mode');
    let type = defaultType;
    if (declared?.includes('xhtml') && element.hasMarkup) type = 'application/xhtml+xml';
    else if (declared?.includes('html') || element.hasMarkup) type = 'text/html';
    else if (declared) type = 'text/plain';
    // In content with real tags, `&lt;` is a literal character and must stay escaped.
    const source = element.hasMarkup ? xml.source(element, Infinity) : undefined;
    let value = source && !source.includes('<![CDATA[') ? source : xml.text(element, Infinity);
    if (mode === 'base64') value = Buffer.from(value, 'base64').toString();
    else if (declared && !TEXT_TYPE.test(declared) && BASE64.test(value)) value = decodeBase64Text(value);
    if (type === 'application/xhtml+xml') value = unwrapXhtml(value);
    const { language, base } = element.scope;
    xml.expansion.add((language?.length ?? 0) + (base?.length ?? 0));
    return value ? { value, type, language, base } : undefined;
  };
}

export function parseNonNegativeInteger(text: string | undefined): number | undefined {
  return text && /^\d{1,15}$/.test(text) ? Number(text) : undefined;
}

export function deduplicate<Value>(values: Value[]): Value[] {
  return values.length > 1 ? [...new Set(values)] : values;
}
