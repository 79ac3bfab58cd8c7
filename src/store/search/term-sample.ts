// Both engines must read all postings of a term to count them. A sample estimates document frequency instantly.

import { formatIdList } from '../catalog/records.js';
import type { Db, Engine } from '../engine.js';
import { sql } from '../kysely.js';
import { getTermsByIds, readIds } from './query.js';
import {
  type Clause,
  createTextPredicate,
  type FeedTerms,
  getClauseTerms,
  mapClauseTerms,
  type SearchTerm,
  TITLE_PREFIX,
} from './term-matching.js';

const SAMPLE_SIZE = 2000;
const MIN_FREQUENT_FRACTION = 0.005;
const MIN_COMMON_COUNT = 5;
const PRIME = 65_537;
const GOLDEN_RATIO = (1 + Math.sqrt(5)) / 2;
/** Looking up one id costs about as much as scanning this many. */
const IDS_PER_PROBE = 25;
const PROBE_BATCH_SIZE = 500;
const MAX_PROBE_COUNT = 20_000;
/** A sample is cached for this multiple of its read time, unless the index grows by 10%. */
const CACHE_TIME_PER_READ_TIME = 1000;

type TermCount = { term: string; count: number; lastFeedIndex: number };

const getInitial = (term: string) => term.slice(0, term.startsWith(TITLE_PREFIX) ? TITLE_PREFIX.length + 1 : 1);

export class TermSample {
  readonly #counts = new Map<string, TermCount>();
  /** The values of `#counts`, so that a prefix is compared with only a few of them. */
  readonly #countsByInitial = new Map<string, TermCount[]>();
  readonly #prefixCounts = new Map<string, number>();
  readonly #sampled: readonly FeedTerms[];
  /** The number of feeds in the index: an estimate, if it is large. */
  readonly feedCount: number;

  constructor(sampled: readonly FeedTerms[], feedCount: number) {
    const addTerm = (term: string) => {
      const entry = { term, count: 0, lastFeedIndex: -1 };
      this.#countsByInitial.getOrInsertComputed(getInitial(term), () => []).push(entry);
      return entry;
    };
    for (const [feedIndex, { title, about, headlines }] of sampled.entries()) {
      for (const term of (title + about + headlines).split(' ')) {
        if (!term) continue;
        const entry = this.#counts.getOrInsertComputed(term, addTerm);
        if (entry.lastFeedIndex !== feedIndex) entry.count++;
        entry.lastFeedIndex = feedIndex;
      }
    }
    this.#sampled = sampled;
    this.feedCount = feedCount;
  }

  /** Estimates the fraction of feeds with the term. Never 0, since the sample may have missed them. */
  estimateTermFraction(term: SearchTerm): number {
    return this.#toFraction(this.#countFeeds(term));
  }

  hasTerm(term: SearchTerm): boolean {
    return this.#countFeeds(term) > 0;
  }

  /** Returns `clause` without the stems of a common word that no sampled feed has. Few feeds match only by those. */
  dropRareStems(clause: Clause): Clause {
    const filterStems = (term: SearchTerm) =>
      term.stems && this.#countFeeds(term) >= MIN_COMMON_COUNT
        ? { ...term, stems: term.stems.filter((stem) => this.#counts.has(stem)) }
        : term;
    return mapClauseTerms(clause, filterStems);
  }

  /** Yields each sampled term that starts with `prefix`, with its feed count. */
  listTermCounts(prefix: string): IteratorObject<[term: string, count: number]> {
    return (this.#countsByInitial.get(getInitial(prefix)) ?? [])
      .values()
      .filter(({ term }) => term.startsWith(prefix))
      .map(({ term, count }) => [term, count]);
  }

  /** Estimates the fraction of feeds that match all `clauses`, assuming that their terms are independent. */
  estimateSelectivity(clauses: readonly Clause[]): number {
    const multiplyAll = (fractions: number[]) => fractions.reduce((result, fraction) => result * fraction, 1);
    const estimateClauseSelectivity = (clause: Clause) =>
      1 - multiplyAll(clause.map(({ terms }) => 1 - multiplyAll(terms.map((term) => this.estimateTermFraction(term)))));
    return multiplyAll(clauses.map(estimateClauseSelectivity));
  }

  estimateMatchCount(clauses: readonly Clause[]): number {
    return this.estimateSelectivity(clauses) * this.feedCount;
  }

  /** Measures the selectivity by testing each sampled feed, in 1 to 2 ms, if the clauses are frequent enough. */
  measureSelectivity(clauses: readonly Clause[]): number {
    const isFrequent = (clause: Clause) => this.estimateSelectivity([clause]) >= MIN_FREQUENT_FRACTION;
    if (getClauseTerms(clauses).length < 2 || !clauses.every(isFrequent)) return this.estimateSelectivity(clauses);
    return this.#toFraction(this.#sampled.filter(createTextPredicate(clauses, [])).length);
  }

  #countFeeds({ text, isPrefix, stems = [] }: SearchTerm): number {
    const stemCount = stems.reduce((sum, stem) => sum + (this.#counts.get(stem)?.count ?? 0), 0);
    return isPrefix ? this.#countPrefix(text) : Math.max(this.#counts.get(text)?.count ?? 0, stemCount);
  }

  #toFraction(count: number): number {
    return Math.min((count || 0.5) / (this.#sampled.length + 1), 1);
  }

  #countPrefix(prefix: string): number {
    if (this.#prefixCounts.size >= SAMPLE_SIZE) this.#prefixCounts.clear();
    return this.#prefixCounts.getOrInsertComputed(prefix, () =>
      this.listTermCounts(prefix).reduce((sum, [, count]) => sum + count, 0),
    );
  }
}

const sampleCache = new WeakMap<Engine, { sample: TermSample; lastId: number; expires: number }>();

export async function getLastIndexedId(db: Db): Promise<number> {
  const { rows } = await sql<{ id: number | null }>`select max(id) as id from feed_terms`.execute(db);
  return rows[0]?.id ?? 0;
}

type SampledIds = { ids: number[]; feedCount: number };

async function sampleByScan(db: Db): Promise<SampledIds> {
  const countResult = await sql<{ feeds: number }>`select count(*) as feeds from feed_terms`.execute(db);
  const feedCount = countResult.rows[0]?.feeds ?? 0;
  // Multiplicative hashing distributes the ids evenly below `PRIME`, whatever their gaps.
  const hashThreshold = Math.ceil((PRIME * SAMPLE_SIZE) / Math.max(feedCount, SAMPLE_SIZE));
  const ids = await readIds(db, sql`select id from feed_terms where id * 40503 % ${sql.lit(PRIME)} < ${hashThreshold}`);
  return { ids, feedCount };
}

/**
 * Looks up evenly spread ids up to `lastId`, and estimates the feed count from the fraction that exist. Ids have long
 * gaps, since every upsert consumes one, so this returns undefined if too few exist for it to be cheaper than a scan.
 */
async function sampleByProbes(db: Db, lastId: number): Promise<SampledIds | undefined> {
  const ids = new Set<number>();
  for (let probeCount = 0; probeCount < Math.min(lastId / IDS_PER_PROBE, MAX_PROBE_COUNT);) {
    // Multiples of the golden ratio fill the unit interval evenly, however many are taken.
    const probes = Array.from({ length: PROBE_BATCH_SIZE }, () =>
      Math.ceil(((++probeCount * GOLDEN_RATIO) % 1) * lastId),
    );
    for (const id of await readIds(db, sql`select id from feed_terms where id in ${formatIdList(probes)}`)) ids.add(id);
    if (ids.size >= SAMPLE_SIZE) return { ids: [...ids], feedCount: Math.round((ids.size / probeCount) * lastId) };
  }
  return undefined;
}

/** Returns a uniform sample of the index, or all of it if it is small. */
export async function getTermSample(db: Db, engine: Engine, lastIndexedId?: number): Promise<TermSample> {
  const [start, cachedEntry] = [Date.now(), sampleCache.get(engine)];
  const lastId = lastIndexedId ?? (await getLastIndexedId(db));
  if (cachedEntry && start < cachedEntry.expires && lastId <= cachedEntry.lastId * 1.1) return cachedEntry.sample;
  const probed = lastId >= SAMPLE_SIZE * IDS_PER_PROBE ? await sampleByProbes(db, lastId) : undefined;
  const { ids, feedCount } = probed ?? (await sampleByScan(db));
  const sample = new TermSample(await getTermsByIds(db, ids), feedCount);
  sampleCache.set(engine, { sample, lastId, expires: start + (Date.now() - start) * CACHE_TIME_PER_READ_TIME });
  return sample;
}
