import { DAY } from '../../common/time.js';
import type { ClassifiedLink } from '../../discovery/classify-link.js';
import { isPlatformFeed } from '../../discovery/platforms.js';
import type { FeedRow } from '../../feed/model.js';
import type { FeedFilter } from '../../search/filter.js';
import type { StoredFeed } from '../../store/catalog/feeds.js';
import { findSentKeys, markSent, retractFeeds } from '../../store/crawl/sent-keys.js';
import { addToOutbox } from '../../store/queue/outbox.js';
import type { Db } from '../../store/store.js';
import { getFeedKey } from '../../url/variants.js';
import { isParsedRow, resolveCatalogRows } from '../merge-variants.js';
import type { RowFilter } from './row-filter.js';

export type RowFilters = FeedFilter & {
  /** `false` excludes accounts on platforms. */
  platforms?: boolean;
  /** Keeps, for each publisher, only the parsed feed with the shortest URL. */
  onePerSite?: boolean;
};

/** `outputs` holds sink IDs. */
export type Destination = { queue: string; outputs: readonly string[]; filters: RowFilters };

/** The feed URLs that a link led to, to be sent to each output that does not have them. */
export type OutputCandidate = {
  publisher?: string;
  feeds: string[];
  /** Rows are sent as the catalog has them, even if stale. */
  isListOnly?: boolean;
};
/** `href` is the candidate's URL. Its catalog row may have another. */
type CandidateFeed = { href: string; publisher?: string };
type CandidateRow = CandidateFeed & { row: FeedRow };

export function createOutputCandidate(
  { publisher }: ClassifiedLink,
  { feeds }: { feeds: readonly { href: string }[] },
): OutputCandidate {
  return { publisher, feeds: feeds.map(({ href }) => href) };
}

/** Whether the catalog row is recent enough to be sent without a request. */
export function isFresh({ checkedAt }: StoredFeed, now: number): boolean {
  return now - checkedAt < DAY;
}

/** A failed or unfetched row is keyed by its exact URL, so that an output can still receive a variant that works. */
export function getSentKey(href: string, isParsed: boolean): string {
  return isParsed ? getFeedKey(href) : `unread ${href}`;
}

const getRowSentKey = (row: FeedRow) => getSentKey(row.rss_href, isParsedRow(row));

/** Returns the keys under which an output may already have this feed. */
function getPossibleSentKeys({ href, row }: CandidateFeed & { row?: FeedRow }): string[] {
  const rowHref = row?.rss_href ?? href;
  const keys = [getSentKey(rowHref, true), getSentKey(rowHref, false)];
  return rowHref === href ? keys : [...keys, getSentKey(href, true)];
}

const getPublisherSentKey = ({ href, publisher = href }: CandidateFeed) => `publisher ${publisher}`;
const sortByUrlLength = <Feed extends CandidateFeed>(feeds: Feed[]) =>
  feeds.toSorted((a, b) => a.href.length - b.href.length);

async function filterUnsent<Feed extends CandidateFeed>(
  tx: Db,
  output: string,
  feeds: readonly Feed[],
  onePerSite = false,
) {
  const keys = feeds.map((feed) =>
    onePerSite ? [...getPossibleSentKeys(feed), getPublisherSentKey(feed)] : getPossibleSentKeys(feed),
  );
  const sent = await findSentKeys(tx, output, keys.flat());
  return feeds.filter((_, index) => !keys[index]?.some((key) => sent.has(key)));
}

/** Marks `rows` as sent under `getKey`, and returns the first row for each key that is new to `output`. */
async function markUnsentRows(tx: Db, output: string, rows: CandidateRow[], getKey: (row: CandidateRow) => string) {
  const added = await markSent(tx, output, rows.map(getKey));
  return rows.filter((row) => added.delete(getKey(row)));
}

async function enqueueRows(tx: Db, output: string, rows: CandidateRow[], { onePerSite }: RowFilters): Promise<void> {
  const unsentRows = await filterUnsent(
    tx,
    output,
    onePerSite ? await markUnsentRows(tx, output, sortByUrlLength(rows), getPublisherSentKey) : rows,
  );
  const added = (await markUnsentRows(tx, output, unsentRows, ({ row }) => getRowSentKey(row))).map(({ row }) => row);
  await addToOutbox(tx, output, added, getRowSentKey);
}

/** Fills the outboxes from the catalog, and returns the feeds that an output lacks and whose rows are stale. */
export async function emitOutputCandidates(
  tx: Db,
  candidates: readonly OutputCandidate[],
  { outputs, filters }: Destination,
  filter: RowFilter,
  now: number,
): Promise<CandidateFeed[]> {
  if (outputs.length === 0) return [];
  const candidateFeeds = candidates.flatMap(({ feeds, ...candidate }) =>
    feeds
      .filter((href) => filters.platforms !== false || !isPlatformFeed(href))
      .map((href) => ({ ...candidate, href })),
  );
  const catalog = await resolveCatalogRows(tx, [...new Set(candidateFeeds.map(({ href }) => href))]);
  const stale: (CandidateFeed & { row?: FeedRow })[] = [];
  const fresh: CandidateRow[] = [];
  for (const { href, publisher, isListOnly } of candidateFeeds) {
    const feed = catalog.get(href);
    if (feed === 'removed') continue;
    if (!feed || !(isListOnly || isFresh(feed, now))) {
      if (!isListOnly) stale.push({ href, publisher, row: feed?.row });
    } else if (!(filters.onePerSite && feed.row.exception_class)) fresh.push({ href, publisher, row: feed.row });
  }
  const passing = await filter(
    tx,
    fresh.map(({ row }) => row.rss_href),
  );
  const rows = fresh.filter(({ row }) => passing.has(row.rss_href));
  const feedsToRefetch: CandidateFeed[] = [];
  for (const output of outputs) {
    await enqueueRows(tx, output, rows, filters);
    const unsentFeeds = await filterUnsent(tx, output, sortByUrlLength(stale), filters.onePerSite);
    for (const { row, href, publisher } of unsentFeeds) feedsToRefetch.push({ href: row?.rss_href ?? href, publisher });
  }
  return feedsToRefetch;
}

/** Deletes the pending rows of `hrefs` from every outbox. A feed that returns to the catalog is sent then. */
export function withdrawFromOutputs(tx: Db, hrefs: readonly string[]): Promise<void> {
  return retractFeeds(
    tx,
    hrefs.flatMap((href) => [getSentKey(href, true), getSentKey(href, false)]),
  );
}
