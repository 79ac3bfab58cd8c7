import { hashFnv1a } from '../common/fnv.js';
import { ACCOUNT_BUCKET_COUNT } from '../store/crawl/account-sketch.js';

/** A feed that an archived page links to. */
export type AdvertisedFeed = {
  href: string;
  title?: string;
  /** The page does not declare it as a feed explicitly. */
  isUnsure?: boolean;
  /** It appears to cover only part of its site. */
  isSubfeed?: boolean;
};

/** A link before normalization. No other data of a post is kept. */
export type RawLink = {
  url: string;
  /** The record that contained the link is labelled as adult. */
  isAdult?: boolean;
  /** The author has asked to be left out of link counts and trends. */
  isUncounted?: boolean;
  /** A small hash of the author, used to count distinct accounts. */
  accountBucket?: number;
  /** The post's time in epoch milliseconds. Default: now. */
  postedAt?: number;
  /** Set if `url` is an archived page or feed, which is then not requested: the feeds that it advertises. */
  advertised?: AdvertisedFeed[];
  /** The archived page rates itself as adult. */
  isRatedAdult?: boolean;
  /** The archived page is a home page with a `noindex` directive. */
  isNoindex?: boolean;
  /** The blogrolls that the archived page links to. */
  blogrolls?: string[];
};

/**
 * Hashes `name` to a bucket for counting distinct accounts. Tens of thousands of accounts share a bucket, so it
 * identifies none.
 */
export function computeAccountBucket(name: string): number {
  const hash = hashFnv1a(name);
  // The low bits of FNV-1a are poorly mixed.
  return (Math.imul(hash ^ (hash >>> 16), 0x85ebca6b) >>> 16) % ACCOUNT_BUCKET_COUNT;
}
