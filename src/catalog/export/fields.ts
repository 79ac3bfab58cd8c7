import type { FeedRecordField } from '../../store/catalog/records.js';

export type FieldType = 'text' | 'integer' | 'count' | 'number' | 'boolean' | 'timestamp' | 'list' | 'headlines';

/** The exported fields in order, each with its type and its description for the data card. */
export const FIELDS: Record<FeedRecordField, readonly [FieldType, string]> = {
  rss_href: ['text', "The feed's URL, after permanent redirects"],
  language: ['text', 'The language, as the feed declares it'],
  title: ['text', "The feed's title"],
  subtitle: ['text', "The feed's description"],
  site_href: ['text', 'The site that the feed links to'],
  tags: ['list', "The feed's categories, or else those of its entries"],
  sy_updateperiod: ['text', 'The update period that the feed declares'],
  sy_updatefrequency: ['text', 'The number of updates in that period'],
  updated_text: ['text', "The feed's own date, in epoch seconds"],
  updated: ['timestamp', "The feed's own date"],
  latest_article_published_text: ['text', "The newest entry's date, in epoch seconds"],
  latest_article_published: ['timestamp', "The newest entry's date"],
  entry_count: ['integer', 'The number of entries'],
  status_code: ['text', 'The HTTP status of the last fetch'],
  fetched: ['timestamp', 'When the feed was last fetched'],
  exception_class: ['text', 'The failure cause, if that fetch failed'],
  exception_text: ['text', 'The failure message'],
  kind: ['text', '`site`, `podcast`, `social` or `video`'],
  state: ['text', '`live`, `empty`, `failed` or `unfetched`'],
  language_code: ['text', 'The declared language without its region, or the one that a model detected'],
  is_adult: ['boolean', 'Rated adult by its publisher, or labelled so by those who link to it'],
  link_count: ['count', 'Links to its publisher that crawls have seen'],
  format: ['text', '`rss`, `rdf`, `atom` or `json`'],
  publisher: ['text', 'The site or account whose links led to it'],
  posts_per_week: ['number', "Its estimated posting rate, from its entries' dates"],
  folders: ['list', 'The OPML folders that it was imported from'],
  headlines: ['headlines', 'Its newest entries: `title`, `link` and `published`'],
  first_seen: ['timestamp', 'When it, or a link to its publisher, was first seen'],
  last_seen: ['timestamp', 'When a link to its publisher was last seen'],
  added_at: ['timestamp', 'When it entered the catalog'],
  generator: ['text', 'The software that wrote the feed'],
  image_url: ['text', "The feed's logo, artwork or icon"],
  author: ['text', "The name of the feed's author"],
  rights: ['text', "The feed's copyright notice"],
  hub_url: ['text', 'The WebSub hub that it advertises'],
  podcast_guid: ['text', 'Its `podcast:guid`'],
  format_version: ['text', 'The version of `format`, such as `2.0`'],
  content_length: ['integer', "The feed's size in bytes, after decompression"],
  has_full_text: [
    'boolean',
    'An estimate: most of its first three entries have 500 bytes of text as content, or 1,000 as a summary',
  ],
  supports_conditional_get: ['boolean', 'Its server sent a plausible `ETag` or `Last-Modified`'],
  oldest_entry_published: ['timestamp', 'The date of the oldest entry that is still in the feed'],
  discovered_via: ['text', 'How a crawl first found it: `link`, `platform`, `header`, `tag`, `anchor` or `guess`'],
};

export const ALL_FIELDS = Object.keys(FIELDS) as FeedRecordField[];

export const getFieldType = (field: FeedRecordField): FieldType => FIELDS[field][0];
