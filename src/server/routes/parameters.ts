import type { Context } from 'hono';
import { HTTPException } from 'hono/http-exception';
import { UsageError } from '../../common/errors.js';
import type { CatalogFilter, Subscription } from '../../search/filter.js';
import { buildFeedQuery } from '../../search/query-builder.js';
import type { AppEnv } from '../middleware/access-control.js';
import { getUrlWithoutToken } from '../middleware/owner.js';
import { readBody } from '../middleware/request-limits.js';

/** Parses all values of the parameter `name` into one. */
type ParameterParser<Value> = (values: string[], name: string) => Value;
type ParameterParsers = Record<string, ParameterParser<unknown>>;
type ParsedParameters<Table extends ParameterParsers> = { [Name in keyof Table]?: ReturnType<Table[Name]> };

const TRUE_PATTERN = /^(?:true|t|yes|y|1|on|enabled)$/i;
const FALSE_PATTERN = /^(?:false|f|no|n|0|off|disabled)$/i;
const FORM_TYPE = 'application/x-www-form-urlencoded';
const MAX_FORM_FIELDS = 20_000;
const MAX_LIKE_TEXT_LENGTH = 200;

export const parseList: ParameterParser<string[]> = (values) => values;

export const parseString: ParameterParser<string> = ([value = '', ...others], name) => {
  if (others.some((other) => other !== value)) throw new UsageError(`${name} may be given only once`);
  return value;
};

export const parseBoolean: ParameterParser<boolean> = (values, name) => {
  const value = parseString(values, name);
  if (!TRUE_PATTERN.test(value) && !FALSE_PATTERN.test(value))
    throw new UsageError(`invalid ${name} "${value.slice(0, 60)}": expected true or false`);
  return TRUE_PATTERN.test(value);
};

export function createIntegerParser(min: number, max = Number.MAX_SAFE_INTEGER): ParameterParser<number> {
  return (values, name) => {
    const value = Number(parseString(values, name));
    if (Number.isInteger(value) && value >= min && value <= max) return value;
    const range = max === Number.MAX_SAFE_INTEGER ? `of at least ${min}` : `from ${min} to ${max}`;
    throw new UsageError(`invalid ${name} "${parseString(values, name).slice(0, 60)}": expected an integer ${range}`);
  };
}

/**
 * A `like` value is a URL, optionally followed by a space and the feed's text, so the feed need not be in the catalog.
 */
export function formatLikeValue({ href, title = '', description = '' }: Subscription): string {
  return `${href.replace(/\s/g, encodeURIComponent)} ${title} ${description}`.slice(
    0,
    href.length + MAX_LIKE_TEXT_LENGTH,
  );
}

const parseLikeValues: ParameterParser<(string | Subscription)[]> = (values) =>
  values.map((value) => {
    const spaceIndex = value.indexOf(' ');
    return spaceIndex < 0 ? value : { href: value.slice(0, spaceIndex), title: value.slice(spaceIndex + 1) };
  });

export const FILTER_PARAMETERS = {
  search: parseString,
  related: parseBoolean,
  like: parseLikeValues,
  language: parseList,
  kind: parseList,
  tag: parseList,
  frequency: parseList,
  live: parseBoolean,
  state: parseList,
  activeWithin: parseString,
  addedSince: parseString,
  adult: parseBoolean,
};

async function readForm(context: Context<AppEnv>, parsers: ParameterParsers): Promise<URLSearchParams> {
  const text = String(await readBody(context));
  const mediaType = context.req.header('content-type')?.split(';')[0]?.trim().toLowerCase();
  // `fetch` labels a string body as text/plain.
  if (text && mediaType && mediaType !== FORM_TYPE && mediaType !== 'text/plain')
    throw new HTTPException(415, { message: `the request body must be ${FORM_TYPE}` });
  if (text.split('&', MAX_FORM_FIELDS + 1).length > MAX_FORM_FIELDS)
    throw new HTTPException(413, { message: `the form has more than ${MAX_FORM_FIELDS} fields` });
  const form = new URLSearchParams(text);
  // Any other format, such as JSON with a wrong Content-Type, parses as an unknown name with an empty value.
  const unknownName = form.keys().find((name) => !Object.hasOwn(parsers, name));
  if (unknownName !== undefined)
    throw new UsageError(`unknown parameter "${unknownName.slice(0, 60)}"; the request body must be ${FORM_TYPE}`);
  return form;
}

/** Parses the query string and the POST form. An empty value counts as absent, since forms submit empty fields. */
export async function parseParameters<Table extends ParameterParsers>(
  context: Context<AppEnv>,
  parsers: Table,
  { ignoresUnknown = false } = {},
): Promise<ParsedParameters<Table>> {
  const form = context.req.method === 'POST' ? await readForm(context, parsers) : [];
  const valuesByName = new Map<string, string[]>();
  for (const [name, value] of [...getUrlWithoutToken(context).searchParams, ...form]) {
    if (value.includes('\0')) throw new UsageError(`${name} contains a NUL character`);
    if (value) valuesByName.getOrInsertComputed(name, () => []).push(value);
  }
  const values: Record<string, unknown> = {};
  for (const [name, texts] of valuesByName) {
    if (Object.hasOwn(parsers, name)) values[name] = parsers[name]?.(texts, name);
    else if (!ignoresUnknown) throw new UsageError(`unknown parameter "${name.slice(0, 60)}"`);
  }
  return values as ParsedParameters<Table>;
}

/** Validates the filter of a request. Unlike in a command, `adult` defaults to false. */
export function validateFilter(
  parameters: ParsedParameters<typeof FILTER_PARAMETERS> & { sort?: string; limit?: number },
): CatalogFilter {
  const filter = { adult: false, ...parameters } as CatalogFilter;
  buildFeedQuery(filter, Date.now());
  return filter;
}
