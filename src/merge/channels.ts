import { readdir } from 'node:fs/promises';
import { resolve } from 'node:path';
import { pathToFileURL } from 'node:url';
import type { CheerioAPI } from 'cheerio/slim';
import { FountainError, getErrorMessage } from '../common/errors.js';
import type { Item } from '../feed/model.js';
import type { MinedFeed } from './mined-feed.js';
import type { Source } from './sources.js';

/** A successful response. */
export type Download = {
  /** The URL after redirects. */
  url: string;
  headers: Record<string, string | undefined>;
  body: Buffer;
  text(): string;
  json(): unknown;
  html(): Promise<CheerioAPI>;
};

/** The title and items of one source. */
export type SourceFeed = { title?: string; items: Item[] };

export type ChannelContext = {
  source: Source;
  /**
   * Fetches with rate limits and SSRF protection. `url` defaults to the source; other URLs resolve against it and obey
   * robots.txt.
   */
  fetch(url?: string | URL): Promise<Download>;
  /** Parses `download` as RSS, Atom or JSON Feed. */
  readFeed(download: Download): SourceFeed;
};

type Awaitable<Value> = Value | Promise<Value>;
/** Returns a new feed, or mutates `feed` and returns undefined. */
export type Transform = (feed: SourceFeed, context: ChannelContext) => Awaitable<MinedFeed | undefined>;

export interface Channel<Downloaded = Download> {
  name: string;
  /** The channel handles a source whose URL matches every pattern of at least one group. */
  patterns: readonly (readonly (RegExp | string)[])[];
  /** The name of the channel's title symbol. Default: `web`. */
  symbol?: string;
  /** Default: `context.fetch()`. */
  download?(context: ChannelContext): Awaitable<Downloaded>;
  /** Default: `context.readFeed(downloaded)`. */
  mine?(downloaded: Downloaded, context: ChannelContext): Awaitable<MinedFeed>;
  transforms?: readonly Transform[];
}

/** The default channel, for sources that match no other. */
export const FEED_CHANNEL: Channel<unknown> = { name: 'feed', patterns: [] };

const CHANNEL_FIELDS = ['name', 'patterns', 'symbol', 'download', 'mine', 'transforms'];
const MODULE_FILE = /^[^._].*\.[cm]?js$/;

export function selectChannel(url: string, channels: readonly Channel<unknown>[]): Channel<unknown> {
  // Unlike `test`, `search` ignores the `lastIndex` of a global RegExp.
  const matchesUrl = (pattern: RegExp | string) =>
    typeof pattern === 'string' ? url.includes(pattern) : url.search(pattern) >= 0;
  return channels.find(({ patterns }) => patterns.some((group) => group.every(matchesUrl))) ?? FEED_CHANNEL;
}

function getChannelError(channel: Partial<Channel<unknown>> | undefined): string | undefined {
  if (typeof channel?.name !== 'string' || !channel.name) return 'a channel must be an object with a name';
  const { patterns, download, mine, transforms = [] } = channel;
  const unknownField = Object.keys(channel).find((field) => !CHANNEL_FIELDS.includes(field));
  if (unknownField) return `unknown field "${unknownField}", expected one of ${CHANNEL_FIELDS.join(', ')}`;
  const isPattern = (pattern: unknown) => typeof pattern === 'string' || pattern instanceof RegExp;
  const isGroup = (group: unknown) => Array.isArray(group) && group.length > 0 && group.every(isPattern);
  if (!Array.isArray(patterns) || !patterns.every(isGroup))
    return 'patterns must be a list of groups, as in [[/a/, /b/]]';
  if ([download, mine].some((step) => step !== undefined && typeof step !== 'function'))
    return 'download and mine must be functions';
  if (!Array.isArray(transforms) || transforms.some((step) => typeof step !== 'function'))
    return 'transforms must be a list of functions';
  return undefined;
}

export function validateChannel(channel: Channel<unknown>): Channel<unknown> {
  const message = getChannelError(channel);
  if (message) throw new FountainError(channel?.name ? `channel ${channel.name}: ${message}` : message);
  return channel;
}

/** Imports the modules in `directory`, in file name order. Each default export is a channel or an array of channels. */
export async function loadChannels(directory: string): Promise<Channel<unknown>[]> {
  const channels: Channel<unknown>[] = [];
  let path = directory;
  try {
    const names = (await readdir(directory)).filter((name) => MODULE_FILE.test(name));
    if (names.length === 0) throw new Error('it contains no .js, .mjs or .cjs file');
    for (const name of names.sort()) {
      path = resolve(directory, name);
      const exported = (await import(pathToFileURL(path).href)).default;
      if (!exported) throw new Error('it has no default export; start its name with _ if it is only a helper');
      channels.push(...[exported].flat().map(validateChannel));
    }
  } catch (error) {
    throw new FountainError(`cannot load channels from ${path}: ${getErrorMessage(error)}`, { cause: error });
  }
  return channels;
}
