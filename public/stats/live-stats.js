/** @import { CrawlStatus, CatalogStatus } from '../../src/server/backend.js' */
/** @import { RunActivity } from '../../src/store/queue/activity.js' */

import { getJson } from '../common/api-client.js';
import { createDescriptionList, createElement, getElement, setChildren } from '../common/dom.js';
import { formatCount, formatError, formatRelativeTime, getLanguageName } from '../common/format.js';
import { showError, showMessage } from '../common/messages.js';
import { startPolling } from '../common/polling.js';
import { renderBarPlot, renderGrowthPlot } from './plots.js';

/** Listing the crawls is a key lookup, so a server that needs longer is hung. */
const CRAWLS_TIMEOUT_MS = 10_000;
const MAX_BARS = 6;
const MAX_ENDED_CRAWLS = 3;
/** @type {Record<string, string>} */
const AGE_LABELS = {
  day: 'Under a day',
  week: '1 to 7 days',
  sixWeeks: '1 to 6 weeks',
  year: '6 to 52 weeks',
  older: 'Older',
  undated: 'No date',
};

/**
 * @param {Record<string, number>} counts
 * @param {(key: string) => string} getLabel
 * @returns {[string, number][]}
 */
function getTopEntries(counts, getLabel = String) {
  const entries = Object.entries(counts).sort(([, a], [, b]) => b - a);
  const otherCount = entries.splice(MAX_BARS).reduce((sum, [, value]) => sum + value, 0);
  const labeled = entries.map(([key, value]) => /** @type {[string, number]} */ ([getLabel(key), value]));
  return otherCount > 0 ? [...labeled, ['Others', otherCount]] : labeled;
}

/** @param {CrawlStatus} crawl */
function renderCrawlCard(crawl) {
  const timeText =
    crawl.state === 'running' ? `started ${formatRelativeTime(crawl.startedAt)}` : formatRelativeTime(crawl.updatedAt);
  const downSince = crawl.state === 'running' && crawl.firehoseDownSince;
  const failures = getTopEntries(crawl.failures);
  return createElement(
    'article',
    {},
    createElement('p', {}, createElement('strong', { class: crawl.state }, crawl.state), `, ${timeText}`),
    createElement('p', { class: 'notes' }, crawl.outputs.join(', ')),
    downSince &&
      createElement('p', { class: 'interrupted' }, `The firehose became unreachable ${formatRelativeTime(downSince)}.`),
    createDescriptionList('counts', [
      ['links', formatCount(crawl.links)],
      ['requests', formatCount(crawl.requests)],
      ['feeds', formatCount(crawl.feeds)],
      ['waiting', formatCount(crawl.backlog)],
      ['to retry', formatCount(crawl.retries)],
      ['behind', crawl.lagMs !== undefined && `${(crawl.lagMs / 1000).toFixed(1)} s`],
      ['in the queue', crawl.queueLag !== undefined && formatCount(crawl.queueLag)],
      ['undelivered', crawl.undelivered > 0 && formatCount(crawl.undelivered)],
    ]),
    failures.length > 0 && [createElement('h3', {}, 'Failed or skipped'), renderBarPlot(failures)],
  );
}

/** @param {CrawlStatus[]} crawls The newest first. */
function showCrawls(crawls) {
  const running = crawls.filter(({ state }) => state === 'running').sort((a, b) => a.startedAt - b.startedAt);
  const ended = crawls.filter(({ state }) => state !== 'running').slice(0, MAX_ENDED_CRAWLS);
  const emptyMessage = crawls.length === 0 && createElement('p', { class: 'notes' }, 'None is running.');
  setChildren(getElement('crawls'), emptyMessage, [...running, ...ended].map(renderCrawlCard));
}

/** @param {RunActivity | null} activity */
function showActivity(activity) {
  const section = getElement('activity');
  section.hidden = !activity;
  if (!activity) return;
  const { refresh, polls, storeBytes } = activity;
  /** @type {(title: string, counts: Record<string, number>) => HTMLElement[]} */
  const renderCounts = (title, counts) => [
    createElement('h3', {}, title),
    createDescriptionList(
      'counts',
      Object.entries(counts).map(([name, count]) => [name, formatCount(count)]),
    ),
  ];
  setChildren(
    section,
    createElement('h2', {}, 'Updates'),
    renderCounts('Catalog refresh', {
      fetched: refresh.updated + refresh.unchanged,
      failed: refresh.failed,
      overdue: refresh.overdue,
    }),
    renderCounts('Followed feeds', {
      polled: polls.changed + polls.unchanged,
      'new items': polls.items,
      failed: polls.failed,
      overdue: polls.overdue,
    }),
    createElement('p', { class: 'notes' }, `Store size: ${formatCount(Math.ceil(storeBytes / 2 ** 20))} MiB`),
  );
}

/** @param {CatalogStatus} stats */
function showStats(stats) {
  const { feeds, live, active, indexing, freshness } = stats;
  for (const [name, total] of Object.entries({ feeds, live, active }))
    setChildren(getElement(`total-${name}`), formatCount(total));
  setChildren(getElement('growth'), renderGrowthPlot(stats.growth));
  setChildren(getElement('languages'), renderBarPlot(getTopEntries(stats.languages, getLanguageName)));
  setChildren(
    getElement('freshness'),
    renderBarPlot(Object.entries(freshness).map(([age, feeds]) => [AGE_LABELS[age] ?? age, feeds])),
  );
  setChildren(getElement('failures'), renderBarPlot(getTopEntries(stats.failures)));
  const progress = indexing && `${Math.floor((indexing.done / indexing.total) * 100)}%`;
  showMessage(
    'indexing',
    progress ? `Indexing new feeds: ${progress}. Until that is done, a search may miss some.` : '',
  );
}

/**
 * Updates the counts and plots periodically.
 * @param {{ onStats(stats: CatalogStatus): void, onReconnect(): void }} listeners
 */
export function pollCatalogStats({ onStats, onReconnect }) {
  /** The last error of each route that is failing. @type {Map<string, string>} */
  const errors = new Map();
  /**
   * Each route has its own loop, so that a slow query does not delay the report of a hung server.
   * @type {(route: string, update: () => Promise<void>) => void}
   */
  const pollRoute = (route, update) =>
    startPolling(async () => {
      try {
        await update();
        if (errors.delete(route)) onReconnect();
      } catch (error) {
        errors.set(route, `The statistics are out of date. ${formatError(error)}`);
      }
      showError('stats', errors.values().next().value);
    });
  pollRoute('stats', async () => {
    /** @type {CatalogStatus} */
    const stats = await getJson('stats');
    showStats(stats);
    onStats(stats);
  });
  pollRoute('crawls', async () => {
    /** @type {{ crawls: CrawlStatus[], activity: RunActivity | null }} */
    const { crawls, activity } = await getJson('crawls', undefined, { idleTimeoutMs: CRAWLS_TIMEOUT_MS });
    showCrawls(crawls);
    showActivity(activity);
  });
}
