// Computes derived data after feed rows are written, so that crawls and imports do not pay for it.
import { setImmediate } from 'node:timers/promises';
import { readRecords } from '../store/catalog/records.js';
import { listPublishersWithStaleTrend, recomputeTrends } from '../store/crawl/publishers.js';
import {
  countPendingFeeds,
  listFeedsNeedingLanguage,
  listFeedsNeedingTerms,
  saveLanguages,
  saveTerms,
} from '../store/search/indexing.js';
import { computeIndexPosition } from '../store/search/static-rank.js';
import {
  countPendingVectors,
  getVectorIndexState,
  listPendingVectors,
  resetVectorIndex,
  saveVectors,
} from '../store/search/vectors.js';
import type { Db, Lock, Store } from '../store/store.js';
import { computeFeedVector, TOPIC_COLUMNS } from './embedding/feed-vector.js';
import { getSelectedModel } from './embedding/model-selection.js';
import { quantizeVector } from './embedding/vector-math.js';
import { computeFeedTerms } from './text/index-terms.js';
import { loadLanguageDetector } from './text/language-detection.js';

export type IndexingOptions = {
  signal?: AbortSignal;
  /** Stops after the batch that reaches this many feeds. */
  limit?: number;
  onProgress?(done: number, total: number): void;
};

/** Writing one batch blocks a concurrent crawl for about 200 ms. */
const BATCH_SIZE = 2500;
/** Held by the process that works through a backlog of vectors. */
const EMBEDDING_LOCK = 'embedding';
const embeddingLocks = new WeakMap<Store, Lock>();

/** Makes one pass over the pending feeds, by id. Each batch is computed before the write lock is taken. */
async function processPendingFeeds(
  store: Store,
  countPending: (db: Db) => Promise<number>,
  { signal, limit = Infinity, onProgress }: IndexingOptions,
  processBatch: (afterId: number) => Promise<{ id: number }[]>,
): Promise<number> {
  const total = onProgress ? await store.execute(countPending) : 0;
  let done = 0;
  for (let afterId = 0; done < limit && !signal?.aborted; await setImmediate()) {
    const feeds = await processBatch(afterId);
    done += feeds.length;
    if (feeds.length < BATCH_SIZE) break;
    afterId = feeds.at(-1)?.id ?? afterId;
    onProgress?.(done, Math.max(done, total));
  }
  return done;
}

/** Indexes new and changed feeds, and returns their count. */
export function indexFeeds(store: Store, options: IndexingOptions = {}): Promise<number> {
  return processPendingFeeds(
    store,
    (db) => countPendingFeeds(db, 'needs_terms'),
    options,
    async (afterId) => {
      const feeds = await store.execute((db) => listFeedsNeedingTerms(db, afterId, BATCH_SIZE));
      const now = Date.now();
      const rows = feeds.map((feed) => {
        const terms = computeFeedTerms(feed);
        return { id: feed.id, revision: feed.revision, position: computeIndexPosition(feed, terms, now), ...terms };
      });
      if (feeds.length > 0) await store.transaction((tx) => saveTerms(tx, store.engine.name, rows));
      return feeds;
    },
  );
}

/** Detects the language of new and changed feeds, and returns their count. */
export function detectLanguages(store: Store, options: IndexingOptions = {}): Promise<number> {
  return processPendingFeeds(
    store,
    (db) => countPendingFeeds(db, 'needs_language'),
    options,
    async (afterId) => {
      const feeds = await store.execute((db) => listFeedsNeedingLanguage(db, afterId, BATCH_SIZE));
      if (feeds.length === 0) return feeds;
      const detect = await loadLanguageDetector();
      const languages = feeds.map((feed) => ({ id: feed.id, revision: feed.revision, detected: detect(feed) }));
      await store.transaction((tx) => saveLanguages(tx, languages));
      return feeds;
    },
  );
}

/** Embeds new and changed feeds with the store's model, if it is on this machine, and returns their count. */
export async function embedFeeds(store: Store, options: IndexingOptions = {}): Promise<number> {
  const model = await getSelectedModel(store);
  if (!model) return 0;
  if ((await store.execute(getVectorIndexState))?.modelId !== model.id)
    await store.transaction((tx) => resetVectorIndex(tx, model.id));
  return processPendingFeeds(store, countPendingVectors, options, async (afterId) => {
    const pending = await store.execute((db) => listPendingVectors(db, afterId, BATCH_SIZE));
    if (pending.length === 0) return pending;
    const feeds = await store.execute((db) =>
      readRecords(
        db,
        pending.map(({ id }) => id),
        TOPIC_COLUMNS,
      ),
    );
    const vectors = new Map(feeds.map((feed) => [feed.id, quantizeVector(computeFeedVector(feed, model))]));
    const rows = pending.map((feed) => ({ ...feed, vector: vectors.get(feed.id) }));
    await store.transaction((tx) => saveVectors(tx, model.id, rows));
    return pending;
  });
}

/** Embeds all pending feeds, unless they are many and another process, such as a server, is embedding them. */
export async function embedUnlessServed(store: Store, options: IndexingOptions & { onNotice?(text: string): void }) {
  const lock = await store.tryLock(EMBEDDING_LOCK);
  try {
    const pendingCount = lock ? 0 : await store.execute(countPendingVectors);
    if (pendingCount < BATCH_SIZE) await embedFeeds(store, options);
    else options.onNotice?.(`${pendingCount} feeds are found by words alone until another process has embedded them`);
  } finally {
    await lock?.release();
  }
}

/** Recomputes the trends of publishers that have had no link today. */
export async function decayTrends(store: Store, { signal, limit = Infinity }: IndexingOptions = {}, now = Date.now()) {
  for (let done = 0; done < limit && !signal?.aborted; done += BATCH_SIZE) {
    const publishers = await store.execute((db) => listPublishersWithStaleTrend(db, now, BATCH_SIZE));
    if (publishers.length === 0) return;
    await store.transaction((tx) => recomputeTrends(tx, publishers, now));
  }
}

export function countUnindexedFeeds(store: Store): Promise<number> {
  return store.execute((db) => countPendingFeeds(db, 'needs_terms'));
}

/** Embeds one batch, and keeps the lock while more are pending. Returns whether they are. */
async function runEmbeddingStep(store: Store, options: IndexingOptions): Promise<boolean> {
  const lock = embeddingLocks.getOrInsertComputed(store, () => store.lock(EMBEDDING_LOCK));
  const hasMore = (await embedFeeds(store, options)) >= BATCH_SIZE;
  if (hasMore) await lock.tryAcquire();
  else if (lock.isHeld()) await lock.release();
  return hasMore;
}

/**
 * Runs one batch of each maintenance job, indexing first. Returns the counts of indexed and still unindexed feeds, and
 * whether more feeds wait for embedding.
 */
export async function runMaintenanceStep(store: Store, { signal }: IndexingOptions = {}) {
  const oneBatch = { signal, limit: BATCH_SIZE };
  const done = await indexFeeds(store, oneBatch);
  if (done < BATCH_SIZE && (await detectLanguages(store, { signal, limit: 2 * BATCH_SIZE })) > 0) {
    await indexFeeds(store, oneBatch);
  }
  const isEmbedding = await runEmbeddingStep(store, oneBatch);
  await decayTrends(store, oneBatch);
  return { done, waiting: done < BATCH_SIZE ? 0 : await countUnindexedFeeds(store), isEmbedding };
}
