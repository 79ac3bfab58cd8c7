import type { PublishProgress } from '../../cluster/link-producer.js';
import type { LinkProblem } from '../../discovery/link-problem.js';
import { getFirehoseMetric } from '../../server/metrics/health.js';
import { createMetric, type Metric } from '../../server/metrics/prometheus.js';
import { CrawlReporter } from './crawl-reporter.js';
import { ProgressBar } from './progress-bar.js';
import { formatCount, formatCounts, formatDuration, StatusLine } from './terminal.js';

function formatPublishProgress({ links, published, failures }: PublishProgress): string {
  const skipped = formatCounts(Object.entries(failures));
  const counts = `${formatCount(published)} of ${formatCount(links)} links published`;
  return skipped ? `${counts}; skipped: ${skipped}` : counts;
}

/** Prints the progress and summary of `crawl --queue`, exposes its metrics, and logs the skipped links. */
export class PublishReporter {
  readonly #status: StatusLine;
  readonly #bar = new ProgressBar();
  readonly onLinkProblem: ((problem: LinkProblem) => void) | undefined;
  #latestProgress: PublishProgress = { links: 0, published: 0, failures: {} };

  constructor(flags: { quiet?: boolean; errors?: string }) {
    this.#status = new StatusLine(flags.quiet);
    this.onLinkProblem = new CrawlReporter(flags).onLinkProblem;
  }

  readonly onProgress = (progress: PublishProgress): void => {
    this.#latestProgress = progress;
    const lag = progress.lagMs === undefined ? undefined : `lag ${formatDuration(progress.lagMs)}`;
    const bar = this.#bar.render({ ...progress, updatedAt: Date.now() });
    this.#status.show([bar, formatPublishProgress(progress), lag].filter(Boolean).join(' | '));
  };

  readonly getMetrics = (): Metric[] => {
    const { links, published, lagMs = Number.NaN, firehoseDownSince } = this.#latestProgress;
    return [
      ...createMetric('publish_links_total', 'Links read.', links),
      ...createMetric('publish_sent_total', 'Links that Kafka acknowledged.', published),
      ...createMetric('publish_lag_seconds', 'Time behind the firehose.', lagMs / 1000),
      ...getFirehoseMetric(firehoseDownSince),
    ];
  };

  printSummary(progress: PublishProgress): void {
    this.#status.end(formatPublishProgress(progress));
  }
}
