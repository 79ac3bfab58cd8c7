// The listing policy: decides which feeds are excluded from the catalog, whatever their source.
import { type FeedOwner, getOwningPublishers, isBlockedFeed } from '../../discovery/feed-ownership.js';
import { findOptOuts } from '../../store/catalog/opt-outs.js';
import { getRemovalsByUrl, type Removal } from '../../store/catalog/removals.js';
import type { ExclusionReason } from '../../store/catalog/tables.js';
import type { Db } from '../../store/store.js';
import type { BlockList } from '../../url/block-list.js';
import { getSite } from '../../url/site.js';
import { getDuplicateKey, getDuplicateUrls } from '../../url/variants.js';

/** `isUnlisted` is whether the feed has `itunes:block` or `podcast:block`. It is absent unless it was just parsed. */
export type ListingCandidate = FeedOwner & { isUnlisted?: boolean };

const AUTHORITY = /^(?:\w+:\/\/)?([\w.-]+)(?=[:/?#]|$)/;

/** Returns the site of a URL or publisher without parsing it, or undefined if its hostname is not plain ASCII. */
function getSiteByPattern(text: string): string | undefined {
  const hostname = AUTHORITY.exec(text)?.[1];
  return hostname && getSite(hostname.toLowerCase());
}

export class ListingPolicy {
  readonly #blocks: BlockList;
  readonly #optOuts: Set<string>;
  readonly #optOutSites: Set<string | undefined>;
  readonly #removals: Map<string, Removal[]>;

  /** `optOuts` are publishers with `noindex`. `removals` tell what was known of the feeds that were removed. */
  constructor(blocks: BlockList, optOuts: readonly string[], removals: readonly Removal[]) {
    this.#blocks = blocks;
    this.#optOuts = new Set(optOuts);
    this.#optOutSites = new Set([undefined, ...optOuts.map(getSiteByPattern)]);
    this.#removals = Map.groupBy(
      removals.filter(({ reason }) => reason !== 'moved' && reason !== 'discontinued'),
      ({ href }) => getDuplicateKey(href),
    );
  }

  /** Returns the blocks and opt-outs that once removed a URL variant of `href`, and have not been lifted. */
  getRemovals(href: string): Removal[] {
    return (this.#removals.size > 0 && this.#removals.get(getDuplicateKey(href))) || [];
  }

  /**
   * Returns why `feed` is excluded, if it is. `unlisted` takes precedence, because only the feed's removal stores it,
   * whereas blocks and `noindex` have their own tables.
   */
  getExclusionReason(feed: ListingCandidate): ExclusionReason | undefined {
    const { rss_href, isUnlisted } = feed;
    const removals = this.getRemovals(rss_href);
    if (isUnlisted ?? removals.some(({ reason }) => reason === 'unlisted')) return 'unlisted';
    // A bare URL does not name its publisher, but its removal may.
    const owners = [
      feed,
      ...removals.map(({ siteHref, publisher }) => ({ rss_href, site_href: feed.site_href ?? siteHref, publisher })),
    ];
    if (owners.some((owner) => isBlockedFeed(this.#blocks, owner))) return 'blocked';
    return owners.some((owner) => this.#hasOptedOut(owner)) ? 'noindex' : undefined;
  }

  #hasOptedOut(feed: FeedOwner): boolean {
    if (this.#optOuts.size === 0) return false;
    // Classifying every URL would slow down an import.
    const mayMatch = [feed.rss_href, feed.site_href, feed.publisher].some(
      (text) => text && this.#optOutSites.has(getSiteByPattern(text)),
    );
    return mayMatch && getOwningPublishers(feed).some((publisher) => this.#optOuts.has(publisher));
  }
}

/** Loads the part of the policy that can apply to `feeds`. */
export async function loadListingPolicy(
  db: Db,
  blocks: BlockList,
  feeds: readonly FeedOwner[],
): Promise<ListingPolicy> {
  const hrefs = feeds.flatMap(({ rss_href }) => [rss_href, ...getDuplicateUrls(rss_href)]);
  const removals = [...(await getRemovalsByUrl(db, hrefs)).values()];
  const publishers = new Set([...feeds, ...removals.map(getRemovedFeed)].flatMap(getOwningPublishers));
  return new ListingPolicy(blocks, await findOptOuts(db, [...publishers]), removals);
}

export function getRemovedFeed({ href, siteHref, publisher }: Removal): FeedOwner {
  return { rss_href: href, site_href: siteHref, publisher };
}
