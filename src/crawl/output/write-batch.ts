import type { OutputCandidate } from '../../catalog/output/output-candidates.js';
import type { CatalogUpdate } from '../../catalog/update-catalog.js';
import type { HistoryEntry } from '../../store/crawl/history.js';
import type { Recommendations } from '../../store/crawl/recommendations.js';
import type { NewTask } from '../../store/queue/tasks.js';
import type { CrawlTask } from '../tasks.js';

/** The writes of one transaction. Applying a batch is idempotent. */
export type WriteBatch = CatalogUpdate & {
  tasks: NewTask<CrawlTask>[];
  historyRecords: HistoryEntry<unknown>[];
  recommendations: Recommendations[];
  outputCandidates: OutputCandidate[];
};

export function createWriteBatch(): WriteBatch {
  return {
    tasks: [],
    historyRecords: [],
    discovered: [],
    refetched: [],
    unfetched: [],
    homePages: [],
    adultRatings: [],
    recommendations: [],
    outputCandidates: [],
  };
}

export function mergeWriteBatches(batches: readonly WriteBatch[]): WriteBatch {
  const lists = Object.keys(createWriteBatch()).map((name) => [
    name,
    batches.flatMap((batch): unknown[] => batch[name as keyof WriteBatch]),
  ]);
  return Object.fromEntries(lists);
}
