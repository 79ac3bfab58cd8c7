import { openSync, writeSync } from 'node:fs';
import type { LinkProblem } from '../../discovery/link-problem.js';
import type { SlowestSite } from '../../queue/slowest-site.js';
import { getCrawlMetrics } from '../../server/metrics/collectors.js';
import { createWriteError } from '../../sinks/stream.js';
import type { RunActivity } from '../../store/queue/activity.js';
import type { CrawlProgress } from '../../store/queue/progress.js';
import type { Metric } from '../options/metrics.js';
import { ProgressBar } from './progress-bar.js';
import {
  formatCount,
  formatCounts,
  formatDuration,
  printError,
  printLine,
  StatusLine,
  sanitizeForTerminal,
} from './terminal.js';

function countFailures({ failures }: CrawlProgress): number {
  return Object.values(failures).reduce((sum, count) => sum + count, 0);
}

function pluralize(count: number, noun: string): string {
  return `${formatCount(count)} ${noun}${count === 1 ? '' : 's'}`;
}

/** Returns a line such as `Title: 3 this, 1 that`, or no line if all `counts` are 0. */
function formatCountsLine(title: string, counts: [string, number][]): string[] {
  const text = formatCounts(counts.filter(([, count]) => count > 0));
  return text ? [`${title}: ${text}`] : [];
}

function formatCountLine(title: string, count: number): string[] {
  return count > 0 ? [`${title}: ${formatCount(count)}`] : [];
}

function openErrorLog(path: string): (problem: LinkProblem) => void {
  let fileDescriptor: number | undefined;
  try {
    fileDescriptor = openSync(path, 'a');
  } catch (error) {
    throw createWriteError(path, error);
  }
  return ({ link, cause, reason }) => {
    // `link` is untrusted text, which must not become a formula in a spreadsheet.
    const fields = [link.replace(/^[=+\-@"]/, "'$&"), cause, reason].map(sanitizeForTerminal);
    try {
      if (fileDescriptor !== undefined) writeSync(fileDescriptor, `${fields.join('\t')}\n`);
    } catch (error) {
      fileDescriptor = undefined;
      printError(createWriteError(path, error).message);
    }
  };
}

/** Prints a crawl's progress and summary, exposes its metrics, and logs its failed links. */
export class CrawlReporter {
  readonly #status: StatusLine;
  readonly #bar = new ProgressBar();
  readonly onLinkProblem: ((problem: LinkProblem) => void) | undefined;
  /** Samples of the last few seconds, for computing rates. */
  #recentSamples: CrawlProgress[] = [];
  #activityParts: string[] = [];

  constructor({ quiet, errors }: { quiet?: boolean; errors?: string }) {
    this.#status = new StatusLine(quiet);
    this.onLinkProblem = errors === undefined ? undefined : openErrorLog(errors);
  }

  readonly onProgress = (progress: CrawlProgress, slowestSite?: SlowestSite): void => {
    const [oldestSample = progress] = this.#recentSamples;
    this.#recentSamples = [...this.#recentSamples.slice(-9), progress];
    const linksPerSecond =
      ((progress.links - oldestSample.links) * 1000) / (progress.updatedAt - oldestSample.updatedAt) || 0;
    const parts = [
      `${formatCount(linksPerSecond)} links/s`,
      `backlog ${formatCount(progress.backlog)}`,
      pluralize(progress.feeds, 'feed'),
      pluralize(countFailures(progress), 'failure'),
    ];
    const bar = this.#bar.render(progress, slowestSite);
    if (bar) parts.unshift(bar);
    if (progress.firehoseDownSince !== undefined) parts.push('firehose unreachable');
    else if (progress.lagMs !== undefined) parts.push(`lag ${formatDuration(progress.lagMs)}`);
    if (progress.queueLag !== undefined) parts.push(`queue lag ${formatCount(progress.queueLag)}`);
    this.#status.show([...parts, ...this.#activityParts].join(' | '));
  };

  readonly onActivity = ({ refresh, polls, storeBytes }: RunActivity): void => {
    const formatPart = (title: string, successCount: number, counts: { failed: number; overdue: number }) =>
      formatCountsLine(title, [
        ['ok', successCount],
        ['failed', counts.failed],
        ['overdue', counts.overdue],
      ]);
    this.#activityParts = [
      ...formatPart('refresh', refresh.updated + refresh.unchanged, refresh),
      ...formatPart('polls', polls.changed + polls.unchanged, polls),
      `store ${formatCount(Math.ceil(storeBytes / 2 ** 20))} MiB`,
    ];
  };

  readonly getMetrics = (): Metric[] => {
    const progress = this.#recentSamples.at(-1);
    return progress ? getCrawlMetrics(progress) : [];
  };

  printSummary(progress: CrawlProgress): void {
    const { links, feeds, requests, backlog, retries, undelivered, failures, startedAt, updatedAt } = progress;
    const totalsText = `${pluralize(links, 'link')} and ${pluralize(requests, 'request')}`;
    const causes = Object.entries(failures).sort(([, a], [, b]) => b - a);
    const pendingCounts = { 'to retry': retries, 'not yet tried': backlog, 'not yet written': undelivered };
    const { feedless = 0, remembered = 0, damagedRecords = 0, leftovers = 0 } = progress;
    this.#status.end(
      `${pluralize(feeds, 'feed')} from ${totalsText} in ${formatDuration(updatedAt - startedAt)}`,
      ...formatCountsLine('Links failed or skipped', causes),
      ...formatCountLine('Sites without a feed', feedless),
      ...formatCountLine('Links resolved from the crawl history (--again recrawls them)', remembered),
      ...formatCountLine('Corrupt archive records skipped', damagedRecords),
      ...formatCountsLine('Kept for the next run to this output', Object.entries(pendingCounts)),
    );
    if (leftovers > 0) {
      printLine(
        `An earlier run left ${formatCount(leftovers)} other links or rows; a crawl with empty input finishes them.`,
      );
    }
  }
}
