import type { FetcherOptions } from '../../http/fetcher.js';

export type RepairOptions = FetcherOptions & {
  /** Also writes the repaired OPML to this file. */
  out?: string;
  /** Removes dead feeds that have no successor, except those with credentials or a token. */
  dropDead?: boolean;
  signal?: AbortSignal;
  /** Called after each distinct URL has been checked. */
  onProgress?: (checkedCount: number, totalCount: number) => void;
};

/** The result for one outline. Its URLs are redacted. */
export type RepairedFeed = {
  line: number;
  name?: string;
  url: string;
  result: 'fine' | 'moved' | 'replaced' | 'dead' | 'failing' | 'duplicate' | 'silent';
  /** Set if the outline's URL was changed. */
  newUrl?: string;
  /** The title of the successor. */
  newTitle?: string;
  duplicateOfLine?: number;
  /** The date of the newest item in ISO 8601, if it is over a year old. */
  silentSince?: string;
  /** Why the feed is dead or failing. */
  reason?: string;
  isDropped?: boolean;
};

/** `opml` has the encoding of the input. */
export type RepairResult = { opml: Uint8Array; feeds: RepairedFeed[] };
