import { styleText } from 'node:util';
import type { Command } from 'commander';
import type { Alert, AlertProgress, AlertsOptions } from '../../alerts/index.js';
import { FountainError } from '../../common/errors.js';
import { createMetric, type Metric } from '../../server/metrics/prometheus.js';
import type { KafkaFlags } from '../../sinks/kafka/settings.js';
import {
  addHttpFlags,
  addQuietFlag,
  addStoreFlags,
  collectValues,
  createProcessHooks,
  type HttpFlags,
  type QuietFlag,
  type StoreFlags,
} from '../options/common.js';
import { addSelectionFlags } from '../options/filters.js';
import { getCatalogSelection } from '../options/from-catalog.js';
import { addKafkaFlags } from '../options/kafka.js';
import { addMetricsFlag, type MetricsFlag, withMetrics } from '../options/metrics.js';
import { addScheduleFlags, parseSinceDate, type ScheduleFlags } from '../options/schedule.js';
import { formatCount, StatusLine, sanitizeForTerminal } from '../reporters/terminal.js';

type Flags = {
  once?: boolean;
  json?: boolean;
  webhook?: string;
  pattern?: string | string[];
  phrase?: string[];
  pages: boolean;
} & ScheduleFlags &
  KafkaFlags &
  StoreFlags &
  HttpFlags &
  MetricsFlag &
  QuietFlag;

const METRICS: [keyof AlertProgress, string, string][] = [
  ['outlines', 'outlines', 'Active outlines.'],
  ['polls', 'polls_total', 'Polls of feeds.'],
  ['failedPolls', 'failed_polls_total', 'Polls that failed.'],
  ['entries', 'entries_total', 'New entries.'],
  ['failedPages', 'failed_pages_total', 'Requests for linked pages that failed.'],
  ['timeouts', 'timeouts_total', 'Pattern matches that timed out.'],
  ['reports', 'reports_total', 'Reports generated.'],
];

function getAlertMetrics(progress: AlertProgress | undefined): Metric[] {
  return METRICS.flatMap(([field, name, help]) => createMetric(`alerts_${name}`, help, progress?.[field] ?? 0));
}

function formatAlert({ feed, title, link, matches }: Alert): string {
  const lines = matches.map(
    ({ where, before, text, after }) =>
      `  ${`${where}:`.padEnd(6)} ${sanitizeForTerminal(before)}${styleText(['bold', 'red'], sanitizeForTerminal(text))}${sanitizeForTerminal(after)}`,
  );
  return [
    styleText('bold', sanitizeForTerminal(`${feed}: ${title ?? 'Untitled'}`)),
    ...(link ? [sanitizeForTerminal(link)] : []),
    ...lines,
    '\n',
  ].join('\n');
}

/** A single pattern stays a string, so that its environment variable is not split at commas. */
function collectPatterns(pattern: string, previous?: string | string[]): string | string[] {
  return previous === undefined ? pattern : [previous, pattern].flat();
}

async function runAlertsCommand(file: string | undefined, flags: Flags, command: Command): Promise<void> {
  const [{ alerts }, { resolveKafkaSettings }, { writeText }] = await Promise.all([
    import('../../alerts/index.js'),
    import('../../sinks/kafka/settings.js'),
    import('../../sinks/stream.js'),
  ]);
  const hooks = createProcessHooks();
  const status = new StatusLine(flags.quiet);
  let latestProgress: AlertProgress | undefined;
  const options: AlertsOptions = {
    ...flags,
    ...hooks,
    phrases: flags.phrase,
    intervalMs: flags.interval,
    since: flags.since === undefined ? undefined : await parseSinceDate(flags.since),
    fromCatalog: getCatalogSelection(command),
    kafka: resolveKafkaSettings(flags, process.env),
    printers: [
      (alert: Alert) => writeText(process.stdout, flags.json ? `${JSON.stringify(alert)}\n` : formatAlert(alert)),
    ],
    onReload: (outlineCount: number) => status.end(`Reloaded ${file}: ${formatCount(outlineCount)} outline(s)`),
    onProgress(progress: AlertProgress) {
      if (!latestProgress && !flags.once) status.end(`Watching ${formatCount(progress.outlines)} outline(s)`);
      latestProgress = progress;
    },
  };
  const result = await withMetrics(
    flags,
    () => getAlertMetrics(latestProgress),
    () => alerts(file, options),
  );
  const pendingText = result.waitingEntries > 0 ? `; ${formatCount(result.waitingEntries)} left for the next run` : '';
  status.end(`${formatCount(result.reports)} report(s) from ${formatCount(result.entries)} new entries${pendingText}`);
  if (result.undelivered === 0) return;
  const errorMessage = `${formatCount(result.undelivered)} report(s) are undelivered; the next run delivers them`;
  if (!hooks.signal.aborted) throw new FountainError(errorMessage);
  hooks.onNotice(errorMessage);
}

export function registerCommand(program: Command): void {
  const command = program
    .command('alerts')
    .description("report new entries that match each outline's pattern")
    .argument(
      '[source]',
      'OPML whose outlines have a URL and a pattern; with --phrase or --pattern, any source of `add`',
    )
    .option('--phrase <words>', 'plain words to find in sources without a pattern; repeatable', collectValues)
    .option('--pattern <regex>', 'a pattern for sources without one; repeatable', collectPatterns)
    .option('--no-pages', 'search only the entries, not the pages that they link to')
    .option('--from-catalog', "watch the catalog's feeds that match the filters below")
    .option('--once', 'poll each feed once and exit')
    .option('--json', 'print one JSON object per report')
    .option('--webhook <url>', 'also POST each report to this URL, as JSON')
    .addHelpText('after', "\nExample:\n  fountain alerts subscriptions.opml --pattern '(?i)haskell|ocaml'");
  addQuietFlag(
    addMetricsFlag(addHttpFlags(addStoreFlags(addKafkaFlags(addSelectionFlags(addScheduleFlags(command)))))),
  ).action(runAlertsCommand);
}
