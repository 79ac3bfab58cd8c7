import { hash, randomUUID } from 'node:crypto';
import { DAY, HOUR, MINUTE } from '../common/time.js';
import type { Item, Text } from '../feed/model.js';
import { cleanText, truncateText } from '../feed/text.js';
import { type ArticleOutcome, type ArticleRetryPolicy, fetchArticle } from '../polling/fetch-article.js';
import { getItemTime } from '../polling/item-fingerprint.js';
import type { RedirectablePayload } from '../queue/reschedule.js';
import type { TaskResult } from '../queue/task-handler.js';
import { createTaskKey } from '../store/follow/task-keys.js';
import type { NewTask, Task } from '../store/queue/tasks.js';
import { getDisplayHost } from '../url/redact.js';
import { getSite } from '../url/site.js';
import { extractArticleText } from './article-text.js';
import type { AlertContext } from './context.js';
import type { PatternMatcher, TextField } from './pattern-matcher.js';
import { type Alert, deduplicateMatches } from './report.js';
import type { AlertRule } from './rules.js';
import { extractVisibleText } from './visible-text.js';

/**
 * A rule that has not finished with an entry. If `isPageOnly`, the entry's own text is already searched and reported.
 */
type PendingRule = { key: string; isPageOnly?: boolean };

export type EntryPayload = Pick<Alert, 'title' | 'link' | 'published'> &
  RedirectablePayload & {
    kind: 'entry';
    key: string;
    feedTitle?: string;
    bodies: Pick<Text, 'value' | 'type'>[];
    foundAt: number;
    pending: PendingRule[];
  };
export type ReportsResult = { kind: 'reports'; alerts: Alert[] };

/** The title is copied into the payload of each entry of the feed. */
const MAX_FEED_TITLE_LENGTH = 200;
export const PAGE_RETRY_POLICY: ArticleRetryPolicy = {
  initialDelayMs: MINUTE,
  maxDelayMs: 6 * HOUR,
  maxAgeMs: 3 * DAY,
  minAttempts: 5,
};

export function createEntryTask(
  key: string,
  item: Item,
  feedTitle: string | undefined,
  ruleKeys: string[],
): NewTask<EntryPayload> {
  const [now, time] = [Date.now(), getItemTime(item)];
  const host = item.link ? new URL(item.link).hostname : '';
  const payload: EntryPayload = {
    kind: 'entry',
    key: hash('sha1', key, 'base64url'),
    feedTitle: feedTitle && truncateText(feedTitle, MAX_FEED_TITLE_LENGTH),
    title: item.title ?? null,
    link: item.link ?? null,
    published: time ? new Date(time).toISOString() : null,
    bodies: [...item.content, item.summary].flatMap((text) => (text ? [{ value: text.value, type: text.type }] : [])),
    foundAt: now,
    pending: ruleKeys.map((ruleKey) => ({ key: ruleKey })),
  };
  // Entries without a link get distinct concurrency keys, so that they run in parallel.
  return {
    site: getSite(host),
    concurrencyKey: host || payload.key,
    payload,
    key: createTaskKey('alert-entry', randomUUID()),
  };
}

async function fetchPage(
  task: Task<EntryPayload>,
  rule: AlertRule,
  context: AlertContext,
): Promise<ArticleOutcome<EntryPayload>> {
  const { link, foundAt } = task.payload;
  if (!link || !context.fetchesPages) return { html: '' };
  const retryPolicy = {
    ...PAGE_RETRY_POLICY,
    initialDelayMs: Math.min(rule.intervalMs, PAGE_RETRY_POLICY.initialDelayMs),
  };
  const outcome = await fetchArticle(context.fetcher, task, { link, foundAt }, retryPolicy);
  const { unfetched, next } = outcome;
  if (unfetched?.kind !== 'failed') return outcome;
  context.counts.failedPages += 1;
  if (task.attempts === 0 || !next) {
    const suffix = next ? 'it will be retried' : "only the entry's own text is searched";
    context.onNotice(
      `${rule.label}: the page of ${describeEntry(task.payload)} failed: ${unfetched.reason}; ${suffix}`,
    );
  }
  return outcome;
}

export function describeEntry({ title, link }: EntryPayload): string {
  return title ? `"${title.slice(0, 100)}"` : `an entry${link ? ` at ${getDisplayHost(link)}` : ''}`;
}

function extractTextFields({ title, bodies }: EntryPayload, html: string | undefined): TextField[] {
  const texts: string[] = [];
  for (const { value, type } of bodies) {
    const text = type === 'text/plain' ? cleanText(value) : extractVisibleText(value);
    // A summary is often a prefix of the content.
    if (text !== title && !texts[0]?.includes(text)) texts.push(text);
  }
  const textFields: TextField[] = [
    { where: 'title', text: title ?? '' },
    ...texts.map((text) => ({ where: 'text' as const, text })),
    { where: 'page', text: html ? extractArticleText(html) : '' },
  ];
  return textFields.filter(({ text }) => text);
}

function createAlert(
  entry: EntryPayload,
  rule: AlertRule,
  { isPageOnly }: PendingRule,
  matches: Alert['matches'],
): Alert {
  const { title, link, published } = entry;
  const id = hash('sha256', `${rule.key} ${entry.key} ${isPageOnly ? 'page' : 'entry'}`).slice(0, 32);
  const feed = rule.name ?? entry.feedTitle ?? getDisplayHost(rule.url);
  return { id, feed, pattern: rule.patternLabel, title, link, published, matches: deduplicateMatches(matches) };
}

/**
 * Searches a new entry and its linked page. Matches in the entry are reported at once, even if the page must be
 * retried.
 */
export async function runEntryTask(
  task: Task<EntryPayload>,
  matcher: PatternMatcher,
  context: AlertContext,
): Promise<TaskResult<EntryPayload, ReportsResult>> {
  const entry = task.payload;
  // A removed rule may be restored by the next edit of the file.
  const getReadyTime = (rule: AlertRule | undefined) =>
    rule ? matcher.getBackoffUntil(rule.pattern) : Date.now() + HOUR;
  const rules = context.getRules();
  const firstReadyRule = entry.pending
    .map(({ key }) => rules.get(key))
    .find((rule) => getReadyTime(rule) <= Date.now());
  const page = firstReadyRule && (await fetchPage(task, firstReadyRule, context));
  if (context.isStopped()) return { next: task };
  if (page?.unfetched?.kind === 'redirected') return { next: page.next };
  const textFields = page ? extractTextFields(entry, page.html) : [];
  const alerts: Alert[] = [];
  const deferredRules: { pending: PendingRule; due: number }[] = [];
  const searches = entry.pending.map(({ key, isPageOnly }) => {
    const rule = page && rules.get(key);
    return (
      rule &&
      matcher.search(
        rule.pattern,
        textFields.filter(({ where }) => where === 'page' || !isPageOnly),
      )
    );
  });
  const results = await Promise.all(searches);
  if (context.isStopped()) return { next: task };
  for (const [index, pending] of entry.pending.entries()) {
    const rule = rules.get(pending.key);
    const matchResult = results[index];
    if (!page || !rule || !matchResult) {
      if (Date.now() - entry.foundAt < PAGE_RETRY_POLICY.maxAgeMs)
        deferredRules.push({ pending, due: getReadyTime(rule) });
      else if (rule)
        context.onNotice(`${rule.label}: ${describeEntry(entry)} is skipped: the pattern keeps timing out`);
      continue;
    }
    const { matches, timedOutIn } = matchResult;
    if (matches.length > 0) alerts.push(createAlert(entry, rule, pending, matches));
    if (timedOutIn) {
      context.counts.timeouts += 1;
      const suffix =
        getReadyTime(rule) > Date.now() ? ', and the pattern is in backoff while its entries are deferred' : '';
      context.onNotice(
        `${rule.label}: the pattern timed out on the ${timedOutIn} of ${describeEntry(entry)}; that search is aborted${suffix}`,
      );
    } else if (page.next) deferredRules.push({ pending: { ...pending, isPageOnly: true }, due: page.next.due ?? 0 });
  }
  const next = page?.next ?? task;
  const payload = { ...next.payload, pending: deferredRules.map(({ pending }) => pending) };
  return {
    next:
      deferredRules.length > 0
        ? { ...next, payload, due: Math.min(...deferredRules.map(({ due }) => due)) }
        : undefined,
    result: alerts.length > 0 ? { kind: 'reports', alerts } : undefined,
  };
}
