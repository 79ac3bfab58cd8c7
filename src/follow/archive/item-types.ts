// Separate from the code that uses them, so that `--help` loads none of it.
export const ITEM_ORDERS = ['newest', 'best'] as const;
export const ITEM_FORMATS = ['jsonl', 'csv', 'parquet', 'rss'] as const;

export type ItemFilter = {
  /** Words, with the catalog's query syntax. */
  search?: string;
  /** A period before now, such as `7d`, or a date. `until` is exclusive. An undated item counts from when it was found. */
  since?: string | Date;
  until?: string | Date;
  category?: string | readonly string[];
  /** A feed's URL, its site or its name. */
  feed?: string | readonly string[];
  /** Default: `newest`. `best` puts matches in the title first, then words that the text repeats, then the rest. */
  sort?: (typeof ITEM_ORDERS)[number];
  limit?: number;
};

/** Timestamps are ISO 8601 in UTC. */
export type ArchivedItem = {
  /** The id of the item's event. */
  id: string;
  title: string | null;
  link: string | null;
  published: string | null;
  author: string | null;
  /** Plain text: the article's if it was fetched, or else the feed's. */
  text: string;
  /** The URL of the item's first media file. */
  enclosure: string | null;
  /** The feed's URL, without credentials. */
  feed: string;
  feed_title: string | null;
  category: string;
  language: string | null;
  /** When the item was found. */
  found: string;
};

/** `passage` is the part of `text` that best matches the search. `next` is the `cursor` of the next page, if any. */
export type ItemPage = { items: (ArchivedItem & { passage: string })[]; next: string | null };
