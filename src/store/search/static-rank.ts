import { DAY } from '../../common/time.js';
import type { FeedState } from '../catalog/tables.js';
import { type FeedTerms, TITLE_PREFIX } from './term-matching.js';

export type RankSignals = { state: FeedState; article_at: number; link_count: number };

const LIVENESS = { live: 1, dormant: 0.8, unfetched: 0.7, empty: 0.5, failed: 0.3 };
const DORMANT_AFTER_MS = 180 * DAY;
/** A position's lowest bits are the feed's id. */
export const ID_RANGE = 2 ** 40;
const TITLE_LENGTH_BUCKETS = 8;

export function getLivenessFactor({ state, article_at }: RankSignals, now: number): number {
  return LIVENESS[state === 'live' && article_at < now - DORMANT_AFTER_MS ? 'dormant' : state];
}

/** Returns the query-independent score factor: from 0.3 for a failed feed to 2 for a live one with 100,000 links. */
export function computeStaticRank(feed: RankSignals, now: number): number {
  return getLivenessFactor(feed, now) * (1 + Math.log10(1 + feed.link_count) / 5);
}

/** Counts the literal terms, which end at the first double space. */
export const countTitleWords = ({ title }: FeedTerms) =>
  (title.split('  ')[0] ?? '').split(` ${TITLE_PREFIX}`).length - 1;

/**
 * Returns a feed's key in the index, which lists matches in key order. The first matches of a common word are then the
 * best candidates for ranking: highest static rank first, then shortest title.
 */
export function computeIndexPosition(feed: RankSignals & { id: number }, terms: FeedTerms, now: number): number {
  const tier = Math.round(64 - 32 * Math.log(computeStaticRank(feed, now)));
  return (
    (tier * TITLE_LENGTH_BUCKETS + Math.min(countTitleWords(terms), TITLE_LENGTH_BUCKETS - 1)) * ID_RANGE + feed.id
  );
}
