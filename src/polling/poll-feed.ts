import { hash } from 'node:crypto';
import { crc32 } from 'node:zlib';
import { getPlausibleValidators } from '../common/cache-validators.js';
import { DAY, SECOND } from '../common/time.js';
import { fetchMovedFeed, getAnnouncedUrl } from '../discovery/announced-move.js';
import type { Feed, Item } from '../feed/model.js';
import { parseFeed } from '../feed/parse/parse-feed.js';
import { createPermanentFailure } from '../http/failure.js';
import type { FetchSuccess, RedirectState } from '../http/fetch-result.js';
import type { Fetcher } from '../http/fetcher.js';
import { USER_FETCH_OPTIONS } from '../http/options.js';
import { releaseBuffer } from '../http/response-body.js';
import type { ResponseHeaders } from '../http/transport/response-handler.js';
import { createSameSiteFilter, type UnfetchedResult } from '../queue/reschedule.js';
import { stripCredentials } from '../url/redact.js';
import { getItemTime } from './item-fingerprint.js';

/** Serializable state that one poll passes to the next; `{}` before the first. */
export type PollValidators = {
  etag?: string;
  lastModified?: string;
  bodyHash?: string;
  downloadedAt?: number;
  /** The date of the newest item, and an order-independent checksum of the item ids. */
  newestItemAt?: number;
  itemsHash?: number;
  /** Whether the server's validators changed the last time that the items changed. */
  validatorBehavior?: 'changed' | 'unchanged';
  /** The move that the document announces. It is tried at each poll until its target parses. Empty if void. */
  newFeedUrl?: string;
};

type PollResponseInfo = {
  validators: PollValidators;
  /** The final URL of the response. */
  url: string;
  /** The URL for future polls, after permanent redirects and announced moves. */
  permanentUrl: string;
  /** The remaining freshness lifetime of the response. */
  freshnessMs: number;
};

export type PollResponse = PollResponseInfo & ({ kind: 'changed'; feed: Feed } | { kind: 'unchanged' });
export type PollOutcome = PollResponse | UnfetchedResult;

/**
 * Some servers always return 304, so validators are omitted periodically, and more often until they are known to work.
 */
const VALIDATOR_TTL_MS = { changed: 8 * DAY, unknown: DAY, unchanged: 0 };

function selectValidators(previous: PollValidators, now: number): PollValidators {
  const { downloadedAt: receivedAt = 0, newestItemAt, validatorBehavior = 'unknown' } = previous;
  return now - receivedAt < VALIDATOR_TTL_MS[validatorBehavior]
    ? getPlausibleValidators(previous, { receivedAt, newestItemAt })
    : {};
}

/** Adds the item checksum to `received`, and records whether the server's validators changed with the items. */
function updateValidators(
  items: readonly Item[],
  received: PollValidators,
  previous: PollValidators,
  now: number,
): PollValidators {
  let [itemsHash, newestItemAt] = [0, 0];
  for (const item of items) {
    itemsHash ^= crc32(item.id ?? `${item.link} ${item.title}`);
    const time = getItemTime(item) ?? 0;
    if (time > newestItemAt && time <= now) newestItemAt = time;
  }
  if (itemsHash === (previous.itemsHash ?? itemsHash)) return { ...received, newestItemAt, itemsHash };
  const isUnchanged = (name: 'etag' | 'lastModified') => received[name] && received[name] === previous[name];
  const validatorBehavior = isUnchanged('etag') || isUnchanged('lastModified') ? 'unchanged' : 'changed';
  return { ...received, newestItemAt, itemsHash, validatorBehavior };
}

/**
 * Polls a feed that the user subscribed to. An unchanged body is not parsed. With `site`, a redirect to another site is
 * returned unfollowed, and can be passed as the next `target`.
 */
export async function pollFeed(
  fetcher: Fetcher,
  target: string | RedirectState,
  previous: PollValidators = {},
  site?: string,
): Promise<PollOutcome> {
  const requestValidators = selectValidators(previous, Date.now());
  const outcome = await fetcher.get(target, {
    resourceType: 'feed',
    ...USER_FETCH_OPTIONS,
    validators: requestValidators.etag || requestValidators.lastModified ? requestValidators : undefined,
    shouldFollowRedirect: createSameSiteFilter(site),
  });
  if (outcome.kind !== 'fetched') return outcome;
  const response = parsePollResponse(outcome, previous, Date.now());
  releaseBuffer(outcome.body);
  return 'validators' in response ? followAnnouncedMove(fetcher, response) : response;
}

async function followAnnouncedMove(fetcher: Fetcher, response: PollResponse): Promise<PollOutcome> {
  const { newFeedUrl } = response.validators;
  if (!newFeedUrl) return response;
  const moved = await fetchMovedFeed(fetcher, response, newFeedUrl, USER_FETCH_OPTIONS);
  if (moved === 'unavailable') return response;
  if (moved === 'cycle') return { ...response, validators: { ...response.validators, newFeedUrl: '' } };
  return parsePollResponse(moved.response, {}, Date.now());
}

function parsePollResponse(
  { status, headers, body, url, permanentUrl }: FetchSuccess,
  previous: PollValidators,
  now: number,
): PollOutcome {
  const [etag, lastModified] = [headers.etag, headers['last-modified']];
  const responseInfo = { url, permanentUrl, freshnessMs: computeFreshnessMs(headers, now) };
  if (status === 304) {
    const validators = {
      ...previous,
      etag: etag ?? previous.etag,
      lastModified: lastModified ?? previous.lastModified,
    };
    return { kind: 'unchanged', validators, ...responseInfo };
  }
  const validators = { ...previous, etag, lastModified, bodyHash: hash('sha1', body, 'base64url'), downloadedAt: now };
  // In stores of formats 1 and 2, the hash may be of a document whose announced move was not read.
  const hasUnreadMove = previous.newFeedUrl === undefined && body.includes(':new-feed-url>');
  if (validators.bodyHash === previous.bodyHash && !hasUnreadMove)
    return { kind: 'unchanged', validators, ...responseInfo };
  // Relative links would inherit the URL's credentials.
  const parsed = parseFeed(body, { url: stripCredentials(url), contentType: headers['content-type'] });
  if (parsed.kind === 'failed') return createPermanentFailure(parsed.cause, parsed.reason, status);
  return {
    kind: 'changed',
    feed: parsed.feed,
    validators: {
      ...updateValidators(parsed.feed.items, validators, previous, now),
      newFeedUrl: parsed.feed.newFeedUrl && (getAnnouncedUrl(parsed.feed, responseInfo) ?? ''),
    },
    ...responseInfo,
  };
}

/** Returns the remaining freshness lifetime of a response, as defined in RFC 9111. */
export function computeFreshnessMs(headers: ResponseHeaders, now: number): number {
  const cacheControl = headers['cache-control'] ?? '';
  if (/\bno-(?:cache|store)\b(?!=)/i.test(cacheControl)) return 0;
  const maxAge = /(?:^|[\s,])max-age="?(\d+)/i.exec(cacheControl)?.[1];
  const lifetimeMs = maxAge
    ? Number(maxAge) * SECOND
    : Date.parse(headers.expires ?? '') - (Date.parse(headers.date ?? '') || now);
  return Math.max(lifetimeMs - (Number(headers.age) || 0) * SECOND, 0) || 0;
}
