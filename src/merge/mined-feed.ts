import { SECOND } from '../common/time.js';
import type { Item, Person, Text } from '../feed/model.js';
import { parseDate } from '../feed/parse/dates.js';
import { cleanText } from '../feed/text.js';
import { resolveReference } from '../url/resolve.js';

type DateInput = Date | string | number;

/** A lenient form of `Item`: every field is optional, and a string body is HTML. */
export type MinedItem = Partial<Omit<Item, 'id' | 'summary' | 'content' | 'authors' | 'published' | 'updated'>> & {
  id?: string | number;
  summary?: Text | string;
  content?: Text[] | string;
  authors?: (Person | string)[];
  /** A number is epoch seconds if below 1e11, and epoch milliseconds otherwise. */
  published?: DateInput;
  updated?: DateInput;
};
export type MinedFeed = { title?: string; items: readonly MinedItem[] };

/** As milliseconds, a smaller number would be before March 1973. */
const MAX_EPOCH_SECONDS = 1e11;
const INVALID_RESULT_MESSAGE = 'the channel must return { items: [{ title, link, published }, …] }';

function normalizeText(value: unknown): string | undefined {
  return cleanText(String(value ?? '')) || undefined;
}

function normalizeDate(input: DateInput | undefined): Date | undefined {
  if (input === undefined || input === null || input === '') return undefined;
  const time = typeof input === 'number' && input < MAX_EPOCH_SECONDS ? input * SECOND : input;
  const date = typeof time === 'string' ? parseDate(time) : new Date(time);
  return date && date.getTime() >= 0 ? date : undefined;
}

function ensureArray<Value>(values: Value | Value[] | undefined): Value[] {
  return Array.isArray(values) ? values : values ? [values] : [];
}

function normalizeMinedItem(mined: MinedItem, base: string): Item {
  if (typeof mined !== 'object' || !mined) throw new Error(INVALID_RESULT_MESSAGE);
  const normalizeBody = (body: Text | string): Text =>
    typeof body === 'object'
      ? { ...body, value: String(body.value ?? '') }
      : { value: `${body}`, type: 'text/html', base };
  const resolveItemUrl = (reference: unknown) => resolveReference(normalizeText(reference), base);
  const normalizePerson = (person: Person | string): Person =>
    typeof person === 'string'
      ? { name: person }
      : { name: normalizeText(person.name), email: normalizeText(person.email), href: resolveItemUrl(person.href) };
  const item: Item = {
    ...mined,
    id: normalizeText(mined.id),
    title: normalizeText(mined.title),
    link: resolveItemUrl(mined.link),
    comments: resolveItemUrl(mined.comments),
    summary: mined.summary ? normalizeBody(mined.summary) : undefined,
    content: ensureArray<Text | string>(mined.content).map(normalizeBody),
    authors: ensureArray(mined.authors).map(normalizePerson),
    contributors: ensureArray(mined.contributors),
    categories: ensureArray(mined.categories).map(String),
    links: ensureArray(mined.links),
    enclosures: ensureArray(mined.enclosures).flatMap(({ href, type, length }) => {
      const url = resolveItemUrl(href);
      return url ? [{ href: url, type: normalizeText(type), length: Number(length) || undefined }] : [];
    }),
    durationSeconds: Math.round(Number(mined.durationSeconds)) || undefined,
    image: resolveItemUrl(mined.image),
    thumbnail: resolveItemUrl(mined.thumbnail),
    published: normalizeDate(mined.published),
    updated: normalizeDate(mined.updated),
  };
  return item;
}

/** Normalizes the result of user code to the feed parser's types, so that bad values cannot break a category. */
export function normalizeMinedFeed(mined: MinedFeed | undefined, base: string): { title?: string; items: Item[] } {
  if (!Array.isArray(mined?.items)) throw new Error(INVALID_RESULT_MESSAGE);
  return { title: normalizeText(mined.title), items: mined.items.map((item) => normalizeMinedItem(item, base)) };
}
