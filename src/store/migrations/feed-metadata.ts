import { type Migration, runStatements } from './statements.js';

const COLUMN_DEFINITIONS = [
  'generator text',
  'image_url text',
  'author text',
  'rights text',
  'hub_url text',
  'podcast_guid text',
  'format_version text',
  'content_length integer',
  'has_full_text integer',
  'supports_conditional_get integer',
  'oldest_entry_published text',
  'discovered_via text',
  'has_list_title integer not null default 0',
];

export const addMetadataColumns: Migration = (tx) =>
  runStatements(tx, [
    ...COLUMN_DEFINITIONS.map((definition) => `alter table feeds add column ${definition}`),
    // Earlier formats do not distinguish a list's title from an archived page's, so both count as the user's.
    `update feeds set has_list_title = 1 where coalesce(title, subtitle) is not null
      and entry_count is null and coalesce(format, updated, latest_article_published) is null`,
  ]);
