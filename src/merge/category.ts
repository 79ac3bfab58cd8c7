import { UsageError } from '../common/errors.js';
import { DAY } from '../common/time.js';
import { generateFeed, type OutputFormat } from '../feed/generate/generate-feed.js';
import type { Item, Text } from '../feed/model.js';
import { getHeadline } from '../feed/row.js';
import { decodeEntities, escapeXml } from '../feed/text.js';
import { resolveReference } from '../url/resolve.js';
import { computeIdentities, type ItemIdentity } from './duplicates.js';
import { compileTitleTemplate, type ItemOrigin, type TitleFormatter, type TitleOptions } from './title-template.js';

export type MergeRules = {
  /** Maximum number of items per category. Default: 5,000. */
  maxItems?: number;
  /** If omitted, titles are unchanged. */
  titles?: TitleOptions;
};

/** One merged category as serializable data, newest item first. */
export type MergedCategory = {
  name: string;
  items: Item[];
  /** Whether older items were dropped to stay within the limits. */
  isCut: boolean;
};

export type CompiledRules = { maxItems: number; formatTitle?: TitleFormatter };
type MergeEntry = ItemIdentity & {
  item: Item;
  origin: ItemOrigin;
  time: number;
  rank: number;
  position: number;
  size: number;
};

/** Keeps an output file within the size that feed readers accept, regardless of article length. */
const MAX_CHARACTERS = 24_000_000;
/** Factor by which a category may exceed its limits before it is sorted and truncated again. */
const PRUNE_THRESHOLD_FACTOR = 1.2;
const RELATIVE_URL_ATTRIBUTE =
  /(<[a-z][^<>]{0,500}?\s(?:href|src|poster)\s*=\s*)(["'])(?![a-z][a-z\d+.-]*:|#)([^"'<>]+)\2/gi;

export function compileRules({ maxItems = 5000, titles }: MergeRules): CompiledRules {
  if (!(maxItems >= 1)) throw new UsageError(`invalid maxItems ${maxItems}: expected at least 1`);
  return { maxItems, formatTitle: titles && compileTitleTemplate(titles) };
}

/** Undated items sort last, as do items dated over a day ahead, which would otherwise stay first for years. */
function getSortTime({ published, updated }: Item, now: number): number {
  return [published, updated].find((date) => date && date.getTime() <= now + DAY)?.getTime() ?? -1;
}

function getItemSize({ title, summary, content }: Item): number {
  return content.reduce((sum, { value }) => sum + value.length, (title?.length ?? 0) + (summary?.value.length ?? 0));
}

/** A relative URL would resolve against the wrong base in the merged feed. */
function resolveRelativeUrls(text: Text, link: string | undefined): Text {
  if (text.type === 'text/plain') return text;
  const value = text.value.replace(RELATIVE_URL_ATTRIBUTE, (match, prefix: string, _, reference: string) => {
    const url = resolveReference(decodeEntities(reference), text.base ?? link);
    return url ? `${prefix}"${escapeXml(url)}"` : match;
  });
  return { ...text, value };
}

/** Collects one category's newest items. Memory stays near the size of the result, in any order of sources. */
export class CategoryMerger {
  readonly #name: string;
  readonly #rules: CompiledRules;
  readonly #now = Date.now();
  #entries: MergeEntry[] = [];
  #size = 0;
  /** Once the category is full, the time of its oldest item. */
  #cutoffTime: number | undefined;

  constructor(name: string, rules: CompiledRules) {
    this.#name = name;
    this.#rules = rules;
  }

  /** Adds one source's items. Among items with equal dates, the lower `rank` sorts first. */
  addItems(items: readonly Item[], origin: ItemOrigin & { host: string }, rank: number): void {
    const identities = computeIdentities(items, origin.host);
    for (const [position, item] of items.entries()) {
      const time = getSortTime(item, this.#now);
      if (time < (this.#cutoffTime ?? time)) continue;
      const { keys, id } = identities[position] as ItemIdentity;
      const size = getItemSize(item);
      this.#entries.push({ keys, id, item, origin, time, rank, position, size });
      this.#size += size;
    }
    if (
      this.#entries.length > this.#rules.maxItems * PRUNE_THRESHOLD_FACTOR ||
      this.#size > MAX_CHARACTERS * PRUNE_THRESHOLD_FACTOR
    )
      this.#prune();
  }

  finish(): MergedCategory {
    this.#prune();
    const { formatTitle } = this.#rules;
    const items = this.#entries.map(({ item, id, origin }) => ({
      ...item,
      id: id(),
      title: formatTitle ? formatTitle(item.title ?? getHeadline(item), origin) : item.title,
      summary: item.summary && resolveRelativeUrls(item.summary, item.link),
      content: item.content.map((text) => resolveRelativeUrls(text, item.link)),
    }));
    return { name: this.#name, items, isCut: this.#cutoffTime !== undefined };
  }

  #prune(): void {
    const sorted = this.#entries.sort((a, b) => b.time - a.time || a.rank - b.rank || a.position - b.position);
    const seen = new Set<string>();
    this.#entries = [];
    this.#size = 0;
    for (const entry of sorted) {
      if (entry.keys.some((key) => seen.has(key))) continue;
      if (this.#entries.length >= this.#rules.maxItems || this.#size >= MAX_CHARACTERS) {
        this.#cutoffTime = this.#entries.at(-1)?.time;
        return;
      }
      for (const key of entry.keys) seen.add(key);
      this.#entries.push(entry);
      this.#size += entry.size;
    }
  }
}

/** Serializes one category as a feed. `selfUrl` is the URL where it will be published, if known. */
export function writeCategory({ name, items }: MergedCategory, format: OutputFormat = 'rss', selfUrl?: string): string {
  // RSS requires a link, and a source's own URL may contain secrets.
  const anyLink = selfUrl ?? items.find((item) => item.link)?.link;
  const link = anyLink ? new URL('/', anyLink).href : '';
  return generateFeed({ title: name, description: `The newest items in ${name}`, link, selfUrl, items }, format);
}
