import { UsageError } from '../common/errors.js';
import { cleanText } from '../feed/text.js';

export type TitleOptions = {
  /** Such as `{{sym}} {{cmd_name__upcase}} {{separator}} {{title_item}}`. */
  template: string;
  /** Extends or overrides the symbols `web`, `video` and `custom`. */
  symbols?: Record<string, string>;
  separator?: string;
  /** In Unicode code points, including `ending`. */
  maxLength?: number;
  /** Suffix of a truncated title. */
  ending?: string;
};

/** The source and channel of an item. */
export type ItemOrigin = { name: string; feedTitle?: string; channel: { name: string; symbol: string } };
export type TitleFormatter = (title: string, origin: ItemOrigin) => string;

const DEFAULT_SYMBOLS = { web: '🤖', video: '👾', custom: '⚙️' };
const FILTERS = new Map<string, (text: string) => string>([
  ['upcase', (text) => text.toUpperCase()],
  ['downcase', (text) => text.toLowerCase()],
  ['titleize', (text) => text.toLowerCase().replace(/(?<!\S)\S/gu, (first) => first.toUpperCase())],
]);

let graphemeSegmenter: Intl.Segmenter | undefined;

/** Returns the longest prefix of `text` whose `measure` is at most `maxSize`, without splitting a grapheme cluster. */
export function truncateGraphemes(text: string, maxSize: number, measure: (text: string) => number): string {
  graphemeSegmenter ??= new Intl.Segmenter('en');
  let size = 0;
  for (const { segment, index } of graphemeSegmenter.segment(text.slice(0, 2 * maxSize + 4))) {
    size += measure(segment);
    if (size > maxSize) return text.slice(0, index);
  }
  return text;
}

function countCodePoints(text: string): number {
  return [...text].length;
}

function getTemplateEntry<Value>(table: Map<string, Value>, name: string, kind: string): Value {
  const value = table.get(name);
  if (value) return value;
  throw new UsageError(
    `invalid title template: unknown ${kind} "${name}", expected one of ${[...table.keys()].join(', ')}`,
  );
}

/** Compiles the title template. Throws `UsageError` if `template` or `maxLength` is invalid. */
export function compileTitleTemplate(options: TitleOptions): TitleFormatter {
  const { template, separator = '|', maxLength = 100, ending = '...' } = options;
  const maxPrefixLength = maxLength - countCodePoints(ending);
  if (!(maxPrefixLength > 0))
    throw new UsageError(
      `invalid maximum title length ${maxLength}: expected more than the length of the ending "${ending}"`,
    );
  const symbols = new Map(Object.entries({ ...DEFAULT_SYMBOLS, ...options.symbols }));
  const fields = new Map<string, TitleFormatter>([
    ['sym', (_, { channel }) => symbols.get(channel.symbol) ?? channel.symbol],
    ['separator', () => separator],
    ['cmd_name', (_, { name }) => name],
    ['channel_name', (_, { channel }) => channel.name.replaceAll('_', ' ')],
    ['title_channel', (_, { channel }) => channel.name],
    ['title_meta', (_, { feedTitle }) => feedTitle ?? ''],
    ['title_item', (title) => title],
  ]);
  const parts = template.split(/\{\{\s*:?([^{}]*?)\s*\}\}/).map((part, index): TitleFormatter => {
    if (index % 2 === 0) {
      if (/\{\{|\}\}/.test(part)) throw new UsageError(`invalid title template "${template}": unbalanced {{ or }}`);
      return () => part;
    }
    const [name = '', ...filterGroups] = part.split('__');
    const field = getTemplateEntry(fields, name, 'field');
    const filters = filterGroups
      .flatMap((names) => names.split('_'))
      .map((filter) => getTemplateEntry(FILTERS, filter, 'filter'));
    return (title, origin) => filters.reduce((text, filter) => filter(text), field(title, origin));
  });
  return (title, origin) => {
    const text = cleanText(parts.map((part) => part(title, origin)).join(''));
    return countCodePoints(text) <= maxLength
      ? text
      : truncateGraphemes(text, maxPrefixLength, countCodePoints).trimEnd() + ending;
  };
}
