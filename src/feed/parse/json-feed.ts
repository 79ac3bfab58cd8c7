import type { Enclosure, Feed, Item, Link, Person, Text } from '../model.js';
import { cleanText, titleToText } from '../text.js';
import { parseDate } from './dates.js';
import { deduplicate, parseNonNegativeInteger } from './field-readers.js';
import { detectFullText, FULL_TEXT_SAMPLE_SIZE, type ItemBody } from './full-text.js';
import { BadFeedError, checkLimit, ExpansionBudget, MAX_FIELD_LENGTH } from './limits.js';

type JsonObject = Record<string, unknown>;
type ParseContext = { base: string | undefined; expansion: ExpansionBudget };

// `version` is required, but a truncated or handwritten feed may lack it.
const SIGNATURE = /"version"\s*:\s*"[^"]{0,20}jsonfeed\.org|"(?:home_page_url|feed_url)"\s*:/;

const isObject = (value: unknown): value is JsonObject => typeof value === 'object' && !!value && !Array.isArray(value);
const toArray = (value: unknown): unknown[] => (Array.isArray(value) ? value : [value]);
const toText = (value: unknown) => (typeof value === 'string' || typeof value === 'number' ? String(value) : '');
const readLine = (value: unknown) => cleanText(toText(value).slice(0, MAX_FIELD_LENGTH)) || undefined;
const readTitle = (value: unknown) => titleToText(readLine(value) ?? '') || undefined;
const readUrl = (value: unknown, { base, expansion }: ParseContext) => expansion.resolve(toText(value), base);

/** Returns undefined if `text` is not a JSON Feed. */
export function parseJsonFeed(text: string, base: string | undefined): Feed | undefined {
  if (!SIGNATURE.test(text)) return undefined;
  checkJsonLimits(text);
  const json = parseJson(text);
  if (!json) throw new BadFeedError('the JSON is malformed');
  if (!(toText(json.version).includes('jsonfeed.org') || (json.title && Array.isArray(json.items)))) return undefined;
  const items = toArray(json.items).filter(isObject);
  checkLimit(items.length, 'items');
  const context = { base, expansion: new ExpansionBudget() };
  const entries = items.map((item) => readItem(item, context));
  const authors = readAuthors(json, context);
  context.expansion.inheritAuthors(entries, authors);
  const hub = toArray(json.hubs)
    .filter(isObject)
    .find(({ type }) => /^(?:websub|pubsubhubbub)$/i.test(toText(type)))?.url;
  return {
    format: 'json',
    version: readVersion(json.version),
    title: readTitle(json.title),
    subtitle: readTitle(json.description),
    language: readLine(json.language),
    link: readUrl(json.home_page_url, context),
    links: readLinks({ alternate: json.home_page_url, self: json.feed_url, next: json.next_url, hub }, context),
    categories: [],
    image: readUrl(json.icon ?? json.favicon, context),
    author: authors.find(({ name }) => name)?.name,
    hasFullText: detectFullText(entries.slice(0, FULL_TEXT_SAMPLE_SIZE).map(getBodies)),
    skipHours: [],
    skipDays: [],
    isAdult: false,
    items: entries,
  };
}

function readVersion(url: unknown): string | undefined {
  const [, major, minor = '0'] = /\/version\/(\d)(?:\.(\d))?/.exec(toText(url)) ?? [];
  return major && `${major}.${minor}`;
}

function getBodies({ content }: Item): ItemBody[] {
  return content.map(({ value }) => ({ kind: 'content', length: value.length, decode: () => value }));
}

/** Checks the limits before JSON.parse, which would allocate gigabytes for a document of brackets. */
function checkJsonLimits(text: string): void {
  let depth = 0;
  let valueCount = 0;
  let isInString = false;
  for (let index = 0; index < text.length; index++) {
    const character = text[index];
    if (character === '"') isInString = !isInString;
    else if (character === '\\') index++;
    else if (isInString) continue;
    else if (character === '[' || character === '{') {
      checkLimit(++depth, 'levels of nested elements');
      checkLimit(++valueCount, 'elements');
    } else if (character === ']' || character === '}') depth--;
    else if (character === ',') checkLimit(++valueCount, 'elements');
  }
}

function parseJson(text: string): JsonObject | undefined {
  try {
    // Templates often leave raw line breaks in strings, and a space is harmless anywhere else.
    // biome-ignore lint/suspicious/noControlCharactersInRegex: these are what it replaces
    const json: unknown = JSON.parse(text.replace(/[\0-\x1f]/g, ' '));
    return isObject(json) ? json : undefined;
  } catch {
    return undefined;
  }
}

function readItem(item: JsonObject, context: ParseContext): Item {
  const { base, expansion } = context;
  const readBody = (value: unknown, type: Text['type']): Text[] => {
    if (!toText(value)) return [];
    expansion.add(base?.length ?? 0);
    return [{ value: toText(value), type, language: readLine(item.language), base }];
  };
  const links = readLinks({ alternate: item.url, related: item.external_url }, context);
  const attachments = toArray(item.attachments).filter(isObject);
  const published = parseDate(toText(item.date_published));
  return {
    id: readLine(item.id),
    link: links[0]?.href ?? expansion.resolve(toText(item.id), undefined),
    title: readTitle(item.title),
    summary: readBody(item.summary, 'text/plain')[0],
    content: [...readBody(item.content_html, 'text/html'), ...readBody(item.content_text, 'text/plain')],
    authors: readAuthors(item, context),
    contributors: [],
    categories: deduplicate(toArray(item.tags).flatMap((tag) => readTitle(tag) ?? [])),
    links,
    enclosures: attachments.flatMap((attachment) => readEnclosure(attachment, context) ?? []),
    durationSeconds: attachments
      .map(({ duration_in_seconds }) => Math.round(Number(toText(duration_in_seconds))))
      .find((seconds) => seconds > 0),
    image: readUrl(item.image, context),
    published,
    publishedText: published && readLine(item.date_published),
    updated: parseDate(toText(item.date_modified)),
  };
}

function readLinks(byRel: JsonObject, context: ParseContext): Link[] {
  return Object.entries(byRel).flatMap(([rel, reference]) => {
    const href = readUrl(reference, context);
    return href ? [{ href, rel }] : [];
  });
}

function readAuthors({ authors, author }: JsonObject, context: ParseContext): Person[] {
  return toArray(authors ?? author)
    .map((entry) =>
      isObject(entry) ? { name: readLine(entry.name), href: readUrl(entry.url, context) } : { name: readLine(entry) },
    )
    .filter(({ name, href }) => name || href);
}

function readEnclosure(attachment: JsonObject, context: ParseContext): Enclosure | undefined {
  const href = readUrl(attachment.url, context);
  return href
    ? {
        href,
        type: readLine(attachment.mime_type),
        length: parseNonNegativeInteger(readLine(attachment.size_in_bytes)),
      }
    : undefined;
}
