import type { Command } from 'commander';
import { type ImportProblem, type ImportSummary, importFeeds } from '../../catalog/index.js';
import { addQuietFlag, addStoreFlags, createProcessHooks, type QuietFlag, type StoreFlags } from '../options/common.js';
import { formatCounts, StatusLine } from '../reporters/terminal.js';

function formatImportSummary({ read, added, updated, rejected, excluded }: ImportSummary): string {
  const knownCount = read - added - updated - rejected - excluded;
  const counts = {
    read,
    added,
    updated,
    'already known': knownCount,
    rejected,
    ...(excluded && { 'blocked or opted out': excluded }),
  };
  return formatCounts(Object.entries(counts));
}

export function registerCommand(program: Command): void {
  const command = program
    .command('import')
    .description('add feeds to the catalog without fetching them')
    .argument('<file...>', 'TSV, CSV, JSON lines, Parquet, OPML or a list of feed URLs, also gzipped; - for stdin')
    .addHelpText('after', '\nExample:\n  fountain import feeds.parquet subscriptions.opml');
  addQuietFlag(addStoreFlags(command)).action(async (files: string[], flags: StoreFlags & QuietFlag) => {
    const hooks = createProcessHooks();
    const status = new StatusLine(flags.quiet);
    const onProblem = ({ source, line, reason }: ImportProblem) =>
      hooks.onNotice(`${source}${line ? `:${line}` : ''}: ${reason}`);
    const onProgress = (summary: ImportSummary) => status.show(formatImportSummary(summary));
    const summary = await importFeeds(files, { ...flags, ...hooks, onProblem, onProgress });
    status.end(`${hooks.signal.aborted ? 'Stopped: ' : ''}${formatImportSummary(summary)}`);
    if (summary.failedFiles > 0) process.exitCode = 1;
  });
}
