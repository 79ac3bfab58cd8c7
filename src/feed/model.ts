export type FeedFormat = 'rss' | 'rdf' | 'atom' | 'json';

/** A text construct: entities and CDATA are decoded, and markup is unchanged. */
export type Text = {
  value: string;
  type: 'text/plain' | 'text/html' | 'application/xhtml+xml';
  language?: string;
  /** The base URL for relative URLs in `value`. */
  base?: string;
};
export type Person = { name?: string; href?: string; email?: string };
export type Link = { href: string; rel: string; type?: string; title?: string };
export type Enclosure = { href: string; type?: string; length?: number };

export type Item = {
  id?: string;
  /** The article's absolute URL. */
  link?: string;
  /** Plain text on one line. */
  title?: string;
  summary?: Text;
  content: Text[];
  authors: Person[];
  contributors: Person[];
  publisher?: Person;
  categories: string[];
  links: Link[];
  enclosures: Enclosure[];
  /** The playing time of the item's audio or video. */
  durationSeconds?: number;
  /** The URL of an episode's artwork (`itunes:image`). */
  image?: string;
  /** The URL of a preview image (`media:thumbnail`). */
  thumbnail?: string;
  /** The URL of the item's comments page. */
  comments?: string;
  license?: string;
  /** Whether the item is a reply to another (`thr:in-reply-to`). */
  isReply?: boolean;
  published?: Date;
  /** The unparsed publication date. */
  publishedText?: string;
  updated?: Date;
  created?: Date;
  expired?: Date;
};

export type Feed = {
  format: FeedFormat;
  /** The version of `format`, such as `2.0`. */
  version?: string;
  /** Plain text on one line, like `subtitle`. */
  title?: string;
  subtitle?: string;
  language?: string;
  /** The site's absolute URL. */
  link?: string;
  links: Link[];
  categories: string[];
  rights?: string;
  image?: string;
  generator?: string;
  /** The name of the feed's own author. */
  author?: string;
  /** The podcast's permanent identifier (`podcast:guid`). */
  podcastGuid?: string;
  /** Whether most of the first items seem to have a complete article. Undefined without items. */
  hasFullText?: boolean;
  updated?: Date;
  /** The unparsed text of `updated`. */
  updatedText?: string;
  updatePeriod?: string;
  updateFrequency?: string;
  ttlMinutes?: number;
  /** Hours of the day in UTC, 0 to 23. */
  skipHours: number[];
  /** Days of the week in UTC, 0 for Sunday. */
  skipDays: number[];
  /** Whether the feed rates itself as adult (`media:rating`, `media:adult`, `rating`). */
  isAdult: boolean;
  /** Whether the feed opts out of directories (`itunes:block`, `podcast:block`). */
  isUnlisted?: boolean;
  /** The URL to which the feed says that it has moved (`itunes:new-feed-url`). */
  newFeedUrl?: string;
  /** The URLs of OPML files that list feeds which this feed recommends. */
  blogrolls?: string[];
  /** The URLs of feeds that this feed recommends (`podcast:podroll`). */
  podroll?: string[];
  items: Item[];
};

export type ParseOptions = {
  /** The feed's URL, used as the base for relative links. */
  url?: string;
  contentType?: string;
  /** If false, the XML parser skips the bodies of titled items, and all authors, comments and media metadata. */
  bodies?: boolean;
};

export type ParseResult =
  | { kind: 'feed'; feed: Feed }
  /** `NotAFeed` is any other document. `BadFeed` starts as a feed, but exceeds a limit or is too malformed to parse. */
  | { kind: 'failed'; cause: 'NotAFeed' | 'BadFeed'; reason: string };

/** One line of the TSV and one row of `rss_feeds`. Timestamps are ISO 8601 in UTC. */
export type FeedRow = {
  rss_href: string;
  language: string | null;
  title: string | null;
  subtitle: string | null;
  site_href: string | null;
  tags: string[] | null;
  sy_updateperiod: string | null;
  sy_updatefrequency: string | null;
  updated_text: string | null;
  updated: string | null;
  latest_article_published_text: string | null;
  latest_article_published: string | null;
  entry_count: number | null;
  status_code: string | null;
  fetched: string | null;
  exception_class: string | null;
  exception_text: string | null;
};

export const COLUMNS = [
  'rss_href',
  'language',
  'title',
  'subtitle',
  'site_href',
  'tags',
  'sy_updateperiod',
  'sy_updatefrequency',
  'updated_text',
  'updated',
  'latest_article_published_text',
  'latest_article_published',
  'entry_count',
  'status_code',
  'fetched',
  'exception_class',
  'exception_text',
] as const satisfies readonly (keyof FeedRow)[];

export const DISCOVERY_METHODS = ['link', 'platform', 'header', 'tag', 'anchor', 'guess'] as const;
/** How a feed was found. */
export type Via = (typeof DISCOVERY_METHODS)[number];

/** What the last successful fetch showed about a feed, beyond its row. No field contains an email address. */
export type FeedMetadata = {
  generator: string | null;
  image_url: string | null;
  author: string | null;
  rights: string | null;
  hub_url: string | null;
  podcast_guid: string | null;
  format_version: string | null;
  /** In bytes, after decompression. */
  content_length: number | null;
  has_full_text: boolean | null;
  supports_conditional_get: boolean | null;
  oldest_entry_published: string | null;
};

export const METADATA_COLUMNS = [
  'generator',
  'image_url',
  'author',
  'rights',
  'hub_url',
  'podcast_guid',
  'format_version',
  'content_length',
  'has_full_text',
  'supports_conditional_get',
  'oldest_entry_published',
] as const satisfies readonly (keyof FeedMetadata)[];
