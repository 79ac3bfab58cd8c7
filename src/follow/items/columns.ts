import { UsageError } from '../../common/errors.js';
import type { ArticleFormats } from '../tasks.js';
import type { ItemRecord } from './record.js';

const FIELDS = {
  timestampOfStorage: ({ foundAt }) => String(foundAt),
  feedTitle: ({ feed }) => feed.title,
  feedLink: ({ feed }) => feed.link,
  feedDesc: ({ feed }) => feed.subtitle,
  feedLanguage: ({ feed }) => feed.language,
  feedCopyRight: ({ feed }) => feed.rights,
  feedPubDate: ({ feed }) => feed.updatedText,
  feedItemTitle: ({ item }) => item.title,
  feedItemDescription: ({ item }) => (item.summary ?? item.content[0])?.value,
  feedItemLink: ({ item }) => item.link,
  feedItemAuthor: ({ item }) => item.authors.flatMap(({ name, email }) => name ?? email ?? []).join(', ') || undefined,
  feedItemGuid: ({ item }) => item.id,
  feedItemPubDate: ({ item }) => item.publishedText ?? item.updated,
  decodedPubTime: ({ item }) => item.published ?? item.updated,
  fullText: ({ article }) => article?.html,
  bestGuessRelevantText: ({ article }) => article?.text,
} satisfies Record<string, (record: ItemRecord) => string | undefined>;

export type Field = keyof typeof FIELDS;
export type Column = { field: Field; name: string };

const FIELD_NAMES = Object.keys(FIELDS) as Field[];

export function getArticleFormats(columns: readonly Column[]): ArticleFormats | undefined {
  const hasField = (requested: Field) => columns.some(({ field }) => field === requested);
  const formats = { html: hasField('fullText'), text: hasField('bestGuessRelevantText') };
  return formats.html || formats.text ? formats : undefined;
}

/** All fields that need no article request. */
export const DEFAULT_COLUMNS = FIELD_NAMES.map((field) => ({ field, name: field })).filter(
  (column) => !getArticleFormats([column]),
);

/** Parses `field:column,field,…`. */
export function parseColumns(text: string): Column[] {
  const columns: Column[] = [];
  for (const entry of text.split(',').filter((part) => part.trim())) {
    const [fieldName = '', name, extra] = entry.split(':').map((part) => part.trim());
    const field = FIELD_NAMES.find((candidate) => candidate.toLowerCase() === fieldName.toLowerCase());
    if (!field)
      throw new UsageError(
        `invalid --columns: unknown field "${fieldName}", expected one of ${FIELD_NAMES.join(', ')}`,
      );
    if (name === '' || extra !== undefined)
      throw new UsageError(`invalid --columns entry "${entry}": expected FIELD or FIELD:COLUMN`);
    const column = { field, name: name ?? field };
    if (columns.some((other) => other.name === column.name)) {
      throw new UsageError(`invalid --columns: duplicate column "${column.name}"`);
    }
    columns.push(column);
  }
  if (columns.length === 0) throw new UsageError(`invalid --columns "${text}": expected at least one field`);
  return columns;
}

export function formatCells<Missing>(
  record: ItemRecord,
  columns: readonly Column[],
  missingValue: Missing,
): Record<string, string | Missing> {
  return Object.fromEntries(columns.map(({ field, name }) => [name, FIELDS[field](record) ?? missingValue]));
}
