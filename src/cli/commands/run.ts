import type { Command } from 'commander';
import { UsageError } from '../../common/errors.js';
import type { RunServerOptions } from '../../server/index.js';
import {
  addHttpFlags,
  addQuietFlag,
  addStoreFlags,
  collectValues,
  createProcessHooks,
  type QuietFlag,
} from '../options/common.js';
import { addModeFlags, addRowFlags, type RowFlags } from '../options/crawl.js';
import { addArchiveFlags } from '../options/item-outputs.js';
import { getHostOptions } from '../options/metrics.js';
import { createDownloadReporter } from '../options/model.js';
import { formatCounts, StatusLine } from '../reporters/terminal.js';
import { addServeFlags, formatServingLines, type ServeFlags } from './serve.js';

async function runServerCommand(file: string | undefined, flags: RowFlags & ServeFlags & QuietFlag): Promise<void> {
  if (file === '-')
    throw new UsageError('invalid file "-": run writes rows to a file or --postgres, or only to the catalog');
  const hooks = createProcessHooks();
  const [{ runServer }, { CrawlReporter }] = await Promise.all([
    import('../../server/run-server.js'),
    import('../reporters/crawl-reporter.js'),
  ]);
  const status = new StatusLine(flags.quiet);
  const reporter = new CrawlReporter(flags);
  const { onProgress, onActivity, onLinkProblem } = reporter;
  const onListening = (url: string, ownerUrl?: string) => status.end(...formatServingLines(url, ownerUrl));
  const options: RunServerOptions = {
    ...flags,
    ...getHostOptions(flags),
    ...hooks,
    file,
    onProgress,
    onActivity,
    onLinkProblem,
    onListening,
    onDownloadProgress: createDownloadReporter(flags.quiet),
  };
  const { crawl, refresh } = await runServer(options);
  reporter.printSummary(crawl);
  const { updated, unchanged, failed } = refresh;
  status.end(`Refreshed: ${formatCounts(Object.entries({ updated, unchanged, failed }))}`);
}

export function registerCommand(program: Command): void {
  const command = program
    .command('run')
    .description('crawl the firehose, refresh the catalog, archive the followed feeds and serve both, in one process')
    .argument('[file]', 'a TSV to append the rows to')
    .option(
      '--jetstream <url>',
      'read the firehose from this Jetstream server; repeatable, for failover',
      collectValues,
    )
    .addHelpText('after', '\nExample:\n  fountain run feeds.tsv --live --contact you@example.org');
  for (const addFlags of [
    addServeFlags,
    addModeFlags,
    addRowFlags,
    addArchiveFlags,
    addStoreFlags,
    addHttpFlags,
    addQuietFlag,
  ])
    addFlags(command);
  command.action(runServerCommand);
}
