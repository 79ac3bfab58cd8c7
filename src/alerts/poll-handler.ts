import { hash } from 'node:crypto';
import { HOUR } from '../common/time.js';
import type { Feed, Item } from '../feed/model.js';
import type { Failure } from '../http/failure.js';
import type { Fetcher } from '../http/fetcher.js';
import { getItemTime } from '../polling/item-fingerprint.js';
import { findNewItems } from '../polling/item-identity.js';
import { type PollOutcome, type PollValidators, pollFeed } from '../polling/poll-feed.js';
import { discoverPageFeeds, requestWithHttpFallback } from '../polling/source-lookup.js';
import {
  createTaskForUrl,
  type RedirectablePayload,
  rescheduleTask,
  type UnfetchedResult,
} from '../queue/reschedule.js';
import type { TaskResult } from '../queue/task-handler.js';
import { readAlertPollingStates, readAlertSeenItems, saveAlertRuleState } from '../store/follow/alerts.js';
import { createTaskKey } from '../store/follow/task-keys.js';
import { addTasks, deleteTasksByKey, type NewTask, type Task } from '../store/queue/tasks.js';
import type { Db } from '../store/store.js';
import { stripCredentials } from '../url/redact.js';
import { parseUserUrl } from '../url/user-input.js';
import type { AlertContext } from './context.js';
import { createEntryTask } from './entry-handler.js';
import type { AlertRule } from './rules.js';

/** `feedUrl` is the URL of the last successful poll, after discovery and permanent redirects. */
type PollState = { feedUrl?: string; validators?: PollValidators };
/** Rules with the same URL share one poll task, at the shortest of their intervals. */
export type AlertFeed = Pick<AlertRule, 'url' | 'attribute' | 'intervalMs'> & { ruleKeys: string[] };
export type PollPayload = AlertFeed & PollState & RedirectablePayload & { kind: 'poll' };
export type PollResult = { kind: 'polled'; ruleKeys: string[]; pollState: PollState; feed?: Feed; url?: string };
type PollTaskResult = TaskResult<PollPayload, PollResult>;

const MAX_BACKOFF_MS = HOUR;

/** Groups `rules` by feed URL. The map keys are the keys of the poll tasks. */
export function groupRulesByFeed(rules: Iterable<AlertRule>): Map<string, AlertFeed> {
  const feeds = new Map<string, AlertFeed>();
  for (const { key, url, attribute, intervalMs } of rules) {
    const pollKey = createTaskKey('alert-poll', hash('sha256', url, 'base64url'));
    const feed = feeds.getOrInsert(pollKey, { url, attribute, intervalMs, ruleKeys: [] });
    feed.intervalMs = Math.min(feed.intervalMs, intervalMs);
    feed.ruleKeys.push(key);
  }
  return feeds;
}

function getPollUrl({ feedUrl, url }: PollPayload): string {
  return feedUrl ?? parseUserUrl(url) ?? url;
}

function createPollTask(payload: PollPayload, due?: number): NewTask<PollPayload> {
  return createTaskForUrl(getPollUrl(payload), { ...payload, redirectState: undefined }, due);
}

/** Enqueues an immediate poll for each new or changed feed, and deletes the polls of removed feeds. */
export async function schedulePolls(
  tx: Db,
  queue: string,
  previousFeeds: Map<string, AlertFeed>,
  feeds: Map<string, AlertFeed>,
): Promise<void> {
  const hasChanged = (key: string) => JSON.stringify(previousFeeds.get(key)) !== JSON.stringify(feeds.get(key));
  await deleteTasksByKey(tx, queue, [...previousFeeds.keys()].filter(hasChanged));
  const storedStates = await readAlertPollingStates(tx, queue);
  const tasks = [...feeds]
    .filter(([key]) => hasChanged(key))
    .map(([key, feed]) => {
      const [first, ...others] = new Set(feed.ruleKeys.map((ruleKey) => storedStates.get(ruleKey) ?? '{}'));
      // A rule that has not seen the latest document must not get a 304.
      const pollState: PollState = others.length === 0 ? JSON.parse(first ?? '{}') : {};
      return { ...createPollTask({ kind: 'poll', ...feed, ...pollState }), key };
    });
  await addTasks(tx, queue, tasks);
}

async function pollOrDiscover(fetcher: Fetcher, { payload, site }: Task<PollPayload>): Promise<PollOutcome> {
  const { attribute, feedUrl, validators, redirectState } = payload;
  if (feedUrl) return pollFeed(fetcher, redirectState ?? feedUrl, validators, site);
  const { url, outcome } = await requestWithHttpFallback(payload.url, (candidateUrl) =>
    pollFeed(fetcher, candidateUrl),
  );
  if (outcome.kind !== 'failed' || !(attribute === 'htmlurl' || (attribute === 'url' && outcome.cause === 'NotAFeed')))
    return outcome;
  const feedUrls = await discoverPageFeeds(fetcher, url);
  return Array.isArray(feedUrls) ? pollFeed(fetcher, feedUrls[0]) : feedUrls;
}

function notifyForFeed({ ruleKeys }: PollPayload, text: string, context: AlertContext): void {
  context.onNotice(`${context.getRules().get(ruleKeys[0] ?? '')?.label ?? 'an outline'}: ${text}`);
}

/** With `once`, keeps a task that follows a redirect and drops one that is due later. */
function filterNextTask(next: NewTask<PollPayload>, { isOnce }: AlertContext): NewTask<PollPayload> | undefined {
  return isOnce && next.due ? undefined : next;
}

function reschedulePoll(
  task: Task<PollPayload>,
  unfetched: UnfetchedResult,
  context: AlertContext,
): NewTask<PollPayload> | undefined {
  const { intervalMs } = task.payload;
  const backoff = { initialDelayMs: intervalMs, maxDelayMs: Math.max(intervalMs, MAX_BACKOFF_MS) };
  return filterNextTask(rescheduleTask(task, getPollUrl(task.payload), unfetched, backoff, Date.now()), context);
}

export function handlePollFailure(task: Task<PollPayload>, failure: Failure, context: AlertContext): PollTaskResult {
  const { payload, attempts } = task;
  context.counts.polls += 1;
  context.counts.failedPolls += 1;
  if (attempts === 0) notifyForFeed(payload, `the feed failed: ${failure.reason}`, context);
  if (failure.isTransient || getPollUrl(payload) === payload.url)
    return { next: reschedulePoll(task, failure, context) };
  // The feed may have moved, so the next poll starts from the rule's configured URL.
  const pollState = { feedUrl: undefined, validators: undefined };
  const next = reschedulePoll({ ...task, payload: { ...payload, ...pollState } }, failure, context);
  return { next, result: { kind: 'polled', ruleKeys: payload.ruleKeys, pollState } };
}

export async function runPollTask(task: Task<PollPayload>, context: AlertContext): Promise<PollTaskResult> {
  const { payload, attempts } = task;
  const { ruleKeys, intervalMs, feedUrl, validators } = payload;
  const outcome = await pollOrDiscover(context.fetcher, task);
  if (context.isStopped()) return { next: task };
  if (outcome.kind === 'failed') return handlePollFailure(task, outcome, context);
  if (outcome.kind === 'deferred' && context.isOnce) notifyForFeed(payload, `poll skipped: ${outcome.reason}`, context);
  if (outcome.kind === 'deferred' || outcome.kind === 'redirected')
    return { next: reschedulePoll(task, outcome, context) };
  context.counts.polls += 1;
  if (attempts > 0) notifyForFeed(payload, 'the feed is available again', context);
  const pollState = { feedUrl: outcome.permanentUrl, validators: outcome.validators };
  const feed = outcome.kind === 'changed' ? outcome.feed : undefined;
  const next = filterNextTask(createPollTask({ ...payload, ...pollState }, Date.now() + intervalMs), context);
  // Most polls return 304, which changes no stored state.
  if (!feed && JSON.stringify(pollState) === JSON.stringify({ feedUrl, validators })) return { next };
  return { next, result: { kind: 'polled', ruleKeys, pollState, feed, url: stripCredentials(outcome.url) } };
}

/** Removes a link such as "#12", which resolves to the feed's own URL and so may contain a secret. */
function stripSelfLink(item: Item, feedUrl: string | undefined): Item {
  return item.link?.split('#', 1)[0] === feedUrl ? { ...item, link: undefined } : item;
}

/** Marks a feed's new entries as seen and enqueues a task for each, both in `tx`. Returns the number of new entries. */
export async function commitPoll(
  tx: Db,
  { queue, since }: AlertContext,
  { ruleKeys, pollState, feed, url }: PollResult,
): Promise<number> {
  const unseen = new Map<string, { item: Item; ruleKeys: string[] }>();
  for (const ruleKey of ruleKeys) {
    const diff = feed && findNewItems(feed.items, await readAlertSeenItems(tx, queue, ruleKey));
    await saveAlertRuleState(tx, queue, ruleKey, { polling: JSON.stringify(pollState), seen: diff?.seen });
    for (const { key, item } of diff?.newItems ?? []) {
      if ((getItemTime(item) ?? Infinity) >= since)
        unseen.getOrInsert(key, { item, ruleKeys: [] }).ruleKeys.push(ruleKey);
    }
  }
  // Feeds list the newest entry first; reports are in chronological order.
  const tasks = [...unseen]
    .reverse()
    .map(([key, entry]) => createEntryTask(key, stripSelfLink(entry.item, url), feed?.title, entry.ruleKeys));
  await addTasks(tx, queue, tasks);
  return tasks.length;
}
