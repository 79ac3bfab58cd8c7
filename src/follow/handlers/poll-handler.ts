import { findSuccessor, isDeadFeedFailure } from '../../discovery/find-successor.js';
import type { Feed } from '../../feed/model.js';
import { cleanText, truncateText } from '../../feed/text.js';
import type { Failure } from '../../http/failure.js';
import { USER_FETCH_OPTIONS } from '../../http/options.js';
import { getItemTime } from '../../polling/item-fingerprint.js';
import { type PollResponse, type PollValidators, pollFeed } from '../../polling/poll-feed.js';
import {
  computeInitialInterval,
  computeNextInterval,
  computeNextPollTime,
  getScheduleHints,
  POLL_BACKOFF,
  type ScheduleHints,
} from '../../polling/schedule.js';
import { getUnverifiedRetryTime, rescheduleTask, type UnfetchedResult } from '../../queue/reschedule.js';
import { type FollowedRow, type FollowedUpdate, readFollowed } from '../../store/follow/followed.js';
import { readSeenItems } from '../../store/follow/followed-items.js';
import type { Task } from '../../store/queue/tasks.js';
import { getDisplayHost } from '../../url/redact.js';
import { computeUrlKey } from '../../url/user-input.js';
import { serializeNewestItems } from '../items/newest-items.js';
import { createItemRecords } from '../items/record.js';
import { findNewItemsByOutput, type SeenByOutput } from '../items/seen-by-output.js';
import { createPollTask, type PollTask } from '../tasks.js';
import type { FollowHandlerOptions, FollowResult, FollowTaskResult } from './handler-types.js';

/** The JSON in `followed.polling`. `validators` apply only to `outputs`, which have seen that document. */
type PollState = {
  validators?: PollValidators;
  outputs?: string[];
  intervalMs?: number;
  hints?: ScheduleHints;
  /** The time of the first failure since the last response that the local network may have caused. */
  unverifiedSince?: number;
};

const HTTP_GONE = 410;
const MAX_TITLE_LENGTH = 200;

const formatFailure = ({ cause, reason }: Failure) => cleanText(`${cause}: ${reason}`);

/** Runs poll tasks. A task polls one feed, and follows redirects only within the task's site. */
export class PollHandler {
  readonly #options: FollowHandlerOptions;
  /** Output ids are stored in every feed's row, so short hashes are used as aliases. */
  readonly #outputIdsByAlias: Map<string, string>;
  readonly #outputAliases: string[];

  constructor(options: FollowHandlerOptions) {
    this.#options = options;
    this.#outputIdsByAlias = new Map(options.outputs.map(({ id }) => [computeUrlKey(id).slice(0, 8), id]));
    this.#outputAliases = [...this.#outputIdsByAlias.keys()];
  }

  async run({ payload, site }: Task<PollTask>): Promise<FollowTaskResult> {
    const { store, fetcher } = this.#options;
    const row = await store.execute((db) => readFollowed(db, payload.feedKey));
    if (!row || row.dropped_at !== null) return {};
    const pollState: PollState = JSON.parse(row.polling ?? '{}');
    const isSeenByAllOutputs = this.#outputAliases.every((output) => pollState.outputs?.includes(output));
    const startedAt = Date.now();
    const feedUrl = row.moved_to ?? row.url;
    const target = payload.redirectState ?? feedUrl;
    const outcome = await pollFeed(fetcher, target, isSeenByAllOutputs ? pollState.validators : {}, site);
    if ('validators' in outcome) return this.#handleResponse(row, pollState, outcome, startedAt);
    if (outcome.kind === 'failed' && fetcher.connectivity.isUnverifiedFailure(feedUrl, outcome)) {
      const retry = this.#retryUnverifiedFailure(row, pollState, outcome);
      if (retry) return retry;
    }
    const isDead = outcome.kind === 'failed' && isDeadFeedFailure(outcome);
    const successor = row.successor ?? (isDead ? await this.#findSuccessorUrl(row) : null);
    return this.#handleUnfetched({ ...row, successor }, payload, outcome, startedAt);
  }

  /** Reports `failure` without counting it against the feed. Returns undefined once it must be recorded. */
  #retryUnverifiedFailure(row: FollowedRow, pollState: PollState, failure: Failure): FollowTaskResult | undefined {
    const { intervalMs = Infinity, onNotice, once } = this.#options;
    const now = Date.now();
    const { unverifiedSince = now } = pollState;
    const retryAt = getUnverifiedRetryTime(unverifiedSince, now);
    if (!retryAt) return undefined;
    if (pollState.unverifiedSince === undefined || once)
      onNotice?.(`a feed at ${getDisplayHost(row.url)} failed (${formatFailure(failure)}); connectivity is unverified`);
    const change = { polling: JSON.stringify({ ...pollState, unverifiedSince } satisfies PollState) };
    const next = createPollTask(row, Math.min(retryAt, now + intervalMs));
    return { next, result: { counter: 'failed', feedKey: row.key, change } };
  }

  /** Returns the value of the `successor` column. */
  async #findSuccessorUrl({ url, moved_to, site_url, title, name }: FollowedRow): Promise<string | null> {
    const dead = { href: moved_to ?? url, siteHref: site_url, titles: [title, name] };
    const { successor, isConclusive } = await findSuccessor(this.#options.fetcher, dead, USER_FETCH_OPTIONS);
    return successor?.href ?? (isConclusive ? '' : null);
  }

  /** Records a poll that cannot be completed or committed as a failure, so that the feed is polled again. */
  onDeadLetter({ payload, concurrencyKey, attempts }: Task<PollTask>, failure: Failure): FollowTaskResult {
    const feed = { key: payload.feedKey, url: `https://${concurrencyKey}/`, moved_to: null, failures: attempts };
    return this.#handleUnfetched(feed, payload, failure, Date.now());
  }

  #handleUnfetched(
    row: Pick<FollowedRow, 'key' | 'url' | 'moved_to' | 'failures'> & Pick<FollowedUpdate, 'successor'>,
    payload: PollTask,
    unfetched: UnfetchedResult,
    startedAt: number,
  ): FollowTaskResult {
    const { intervalMs = Infinity, onNotice, once } = this.#options;
    const backoff = { ...POLL_BACKOFF, initialDelayMs: Math.min(intervalMs, POLL_BACKOFF.initialDelayMs) };
    const next = rescheduleTask(
      { payload, attempts: row.failures },
      row.moved_to ?? row.url,
      unfetched,
      backoff,
      Date.now(),
    );
    if (unfetched.kind !== 'failed') return { next, result: next.due ? { counter: 'postponed' } : undefined };
    const isGone = unfetched.status === HTTP_GONE;
    const failure = formatFailure(unfetched);
    if (isGone) onNotice?.(`a feed at ${getDisplayHost(row.url)} is gone (HTTP 410), and is no longer polled`);
    else if (row.failures === 0 || once) onNotice?.(`a feed at ${getDisplayHost(row.url)} failed (${failure})`);
    const change = {
      polled_at: startedAt,
      failures: row.failures + 1,
      failure,
      is_gone: Number(isGone),
      successor: row.successor,
    };
    return { next: isGone ? undefined : next, result: { counter: 'failed', feedKey: row.key, change } };
  }

  async #handleResponse(
    row: FollowedRow,
    previousState: PollState,
    response: PollResponse,
    startedAt: number,
  ): Promise<FollowTaskResult> {
    const movedTo = response.permanentUrl === row.url ? null : response.permanentUrl;
    const change: FollowedUpdate = {
      polled_at: startedAt,
      read_at: startedAt,
      failures: 0,
      failure: null,
      successor: null,
    };
    if (movedTo !== row.moved_to)
      Object.assign(change, { moved_to: movedTo, moved_key: movedTo && computeUrlKey(movedTo) });
    const result: FollowResult = { counter: response.kind, feedKey: row.key, change };
    const feed = response.kind === 'changed' ? response.feed : undefined;
    const newCount = feed ? await this.#collectItems(row, feed, response.url, startedAt, result) : 0;
    const getItemTimes = () => feed?.items.flatMap((item) => getItemTime(item) ?? []) ?? [];
    const intervalMs = previousState.intervalMs
      ? computeNextInterval(previousState.intervalMs, newCount)
      : computeInitialInterval(getItemTimes(), startedAt);
    const { hints, outputs } = feed ? { hints: getScheduleHints(feed), outputs: this.#outputAliases } : previousState;
    change.polling = JSON.stringify({
      validators: response.validators,
      outputs,
      intervalMs,
      hints,
    } satisfies PollState);
    const now = Date.now();
    const fixedIntervalMs = this.#options.intervalMs;
    const due = fixedIntervalMs
      ? now + fixedIntervalMs
      : computeNextPollTime(now, intervalMs, hints, response.freshnessMs);
    return { next: createPollTask({ ...row, moved_to: movedTo }, due), result };
  }

  /** Adds a changed feed's items to `result`. Returns the number published since the previous poll. */
  async #collectItems(
    row: FollowedRow,
    feed: Feed,
    url: string,
    startedAt: number,
    result: FollowResult,
  ): Promise<number> {
    const { store, since } = this.#options;
    const previousSeen =
      row.read_at === null ? [] : await store.execute((db) => readSeenItems<SeenByOutput>(db, row.key));
    const cutoffs = { since, deliveredUntil: row.delivered_until ?? undefined };
    const { groups, seenByOutput } = findNewItemsByOutput(this.#outputAliases, feed.items, previousSeen ?? [], cutoffs);
    const { json, newestAt, encoded } = serializeNewestItems(feed.items, [row.url, url], startedAt);
    const title = feed.title ? truncateText(feed.title, MAX_TITLE_LENGTH) : null;
    Object.assign(result.change ?? {}, {
      title,
      site_url: row.site_url ?? feed.link,
      newest_at: newestAt,
      changed_at: Date.now(),
    });
    result.items = { key: row.key, seen: JSON.stringify(seenByOutput), newest: json };
    result.batches = groups.map(({ outputs, newItems }) => ({
      outputs: outputs.map((output) => this.#outputIdsByAlias.get(output) as string),
      records: createItemRecords(row, feed, newItems, startedAt, encoded),
    }));
    return Math.max(...groups.map(({ newItems, isFirstPoll }) => (isFirstPoll ? 0 : newItems.length)));
  }
}
