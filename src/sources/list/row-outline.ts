// `crawl` follows every link of a row. The other commands take one source per row, as an OPML outline.
import type { Outline } from '../../feed/opml/opml-parser.js';
import { detectRowLayout } from '../../sinks/tsv/layout.js';
import { getFeedLikelihood } from '../../url/feed-url-patterns.js';
import { hasScheme } from './domains.js';
import { extractLeadingLink } from './leading-link.js';
import type { ListRow } from './line-reader.js';
import { createOutline } from './outline-entries.js';
import { splitCells } from './table.js';

const MAX_CANDIDATE_COUNT = 50;
const CELL_START = /(?:^|[\t,;|])\s*["'<]?$/;

/** Returns the link of `row` that is most likely a feed. A link inside a sentence or a comment is not a candidate. */
function selectFeedUrl({ text, links }: ListRow): string | undefined {
  if (links[0] === text) return text;
  const leadingLink = extractLeadingLink(text);
  const candidates = links.slice(0, MAX_CANDIDATE_COUNT).filter((link) => {
    const offset = text.indexOf(link);
    return link === leadingLink || CELL_START.test(text.slice(Math.max(offset - 100, 0), offset));
  });
  const urls = candidates.filter(hasScheme);
  const findLastUrl = (likelihood: string) =>
    urls.findLast((url) => URL.canParse(url) && getFeedLikelihood(new URL(url)) === likelihood);
  return findLastUrl('likely') ?? findLastUrl('possible') ?? urls.at(-1) ?? candidates[0] ?? leadingLink;
}

/** Returns the source on `row`, or undefined for a comment. The caller validates its URL. */
export function createRowOutline(row: ListRow): Outline | undefined {
  const { text, line, attributes } = row;
  if (/^[\s"']*#/.test(text)) return undefined;
  if (attributes?.xmlurl !== undefined || attributes?.url !== undefined) return createOutline(attributes, line);
  // A row of the crawl's TSV has the feed URL in its first column, and other URLs after it.
  const layout = /^"?https?:(?!\S+ +#)/.test(text) ? detectRowLayout(text) : undefined;
  const xmlurl = layout && splitCells(text, layout.separator)?.[0];
  if (xmlurl) return createOutline({ xmlurl }, line);
  const url = selectFeedUrl(row);
  return url ? createOutline(url === attributes?.htmlurl ? attributes : { ...attributes, url }, line) : undefined;
}
