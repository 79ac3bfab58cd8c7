import { FountainError, getErrorMessage, UsageError } from '../../common/errors.js';
import { DAY, sleep } from '../../common/time.js';
import { asArray, asTrimmedString, getPath } from '../../common/untrusted-json.js';
import type { FetcherOptions } from '../../http/options.js';
import { isHttpUrl } from '../../url/validate.js';
import { submitInBatches } from '../batching.js';
import { Downloader } from '../downloader.js';
import type { RawLink } from '../link.js';
import { extractLinksFromText } from '../list/text.js';
import type { LinkBatch, Source, SourceContext, SourceProgress } from '../source.js';
import {
  DECLARATION_COLLECTION,
  extractPostLinks,
  extractProfileLinks,
  hidesFromRecommendations,
  isHidden,
  markUncounted,
} from './record-links.js';

const DEFAULT_APPVIEW_URL = 'https://public.api.bsky.app';
const RECENT_POSTS = { maxAgeMs: 30 * DAY, maxCount: 1000 };
const PAGE_SIZE = 100;
const PROFILES_PER_QUERY = 25;
const MAX_FOLLOWS = 100_000;
const MAX_CONSECUTIVE_FAILURES = 3;
const MAX_RESPONSE_BYTES = 16 * 2 ** 20;
/** Five queries per second is half of Bluesky's rate limit per IP address. */
const QUERY_INTERVAL_MS = 200;

/** The server rejected a valid query, as for a deleted account. */
class QueryRejectedError extends FountainError {}

/** Parses a handle or DID as typed or pasted: `@name.example`, or a profile URL. */
function parseActor(text: string): string {
  const actor = text
    .replace(/\p{Cf}/gu, '')
    .trim()
    .replace(/^(?:https?:\/\/)?[^/]+\/profile\/|^at:\/\/|^@/, '')
    .replace(/[/?#].*/, '');
  if (actor.startsWith('did:')) return actor;
  if (/^[a-z\d-]+(?:\.[a-z\d-]+)+$/i.test(actor)) return actor.toLowerCase();
  throw new UsageError('invalid --follows: expected a Bluesky handle such as name.bsky.social, a DID or a profile URL');
}

function parseAppViewUrl(text: string): URL {
  const url = URL.parse(text.includes('://') ? text : `https://${text}`);
  if (!url || !isHttpUrl(url)) throw new UsageError('invalid --appview: expected a URL such as https://HOST');
  url.pathname = url.pathname.replace(/\/(?:xrpc\/?)?$|$/, '/xrpc/');
  return url;
}

/** Sends sequential, rate-limited queries to an AppView. */
class AppViewClient {
  readonly #baseUrl: URL;
  readonly #downloader: Downloader;
  readonly #signal: AbortSignal;
  readonly #intervalMs: number;
  #nextQueryAt = 0;

  constructor(baseUrl: URL, web: FetcherOptions, context: SourceContext) {
    this.#baseUrl = baseUrl;
    this.#downloader = new Downloader(baseUrl, web, context);
    this.#signal = context.signal;
    this.#intervalMs = QUERY_INTERVAL_MS / (web.speed ?? 1);
  }

  async query(method: string, parameters: [string, string][]): Promise<unknown> {
    const url = new URL(`${method}?${new URLSearchParams(parameters)}`, this.#baseUrl);
    await sleep(this.#nextQueryAt - Date.now(), this.#signal);
    this.#nextQueryAt = Date.now() + this.#intervalMs;
    const { status, body } = await this.#downloader.getBuffered(url, MAX_RESPONSE_BYTES);
    let result: unknown;
    try {
      result = JSON.parse(body.toString());
    } catch {
      if (status < 300) throw new FountainError(`${url.origin} is not an AppView: the response is not JSON`);
    }
    if (status >= 300)
      throw new QueryRejectedError(asTrimmedString(getPath(result, 'message')).slice(0, 200) || `HTTP ${status}`);
    return result;
  }

  /** Yields the pages of a list. A page may be short or empty; only a missing or repeated cursor ends the list. */
  async *readPages(method: string, actor: string, listField: string, maxItemCount: number): AsyncIterable<unknown[]> {
    const seenCursors = new Set(['']);
    for (let cursor = '', itemCount = 0; itemCount < maxItemCount; seenCursors.add(cursor)) {
      const parameters = Object.entries({ actor, limit: String(PAGE_SIZE), ...(cursor && { cursor }) });
      const result = await this.query(method, parameters);
      const page = asArray(getPath(result, listField));
      yield page;
      itemCount += page.length || PAGE_SIZE;
      cursor = asTrimmedString(getPath(result, 'cursor'));
      if (seenCursors.has(cursor)) return;
    }
  }

  close(): void {
    this.#downloader.closeConnection();
  }
}

/** A feed is sorted by the earlier of `createdAt` and `indexedAt`, and a repost by the time of the repost. */
function getSortTime(item: unknown): number {
  const timestamps = getPath(item, 'reason')
    ? [getPath(item, 'reason', 'indexedAt')]
    : [getPath(item, 'post', 'indexedAt'), getPath(item, 'post', 'record', 'createdAt')];
  return Math.min(Date.now(), ...timestamps.map((time) => Date.parse(asTrimmedString(time)) || Infinity));
}

async function* readRecentLinks(appView: AppViewClient, did: string): AsyncIterable<RawLink[]> {
  const since = Date.now() - RECENT_POSTS.maxAgeMs;
  for await (const items of appView.readPages('app.bsky.feed.getAuthorFeed', did, 'feed', RECENT_POSTS.maxCount)) {
    const isOwn = (item: unknown) =>
      getPath(item, 'post', 'author', 'did') === did && !isHidden(getPath(item, 'post', 'author'));
    yield items
      .filter((item) => isOwn(item) && getSortTime(item) >= since)
      .flatMap((item) =>
        extractPostLinks(getPath(item, 'post', 'record'), did, getPath(item, 'post')).map((link) => ({
          ...link,
          postedAt: getSortTime(item),
        })),
      );
    if (items.length > 0 && getSortTime(items.at(-1)) < since) return;
  }
}

/** Returns whether the account asks to be left out of recommendations. The query is rejected if it has no such record. */
async function queryOptOut(appView: AppViewClient, did: string): Promise<boolean> {
  try {
    const parameters = Object.entries({ repo: did, collection: DECLARATION_COLLECTION, rkey: 'self' });
    return hidesFromRecommendations(getPath(await appView.query('com.atproto.repo.getRecord', parameters), 'value'));
  } catch (error) {
    if (error instanceof QueryRejectedError) return false;
    throw error;
  }
}

async function* readAccountLinks(appView: AppViewClient, did: string, profile: unknown): AsyncIterable<RawLink[]> {
  let hasOptedOut: boolean | undefined;
  async function applyOptOut(links: RawLink[]): Promise<RawLink[]> {
    if (links.length > 0) hasOptedOut ??= await queryOptOut(appView, did);
    return hasOptedOut ? markUncounted(links) : links;
  }
  const descriptionUrls = extractLinksFromText(asTrimmedString(getPath(profile, 'description')));
  yield applyOptOut(extractProfileLinks(profile, did, descriptionUrls));
  for await (const links of readRecentLinks(appView, did)) yield applyOptOut(links);
}

/** Reads the recently posted links and the profile websites of the accounts that a Bluesky user follows. */
export class FollowsSource implements Source {
  readonly progress: SourceProgress = {};
  readonly #actor: string;
  readonly #baseUrl: URL;
  readonly #web: FetcherOptions;

  constructor(handle: string, appview: string | undefined, web: FetcherOptions) {
    this.#actor = parseActor(handle);
    this.#baseUrl = parseAppViewUrl(appview ?? DEFAULT_APPVIEW_URL);
    this.#web = web;
  }

  async read(context: SourceContext): Promise<void> {
    const appView = new AppViewClient(this.#baseUrl, this.#web, context);
    try {
      await submitInBatches(this.#readBatches(appView, context), context);
    } catch (error) {
      if (!(error instanceof FountainError)) throw error;
      context.onError(`cannot read the follows of ${this.#actor}: ${getErrorMessage(error)}`);
    } finally {
      appView.close();
    }
  }

  async *#readBatches(appView: AppViewClient, { signal, onNotice, onError }: SourceContext): AsyncIterable<LinkBatch> {
    const profiles = new Map<string, unknown>();
    for await (const page of appView.readPages('app.bsky.graph.getFollows', this.#actor, 'follows', MAX_FOLLOWS)) {
      for (const profile of page)
        if (!isHidden(profile)) profiles.set(asTrimmedString(getPath(profile, 'did')), profile);
    }
    if (profiles.size === 0) onNotice(`${this.#actor} follows no account that is visible to logged-out users`);
    const dids = [...profiles.keys()];
    let [rejectedCount, failedCount, consecutiveFailures] = [0, 0, 0];
    for (const [index, did] of dids.entries()) {
      this.progress.shareRead = index / dids.length;
      if (index % PROFILES_PER_QUERY === 0)
        await loadProfileDetails(appView, profiles, dids.slice(index, index + PROFILES_PER_QUERY));
      const profile = profiles.get(did);
      if (isHidden(profile)) continue;
      try {
        for await (const links of readAccountLinks(appView, did, profile)) yield { links };
        consecutiveFailures = 0;
      } catch (error) {
        if (error instanceof QueryRejectedError) rejectedCount++;
        else if (error instanceof FountainError && !signal.aborted && ++consecutiveFailures < MAX_CONSECUTIVE_FAILURES)
          failedCount++;
        else throw error;
      }
    }
    this.progress.shareRead = 1;
    if (failedCount > 0)
      onError(`the server failed to return the posts of ${failedCount} of ${dids.length} followed accounts`);
    if (rejectedCount > 0)
      onNotice(`the server rejected the query for the posts of ${rejectedCount} of ${dids.length} followed accounts`);
  }
}

/** Only the detailed profile view has `website`. If the server rejects the query, the basic profiles are kept. */
async function loadProfileDetails(
  appView: AppViewClient,
  profiles: Map<string, unknown>,
  dids: readonly string[],
): Promise<void> {
  try {
    const result = await appView.query(
      'app.bsky.actor.getProfiles',
      dids.map((did) => ['actors', did]),
    );
    for (const profile of asArray(getPath(result, 'profiles')))
      profiles.set(asTrimmedString(getPath(profile, 'did')), profile);
  } catch (error) {
    if (!(error instanceof QueryRejectedError)) throw error;
  }
}
