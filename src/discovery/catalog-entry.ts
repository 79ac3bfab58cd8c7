import { getPlausibleValidators } from '../common/cache-validators.js';
import { sanitizeMetadata } from '../feed/metadata.js';
import type { Feed, FeedMetadata } from '../feed/model.js';
import {
  createFailureRow,
  createFeedRow,
  createUnfetchedRow,
  estimatePostsPerWeek,
  getEntryTimes,
  getLatestHeadlines,
  truncateRow,
} from '../feed/row.js';
import { cleanText } from '../feed/text.js';
import type { Failure } from '../http/failure.js';
import type { FetchSuccess } from '../http/fetch-result.js';
import { parseLinkHeader } from '../http/response-headers.js';
import type { CatalogEntry } from '../store/catalog/feeds.js';
import type { FeedKind } from '../store/catalog/tables.js';
import { resolveReference } from '../url/resolve.js';
import { MAX_URL_LENGTH, validateUrl } from '../url/validate.js';
import { getAnnouncedUrl } from './announced-move.js';
import { getPlatformKind } from './platforms.js';

/** Returns the kind from the platform's rule, or else from the enclosure type of most items. */
export function classifyFeedKind(href: string, feed?: Feed): FeedKind {
  const kind = getPlatformKind(href);
  if (kind || !feed) return kind ?? 'site';
  const hasMostlyEnclosuresOfType = (typePrefix: string) =>
    feed.items.filter(({ enclosures }) => enclosures.some(({ type }) => type?.startsWith(typePrefix))).length * 2 >
    feed.items.length;
  if (hasMostlyEnclosuresOfType('audio/')) return 'podcast';
  if (hasMostlyEnclosuresOfType('video/')) return 'video';
  return /^mastodon/i.test(feed.generator ?? '') ? 'social' : 'site';
}

function isUnpublishable(href: string | null | undefined): boolean {
  // Most URLs have no query or credentials, so they need not be parsed.
  const url = href && (href.length > MAX_URL_LENGTH || /[?@]/.test(href)) ? URL.parse(href) : null;
  return url !== null && /^(?:SecretInLink|LinkTooLong)$/.test(validateUrl(url) ?? '');
}

/** Removes the links that must not be published. */
export function removeSecretLinks(entry: CatalogEntry): CatalogEntry {
  if (isUnpublishable(entry.row.site_href)) entry.row.site_href = null;
  for (const headline of entry.headlines ?? []) if (isUnpublishable(headline.link)) headline.link = undefined;
  if (entry.metadata && isUnpublishable(entry.metadata.image_url)) entry.metadata.image_url = null;
  if (entry.metadata && isUnpublishable(entry.metadata.hub_url)) entry.metadata.hub_url = null;
  return entry;
}

/** WebSub gives the `Link` header precedence over the feed's own links. */
function findHubUrl(feed: Feed, { headers: { link: header = '' }, url }: FetchSuccess): string | undefined {
  const headerLinks = /hub/i.test(header) ? parseLinkHeader(header) : [];
  const hub = headerLinks.find((link) => /(?:^|\s)hub(?:\s|$)/i.test(link.get('rel') ?? ''));
  return resolveReference(hub?.get('href'), url) ?? feed.links.find(({ rel }) => rel === 'hub')?.href;
}

/** Some generators date an undated entry with the epoch, or with the year 1. */
const MIN_ENTRY_TIME = Date.UTC(1970, 0, 3);

function createMetadata(feed: Feed, response: FetchSuccess, entryTimes: readonly number[], now: Date): FeedMetadata {
  const { headers, body } = response;
  const oldestTime = entryTimes.reduce(
    (oldest, time) => (time < MIN_ENTRY_TIME ? oldest : Math.min(oldest, time)),
    Infinity,
  );
  const { etag, lastModified } = getPlausibleValidators(
    { etag: headers.etag, lastModified: headers['last-modified'] },
    { receivedAt: now.getTime(), newestItemAt: entryTimes.reduce((a, b) => Math.max(a, b), 0) },
  );
  return sanitizeMetadata({
    generator: feed.generator ?? null,
    image_url: feed.image ?? null,
    author: feed.author ?? null,
    rights: feed.rights ?? null,
    hub_url: findHubUrl(feed, response) ?? null,
    podcast_guid: feed.podcastGuid ?? null,
    format_version: feed.version ?? null,
    content_length: body.length,
    has_full_text: feed.hasFullText ?? null,
    supports_conditional_get: Boolean(etag ?? lastModified),
    oldest_entry_published: oldestTime === Infinity ? null : new Date(oldestTime).toISOString(),
  });
}

/** Returns the catalog entry of a fetched and parsed feed. */
export function createFeedEntry(href: string, feed: Feed, response: FetchSuccess, now: Date): CatalogEntry {
  const { status, headers, url, permanentUrl } = response;
  const entryTimes = getEntryTimes(feed, now);
  // Validators belong to the URL that returned them, and a redirect may have another target next time.
  // A 304 would also hide an announced move from the next refresh.
  const validators = url === href && !getAnnouncedUrl(feed, { url, permanentUrl }) ? headers : {};
  return removeSecretLinks({
    row: createFeedRow(href, feed, { status, at: now }),
    checkedAt: now.getTime(),
    kind: classifyFeedKind(href, feed),
    isRatedAdult: feed.isAdult,
    optOut: feed.isUnlisted ? 'unlisted' : undefined,
    format: feed.format,
    headlines: getLatestHeadlines(feed, now),
    postsPerWeek: estimatePostsPerWeek(entryTimes, now.getTime()),
    metadata: createMetadata(feed, response, entryTimes, now),
    etag: validators.etag,
    lastModified: validators['last-modified'],
  });
}

/** Returns the catalog entry of a feed that is only advertised. The next refresh fetches it. */
export function createUnfetchedEntry(href: string, title?: string): CatalogEntry {
  const row = truncateRow({ ...createUnfetchedRow(href), title: cleanText(title ?? '') || null });
  return { row, checkedAt: 0, kind: classifyFeedKind(href), isRatedAdult: false };
}

/** Returns the catalog entry of a failed feed. One that robots.txt disallows counts as unfetched. */
export function createFailureEntry(href: string, failure: Failure, now: Date): CatalogEntry {
  const row = createFailureRow(href, failure, failure.cause === 'RobotsDisallowed' ? undefined : now);
  return { row, checkedAt: now.getTime(), kind: classifyFeedKind(href), isRatedAdult: false };
}
