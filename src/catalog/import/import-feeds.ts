import { FountainError } from '../../common/errors.js';
import { getInputName, type Input } from '../../common/input.js';
import { classifyFeedKind, removeSecretLinks } from '../../discovery/catalog-entry.js';
import type { FeedRow } from '../../feed/model.js';
import { truncateRow } from '../../feed/row.js';
import { getBlockListVersion, readBlocks } from '../../store/catalog/blocks.js';
import type { CatalogEntry } from '../../store/catalog/feeds.js';
import { listOptOuts } from '../../store/catalog/opt-outs.js';
import { iterateRemovals } from '../../store/catalog/removals.js';
import { type Store, type StoreOptions, withStore } from '../../store/store.js';
import { BlockList } from '../../url/block-list.js';
import { getFeedLikelihood } from '../../url/feed-url-patterns.js';
import { normalizeLink } from '../../url/normalize-link.js';
import { MAX_URL_LENGTH, validateUrl } from '../../url/validate.js';
import { removeBlockedFeeds } from '../block/apply-blocks.js';
import { delistPublishers } from '../listing/apply-policy.js';
import { ListingPolicy } from '../listing/policy.js';
import { readFeedFile } from './file-formats.js';
import type { ImportDetails } from './record-parser.js';

/** A rejected row or, without `line`, a file that could not be read to its end. */
export type ImportProblem = { source: string; line?: number; reason: string };

export type ImportSummary = {
  /** The number of rows, outlines and lines read. Those not counted in another field were already known. */
  read: number;
  added: number;
  updated: number;
  rejected: number;
  /** Feeds that are blocked, or whose publishers have opted out. */
  excluded: number;
  /** Files that could not be read to their end, or had no feed at all. */
  failedFiles: number;
};

export type ImportOptions = StoreOptions & {
  onProblem?(problem: ImportProblem): void;
  onProgress?(summary: Readonly<ImportSummary>): void;
};

/** Returns why `entry` is skipped, if it is. A moved feed is in the catalog under its new URL. */
type ImportFilter = (entry: CatalogEntry) => 'excluded' | 'moved' | undefined;

const URL_SAMPLE_SIZE = 1000;
const INVALID_URL_MESSAGE = 'not an http(s) URL';
const REJECTION_MESSAGES: Record<string, string> = {
  LinkTooLong: `the URL is over ${MAX_URL_LENGTH} characters long`,
  SecretInLink: 'the URL contains a password or token; follow it with `fountain add` instead',
};

/** Returns the entry for `row`, or a rejection message. The message omits the URL, which may be secret. */
function createEntry(row: FeedRow, details: ImportDetails | undefined, now: number): CatalogEntry | string {
  const input = row.rss_href;
  // An absolute URL is not normalized, because a feed may depend on any of its query parameters.
  const url = /^https?:\/\//i.test(input) ? URL.parse(input) : normalizeLink(input, { keepsSecrets: true });
  if (!(url instanceof URL)) return INVALID_URL_MESSAGE;
  if (input.includes('#')) url.hash = '';
  const rejection = validateUrl(url);
  // An import verifies no feed. A refresh removes those of a discontinued host.
  if (rejection && rejection !== 'FeedlessHost') return REJECTION_MESSAGES[rejection] ?? INVALID_URL_MESSAGE;
  row.rss_href = url.href;
  const checkedAt = row.fetched ? Math.min(Date.parse(row.fetched), now) : 0;
  const kind = details?.kind ?? classifyFeedKind(row.rss_href);
  const entry = { row: truncateRow(row), checkedAt, kind, isRatedAdult: details?.isRatedAdult ?? false };
  return removeSecretLinks(details ? { ...details, ...entry } : entry);
}

async function loadImportFilter(store: Store): Promise<ImportFilter> {
  const blocks = new BlockList(await store.execute(readBlocks));
  const removals = (await Array.fromAsync(iterateRemovals(store))).flat();
  const policy = new ListingPolicy(blocks, await store.execute((db) => listOptOuts(db)), removals);
  const moves = new Map(removals.filter(({ reason }) => reason === 'moved').map((move) => [move.href, move]));
  return ({ row: { rss_href, site_href }, publisher, checkedAt }) => {
    if (policy.getExclusionReason({ rss_href, site_href, publisher }) || policy.getRemovals(rss_href).length > 0)
      return 'excluded';
    const move = moves.size > 0 ? moves.get(rss_href) : undefined;
    if (move?.movedTo && policy.getExclusionReason({ rss_href: move.movedTo })) return 'excluded';
    return move && checkedAt <= move.checkedAt ? 'moved' : undefined;
  };
}

/** Whether over 60% of `hrefs` have no sign of being a feed URL. */
function lookLikePages(hrefs: readonly string[]): boolean {
  return hrefs.filter((href) => getFeedLikelihood(new URL(href)) === 'none').length > hrefs.length * 0.6;
}

/** Reports errors in `file` to `onProblem`. Store errors are not caught here, and end the import. */
async function* readEntries(
  file: string | Input,
  getSkipReason: ImportFilter,
  summary: ImportSummary,
  { onProblem, onNotice, signal }: ImportOptions,
): AsyncIterable<CatalogEntry[]> {
  const source = getInputName(file);
  const sample: string[] = [];
  let [validCount, rejectedCount] = [0, 0];
  try {
    for await (const { rows, lines, problems, details, isUrlList } of readFeedFile(file, signal)) {
      if (signal?.aborted) return;
      const now = Date.now();
      const entries: CatalogEntry[] = [];
      for (const [index, row] of rows.entries()) {
        const entry = createEntry(row, details?.[index], now);
        if (typeof entry === 'string') {
          problems.push({ line: lines[index] as number, reason: entry });
          continue;
        }
        validCount++;
        if (isUrlList && sample.length < URL_SAMPLE_SIZE) sample.push(entry.row.rss_href);
        const skipReason = getSkipReason(entry);
        if (!skipReason) entries.push(entry);
        else summary.read++;
        if (skipReason === 'excluded') summary.excluded++;
      }
      for (const problem of problems.sort((a, b) => a.line - b.line)) onProblem?.({ source, ...problem });
      summary.read += problems.length;
      summary.rejected += problems.length;
      rejectedCount += problems.length;
      yield entries;
    }
    if (validCount === 0 && rejectedCount > 0) throw new FountainError('it has no feed that can be imported');
    if (lookLikePages(sample)) {
      const from = source === file ? source : 'FILE';
      onNotice?.(
        `${source}: most URLs look like pages rather than feeds, but were imported as feeds; ` +
          `to find the feeds behind pages, run \`fountain crawl --from ${from}\``,
      );
    }
  } catch (error) {
    if (signal?.aborted) return;
    if (!(error instanceof FountainError)) throw error;
    summary.failedFiles++;
    onProblem?.({ source, reason: error.message });
  }
}

/**
 * Adds the feeds in `files` (tables, exports, OPML or URL lists) to the catalog without fetching them. Each file is a
 * path, `-` or a stream. An abort keeps the feeds read so far, and importing is idempotent.
 */
export function importFeeds(files: readonly (string | Input)[], options: ImportOptions = {}): Promise<ImportSummary> {
  return withStore(options, async (store) => {
    const summary = { read: 0, added: 0, updated: 0, rejected: 0, excluded: 0, failedFiles: 0 };
    const startedAt = Date.now();
    const initialBlocksVersion = await store.execute(getBlockListVersion);
    const getSkipReason = await loadImportFilter(store);
    async function* readAllEntries(): AsyncIterable<CatalogEntry[]> {
      for (const file of files) if (!options.signal?.aborted) yield* readEntries(file, getSkipReason, summary, options);
    }
    const load = store.engine.sqlite
      ? (await import('../../store/catalog/bulk-load/sqlite.js')).loadIntoSqlite
      : (await import('../../store/catalog/bulk-load/postgres.js')).loadIntoPostgres;
    await load(store, readAllEntries(), (rows, { added, updated }) => {
      summary.read += rows;
      summary.added += added;
      summary.updated += updated;
      options.onProgress?.(summary);
    });
    // Another process may have added a block or an opt-out meanwhile.
    await store.transaction(async (tx) => delistPublishers(tx, await listOptOuts(tx, startedAt), Date.now()));
    if (initialBlocksVersion !== (await store.execute(getBlockListVersion))) await removeBlockedFeeds(store);
    return summary;
  });
}
