import { UsageError } from '../common/errors.js';

export type ModeOptions = {
  /** Fetches only advertised feeds and those from platform rules, and tries no common paths. */
  quick?: boolean;
  /** Visits publishers again, ignoring the crawl history. */
  again?: boolean;
  /** Also crawls the feeds and sites that blogrolls and podrolls list. */
  blogrolls?: boolean;
  /** The maximum depth of blogrolls to follow; 2 by default. Implies `blogrolls`. */
  blogrollDepth?: number;
  /** `false` lists the feeds that archives advertise as unfetched, and makes no request. */
  fetch?: boolean;
};

/** The discovery settings of a link. They are stored with it, in tasks and in the cluster's topic. */
export type CrawlMode = {
  isQuick?: boolean;
  /** History from before this timestamp is ignored. */
  visitedSince?: number;
  /** The remaining blogroll depth. */
  blogrolls?: number;
  isListOnly?: boolean;
};

const BLOGROLL_DEPTH = { default: 2, max: 20 };
const FIELD_TYPES = { isQuick: 'boolean', visitedSince: 'number', blogrolls: 'number', isListOnly: 'boolean' };

/** Returns undefined if all options have their defaults. */
export function createCrawlMode(options: ModeOptions, now: number): CrawlMode | undefined {
  const { quick, again, blogrolls, blogrollDepth = blogrolls ? BLOGROLL_DEPTH.default : 0, fetch = true } = options;
  if (!Number.isInteger(blogrollDepth) || blogrollDepth < 0 || blogrollDepth > BLOGROLL_DEPTH.max) {
    throw new UsageError(
      `invalid --blogroll-depth ${blogrollDepth}: expected an integer from 0 to ${BLOGROLL_DEPTH.max}`,
    );
  }
  if (!fetch && blogrollDepth > 0)
    throw new UsageError('cannot combine --blogrolls with --no-fetch: blogrolls must be fetched');
  const mode: CrawlMode = {
    ...(quick && { isQuick: true }),
    ...(again && { visitedSince: now }),
    ...(blogrollDepth > 0 && { blogrolls: blogrollDepth }),
    ...(!fetch && { isListOnly: true }),
  };
  return Object.keys(mode).length > 0 ? mode : undefined;
}

export function serializeCrawlMode(mode: CrawlMode | undefined): string {
  return mode ? JSON.stringify(mode) : '';
}

/** Any producer may write to the topic, so an invalid mode gives undefined. */
export function parseCrawlMode(text: string | undefined): CrawlMode | undefined {
  if (!text) return undefined;
  try {
    const parsed = JSON.parse(text);
    const fields = Object.entries(FIELD_TYPES).filter(([name, type]) => typeof parsed[name] === type);
    const mode: CrawlMode = Object.fromEntries(fields.map(([name]) => [name, parsed[name]]));
    return (mode.blogrolls ?? 0) <= BLOGROLL_DEPTH.max ? mode : undefined;
  } catch {
    return undefined;
  }
}
