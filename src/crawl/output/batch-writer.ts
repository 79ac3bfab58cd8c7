import { type Destination, emitOutputCandidates } from '../../catalog/output/output-candidates.js';
import { createRowFilter, type RowFilter } from '../../catalog/output/row-filter.js';
import { type CatalogUpdateResult, updateCatalog } from '../../catalog/update-catalog.js';
import { createBlockListLoader } from '../../queue/block-list-cache.js';
import type { TableChange } from '../../sinks/postgres/changes.js';
import { getFeedsByUrl } from '../../store/catalog/feeds.js';
import { saveHistory } from '../../store/crawl/history.js';
import { saveRecommendations } from '../../store/crawl/recommendations.js';
import { TABLE_OUTPUT_PREFIX } from '../../store/crawl/sent-keys.js';
import { addToOutbox } from '../../store/queue/outbox.js';
import { addTasks, type NewTask } from '../../store/queue/tasks.js';
import type { Db } from '../../store/store.js';
import { getUrlSite } from '../../url/site.js';
import type { CrawlTask } from '../tasks.js';
import { mergeWriteBatches, type WriteBatch } from './write-batch.js';

/** Returns the changes to rows that a table may already have: feeds that were moved, disallowed or removed. */
async function getTableCorrections(db: Db, result: CatalogUpdateResult, now: number): Promise<TableChange[]> {
  const { moves, disallowedUrls, removedUrls } = result;
  const feeds = await getFeedsByUrl(db, [...moves.map(({ to }) => to), ...disallowedUrls]);
  function createUpdate(href: string, fields: { movedFrom: string } | { forbiddenAt: number }) {
    const row = feeds.get(href)?.row;
    return row && { ...row, ...fields, isUpdateOnly: true };
  }
  const createRemoval = (rss_href: string) => ({ rss_href, removedAt: now });
  return [
    ...moves.map(({ from, to }) => createUpdate(to, { movedFrom: from }) ?? createRemoval(from)),
    ...disallowedUrls.flatMap((href) => createUpdate(href, { forbiddenAt: now }) ?? []),
    ...removedUrls.map(createRemoval),
  ];
}

function createRefetchTask({ href, publisher }: { href: string; publisher?: string }): NewTask<CrawlTask> {
  const site = getUrlSite(href);
  return { site, concurrencyKey: publisher ?? href, key: href, payload: { kind: 'refetch', href, publisher } };
}

/** Writes `batches` in `tx`. Returns true if that added tasks. */
export type BatchWriter = (tx: Db, batches: readonly WriteBatch[], now: number) => Promise<boolean>;

export function createBatchWriter(destination: Destination): BatchWriter {
  const readBlocks = createBlockListLoader();
  let filter: RowFilter | undefined;
  return async (tx, batches, now) => {
    filter ??= await createRowFilter(destination.filters);
    const batch = mergeWriteBatches(batches);
    const blockList = await readBlocks(tx);
    const result = await updateCatalog(tx, batch, blockList, now);
    for (const output of destination.outputs) {
      if (output.startsWith(TABLE_OUTPUT_PREFIX))
        await addToOutbox(tx, output, await getTableCorrections(tx, result, now));
    }
    await saveHistory(tx, batch.historyRecords);
    await saveRecommendations(tx, batch.recommendations);
    const isAllowed = (href: string) =>
      blockList.size === 0 || !(result.blockedUrls.has(href) || blockList.has(new URL(href)));
    const allowed = batch.outputCandidates.map((candidate) => ({
      ...candidate,
      feeds: candidate.feeds.filter(isAllowed),
    }));
    const staleFeeds = await emitOutputCandidates(tx, allowed, destination, filter, now);
    const tasks = [...batch.tasks, ...staleFeeds.map(createRefetchTask)];
    await addTasks(tx, destination.queue, tasks);
    return tasks.length > 0;
  };
}
